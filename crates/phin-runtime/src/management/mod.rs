//! What stands behind `java.lang.management` and the platform MBean server.
//!
//! `libmanagement` would pass each native method on to a table of functions whose layout changes even between updates of
//! one release. The methods' names do not change, so the VM implements them by name, and the table only refuses.

mod flags;
mod memory;
mod process;
mod threads;

use std::sync::atomic::{AtomicI32, Ordering};

pub(crate) use self::memory::note_heap_use;
pub(crate) use self::process::count_unloaded;
use crate::jni::{Entry, JniEnv};
use crate::natives::Native;
use crate::prelude::*;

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
        b"MemoryImpl" => memory::MEMORY,
        b"MemoryPoolImpl" => memory::POOL,
        b"MemoryManagerImpl" | b"GarbageCollectorImpl" | b"GarbageCollectorExtImpl" | b"GcInfoBuilder" => {
            memory::COLLECTOR
        }
        b"Flag" => flags::FLAG,
        b"DiagnosticCommandImpl" => flags::COMMANDS,
        _ => &[],
    }
}

/// JDK 8's library asks for the oldest version, and reports the one that it gets.
static VERSION: AtomicI32 = AtomicI32::new(0x2001_0203);

/// Longer than any release's, in all of which the version comes third.
static TABLE: [Entry; 64] = {
    let mut table = [Entry(refuse as *const ()); 64];
    table[2] = Entry(version as *const ());
    table
};

extern "C" fn version() -> i32 {
    VERSION.load(Ordering::Relaxed)
}

extern "C" fn refuse(jni: JniEnv) -> usize {
    jni.enter(|env| {
        let running = env.frames().next().map(|it| format!("{}.{}", it.method.holder().java_name(), it.method.name()));
        env.not_implemented(running.as_deref().unwrap_or("the management interface for libraries"))
    })
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(wanted: i32) -> &'static [Entry; 64] {
    VERSION.fetch_max(wanted, Ordering::Relaxed);
    &TABLE
}
