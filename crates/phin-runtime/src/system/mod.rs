//! All that the VM asks of the operating system and the processor, apart from the heap's memory.

pub mod mapped_files;
mod output;
mod process;
pub mod signals;
mod text;
pub mod threads;
mod x86_64;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use self::output::warn;
pub use self::process::{build_id, raise_open_file_limit};
pub use self::text::{bytes_of, text_of};
use crate::vm::vm;

/// The processor's calling convention and floating-point mode.
pub mod abi {
    pub use super::x86_64::*;
    pub use crate::variadic;
}

/// The size of a page of memory.
pub fn page_size() -> i32 {
    // SAFETY: Asking has no precondition.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as i32 }
}

/// The time of day.
pub fn since_epoch() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// The clock that other processes' JVMs read too.
pub fn monotonic_nanoseconds() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: The time is ours to write.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut now) };
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

/// What `Runtime.availableProcessors` returns. It follows the process's affinity as that changes.
pub fn available_processors() -> i32 {
    let resources = &vm().options.resources;
    resources.processors.unwrap_or_else(|| phin_heap::processors(!resources.ignore_container) as u32) as i32
}
