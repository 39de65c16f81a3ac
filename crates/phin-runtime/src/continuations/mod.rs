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
pub(crate) use self::monitors::BlockedThreads;
use crate::exceptions::{ILLEGAL_STATE, OUT_OF_MEMORY};
use crate::natives::{Native, native};
use crate::prelude::*;

pub(crate) static SUPPORT: &[Native] = &[native!("isSupported0", |_: &mut Env| true)];

pub(crate) static CONTINUATION: &[Native] = &[
    native!("enterSpecial", enter),
    native!("doYield", yield_current),
    native!("isPinned0", pinned_up_to),
    native!("pin", |env: &mut Env| env.continuations.running.last_mut().into_iter().for_each(|it| it.pins += 1)),
    native!("unpin", unpin),
];

pub(crate) static VIRTUAL_THREAD: &[Native] = &[
    native!("takeVirtualThreadListToUnblock", monitors::take_unblocked),
    // These inform debuggers and the flight recorder, of which phin has neither.
    native!("notifyJvmtiStart", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiEnd", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiMount", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiUnmount", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiHideFrames", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiDisableSuspend", leaf: |_: &Env| Some(())),
    native!("postPinnedEvent", leaf: |_: &Env| Some(())),
];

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
fn enter(env: &mut Env, continuation: Local, is_started: bool, is_virtual_thread: bool) -> JavaResult<()> {
    let (start, carrier_id) = (env.method(&jdk::continuation::ENTER)?, env.lock_id());
    let own_id = (is_virtual_thread && jdk::monitors_unmount()).then(|| lock_id_of(env, continuation)).transpose()?;
    env.switch_lock_id(own_id.unwrap_or(carrier_id));
    let running = Running { object: continuation, depth: env.native_depth() + 1, is_virtual_thread, pins: 0 };
    env.continuations.running.push(running);
    let result = match is_started {
        true => chunk::resume(env, continuation),
        false => env.call(start, &[continuation.into(), false.into()]).map(drop),
    };
    env.continuations.running.pop();
    env.continuations.resumed = None;
    env.switch_lock_id(carrier_id);
    own_id
        .filter(|_| env.get::<u8>(continuation, &jdk::continuation::DONE) != 0)
        .inspect(|&id| vm().heap.free_lock_id(id));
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
fn yield_current(env: &mut Env) -> JavaResult<i32> {
    if env.continuations.resumed.take().is_some() {
        return Ok(0);
    }
    let Some(innermost) = env.continuations.running.len().checked_sub(1) else {
        return env.throw_new(ILLEGAL_STATE, "no continuation is running");
    };
    if let Some(reason) = env.pinned(innermost) {
        return Ok(reason as i32);
    }
    chunk::store(env, Stop::Yield)?;
    env.abandon_frames();
    Ok(0)
}

fn pinned_up_to(env: &mut Env, scope: Option<Local>) -> i32 {
    let outermost = env.position_in_scope(scope).unwrap_or(0);
    (outermost..env.continuations.running.len()).rev().find_map(|at| env.pinned(at)).map_or(0, |reason| reason as i32)
}

fn unpin(env: &mut Env) -> JavaResult<()> {
    let Some(running) = env.continuations.running.last_mut() else { return Ok(()) };
    running
        .pins
        .checked_sub(1)
        .map(|pins| running.pins = pins)
        .map_or_else(|| env.throw_new(ILLEGAL_STATE, "Not pinned"), Ok)
}

impl Env {
    /// What pins one of the running continuations, apart from those inside it.
    fn pinned(&self, position: usize) -> Option<Pinned> {
        let (running, inner) = (&self.continuations.running[position], self.continuations.running.get(position + 1));
        let innermost_depth = inner.map_or(self.native_depth(), |inner| inner.depth - 1);
        let keeps_monitors = running.is_virtual_thread && jdk::monitors_unmount();
        if running.pins > 0 {
            Some(Pinned::CriticalSection)
        } else if !keeps_monitors && self.holds_monitors_at(running.depth..innermost_depth + 1) {
            Some(Pinned::Monitor)
        } else {
            (innermost_depth != running.depth).then_some(Pinned::Native)
        }
    }

    fn position_in_scope(&self, scope: Option<Local>) -> Option<usize> {
        let scope_of = |running: &Running| self.obj(running.object).get_ref(jdk::continuation::SCOPE.offset());
        self.continuations.running.iter().rposition(|running| self.same_object(scope_of(running), scope))
    }

    /// The native depths of the frames in the innermost running continuation of `scope`, or else of all frames.
    pub fn depths_in_scope(&self, scope: Option<Local>) -> Range<usize> {
        self.position_in_scope(scope).map_or(0, |at| self.continuations.running[at].depth)..self.native_depth() + 1
    }

    /// The native depths of the frames of the virtual thread that this one carries, if there is one.
    pub fn virtual_depths(&self) -> Option<Range<usize>> {
        let running = self.continuations.running.iter().find(|running| running.is_virtual_thread)?;
        Some(running.depth..self.native_depth() + 1)
    }

    /// The frames of `Thread.currentThread()`, which leave out a carrier's.
    pub fn own_frames(&self) -> impl Iterator<Item = Frame> {
        self.frames_at(self.virtual_depths().unwrap_or(0..self.native_depth() + 1))
    }

    /// The frames of the platform thread, which leave out those of a virtual thread that it carries.
    pub fn platform_frames(&self) -> impl Iterator<Item = Frame> {
        self.frames_at(0..self.virtual_depths().map_or(self.native_depth() + 1, |depths| depths.start))
    }
}
