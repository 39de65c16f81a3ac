//! Threads and their groups.

use phin_jni::{Block, JniEnv, Object, Out, in_library};
use phin_runtime::continuations;
use phin_runtime::jdk::releases::ThreadAttribute;
use phin_runtime::prelude::*;
use phin_runtime::threads::{self, Status as ThreadStatus};
use phin_runtime::threads::{group_of, subgroups_of, thread_status};

use super::{answer, answer_list, block, in_scope, in_vm, instance_in, on_thread, reference, thread_in};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::subjects::Subject;

/// The bits of a thread's state that its `Thread` does not have.
const SUSPENDED: i32 = 0x10_0000;
const INTERRUPTED: i32 = 0x20_0000;
const IN_NATIVE: i32 = 0x40_0000;
const VIRTUAL_PRIORITY: i32 = 5;

/// `jvmtiThreadInfo`.
#[repr(C)]
pub(super) struct ThreadInfo {
    name: Block<u8>,
    priority: i32,
    is_daemon: bool,
    group: Object,
    context_loader: Object,
}

/// `jvmtiThreadGroupInfo`.
#[repr(C)]
pub(super) struct GroupInfo {
    parent: Object,
    name: Block<u8>,
    max_priority: i32,
    is_daemon: bool,
}

/// The `Thread` of each platform thread that is alive.
pub(super) fn alive(env: &Env) -> impl Iterator<Item = Obj<'_>> {
    vm().threads.all().into_iter().filter_map(|thread| env.load(thread.object))
}

fn references<'a>(env: &Env, objects: impl IntoIterator<Item = Obj<'a>>) -> Vec<Object> {
    objects.into_iter().map(|object| reference(env, object)).collect()
}

pub(super) extern "C" fn all(_: &Environment, count: Out<i32>, out: Out<Block<Object>>) -> Status {
    in_vm(|env| answer_list(count, out, &references(env, alive(env))))
}

pub(super) extern "C" fn current(_: &Environment, out: Out<Object>) -> Status {
    in_vm(|env| answer(out, reference(env, env.current_thread)))
}

/// `top` is the method of its innermost frame.
pub(super) fn state_of(thread: Obj<'_>, top: impl FnOnce() -> Option<Method>) -> i32 {
    let status = thread_status(thread);
    let Ok(subject) = Subject::of(thread) else {
        return if status == ThreadStatus::New { status } else { ThreadStatus::Terminated } as i32;
    };
    // The natives that the VM implements count as Java code.
    let is_in_library = |method: Method| method.is_native() && phin_natives::find(method).is_none();
    let flags = [
        (SUSPENDED, subject.is_suspended()),
        (INTERRUPTED, thread.get_volatile::<u8>(jdk::thread::INTERRUPTED.offset()) != 0),
        (IN_NATIVE, status == ThreadStatus::Runnable && top().is_some_and(is_in_library)),
    ];
    flags.into_iter().filter(|&(_, is_set)| is_set).fold(status as i32, |state, (flag, _)| state | flag)
}

pub(super) extern "C" fn state(_: &Environment, thread: Object, out: Out<i32>) -> Status {
    on_thread(thread, |env, thread| {
        let top = continuations::with_runner_stopped(env, thread, |own, runner, depths| {
            state_of(own.obj(thread), || runner.frames_at(depths).next().map(|frame| frame.method))
        });
        answer(out, top.unwrap_or_else(|| state_of(env.obj(thread), || None)))
    })
}

/// A copy of the string in a field. It is empty while the object is being constructed.
fn name_in(env: &Env, object: Local, field: &jdk::JdkField) -> Result<Block<u8>, Error> {
    let mark = env.mark();
    let name = env.get_ref(object, field).map(|name| env.mutf8(name));
    env.release(mark);
    block(name.as_ref().map_or(&[], |name| name.as_bytes()))
}

pub(super) extern "C" fn info(_: &Environment, thread: Object, out: Out<ThreadInfo>) -> Status {
    on_thread(thread, |env, thread| {
        let object = env.obj(thread);
        let info = ThreadInfo {
            name: name_in(env, thread, &jdk::thread::NAME)?,
            priority: threads::thread_attribute(env, thread, ThreadAttribute::Priority).unwrap_or(VIRTUAL_PRIORITY),
            is_daemon: threads::thread_attribute::<u8>(env, thread, ThreadAttribute::Daemon) != Some(0),
            group: reference(env, group_of(env, object).filter(|_| thread_status(object) != ThreadStatus::Terminated)),
            context_loader: reference(env, object.get_ref(jdk::thread::CONTEXT_LOADER.offset())),
        };
        answer(out, info)
    })
}

pub(super) extern "C" fn stop(agent: &Environment, thread: Object, exception: Object) -> Status {
    agent.require(Can::SIGNAL_THREAD)?;
    in_scope(|env| {
        let (thread, exception) =
            (thread_in(env, thread)?, instance_in(env, exception, &jdk::throwable::CLASS, Error::INVALID_OBJECT)?);
        let subject = Subject::of(env.obj(thread))?;
        let is_virtual = matches!(subject, Subject::Virtual(_));
        let is_current = Subject::current(env) == Some(subject);
        ensure(!is_virtual || is_current || subject.is_suspended(), Error::THREAD_NOT_SUSPENDED)?;
        let throw = |own: &Env, runner: &Env, _| {
            runner.throw_asynchronously(exception);
            // Only an interrupt ends a wait.
            if !is_virtual && thread_status(own.obj(thread)) != ThreadStatus::Runnable {
                threads::interrupt(own.obj(thread));
            }
        };
        continuations::with_runner_stopped(env, thread, throw).ok_or(Error::OPAQUE_FRAME)
    })
}

pub(super) extern "C" fn interrupt(agent: &Environment, thread: Object) -> Status {
    agent.require(Can::SIGNAL_THREAD)?;
    in_scope(|env| {
        let thread = thread_in(env, thread)?;
        if let Subject::Platform(_) = Subject::of(env.obj(thread))? {
            threads::interrupt(env.obj(thread));
            return Ok(());
        }
        let outcome = env.invoke(&jdk::thread::INTERRUPT, &[thread.into()]).map_err(|thrown| env.catch(thrown));
        outcome.map(drop).map_err(|_| Error::INTERNAL)
    })
}

type AgentFunction = unsafe extern "C" fn(&Environment, JniEnv, usize);

pub(super) extern "C" fn run_agent(
    agent: &'static Environment,
    thread: Object,
    function: Option<AgentFunction>,
    argument: usize,
    priority: i32,
) -> Status {
    in_scope(|env| {
        let (thread, function) = (thread_in(env, thread)?, function.ok_or(Error::NULL_POINTER)?);
        ensure(!threads::is_virtual(env.obj(thread)), Error::UNSUPPORTED_OPERATION)?;
        ensure(thread_status(env.obj(thread)) == ThreadStatus::New, Error::INVALID_THREAD)?;
        ensure((1..=10).contains(&priority), Error::INVALID_PRIORITY)?;
        threads::set_thread_attribute(env, thread, ThreadAttribute::Priority, priority);
        threads::set_thread_attribute(env, thread, ThreadAttribute::Daemon, 1_u8);
        // SAFETY: The agent has given the function for this.
        let body = move |env: &mut Env| in_library(env, |jni| unsafe { function(agent, jni, argument) });
        let started = threads::start_thread_with(env, thread, body).map_err(|thrown| env.catch(thrown));
        started.map_err(|_| Error::OUT_OF_MEMORY)
    })
}

/// A thread of the VM's that has no `Thread`, or is between two, uses the storage of its platform thread.
fn on_storage(thread: Object, body: impl FnOnce(Subject) -> Status) -> Status {
    match thread {
        None => in_vm(|env| body(Subject::current(env).unwrap_or(Subject::Platform(env.platform.id)))),
        Some(_) => on_thread(thread, |env, thread| body(Subject::of(env.obj(thread))?)),
    }
}

pub(super) extern "C" fn storage(agent: &Environment, thread: Object, out: Out<usize>) -> Status {
    on_storage(thread, |subject| answer(out, subject.wish(agent, |wishes| wishes.storage)))
}

pub(super) extern "C" fn set_storage(agent: &Environment, thread: Object, value: usize) -> Status {
    on_storage(thread, |subject| {
        subject.with_wishes(agent, |wishes| wishes.storage = value);
        Ok(())
    })
}

pub(super) extern "C" fn top_groups(_: &Environment, count: Out<i32>, out: Out<Block<Object>>) -> Status {
    in_vm(|env| answer_list(count, out, &[threads::system_group(env).map(Local::handle)]))
}

fn on_group(group: Object, body: impl FnOnce(&Env, Local) -> Status) -> Status {
    in_vm(|env| {
        let group = instance_in(env, group, &jdk::thread_group::CLASS, Error::INVALID_THREAD_GROUP)?;
        let status = body(env, group);
        env.delete_local(group);
        status
    })
}

pub(super) extern "C" fn group_info(_: &Environment, group: Object, out: Out<GroupInfo>) -> Status {
    on_group(group, |env, group| {
        let info = GroupInfo {
            parent: env.get_ref(group, &jdk::thread_group::PARENT).map(Local::handle),
            name: name_in(env, group, &jdk::thread_group::NAME)?,
            max_priority: env.get(group, &jdk::thread_group::MAX_PRIORITY),
            is_daemon: env.get::<u8>(group, &jdk::thread_group::DAEMON) != 0,
        };
        answer(out, info)
    })
}

pub(super) extern "C" fn group_children(
    _: &Environment,
    group: Object,
    thread_count: Out<i32>,
    threads: Out<Block<Object>>,
    group_count: Out<i32>,
    groups: Out<Block<Object>>,
) -> Status {
    on_group(group, |env, group| {
        let members = alive(env).filter(|&thread| env.same_object(group_of(env, thread), group));
        answer_list(thread_count, threads, &references(env, members))?;
        answer_list(group_count, groups, &references(env, subgroups_of(env.obj(group))))
    })
}
