//! What stands behind `java.lang.management` and the platform MBean server.
//!
//! `libmanagement` would pass each native method on to a table of functions whose layout changes even between updates of
//! one release. The methods' names do not change, so the VM implements them by name, and the table only refuses.

mod collectors;
mod flags;
mod notifications;
mod pools;
mod process;
pub(crate) mod threads;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, Ordering};

use phin_jni::{Entry, JniEnv};
use phin_natives::Native;
use phin_runtime::prelude::*;

pub(crate) use self::collectors::collected;
pub(crate) use self::process::count_unloaded;
use crate::{commands, heap_dump};

/// Starts the JDK's agent, which serves JMX to other processes, if a `-Dcom.sun.management` option asks for it.
pub(crate) fn start_agent(env: &mut Env) -> JavaResult<()> {
    if vm().options.properties.keys().any(|name| name.starts_with("com.sun.management")) {
        env.invoke(&jdk::management_agent::START, &[])?;
    }
    Ok(())
}

/// The native methods of a class of the bootstrap loader that have to do with management.
pub(crate) fn natives_of(class: &[u8]) -> &'static [Native] {
    let simple = class.strip_prefix(b"sun/management/").or_else(|| class.strip_prefix(b"com/sun/management/internal/"));
    match simple.unwrap_or_default() {
        b"VMManagementImpl" | b"ClassLoadingImpl" => process::NATIVES,
        b"ThreadImpl" => threads::NATIVES,
        b"MemoryImpl" => pools::MEMORY,
        b"MemoryPoolImpl" => pools::POOL,
        b"MemoryManagerImpl" | b"GarbageCollectorImpl" | b"GarbageCollectorExtImpl" | b"GcInfoBuilder" => {
            collectors::NATIVES
        }
        b"Flag" => flags::NATIVES,
        b"DiagnosticCommandImpl" => commands::bean::NATIVES,
        b"HotSpotDiagnostic" => heap_dump::NATIVES,
        _ => &[],
    }
}

/// JDK 8's library asks for the oldest version, and reports the one that it gets.
const MIN_VERSION: i32 = 0x2001_0203;

/// What the beans keep between calls.
#[derive(Default)]
struct Management {
    /// The newest version that a library has asked for.
    version: AtomicI32,
    unloaded_classes: AtomicI64,
    /// In milliseconds since 1970. It stays the same even if the clock is set.
    start_time: OnceLock<i64>,
    ignores_cpu_time: AtomicBool,
    ignores_allocation: AtomicBool,
}

fn management() -> &'static Management {
    vm().state()
}

/// Longer than any release's, in all of which the version comes third.
static TABLE: [Entry; 64] = {
    let mut table = [Entry(refuse as *const ()); 64];
    table[2] = Entry(version as *const ());
    table
};

extern "C" fn version() -> i32 {
    management().version.load(Ordering::Relaxed).max(MIN_VERSION)
}

extern "C" fn refuse(jni: JniEnv) -> usize {
    jni.enter(|env| {
        let running = env.frames().next().map(|it| format!("{}.{}", it.method.holder().java_name(), it.method.name()));
        env.not_implemented(running.as_deref().unwrap_or("the management interface for libraries"))
    })
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(wanted: i32) -> &'static [Entry; 64] {
    management().version.fetch_max(wanted, Ordering::Relaxed);
    &TABLE
}
