//! Monitors, for locks that are contended, waited on, or entered too often for the header to count. `tests/models`
//! checks this file under every interleaving.
//!
//! Owners are named by the bits of their lock ids.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use super::primitives::{AtomicBool, AtomicU32, AtomicU64, Mutex, RawLock, fence};
use super::thin::{ONE_REENTRY, OWNER_SHIFT, REENTRIES, UNLOCKED};

/// How a monitor reaches whoever has a place in it.
pub trait Wake {
    /// A task has no OS thread to block on the lock with. Each release wakes one, which then tries again.
    fn is_task(&self) -> bool;

    fn wake(&self);
}

pub struct Monitor<S> {
    lock: RawLock,
    /// Zero if there is none.
    owner: AtomicU32,
    reentries: AtomicU64,
    /// Threads that are blocked on the lock or waiting.
    users: AtomicU32,
    /// Only the owner and tasks touch the wait set, so this lock is seldom contended.
    wait_set: Mutex<WaitSet<S>>,
    has_notified: AtomicBool,
    has_tasks: AtomicBool,
}

struct WaitSet<S> {
    waiting: VecDeque<Arc<Waiter<S>>>,
    /// These are woken only when the lock is released, since they could do nothing before.
    notified: Vec<Arc<Waiter<S>>>,
    /// The tasks that want the lock.
    tasks: VecDeque<Arc<Waiter<S>>>,
}

pub struct Waiter<S> {
    sleeper: S,
    notified: AtomicBool,
    has_left: AtomicBool,
}

impl<S> Waiter<S> {
    pub fn new(sleeper: S) -> Arc<Self> {
        Arc::new(Self { sleeper, notified: AtomicBool::new(false), has_left: AtomicBool::new(false) })
    }

    pub fn is_notified(&self) -> bool {
        self.notified.load(Relaxed)
    }

    /// A task gives up this place, so that no release is spent on it.
    pub fn leave(&self) {
        self.has_left.store(true, SeqCst);
    }
}

impl<S: Wake> Monitor<S> {
    /// A monitor that is held as this thin lock is.
    pub fn standing_for(word: u32) -> Self {
        let lock = RawLock::new();
        if word != UNLOCKED {
            lock.lock();
        }
        Self {
            lock,
            owner: AtomicU32::new(word >> OWNER_SHIFT),
            reentries: AtomicU64::new(((word & REENTRIES) / ONE_REENTRY).into()),
            users: AtomicU32::new(0),
            wait_set: Mutex::new(WaitSet { waiting: VecDeque::new(), notified: Vec::new(), tasks: VecDeque::new() }),
            has_notified: AtomicBool::new(false),
            has_tasks: AtomicBool::new(false),
        }
    }

    /// The thin lock that could stand for this monitor, if no one is blocked on it.
    pub fn deflated(&self) -> Option<u32> {
        let reentries = self.reentries.load(Relaxed) * u64::from(ONE_REENTRY);
        match self.owner() {
            _ if self.users.load(Relaxed) != 0 || self.has_tasks.load(Relaxed) => None,
            0 => Some(UNLOCKED),
            owner => (reentries <= REENTRIES.into()).then_some(owner << OWNER_SHIFT | reentries as u32),
        }
    }

    pub fn owner(&self) -> u32 {
        self.owner.load(Relaxed)
    }

    pub fn try_enter(&self, owner: u32) -> bool {
        if self.owner() == owner {
            self.reentries.store(self.reentries.load(Relaxed) + 1, Relaxed);
            return true;
        }
        self.lock.try_lock() && {
            self.take_over(owner);
            true
        }
    }

    fn take_over(&self, owner: u32) {
        self.owner.store(owner, Relaxed);
        self.reentries.store(0, Relaxed);
    }

    /// Takes the lock, which the caller does not hold. `blocking` runs the part that may block.
    pub fn enter(&self, owner: u32, blocking: impl FnOnce(&dyn Fn())) {
        if self.lock.try_lock() {
            return self.take_over(owner);
        }
        self.users.fetch_add(1, Relaxed);
        blocking(&|| {
            self.lock.lock();
            self.take_over(owner);
        });
        self.users.fetch_sub(1, Release);
    }

    /// Takes the lock, or else leaves the task in the queue.
    pub fn enter_or_queue(&self, owner: u32, task: &Arc<Waiter<S>>) -> bool {
        {
            let mut wait_set = self.wait_set.lock();
            wait_set.tasks.push_back(Arc::clone(task));
            self.has_tasks.store(true, Relaxed);
        }
        // Either this thread sees the lock free, or the owner sees the task once it has released it.
        fence(SeqCst);
        self.try_enter(owner)
    }

    /// # Safety
    /// The caller is the owner.
    pub unsafe fn exit(&self) {
        match self.reentries.load(Relaxed) {
            // SAFETY: the caller's contract.
            0 => unsafe { self.release() },
            reentries => self.reentries.store(reentries - 1, Relaxed),
        }
    }

    unsafe fn release(&self) {
        let mut notified = Vec::new();
        if self.has_notified.load(Relaxed) {
            self.has_notified.store(false, Relaxed);
            notified = std::mem::take(&mut self.wait_set.lock().notified);
        }
        self.owner.store(0, Relaxed);
        // SAFETY: the callers are the owner, on whose behalf the lock is held.
        unsafe { self.lock.unlock() };
        notified.iter().for_each(|waiter| waiter.sleeper.wake());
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
        if let Some(task) = first {
            task.sleeper.wake();
        }
    }

    /// Joins the wait set and releases the lock. Returns the reentries.
    ///
    /// # Safety
    /// The caller is the owner.
    pub unsafe fn begin_wait(&self, waiter: &Arc<Waiter<S>>) -> u64 {
        self.wait_set.lock().waiting.push_back(Arc::clone(waiter));
        self.users.fetch_add(1, Relaxed);
        let reentries = self.reentries.load(Relaxed);
        // SAFETY: the caller's contract.
        unsafe { self.release() };
        reentries
    }

    /// The caller is the owner again. Returns whether it was notified.
    pub fn end_wait(&self, waiter: &Arc<Waiter<S>>, reentries: u64) -> bool {
        self.reentries.store(reentries, Relaxed);
        self.users.fetch_sub(1, Release);
        let was_notified = waiter.is_notified();
        if !was_notified {
            let waiting = &mut self.wait_set.lock().waiting;
            waiting.iter().position(|other| Arc::ptr_eq(other, waiter)).and_then(|position| waiting.remove(position));
        }
        was_notified
    }

    /// Chooses up to `count` waiters, and calls `chosen` with each. The caller is the owner.
    pub fn notify(&self, count: usize, chosen: impl Fn(&S)) {
        let WaitSet { waiting, notified, tasks } = &mut *self.wait_set.lock();
        for waiter in waiting.drain(..count.min(waiting.len())) {
            waiter.notified.store(true, Relaxed);
            chosen(&waiter.sleeper);
            if waiter.sleeper.is_task() {
                tasks.push_back(waiter);
                self.has_tasks.store(true, Relaxed);
            } else {
                notified.push(waiter);
                self.has_notified.store(true, Relaxed);
            }
        }
    }
}
