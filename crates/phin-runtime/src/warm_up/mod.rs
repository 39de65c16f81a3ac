//! Starting faster by using a second processor.
//!
//! A program's first run notes, in order, the classes of `java.base` that it loads and their methods that it runs. On
//! later runs a thread goes down that list ahead of `main`, loading and translating. That runs no Java code and
//! initializes nothing, so the list is only advice: a stale one wastes time and changes no result.

mod cache;
mod prefetch;

use std::sync::OnceLock;

use parking_lot::Mutex;

use self::cache::CacheFile;
use crate::prelude::*;

/// Start-up is over by then.
const MAX_STEPS: usize = 16_000;

#[derive(Clone, Copy)]
enum Step {
    Load(Class),
    Run(Method),
}

impl Step {
    fn class(self) -> Class {
        match self {
            Self::Load(class) => class,
            Self::Run(method) => method.holder(),
        }
    }
}

struct Recording {
    file: CacheFile,
    /// `None` once they have been saved.
    steps: Mutex<Option<Vec<Step>>>,
}

static RECORDING: OnceLock<Recording> = OnceLock::new();

/// Follows the program's list if it has one, and otherwise begins one. `java.lang.Class` has been loaded.
pub(crate) fn start() {
    let Some(file) = is_unobserved().then(CacheFile::for_program).flatten() else { return };
    match file.read() {
        Some(list) => prefetch::spawn(list),
        None => _ = RECORDING.set(Recording { file, steps: Mutex::new(Some(Vec::new())) }),
    }
}

/// Whether nothing watches the order of loading, or has put other classes in the JDK's place.
fn is_unobserved() -> bool {
    let options = &vm().options;
    let boot = &options.boot;
    options.behaviour.warm_up
        && !crate::observe::follows_steps()
        && options.agents.is_empty()
        && boot.replace.is_none()
        && boot.prepend.is_empty()
        && boot.append.is_empty()
        && boot.patches.is_empty()
        && crate::natives::available_processors() > 1
}

#[inline]
pub(crate) fn note_loaded(class: Class) {
    note(Step::Load(class));
}

#[inline]
pub(crate) fn note_used(method: Method) {
    note(Step::Run(method));
}

/// Whether it was read from the runtime image's `java.base`, or from JDK 8's own boot jars.
fn is_in_base(class: Class) -> bool {
    let loader = class.loader();
    loader.is_boot()
        && loader.java_base().is_none_or(|base| class.module() == base)
        && !class.is_hidden()
        && class.file().is_some()
}

fn note(step: Step) {
    let Some(recording) = RECORDING.get().filter(|_| is_in_base(step.class())) else { return };
    let is_full = recording.steps.lock().as_mut().is_some_and(|steps| {
        steps.push(step);
        steps.len() == MAX_STEPS
    });
    if is_full {
        finish();
    }
}

/// Saves the list, if this run has been making one.
pub(crate) fn finish() {
    let Some(recording) = RECORDING.get() else { return };
    let Some(steps) = recording.steps.lock().take() else { return };
    // Without a cache the next start is only slower.
    _ = recording.file.write(&prefetch::describe(&steps));
}
