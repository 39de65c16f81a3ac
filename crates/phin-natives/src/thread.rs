//! `Thread`.

use std::sync::atomic::AtomicI64;
use std::time::Duration;

use phin_interpreter::Intrinsic;
use phin_runtime::exceptions::ILLEGAL_ARGUMENT;
use phin_runtime::prelude::*;
use phin_runtime::{backtrace, classes, threads};

use crate::{Native, Raw, native};

pub(super) static NATIVES: &[Native] = &[
    native!("currentThread", leaf: |env: &Env| Some(Raw::of(env.current_thread))).intrinsic(Intrinsic::CurrentThread),
    native!("currentCarrierThread", leaf: |env: &Env| Some(Raw::of(env.platform.object))).intrinsic(Intrinsic::Pure),
    native!("setCurrentThread", |env: &mut Env, _: Local, thread: Local| {
        env.set_global(env.current_thread, thread);
        threads::note_switch(env);
    }),
    native!("getNextThreadIdOffset", |_: &mut Env| vm().state::<NextId>().0.as_ptr() as i64),
    native!("start0", |env: &mut Env, this: Local| threads::start_thread(env, this)),
    native!("isAlive", |env: &mut Env, this: Local| env.get::<u64>(this, &jdk::thread::VM_THREAD) != 0),
    native!("yield", yield_processor),
    native!("yield0", yield_processor),
    native!("sleep", |env: &mut Env, milliseconds: i64| sleep(env, milliseconds, Duration::from_millis)),
    native!("sleep0", |env: &mut Env, nanoseconds: i64| sleep(env, nanoseconds, Duration::from_nanos)),
    native!("sleepNanos0", |env: &mut Env, nanoseconds: i64| sleep(env, nanoseconds, Duration::from_nanos)),
    native!("interrupt0", interrupt),
    native!("isInterrupted", take_interrupt),
    native!("holdsLock", |env: &mut Env, object: Local| env.holds_lock(env.obj(object))),
    native!("getThreads", all_threads),
    native!("getAllThreads", all_threads),
    native!("dumpThreads", dump_threads),
    native!("getStackTrace0", |env: &mut Env, this: Local| {
        backtrace::sample_stacks(env, &[Some(this)])
            .pop()
            .flatten()
            .map(|frames| backtrace::new_stack_trace(env, &frames))
            .transpose()
    }),
    native!("stop0", stop),
    native!("suspend0", |env: &mut Env, this: Local| hold_up(env, this, true)),
    native!("resume0", |env: &mut Env, this: Local| hold_up(env, this, false)),
    native!("scopedValueCache", leaf: |env: &Env| Some(Raw::of(env.scoped_value_cache))).intrinsic(Intrinsic::Pure),
    native!("setScopedValueCache", |env: &mut Env, cache: Option<Local>| env.set_global(env.scoped_value_cache, cache)),
    native!("findScopedValueBindings", |env: &mut Env| {
        let position = env.frames().position(|frame| jdk::releases::is_scoped_value_runner(frame.method))?;
        env.reference_argument(position, 1).map(Obj::local)
    }),
    native!("setNativeName", set_native_name),
    // Like HotSpot on Linux, phin leaves scheduling to the system.
    native!("setPriority0", |env: &mut Env, this: Local, priority: i32| {
        threads::set_thread_attribute(env, this, jdk::releases::ThreadAttribute::Priority, priority);
    }),
    // These concern Windows and escape analysis.
    native!("clearInterruptEvent", leaf: |_: &Env| Some(())),
    native!("ensureMaterializedForStackWalk", leaf: |_: &Env| Some(())),
];

/// The library takes the ids of the threads after `main` from here.
struct NextId(AtomicI64);

impl Default for NextId {
    fn default() -> Self {
        Self(AtomicI64::new(if jdk::Feature::ReservedThreadIds.is_present() { 4 } else { 2 }))
    }
}

fn yield_processor(env: &mut Env) {
    env.blocking(std::thread::yield_now);
}

fn sleep(env: &mut Env, amount: i64, unit: fn(u64) -> Duration) -> JavaResult<()> {
    match u64::try_from(amount) {
        Ok(amount) => threads::sleep_for(env, unit(amount)),
        Err(_) => env.throw_new(ILLEGAL_ARGUMENT, "timeout value is negative"),
    }
}

fn interrupt(env: &mut Env, this: Local) {
    let Some(thread) = vm().threads.find(env.obj(this)) else { return };
    if !jdk::Feature::InterruptFlagInThread.is_present() {
        // Later releases have set the flag already, and the thread may have cleared it since.
        env.obj(this).set_volatile(jdk::thread::INTERRUPTED.offset(), 1_u8);
    }
    thread.waker.interrupt();
}

fn take_interrupt(env: &mut Env, this: Local, clear: bool) -> bool {
    let flag = jdk::thread::INTERRUPTED.offset();
    if clear { env.obj(this).compare_exchange(flag, 1_u8, 0) == 1 } else { env.obj(this).get_volatile::<u8>(flag) == 1 }
}

/// The platform threads that are alive, as a `Thread[]`.
pub fn all_threads(env: &mut Env) -> JavaResult<Local> {
    let threads = vm().threads.all();
    env.new_array_with(&jdk::thread::CLASS, &threads.iter().map(|thread| thread.object).collect::<Vec<_>>())
}

fn dump_threads(env: &mut Env, threads: Local) -> JavaResult<Local> {
    let element = env.class(&jdk::stack_trace_element::CLASS)?;
    let (trace, threads) = (classes::array_class(env, element)?, env.elements(threads));
    let stacks = backtrace::sample_stacks(env, &threads);
    env.new_array_from(trace, stacks, |env, frames| {
        frames.map(|frames| backtrace::new_stack_trace(env, &frames)).transpose()
    })
}

/// `Thread.suspend` and `Thread.resume`, up to JDK 19.
fn hold_up(env: &mut Env, this: Local, is_held_up: bool) -> JavaResult<()> {
    while_stopped(env, this, |_, target| target.hold_up(is_held_up));
    env.safepoint()
}

fn stop(env: &mut Env, this: Local, exception: Local) -> JavaResult<()> {
    if env.same_object(this, env.platform.object) {
        return Err(env.throw(exception));
    }
    while_stopped(env, this, |observer, target| {
        target.throw_asynchronously(exception);
        threads::interrupt(observer.obj(this));
    });
    Ok(())
}

/// Acts on a thread if it is alive, waiting for one that has been started to run.
fn while_stopped(env: &mut Env, thread: Local, act: impl Fn(&Env, &Env)) {
    while let Some(target) = vm().threads.find(env.obj(thread)) {
        if threads::with_thread_stopped(env, &target, &act).is_some() {
            return;
        }
        yield_processor(env);
    }
}

/// A thread can name only itself.
fn set_native_name(env: &mut Env, this: Local, name: Local) {
    if env.same_object(this, env.platform.object) {
        phin_runtime::system::threads::set_own_name(&env.text(name));
    }
}
