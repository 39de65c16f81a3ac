//! The process's own file and limits.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The file that this code was loaded from.
pub fn executable() -> PathBuf {
    // SAFETY: Asking has no precondition.
    let is_started_by_linker = unsafe { libc::getauxval(libc::AT_BASE) } == 0;
    // After `ld.so phin`, the kernel takes the dynamic linker for the executable.
    let own = is_started_by_linker.then(|| mapped_at(executable as *const () as usize)).flatten();
    own.unwrap_or_else(|| "/proc/self/exe".into())
}

fn mapped_at(address: usize) -> Option<PathBuf> {
    let path_if_there = |line: &[u8]| {
        let (start, end) = str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        range.contains(&address).then(|| OsStr::from_bytes(path).into())
    };
    std::fs::read("/proc/self/maps").ok()?.split(|&byte| byte == b'\n').find_map(path_if_there)
}

/// Lets the process open as many files as it may ever be allowed. Servers count on a JVM doing this.
pub fn raise_open_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: The limit is ours to write. A failure leaves the old one.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) == 0 {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit);
        }
    }
}
