//! What is measured, and against what.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use phin_classpath::Jdk;
use phin_testkit::{Fixture, Outcome, Vm, fixtures, sources_in, target};

use super::{compiled, tools};
use crate::maven;

/// One table of `cargo xtask bench`.
pub struct Phase {
    pub name: &'static str,
    pub measures: &'static str,
    pub releases: &'static [u32],
    pub runs: usize,
    /// Each is the JDK's program and its options.
    pub peers: &'static [&'static [&'static str]],
    pub workloads: fn() -> Result<Vec<String>>,
    /// The command for a workload on a VM, with these options first.
    pub command: fn(&str, &Vm, &Jdk, &[&str]) -> Result<Command>,
    pub milliseconds: fn(&Outcome) -> Result<f64>,
    /// Whether phin and its peers must print the same.
    pub compares_output: bool,
    /// The workloads that phin is not tuned on.
    pub held_out: &'static [&'static str],
}

const START: Phase = Phase {
    name: "start",
    measures: "the whole process",
    releases: &[17, 25],
    runs: 21,
    peers: &[&["java"], &["java", "-Xint"]],
    workloads: || fixture_names("bench/start"),
    command: start,
    milliseconds: elapsed,
    compares_output: true,
    held_out: &[],
};

/// What the phases with long runs share.
const LONG: Phase = Phase { releases: &[25], runs: 3, ..START };

pub const PHASES: &[Phase] = &[
    START,
    Phase {
        name: "first",
        measures: "the whole process, which finds no start-up cache and writes one",
        peers: &[&["java"], &["java", "-Xshare:off"]],
        command: first_start,
        ..START
    },
    Phase {
        name: "load",
        measures: "a loader written in Java defines and links real classes, the whole process",
        workloads: || Ok(vec!["LoadJars".into()]),
        command: load_jars,
        ..LONG
    },
    Phase {
        name: "execute",
        peers: &[&["java", "-Xint"], &["java"]],
        workloads: || Ok([fixture_names("bench/execute")?, vec!["javac".into()]].concat()),
        command: execute,
        ..LONG
    },
    Phase {
        name: "peak",
        measures: "a thousand operations, once warmed up",
        peers: &[&["java"]],
        workloads: || fixture_names("bench/peak"),
        command: compiled::peak,
        milliseconds: reported,
        held_out: compiled::HELD_OUT_AT_PEAK,
        ..LONG
    },
    Phase {
        name: "jobs",
        measures: "the whole process, which finds no start-up cache",
        peers: &[&["java"]],
        workloads: || fixture_names("bench/jobs"),
        command: compiled::job,
        held_out: compiled::HELD_OUT_JOBS,
        ..LONG
    },
    Phase {
        name: "warm",
        measures: "the whole process, from phin's third run on",
        peers: &[&["java", compiled::AOT_CACHE], &["java"]],
        workloads: || fixture_names("bench/jobs"),
        command: compiled::repeated_job,
        held_out: compiled::HELD_OUT_JOBS,
        ..LONG
    },
    Phase {
        name: "collect",
        measures: "time in the collector, with a heap of 256 MiB",
        peers: &[&["java", "-XX:+UseSerialGC"]],
        workloads: || Ok(["LiveSet", "Trees"].map(String::from).into()),
        command: collect,
        milliseconds: reported,
        ..LONG
    },
    Phase {
        name: "check",
        measures: "`phin check`, and `java` loading and linking the same jars, the whole process",
        runs: 5,
        peers: &[&["java"]],
        workloads: || Ok(tools::CHECKED.iter().map(|input| input.name.into()).collect()),
        command: tools::check,
        compares_output: false,
        ..LONG
    },
    Phase {
        name: "inspect",
        measures: "`phin inspect` with every option, the whole process",
        runs: 5,
        peers: &[&["javap", "-v", "-p"]],
        workloads: || Ok(tools::INSPECTED.iter().map(|input| input.name.into()).collect()),
        command: tools::inspect,
        compares_output: false,
        ..LONG
    },
    Phase {
        name: "observe",
        measures: "each option that explains a run, and `java` logging loads and initializations, the whole process",
        runs: 5,
        peers: &[&["java"]],
        workloads: || Ok(tools::observed_runs()),
        command: tools::observe,
        ..LONG
    },
];

/// About 15,000 classes, written in Scala and Java.
const REAL_JARS: &[&str] =
    &["org.scala-lang:scala-compiler:2.13.15", "org.apache.groovy:groovy:4.0.27", "com.google.guava:guava:33.3.1-jre"];

fn elapsed(outcome: &Outcome) -> Result<f64> {
    Ok(outcome.elapsed.as_secs_f64() * 1000.0)
}

/// The time that the program measured itself, which is the last line of its standard error.
fn reported(outcome: &Outcome) -> Result<f64> {
    Ok(outcome.stderr.lines().last().context("the program reported no time")?.parse()?)
}

fn fixture_names(folder: &str) -> Result<Vec<String>> {
    Ok(Fixture::all(folder)?.into_iter().map(|fixture| fixture.name).collect())
}

pub fn start(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
    Fixture::load(&format!("bench/start/{name}"))?.command(vm, jdk, options)
}

fn first_start(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
    with_empty_cache(start(name, vm, jdk, options)?)
}

pub fn with_empty_cache(mut command: Command) -> Result<Command> {
    let cache = target("first-cache");
    if cache.exists() {
        fs::remove_dir_all(&cache)?;
    }
    command.env("XDG_CACHE_HOME", cache);
    Ok(command)
}

pub fn load_jars(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
    let mut command = Fixture::load(&format!("bench/{name}"))?.command(vm, jdk, options)?;
    command.arg(maven::fetch(REAL_JARS)?);
    Ok(command)
}

fn execute(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
    if name != "javac" {
        return Fixture::load(&format!("bench/execute/{name}"))?.command(vm, jdk, options);
    }
    let out = target("fixtures/javac-output");
    fs::create_dir_all(&out)?;
    let mut command = Fixture::load("bench/Compile")?.command(vm, jdk, options)?;
    command.arg(out).args(sources_in(&fixtures("support"))?).args(sources_in(&fixtures("bench/execute"))?);
    Ok(command)
}

fn collect(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
    let mut command = Fixture::load("bench/CollectionTime")?.command(vm, jdk, options)?;
    command.arg(Fixture::load(&format!("bench/execute/{name}"))?.classes(jdk)?).arg(name);
    Ok(command)
}
