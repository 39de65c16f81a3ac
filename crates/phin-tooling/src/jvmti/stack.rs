//! A thread's frames as agents see them, whether they are on a stack or a virtual thread has put them away.

use std::ops::Range;
use std::time::Duration;

use phin_classfile::instruction::Kind;
use phin_interpreter::{Frame, SuspendedFrames, VariableError};
use phin_runtime::backtrace::is_switch_stub;
use phin_runtime::prelude::*;
use phin_runtime::{continuations, threads};

use super::error::{Error, ensure};
use super::subjects::Subject;

/// A virtual thread that is in neither place is being moved, or has not run yet. It is looked for so many times.
const ATTEMPTS: usize = 50;
const PAUSE: Duration = Duration::from_micros(100);

enum StackHome<'a> {
    /// On the stack of this thread, which is stopped or is the observer.
    Mounted(&'a Env),
    Unmounted(SuspendedFrames<'a>),
    /// The thread has not begun to run.
    Nowhere,
}

pub(super) struct Stack<'a> {
    pub observer: &'a Env,
    place: StackHome<'a>,
    /// Innermost first, each with its position among all the frames of its place.
    frames: Vec<(usize, Frame)>,
}

/// The frames that agents are shown, of those at these positions.
fn shown(frames: impl Iterator<Item = (usize, Frame)>) -> Vec<(usize, Frame)> {
    let mut frames: Vec<_> = frames.filter(|(_, frame)| !is_switch_stub(frame)).collect();
    frames.drain(..threads::yielding_frames(frames.iter().map(|&(_, frame)| frame)));
    frames
}

/// Whether agents are shown the top frame of the current thread.
pub(super) fn is_top_shown(env: &Env) -> bool {
    !env.frames().next().is_some_and(|top| is_switch_stub(&top))
        && (continuations::virtual_depths(env).is_none() || threads::yielding_frames(env.frames()) == 0)
}

/// Shows `inspect` the frames of a `Thread`, which stands still meanwhile.
pub(super) fn with_stack<T>(
    env: &mut Env,
    thread: Local,
    mut inspect: impl FnMut(&Stack<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    for _ in 0..ATTEMPTS {
        let is_virtual = matches!(Subject::of(env.obj(thread))?, Subject::Virtual(_));
        let mounted = |observer: &Env, runner: &Env, depths| inspect(&Stack::mounted(observer, runner, depths));
        if let Some(result) = continuations::with_runner_stopped(env, thread, mounted) {
            return result;
        }
        if !is_virtual {
            break;
        }
        if let Some(stored) = continuations::unmounted_frames(env, thread) {
            let frames = shown(stored.frames().enumerate());
            return inspect(&Stack { observer: env, place: StackHome::Unmounted(stored), frames });
        }
        env.blocking(|| std::thread::sleep(PAUSE));
    }
    inspect(&Stack { observer: env, place: StackHome::Nowhere, frames: Vec::new() })
}

impl<'a> Stack<'a> {
    /// The frames of `runner` at these native depths.
    pub fn mounted(observer: &'a Env, runner: &'a Env, depths: Range<usize>) -> Self {
        let above = runner.frames_at(depths.end..runner.native_depth() + 1).count();
        Self { observer, place: StackHome::Mounted(runner), frames: shown((above..).zip(runner.frames_at(depths))) }
    }

    /// Those of the current thread.
    pub fn own(env: &'a Env) -> Self {
        Self::mounted(
            env,
            env,
            continuations::virtual_depths(env).unwrap_or_else(|| continuations::platform_depths(env)),
        )
    }

    pub fn height(&self) -> usize {
        self.frames.len()
    }

    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        self.frames.iter().map(|&(_, frame)| frame)
    }

    /// The frame at an agent's `depth`, with its position in its place.
    pub fn at(&self, depth: i32) -> Result<(usize, Frame), Error> {
        let depth = usize::try_from(depth).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
        self.frames.get(depth).copied().ok_or(Error::NO_MORE_FRAMES)
    }

    /// The platform thread that has the frames on its stack. Only there can they be changed.
    pub fn runner(&self) -> Result<&'a Env, Error> {
        if let StackHome::Mounted(runner) = self.place { Ok(runner) } else { Err(Error::OPAQUE_FRAME) }
    }

    /// As [`runner`](Self::runner), if its own top frame is the top one of these.
    pub fn runner_at_top(&self) -> Result<&'a Env, Error> {
        ensure(self.at(0)?.0 == 0, Error::OPAQUE_FRAME).and_then(|()| self.runner())
    }

    pub fn variable(&self, position: usize, local: phin_classfile::Local, kind: Kind) -> Result<Value, VariableError> {
        match &self.place {
            StackHome::Mounted(runner) => runner.variable(self.observer, position, local, kind),
            StackHome::Unmounted(stored) => stored.variable(position, local, kind),
            StackHome::Nowhere => Err(VariableError::Absent),
        }
    }

    /// Each entry into a monitor that the thread has made, innermost first, with the depth of the frame that made it. One
    /// that a library has made has -1. That on which it waits is among them, although it has let go of it.
    pub fn monitor_entries(&self) -> Vec<(Obj<'a>, i32)> {
        let (locked, by_libraries) = match &self.place {
            StackHome::Mounted(runner) => (runner.locked_objects(self.observer), &runner.jni.monitors[..]),
            StackHome::Unmounted(stored) => (stored.locked_objects(), &[][..]),
            StackHome::Nowhere => return Vec::new(),
        };
        let depth_of = |position| self.frames.binary_search_by_key(&position, |&(own, _)| own).ok();
        let by_frames = locked.into_iter().filter_map(|(object, position)| Some((object, depth_of(position)? as i32)));
        by_frames.chain(by_libraries.iter().filter_map(|&held| Some((self.observer.load(held)?, -1)))).collect()
    }

    /// The object whose monitor the thread is blocked on or waits on.
    pub fn awaited(&self) -> Option<Obj<'a>> {
        self.observer.load(self.runner_at_top().ok()?.awaited)
    }
}
