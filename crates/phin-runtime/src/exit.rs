//! The end of the process (JVMS 5.7).

use std::fmt::Arguments;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::prelude::*;

#[derive(Default)]
struct HasEnded(AtomicBool);

/// Ends the process. Other threads stop first, so that none runs Java code while C libraries clean up.
pub fn halt(env: &mut Env, status: i32) -> ! {
    vm().tell(|listener| listener.ending(env));
    vm().state::<HasEnded>().0.store(true, Ordering::SeqCst);
    env.stop_the_world(|_| {
        _ = std::io::stdout().flush();
        // SAFETY: This never returns to the borrower. What remains is libraries' code, which may come back in through
        // JNI as it could from a native method.
        unsafe { (*Env::current()).enter_native() };
        std::process::exit(status)
    })
}

/// Whether the VM has stopped for good, and only libraries' exit handlers and their threads are left. Such a thread must
/// not be made to wait for the VM, since a handler may be waiting for it.
pub fn has_ended() -> bool {
    vm().state::<HasEnded>().0.load(Ordering::SeqCst)
}

/// Ends the process with SIGABRT, and so with a core file if the system keeps those. The caller has said why.
pub fn abort() -> ! {
    // SAFETY: Neither has a precondition.
    unsafe {
        if !vm().options.failure.dumps_core {
            libc::_exit(1);
        }
        libc::signal(libc::SIGABRT, libc::SIG_DFL);
    }
    std::process::abort()
}

/// Ends the process because the VM cannot go on.
#[cold]
pub fn fatal(cause: Arguments<'_>) -> ! {
    _ = writeln!(std::io::stderr(), "Error: {cause}");
    // SAFETY: Ending the process has no precondition. Other threads are running, so no clean-up is.
    unsafe { libc::_exit(1) }
}
