//! Passing on what the core tells to the modules that want it.

use std::borrow::Cow;

use phin_heap::Pause;
use phin_interpreter::Running;
use phin_linker::{Error, LinkageError, Phase};
use phin_loader::Event;
use phin_runtime::prelude::*;
use phin_runtime::{Candidate, Listener, MonitorStep};

use crate::{attach, heap_dump, jvmti, log, management, observe};

/// This crate, as one of the VM's listeners.
pub struct Tools;

impl Listener for Tools {
    fn event(&self, env: Option<&Env>, event: Event<'_, Running>) {
        if let Event::Unloaded { class } = event {
            management::count_unloaded(class);
            jvmti::unloaded(class);
        }
        observe::report(env, event);
    }

    fn transform(
        &self,
        env: &mut Env,
        class: Candidate<'_>,
        bytes: Cow<'static, [u8]>,
    ) -> JavaResult<Cow<'static, [u8]>> {
        jvmti::transform(env, class, bytes)
    }

    fn class_advanced(&self, env: &mut Env, class: Class, phase: Phase) {
        jvmti::class_advanced(env, class, phase);
    }

    fn thread_started(&self, env: &mut Env) {
        jvmti::thread_started(env);
    }

    fn thread_ending(&self, env: &mut Env) {
        jvmti::thread_ending(env);
    }

    fn monitor(&self, env: &mut Env, object: Local, step: MonitorStep) {
        jvmti::monitor(env, object, step);
    }

    fn attend(&self, env: &mut Env) {
        jvmti::attend(env);
    }

    fn is_suspending(&self, env: &Env) -> bool {
        jvmti::is_suspending(env)
    }

    fn consulted(&self, env: &Env, loader: Option<Local>, name: Local, found: Option<Class>) {
        observe::consulted(env, loader, name, found);
    }

    fn running_initializer(&self, env: &Env, class: Class) {
        observe::running_initializer(env, class);
    }

    fn initializer_failed(&self, env: &Env, class: Class, error: &Error<Local>) {
        observe::initializer_failed(env, class, error);
    }

    fn still_waiting(&self, env: &mut Env) {
        observe::still_waiting(env);
    }

    fn linkage_error(&self, env: &Env, error: &LinkageError, exception: Local) {
        observe::linkage_error(env, error, exception);
    }

    fn failed_cast(&self, env: &Env, from: Class, to: Class) {
        observe::failed_cast(env, from, to);
    }

    fn uncaught(&self, env: &mut Env, exception: Local) {
        observe::uncaught(env, exception);
    }

    fn collecting(&self) {
        jvmti::collecting();
    }

    fn collected(&self, pause: &Pause) {
        jvmti::collected();
        management::collected(pause);
        log::collected(pause);
    }

    fn out_of_memory(&self, env: &mut Env, message: &str) {
        heap_dump::out_of_memory(env, message);
    }

    fn ending(&self, env: &mut Env) {
        jvmti::ending(env);
        attach::withdraw();
        observe::conclude(env);
    }
}
