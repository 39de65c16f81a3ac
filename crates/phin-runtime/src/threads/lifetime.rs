//! How a thread starts, joins the VM from outside, and ends.

use std::io;

use super::stacks::{java_stack_bytes, native_stack_bytes};
use super::{Status, set_thread_attribute, thread_attribute, thread_name};
use crate::jdk::errors::OUT_OF_MEMORY;
use crate::jdk::releases::ThreadAttribute;
use crate::options::Stream;
use crate::prelude::*;
use crate::system;

const NORMAL_PRIORITY: i32 = 5;

/// An [`Env`] on its way to the thread that will attach it.
struct Unattached(Box<Env>);

// SAFETY: Until it is attached it holds no handle and no frame.
unsafe impl Send for Unattached {}

/// Runs `body` on a new thread of the operating system, as a running mutator.
pub fn spawn(name: &str, body: impl FnOnce(&mut Env) + Send + 'static) -> io::Result<()> {
    spawn_with(Env::new(java_stack_bytes(0))?, name.into(), body)
}

/// Makes a running mutator of the calling thread, which the VM has not started. [`adopt_thread`] gives it a `Thread`.
///
/// # Safety
/// The thread has no `Env` yet, and this one stays in its box until the thread drops it.
pub unsafe fn attach_current() -> io::Result<Box<Env>> {
    let mut env = Env::new(java_stack_bytes(0))?;
    // SAFETY: It is the thread's only one, and stays in its box.
    unsafe { env.attach() };
    Ok(env)
}

fn spawn_with(env: Box<Env>, name: String, body: impl FnOnce(&mut Env) + Send + 'static) -> io::Result<()> {
    let (stack_bytes, unattached) = (native_stack_bytes(env.stack_bytes()), Unattached(env));
    system::threads::spawn(stack_bytes, move || {
        let Unattached(mut env) = { unattached };
        system::threads::set_own_name(&name);
        // SAFETY: The thread is new, and `body` has no second `Env` to swap this one with.
        unsafe { env.attach() };
        body(&mut env);
    })
}

/// `Thread.start`.
pub fn start_thread(env: &mut Env, thread: Local) -> JavaResult<()> {
    start_thread_with(env, thread, |env| {
        let thread = env.local(env.platform.object);
        // An exception stays pending for `end_thread`.
        _ = env.invoke(&jdk::thread::RUN, &[thread.into()]);
    })
}

/// Starts a new `Thread`, which runs `body` in place of its own `run`.
pub fn start_thread_with(env: &mut Env, thread: Local, body: impl FnOnce(&mut Env) + Send + 'static) -> JavaResult<()> {
    let run_thread = |env: &mut Env| {
        vm().tell(|listener| listener.thread_started(env));
        body(env);
        end_thread(env);
    };
    let requested = thread_attribute::<i64>(env, thread, ThreadAttribute::StackSize).unwrap_or(0).max(0);
    let started = Env::new(java_stack_bytes(requested as u64)).and_then(|child| {
        let id = child.platform.id;
        bring_to_life(env, &child, thread);
        spawn_with(child, thread_name(env, thread), run_thread).inspect_err(|_| {
            vm().threads.remove(id);
            env.set(thread, &jdk::thread::VM_THREAD, 0_u64);
            set_thread_attribute(env, thread, ThreadAttribute::Status, Status::New as i32);
        })
    });
    let cause = "unable to create native thread: possibly out of memory or process/resource limits reached";
    started.or_else(|_| env.throw_new(OUT_OF_MEMORY, cause))
}

fn bind_thread(env: &Env, owner: &Env, thread: Local) {
    env.set_global(owner.platform.object, thread);
    env.set_global(owner.current_thread, thread);
}

fn bring_to_life(env: &Env, owner: &Env, thread: Local) {
    bind_thread(env, owner, thread);
    let is_daemon = thread_attribute::<u8>(env, thread, ThreadAttribute::Daemon) == Some(1);
    vm().threads.add(owner.platform.clone(), is_daemon);
    set_thread_attribute(env, thread, ThreadAttribute::Status, Status::Runnable as i32);
    env.obj(thread).set_volatile(jdk::thread::VM_THREAD.offset(), owner.platform.id.0);
}

/// Makes the `Thread` for a thread that Java code did not start, in `group` or else the main one.
pub fn adopt_thread(env: &mut Env, name: Option<&str>, group: Option<Local>, is_daemon: bool) -> JavaResult<Local> {
    let group = group.or_else(|| super::main_group(env));
    let thread = construct_own_thread(env, name, group, is_daemon)?;
    // Until JDK 19 a group lists its threads, and `Thread.start` is what adds them.
    if let Some(add) = env.method_if_any(&jdk::thread_group::ADD)? {
        env.call(add, &[group.into(), thread.into()])?;
    }
    vm().tell(|listener| listener.thread_started(env));
    Ok(thread)
}

/// [`adopt_thread`] without the group being told, which the library does itself for `main`.
pub fn construct_own_thread(
    env: &mut Env,
    name: Option<&str>,
    group: Option<Local>,
    is_daemon: bool,
) -> JavaResult<Local> {
    // The constructor takes the current thread for the new one's parent, so they are made the same.
    let thread = env.allocate(&jdk::thread::CLASS)?;
    bind_thread(env, env, thread);
    set_thread_attribute(env, thread, ThreadAttribute::Priority, NORMAL_PRIORITY);
    let name = name.map(|name| env.new_string(name)).transpose()?;
    let constructor = env.method(if name.is_some() { &jdk::thread::NEW_NAMED } else { &jdk::thread::NEW_UNNAMED })?;
    env.call(constructor, &[thread.into(), group.into(), name.into()])?;
    set_thread_attribute(env, thread, ThreadAttribute::Daemon, u8::from(is_daemon));
    bring_to_life(env, env, thread);
    Ok(thread)
}

/// Has the thread's handler report the pending exception, if there is one. Returns whether there was.
pub fn report_uncaught_exception(env: &mut Env) -> bool {
    let Some(exception) = env.take_exception() else { return false };
    let thread = env.local(env.platform.object);
    if let Err(thrown) = env.invoke(&jdk::thread::DISPATCH_UNCAUGHT, &[thread.into(), exception.into()]) {
        let (class, name) = (env.class_of(env.catch(thrown)).java_name(), thread_name(env, thread));
        Stream::Stderr.print(format_args!(
            "\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\"\n"
        ));
    }
    vm().tell(|listener| listener.uncaught(env, exception));
    true
}

/// Reports any pending exception, and makes the `Thread` one that has terminated.
pub fn end_thread(env: &mut Env) {
    report_uncaught_exception(env);
    let Some(thread) = env.local(env.platform.object) else { return };
    _ = env.invoke(&jdk::thread::EXIT, &[thread.into()]).map_err(|thrown| env.catch(thrown));
    vm().tell(|listener| listener.thread_ending(env));
    env.monitor_enter(thread);
    set_thread_attribute(env, thread, ThreadAttribute::Status, Status::Terminated as i32);
    env.obj(thread).set_volatile(jdk::thread::VM_THREAD.offset(), 0_u64);
    vm().threads.remove(env.platform.id);
    let woken = env.notify_all(env.obj(thread)).and(env.monitor_exit(env.obj(thread)));
    debug_assert!(woken.is_ok(), "the monitor was entered above");
}
