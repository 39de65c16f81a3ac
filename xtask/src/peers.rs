//! `cargo xtask peers`: reading, checking, verifying and instrumenting beside other libraries, on JDK 25's `java.base`.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use phin_testkit::{Vm, fixtures, run, target};
use pico_args::Arguments;

use crate::{install, maven, shell};

const TIME_LIMIT: Duration = Duration::from_secs(1800);

const WORK: [(&str, &str); 4] = [
    ("parse", "Parsing, with every attribute and instruction decoded"),
    ("check", "The same, with format checks"),
    ("verify", "Parsing and verifying"),
    ("instrument", "Reading, adding a probe to each block, and writing with fresh frames"),
];

pub fn main(mut arguments: Arguments) -> Result<()> {
    let only: String = arguments.opt_free_from_str()?.unwrap_or_default();
    let chosen: Vec<_> = WORK.into_iter().filter(|(work, _)| only.is_empty() || only == *work).collect();
    ensure!(!chosen.is_empty() && arguments.finish().is_empty(), "peers takes parse, check, verify or instrument");
    let jdk = install::jdk(25)?;
    let mut build = shell::cargo();
    shell::check(
        build
            .args(["build", "--release", "--manifest-path=xtask/peers/Cargo.toml", "--target-dir"])
            .arg(target("peers")),
    )?;
    let mut rust = Vm::clean_command(target("peers/release/phin-peers"), jdk.root());
    rust.env("PHIN_JDKS", jdk.root());
    let mut java = Vm::HotSpot.command(&jdk);
    java.arg("-cp")
        .arg(maven::fetch(&["org.ow2.asm:asm-analysis:9.8"])?.join("*"))
        .arg(fixtures("peers/JavaPeers.java"));

    let mut figures = String::new();
    for mut command in [rust, java] {
        let outcome = run(command.arg(&only), TIME_LIMIT)?.succeeded()?;
        eprint!("{}", outcome.stderr);
        figures += &outcome.stdout;
    }
    let probes: BTreeSet<_> = figures.lines().filter_map(|line| line.strip_prefix("probes\t")).collect();
    ensure!(probes.len() <= 1, "the libraries insert different numbers of probes: {probes:?}");
    for (work, title) in chosen {
        println!("\n{title}. A ratio is phin's speed over the peer's.");
        let mut phin = None;
        for row in figures.lines().filter_map(|line| line.strip_prefix(work)?.strip_prefix('\t')) {
            let (name, speed) = row.split_once('\t').context("a figure lacks its speed")?;
            let speed: f64 = speed.parse()?;
            println!("{name:<22} {speed:>6.0} MB/s {:>6.2}x", *phin.get_or_insert(speed) / speed);
        }
    }
    Ok(())
}
