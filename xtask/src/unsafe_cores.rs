//! `cargo xtask unsafe`: runs the unsafe cores under checkers that see what tests cannot.

use anyhow::Result;

use crate::{install, shell};

/// Any invalid access fails the run. Leaks do not, since tests leave their arenas and threads to the end of the process.
const RUNNER: &str = "target.'cfg(unix)'.runner = ['valgrind', '--quiet', '--error-exitcode=1', '--fair-sched=yes']";

/// These pass gigabytes through the heap or start thousands of threads, and reach no code that the others do not.
const TOO_LARGE: [&str; 2] = ["ten_gigabytes", "two_thousand_threads"];

pub fn main() -> Result<()> {
    shell::check(shell::cargo().args(["test", "--package=phin-heap", "--features=models", "--test=models"]))?;
    install::program("valgrind", "valgrind")?;
    for (package, test) in [("phin-heap", "heap"), ("phin-linker", "linker")] {
        let mut cargo = shell::cargo();
        cargo.args(["test", "--config", RUNNER, "--package", package, "--test", test, "--", "--test-threads=1"]);
        shell::check(cargo.args(TOO_LARGE.map(|name| format!("--skip={name}"))))?;
    }
    Ok(())
}
