//! Raw monitors, which any thread may use at any time, even one that is not attached or is collecting.
//!
//! A debugger that has suspended a thread goes on to use its own monitors, so a suspended thread never comes to own one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard, RwLock};
use phin_heap::Waker;
use phin_jni::{Out, Text};
use phin_runtime::prelude::*;
use rustc_hash::FxHashMap;

use super::{answer, in_vm};
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::subjects::Subject;

/// By the numbers that agents have for them.
#[derive(Default)]
struct RawMonitors {
    all: RwLock<FxHashMap<usize, Arc<RawMonitor>>>,
    last_id: AtomicUsize,
}

#[derive(Default)]
struct RawMonitor {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    /// With how often it has entered.
    owner: Option<(libc::pthread_t, usize)>,
    /// A thread that is no longer here has been notified.
    waiters: VecDeque<(libc::pthread_t, Waker)>,
}

fn own_id() -> libc::pthread_t {
    // SAFETY: The call has no precondition.
    unsafe { libc::pthread_self() }
}

fn find(id: usize) -> Result<Arc<RawMonitor>, Error> {
    vm().state::<RawMonitors>().all.read().get(&id).cloned().ok_or(Error::INVALID_MONITOR)
}

impl RawMonitor {
    /// Its state and the count of entries, if the caller is its owner.
    fn owned(&self) -> Result<(MutexGuard<'_, State>, usize), Error> {
        let state = self.state.lock();
        let (_, entries) = state.owner.filter(|&(owner, _)| owner == own_id()).ok_or(Error::NOT_MONITOR_OWNER)?;
        Ok((state, entries))
    }

    /// The caller owns it, and is to have entered so many times.
    fn set_entries(&self, mut state: MutexGuard<'_, State>, entries: usize) {
        state.owner = (entries > 0).then(|| (own_id(), entries));
        if entries == 0 {
            // Any of those who wait may turn out to be suspended.
            self.released.notify_all();
        }
    }

    fn acquire(&self, entries: usize) {
        loop {
            let mut state = self.state.lock();
            self.released.wait_while(&mut state, |state| state.owner.is_some());
            let Some(suspended) = Subject::current_in_library().filter(|subject| subject.is_suspended()) else {
                return self.set_entries(state, entries);
            };
            drop(state);
            suspended.await_resumption();
        }
    }
}

pub(super) extern "C" fn create(_: &Environment, name: Text, out: Out<usize>) -> Status {
    ensure(name.get().is_some() && out.is_wanted(), Error::NULL_POINTER)?;
    let monitors = vm().state::<RawMonitors>();
    let id = monitors.last_id.fetch_add(1, Ordering::Relaxed) + 1;
    monitors.all.write().insert(id, Arc::default());
    answer(out, id)
}

pub(super) extern "C" fn destroy(_: &Environment, id: usize) -> Status {
    let monitor = find(id)?;
    let state = monitor.state.lock();
    ensure(state.owner.is_none_or(|(owner, _)| owner == own_id()), Error::NOT_MONITOR_OWNER)?;
    monitor.set_entries(state, 0);
    vm().state::<RawMonitors>().all.write().remove(&id);
    Ok(())
}

pub(super) extern "C" fn enter(_: &Environment, id: usize) -> Status {
    let monitor = find(id)?;
    match monitor.owned() {
        Ok((state, entries)) => monitor.set_entries(state, entries + 1),
        Err(_) => monitor.acquire(1),
    }
    Ok(())
}

pub(super) extern "C" fn exit(_: &Environment, id: usize) -> Status {
    let monitor = find(id)?;
    monitor.owned().map(|(state, entries)| monitor.set_entries(state, entries - 1))
}

pub(super) extern "C" fn notify<const COUNT: usize>(_: &Environment, id: usize) -> Status {
    let monitor = find(id)?;
    let (mut state, _) = monitor.owned()?;
    let count = COUNT.min(state.waiters.len());
    state.waiters.drain(..count).for_each(|(_, waker)| waker.nudge());
    Ok(())
}

/// What an interrupt of the calling thread wakes, if it is a platform thread that can have one.
fn interruptible_waker() -> Option<Waker> {
    let mut waker = None;
    if let Some(Subject::Platform(_)) = Subject::current_in_library() {
        _ = in_vm(|env| {
            waker = env.load(env.platform.object).map(|_| env.platform.waker.clone());
            Ok(())
        });
    }
    waker
}

/// Fails if the calling thread has been interrupted, and clears its flag.
fn take_interrupt() -> Status {
    let flag = |thread: Obj<'_>| thread.compare_exchange(jdk::thread::INTERRUPTED.offset(), 1_u8, 0) == 1;
    let status = in_vm(|env| ensure(!env.load(env.platform.object).is_some_and(flag), Error::INTERRUPT));
    ensure(status != Err(Error::INTERRUPT), Error::INTERRUPT)
}

pub(super) extern "C" fn wait(_: &Environment, id: usize, milliseconds: i64) -> Status {
    let (monitor, own_waker) = (find(id)?, interruptible_waker());
    let timeout = u64::try_from(milliseconds).ok().filter(|&it| it > 0).map(Duration::from_millis);
    let (deadline, waker) =
        (timeout.and_then(|it| Instant::now().checked_add(it)), own_waker.clone().unwrap_or_default());
    let (mut state, entries) = monitor.owned()?;
    state.waiters.push_back((own_id(), waker.clone()));
    monitor.set_entries(state, 0);
    let is_waiting = || monitor.state.lock().waiters.iter().any(|&(waiter, _)| waiter == own_id());
    let mut status = Ok(());
    while status.is_ok() && is_waiting() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
        status = if own_waker.is_some() { take_interrupt() } else { Ok(()) };
        if status.is_ok() {
            waker.await_nudge(deadline);
        }
    }
    monitor.state.lock().waiters.retain(|&(waiter, _)| waiter != own_id());
    monitor.acquire(entries);
    status
}
