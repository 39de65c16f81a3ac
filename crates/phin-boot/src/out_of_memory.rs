//! What the options ask for when memory first runs out.

use phin_runtime::options::Stream;
use phin_runtime::prelude::*;
use phin_runtime::{Listener, exit};

use crate::{commands, crash};

/// It may end the process, so it is the last of the listeners.
pub(crate) struct OutOfMemoryPolicy;

impl Listener for OutOfMemoryPolicy {
    fn out_of_memory(&self, env: &mut Env, message: &str) {
        let failure = &vm().options.failure;
        if !failure.on_out_of_memory.is_empty() {
            Stream::Stdout.print(format_args!("#\n# java.lang.OutOfMemoryError: {message}\n"));
            env.blocking(|| commands::run("OnOutOfMemoryError", &failure.on_out_of_memory));
        }
        if failure.crash_on_out_of_memory {
            Stream::Stdout.print(format_args!("Aborting due to java.lang.OutOfMemoryError: {message}\n"));
            crash::crash_because(format_args!("OutOfMemory encountered: {message}"));
        }
        if failure.exit_on_out_of_memory {
            Stream::Stdout.print(format_args!("Terminating due to java.lang.OutOfMemoryError: {message}\n"));
            exit::halt(env, 3);
        }
    }
}
