//! The ways in which a thread waits, and what it shows meanwhile.

use std::time::Duration;

use phin_heap::{Global, Mutator, Wakeup};

use crate::exceptions::ILLEGAL_MONITOR_STATE;
use crate::jdk::releases::ThreadAttribute;
use crate::prelude::*;

pub(crate) const INTERRUPTED: &str = "java/lang/InterruptedException";

/// A thread's state, in the bits that JVMTI gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    New = 0,
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xE1,
    Waiting = 0x191,
    WaitingWithTimeout = 0x1A1,
    Parked = 0x291,
    ParkedWithTimeout = 0x2A1,
    Blocked = 0x401,
}

impl Status {
    pub fn from_bits(bits: i32) -> Option<Self> {
        use Status::*;
        let all =
            [New, Terminated, Runnable, Sleeping, Waiting, WaitingWithTimeout, Parked, ParkedWithTimeout, Blocked];
        all.into_iter().find(|&status| status as i32 == bits)
    }
}

/// How often a thread has stopped for a monitor, and how often in any other way.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pauses {
    pub blocked: i64,
    pub waited: i64,
}

fn is_interrupted(mutator: &Mutator, thread: Global) -> bool {
    mutator.load(thread).is_some_and(|thread| thread.get_volatile::<u8>(jdk::thread::INTERRUPTED.offset()) != 0)
}

impl Env {
    fn with_status<T>(&mut self, status: Status, wait: impl FnOnce(&mut Self, Global) -> T) -> T {
        let thread = self.platform.object;
        *if status == Status::Blocked { &mut self.pauses.blocked } else { &mut self.pauses.waited } += 1;
        self.set_thread_attribute(thread, ThreadAttribute::Status, status as i32);
        let result = wait(self, thread);
        self.awaited = None;
        self.set_thread_attribute(thread, ThreadAttribute::Status, Status::Runnable as i32);
        result
    }

    pub fn enter_monitor(&mut self, object: Local) {
        if !self.monitor_try_enter(self.obj(object)) {
            self.awaited = Some(object);
            self.with_status(Status::Blocked, |env, _| env.monitor_enter(object));
        }
    }

    /// `Object.wait`.
    pub fn wait_on(&mut self, object: Local, timeout: Option<Duration>) -> JavaResult<()> {
        let status = if timeout.is_some() { Status::WaitingWithTimeout } else { Status::Waiting };
        self.awaited = Some(object);
        match self.with_status(status, |env, thread| env.wait(object, timeout, |it| is_interrupted(it, thread))) {
            Ok(Wakeup::Interrupted) => self.consume_interrupt().throw_without_message(INTERRUPTED),
            Ok(_) => Ok(()),
            Err(_) => self.not_the_owner(),
        }
    }

    pub fn not_the_owner<T>(&mut self) -> JavaResult<T> {
        self.throw_new(ILLEGAL_MONITOR_STATE, "current thread is not owner")
    }

    /// `Thread.sleep`.
    pub fn sleep_for(&mut self, duration: Duration) -> JavaResult<()> {
        match self.with_status(Status::Sleeping, |env, thread| env.sleep(duration, |it| is_interrupted(it, thread))) {
            Wakeup::Interrupted => self.consume_interrupt().throw_new(INTERRUPTED, "sleep interrupted"),
            _ => Ok(()),
        }
    }

    /// `Unsafe.park`.
    pub fn park_for(&mut self, timeout: Option<Duration>) {
        let status = if timeout.is_some() { Status::ParkedWithTimeout } else { Status::Parked };
        self.with_status(status, |env, thread| env.park(timeout, |it| is_interrupted(it, thread)));
    }

    fn consume_interrupt(&mut self) -> &mut Self {
        self.load(self.platform.object).inspect(|thread| thread.set_volatile(jdk::thread::INTERRUPTED.offset(), 0_u8));
        self
    }
}
