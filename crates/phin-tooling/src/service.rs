//! The VM's own threads that serve tools.

use std::io;

use phin_runtime::prelude::*;
use phin_runtime::threads;

/// Runs `body` on a new daemon thread in the system group. The class library is up.
pub(crate) fn spawn(name: &'static str, body: impl FnOnce(&mut Env) + Send + 'static) -> io::Result<()> {
    threads::spawn(name, move |env| {
        let group = threads::system_group(env);
        if threads::adopt_thread(env, Some(name), group, true).is_ok() {
            body(env);
        }
        threads::end_thread(env);
    })
}
