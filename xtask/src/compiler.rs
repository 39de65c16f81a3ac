//! `cargo xtask compiler`: the compiler's tests at a size that is too long for every change.

use anyhow::{Result, bail};
use pico_args::Arguments;

use crate::{install, shell};

/// The random programs have this many methods each.
const METHODS_PER_SEED: u64 = 120;
/// A mock VM is never freed, so each process takes only so many programs.
const SEEDS_PER_PROCESS: u64 = 20;

pub fn main(mut arguments: Arguments) -> Result<()> {
    install::newest_jdk()?;
    match arguments.subcommand()?.as_deref() {
        Some("random") => random(arguments.opt_free_from_str()?.unwrap_or(1_000_000)),
        Some("fixtures") => fixtures(),
        _ => bail!("say `random` or `fixtures`"),
    }
}

fn random(methods: u64) -> Result<()> {
    let seeds = methods.div_ceil(METHODS_PER_SEED);
    for first in (0..seeds).step_by(SEEDS_PER_PROCESS as usize) {
        let end = seeds.min(first + SEEDS_PER_PROCESS);
        let mut cargo = shell::cargo();
        cargo.args(["test", "--quiet", "--package=phin-compiler", "--test=compiler"]);
        shell::check(cargo.env("PHIN_SEEDS", format!("{first}..{end}")))?;
        println!("{} methods agree with HotSpot", end * METHODS_PER_SEED);
    }
    Ok(())
}

fn fixtures() -> Result<()> {
    let mut cargo = shell::cargo();
    cargo.args(["test", "--package=phin", "--test=phin", "--", "lifecycle::", "programs::", "compiler::"]);
    shell::check(cargo.env("PHIN_VM", shell::build_phin("quick")?).env("PHIN_TEST_OPTIONS", "-Xcomp --verify-graphs"))
}
