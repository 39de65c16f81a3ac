//! What the options ask for when memory first runs out.

use phin_runtime::options::Stream;
use phin_runtime::prelude::*;
use phin_runtime::{Listener, exit};

/// It may end the process, so it is the last of the listeners.
pub(crate) struct OutOfMemoryPolicy;

impl Listener for OutOfMemoryPolicy {
    fn out_of_memory(&self, env: &mut Env, message: &str) {
        if vm().options.behaviour.exit_on_out_of_memory {
            Stream::Stdout.print(format_args!("Terminating due to java.lang.OutOfMemoryError: {message}\n"));
            exit::halt(env, 3);
        }
    }
}
