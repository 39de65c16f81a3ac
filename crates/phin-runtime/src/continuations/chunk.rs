//! A suspended continuation's frames, in the two arrays of its `StackChunk`.

use phin_classfile::BaseType;
use phin_heap::Null;
use phin_interpreter::{Frame, SuspendedFrames, suspended_frames};

use super::Resumed;
use crate::jdk::errors::ILLEGAL_STATE;
use crate::jdk::stack_chunk::{CLASS, REFERENCES, STOPPED_AT, WORDS};
use crate::prelude::*;

/// The instruction at which the frames are suspended.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    Yield = 1,
    /// `monitorenter`, or `Object.wait`.
    Monitor = 2,
}

/// Copies the frames of the innermost continuation, which is not pinned. The caller then abandons them.
pub(super) fn store(env: &mut Env, stop: Stop) -> JavaResult<()> {
    let continuation = env.continuations.running.last().expect("the caller has found one").object;
    let chunk = env.get_ref(continuation, &jdk::continuation::CHUNK).map_or_else(|| env.allocate(&CLASS), Ok)?;
    let frames = env.copy_frames()?;
    let (words, references) = (frames.words, frames.references.into_iter().map(|it| it.map(Obj::local)));
    let references: Vec<Option<Local>> = references.collect();
    let words = env.new_primitive_array(BaseType::Long, &words)?;
    let references = env.new_array_with(&jdk::object::CLASS, &references)?;
    env.set_ref(chunk, &WORDS, words);
    env.set_ref(chunk, &REFERENCES, references);
    env.set(chunk, &STOPPED_AT, stop as i32);
    env.set_ref(continuation, &jdk::continuation::CHUNK, chunk);
    Ok(())
}

/// Runs a suspended continuation, which the library has marked as mounted.
pub(super) fn resume(env: &mut Env, continuation: Local) -> JavaResult<()> {
    let Some((chunk, words, references)) = parts(env, continuation) else {
        return env.throw_new(ILLEGAL_STATE, "the continuation is not suspended");
    };
    env.continuations.resumed = match env.get::<i32>(chunk, &STOPPED_AT) {
        stop if stop == Stop::Yield as i32 => Some(Resumed::Yield),
        _ => vm().state::<super::monitors::BlockedThreads>().resume(env.lock_id()).map(Resumed::Wait),
    };
    env.set(chunk, &STOPPED_AT, 0);
    [&WORDS, &REFERENCES].into_iter().for_each(|field| env.set_ref(chunk, field, Null));
    // SAFETY: Only `store` fills a chunk, which is empty now. `enter` has restored the continuation's lock id.
    unsafe { env.resume_frames(words, references) }
}

fn parts(env: &Env, continuation: Local) -> Option<(Local, Local, Local)> {
    let chunk = env.get_ref(continuation, &jdk::continuation::CHUNK)?;
    Some((chunk, env.get_ref(chunk, &WORDS)?, env.get_ref(chunk, &REFERENCES)?))
}

/// The frames of a suspended continuation and of its parents, up to the one of `scope`. Their classes stay loaded
/// for the current handle scope.
pub fn continuation_frames(env: &Env, innermost: Local, scope: Option<Local>) -> Vec<Frame> {
    let parent = |&continuation: &Local| {
        let is_last = env.same_object(env.get_ref(continuation, &jdk::continuation::SCOPE), scope);
        env.get_ref(continuation, &jdk::continuation::PARENT).filter(|_| !is_last)
    };
    let chunks = std::iter::successors(Some(innermost), parent).filter_map(|continuation| parts(env, continuation));
    // SAFETY: `store` made both arrays, and `parts` has made a handle for the references.
    chunks.flat_map(|(_, words, _)| unsafe { suspended_frames(env.obj(words).slice()) }).collect()
}

/// The frames of a virtual thread, if they are off its carrier's stack at this moment.
pub fn unmounted_frames(env: &Env, thread: Local) -> Option<SuspendedFrames<'_>> {
    let continuation = env.obj(thread).get_ref(jdk::virtual_thread::CONTINUATION.offset())?;
    let chunk = continuation.get_ref_volatile(jdk::continuation::CHUNK.offset())?;
    let read = |field: &jdk::JdkField| chunk.get_ref_volatile(field.offset());
    let (words, references) = (read(&WORDS)?, read(&REFERENCES)?);
    // SAFETY: `store` made both arrays, and at one time, since the words have stayed while the references were read.
    (read(&WORDS) == Some(words)).then(|| unsafe { SuspendedFrames::new(env, words, references) })
}
