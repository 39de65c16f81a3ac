//! The VM's counters, and which optional parts of management it has.

use std::sync::atomic::Ordering;

use phin_linker::Phase;
use phin_natives::{Native, native, vm_arguments};
use phin_runtime::prelude::*;
use phin_runtime::system::since_epoch;

use super::management;
use crate::log::{self, Topic};
use crate::observe;

pub(super) static NATIVES: &[Native] = &[
    native!("initOptionalSupportFields", declare_support),
    native!("isThreadContentionMonitoringEnabled", |_: &mut Env| vm().threads.times_pauses.load(Ordering::Relaxed)),
    native!("isThreadAllocatedMemoryEnabled", |_: &mut Env| !management().ignores_allocation.load(Ordering::Relaxed)),
    native!("isThreadCpuTimeEnabled", |_: &mut Env| !management().ignores_cpu_time.load(Ordering::Relaxed)),
    native!("getTotalClassCount", |_: &mut Env| loaded_classes()
        + management().unloaded_classes.load(Ordering::Relaxed)),
    native!("getUnloadedClassCount", |_: &mut Env| management().unloaded_classes.load(Ordering::Relaxed)),
    native!("getVerboseClass", |_: &mut Env| log::is_verbose(Topic::ClassLoad)),
    native!("getVerboseGC", |_: &mut Env| log::is_verbose(Topic::Collection)),
    native!("setVerboseClass", log_classes),
    native!("getProcessId", |_: &mut Env| std::process::id() as i32),
    native!("getVmArguments0", vm_arguments),
    native!("getStartupTime", |_: &mut Env| start_time()),
    native!("getUptime0", |_: &mut Env| vm().started.elapsed().as_millis() as i64),
    native!("getTotalThreadCount", |_: &mut Env| vm().threads.census().started as i64),
    native!("getLiveThreadCount", |_: &mut Env| vm().threads.census().alive as i32),
    native!("getPeakThreadCount", |_: &mut Env| vm().threads.census().peak as i32),
    native!("getDaemonThreadCount", |_: &mut Env| vm().threads.census().daemons as i32),
];

pub(super) fn start_time() -> i64 {
    *management().start_time.get_or_init(|| since_epoch().saturating_sub(vm().started.elapsed()).as_millis() as i64)
}

/// Arrays and primitive types do not count.
fn is_counted(class: Class) -> bool {
    !class.is_array() && !class.is_primitive() && class.phase() >= Phase::Loaded
}

pub(crate) fn count_unloaded(class: Class) {
    management().unloaded_classes.fetch_add(is_counted(class).into(), Ordering::Relaxed);
}

fn loaded_classes() -> i64 {
    vm().registry.classes().into_iter().filter(|&class| is_counted(class)).count() as i64
}

fn declare_support(env: &mut Env) -> JavaResult<()> {
    use jdk::vm_management::*;
    let statics = env.class(&CLASS).map(|class| env.mirror(class).local())?;
    let supported = [
        &OWN_CPU_TIME,
        &OTHER_CPU_TIME,
        &MONITOR_USAGE,
        &SYNCHRONIZER_USAGE,
        &DIAGNOSTIC_COMMANDS,
        &BOOT_CLASS_PATH,
        &CONTENTION,
        &ALLOCATION,
        &COLLECTION_NOTICES,
        &COMPILATION_TIME,
    ];
    supported.into_iter().filter(|field| field.exists()).for_each(|field| env.set(statics, field, 1_u8));
    Ok(())
}

/// A VM that has started without following the lifecycle's steps cannot begin to.
fn log_classes(env: &mut Env, is_on: bool) -> JavaResult<()> {
    if is_on && !observe::is_followed() {
        return env.not_implemented("turning -verbose:class on while the program runs");
    }
    [Topic::ClassLoad, Topic::ClassUnload].into_iter().for_each(|topic| log::set_verbose(topic, is_on));
    Ok(())
}
