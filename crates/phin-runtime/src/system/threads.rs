//! Threads of the operating system.
//!
//! The standard library's would each take two more mappings, for a signal stack, and end the process if there is no room
//! for those. These have their signal stack at the far end of their own stack.

use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::null_mut;

use super::abi::FloatMode;
use super::page_size;

const SIGNAL_STACK_BYTES: usize = 64 << 10;
/// The kernel's limit, without the terminator.
const MAX_NAME_BYTES: usize = 15;

/// Runs `body` on a new thread that nobody joins.
pub(crate) fn spawn<F: FnOnce() + Send + 'static>(stack_bytes: usize, body: F) -> io::Result<()> {
    extern "C" fn start<F: FnOnce()>(body: *mut c_void) -> *mut c_void {
        // A thread inherits the mode, which a preloaded library may have changed.
        FloatMode::JAVA.install();
        install_signal_stack();
        // SAFETY: `spawn` has given up the box to this thread.
        let body = unsafe { Box::from_raw(body.cast::<F>()) };
        body();
        null_mut()
    }

    let (body, mut attributes, mut thread) = (Box::into_raw(Box::new(body)), MaybeUninit::uninit(), 0);
    // SAFETY: The attributes are initialized first, and the body is freed here only if no thread has got it.
    unsafe {
        let attributes = attributes.as_mut_ptr();
        libc::pthread_attr_init(attributes);
        libc::pthread_attr_setdetachstate(attributes, libc::PTHREAD_CREATE_DETACHED);
        libc::pthread_attr_setstacksize(attributes, stack_bytes.next_multiple_of(page_size() as usize));
        let status = libc::pthread_create(&raw mut thread, attributes, start::<F>, body.cast());
        libc::pthread_attr_destroy(attributes);
        if status != 0 {
            drop(Box::from_raw(body));
            return Err(io::Error::from_raw_os_error(status));
        }
    }
    Ok(())
}

/// Gives the report of an overflow of the native stack somewhere to run. Only signals that end the process use it, so it
/// does not matter that they overwrite frames. It starts a little above the guard page, because the kernel stays on the
/// current stack if that points into this one.
fn install_signal_stack() {
    let Some(start) = own_stack().nth(page_size() as usize) else { return };
    let stack = libc::stack_t { ss_sp: start as *mut c_void, ss_flags: 0, ss_size: SIGNAL_STACK_BYTES };
    // SAFETY: It is part of this thread's stack, which is larger and lasts as long as the thread.
    unsafe { libc::sigaltstack(&raw const stack, null_mut()) };
}

/// The addresses of the calling thread's stack, or none if the system does not say.
pub(crate) fn own_stack() -> Range<usize> {
    let (mut attributes, mut lowest, mut size) = (MaybeUninit::uninit(), null_mut(), 0);
    // SAFETY: The attributes are read only if the first call has filled them in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut lowest, &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    lowest as usize..lowest as usize + size
}

/// Names the calling thread for `ps` and debuggers, with as much of `name` as fits.
pub fn set_own_name(name: &str) {
    let mut terminated = [0; MAX_NAME_BYTES + 1];
    let length = name.len().min(MAX_NAME_BYTES);
    terminated[..length].copy_from_slice(&name.as_bytes()[..length]);
    // SAFETY: The name ends in a zero byte.
    unsafe { libc::pthread_setname_np(libc::pthread_self(), terminated.as_ptr().cast()) };
}
