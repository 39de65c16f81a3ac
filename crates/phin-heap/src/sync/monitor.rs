//! Monitors, for locks that are contended, waited on, or entered too often for the header to count.
//!
//! A monitor is freed only by a collection, and only if no thread is blocked on it. So a running thread may use the
//! one that a lock word names, and a thread that blocks counts itself among its users first.

use std::collections::VecDeque;
use std::hint::spin_loop;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, fence};
use std::time::Duration;

use parking_lot::lock_api::RawMutex as _;
use parking_lot::{Mutex, RawMutex};

use super::thin::{INFLATED, ONE_REENTRY, OWNER_SHIFT, REENTRIES, UNLOCKED};
use crate::handle::cell::Cell;
use crate::memory::slab::LowSlab;
use crate::{LOCK_OFFSET, Local, LockId, Mutator, Obj, Task, Waker};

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

pub(super) struct Monitor {
    object: Cell,
    /// Spins, then parks. It is held for a Java thread, and so may be released by another OS thread.
    lock: RawMutex,
    /// A [`LockId`], or zero.
    owner: AtomicU32,
    reentries: AtomicU64,
    /// Threads that are blocked on the lock or waiting.
    users: AtomicU32,
    /// Only the owner and tasks touch the wait set, so this lock is seldom contended.
    pub wait_set: Mutex<WaitSet>,
    has_notified: AtomicBool,
    pub has_tasks: AtomicBool,
}

#[derive(Default)]
pub(super) struct WaitSet {
    waiting: VecDeque<Arc<Waiter>>,
    /// These are woken only when the lock is released, since they could do nothing before.
    notified: Vec<Waker>,
    /// The tasks that want the lock.
    pub tasks: VecDeque<Arc<Waiter>>,
}

pub(super) struct Waiter {
    sleeper: Sleeper,
    notified: AtomicBool,
    /// A task has given up this place.
    pub has_left: AtomicBool,
}

pub(super) enum Sleeper {
    Thread(Waker),
    Task(Arc<dyn Task>),
}

impl Waiter {
    pub fn new(sleeper: Sleeper) -> Arc<Self> {
        Arc::new(Self { sleeper, notified: AtomicBool::new(false), has_left: AtomicBool::new(false) })
    }
}

impl Monitor {
    fn is_owned_by(&self, id: LockId) -> bool {
        self.owner.load(Relaxed) == id.to_bits()
    }

    pub fn try_enter(&self, id: LockId) -> bool {
        if self.is_owned_by(id) {
            self.reentries.store(self.reentries.load(Relaxed) + 1, Relaxed);
            return true;
        }
        self.lock.try_lock() && {
            self.take_over(id.to_bits());
            true
        }
    }

    fn take_over(&self, owner: u32) {
        self.owner.store(owner, Relaxed);
        self.reentries.store(0, Relaxed);
    }

    /// The caller is one of the users.
    fn acquire(&self, mutator: &Mutator) {
        let owner = mutator.lock_id().to_bits();
        if self.lock.try_lock() {
            return self.take_over(owner);
        }
        mutator.while_safe(|| {
            self.lock.lock();
            self.take_over(owner);
        });
    }

    /// The caller is the owner.
    fn release(&self) {
        let mut notified = Vec::new();
        if self.has_notified.load(Relaxed) {
            self.has_notified.store(false, Relaxed);
            notified = std::mem::take(&mut self.wait_set.lock().notified);
        }
        self.owner.store(0, Relaxed);
        // SAFETY: the lock is held on the owner's behalf.
        unsafe { self.lock.unlock() };
        notified.iter().for_each(Waker::nudge);
        fence(SeqCst);
        if self.has_tasks.load(Relaxed) {
            self.unblock_a_task();
        }
    }

    #[cold]
    fn unblock_a_task(&self) {
        let tasks = &mut self.wait_set.lock().tasks;
        let first = std::iter::from_fn(|| tasks.pop_front()).find(|waiter| !waiter.has_left.load(SeqCst));
        self.has_tasks.store(!tasks.is_empty(), Relaxed);
        if let Some(Sleeper::Task(task)) = first.as_ref().map(|waiter| &waiter.sleeper) {
            Arc::clone(task).unblock();
        }
    }

    /// The caller is the owner. Returns its reentries.
    pub fn begin_wait(&self, waiter: &Arc<Waiter>) -> u64 {
        self.wait_set.lock().waiting.push_back(Arc::clone(waiter));
        self.users.fetch_add(1, Relaxed);
        let reentries = self.reentries.load(Relaxed);
        self.release();
        reentries
    }

    /// The caller is the owner again. Returns whether it was notified.
    pub fn end_wait(&self, waiter: &Arc<Waiter>, reentries: u64) -> bool {
        self.reentries.store(reentries, Relaxed);
        self.users.fetch_sub(1, Release);
        let was_notified = waiter.notified.load(Relaxed);
        if !was_notified {
            let waiting = &mut self.wait_set.lock().waiting;
            waiting.iter().position(|other| Arc::ptr_eq(other, waiter)).and_then(|position| waiting.remove(position));
        }
        was_notified
    }

    fn notify(&self, notifier: &Mutator, count: usize) {
        let WaitSet { waiting, notified, tasks } = &mut *self.wait_set.lock();
        for waiter in waiting.drain(..count.min(waiting.len())) {
            waiter.notified.store(true, Relaxed);
            match &waiter.sleeper {
                Sleeper::Thread(waker) => {
                    waker.note_reentry(notifier);
                    notified.push(waker.clone());
                    self.has_notified.store(true, Relaxed);
                }
                Sleeper::Task(task) => {
                    task.notified(notifier);
                    tasks.push_back(waiter);
                    self.has_tasks.store(true, Relaxed);
                }
            }
        }
    }

    /// The lock word that could stand in for this monitor.
    fn deflated(&self) -> Option<u32> {
        let reentries = self.reentries.load(Relaxed) * u64::from(ONE_REENTRY);
        match self.owner.load(Relaxed) {
            _ if self.users.load(Relaxed) != 0 || self.has_tasks.load(Relaxed) => None,
            0 => Some(UNLOCKED),
            owner => (reentries <= REENTRIES.into()).then_some(owner << OWNER_SHIFT | reentries as u32),
        }
    }
}

/// Every monitor in use.
#[derive(Default)]
pub(crate) struct Monitors {
    slab: LowSlab<Monitor>,
    all: Vec<NonNull<Monitor>>,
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
            let Some(word) = place.as_ref().deflated() else { return true };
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
    Inflated(&'a Monitor),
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
            word => Lock::Inflated(unsafe { &*((word - INFLATED) as usize as *const Monitor) }),
        }
    }

    /// The thread that holds the object's lock.
    pub fn lock_owner(self) -> Option<LockId> {
        LockId::from_bits(match self.lock() {
            Lock::Thin(word) => word >> OWNER_SHIFT,
            Lock::Inflated(monitor) => monitor.owner.load(Relaxed),
        })
    }
}

impl Mutator {
    pub(super) fn inflate<'a>(&self, object: Obj<'_>) -> &'a Monitor {
        loop {
            let word = match object.lock() {
                Lock::Inflated(monitor) => return monitor,
                Lock::Thin(word) => word,
            };
            let monitor = Monitor {
                object: Cell::default(),
                lock: RawMutex::INIT,
                owner: AtomicU32::new(word >> OWNER_SHIFT),
                reentries: AtomicU64::new(((word & REENTRIES) / ONE_REENTRY).into()),
                users: AtomicU32::new(0),
                wait_set: Mutex::default(),
                has_notified: AtomicBool::new(false),
                has_tasks: AtomicBool::new(false),
            };
            monitor.object.set(object.raw());
            if word != UNLOCKED {
                monitor.lock.lock();
            }
            let mut monitors = self.heap().monitors.lock();
            let place = monitors.slab.insert(monitor).expect("no memory is left for a monitor");
            match object.lock_word().compare_exchange(word, place.as_ptr() as usize as u32 | INFLATED, AcqRel, Relaxed)
            {
                Ok(_) => monitors.all.push(place),
                // SAFETY: no other thread has seen it.
                Err(_) => unsafe { monitors.slab.remove(place) },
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
                Lock::Thin(_) | Lock::Inflated(_) => return self.inflate(object).try_enter(self.lock_id()),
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
        let monitor = self.inflate(object);
        monitor.users.fetch_add(1, Relaxed);
        monitor.acquire(self);
        monitor.users.fetch_sub(1, Release);
    }

    /// Gives up the object's lock once.
    pub fn monitor_exit(&self, object: Obj<'_>) -> Result<(), NotOwner> {
        // SAFETY: an `Obj` is current.
        if unsafe { self.try_unlock_thin(object.raw()) } {
            return Ok(());
        }
        let monitor = self.owned_monitor(object)?;
        match monitor.reentries.load(Relaxed) {
            0 => monitor.release(),
            reentries => monitor.reentries.store(reentries - 1, Relaxed),
        }
        Ok(())
    }

    /// Whether this thread holds the object's lock.
    pub fn holds_lock(&self, object: Obj<'_>) -> bool {
        object.lock_owner() == Some(self.lock_id())
    }

    pub(super) fn owned_monitor<'a>(&self, object: Obj<'_>) -> Result<&'a Monitor, NotOwner> {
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
        let reentries = monitor.begin_wait(&waiter);
        let wakeup = self.await_wakeup(timeout, |mutator| match waiter.notified.load(Relaxed) {
            true => Some(Wakeup::Notified),
            false => interrupted(mutator).then_some(Wakeup::Interrupted),
        });
        if wakeup != Wakeup::Notified {
            self.waker.note_reentry(self);
        }
        monitor.acquire(self);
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
            monitor.notify(self, count);
        }
        Ok(())
    }
}
