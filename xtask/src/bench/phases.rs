//! What is measured, and against what.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use phin_classpath::Jdk;
use phin_testkit::{Fixture, Outcome, Vm, fixtures, sources_in, target};

use crate::maven;

/// One table of `cargo xtask bench`.
pub struct Phase {
    pub name: &'static str,
    pub measures: &'static str,
    pub releases: &'static [u32],
    pub runs: usize,
    /// Each is `java` and its options.
    pub peers: &'static [&'static [&'static str]],
    pub workloads: fn() -> Result<Vec<String>>,
    /// The command for a workload on a VM, with these options first.
    pub command: fn(&str, &Vm, &Jdk, &[&str]) -> Result<Command>,
    pub milliseconds: fn(&Outcome) -> Result<f64>,
}

pub const PHASES: &[Phase] = &[
    Phase {
        name: "start",
        measures: "the whole process",
        releases: &[17, 25],
        runs: 21,
        peers: &[&["java"], &["java", "-Xint"]],
        workloads: || fixture_names("bench/start"),
        command: |name, vm, jdk, options| Fixture::load(&format!("bench/start/{name}"))?.command(vm, jdk, options),
        milliseconds: elapsed,
    },
    Phase {
        name: "load",
        measures: "a loader written in Java defines and links real classes, the whole process",
        releases: &[25],
        runs: 3,
        peers: &[&["java"], &["java", "-Xint"]],
        workloads: || Ok(vec!["LoadJars".into()]),
        command: load_jars,
        milliseconds: elapsed,
    },
    Phase {
        name: "execute",
        measures: "the whole process",
        releases: &[25],
        runs: 3,
        peers: &[&["java", "-Xint"], &["java"]],
        workloads: || Ok([fixture_names("bench/execute")?, vec!["javac".into()]].concat()),
        command: execute,
        milliseconds: elapsed,
    },
    Phase {
        name: "collect",
        measures: "time in the collector, with a heap of 256 MiB",
        releases: &[25],
        runs: 3,
        peers: &[&["java", "-XX:+UseSerialGC"]],
        workloads: || Ok(["LiveSet", "Trees"].map(String::from).into()),
        command: collect,
        milliseconds: |outcome| Ok(outcome.stderr.lines().last().context("no collection time")?.parse()?),
    },
];

/// About 15,000 classes, written in Scala and Java.
const REAL_JARS: &[&str] =
    &["org.scala-lang:scala-compiler:2.13.15", "org.apache.groovy:groovy:4.0.27", "com.google.guava:guava:33.3.1-jre"];

fn elapsed(outcome: &Outcome) -> Result<f64> {
    Ok(outcome.elapsed.as_secs_f64() * 1000.0)
}

fn fixture_names(folder: &str) -> Result<Vec<String>> {
    Ok(Fixture::all(folder)?.into_iter().map(|fixture| fixture.name).collect())
}

fn load_jars(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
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
