//! Who holds which monitor, and who waits for it.

use phin_jni::{Block, Object, Out};
use phin_runtime::prelude::*;
use phin_runtime::threads::thread_status;
use phin_runtime::threads::{self, Status as ThreadStatus};

use super::frames::on_stack;
use super::{answer, answer_list, block, in_vm, reference};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status};
use crate::jvmti::stack::Stack;

/// `jvmtiMonitorStackDepthInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Owned {
    monitor: Object,
    depth: i32,
}

/// `jvmtiMonitorUsage`.
#[repr(C)]
pub(super) struct Usage {
    owner: Object,
    entries: i32,
    contender_count: i32,
    contenders: Block<Object>,
    waiter_count: i32,
    waiters: Block<Object>,
}

/// Each monitor once, with the innermost frame that has entered it.
fn owned_by(stack: &Stack<'_>) -> Vec<Owned> {
    let (mut seen, awaited) = (rustc_hash::FxHashSet::default(), stack.awaited());
    let held =
        stack.monitor_entries().into_iter().filter(|&(object, _)| Some(object) != awaited && seen.insert(object));
    held.map(|(object, depth)| Owned { monitor: reference(stack.observer, object), depth }).collect()
}

pub(super) extern "C" fn owned(
    agent: &Environment,
    thread: Object,
    count: Out<i32>,
    out: Out<Block<Object>>,
) -> Status {
    agent.require(Can::OWNED_MONITORS)?;
    on_stack(thread, |stack| answer_list(count, out, &owned_by(stack).iter().map(|it| it.monitor).collect::<Vec<_>>()))
}

pub(super) extern "C" fn owned_with_depths(
    agent: &Environment,
    thread: Object,
    count: Out<i32>,
    out: Out<Block<Owned>>,
) -> Status {
    agent.require(Can::MONITOR_DEPTHS)?;
    on_stack(thread, |stack| answer_list(count, out, &owned_by(stack)))
}

fn is_blocked(observer: &phin_heap::Mutator, thread: &Env) -> bool {
    observer.load(thread.platform.object).is_some_and(|thread| thread_status(thread) == ThreadStatus::Blocked)
}

pub(super) extern "C" fn contended(agent: &Environment, thread: Object, out: Out<Object>) -> Status {
    agent.require(Can::CONTENDED_MONITOR)?;
    on_stack(thread, |stack| {
        let wants_it = !jdk::Feature::SeparateWaiters.is_present()
            || stack.runner().is_ok_and(|it| is_blocked(stack.observer, it));
        answer(out, reference(stack.observer, stack.awaited().filter(|_| wants_it)))
    })
}

/// Only threads that are on a stack count.
pub(super) extern "C" fn usage(agent: &Environment, object: Object, out: Out<Usage>) -> Status {
    agent.require(Can::MONITOR_USAGE)?;
    in_vm(|env| {
        threads::with_threads_stopped(env, |observer, all| {
            let object = observer.load(object).ok_or(Error::INVALID_OBJECT)?;
            let handle = |thread: &&Env| observer.local(thread.current_thread).map(Local::handle);
            let owner = all.iter().find(|thread| object.lock_owner() == Some(thread.lock_id()));
            let entries = owner.map_or(0, |owner| {
                let by_libraries = owner.jni.monitors.iter().filter(|&&held| observer.same_object(held, object));
                owner.locked_objects(observer).iter().filter(|&&(held, _)| held == object).count()
                    + by_libraries.count()
            });
            let awaiting = all.iter().copied().filter(|thread| observer.same_object(thread.awaited, object));
            let (mut contenders, waiters): (Vec<&Env>, Vec<&Env>) = awaiting.partition(|it| is_blocked(observer, it));
            if !jdk::Feature::SeparateWaiters.is_present() {
                contenders.extend(&waiters);
            }
            let usage = Usage {
                owner: owner.and_then(handle),
                entries: entries as i32,
                contender_count: contenders.len() as i32,
                contenders: block(&contenders.iter().map(handle).collect::<Vec<_>>())?,
                waiter_count: waiters.len() as i32,
                waiters: block(&waiters.iter().map(handle).collect::<Vec<_>>())?,
            };
            answer(out, usage)
        })
    })
}
