//! `ThreadSnapshot`, from which the class library of JDK 25 writes `Thread.dump_to_file`.

use phin_interpreter::Frame;
use phin_natives::{Native, native};
use phin_runtime::backtrace::is_shown;
use phin_runtime::prelude::*;
use phin_runtime::threads::Status;
use phin_runtime::{backtrace, continuations, threads};

use super::Sample;

pub(crate) static NATIVES: &[Native] = &[native!("create", create)];

/// The ordinals of `ThreadSnapshot.BlockerLockType`.
enum Blocker {
    Parked = 0,
    WaitingToLock = 1,
    WaitingOn = 2,
}

#[derive(Default)]
struct Snapshot {
    frames: Vec<Frame>,
    /// Each with the position of the frame that holds it.
    monitors: Vec<(Local, i32)>,
    awaited: Option<Local>,
    carrier: Option<Local>,
}

impl Snapshot {
    /// Of a thread that runs on `sample`: either that platform thread, or the virtual thread that it carries.
    fn of(sample: &Sample<'_>, is_virtual: bool) -> Self {
        let all: Vec<Frame> = sample.env.frames().collect();
        let carried = all.len() - continuations::platform_frames(sample.env).count();
        let own = if is_virtual { 0..carried } else { carried..all.len() };
        let depth = |position: usize| all[own.start..position].iter().filter(|frame| is_shown(frame)).count() as i32;
        let awaited = sample.awaited().filter(|_| is_virtual || carried == 0);
        let held = sample.env.locked_objects(sample.observer).into_iter();
        let held = held.filter(|(object, position)| own.contains(position) && Some(*object) != awaited);
        let frames: Vec<Frame> = all[own.clone()].iter().copied().filter(is_shown).collect();
        // The handles keep the frames' classes.
        frames.iter().for_each(|frame| _ = sample.observer.local(frame.keeper()));
        Self {
            frames,
            monitors: held.map(|(object, position)| (object.local(), depth(position))).collect(),
            awaited: awaited.map(Obj::local),
            carrier: is_virtual.then(|| sample.thread.local()),
        }
    }
}

fn take(env: &mut Env, thread: Local) -> Option<Snapshot> {
    let mounted = threads::with_threads_stopped(env, |observer, stopped| {
        let is_carrier = |env: &&&Env| observer.same_object(env.platform.object, thread);
        let found = stopped.iter().find(|env| is_carrier(env) || observer.same_object(env.current_thread, thread))?;
        Some(Snapshot::of(&Sample::of(observer, found)?, !is_carrier(&found)))
    });
    if mounted.is_some() || !jdk::virtual_thread::CLASS.is_supertype_of(env.class_of(thread)) {
        return mounted;
    }
    let continuation = env.get_ref(thread, &jdk::virtual_thread::CONTINUATION)?;
    let mut frames = continuations::continuation_frames(env, continuation, None);
    frames.retain(is_shown);
    frames.iter().for_each(|frame| _ = env.local(frame.keeper()));
    Some(Snapshot { frames, awaited: env.get_ref(thread, &jdk::thread::PARK_BLOCKER), ..Snapshot::default() })
}

fn create(env: &mut Env, thread: Local) -> JavaResult<Option<Local>> {
    use jdk::{thread_lock, thread_snapshot as fields};
    let Some(snapshot) = take(env, thread) else { return Ok(None) };
    let state = env.invoke(&jdk::thread::GET_STATE, &[thread.into()])?;
    let status = match env.invoke(&jdk::enumeration::ORDINAL, &[state])?.int() {
        1 => Status::Runnable,
        2 => Status::Blocked,
        3 => Status::Waiting,
        4 => Status::WaitingWithTimeout,
        _ => return Ok(None),
    };
    let blocker = match status {
        Status::Blocked => Blocker::WaitingToLock,
        _ if env.same_object(env.get_ref(thread, &jdk::thread::PARK_BLOCKER), snapshot.awaited) => Blocker::Parked,
        _ => Blocker::WaitingOn,
    };
    let (trace, lock_class) = (backtrace::new_stack_trace(env, &snapshot.frames)?, env.class(&thread_lock::CLASS)?);
    let locks = env.new_array_from(lock_class, snapshot.monitors, |env, (object, depth)| {
        let lock = env.allocate(&thread_lock::CLASS)?;
        env.set(lock, &thread_lock::DEPTH, depth);
        env.set_ref(lock, &thread_lock::OBJECT, object);
        Ok(lock)
    })?;
    let result = env.allocate(&fields::CLASS)?;
    env.set_ref(result, &fields::NAME, env.get_ref(thread, &jdk::thread::NAME));
    env.set(result, &fields::STATUS, status as i32);
    env.set_ref(result, &fields::CARRIER, snapshot.carrier);
    env.set_ref(result, &fields::STACK_TRACE, trace);
    env.set_ref(result, &fields::LOCKS, locks);
    env.set(result, &fields::BLOCKER_TYPE, blocker as i32);
    env.set_ref(result, &fields::BLOCKER, snapshot.awaited);
    Ok(Some(result))
}
