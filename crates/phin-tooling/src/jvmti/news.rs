//! The events for what the runtime tells: classes, threads, monitors and collections.

use phin_jni::in_library;
use phin_linker::Phase as ClassPhase;
use phin_loader::Executor;
use phin_runtime::classes::LoaderHost;
use phin_runtime::prelude::*;
use phin_runtime::{MonitorStep, threads};

use super::agents::Phase;
use super::environment::Environment;
use super::events::{self, Argument, Event};
use super::subjects::{self, Subject};
use super::{marks, tags, transform};

#[inline]
pub(crate) fn class_advanced(env: &mut Env, class: Class, phase: ClassPhase) {
    // A debugger shows the constants of a prepared class, which otherwise get their values when it is initialized.
    if vm().machine.is_debuggable() && Phase::has_started() && class.phase() == ClassPhase::Linked {
        _ = env.scope(|env| LoaderHost(env).prepare_statics(class).is_ok());
    }
    let event = if phase == ClassPhase::Loaded { Event::ClassLoad } else { Event::ClassPrepare };
    events::post(env, event, &[Argument::Thread, Argument::Class(class)]);
}

pub(crate) fn unloaded(class: Class) {
    transform::unloaded(class);
    marks::unloaded(class);
}

fn is_virtual(env: &Env) -> bool {
    env.load(env.current_thread).is_some_and(threads::is_virtual)
}

pub(crate) fn thread_started(env: &mut Env) {
    subjects::attend(env);
    let event = if is_virtual(env) { Event::VirtualThreadStart } else { Event::ThreadStart };
    events::post(env, event, &[Argument::Thread]);
}

pub(crate) fn thread_ending(env: &mut Env) {
    let event = if is_virtual(env) { Event::VirtualThreadEnd } else { Event::ThreadEnd };
    events::post(env, event, &[Argument::Thread]);
    if let Some(subject) = Subject::current(env) {
        subject.forget();
    }
}

#[inline]
pub(crate) fn monitor(env: &mut Env, object: Local, step: MonitorStep) {
    let (event, detail) = match step {
        MonitorStep::Contending => (Event::MonitorContendedEnter, 0),
        MonitorStep::Entered => (Event::MonitorContendedEntered, 0),
        MonitorStep::Waiting(timeout) => (Event::MonitorWait, timeout.map_or(0, |timeout| timeout.as_millis() as u64)),
        MonitorStep::Waited { has_timed_out } => (Event::MonitorWaited, has_timed_out.into()),
    };
    events::post(env, event, &[Argument::Thread, Argument::Object(Some(object)), Argument::Word(detail)]);
}

/// Sends an event that has no arguments, and no thread.
fn announce(event: Event) {
    if event.may_be_wanted() && Phase::current() == Phase::Live {
        let audience = Environment::all().into_iter().filter(|agent| agent.has_enabled(event));
        audience.for_each(|agent| events::call(agent, event, &[]));
    }
}

pub(crate) fn collecting() {
    announce(Event::CollectionStart);
}

pub(crate) fn collected() {
    announce(Event::CollectionFinish);
    tags::collected();
}

/// A person has asked for a thread dump.
pub(crate) fn request_data_dump(env: &mut Env) {
    in_library(env, |_| announce(Event::DataDumpRequest));
}
