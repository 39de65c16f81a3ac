//! Watching the VM, so that it can explain itself. This module looks; `phin_diagnose::story` finds the words; and an
//! [`Audience`] shows them.
//!
//! With no option given, it notes each request to a loader, and otherwise only a failure costs anything.
//!
//! | Module | What it looks at |
//! | --- | --- |
//! | `steps` | The events of the lifecycle |
//! | `sites` | Loaders, and the code that a thread is in |
//! | `incidents` | Linkage errors and failed initializers |
//! | `complaints`, `requests` | The exceptions that loaders make in Java, and the loaders that were asked |
//! | `waits` | Threads that wait for an initializer |
//! | `unset` | Static fields that are read too early |
//! | `retention`, `paths` | What keeps each loader alive |

mod complaints;
mod incidents;
mod paths;
mod requests;
mod retention;
mod sites;
mod steps;
mod unset;
mod waits;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use phin_diagnose::story::{Journal, Library, Note, Overview, Step, Story, UnsetRead};
use phin_heap::Global;
use phin_interpreter::Running;
use phin_linker::LoaderKind;
use phin_runtime::options::Diagnostics;
use phin_runtime::prelude::*;

pub(crate) use self::incidents::{failed_cast, initializer_failed, linkage_error, uncaught};
pub use self::steps::redefined;
pub(crate) use self::steps::{consulted, report, running_initializer};
pub use self::unset::reading_static;
pub(crate) use self::waits::still_waiting;

/// Whoever shows what the VM has to tell. Any thread may call it, and no call may run Java code.
pub trait Audience: Send + Sync {
    /// Whether it wants every [`step`](Self::step). It is asked once.
    fn follows_steps(&self) -> bool {
        false
    }

    /// A step of the lifecycle has been taken. Collection waits until this returns.
    fn step(&self, _step: &Step<'_>) {}

    /// There is something to tell a person now.
    fn notes(&self, notes: &[Note]);

    /// The notes as text, for a tool that has asked for them.
    fn render(&self, notes: &[Note]) -> String {
        notes.iter().map(|note| format!("{}\n", note.headline)).collect()
    }

    /// The process is about to end. There is an `overview` if the options ask for a report.
    fn end(&self, _overview: Option<&Overview>) {}
}

/// None of its locks is held across a safepoint, except the watch's, which nobody waits for.
struct Observer {
    audience: Box<dyn Audience>,
    has_follower: bool,
    follows_steps: bool,
    is_concluding: AtomicBool,
    /// It is there from the start if the options need it, until the end takes it.
    journal: Mutex<Option<Journal>>,
    incidents: Mutex<incidents::Incidents>,
    requests: Mutex<requests::Requests>,
    /// The map of the shutdown hooks, which the JDK lets go of before the program ends.
    shutdown_hooks: OnceLock<Global>,
    watch: Mutex<waits::Watch>,
    alerts: Mutex<Vec<Note>>,
    unset_reads: Mutex<Vec<UnsetRead>>,
}

/// Whether anything reports when, or why, a class is loaded.
#[inline]
pub fn follows_steps() -> bool {
    observer().follows_steps
}

/// Whether the audience gets every step.
pub(crate) fn is_followed() -> bool {
    observer().has_follower
}

fn observer() -> &'static Observer {
    vm().state::<OnceLock<Observer>>().get().expect("it is installed with the VM")
}

fn needs_journal(diagnostics: &Diagnostics) -> bool {
    !diagnostics.explain.is_empty() || diagnostics.report.is_some()
}

fn needs_findings(diagnostics: &Diagnostics) -> bool {
    diagnostics.diagnose || needs_journal(diagnostics)
}

/// Starts to watch, for `audience`. It comes before any class is loaded.
pub fn install(audience: Box<dyn Audience>) {
    let (diagnostics, has_follower) = (&vm().options.diagnostics, audience.follows_steps());
    let follows_steps = has_follower || needs_findings(diagnostics);
    let journal = Mutex::new(needs_journal(diagnostics).then(Journal::default));
    let (is_concluding, incidents, requests, shutdown_hooks, watch, alerts, unset_reads) = Default::default();
    vm().state::<OnceLock<Observer>>().get_or_init(|| Observer {
        audience,
        has_follower,
        follows_steps,
        is_concluding,
        journal,
        incidents,
        requests,
        shutdown_hooks,
        watch,
        alerts,
        unset_reads,
    });
}

/// Runs `read`, which cannot reach a safepoint, so that no class is unloaded meanwhile.
fn with_library<T>(env: &Env, read: impl FnOnce(&Library<'_, Running>) -> T) -> T {
    let loaders = vm().registry.loaders().into_iter().filter(|loader| loader.kind() != LoaderKind::Reflection);
    let loaders = loaders.map(|loader| sites::fresh_profile(env, loader)).collect();
    read(&Library::new(&vm().registry, vm().boot_path.image(), loaders))
}

fn tell(env: &mut Env, notes: &[Note]) {
    if !notes.is_empty() {
        env.blocking(|| observer().audience.notes(notes));
    }
}

/// The run so far, without its journal. If `with_survivors`, it collects garbage first, to see which loaders stay.
fn story(env: &mut Env, with_survivors: bool) -> Story {
    let ended = vm().started.elapsed();
    let survivors = if with_survivors { retention::survivors(env) } else { Vec::new() };
    let Observer { incidents, alerts, unset_reads, .. } = observer();
    let (incidents, alerts, unset_reads) = (incidents.lock().all(), alerts.lock().clone(), unset_reads.lock().clone());
    Story { journal: Journal::default(), incidents, unset_reads, alerts, survivors, ended }
}

/// Answers SIGQUIT.
pub(crate) fn diagnose(env: &mut Env) {
    if vm().options.diagnostics.diagnose {
        let story = story(env, true);
        tell(env, &with_library(env, |library| story.diagnosis(library)));
    }
}

/// Tells all that the options have asked for. A second thread that comes to end the process waits here for the first.
pub(crate) fn conclude(env: &mut Env) {
    while observer().is_concluding.swap(true, Ordering::SeqCst) {
        env.blocking(std::thread::park);
    }
    incidents::explain_failed_launch(env);
    let (diagnostics, mut overview) = (&vm().options.diagnostics, None);
    if needs_findings(diagnostics) {
        let may_be_unloaded =
            |pattern: &String| observer().journal.lock().as_ref().is_some_and(|it| it.matches_unloadable(pattern));
        let tells_of_loaders =
            diagnostics.diagnose || diagnostics.report.is_some() || diagnostics.explain.iter().any(may_be_unloaded);
        let mut story = story(env, tells_of_loaders);
        story.journal = observer().journal.lock().take().unwrap_or_default();
        story.close();
        let notes = with_library(env, |library| {
            overview = diagnostics.report.is_some().then(|| story.overview(library));
            let lives = diagnostics.explain.iter().flat_map(|pattern| story.explain(pattern, library));
            let diagnosis = diagnostics.diagnose.then(|| story.diagnosis(library));
            lives.chain(diagnosis.into_iter().flatten()).collect::<Vec<_>>()
        });
        tell(env, &notes);
    }
    observer().audience.end(overview.as_ref());
}

/// Answers the command `phin.diagnose`.
pub(crate) fn diagnosis(env: &mut Env) -> String {
    let story = story(env, true);
    observer().audience.render(&with_library(env, |library| story.diagnosis(library)))
}

/// Answers the command `phin.explain`, if there is a journal.
pub(crate) fn explanation(env: &mut Env, pattern: &str) -> Option<String> {
    let mut story = story(env, false);
    let notes = with_library(env, |library| {
        let mut kept = observer().journal.lock();
        story.journal = kept.take()?;
        let notes = story.explain(pattern, library);
        *kept = Some(story.journal);
        Some(notes)
    });
    notes.map(|notes| observer().audience.render(&notes))
}
