//! phin's own commands and options, each on a small and a large input, and what the JDK has that comes nearest.

use std::process::Command;

use anyhow::{Context, Result};
use phin_classpath::Jdk;
use phin_testkit::{Fixture, Vm, target};

use super::phases::{load_jars, start};
use crate::maven;

/// A class in a released jar.
pub struct Input {
    pub name: &'static str,
    artifact: &'static str,
    class: &'static str,
}

const COMMONS_CLI: Input =
    Input { name: "commons-cli", artifact: "commons-cli:commons-cli:1.9.0", class: "org.apache.commons.cli.Option" };

/// The class is the entry point.
pub const CHECKED: &[Input] = &[
    COMMONS_CLI,
    Input { name: "scala-compiler", artifact: "org.scala-lang:scala-compiler:2.13.17", class: "scala.tools.nsc.Main" },
];

pub const INSPECTED: &[Input] =
    &[COMMONS_CLI, Input { class: "scala.tools.nsc.typechecker.Typers$Typer", ..CHECKED[1] }];

const OBSERVED: [&str; 2] = ["SmallProgram", "LoadJars"];
const OBSERVERS: [&str; 5] = ["", "--explain", "--diagnose", "--trace", "--report"];

fn find<'a>(inputs: &'a [Input], name: &str) -> Result<&'a Input> {
    inputs.iter().find(|input| input.name == name).context("no such input")
}

pub fn check(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
    let input = find(CHECKED, name)?;
    let jars = maven::fetch(&[input.artifact])?;
    let mut command;
    if *vm == Vm::HotSpot {
        command = Fixture::load("bench/LoadJars")?.command(vm, jdk, options)?;
        command.arg(jars);
    } else {
        command = vm.command(jdk);
        command.args(["check", "--entry", input.class, "-cp"]).arg(jars.join("*"));
    }
    Ok(command)
}

pub fn inspect(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
    let input = find(INSPECTED, name)?;
    let (mut command, options) = match vm {
        Vm::HotSpot => (Vm::clean_command(jdk.tool("javap"), jdk.root()), options),
        Vm::Phin(_) => (vm.command(jdk), &["inspect", "--pool", "--frames", "--layout"][..]),
    };
    command.args(options).arg("-cp").arg(maven::fetch(&[input.artifact])?.join("*")).arg(input.class);
    Ok(command)
}

/// Each program, alone and with each option.
pub fn observed_runs() -> Vec<String> {
    OBSERVED.iter().flat_map(|program| OBSERVERS.map(|option| format!("{program} {option}"))).collect()
}

pub fn observe(name: &str, vm: &Vm, jdk: &Jdk, _: &[&str]) -> Result<Command> {
    let (program, observer) = name.split_once(' ').context("no such run")?;
    let file = target("observed.html").display().to_string();
    let option = match (vm, observer) {
        (_, "") => None,
        (Vm::HotSpot, _) => Some(format!("-Xlog:class+load,class+init:file={file}::filecount=0")),
        (_, "--explain") => Some("--explain=*Map".into()),
        (_, "--diagnose") => Some(observer.into()),
        _ => Some(format!("{observer}={file}")),
    };
    let run = if program == "LoadJars" { load_jars } else { start };
    run(program, vm, jdk, option.as_deref().as_slice())
}
