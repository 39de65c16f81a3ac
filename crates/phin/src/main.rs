//! The `phin` command. Each subcommand has a folder, with a `main` that takes its arguments and gives the exit status.

mod argument_file;
#[cfg(can_run)]
mod cache;
mod check;
#[cfg(can_run)]
mod explain;
#[cfg(can_run)]
mod home;
mod inspect;
#[cfg(can_run)]
mod run;
mod terminal;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

#[cfg(can_run)]
#[global_allocator]
static ALLOCATOR: phin_boot::Allocator = phin_boot::Allocator;

fn main() {
    let mut arguments = env::args_os();
    let program = arguments.next().map(PathBuf::from).unwrap_or_default();
    let arguments: Vec<OsString> = arguments.collect();
    let name = program.file_name().and_then(|name| name.to_str()).unwrap_or_default();

    let status =
        run::as_jdk_tool(name, &arguments).unwrap_or_else(|| match arguments.first().and_then(|a| a.to_str()) {
            Some("cache") => cache::main(&arguments[1..]),
            Some("check") => check::main(&arguments[1..]),
            Some("home") => home::main(&arguments[1..]),
            Some("inspect") => inspect::main(&arguments[1..]),
            Some("run") => run::main(&arguments[1..]),
            _ => run::main(&arguments),
        });
    std::process::exit(status);
}

#[cfg(not(can_run))]
use {run as cache, run as home};

#[cfg(not(can_run))]
mod run {
    use std::ffi::OsString;

    pub fn as_jdk_tool(_name: &str, _arguments: &[OsString]) -> Option<i32> {
        None
    }

    pub fn main(_arguments: &[OsString]) -> i32 {
        eprintln!(
            "Error: running Java programs needs Linux with glibc on x86-64. `phin check` and `phin inspect` work here."
        );
        1
    }
}
