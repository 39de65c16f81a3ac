//! `cargo xtask fuzz`: libFuzzer on the targets in `xtask/fuzz`, guided by coverage, on stable Rust.

mod seeds;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use phin_testkit::{Vm, target};
use pico_args::Arguments;

use crate::{install, shell};

const TARGETS: [&str; 5] = ["reader", "signature", "verifier", "editor", "jimage"];

/// What makes the compiler count edges and trace comparisons for libFuzzer.
const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

/// An input fails if it takes more resident memory or more seconds than these.
const LIMITS: [&str; 3] = ["-rss_limit_mb=1024", "-timeout=20", "-max_len=8192"];

pub fn main(mut arguments: Arguments) -> Result<bool> {
    let seconds: u32 = arguments.opt_value_from_str("--seconds")?.unwrap_or(60);
    let input: Option<PathBuf> = arguments.opt_value_from_str("--input")?;
    let names = arguments.finish();
    ensure!(names.iter().all(|name| TARGETS.iter().any(|it| name == it)), "the targets are {}", TARGETS.join(", "));
    ensure!(seconds > 0, "--seconds must be above zero");
    let (jdk, fuzzer, mut passed) = (install::jdk(25)?, build()?, true);
    for name in TARGETS.into_iter().filter(|it| names.is_empty() || names.iter().any(|name| name == it)) {
        let folder = target(&format!("fuzz/{name}"));
        let corpus = folder.join("corpus");
        if !corpus.is_dir() {
            let seeds = seeds::of(name, &jdk)?;
            fs::create_dir_all(&corpus)?;
            (0..).zip(seeds).try_for_each(|(number, seed)| fs::write(corpus.join(format!("seed-{number}")), seed))?;
        }
        let mut command = Vm::clean_command(&fuzzer, jdk.root());
        command
            .env("PHIN_JDKS", jdk.root())
            .env("PHIN_FUZZ_TARGET", name)
            .env("PHIN_FUZZ_FILE", folder.join("scratch"));
        command.args(LIMITS).args([
            "-verbosity=0",
            "-print_funcs=0",
            "-print_final_stats=1",
            &format!("-max_total_time={seconds}"),
        ]);
        command.arg(format!("-artifact_prefix={}/", folder.display())).arg(input.as_ref().unwrap_or(&corpus));
        println!("Fuzzing the {name}");
        passed &= command.status()?.success();
    }
    Ok(passed)
}

fn build() -> Result<PathBuf> {
    install::program("g++", "g++")?;
    let host = String::from_utf8(
        Command::new("rustc").args(["--print", "host-tuple"]).output().context("cannot start rustc")?.stdout,
    )?;
    // With a target named, the flags stay out of build scripts.
    let mut cargo = shell::cargo();
    cargo.env("RUSTFLAGS", COVERAGE).args([
        "build",
        "--release",
        "--manifest-path=xtask/fuzz/Cargo.toml",
        "--target",
        host.trim(),
    ]);
    shell::check(cargo.args(["--features=link", "--target-dir"]).arg(target("fuzz/build")))?;
    Ok(target("fuzz/build").join(host.trim()).join("release/phin-fuzz"))
}
