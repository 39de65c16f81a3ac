//! The thread that passes signals on to Java code and to the tools.

use std::ffi::c_int;
use std::sync::OnceLock;

use phin_runtime::prelude::*;
use phin_runtime::system::signals;
use phin_runtime::threads;

/// Set once threads other than `main` can be given a `Thread`.
#[derive(Default)]
struct ClassLibraryIsUp(OnceLock<()>);

/// Signals wait until this is called.
pub(crate) fn note_booted() {
    vm().state::<ClassLibraryIsUp>().0.get_or_init(|| ());
}

/// The thread joins the VM when the first signal comes, so that start-up does not pay for it.
pub(crate) fn dispatch_forever() -> ! {
    signals::await_arrival();
    let mut env = join_vm();
    loop {
        for signal in signals::take_arrived() {
            env.scope(|env| dispatch(env, signal));
        }
        env.blocking(signals::await_arrival);
    }
}

fn join_vm() -> Box<Env> {
    vm().state::<ClassLibraryIsUp>().0.wait();
    // SAFETY: The process's first thread comes here once, and keeps the box to the end.
    let mut env = unsafe { threads::attach_current() }
        .unwrap_or_else(|error| phin_runtime::exit::fatal(format_args!("cannot make a thread for signals: {error}")));
    let group = threads::system_group(&env);
    if threads::adopt_thread(&mut env, Some("Signal Dispatcher"), group, true).is_err() {
        threads::report_uncaught_exception(&mut env);
    }
    env
}

fn dispatch(env: &mut Env, signal: c_int) {
    if signal == libc::SIGQUIT {
        phin_tooling::answer_quit_signal(env);
    } else if env.invoke(&jdk::signal::DISPATCH, &[signal.into()]).is_err() {
        threads::report_uncaught_exception(env);
    }
}
