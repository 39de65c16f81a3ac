//! `jio_*`: the `printf` family.

use std::ffi::{c_char, c_int};

use phin_runtime::system::abi::{VaList, variadic};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, capacity: usize, format: *const c_char, arguments: VaList) -> c_int;
    fn vfprintf(stream: *mut libc::FILE, format: *const c_char, arguments: VaList) -> c_int;
}

/// Unlike C's, it fails when the text was cut short.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    capacity: isize,
    format: *const c_char,
    arguments: VaList,
) -> c_int {
    if capacity <= 0 {
        return -1;
    }
    // SAFETY: The caller keeps the rules of `vsnprintf`.
    let length = unsafe { vsnprintf(buffer, capacity as usize, format, arguments) };
    if length as isize >= capacity { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(stream: *mut libc::FILE, format: *const c_char, arguments: VaList) -> c_int {
    // SAFETY: The caller keeps the rules of `vfprintf`.
    unsafe { vfprintf(stream, format, arguments) }
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_snprintf() {
    variadic!(3, jio_vsnprintf)
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_fprintf() {
    variadic!(2, jio_vfprintf)
}
