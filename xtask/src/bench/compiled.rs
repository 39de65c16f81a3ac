//! Work that runs for long enough to be compiled: workloads at their peak, and whole jobs in real libraries.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::Once;
use std::{env, fs};

use anyhow::Result;
use phin_classpath::Jdk;
use phin_testkit::{Vm, cached_folder, entries_of, fingerprint, fixtures, jar, javac, run, sources_in, target};

use super::measure::TIME_LIMIT;
use super::phases::with_empty_cache;
use crate::maven;

/// The workloads of each phase that the compiler is not tuned on, which `--tuning` leaves out.
pub const HELD_OUT_AT_PEAK: &[&str] =
    &["Checkouts", "Fourier", "JsonParser", "Loans", "Messages", "OrderedMaps", "StackMachine"];
pub const HELD_OUT_JOBS: &[&str] = &["Html", "Numerics", "Script", "Search"];

pub const AOT_CACHE: &str = "-XX:AOTCache";

const LIBRARIES: &[&str] = &[
    "com.h2database:h2:2.3.232",
    "com.fasterxml.jackson.core:jackson-databind:2.18.2",
    "org.apache.lucene:lucene-core:9.12.1",
    "org.apache.commons:commons-math3:3.6.1",
    "org.mozilla:rhino:1.7.15",
    "org.apache.commons:commons-compress:1.27.1",
    "org.tukaani:xz:1.10",
    "org.eclipse.jetty:jetty-server:12.0.16",
    "org.commonmark:commonmark:0.24.0",
    "org.jsoup:jsoup:1.18.3",
];

pub fn peak(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
    let mut command = vm.command(jdk);
    command.args(options).arg("-cp").arg(class_path("bench/peak", &[], jdk)?).arg(name);
    Ok(command)
}

pub fn job(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
    let mut command = vm.command(jdk);
    command.args(options).arg("-cp").arg(class_path("bench/jobs", LIBRARIES, jdk)?).arg(name);
    with_empty_cache(command)
}

/// A job as a repeat of earlier runs. phin has had two of those, and `java` one that has trained its AOT cache.
pub fn repeated_job(name: &str, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
    static CLEARED: Once = Once::new();
    CLEARED.call_once(|| _ = fs::remove_dir_all(target("warm")));
    let (class_path, is_trained) = (class_path("bench/jobs", LIBRARIES, jdk)?, options.contains(&AOT_CACHE));
    let command = |folder: &Path, option: &str| {
        let mut command = vm.command(jdk);
        command.args(is_trained.then(|| format!("{option}={}", folder.join("app.aot").display())));
        command.env("XDG_CACHE_HOME", folder).arg("-cp").arg(&class_path).arg(name);
        command
    };
    let earlier_runs = if *vm == Vm::HotSpot { is_trained.into() } else { 2 };
    let folder = cached_folder(&format!("warm/{name}-{}-{earlier_runs}", jdk.feature()), |folder| {
        let run_once = |_| run(&mut command(folder, "-XX:AOTCacheOutput"), TIME_LIMIT)?.succeeded().map(drop);
        (0..earlier_runs).try_for_each(run_once)
    })?;
    Ok(command(&folder, AOT_CACHE))
}

/// A jar of the programs in `folder`, compiled once, and then the jars of `libraries`. An AOT cache takes no folder.
fn class_path(folder: &str, libraries: &[&str], jdk: &Jdk) -> Result<OsString> {
    let jars = fs::read_dir(maven::fetch(libraries)?)?.map(|entry| Ok(entry?.path()));
    let mut jars = jars.collect::<Result<Vec<_>>>()?;
    jars.sort();
    let sources = [sources_in(&fixtures(folder))?, sources_in(&fixtures("bench/shared"))?].concat();
    let texts = sources.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    let key = fingerprint((jdk.root(), libraries, texts));
    let classes = cached_folder(&format!("fixtures/{folder}-jar-{}-{key}", jdk.feature()), |out| {
        javac(jdk, out, ["-cp".into(), env::join_paths(&jars)?.into()].into_iter().chain(sources))?;
        Ok(fs::write(out.join("programs.jar"), jar(entries_of(out)?)?)?)
    })?;
    Ok(env::join_paths([classes.join("programs.jar")].into_iter().chain(jars))?)
}
