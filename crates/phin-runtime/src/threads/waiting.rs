//! The ways in which a thread waits, and what it shows meanwhile.

use std::cell::Cell;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use phin_heap::{Global, Mutator, Wakeup};

use super::set_thread_attribute;
use crate::jdk::errors::ILLEGAL_MONITOR_STATE;
use crate::jdk::releases::ThreadAttribute;
use crate::listener::MonitorStep;
use crate::prelude::*;

pub const INTERRUPTED: &str = "java/lang/InterruptedException";

/// A thread's state, in the bits that JVMTI gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It has not been started.
    New = 0,
    /// It has ended.
    Terminated = 0x2,
    /// It runs Java code or native code.
    Runnable = 0x5,
    /// In `Thread.sleep`.
    Sleeping = 0xE1,
    /// In `Object.wait`.
    Waiting = 0x191,
    /// In `Object.wait`, with a time limit.
    WaitingWithTimeout = 0x1A1,
    /// In `LockSupport.park`.
    Parked = 0x291,
    /// In `LockSupport.park`, with a time limit.
    ParkedWithTimeout = 0x2A1,
    /// It wants a monitor that another thread holds.
    Blocked = 0x401,
}

impl Status {
    /// The state that a `Thread`'s field stands for.
    pub fn from_bits(bits: i32) -> Option<Self> {
        use Status::*;
        let all =
            [New, Terminated, Runnable, Sleeping, Waiting, WaitingWithTimeout, Parked, ParkedWithTimeout, Blocked];
        all.into_iter().find(|&status| status as i32 == bits)
    }
}

/// How often a thread has stopped for a monitor, and how often in any other way.
#[derive(Default)]
pub struct Pauses {
    /// For a monitor.
    pub blocked: i64,
    /// To wait, sleep or park.
    pub waited: i64,
    /// How long those of each kind have taken, while [`Threads::times_pauses`](super::Threads::times_pauses) was set.
    times: Cell<[Duration; 2]>,
    /// The kind of the pause that is being timed, as a position in `times`, and its start.
    current: Cell<Option<(usize, Instant)>>,
}

impl Pauses {
    /// The time for which it has been blocked, and the time for which it has waited.
    pub fn times(&self) -> [Duration; 2] {
        let mut times = self.times.get();
        if let Some((kind, start)) = self.current.get() {
            times[kind] += start.elapsed();
        }
        times
    }

    /// Starts both times again from zero. The thread is stopped, or is the caller.
    pub fn reset_times(&self) {
        self.times.take();
        self.current.set(self.current.get().map(|(kind, _)| (kind, Instant::now())));
    }
}

fn is_interrupted(mutator: &Mutator, thread: Global) -> bool {
    mutator.load(thread).is_some_and(|thread| thread.get_volatile::<u8>(jdk::thread::INTERRUPTED.offset()) != 0)
}

/// Shows a thread that has waited on a monitor as one that now wants it back.
pub(super) fn show_blocked(current: &Mutator, thread: Global) {
    if let Some((holder, offset)) = current.load(thread).and_then(|thread| ThreadAttribute::Status.locate(thread)) {
        holder.set_volatile(offset, Status::Blocked as i32);
    }
}

fn with_status<T>(env: &mut Env, status: Status, wait: impl FnOnce(&mut Env, Global) -> T) -> T {
    let thread = env.platform.object;
    *if status == Status::Blocked { &mut env.pauses.blocked } else { &mut env.pauses.waited } += 1;
    set_thread_attribute(env, thread, ThreadAttribute::Status, status as i32);
    if vm().threads.times_pauses.load(Ordering::Relaxed) {
        env.pauses.current.set(Some((usize::from(status != Status::Blocked), Instant::now())));
    }
    let result = wait(env, thread);
    env.pauses.times.set(env.pauses.times());
    env.pauses.current.take();
    env.awaited = None;
    set_thread_attribute(env, thread, ThreadAttribute::Status, Status::Runnable as i32);
    result
}

/// Takes the object's monitor, and shows the thread as blocked while another has it.
pub fn enter_monitor(env: &mut Env, object: Local) {
    if !env.monitor_try_enter(env.obj(object)) {
        env.awaited = Some(object);
        with_status(env, Status::Blocked, |env, _| {
            vm().tell(|listener| listener.monitor(env, object, MonitorStep::Contending));
            env.monitor_enter(object);
            stand_aside_while_suspended(env, object);
        });
        vm().tell(|listener| listener.monitor(env, object, MonitorStep::Entered));
    }
}

/// A thread that was suspended while it had no hold on a monitor must not keep others from that.
fn stand_aside_while_suspended(env: &mut Env, object: Local) {
    while env.wants_attention() && vm().listeners.iter().any(|listener| listener.is_suspending(env)) {
        let entries = std::iter::from_fn(|| env.monitor_exit(env.obj(object)).ok()).count();
        vm().tell(|listener| listener.attend(env));
        (0..entries).for_each(|_| env.monitor_enter(object));
    }
}

/// `Object.wait`.
pub(crate) fn wait_on(env: &mut Env, object: Local, timeout: Option<Duration>) -> JavaResult<()> {
    let status = if timeout.is_some() { Status::WaitingWithTimeout } else { Status::Waiting };
    if !env.holds_lock(env.obj(object)) {
        return not_the_owner(env);
    }
    vm().tell(|listener| listener.monitor(env, object, MonitorStep::Waiting(timeout)));
    env.awaited = Some(object);
    let wakeup = with_status(env, status, |env, thread| {
        let wakeup = env.wait(object, timeout, |it| is_interrupted(it, thread));
        stand_aside_while_suspended(env, object);
        wakeup
    });
    let has_timed_out = wakeup == Ok(Wakeup::TimedOut);
    vm().tell(|listener| listener.monitor(env, object, MonitorStep::Waited { has_timed_out }));
    match wakeup {
        Ok(Wakeup::Interrupted) => {
            consume_interrupt(env);
            env.throw_without_message(INTERRUPTED)
        }
        Ok(wakeup) => {
            env.pauses.blocked += i64::from(wakeup == Wakeup::Notified);
            Ok(())
        }
        Err(_) => not_the_owner(env),
    }
}

/// Throws `IllegalMonitorStateException`.
pub fn not_the_owner<T>(env: &mut Env) -> JavaResult<T> {
    env.throw_new(ILLEGAL_MONITOR_STATE, "current thread is not owner")
}

/// `Thread.sleep`.
pub fn sleep_for(env: &mut Env, duration: Duration) -> JavaResult<()> {
    match with_status(env, Status::Sleeping, |env, thread| env.sleep(duration, |it| is_interrupted(it, thread))) {
        Wakeup::Interrupted => {
            consume_interrupt(env);
            env.throw_new(INTERRUPTED, "sleep interrupted")
        }
        _ => Ok(()),
    }
}

/// `Unsafe.park`.
pub fn park_for(env: &mut Env, timeout: Option<Duration>) {
    let status = if timeout.is_some() { Status::ParkedWithTimeout } else { Status::Parked };
    with_status(env, status, |env, thread| env.park(timeout, |it| is_interrupted(it, thread)));
}

/// Sets the interrupt flag of a platform thread, and wakes it if it is alive.
pub fn interrupt(thread: Obj<'_>) {
    thread.set_volatile(jdk::thread::INTERRUPTED.offset(), 1_u8);
    if let Some(platform) = vm().threads.find(thread) {
        platform.waker.interrupt();
    }
}

fn consume_interrupt(env: &Env) {
    if let Some(thread) = env.load(env.platform.object) {
        thread.set_volatile(jdk::thread::INTERRUPTED.offset(), 0_u8);
    }
}
