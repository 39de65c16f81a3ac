//! Suspending and resuming threads. A thread that suspends itself does so last, and returns when it is resumed.

use phin_jni::{Buffer, Object};
use phin_runtime::prelude::*;

use super::{in_scope, listed, on_thread, thread_in};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::subjects::{self, Subject};

fn suspend_one(env: &mut Env, thread: Local) -> Status {
    ensure(Subject::of(env.obj(thread))?.set_suspended(true), Error::THREAD_SUSPENDED)?;
    subjects::alert(env, thread);
    Ok(())
}

fn resume_one(env: &mut Env, thread: Local) -> Status {
    ensure(Subject::of(env.obj(thread))?.set_suspended(false), Error::THREAD_NOT_SUSPENDED)
}

pub(super) extern "C" fn suspend(agent: &Environment, thread: Object) -> Status {
    agent.require(Can::SUSPEND)?;
    on_thread(thread, |env, thread| suspend_one(env, thread).map(|()| subjects::attend(env)))
}

pub(super) extern "C" fn resume(agent: &Environment, thread: Object) -> Status {
    agent.require(Can::SUSPEND)?;
    in_scope(|env| thread_in(env, thread).and_then(|thread| resume_one(env, thread)).map(|()| subjects::release()))
}

/// # Safety
/// Unless it is null, each array has `count` elements.
unsafe fn for_each(
    agent: &Environment,
    (count, threads, results): (i32, Buffer<Object>, Buffer<Status>),
    act: fn(&mut Env, Local) -> Status,
) -> Status {
    agent.require(Can::SUSPEND)?;
    ensure(count <= 0 || !results.is_null(), Error::NULL_POINTER)?;
    // SAFETY: That is the contract above.
    let threads = unsafe { listed(count, threads) }?;
    in_scope(|env| {
        let outcomes: Vec<Status> =
            threads.into_iter().map(|it| thread_in(env, it).and_then(|it| act(env, it))).collect();
        if !outcomes.is_empty() {
            // SAFETY: There is one for each thread.
            unsafe { results.write(&outcomes) };
        }
        subjects::release();
        subjects::attend(env);
        Ok(())
    })
}

pub(super) unsafe extern "C" fn suspend_list(
    agent: &Environment,
    count: i32,
    threads: Buffer<Object>,
    results: Buffer<Status>,
) -> Status {
    // SAFETY: The agent passes two arrays of that length.
    unsafe { for_each(agent, (count, threads, results), suspend_one) }
}

pub(super) unsafe extern "C" fn resume_list(
    agent: &Environment,
    count: i32,
    threads: Buffer<Object>,
    results: Buffer<Status>,
) -> Status {
    // SAFETY: The agent passes two arrays of that length.
    unsafe { for_each(agent, (count, threads, results), resume_one) }
}

fn set_all_virtual(agent: &Environment, exempt: Vec<Object>, is_suspended: bool) -> Status {
    agent.require(Can::SUSPEND | Can::VIRTUAL_THREADS)?;
    in_scope(|env| {
        let mut kept = Vec::new();
        for thread in exempt {
            let thread = env.obj(thread_in(env, thread)?);
            ensure(phin_runtime::threads::is_virtual(thread), Error::INVALID_THREAD)?;
            kept.extend(Subject::of(thread));
        }
        subjects::set_virtual_suspended(is_suspended, &kept);
        if is_suspended {
            subjects::alert_all(env);
        }
        subjects::release();
        subjects::attend(env);
        Ok(())
    })
}

pub(super) unsafe extern "C" fn suspend_virtual(agent: &Environment, count: i32, exempt: Buffer<Object>) -> Status {
    // SAFETY: The agent passes that many threads.
    set_all_virtual(agent, unsafe { listed(count, exempt) }?, true)
}

pub(super) unsafe extern "C" fn resume_virtual(agent: &Environment, count: i32, exempt: Buffer<Object>) -> Status {
    // SAFETY: The agent passes that many threads.
    set_all_virtual(agent, unsafe { listed(count, exempt) }?, false)
}
