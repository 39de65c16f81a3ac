//! Putting one thread to sleep, and waking it.

use std::hint::spin_loop;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::{Mutator, Wakeup};

/// `LockSupport`'s permit.
const PERMIT: u8 = 1;
/// The thread should look again at why it is waiting.
const NUDGE: u8 = 2;
/// About what it takes to wake a thread, so that two that answer each other can both get to stay awake.
const SPIN_TIME: Duration = Duration::from_micros(30);
/// At worst, one wait in two to the power of this spins.
const MAX_VAIN_SPINS: u8 = 7;

/// Wakes one mutator's thread from any other. It may outlive the mutator.
#[derive(Clone, Default)]
pub struct Waker(Arc<Signals>);

#[derive(Default)]
struct Signals {
    raised: AtomicU8,
    /// Orders a signal with going to sleep.
    gate: Mutex<()>,
    changed: Condvar,
    /// Only the waiting thread uses these: how many spins in a row were in vain, and the waits that are not to spin.
    vain_spins: AtomicU8,
    plain_waits: AtomicU8,
    reentry: OnceLock<Box<Hook>>,
}

type Hook = dyn Fn(&Mutator) + Send + Sync;

impl Waker {
    /// Makes the permit available, as `Unsafe.unpark` does.
    pub fn unpark(&self) {
        self.raise(PERMIT);
    }

    /// Ends a park, and makes a wait or sleep check its interrupt flag. Set the flag first.
    pub fn interrupt(&self) {
        self.raise(PERMIT | NUDGE);
    }

    /// Has `hook` called whenever the thread has stopped [waiting](Mutator::wait) and wants the monitor back. It gets the
    /// running mutator that has seen this, which may be the notifier's, and must not reach a safepoint.
    pub fn on_reentry(&self, hook: impl Fn(&Mutator) + Send + Sync + 'static) {
        self.0.reentry.get_or_init(|| Box::new(hook));
    }

    pub(crate) fn note_reentry(&self, current: &Mutator) {
        if let Some(hook) = self.0.reentry.get() {
            hook(current);
        }
    }

    /// Makes a wait or a sleep look again at why it is waiting, and leaves the permit alone.
    pub fn nudge(&self) {
        self.raise(NUDGE);
    }

    /// Waits for a [nudge](Self::nudge), an interrupt or the deadline. The caller is this waker's thread, and is not a
    /// running mutator.
    pub fn await_nudge(&self, deadline: Option<Instant>) {
        self.await_signal(NUDGE, deadline);
    }

    fn raise(&self, signals: u8) {
        self.0.raised.fetch_or(signals, SeqCst);
        drop(self.0.gate.lock());
        self.0.changed.notify_one();
    }

    fn take(&self, signal: u8) -> bool {
        self.0.raised.fetch_and(!signal, SeqCst) & signal != 0
    }

    /// Consumes `signal`, waiting for it until the deadline.
    fn await_signal(&self, signal: u8, deadline: Option<Instant>) {
        self.spin_for(signal, deadline);
        let mut gate = self.0.gate.lock();
        while !self.take(signal) {
            match deadline {
                None => self.0.changed.wait(&mut gate),
                Some(deadline) if self.0.changed.wait_until(&mut gate, deadline).timed_out() => return,
                Some(_) => {}
            }
        }
    }

    /// Threads that hand work to each other are answered sooner than they could fall asleep. One that keeps spinning in
    /// vain does so ever more rarely.
    fn spin_for(&self, signal: u8, deadline: Option<Instant>) {
        let Signals { raised, vain_spins, plain_waits, .. } = &*self.0;
        if let Some(fewer) = plain_waits.load(Relaxed).checked_sub(1) {
            return plain_waits.store(fewer, Relaxed);
        }
        let end = deadline.into_iter().fold(Instant::now() + SPIN_TIME, Instant::min);
        while raised.load(Relaxed) & signal == 0 {
            if Instant::now() >= end {
                let vain = vain_spins.load(Relaxed);
                plain_waits.store((1 << vain) - 1, Relaxed);
                return vain_spins.store(MAX_VAIN_SPINS.min(vain + 1), Relaxed);
            }
            spin_loop();
        }
        vain_spins.store(vain_spins.load(Relaxed).saturating_sub(1), Relaxed);
    }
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
