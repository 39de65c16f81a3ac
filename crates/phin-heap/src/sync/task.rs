//! Locking and waiting for a Java thread that gives up its OS thread rather than block it.
//!
//! Such a task takes a place in a monitor's queue and leaves. Each release unblocks the first in the queue, which must
//! then either take the lock or queue again: that keeps the queue moving.

use std::sync::Arc;

use super::locking::Sleeper;
use super::monitor::Waiter;
use crate::{Mutator, NotOwner, Obj};

/// How a monitor reaches a task. Neither call may block, allocate or lock an object.
pub trait Task: Send + Sync {
    /// A notification has ended its wait. It stays blocked on the lock.
    fn notified(&self, notifier: &Mutator);

    /// The lock has been released, so it should try again.
    fn unblock(self: Arc<Self>);
}

/// A task's place in a queue. Dropping it gives the place up.
#[must_use]
pub struct Ticket(Arc<Waiter<Sleeper>>);

impl Ticket {
    fn new(task: Arc<dyn Task>) -> Self {
        Self(Waiter::new(Sleeper::Task(task)))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.leave();
    }
}

/// A task's `Object.wait`, from its release of the lock until it has it again.
#[must_use]
pub struct TaskWait {
    place: Ticket,
    reentries: u64,
}

impl Mutator {
    /// Takes the object's lock, or else a place in its queue.
    pub fn monitor_enter_or_queue(&self, object: Obj<'_>, task: Arc<dyn Task>) -> Result<(), Ticket> {
        let (monitor, place) = (self.inflate(object), Ticket::new(task));
        if monitor.enter_or_queue(self.lock_id().to_bits(), &place.0) { Ok(()) } else { Err(place) }
    }

    /// Joins the object's wait set and releases its lock.
    pub fn begin_wait(&self, object: Obj<'_>, task: Arc<dyn Task>) -> Result<TaskWait, NotOwner> {
        let (monitor, place) = (self.owned_monitor(object)?, Ticket::new(task));
        // SAFETY: this thread is the owner.
        Ok(TaskWait { reentries: unsafe { monitor.begin_wait(&place.0) }, place })
    }

    /// Ends a wait, for which the task has entered the lock once. Returns whether a notification chose it.
    pub fn end_wait(&self, object: Obj<'_>, wait: TaskWait) -> Result<bool, NotOwner> {
        Ok(self.owned_monitor(object)?.end_wait(&wait.place.0, wait.reentries))
    }
}
