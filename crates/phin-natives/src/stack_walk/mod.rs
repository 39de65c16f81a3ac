//! `StackWalker`. The library calls `callStackWalk`, which fills a buffer and calls back; while that call lasts, the
//! library fetches further batches under the anchor that it was given.

mod frame_info;

use std::ops::Range;

use phin_interpreter::Frame;
use phin_linker::error::MemberInfo;
use phin_runtime::backtrace::{is_shown, is_switch_stub};
use phin_runtime::continuations;
use phin_runtime::exceptions::{INTERNAL_ERROR, UNSUPPORTED};
use phin_runtime::jdk::annotations::{self, Marks};
use phin_runtime::prelude::*;

pub(crate) use self::frame_info::{FRAME_INFO, STACK_TRACE_ELEMENT};
use crate::{Native, native};

type Reference = Option<Local>;

pub(crate) static FACTORY: &[Native] = &[native!("checkStackWalkModes", |_: &mut Env| true)];

/// JDK 19 added the continuation and its scope. JDK 22 made the mode an `int`, and gives the buffer's size.
pub(crate) static WALKER: &[Native] = &[
    native!("callStackWalk", |env: &mut Env,
                              this: Local,
                              mode: i64,
                              skip: i32,
                              count: i32,
                              start: i32,
                              buffer: Local| {
        walk(env, this, mode as i32, skip, (None, None), Batch { buffer, slots: start..start + count })
    }),
    native!("callStackWalk", |env: &mut Env,
                              this: Local,
                              mode: i64,
                              skip: i32,
                              scope: Reference,
                              of: Reference,
                              count: i32,
                              start: i32,
                              buffer: Local| {
        walk(env, this, mode as i32, skip, (scope, of), Batch { buffer, slots: start..start + count })
    }),
    native!("callStackWalk", |env: &mut Env,
                              this: Local,
                              mode: i32,
                              skip: i32,
                              scope: Reference,
                              of: Reference,
                              size: i32,
                              start: i32,
                              buffer: Local| {
        walk(env, this, mode, skip, (scope, of), Batch { buffer, slots: start..size })
    }),
    native!("fetchStackFrames", |env: &mut Env,
                                 _: Local,
                                 _: i64,
                                 anchor: i64,
                                 count: i32,
                                 start: i32,
                                 buffer: Local| {
        fetch(env, anchor, &Batch { buffer, slots: start..start + count }).map(|fetched| start + fetched)
    }),
    native!("fetchStackFrames", |env: &mut Env,
                                 _: Local,
                                 _: i32,
                                 anchor: i64,
                                 _: i32,
                                 size: i32,
                                 start: i32,
                                 buffer: Local| {
        fetch(env, anchor, &Batch { buffer, slots: start..size })
    }),
    // A walk has the frames of a continuation's parents from its start.
    native!("setContinuation", |_: &mut Env| ()),
];

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    struct Mode: i32 {
        const CLASSES_ONLY = 0x2;
        /// Up to JDK 21.
        const CALLER_CLASS = 0x4;
        const SHOW_HIDDEN = 0x20;
        const LIVE_FRAMES = 0x100;
    }
}

/// The slots of a buffer that are to be filled.
struct Batch {
    buffer: Local,
    slots: Range<i32>,
}

/// A walk that is under way. Its anchor is one more than its position among the thread's.
struct Walk {
    mode: Mode,
    /// The innermost frames that the mode shows. They are read in ever larger steps, so that a walk which ends early
    /// costs little on a deep stack, and one that does not is linear.
    frames: Vec<Frame>,
    /// The native depths of the stack, until all of it has been read.
    unread: Option<Range<usize>>,
    next: usize,
}

impl Walk {
    fn read(&mut self, frames: impl Iterator<Item = Frame>, limit: usize) {
        let is_walker = |class: Class| {
            jdk::stack_walker::CLASS.is(class) || class.ancestry().take(2).any(|it| jdk::abstract_walker::CLASS.is(it))
        };
        let shows_all = self.mode.contains(Mode::SHOW_HIDDEN) && !self.mode.contains(Mode::CALLER_CLASS);
        let callers = frames.skip_while(|frame| is_walker(frame.method.holder()));
        self.frames =
            callers.filter(|it| if shows_all { !is_switch_stub(it) } else { is_shown(it) }).take(limit).collect();
        self.unread.take_if(|_| self.frames.len() < limit);
    }

    fn take(&mut self, thread: &phin_interpreter::Thread, count: usize) -> Vec<Frame> {
        if let Some(depths) = self.unread.clone().filter(|_| self.next + count > self.frames.len()) {
            self.read(thread.frames_at(depths), (self.next + count).max(4 * self.frames.len()));
        }
        let taken: Vec<Frame> = self.frames.iter().skip(self.next).take(count).copied().collect();
        self.next += taken.len();
        taken
    }
}

fn walk(
    env: &mut Env,
    walker: Local,
    mode: i32,
    skip: i32,
    source: (Reference, Reference),
    batch: Batch,
) -> JavaResult<Reference> {
    let (mode, (scope, continuation)) = (Mode::from_bits_truncate(mode), source);
    if mode.contains(Mode::LIVE_FRAMES) {
        return env.not_implemented("LiveStackFrame");
    }
    let mut walk = Walk { mode, frames: Vec::new(), unread: None, next: skip.max(0) as usize };
    match continuation {
        Some(continuation) => {
            walk.read(continuations::continuation_frames(env, continuation, scope).into_iter(), usize::MAX)
        }
        None => walk.unread = Some(continuations::depths_in_scope(env, scope)),
    }
    env.state::<Vec<Walk>>().push(walk);
    let anchor = env.state::<Vec<Walk>>().len() as i64;
    let result = fetch(env, anchor, &batch).and_then(|fetched| {
        let Range { start, end } = batch.slots;
        let count = if jdk::has_class_frame_info() { fetched } else { end - start };
        let arguments =
            [walker.into(), anchor.into(), skip.into(), count.into(), start.into(), (start + fetched).into()];
        env.invoke(&jdk::abstract_walker::CONSUME, &arguments)
    });
    env.state::<Vec<Walk>>().pop();
    result.map(Value::object)
}

/// Fills the batch with the walk's next frames, and returns how many there were.
fn fetch(env: &mut Env, anchor: i64, batch: &Batch) -> JavaResult<i32> {
    let fits = batch.slots.start >= 0 && batch.slots.end <= env.obj(batch.buffer).length() as i32;
    let mut walks = std::mem::take(env.state::<Vec<Walk>>());
    let walk = usize::try_from(anchor - 1).ok().and_then(|position| walks.get_mut(position)).filter(|_| fits);
    let taken = walk.map(|walk| (walk.mode, walk.take(env, batch.slots.len())));
    *env.state() = walks;
    let Some((mode, frames)) = taken else { return env.throw_new(INTERNAL_ERROR, "doStackWalk: corrupted buffers") };

    let is_sensitive = |frame: &&Frame| annotations::of_method(frame.method).contains(Marks::CALLER_SENSITIVE);
    if let Some(frame) = frames.first().filter(|_| mode.contains(Mode::CALLER_CLASS)).filter(is_sensitive) {
        let method = MemberInfo::of(frame.method).qualified();
        return env.throw_new(
            UNSUPPORTED,
            format_args!("StackWalker::getCallerClass called from @CallerSensitive '{method}' method"),
        );
    }
    for (slot, &frame) in (batch.slots.start as u32..).zip(&frames) {
        env.scope(|env| frame_info::fill(env, batch.buffer, slot, frame, mode.contains(Mode::CLASSES_ONLY)))?;
    }
    Ok(frames.len() as i32)
}
