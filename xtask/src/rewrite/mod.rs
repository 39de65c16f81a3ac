//! `cargo xtask rewrite`: real code is instrumented or shaded, and HotSpot must link it and get the same results.

#[path = "../../../crates/phin-verifier/tests/verifier/faithful.rs"]
mod faithful;
mod jars;
mod jdk;
#[path = "../../../crates/phin-verifier/tests/verifier/probes.rs"]
mod probes;
mod shade;

use std::collections::BTreeMap;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use phin_classpath::Jdk;
use phin_testkit::{Entries, Vm, fixtures, jar, run};
use pico_args::Arguments;

use crate::install;

const TIME_LIMIT: Duration = Duration::from_secs(3600);

pub fn main(mut arguments: Arguments) -> Result<bool> {
    let folder: Option<PathBuf> = arguments.opt_value_from_str("--jars")?;
    let rest = arguments.finish();
    let (jdk, work) = (install::jdk(25)?, tempfile::tempdir()?);
    match (folder, rest.iter().map(|word| word.to_str()).collect::<Vec<_>>().as_slice()) {
        (Some(folder), []) => jars::instrument(&jdk, &folder, work.path()),
        (None, [Some("jdk")]) => jdk::instrument(&jdk, work.path()),
        (None, [Some("shade")]) => shade::shade(&jdk, work.path()),
        (None, []) => Ok(jdk::instrument(&jdk, work.path())? & shade::shade(&jdk, work.path())?),
        _ => bail!("rewrite takes one of `jdk`, `shade` and `--jars FOLDER`"),
    }
}

fn write_jar(path: PathBuf, entries: &Entries) -> Result<PathBuf> {
    fs::write(&path, jar(entries)?)?;
    Ok(path)
}

fn jars_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut jars = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    jars.retain(|path| path.extension().is_some_and(|extension| extension == "jar"));
    jars.sort();
    Ok(jars)
}

/// HotSpot, verifying the JDK's own classes too.
fn hotspot(jdk: &Jdk) -> Command {
    let mut java = Vm::HotSpot.command(jdk);
    java.args(["-Xverify:all", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
    java
}

/// The classes of those jars that `java` cannot link, each with the class of its error.
fn refusals(mut java: Command, jars: &[PathBuf]) -> Result<BTreeMap<String, String>> {
    java.args(["--add-opens", "java.base/java.lang.invoke=ALL-UNNAMED", "-cp"]).arg(env::join_paths(jars)?);
    let listed = run(java.arg(fixtures("conflicts/LinkAll.java")), TIME_LIMIT)?.succeeded()?.stdout;
    Ok(listed
        .lines()
        .filter_map(|line| line.rsplit_once(' '))
        .map(|(class, error)| (class.into(), error.into()))
        .collect())
}

fn report(what: &str, holds: bool) -> bool {
    println!("{} {what}", if holds { "ok    " } else { "FAILED" });
    holds
}
