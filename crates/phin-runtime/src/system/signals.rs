//! The process's signals. A handler only counts one, and the process's first thread then passes it on to Java.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::vm::vm;

const NAMES: [(&str, c_int); 33] = {
    use libc::*;
    [
        ("HUP", SIGHUP),
        ("INT", SIGINT),
        ("QUIT", SIGQUIT),
        ("ILL", SIGILL),
        ("TRAP", SIGTRAP),
        ("ABRT", SIGABRT),
        ("BUS", SIGBUS),
        ("FPE", SIGFPE),
        ("KILL", SIGKILL),
        ("USR1", SIGUSR1),
        ("SEGV", SIGSEGV),
        ("USR2", SIGUSR2),
        ("PIPE", SIGPIPE),
        ("ALRM", SIGALRM),
        ("TERM", SIGTERM),
        ("STKFLT", SIGSTKFLT),
        ("CHLD", SIGCHLD),
        ("CLD", SIGCHLD),
        ("CONT", SIGCONT),
        ("STOP", SIGSTOP),
        ("TSTP", SIGTSTP),
        ("TTIN", SIGTTIN),
        ("TTOU", SIGTTOU),
        ("URG", SIGURG),
        ("XCPU", SIGXCPU),
        ("XFSZ", SIGXFSZ),
        ("VTALRM", SIGVTALRM),
        ("PROF", SIGPROF),
        ("WINCH", SIGWINCH),
        ("IO", SIGIO),
        ("POLL", SIGPOLL),
        ("PWR", SIGPWR),
        ("SYS", SIGSYS),
    ]
};

/// The numbers by which `Signal.handle0` names a disposition. The first two are the C library's too.
const IGNORED: usize = libc::SIG_IGN;
const JAVA_HANDLER: usize = 2;

static PENDING: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];
/// An event file, which a signal handler may write to.
// SAFETY: Making one has no precondition.
static ARRIVALS: LazyLock<c_int> = LazyLock::new(|| unsafe { libc::eventfd(0, libc::EFD_CLOEXEC) });

extern "C" fn note_arrival(signal: c_int) {
    PENDING[signal as usize].fetch_add(1, Ordering::SeqCst);
    // SAFETY: Both are safe in a handler, and the interrupted code gets its `errno` back.
    unsafe {
        let errno = *libc::__errno_location();
        libc::eventfd_write(*ARRIVALS, 1);
        *libc::__errno_location() = errno;
    }
}

/// Unlike ignoring a signal, this is not inherited by child processes.
extern "C" fn do_nothing(_: c_int) {}

/// Sets a disposition, if one is given, and returns the one before.
fn swap_disposition(signal: c_int, new: Option<usize>) -> Option<usize> {
    // SAFETY: Zeroes are a valid `sigaction`, and a handler is one of this file's or one that this has returned.
    unsafe {
        let mut old = MaybeUninit::<libc::sigaction>::zeroed().assume_init();
        let new = new.map(|handler| libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_RESTART, ..old });
        let status = libc::sigaction(signal, new.as_ref().map_or(std::ptr::null(), std::ptr::from_ref), &raw mut old);
        (status == 0).then_some(old.sa_sigaction)
    }
}

/// Sets up the signals that the VM handles by itself. Threads that start later get the caller's mask.
pub fn install_handlers() {
    LazyLock::force(&ARRIVALS);
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        swap_disposition(signal, Some(do_nothing as *const () as usize));
    }
    if vm().options.behaviour.handle_signals {
        swap_disposition(libc::SIGQUIT, Some(note_arrival as *const () as usize));
    }
    // The parent's mask is inherited. HotSpot, for one, starts its children with SIGQUIT blocked.
    let mut none = MaybeUninit::uninit();
    // SAFETY: The set is initialized before it is read.
    unsafe {
        libc::sigemptyset(none.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
    }
}

/// The number of the signal that `Signal` knows by this name.
pub fn number(name: &str) -> Option<c_int> {
    NAMES.iter().find(|(known, _)| *known == name).map(|&(_, number)| number)
}

/// The name of a signal, without `SIG`.
pub fn name(signal: c_int) -> Option<&'static str> {
    NAMES.iter().find(|&&(_, number)| number == signal).map(|&(name, _)| name)
}

/// `Signal.handle0`. Returns the disposition before, or `None` if the signal is not Java's to handle.
///
/// # Safety
/// `disposition` is one of the three that `Signal` names, or one that this has returned.
pub unsafe fn handle(signal: c_int, disposition: usize) -> Option<usize> {
    let ours = note_arrival as *const () as usize;
    match signal {
        libc::SIGQUIT | libc::SIGFPE | libc::SIGILL | libc::SIGSEGV => return None,
        libc::SIGHUP | libc::SIGINT | libc::SIGTERM if !vm().options.behaviour.handle_signals => return None,
        // Whoever started the process in the background has asked for this.
        libc::SIGHUP | libc::SIGINT | libc::SIGTERM if swap_disposition(signal, None)? == IGNORED => {
            return Some(IGNORED);
        }
        _ => {}
    }
    let old = swap_disposition(signal, Some(if disposition == JAVA_HANDLER { ours } else { disposition }))?;
    Some(if old == ours { JAVA_HANDLER } else { old })
}

/// Blocks until a signal has arrived since the last call.
pub fn await_arrival() {
    let mut count = 0;
    // SAFETY: The file is open, and the count is ours to write.
    while unsafe { libc::eventfd_read(*ARRIVALS, &raw mut count) } != 0 {}
}

/// Takes the signals that have arrived, each as often as it did.
pub fn take_arrived() -> impl Iterator<Item = c_int> {
    (0..)
        .zip(&PENDING)
        .flat_map(|(signal, count)| std::iter::repeat_n(signal, count.swap(0, Ordering::SeqCst) as usize))
}
