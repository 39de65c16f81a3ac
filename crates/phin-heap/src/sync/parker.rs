//! Putting one thread to sleep, and waking it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::{Mutator, Wakeup};

/// `LockSupport`'s permit.
const PERMIT: u8 = 1;
/// The thread should look again at why it is waiting.
const NUDGE: u8 = 2;

/// Wakes one mutator's thread from any other. It may outlive the mutator.
#[derive(Clone, Default)]
pub struct Waker(Arc<Signals>);

#[derive(Default)]
struct Signals {
    raised: Mutex<u8>,
    changed: Condvar,
}

impl Waker {
    /// Makes the permit available, as `Unsafe.unpark` does.
    pub fn unpark(&self) {
        self.raise(PERMIT);
    }

    /// Ends a park, and makes a wait or sleep check its interrupt flag. Set the flag first.
    pub fn interrupt(&self) {
        self.raise(PERMIT | NUDGE);
    }

    pub(crate) fn nudge(&self) {
        self.raise(NUDGE);
    }

    fn raise(&self, signals: u8) {
        *self.0.raised.lock() |= signals;
        self.0.changed.notify_one();
    }

    fn take(&self, signal: u8) -> bool {
        take(&mut self.0.raised.lock(), signal)
    }

    /// Consumes `signal`, waiting for it until the deadline.
    fn await_signal(&self, signal: u8, deadline: Option<Instant>) {
        let mut raised = self.0.raised.lock();
        while !take(&mut raised, signal) {
            match deadline {
                None => self.0.changed.wait(&mut raised),
                Some(deadline) if self.0.changed.wait_until(&mut raised, deadline).timed_out() => return,
                Some(_) => {}
            }
        }
    }
}

fn take(raised: &mut u8, signal: u8) -> bool {
    std::mem::replace(raised, *raised & !signal) & signal != 0
}

/// A timeout too long to represent never ends.
fn deadline_after(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

impl Mutator {
    /// The handle through which other threads wake this one.
    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    /// Consumes the permit, waiting for it unless the thread is interrupted, as `Unsafe.park` does.
    pub fn park(&mut self, timeout: Option<Duration>, interrupted: impl FnOnce(&Self) -> bool) {
        if !self.waker.take(PERMIT) && !interrupted(self) {
            self.while_safe(|| self.waker.await_signal(PERMIT, deadline_after(timeout)));
        }
    }

    /// Sleeps for `duration` or until `interrupted` says so, leaving the permit alone.
    pub fn sleep(&mut self, duration: Duration, mut interrupted: impl FnMut(&Self) -> bool) -> Wakeup {
        self.await_wakeup(Some(duration), |mutator| interrupted(mutator).then_some(Wakeup::Interrupted))
    }

    /// Waits until `reason` gives one, asking it, in the running state, first and after each nudge.
    pub(crate) fn await_wakeup(
        &mut self,
        timeout: Option<Duration>,
        mut reason: impl FnMut(&Self) -> Option<Wakeup>,
    ) -> Wakeup {
        let deadline = deadline_after(timeout);
        loop {
            if let Some(wakeup) = reason(self) {
                return wakeup;
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Wakeup::TimedOut;
            }
            self.while_safe(|| self.waker.await_signal(NUDGE, deadline));
        }
    }
}
