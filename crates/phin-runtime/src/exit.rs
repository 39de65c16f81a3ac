//! The end of the process (JVMS 5.7).

use std::fmt::Arguments;
use std::io::Write;

use crate::prelude::*;
use crate::threads;

/// Waits for the last thread that is no daemon, and runs the shutdown hooks. The caller's own `Thread` has ended.
pub fn shut_down(env: &mut Env) {
    env.blocking(|| vm().threads.await_user_threads());
    let result = threads::adopt_thread(env, Some("DestroyJavaVM"), None, false)
        .and_then(|_| env.invoke(&jdk::shutdown::SHUTDOWN, &[]));
    // There is nobody left to tell of an exception.
    _ = result.map_err(|thrown| env.catch(thrown));
}

/// Ends the process. Other threads stop first, so that none runs Java code while C libraries clean up.
pub fn halt(env: &mut Env, status: i32) -> ! {
    vm().tell(|listener| listener.ending(env));
    env.stop_the_world(|_| {
        _ = std::io::stdout().flush();
        std::process::exit(status)
    })
}

/// Ends the process because the VM cannot go on.
#[cold]
pub fn fatal(cause: Arguments<'_>) -> ! {
    _ = writeln!(std::io::stderr(), "Error: {cause}");
    // SAFETY: Ending the process has no precondition. Other threads are running, so no clean-up is.
    unsafe { libc::_exit(1) }
}
