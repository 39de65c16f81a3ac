//! Stack traces, and ending a frame or hearing of its end.

use phin_jni::{Block, Buffer, Object, Out};
use phin_runtime::prelude::*;
use phin_runtime::{continuations, threads};

use super::threads::{alive, state_of};
use super::{answer, block, in_vm, listed, on_thread, thread_in};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::ids::{Location, MethodId};
use crate::jvmti::stack::{Stack, with_stack};
use crate::jvmti::subjects::{self, Subject};

/// A `jvmtiStackInfo` is the thread, its state, the address of its frames and their count.
const INFO_WORDS: usize = 4;

pub(super) fn on_stack(thread: Object, inspect: impl FnMut(&Stack<'_>) -> Status) -> Status {
    on_thread(thread, |env, thread| with_stack(env, thread, inspect))
}

/// As [`on_stack`], for a thread that must be suspended, or else be the caller. It then attends to what has been asked.
pub(super) fn on_still_stack(thread: Object, mut change: impl FnMut(&Stack<'_>, Subject) -> Status) -> Status {
    on_thread(thread, |env, thread| {
        let subject = Subject::of(env.obj(thread))?;
        ensure(subject.is_suspended() || Subject::current(env) == Some(subject), Error::THREAD_NOT_SUSPENDED)?;
        with_stack(env, thread, |stack| change(stack, subject)).map(|()| subjects::alert(env, thread))
    })
}

pub(super) extern "C" fn count(_: &Environment, thread: Object, out: Out<i32>) -> Status {
    on_stack(thread, |stack| answer(out, stack.height() as i32))
}

pub(super) extern "C" fn location(
    _: &Environment,
    thread: Object,
    depth: i32,
    method: Out<MethodId>,
    index: Out<i64>,
) -> Status {
    on_stack(thread, |stack| {
        let location = Location::of(stack.at(depth)?.1);
        answer(method, location.method).and(answer(index, location.index))
    })
}

/// A negative `start` counts from the outermost frame.
pub(super) unsafe extern "C" fn trace(
    _: &Environment,
    thread: Object,
    start: i32,
    capacity: i32,
    buffer: Buffer<Location>,
    count: Out<i32>,
) -> Status {
    let capacity = usize::try_from(capacity).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
    ensure(!buffer.is_null(), Error::NULL_POINTER)?;
    on_stack(thread, |stack| {
        let first = usize::try_from(start).ok().or_else(|| stack.height().checked_sub(start.unsigned_abs() as usize));
        let first = first.filter(|&first| first < stack.height() || start == 0).ok_or(Error::ILLEGAL_ARGUMENT)?;
        let locations: Vec<Location> = stack.frames().skip(first).take(capacity).map(Location::of).collect();
        // SAFETY: The agent has said how many fit.
        unsafe { buffer.write(&locations) };
        answer(count, locations.len() as i32)
    })
}

/// A thread's state and its innermost frames.
type Sample = (i32, Vec<Location>);

fn sample(stack: &Stack<'_>, thread: Local, capacity: usize) -> Sample {
    let state = state_of(stack.observer.obj(thread), || stack.frames().next().map(|frame| frame.method));
    (state, stack.frames().take(capacity).map(Location::of).collect())
}

/// The platform threads among `wanted` are all sampled at one moment. The whole answer is one block.
fn answer_traces(env: &mut Env, wanted: &[Local], capacity: i32, out: Out<Block<u64>>) -> Status {
    let capacity = usize::try_from(capacity).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
    let together: Vec<Option<Sample>> = match wanted {
        [_] => vec![None],
        _ => env.stop_the_world(|world| {
            let all = threads::all_stopped(world);
            let own = all.iter().find(|env| env.client() == world.mutator().client());
            let sample_platform = |&thread: &Local| {
                let id = vm().threads.find(world.mutator().obj(thread))?.id;
                let runner = all[all.binary_search_by_key(&id, |env| env.platform.id).ok()?];
                Some(sample(&Stack::mounted(own?, runner, continuations::platform_depths(runner)), thread, capacity))
            };
            wanted.iter().map(sample_platform).collect()
        }),
    };
    let mut words = vec![0; wanted.len() * INFO_WORDS];
    for (position, (&thread, taken)) in wanted.iter().zip(together).enumerate() {
        let taken = taken.or_else(|| with_stack(env, thread, |stack| Ok(sample(stack, thread, capacity))).ok());
        let (state, frames) = taken.unwrap_or_else(|| (state_of(env.obj(thread), || None), Vec::new()));
        let info = [thread.handle().as_ptr() as u64, state as u64, size_of_val(&words[..]) as u64, frames.len() as u64];
        words[position * INFO_WORDS..][..INFO_WORDS].copy_from_slice(&info);
        words.extend(frames.iter().flat_map(|frame| [frame.method.word(), frame.index as u64]));
    }
    let copy = block(&words)?;
    words[..wanted.len() * INFO_WORDS].chunks_mut(INFO_WORDS).for_each(|info| info[2] += copy.address() as u64);
    // SAFETY: The block was made for these words.
    unsafe { copy.buffer().write(&words) };
    answer(out, copy)
}

pub(super) extern "C" fn all_traces(_: &Environment, capacity: i32, out: Out<Block<u64>>, count: Out<i32>) -> Status {
    in_vm(|env| {
        let all: Vec<Local> = alive(env).map(Obj::local).collect();
        answer(count, all.len() as i32).and_then(|()| answer_traces(env, &all, capacity, out))
    })
}

pub(super) unsafe extern "C" fn listed_traces(
    _: &Environment,
    count: i32,
    threads: Buffer<Object>,
    capacity: i32,
    out: Out<Block<u64>>,
) -> Status {
    // SAFETY: The agent passes that many threads.
    let threads = unsafe { listed(count, threads) }?;
    in_vm(|env| {
        let threads = threads.into_iter().map(|thread| thread_in(env, thread)).collect::<Result<Vec<_>, _>>()?;
        answer_traces(env, &threads, capacity, out)
    })
}

pub(super) extern "C" fn notify_pop(agent: &Environment, thread: Object, depth: i32) -> Status {
    agent.require(Can::FRAME_POPS)?;
    on_still_stack(thread, |stack, subject| {
        let ((position, frame), height) = (stack.at(depth)?, stack.height() - depth as usize);
        ensure(!frame.method.is_native(), Error::OPAQUE_FRAME)?;
        ensure(!subject.wish(agent, |wishes| wishes.frame_pops.contains(&height)), Error::DUPLICATE)?;
        subject.with_wishes(agent, |wishes| wishes.frame_pops.push(height));
        // Frames that have been put away are interpreted already.
        if let Ok(runner) = stack.runner() {
            runner.interpret_frame(position);
        }
        Ok(())
    })
}

pub(super) extern "C" fn clear_pops(agent: &Environment, thread: Object) -> Status {
    agent.require(Can::FRAME_POPS)?;
    on_still_stack(thread, |_, subject| {
        subject.with_wishes(agent, |wishes| wishes.frame_pops.clear());
        Ok(())
    })
}

pub(super) extern "C" fn pop(agent: &Environment, thread: Object) -> Status {
    agent.require(Can::POP_FRAME)?;
    on_still_stack(thread, |stack, subject| {
        stack.at(1)?;
        ensure(stack.runner_at_top()?.order_pop(), Error::OPAQUE_FRAME)?;
        subject.cancel_frame_pops(stack.height());
        Ok(())
    })
}
