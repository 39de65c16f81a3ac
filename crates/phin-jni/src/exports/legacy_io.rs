//! The system calls that JDK 8's libraries make through the VM.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::{Error, ErrorKind};

use libc::{sockaddr, socklen_t};

use crate::types::Buffer;

/// What `JVM_Open` returns for a file that was to be new.
const JVM_EEXIST: c_int = -100;

fn restarting(mut call: impl FnMut() -> c_int) -> c_int {
    loop {
        let result = call();
        if result != -1 || Error::last_os_error().kind() != ErrorKind::Interrupted {
            return result;
        }
    }
}

/// Functions that are a system call under another name, which is made again if a signal interrupts it.
macro_rules! system_calls {
    ($($name:ident = $call:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
            // SAFETY: The caller keeps the rules of the system call.
            restarting(|| unsafe { libc::$call($($argument as _),*) } as c_int)
        }
    )*};
}

system_calls! {
    JVM_Socket = socket(domain: c_int, kind: c_int, protocol: c_int);
    JVM_SocketShutdown = shutdown(socket: c_int, how: c_int);
    JVM_Listen = listen(socket: c_int, backlog: c_int);
    JVM_Connect = connect(socket: c_int, address: *const sockaddr, length: socklen_t);
    JVM_Send = send(socket: c_int, bytes: *const c_void, count: c_int, flags: c_int);
    JVM_GetSockName = getsockname(socket: c_int, address: *mut sockaddr, length: *mut socklen_t);
    JVM_GetSockOpt = getsockopt(socket: c_int, level: c_int, name: c_int, value: *mut c_void, length: *mut socklen_t);
    JVM_SetSockOpt = setsockopt(socket: c_int, level: c_int, name: c_int, value: *const c_void, length: socklen_t);
    JVM_GetHostName = gethostname(name: *mut c_char, capacity: c_int);
}

/// Never made again: the descriptor is gone even after an interruption.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_Close(descriptor: c_int) -> c_int {
    // SAFETY: The caller owns the descriptor.
    unsafe { libc::close(descriptor) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_SocketClose(socket: c_int) -> c_int {
    // SAFETY: As above.
    unsafe { JVM_Close(socket) }
}

/// Returns whether it succeeded.
#[unsafe(no_mangle)]
extern "C" fn JVM_SocketAvailable(socket: c_int, count: &mut c_int) -> c_int {
    // SAFETY: This request writes one `int`.
    (unsafe { libc::ioctl(socket, libc::FIONREAD, count) } >= 0).into()
}

/// Sockets need no setting up here.
#[unsafe(no_mangle)]
extern "C" fn JVM_InitializeSocketLibrary() -> c_int {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_Open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    /// Not the system's flag: it asks for the file to be deleted once it is open.
    const DELETE: c_int = 0x10000;
    // SAFETY: The caller passes a path.
    let descriptor = restarting(|| unsafe { libc::open(path, flags & !DELETE | libc::O_CLOEXEC, mode) });
    if descriptor == -1 && Error::last_os_error().kind() == ErrorKind::AlreadyExists {
        return JVM_EEXIST;
    }
    if descriptor != -1 && flags & DELETE != 0 {
        // SAFETY: As above.
        unsafe { libc::unlink(path) };
    }
    descriptor
}

/// Describes `errno`, and returns the length of the text.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_GetLastErrorString(buffer: Buffer<u8>, capacity: c_int) -> c_int {
    let Some(code) = Error::last_os_error().raw_os_error().filter(|&code| code != 0 && capacity > 0) else { return 0 };
    // SAFETY: It returns a string for any number, which is copied before this thread calls it again.
    let text = unsafe { CStr::from_ptr(libc::strerror(code)) }.to_bytes();
    let text = &text[..text.len().min(capacity as usize - 1)];
    // SAFETY: The text has been cut to the capacity.
    unsafe { buffer.write(&[text, &[0]].concat()) };
    text.len() as c_int
}
