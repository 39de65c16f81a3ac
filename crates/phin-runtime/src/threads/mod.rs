//! Platform threads: each is a thread of the operating system, with an [`Env`] and a `Thread` object.

mod description;
mod lifetime;
mod stacks;
mod waiting;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use parking_lot::{Condvar, Mutex};
use phin_heap::{Global, Mutator, Null, Pointer, Seat, Waker};
use phin_linker::ThreadId;
use rustc_hash::FxBuildHasher;

pub use self::description::{group_of, subgroups_of, thread_status, yielding_frames};
pub use self::lifetime::{
    adopt_thread, attach_current, construct_own_thread, end_thread, report_uncaught_exception, spawn, start_thread,
    start_thread_with,
};
pub(crate) use self::stacks::native_stack_limit;
pub(crate) use self::waiting::{INTERRUPTED, wait_on};
pub use self::waiting::{Pauses, Status};
pub use self::waiting::{enter_monitor, interrupt, not_the_owner, park_for, sleep_for};
use crate::jdk::releases::ThreadAttribute;
use crate::prelude::*;

/// What other threads may know of one.
pub struct PlatformThread {
    /// While the thread is alive, its `Thread` holds this too.
    pub id: ThreadId,
    /// Its `Thread`.
    pub object: Global,
    /// Unparks or interrupts it.
    pub waker: Waker,
    seat: Seat,
}

impl PlatformThread {
    pub(crate) fn new(mutator: &Mutator) -> Self {
        let id = ThreadId(vm().threads.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let (object, waker) = (mutator.new_global(Null), mutator.waker().clone());
        waker.on_reentry(move |current| waiting::show_blocked(current, object));
        Self { id, object, waker, seat: mutator.seat().clone() }
    }
}

impl Drop for PlatformThread {
    fn drop(&mut self) {
        vm().heap.delete_global(self.object);
    }
}

/// The threads that are alive. The lock is never held across a safepoint.
#[derive(Default)]
pub struct Threads {
    alive: Mutex<Alive>,
    user_thread_ended: Condvar,
    /// Whether each thread adds up how long it blocks and waits.
    pub times_pauses: AtomicBool,
    /// Whether a tool follows virtual threads. Each then wants attention whenever it is mounted or unmounted.
    pub are_watched: AtomicBool,
    last_id: AtomicU64,
    main_group: OnceLock<Global>,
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
pub struct Census {
    /// All that have ever run.
    pub started: u64,
    /// Those that have started and not ended.
    pub alive: usize,
    /// The daemons among those.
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

    /// The counts as they are now.
    pub fn census(&self) -> Census {
        let Alive { ref by_id, user_threads, started, peak } = *self.alive.lock();
        Census { started, alive: by_id.len(), daemons: by_id.len() - user_threads, peak }
    }

    /// Makes the present count the peak.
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

/// Names the `ThreadGroup` that threads join when a library attaches them.
pub fn set_main_group(env: &Env, group: Local) {
    vm().threads.main_group.get_or_init(|| env.new_global(group));
}

fn main_group(env: &Env) -> Option<Local> {
    env.local(vm().threads.main_group.get().copied())
}

/// The `ThreadGroup` of the VM's own threads, once there is one.
pub fn system_group(env: &Env) -> Option<Local> {
    env.get_ref(main_group(env)?, &jdk::thread_group::PARENT)
}

/// The name of a `Thread`, or nothing for null.
pub fn thread_name(env: &Env, thread: impl Pointer) -> String {
    let name = env.local(thread).and_then(|thread| env.get_ref(thread, &jdk::thread::NAME));
    name.map(|name| env.text(name)).unwrap_or_default()
}

/// An attribute of a platform thread that is not a reference.
pub fn thread_attribute<T: phin_heap::Primitive>(
    env: &Env,
    thread: impl Pointer,
    attribute: ThreadAttribute,
) -> Option<T> {
    attribute.locate(env.load(thread)?).map(|(holder, offset)| holder.get_volatile(offset))
}

/// Writes what [`thread_attribute`] reads.
pub fn set_thread_attribute<T: phin_heap::Primitive>(
    env: &Env,
    thread: impl Pointer,
    attribute: ThreadAttribute,
    value: T,
) {
    if let Some((holder, offset)) = env.load(thread).and_then(|thread| attribute.locate(thread)) {
        holder.set(offset, value);
    }
}

/// Stops every thread, this one included, and shows them to `inspect`, with the mutator through which to read
/// objects. A thread that has been started but has not run yet is left out.
pub fn with_threads_stopped<T>(env: &mut Env, inspect: impl FnOnce(&Mutator, &[&Env]) -> T) -> T {
    env.stop_the_world(|world| inspect(world.mutator(), &all_stopped(world)))
}

/// Waits until each thread that has been started so far has begun to run, so that a stop of all threads finds it.
pub fn await_started(env: &mut Env) {
    for thread in vm().threads.all() {
        while !thread.seat.is_taken() && vm().threads.alive.lock().by_id.contains_key(&thread.id.0) {
            env.blocking(std::thread::yield_now);
        }
    }
}

/// Stops one thread, which may be this one, and shows `inspect` this thread and then that one. Returns `None` if it has
/// not begun to run, or has gone.
pub fn with_thread_stopped<T>(
    env: &mut Env,
    thread: &PlatformThread,
    inspect: impl FnOnce(&Env, &Env) -> T,
) -> Option<T> {
    // SAFETY: Every client is the thread at the start of an `Env`, which stays put while it is stopped.
    let env_of = |mutator: &Mutator| unsafe { &*mutator.client().cast::<Env>() };
    env.stop_one(&thread.seat, |own, target| inspect(env_of(own), env_of(target)))
}

/// Whether a `Thread` is a virtual one.
pub fn is_virtual(thread: Obj<'_>) -> bool {
    jdk::virtual_thread::CLASS.is_supertype_of(class_of(thread))
}

/// Has the listeners attend to this thread, whose `Thread` or whose frames are being exchanged.
#[inline]
pub fn note_switch(env: &Env) {
    if vm().threads.are_watched.load(Ordering::Relaxed) {
        env.request_attention();
    }
}

/// The threads of a stopped world, in the order in which they were made.
pub fn all_stopped<'w>(world: &'w phin_heap::World<'_>) -> Vec<&'w Env> {
    // SAFETY: Every client is the thread at the start of an `Env`, which stays put while the world is stopped.
    let mut threads: Vec<&Env> = world.clients().map(|client| unsafe { &*client.cast::<Env>() }).collect();
    threads.sort_unstable_by_key(|thread| thread.platform.id.0);
    threads
}
