//! A virtual thread leaves its carrier when it blocks on a monitor or waits on one (JEP 491).
//!
//! The VM sets the thread's state and suspends it. The library schedules it again: by itself after an interrupt or a
//! timeout, and otherwise when its unblocker thread gets it from [`take_unblocked`].

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use phin_heap::{Global, LockId, Mutator, Task, TaskWait, Ticket};
use rustc_hash::FxHashMap;

use super::chunk::{self, Stop};
use super::{Resumed, pinned};
use crate::jdk::VirtualState;
use crate::jdk::virtual_thread::{IS_LISTED, NEXT, NOTIFIED, STATE, TIMEOUT};
use crate::prelude::*;
use crate::threads;

/// A thread's place in the queue for the lock, and the wait that it is in.
type Suspension = (Option<Ticket>, Option<TaskWait>);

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
        vm().state::<BlockedThreads>().unblocked.lock().push(self);
        vm().state::<BlockedThreads>().has_unblocked.notify_one();
    }
}

/// Waits for threads whose monitors have been released, and returns them as a linked list.
pub fn take_unblocked(env: &mut Env) -> Option<Local> {
    let threads = env.blocking(|| {
        let mut unblocked = vm().state::<BlockedThreads>().unblocked.lock();
        vm().state::<BlockedThreads>().has_unblocked.wait_while(&mut unblocked, |threads| threads.is_empty());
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

/// The current thread, if it is virtual and can leave its carrier at a monitor.
fn unmountable_thread(env: &Env) -> Option<Local> {
    let innermost = env.continuations.running.iter().enumerate().next_back();
    let (position, _) = innermost.filter(|(_, running)| running.is_virtual_thread && jdk::monitors_unmount())?;
    let thread = env.local(env.current_thread).filter(|_| pinned(env, position).is_none())?;
    (env.get::<i32>(thread, &STATE) == VirtualState::Running as i32).then_some(thread)
}

/// Without room for the frames, the thread blocks its carrier instead.
fn try_store_frames(env: &mut Env) -> bool {
    chunk::store(env, Stop::Monitor).map_err(|thrown| env.catch(thrown)).is_ok()
}

fn unmount(env: &mut Env, thread: Local, state: VirtualState, place: Option<Ticket>, wait: Option<TaskWait>) {
    vm().state::<BlockedThreads>().suspended.lock().insert(env.lock_id(), (place, wait));
    env.obj(thread).set_volatile(STATE.offset(), state as i32);
    env.abandon_frames();
}

/// Takes the lock, unless the thread's frames have been stored for it to leave from the place that is returned.
fn enter_or_store(env: &mut Env, object: Local) -> Option<(Local, Ticket)> {
    if let Some(thread) = unmountable_thread(env) {
        let task = Arc::new(VirtualThread(env.new_global(thread)));
        let place = env.monitor_enter_or_queue(env.obj(object), task).err()?;
        if try_store_frames(env) {
            return Some((thread, place));
        }
    }
    threads::enter_monitor(env, object);
    None
}

/// A `monitorenter` that found the lock taken. If the thread is suspended, it runs the instruction again later.
pub fn enter_monitor_or_unmount(env: &mut Env, object: Local) {
    if let Some((thread, place)) = enter_or_store(env, object) {
        unmount(env, thread, VirtualState::Blocking, Some(place), None);
    }
}

/// `Object.wait`. If the thread is suspended, this is called again each time that it is resumed.
pub fn wait_or_unmount(env: &mut Env, object: Local, timeout: Option<Duration>) -> JavaResult<()> {
    if let Some(Resumed::Wait(wait)) = env.continuations.resumed.take() {
        return finish_wait(env, object, wait);
    }
    let will_wait = |&thread: &Local| !is_interrupted(env, thread) && env.holds_lock(env.obj(object));
    let Some(thread) = unmountable_thread(env).filter(will_wait).filter(|_| try_store_frames(env)) else {
        return threads::wait_on(env, object, timeout);
    };
    env.obj(thread).set_volatile(NOTIFIED.offset(), 0_u8);
    if let Some(timeout) = timeout {
        env.set(thread, &TIMEOUT, timeout.as_millis() as i64);
    }
    let task = Arc::new(VirtualThread(env.new_global(thread)));
    let wait = env.begin_wait(env.obj(object), task).expect("the thread holds the lock");
    let state = if timeout.is_some() { VirtualState::TimedWaiting } else { VirtualState::Waiting };
    unmount(env, thread, state, None, Some(wait));
    Ok(())
}

fn finish_wait(env: &mut Env, object: Local, wait: TaskWait) -> JavaResult<()> {
    if !env.monitor_try_enter(env.obj(object))
        && let Some((thread, place)) = enter_or_store(env, object)
    {
        unmount(env, thread, VirtualState::Blocking, Some(place), Some(wait));
        return Ok(());
    }
    let was_notified = env.end_wait(env.obj(object), wait).expect("the thread has taken the lock");
    if !was_notified && env.local(env.current_thread).is_some_and(|thread| is_interrupted(env, thread)) {
        return env.throw_without_message(crate::threads::INTERRUPTED);
    }
    Ok(())
}

fn is_interrupted(env: &Env, thread: Local) -> bool {
    env.get::<u8>(thread, &jdk::thread::INTERRUPTED) != 0
}
