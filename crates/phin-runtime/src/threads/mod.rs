//! Platform threads: each is a thread of the operating system, with an [`Env`] and a `Thread` object.

mod lifetime;
mod waiting;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use indexmap::IndexMap;
use parking_lot::{Condvar, Mutex};
use phin_heap::{Global, Mutator, Null, Pointer, Waker};
use phin_interpreter::Frame;
use phin_linker::ThreadId;
use rustc_hash::FxBuildHasher;

pub(crate) use self::lifetime::{java_stack_bytes, native_stack_limit, spawn};
pub(crate) use self::waiting::{INTERRUPTED, Pauses, Status};
use crate::jdk::releases::ThreadAttribute;
use crate::prelude::*;

/// What other threads may know of one.
pub(crate) struct PlatformThread {
    /// While the thread is alive, its `Thread` holds this too.
    pub id: ThreadId,
    /// Its `Thread`.
    pub object: Global,
    pub waker: Waker,
}

impl PlatformThread {
    pub fn new(mutator: &Mutator) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = ThreadId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        Self { id, object: mutator.new_global(Null), waker: mutator.waker().clone() }
    }
}

impl Drop for PlatformThread {
    fn drop(&mut self) {
        vm().heap.delete_global(self.object);
    }
}

/// The threads that are alive. The lock is never held across a safepoint.
#[derive(Default)]
pub(crate) struct Threads {
    alive: Mutex<Alive>,
    user_thread_ended: Condvar,
}

#[derive(Default)]
struct Alive {
    /// With whether each is a daemon.
    by_id: IndexMap<u64, (Arc<PlatformThread>, bool), FxBuildHasher>,
    user_threads: usize,
    started: u64,
    peak: usize,
}

/// Counts of platform threads.
pub(crate) struct Census {
    pub started: u64,
    pub alive: usize,
    pub daemons: usize,
    /// The most that were alive at once.
    pub peak: usize,
}

impl Threads {
    fn add(&self, thread: Arc<PlatformThread>, is_daemon: bool) {
        let mut alive = self.alive.lock();
        alive.user_threads += usize::from(!is_daemon);
        alive.by_id.insert(thread.id.0, (thread, is_daemon));
        alive.started += 1;
        alive.peak = alive.peak.max(alive.by_id.len());
    }

    pub fn census(&self) -> Census {
        let Alive { ref by_id, user_threads, started, peak } = *self.alive.lock();
        Census { started, alive: by_id.len(), daemons: by_id.len() - user_threads, peak }
    }

    pub fn reset_peak(&self) {
        let mut alive = self.alive.lock();
        alive.peak = alive.by_id.len();
    }

    fn remove(&self, id: ThreadId) {
        let mut alive = self.alive.lock();
        if let Some((_, false)) = alive.by_id.swap_remove(&id.0) {
            alive.user_threads -= 1;
            self.user_thread_ended.notify_all();
        }
    }

    /// In the order in which they were made.
    pub fn all(&self) -> Vec<Arc<PlatformThread>> {
        let mut all: Vec<_> = self.alive.lock().by_id.values().map(|(thread, _)| thread.clone()).collect();
        all.sort_unstable_by_key(|thread| thread.id.0);
        all
    }

    /// The thread that a `Thread` stands for, if it is a platform thread and is alive.
    pub fn find(&self, object: Obj<'_>) -> Option<Arc<PlatformThread>> {
        let id: u64 = object.get_volatile(jdk::thread::VM_THREAD.offset());
        self.alive.lock().by_id.get(&id).map(|(thread, _)| thread.clone())
    }

    /// Blocks until only daemons are left. The caller is not a running mutator.
    pub fn await_user_threads(&self) {
        self.user_thread_ended.wait_while(&mut self.alive.lock(), |alive| alive.user_threads > 0);
    }
}

impl Env {
    pub fn thread_name(&self, thread: impl Pointer) -> String {
        let name = self.local(thread).and_then(|thread| self.get_ref(thread, &jdk::thread::NAME));
        name.map(|name| self.text(name)).unwrap_or_default()
    }

    /// An attribute of a platform thread that is not a reference.
    pub fn thread_attribute<T: phin_heap::Primitive>(
        &self,
        thread: impl Pointer,
        attribute: ThreadAttribute,
    ) -> Option<T> {
        attribute.locate(self.load(thread)?).map(|(holder, offset)| holder.get_volatile(offset))
    }

    pub fn set_thread_attribute<T: phin_heap::Primitive>(
        &self,
        thread: impl Pointer,
        attribute: ThreadAttribute,
        value: T,
    ) {
        if let Some((holder, offset)) = self.load(thread).and_then(|thread| attribute.locate(thread)) {
            holder.set(offset, value);
        }
    }

    /// Stops every thread, this one included, and shows them to `inspect`, with the mutator through which to read
    /// objects. A thread that has been started but has not run yet is left out.
    pub fn with_threads_stopped<T>(&mut self, inspect: impl FnOnce(&Mutator, &[&Env]) -> T) -> T {
        self.stop_the_world(|world| inspect(world.mutator(), &Self::all_stopped(world)))
    }

    /// The threads of a stopped world, in the order in which they were made.
    pub fn all_stopped<'w>(world: &'w phin_heap::World<'_>) -> Vec<&'w Self> {
        // SAFETY: Every client is the thread at the start of an `Env`, which stays put while the world is stopped.
        let mut threads: Vec<&Env> = world.clients().map(|client| unsafe { &*client.cast::<Env>() }).collect();
        threads.sort_unstable_by_key(|thread| thread.platform.id.0);
        threads
    }

    /// The frames that a stack trace shows for each of these `Thread`s, or `None` for one that is not alive or not mounted. Their
    /// classes stay loaded for the current handle scope.
    pub fn sample_stacks(&mut self, threads: &[Option<Local>]) -> Vec<Option<Vec<Frame>>> {
        self.with_threads_stopped(|observer, stopped| {
            let by_id: rustc_hash::FxHashMap<u64, &Env> = stopped.iter().map(|&env| (env.platform.id.0, env)).collect();
            let sample = |thread: &Option<Local>| {
                let mut frames: Vec<Frame> = match vm().threads.find(observer.load(*thread)?) {
                    Some(platform) => {
                        by_id.get(&platform.id.0).into_iter().flat_map(|env| env.platform_frames()).collect()
                    }
                    None => {
                        let carrier = stopped.iter().find(|env| observer.same_object(env.current_thread, *thread))?;
                        carrier.frames_at(carrier.virtual_depths()?).collect()
                    }
                };
                frames.retain(crate::backtrace::is_shown);
                frames.iter().for_each(|frame| _ = observer.local(frame.method.holder().attachment().mirror()));
                Some(frames)
            };
            threads.iter().map(sample).collect()
        })
    }
}
