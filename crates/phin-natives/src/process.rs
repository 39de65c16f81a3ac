//! The process as Java sees it: its streams, clocks, memory, signals and end.

use std::sync::atomic::AtomicI64;

use phin_linker::LoaderKind;
use phin_runtime::jdk::JdkField;
use phin_runtime::prelude::*;
use phin_runtime::system::{available_processors, monotonic_nanoseconds, signals, since_epoch};
use phin_runtime::{classes, exit};

use crate::{Native, Raw, Unused, native};

pub(super) static SYSTEM: &[Native] = &[
    native!("setIn0", |env: &mut Env, stream: Option<Local>| set_stream(env, &jdk::system::IN, stream)),
    native!("setOut0", |env: &mut Env, stream: Option<Local>| set_stream(env, &jdk::system::OUT, stream)),
    native!("setErr0", |env: &mut Env, stream: Option<Local>| set_stream(env, &jdk::system::ERR, stream)),
    native!("currentTimeMillis", leaf: |_: &Env| Some(since_epoch().as_millis() as i64)),
    native!("nanoTime", leaf: |_: &Env| Some(monotonic_nanoseconds())),
    native!("identityHashCode", leaf: |env: &Env, object: Raw| Some(object.obj(env).map_or(0, Obj::identity_hash))),
];

pub(super) static RUNTIME: &[Native] = &[
    native!("availableProcessors", |_: &mut Env| available_processors()),
    native!("maxMemory", |_: &mut Env| vm().heap.max_bytes() as i64),
    native!("totalMemory", |_: &mut Env| vm().heap.statistics().committed as i64),
    native!("freeMemory", |_: &mut Env| {
        let heap = vm().heap.statistics();
        heap.committed.saturating_sub(heap.used) as i64
    }),
    native!("gc", |env: &mut Env| {
        if vm().options.behaviour.explicit_gc {
            env.collect_full();
        }
    }),
];

pub(super) static SHUTDOWN: &[Native] = &[native!("beforeHalt", |_: &mut Env| ()), native!("halt0", halt)];

pub(super) static VM: &[Native] = &[
    native!("initialize", |_: &mut Env| ()),
    native!("initializeFromArchive", |_: &mut Env| ()),
    native!("latestUserDefinedLoader0", |env: &mut Env| {
        let loaders = env.frames().map(|frame| frame.method.holder().loader());
        classes::loader_object(
            env,
            loaders.into_iter().find(|it| matches!(it.kind(), LoaderKind::Application | LoaderKind::User))?,
        )
    }),
    native!("getRuntimeArguments", vm_arguments),
    native!("getNanoTimeAdjustment", |_: &mut Env, origin: i64| {
        let now = since_epoch();
        let seconds = (now.as_secs() as i64).saturating_sub(origin);
        if seconds.unsigned_abs() >= 1 << 32 { -1 } else { seconds * 1_000_000_000 + i64::from(now.subsec_nanos()) }
    }),
];

/// phin reads and writes no class-data archive, and these say so.
pub(super) static CLASS_DATA_SHARING: &[Native] = &[
    native!("getCDSConfigStatus", |_: &mut Env| 0),
    native!("isDumpingClassList0", |_: &mut Env| false),
    native!("isDumpingArchive0", |_: &mut Env| false),
    native!("isSharingEnabled0", |_: &mut Env| false),
    native!("needsClassInitBarrier0", |_: &mut Env| false),
    // The start-up cache defines the modules of its image before the library asks.
    native!("defineArchivedModules", |_: &mut Env| ()),
    native!("getRandomSeedForDumping", |_: &mut Env| 0_i64),
    native!("initializeFromArchive", |_: &mut Env| ()),
];

pub(super) static PREVIEW_FEATURES: &[Native] =
    &[native!("isPreviewEnabled", |_: &mut Env| vm().options.enable_preview)];

pub(super) static ATOMIC_LONG: &[Native] = &[native!("VMSupportsCS8", |_: &mut Env| cfg!(target_has_atomic = "64"))];

pub(super) static SIGNAL: &[Native] = &[
    native!("findSignal0", find_signal),
    native!("findSignal", find_signal),
    native!("handle0", |_: &mut Env, signal: i32, handler: i64| {
        // SAFETY: `Signal` passes one of its constants, or a handler that it has got from here.
        unsafe { signals::handle(signal, handler as usize) }.map_or(-1, |old| old as i64)
    }),
    native!("raise0", |_: &mut Env, signal: i32| {
        // SAFETY: Raising a signal has no precondition.
        unsafe { libc::raise(signal) };
    }),
];

/// The library's counters are kept in memory that no other process reads.
pub(super) static PERF: &[Native] = &[
    native!("createLong", |env: &mut Env, _: Unused, _: Unused, _: i32, _: i32, value: i64| {
        let counter: &AtomicI64 = Box::leak(Box::new(value.into()));
        jdk::new_direct_buffer(env, counter.as_ptr() as usize, size_of::<i64>())
    }),
    native!("createByteArray", |env: &mut Env, _: Unused, _: Unused, _: i32, _: i32, value: Local, length: i32| {
        let mut counter = env.obj(value).to_vec::<u8>();
        counter.resize(length.max(0) as usize, 0);
        let counter = counter.leak();
        jdk::new_direct_buffer(env, counter.as_mut_ptr() as usize, counter.len())
    }),
    native!("highResCounter", |_: &mut Env| vm().started.elapsed().as_nanos() as i64),
    native!("highResFrequency", |_: &mut Env| 1_000_000_000_i64),
];

fn set_stream(env: &mut Env, field: &JdkField, stream: Option<Local>) -> JavaResult<()> {
    env.class(&jdk::system::CLASS).map(|system| env.mirror(system).set_ref_volatile(field.offset(), stream))
}

/// The VM's options, as a `String[]`.
pub fn vm_arguments(env: &mut Env) -> JavaResult<Local> {
    let string = env.class(&jdk::string::CLASS)?;
    env.new_array_from(string, &vm().options.vm_arguments, |env, argument| env.new_string(argument))
}

fn halt(env: &mut Env, status: i32) {
    exit::halt(env, status)
}

fn find_signal(env: &mut Env, name: Local) -> i32 {
    signals::number(&env.text(name)).unwrap_or(-1)
}
