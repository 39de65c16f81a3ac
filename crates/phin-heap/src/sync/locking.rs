//! An object's lock, thin or inflated, as a mutator uses it.
//!
//! A monitor is freed only by a collection, and only if no thread is blocked on it. So a running thread may use the
//! one that a lock word names, and a thread that blocks counts itself among its users first.

use std::hint::spin_loop;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use super::monitor::{Monitor, Waiter, Wake};
use super::thin::{self, INFLATED, OWNER_SHIFT, UNLOCKED};
use crate::handle::cell::Cell;
use crate::memory::slab::LowSlab;
use crate::{LOCK_OFFSET, Local, LockId, Mutator, Obj, Ref, Task, Waker};

/// The pauses of the processor before each look at a lock that another thread held. Looking less eagerly leaves the
/// holder its cache line, so a lock that two threads keep taking changes hands after hundreds of uses, not after each.
const BACK_OFF: [u32; 4] = [32, 64, 128, 256];

/// The thread does not hold the lock: an `IllegalMonitorStateException`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("current thread is not owner")]
pub struct NotOwner;

/// Why a wait or sleep ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wakeup {
    /// A notification chose this thread. An interrupt that came too is left pending, so that neither is lost.
    Notified,
    /// The time passed.
    TimedOut,
    /// The caller's check said that the thread is interrupted.
    Interrupted,
}

pub(super) enum Sleeper {
    Thread(Waker),
    Task(Arc<dyn Task>),
}

impl Wake for Sleeper {
    fn is_task(&self) -> bool {
        matches!(self, Self::Task(_))
    }

    fn wake(&self) {
        match self {
            Self::Thread(waker) => waker.nudge(),
            Self::Task(task) => Arc::clone(task).unblock(),
        }
    }
}

/// What an inflated lock word points to.
struct Inflated {
    object: Cell,
    monitor: Monitor<Sleeper>,
}

/// Every monitor in use.
#[derive(Default)]
pub(crate) struct Monitors {
    slab: LowSlab<Inflated>,
    all: Vec<NonNull<Inflated>>,
}

// SAFETY: the pointers are to this value's own monitors, which are `Sync`.
unsafe impl Send for Monitors {}

impl Monitors {
    /// Frees the monitors that no thread is blocked on. The objects of the others are roots.
    ///
    /// # Safety
    /// The world is stopped, and no object has moved yet; so even a dead object's header can be written.
    pub unsafe fn deflate(&mut self) {
        // SAFETY: listed monitors are live, and one without users is named only by its object's header.
        self.all.retain(|&place| unsafe {
            let Some(word) = place.as_ref().monitor.deflated() else { return true };
            place.as_ref().object.get().word(LOCK_OFFSET).store(word, Relaxed);
            self.slab.remove(place);
            false
        });
    }

    pub fn objects(&self) -> impl ExactSizeIterator<Item = &Cell> {
        // SAFETY: listed monitors are live.
        self.all.iter().map(|place| unsafe { &place.as_ref().object })
    }
}

impl Drop for Monitors {
    fn drop(&mut self) {
        // SAFETY: the heap is going away.
        self.all.drain(..).for_each(|place| unsafe { self.slab.remove(place) });
    }
}

/// An object's lock word, decoded.
enum Lock<'a> {
    Thin(u32),
    Inflated(&'a Monitor<Sleeper>),
}

impl<'m> Obj<'m> {
    fn lock_word(self) -> &'m AtomicU32 {
        // SAFETY: an `Obj` is current.
        unsafe { self.raw().word(LOCK_OFFSET) }
    }

    /// The monitor lasts until the next safepoint, and beyond while it has users.
    fn lock<'a>(self) -> Lock<'a> {
        match self.lock_word().load(Acquire) {
            word if word & INFLATED == 0 => Lock::Thin(word),
            // SAFETY: an inflated word is a live monitor's address.
            word => Lock::Inflated(unsafe { &(*((word - INFLATED) as usize as *const Inflated)).monitor }),
        }
    }

    /// The thread that holds the object's lock.
    pub fn lock_owner(self) -> Option<LockId> {
        LockId::from_bits(match self.lock() {
            Lock::Thin(word) => word >> OWNER_SHIFT,
            Lock::Inflated(monitor) => monitor.owner(),
        })
    }
}

impl Mutator {
    /// Takes the lock if that needs no monitor. After `false`, call [`monitor_enter`](Self::monitor_enter).
    ///
    /// # Safety
    /// `object` is current.
    #[inline(always)]
    pub unsafe fn try_lock_thin(&self, object: Ref) -> bool {
        // SAFETY: the caller's contract.
        thin::try_lock(unsafe { object.word(LOCK_OFFSET) }, self.thin_word.get())
    }

    /// Gives up the lock once if it is thin and this thread's. After `false`, call
    /// [`monitor_exit`](Self::monitor_exit).
    ///
    /// # Safety
    /// `object` is current.
    #[inline(always)]
    pub unsafe fn try_unlock_thin(&self, object: Ref) -> bool {
        // SAFETY: the caller's contract.
        thin::try_unlock(unsafe { object.word(LOCK_OFFSET) }, self.thin_word.get())
    }

    pub(super) fn inflate<'a>(&self, object: Obj<'_>) -> &'a Monitor<Sleeper> {
        loop {
            let word = match object.lock() {
                Lock::Inflated(monitor) => return monitor,
                Lock::Thin(word) => word,
            };
            let inflated = Inflated { object: Cell::default(), monitor: Monitor::standing_for(word) };
            inflated.object.set(object.raw());
            let mut monitors = self.heap().monitors.lock();
            let place = monitors.slab.insert(inflated).expect("no memory is left for a monitor");
            match thin::try_inflate(object.lock_word(), word, place.as_ptr() as usize as u32) {
                true => monitors.all.push(place),
                // SAFETY: no other thread has seen it.
                false => unsafe { monitors.slab.remove(place) },
            }
        }
    }

    /// Takes the object's lock unless another thread holds it.
    pub fn monitor_try_enter(&self, object: Obj<'_>) -> bool {
        // SAFETY: an `Obj` is current.
        while !unsafe { self.try_lock_thin(object.raw()) } {
            match object.lock() {
                Lock::Thin(UNLOCKED) => {}
                Lock::Thin(_) if !self.holds_lock(object) => return false,
                Lock::Thin(_) | Lock::Inflated(_) => return self.inflate(object).try_enter(self.lock_id().to_bits()),
            }
        }
        true
    }

    /// Waits some microseconds for a lock that another thread has just been found to hold. Returns whether it has it.
    pub fn monitor_spin(&self, object: Obj<'_>) -> bool {
        BACK_OFF.into_iter().any(|pauses| {
            (0..pauses).for_each(|_| spin_loop());
            self.monitor_try_enter(object)
        })
    }

    /// Takes the object's lock, blocking for as long as another thread holds it.
    pub fn monitor_enter(&mut self, object: Local) {
        let object = self.obj(object);
        if self.monitor_try_enter(object) {
            return;
        }
        self.acquire(self.inflate(object));
    }

    fn acquire(&self, monitor: &Monitor<Sleeper>) {
        monitor.enter(self.lock_id().to_bits(), |block| self.while_safe(block));
    }

    /// Gives up the object's lock once.
    pub fn monitor_exit(&self, object: Obj<'_>) -> Result<(), NotOwner> {
        // SAFETY: an `Obj` is current.
        if unsafe { self.try_unlock_thin(object.raw()) } {
            return Ok(());
        }
        let monitor = self.owned_monitor(object)?;
        // SAFETY: this thread is the owner.
        unsafe { monitor.exit() };
        Ok(())
    }

    /// Whether this thread holds the object's lock.
    pub fn holds_lock(&self, object: Obj<'_>) -> bool {
        object.lock_owner() == Some(self.lock_id())
    }

    pub(super) fn owned_monitor<'a>(&self, object: Obj<'_>) -> Result<&'a Monitor<Sleeper>, NotOwner> {
        if self.holds_lock(object) { Ok(self.inflate(object)) } else { Err(NotOwner) }
    }

    /// `Object.wait`: releases the lock, waits, and takes it back as many times as it was held.
    ///
    /// `interrupted` is asked first, and again after each [`Waker::interrupt`]. It should not clear the flag: do that
    /// on [`Wakeup::Interrupted`].
    pub fn wait(
        &mut self,
        object: Local,
        timeout: Option<Duration>,
        mut interrupted: impl FnMut(&Self) -> bool,
    ) -> Result<Wakeup, NotOwner> {
        let monitor = self.owned_monitor(self.obj(object))?;
        if interrupted(self) {
            return Ok(Wakeup::Interrupted);
        }
        let waiter = Waiter::new(Sleeper::Thread(self.waker.clone()));
        // SAFETY: this thread is the owner.
        let reentries = unsafe { monitor.begin_wait(&waiter) };
        let wakeup = self.await_wakeup(timeout, |mutator| match waiter.is_notified() {
            true => Some(Wakeup::Notified),
            false => interrupted(mutator).then_some(Wakeup::Interrupted),
        });
        if wakeup != Wakeup::Notified {
            self.waker.note_reentry(self);
        }
        self.acquire(monitor);
        Ok(if monitor.end_wait(&waiter, reentries) { Wakeup::Notified } else { wakeup })
    }

    /// `Object.notify`: chooses the thread that has waited longest.
    pub fn notify(&self, object: Obj<'_>) -> Result<(), NotOwner> {
        self.notify_up_to(object, 1)
    }

    /// `Object.notifyAll`.
    pub fn notify_all(&self, object: Obj<'_>) -> Result<(), NotOwner> {
        self.notify_up_to(object, usize::MAX)
    }

    fn notify_up_to(&self, object: Obj<'_>, count: usize) -> Result<(), NotOwner> {
        if !self.holds_lock(object) {
            return Err(NotOwner);
        }
        // A thin lock has no waiters.
        if let Lock::Inflated(monitor) = object.lock() {
            monitor.notify(count, |sleeper| match sleeper {
                Sleeper::Thread(waker) => waker.note_reentry(self),
                Sleeper::Task(task) => task.notified(self),
            });
        }
        Ok(())
    }
}
