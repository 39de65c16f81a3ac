//! One application on one VM: its working folder, and the cost of the processes that it starts.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result};
use phin_classpath::Jdk;
use phin_testkit::{Outcome, Vm, cached_folder, fixtures, javac, run, sources_in, target};

use super::{App, files_of, inputs};
use crate::maven;

const TIME_LIMIT: Duration = Duration::from_secs(900);

/// The time of an application's processes together, and the memory of the largest.
#[derive(Default)]
pub struct Cost {
    pub elapsed: Duration,
    pub peak_bytes: u64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>7.1} s {:>4} MiB", self.elapsed.as_secs_f64(), self.peak_bytes >> 20)
    }
}

pub struct Trial<'a> {
    pub vm: &'a Vm,
    pub jdk: &'a Jdk,
    /// A fresh copy of the application's fixtures, where its processes run. It stays, with their output, for a look.
    pub folder: PathBuf,
    /// The folder of its artifacts, which have no version in their names.
    pub libraries: PathBuf,
    app: &'a App,
    /// For each phin that the application starts.
    options: &'a str,
    cost: Cost,
    steps: usize,
}

impl<'a> Trial<'a> {
    /// The application's result, which is the same text on any correct VM, and its cost.
    pub fn run(app: &'a App, vm: &'a Vm, jdk: &'a Jdk, options: &'a str) -> Result<(String, Cost)> {
        let vm_name = if *vm == Vm::HotSpot { "hotspot" } else { "phin" };
        let folder = target(&format!("apps/runs/{}-{}-{vm_name}", app.name, jdk.feature()));
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        copy_files(app, &folder)?;
        let libraries = maven::fetch(app.artifacts)?;
        let mut trial = Self { vm, jdk, folder, libraries, app, options, cost: Cost::default(), steps: 0 };
        Ok(((app.run)(&mut trial)?, trial.cost))
    }

    /// The VM, with the artifacts and then `more` on its class path.
    pub fn java(&self, more: impl AsRef<Path>) -> Command {
        let mut command = self.vm.command(self.jdk);
        command.arg("-cp").arg(format!("{}/*:{}", self.libraries.display(), more.as_ref().display()));
        command
    }

    /// Runs one process of the application, which must succeed.
    pub fn step(&mut self, command: &mut Command) -> Result<Outcome> {
        let outcome = run(command.current_dir(&self.folder).env("PHIN_OPTIONS", self.options), TIME_LIMIT)?;
        self.steps += 1;
        let log = self.folder.join(format!("step-{}.log", self.steps));
        fs::write(&log, format!("{command:?}\n\n{}\n{}", outcome.stdout, outcome.stderr))?;
        self.cost.elapsed += outcome.elapsed;
        self.cost.peak_bytes = self.cost.peak_bytes.max(outcome.peak_bytes);
        outcome.succeeded().with_context(|| format!("see {}", log.display()))
    }

    /// The standard output of the VM on the artifacts, `more`, and these arguments.
    pub fn output(&mut self, more: impl AsRef<Path>, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        Ok(self.step(self.java(more).args(arguments))?.stdout)
    }

    /// The standard output of the application's own Java sources, run with these arguments.
    pub fn driver(&mut self, arguments: &[&str]) -> Result<String> {
        self.output(self.classes()?, arguments)
    }

    /// The application's own Java sources, compiled against its artifacts.
    pub fn classes(&self) -> Result<PathBuf> {
        self.prepared("classes", |out| {
            let options = ["-cp".into(), self.libraries.join("*"), "-sourcepath".into(), fixtures("support")];
            javac(self.jdk, out, options.into_iter().chain(sources_in(&self.folder)?))
        })
    }

    /// A copy of the application's Maven project, on which the machine's Maven has reached `goal`.
    pub fn maven_project(&self, goal: &str) -> Result<PathBuf> {
        self.prepared(goal, |folder| {
            copy_files(self.app, folder)?;
            maven::build(folder, &[goal])
        })
    }

    /// A folder that `fill` makes once, outside the measurement, for both VMs.
    pub fn prepared(&self, what: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        cached_folder(&format!("apps/prepared/{}-{what}-{}", self.app.folder, inputs(self.app, self.jdk)?), fill)
    }
}

fn copy_files(app: &App, folder: &Path) -> Result<()> {
    for (name, contents) in files_of(app)? {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, contents)?;
    }
    Ok(())
}
