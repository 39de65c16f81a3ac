//! A virtual thread leaves its carrier when it blocks on a monitor or waits on one (JEP 491).
//!
//! The VM sets the thread's state and suspends it. The library schedules it again: by itself after an interrupt or a
//! timeout, and otherwise when its unblocker thread gets it from [`take_unblocked`].

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use phin_heap::{Global, LockId, Mutator, Place, Task, TaskWait};
use rustc_hash::FxHashMap;

use super::Resumed;
use super::chunk::{self, Stop};
use crate::jdk::VirtualState;
use crate::jdk::virtual_thread::{IS_LISTED, NEXT, NOTIFIED, STATE, TIMEOUT};
use crate::prelude::*;

/// A thread's place in the queue for the lock, and the wait that it is in.
type Suspension = (Option<Place>, Option<TaskWait>);

/// The virtual threads that are suspended at a monitor.
#[derive(Default)]
pub(crate) struct BlockedThreads {
    suspended: Mutex<FxHashMap<LockId, Suspension>>,
    unblocked: Mutex<Vec<Arc<VirtualThread>>>,
    has_unblocked: Condvar,
}

impl BlockedThreads {
    /// Gives up the thread's place in any queue, since it is about to try again. Returns the wait that it is in.
    pub(super) fn resume(&self, id: LockId) -> Option<TaskWait> {
        let (_, wait) = self.suspended.lock().remove(&id)?;
        wait
    }
}

struct VirtualThread(Global);

impl Drop for VirtualThread {
    fn drop(&mut self) {
        vm().heap.delete_global(self.0);
    }
}

impl Task for VirtualThread {
    fn notified(&self, notifier: &Mutator) {
        let Some(thread) = notifier.load(self.0) else { return };
        // A thread that is still on its way off the carrier looks at the flag afterwards.
        thread.set_volatile(NOTIFIED.offset(), 1_u8);
        for waiting in [VirtualState::Wait, VirtualState::TimedWait] {
            thread.compare_exchange(STATE.offset(), waiting as i32, VirtualState::Blocked as i32);
        }
    }

    fn unblock(self: Arc<Self>) {
        vm().blocked_threads.unblocked.lock().push(self);
        vm().blocked_threads.has_unblocked.notify_one();
    }
}

/// Waits for threads whose monitors have been released, and returns them as a linked list.
pub(super) fn take_unblocked(env: &mut Env) -> Option<Local> {
    let threads = env.blocking(|| {
        let mut unblocked = vm().blocked_threads.unblocked.lock();
        vm().blocked_threads.has_unblocked.wait_while(&mut unblocked, |threads| threads.is_empty());
        std::mem::take(&mut *unblocked)
    });
    let threads = threads.iter().rev().filter_map(|thread| env.load(thread.0));
    let unlisted = threads.filter(|thread| thread.compare_exchange(IS_LISTED.offset(), 0_u8, 1) == 0);
    let first = unlisted.fold(None, |next: Option<Obj<'_>>, thread| {
        thread.set_ref_volatile(NEXT.offset(), next);
        Some(thread)
    });
    first.map(Obj::local)
}

impl Env {
    /// The current thread, if it is virtual and can leave its carrier at a monitor.
    fn unmountable_thread(&self) -> Option<Local> {
        let innermost = self.continuations.running.iter().enumerate().next_back();
        let (position, _) = innermost.filter(|(_, running)| running.is_virtual_thread && jdk::monitors_unmount())?;
        let thread = self.local(self.current_thread).filter(|_| self.pinned(position).is_none())?;
        (self.get::<i32>(thread, &STATE) == VirtualState::Running as i32).then_some(thread)
    }

    /// Without room for the frames, the thread blocks its carrier instead.
    fn try_store_frames(&mut self) -> bool {
        chunk::store(self, Stop::Monitor).map_err(|thrown| self.catch(thrown)).is_ok()
    }

    fn unmount(&mut self, thread: Local, state: VirtualState, place: Option<Place>, wait: Option<TaskWait>) {
        vm().blocked_threads.suspended.lock().insert(self.lock_id(), (place, wait));
        self.obj(thread).set_volatile(STATE.offset(), state as i32);
        self.abandon_frames();
    }

    /// Takes the lock, unless the thread's frames have been stored for it to leave from the place that is returned.
    fn enter_or_store(&mut self, object: Local) -> Option<(Local, Place)> {
        if let Some(thread) = self.unmountable_thread() {
            let task = Arc::new(VirtualThread(self.new_global(thread)));
            let place = self.monitor_enter_or_queue(self.obj(object), task).err()?;
            if self.try_store_frames() {
                return Some((thread, place));
            }
        }
        self.enter_monitor(object);
        None
    }

    /// A `monitorenter` that found the lock taken. If the thread is suspended, it runs the instruction again later.
    pub fn enter_monitor_or_unmount(&mut self, object: Local) {
        if let Some((thread, place)) = self.enter_or_store(object) {
            self.unmount(thread, VirtualState::Blocking, Some(place), None);
        }
    }

    /// `Object.wait`. If the thread is suspended, this is called again each time that it is resumed.
    pub fn wait_or_unmount(&mut self, object: Local, timeout: Option<Duration>) -> JavaResult<()> {
        if let Some(Resumed::Wait(wait)) = self.continuations.resumed.take() {
            return self.finish_wait(object, wait);
        }
        let will_wait = |&thread: &Local| !self.is_interrupted(thread) && self.holds_lock(self.obj(object));
        let Some(thread) = self.unmountable_thread().filter(will_wait).filter(|_| self.try_store_frames()) else {
            return self.wait_on(object, timeout);
        };
        self.obj(thread).set_volatile(NOTIFIED.offset(), 0_u8);
        timeout.inspect(|timeout| self.set(thread, &TIMEOUT, timeout.as_millis() as i64));
        let task = Arc::new(VirtualThread(self.new_global(thread)));
        let wait = self.begin_wait(self.obj(object), task).expect("the thread holds the lock");
        let state = if timeout.is_some() { VirtualState::TimedWaiting } else { VirtualState::Waiting };
        self.unmount(thread, state, None, Some(wait));
        Ok(())
    }

    fn finish_wait(&mut self, object: Local, wait: TaskWait) -> JavaResult<()> {
        if !self.monitor_try_enter(self.obj(object))
            && let Some((thread, place)) = self.enter_or_store(object)
        {
            self.unmount(thread, VirtualState::Blocking, Some(place), Some(wait));
            return Ok(());
        }
        let was_notified = self.end_wait(self.obj(object), wait).expect("the thread has taken the lock");
        if !was_notified && self.local(self.current_thread).is_some_and(|thread| self.is_interrupted(thread)) {
            return self.throw_without_message(crate::threads::INTERRUPTED);
        }
        Ok(())
    }

    fn is_interrupted(&self, thread: Local) -> bool {
        self.get::<u8>(thread, &jdk::thread::INTERRUPTED) != 0
    }
}
