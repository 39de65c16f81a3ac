//! Running jtreg on one suite, and keeping its verdicts.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use phin_classpath::Jdk;
use phin_testkit::{Vm, cached_folder, target};

use super::Suite;

/// jtreg's last word on each test, by the test's name.
pub type Verdicts = BTreeMap<String, String>;

pub const PASSED: &str = "Passed.";

/// Verdicts are kept after each batch, so that an interrupted run loses little.
const BATCH: usize = 100;

pub struct Jtreg<'a> {
    suite: &'a Suite,
    root: PathBuf,
    jdk: &'a Jdk,
    /// Where its results are, relative to `target/`.
    results: String,
}

impl<'a> Jtreg<'a> {
    pub fn new(suite: &'a Suite, tests: &Path, jdk: &'a Jdk) -> Result<Self> {
        let results = format!("openjdk/{}-{}", suite.name, jdk.version());
        fs::create_dir_all(target(&results))?;
        Ok(Self { suite, root: tests.join(suite.root), jdk, results })
    }

    /// The file of a test, whose name may end in `#id`.
    pub fn file(&self, test: &str) -> PathBuf {
        self.root.join(test.split('#').next().unwrap_or(test))
    }

    /// The names of the tests in the suite's folders.
    pub fn list(&self) -> Result<Vec<String>> {
        let folder = cached_folder(&format!("{}/list", self.results), |folder| {
            let output = self.command(&Vm::HotSpot)?.arg("-listtests").args(self.suite.folders).output()?;
            ensure!(
                output.status.success(),
                "jtreg cannot list the tests: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            Ok(fs::write(folder.join("tests"), output.stdout)?)
        })?;
        let text = fs::read_to_string(folder.join("tests"))?;
        Ok(text.lines().filter(|line| self.suite.has(line)).map(str::to_owned).collect())
    }

    /// The latest verdict on each test that was ever run under `label`.
    pub fn kept(&self, label: &str) -> Result<Verdicts> {
        let file = self.path(&format!("{label}.txt"));
        Ok(if file.exists() { parse(&fs::read_to_string(file)?) } else { Verdicts::new() })
    }

    /// Runs `tests` on `vm` with `options`, adds their verdicts to those kept under `label`, and gives them all.
    pub fn run(&self, label: &str, vm: &Vm, options: &[String], tests: &[String]) -> Result<Verdicts> {
        let mut verdicts = self.kept(label)?;
        for (done, batch) in (0..).step_by(BATCH).zip(tests.chunks(BATCH)) {
            eprintln!(
                "{}: running tests {} to {} of {} on {label}",
                self.suite.name,
                done + 1,
                done + batch.len(),
                tests.len()
            );
            let report = self.path("report/text/summary.txt");
            fs::create_dir_all(self.path("report/text"))?;
            fs::remove_dir_all(self.path("report"))?;
            // Its status only says whether all passed. A jtreg that could not run leaves no report.
            let options = options.iter().map(|option| format!("-javaoption:{option}"));
            self.command(vm)?.args(options).args(batch).stdout(Stdio::null()).status()?;
            let fresh = parse(&fs::read_to_string(report).context("jtreg ran no test")?);
            verdicts
                .extend(batch.iter().map(|test| (test.clone(), fresh.get(test).map_or("Not run.", |it| it).into())));
            let text: String = verdicts.iter().map(|(test, verdict)| format!("{test} {verdict}\n")).collect();
            fs::write(self.path(&format!("{label}.txt")), text)?;
        }
        Ok(verdicts)
    }

    fn path(&self, name: &str) -> PathBuf {
        target(&self.results).join(name)
    }

    fn command(&self, vm: &Vm) -> Result<Command> {
        let home = vm.home(self.jdk, &target("openjdk/home"))?;
        let mut command = Vm::clean_command("jtreg", self.jdk.root());
        command.env("JTREG_JAVA", self.jdk.tool("java"));
        for (option, path) in [
            ("-testjdk:", &*home),
            ("-compilejdk:", self.jdk.root()),
            ("-dir:", &self.root),
            ("-workDir:", &self.path(if *vm == Vm::HotSpot { "hotspot-work" } else { "work" })),
            ("-reportDir:", &self.path("report")),
            ("-Dphin.testRoot=", &self.root.join("TEST.ROOT")),
        ] {
            command.arg(format!("{option}{}", path.display()));
        }
        command.env("EXPECTED_VM", vm.name()).args(["-e:EXPECTED_VM", "-agentvm", "-automatic", "-ignore:quiet"]);
        command.arg("-e:XDG_CACHE_HOME");
        command.args(["-concurrency:auto", "-timeoutFactor:2", "-retain:fail,error", "-ea", "-esa"]);
        Ok(command)
    }
}

/// Each line is a test's name, spaces, and its verdict.
fn parse(text: &str) -> Verdicts {
    let pairs = text.lines().filter_map(|line| line.split_once(' '));
    pairs.map(|(test, verdict)| (test.to_owned(), verdict.trim().to_owned())).collect()
}
