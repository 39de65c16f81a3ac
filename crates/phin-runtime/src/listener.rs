//! What the core tells the crates above it.

use std::borrow::Cow;
use std::time::Duration;

use phin_classfile::Mutf8;
use phin_heap::Pause;
use phin_interpreter::Running;
use phin_linker::{Error, LinkageError, Phase};
use phin_loader::Event;

use crate::prelude::*;

/// A class that is about to be defined.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    /// Its defining loader.
    pub loader: Loader,
    /// Its internal name, if its definer has given one.
    pub name: Option<Mutf8<'a>>,
    /// The `ProtectionDomain` that it is to have.
    pub protection_domain: Option<Local>,
}

/// A step in a thread's dealings with a monitor that it cannot simply take. A virtual thread that leaves its carrier
/// instead takes none of them.
#[derive(Clone, Copy, Debug)]
pub enum MonitorStep {
    /// It is about to block, since another thread holds the monitor.
    Contending,
    /// It has the monitor, after blocking.
    Entered,
    /// It is about to wait, for at most this long.
    Waiting(Option<Duration>),
    /// It has waited.
    Waited {
        /// Whether the time ran out.
        has_timed_out: bool,
    },
}

/// Hears of what happens in the VM. A method that takes `&mut Env` may run Java code; the others must not reach a
/// safepoint.
#[expect(unused_variables, reason = "a listener ignores what it has no method for")]
pub trait Listener: Sync {
    /// A step of the class lifecycle. There is no thread while the collector unloads classes.
    fn event(&self, env: Option<&Env>, event: Event<'_, Running>) {}

    /// Gives the bytes from which a class is to be defined. Hidden classes do not come here.
    fn transform(
        &self,
        env: &mut Env,
        class: Candidate<'_>,
        bytes: Cow<'static, [u8]>,
    ) -> JavaResult<Cow<'static, [u8]>> {
        Ok(bytes)
    }

    /// `class` has just been loaded or linked, as `phase` says. It follows the [`event`](Self::event) for that.
    fn class_advanced(&self, env: &mut Env, class: Class, phase: Phase) {}

    /// The current thread, platform or virtual, is about to run its own code.
    fn thread_started(&self, env: &mut Env) {}

    /// The current thread, platform or virtual, has run the last of its own code.
    fn thread_ending(&self, env: &mut Env) {}

    /// The thread has dealt with the monitor of `object`.
    fn monitor(&self, env: &mut Env, object: Local, step: MonitorStep) {}

    /// The thread [wants attention](phin_interpreter::Thread::request_attention). This may block.
    fn attend(&self, env: &mut Env) {}

    /// Whether [`attend`](Self::attend) would block.
    fn is_suspending(&self, env: &Env) -> bool {
        false
    }

    /// The bootstrap loader has created `class` from the JDK's own bytes, and is about to publish it.
    fn read_from_jdk(&self, class: Class) {}

    /// Java code has asked a loader, or the bootstrap loader, whether it has the class with the binary name `name`.
    fn consulted(&self, env: &Env, loader: Option<Local>, name: Local, found: Option<Class>) {}

    /// The initializer of `class` is about to run.
    fn running_initializer(&self, env: &Env, class: Class) {}

    /// `class` is about to become erroneous.
    fn initializer_failed(&self, env: &Env, class: Class, error: &Error<Local>) {}

    /// Comes about five times a second while the thread waits for another to initialize a class.
    fn still_waiting(&self, env: &mut Env) {}

    /// `exception` has been made for `error`.
    fn linkage_error(&self, env: &Env, error: &LinkageError, exception: Local) {}

    /// The pending exception is that of a failed cast.
    fn failed_cast(&self, env: &Env, from: Class, to: Class) {}

    /// The thread's handler has reported an exception that nothing caught.
    fn uncaught(&self, env: &mut Env, exception: Local) {}

    /// The VM is about to throw its first `OutOfMemoryError`, which has this message. There may be no room for any object.
    fn out_of_memory(&self, env: &mut Env, message: &str) {}

    /// A collection is about to start. Every thread is stopped.
    fn collecting(&self) {}

    /// A collection has ended. Every thread is still stopped.
    fn collected(&self, pause: &Pause) {}

    /// The process is about to end. More than one thread may come here.
    fn ending(&self, env: &mut Env) {}
}

/// Passes a class file through every listener.
pub(crate) fn transform(
    env: &mut Env,
    class: Candidate<'_>,
    bytes: Cow<'static, [u8]>,
) -> JavaResult<Cow<'static, [u8]>> {
    vm().listeners.iter().try_fold(bytes, |bytes, listener| listener.transform(env, class, bytes))
}
