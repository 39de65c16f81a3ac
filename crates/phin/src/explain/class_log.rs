//! The lines of `-verbose:class`, and of `-Xlog` for `class+load`, `class+init` and `class+unload`, in HotSpot's words.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use phin_boot::log::Topic::{ClassInit, ClassLoad, ClassUnload};
use phin_boot::log::{self, Topic};
use phin_diagnose::story::{Activity, Edge, Step};
use phin_runtime::Options;

use crate::terminal::inert;

pub struct ClassLog {
    release: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    initializations: usize,
    /// The jars that JDK 8's log has announced.
    opened: HashSet<String>,
}

impl ClassLog {
    pub fn new(options: &Options) -> Self {
        Self { release: options.jdk.feature(), state: Mutex::default() }
    }

    pub fn is_on(&self) -> bool {
        [ClassLoad, ClassInit, ClassUnload].into_iter().any(log::is_on)
    }

    pub fn record(&self, step: &Step<'_>) {
        if !self.is_on() {
            return;
        }
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((topic, message)) = self.message(step, &mut state) {
            log::write(topic, &inert(&message));
        }
    }

    fn message(&self, step: &Step<'_>, state: &mut State) -> Option<(Topic, String)> {
        let Step { name, address, .. } = step;
        let source = step.source.map_or("__JVM_DefineClass__", |source| source);
        Some(match (step.activity, step.edge) {
            (Activity::Define, Edge::Succeeded) if self.release == 8 => {
                // Only the bootstrap loader names its jars by their paths.
                let is_new_jar =
                    source.starts_with('/') && source.ends_with(".jar") && state.opened.insert(source.into());
                if is_new_jar {
                    log::write(ClassLoad, &format!("[Opened {}]", inert(source)));
                }
                (ClassLoad, format!("[Loaded {name} from {source}]"))
            }
            (Activity::Define, Edge::Succeeded) => (ClassLoad, format!("{name} source: {source}")),
            (Activity::Unload, _) if self.release == 8 => {
                (ClassUnload, format!("[Unloading class {name} {address:#018x}]"))
            }
            (Activity::Unload, _) => (ClassUnload, format!("unloading class {name} {address:#018x}")),
            (Activity::Verify, Edge::Begin) => (ClassInit, format!("Start class verification for: {name}")),
            (Activity::Verify, _) => (ClassInit, format!("End class verification for: {name}")),
            (Activity::Run, _) | (Activity::Initialize, Edge::Succeeded)
                if step.has_initializer == (step.activity == Activity::Run) =>
            {
                let method = if step.has_initializer { "" } else { "(no method)" };
                let thread = (self.release >= 21).then(|| format!(" by thread \"{}\"", step.thread_name));
                let (count, name) = (state.initializations, name.replace('/', "+").replace('.', "/"));
                state.initializations += 1;
                (
                    ClassInit,
                    format!("{count} Initializing '{name}'{method} ({address:#018x}){}", thread.unwrap_or_default()),
                )
            }
            _ => return None,
        })
    }
}
