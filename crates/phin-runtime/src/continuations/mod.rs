//! Continuations, on which the library builds virtual threads.
//!
//! A continuation runs as one call from Rust, made by `enterSpecial`. To suspend it, its frames are copied into a
//! `StackChunk` and that call ends early. So it is pinned while it is inside any further call from Rust.

mod chunk;
mod monitors;

use std::ops::Range;

use phin_heap::{LockId, TaskWait};
use phin_interpreter::Frame;

use self::chunk::Stop;
pub use self::chunk::{continuation_frames, unmounted_frames};
pub use self::monitors::{enter_monitor_or_unmount, take_unblocked, wait_or_unmount};
use crate::jdk::errors::{ILLEGAL_STATE, OUT_OF_MEMORY};
use crate::prelude::*;
use crate::threads;

/// What a platform thread knows of the continuations on its stack.
#[derive(Default)]
pub(crate) struct Mounted {
    /// Outermost first.
    running: Vec<Running>,
    /// For the native method that a continuation has just been resumed in, which is called again.
    resumed: Option<Resumed>,
}

struct Running {
    /// A handle of the `enterSpecial` that runs it.
    object: Local,
    /// The thread's native depth within it.
    depth: usize,
    is_virtual_thread: bool,
    /// Calls of `pin` that `unpin` has not matched.
    pins: u64,
}

enum Resumed {
    Yield,
    Wait(TaskWait),
}

/// Why a continuation cannot be suspended, by the library's numbers.
#[derive(Clone, Copy)]
enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

/// `enterSpecial`: runs a continuation until it yields or ends.
pub fn enter(env: &mut Env, continuation: Local, is_started: bool, is_virtual_thread: bool) -> JavaResult<()> {
    let (start, carrier_id) = (env.method(&jdk::continuation::ENTER)?, env.lock_id());
    let own_id = (is_virtual_thread && jdk::monitors_unmount()).then(|| lock_id_of(env, continuation)).transpose()?;
    env.switch_lock_id(own_id.unwrap_or(carrier_id));
    let running = Running { object: continuation, depth: env.native_depth() + 1, is_virtual_thread, pins: 0 };
    env.continuations.running.push(running);
    threads::note_switch(env);
    let result = match is_started {
        true => chunk::resume(env, continuation),
        false => env.call(start, &[continuation.into(), false.into()]).map(drop),
    };
    env.continuations.running.pop();
    threads::note_switch(env);
    env.continuations.resumed = None;
    env.switch_lock_id(carrier_id);
    if let Some(id) = own_id
        && env.get::<u8>(continuation, &jdk::continuation::DONE) != 0
    {
        vm().heap.free_lock_id(id);
    }
    result
}

/// A virtual thread has one id from its first run to its end, whichever thread carries it.
fn lock_id_of(env: &mut Env, continuation: Local) -> JavaResult<LockId> {
    let id = LockId::from_bits(env.get(continuation, &jdk::continuation::LOCK_ID)).or_else(|| vm().heap.new_lock_id());
    let Some(id) = id else { return env.throw_new(OUT_OF_MEMORY, "too many threads are alive") };
    env.set(continuation, &jdk::continuation::LOCK_ID, id.to_bits());
    Ok(id)
}

/// `doYield`: zero once the continuation runs again, or why it is pinned.
pub fn yield_current(env: &mut Env) -> JavaResult<i32> {
    if env.continuations.resumed.take().is_some() {
        return Ok(0);
    }
    let Some(innermost) = env.continuations.running.len().checked_sub(1) else {
        return env.throw_new(ILLEGAL_STATE, "no continuation is running");
    };
    if let Some(reason) = pinned(env, innermost) {
        return Ok(reason as i32);
    }
    chunk::store(env, Stop::Yield)?;
    env.abandon_frames();
    Ok(0)
}

/// `isPinned0`: why the continuations up to that of `scope` cannot be suspended, or zero.
pub fn pinned_up_to(env: &mut Env, scope: Option<Local>) -> i32 {
    let outermost = position_in_scope(env, scope).unwrap_or(0);
    (outermost..env.continuations.running.len()).rev().find_map(|at| pinned(env, at)).map_or(0, |reason| reason as i32)
}

/// Keeps the innermost continuation from being suspended, until [`unpin`] is called.
pub fn pin(env: &mut Env) {
    if let Some(running) = env.continuations.running.last_mut() {
        running.pins += 1;
    }
}

/// Undoes one [`pin`].
pub fn unpin(env: &mut Env) -> JavaResult<()> {
    match env.continuations.running.last_mut() {
        Some(Running { pins: 0, .. }) => return env.throw_new(ILLEGAL_STATE, "Not pinned"),
        Some(running) => running.pins -= 1,
        None => {}
    }
    Ok(())
}

/// What pins one of the running continuations, apart from those inside it.
fn pinned(env: &Env, position: usize) -> Option<Pinned> {
    let (running, inner) = (&env.continuations.running[position], env.continuations.running.get(position + 1));
    let innermost_depth = inner.map_or(env.native_depth(), |inner| inner.depth - 1);
    let keeps_monitors = running.is_virtual_thread && jdk::monitors_unmount();
    if running.pins > 0 {
        Some(Pinned::CriticalSection)
    } else if !keeps_monitors && env.holds_monitors_at(running.depth..innermost_depth + 1) {
        Some(Pinned::Monitor)
    } else {
        (innermost_depth != running.depth).then_some(Pinned::Native)
    }
}

fn position_in_scope(env: &Env, scope: Option<Local>) -> Option<usize> {
    let scope_of = |running: &Running| env.obj(running.object).get_ref(jdk::continuation::SCOPE.offset());
    env.continuations.running.iter().rposition(|running| env.same_object(scope_of(running), scope))
}

/// The native depths of the frames in the innermost running continuation of `scope`, or else of all frames.
pub fn depths_in_scope(env: &Env, scope: Option<Local>) -> Range<usize> {
    position_in_scope(env, scope).map_or(0, |at| env.continuations.running[at].depth)..env.native_depth() + 1
}

/// The native depths of the frames of the virtual thread that this one carries, if there is one.
pub fn virtual_depths(env: &Env) -> Option<Range<usize>> {
    let running = env.continuations.running.iter().find(|running| running.is_virtual_thread)?;
    Some(running.depth..env.native_depth() + 1)
}

/// The frames of `Thread.currentThread()`, which leave out a carrier's.
pub fn own_frames(env: &Env) -> impl Iterator<Item = Frame> {
    env.frames_at(virtual_depths(env).unwrap_or(0..env.native_depth() + 1))
}

/// The frames of the platform thread, which leave out those of a virtual thread that it carries.
pub fn platform_frames(env: &Env) -> impl Iterator<Item = Frame> {
    env.frames_at(platform_depths(env))
}

/// The native depths of [`platform_frames`].
pub fn platform_depths(env: &Env) -> Range<usize> {
    0..virtual_depths(env).map_or(env.native_depth() + 1, |depths| depths.start)
}

/// As [`threads::with_thread_stopped`], for the platform thread on whose stack a `Thread` is: itself, or its carrier. `inspect`
/// also gets the native depths of the `Thread`'s own frames there.
pub fn with_runner_stopped<T>(
    env: &mut Env,
    thread: Local,
    inspect: impl FnOnce(&Env, &Env, Range<usize>) -> T,
) -> Option<T> {
    if !threads::is_virtual(env.obj(thread)) {
        let platform = vm().threads.find(env.obj(thread))?;
        return threads::with_thread_stopped(env, &platform, |own, it| inspect(own, it, platform_depths(it)));
    }
    let carrier =
        |env: &Env| vm().threads.find(env.obj(thread).get_ref_volatile(jdk::virtual_thread::CARRIER.offset())?);
    let platform = carrier(env)?;
    let inspect_if_mounted = |own: &Env, runner: &Env| {
        let depths = virtual_depths(runner).filter(|_| carrier(own).is_some_and(|it| it.id == platform.id))?;
        Some(inspect(own, runner, depths))
    };
    threads::with_thread_stopped(env, &platform, inspect_if_mounted).flatten()
}
