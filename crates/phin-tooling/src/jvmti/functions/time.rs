//! Timers.

use phin_jni::{Object, Out};
use phin_runtime::{continuations, system, threads};

use super::{answer, on_thread};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::management::threads::total_time;

const TOTAL_CPU: i32 = 31;
const ELAPSED: i32 = 32;

/// `jvmtiTimerInfo`.
#[repr(C)]
pub(super) struct TimerInfo {
    max_value: u64,
    may_skip: [bool; 2],
    kind: i32,
    reserved: [i64; 2],
}

fn describe(kind: i32, out: Out<TimerInfo>) -> Status {
    answer(out, TimerInfo { max_value: u64::MAX, may_skip: [false; 2], kind, reserved: [0; 2] })
}

pub(super) extern "C" fn own_timer(agent: &Environment, out: Out<TimerInfo>) -> Status {
    agent.require(Can::OWN_CPU_TIME).and_then(|()| describe(TOTAL_CPU, out))
}

pub(super) extern "C" fn thread_timer(agent: &Environment, out: Out<TimerInfo>) -> Status {
    agent.require(Can::CPU_TIME).and_then(|()| describe(TOTAL_CPU, out))
}

pub(super) extern "C" fn timer(_: &Environment, out: Out<TimerInfo>) -> Status {
    describe(ELAPSED, out)
}

fn measure(thread: Object, out: Out<i64>) -> Status {
    on_thread(thread, |env, thread| {
        ensure(!threads::is_virtual(env.obj(thread)), Error::UNSUPPORTED_OPERATION)?;
        let time = continuations::with_runner_stopped(env, thread, |_, runner, _| total_time(runner));
        answer(out, time.ok_or(Error::THREAD_NOT_ALIVE)?)
    })
}

pub(super) extern "C" fn own_cpu_time(agent: &Environment, out: Out<i64>) -> Status {
    agent.require(Can::OWN_CPU_TIME).and_then(|()| measure(None, out))
}

pub(super) extern "C" fn cpu_time(agent: &Environment, thread: Object, out: Out<i64>) -> Status {
    agent.require(Can::CPU_TIME).and_then(|()| measure(thread, out))
}

pub(super) extern "C" fn now(_: &Environment, out: Out<i64>) -> Status {
    answer(out, system::monotonic_nanoseconds())
}

pub(super) extern "C" fn processors(_: &Environment, out: Out<i32>) -> Status {
    answer(out, system::available_processors())
}
