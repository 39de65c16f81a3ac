use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use phin_classpath::Jdk;
use phin_diagnose::{Options, Report, Severity};
use phin_testkit::{Case, Entries, Outcome, Vm, entries_of, javac};

pub static JDKS: LazyLock<Vec<Jdk>> = LazyLock::new(Jdk::installed);

pub fn newest_jdk() -> &'static Jdk {
    JDKS.iter()
        .filter(|jdk| jdk.feature() >= 17)
        .max_by_key(|jdk| jdk.feature())
        .expect("no JDK 17 or later: `cargo xtask test` installs one")
}

pub fn check_on(jdk: &Jdk, options: &Options) -> Report {
    phin_diagnose::check(jdk, options, &|_, _| {}).unwrap()
}

pub fn check(options: &Options) -> Report {
    check_on(newest_jdk(), options)
}

/// Why the check does not start.
pub fn refusal(options: &Options) -> String {
    phin_diagnose::check(newest_jdk(), options, &|_, _| {}).unwrap_err().to_string()
}

/// A case, from its main class.
pub fn options(case: &str) -> Options {
    let case = Case::load(case).unwrap();
    Options { class_path: Some(case.class_path().unwrap()), mains: vec![case.main], ..Options::default() }
}

pub fn inputs<const N: usize>(inputs: [PathBuf; N]) -> Options {
    Options { inputs: inputs.into(), ..Options::default() }
}

pub fn jar_of(case: &str, unit: &str) -> PathBuf {
    Case::load(case).unwrap().jars().unwrap().join(format!("{unit}.jar"))
}

/// A unit's files, with `prefix` before each name.
pub fn files_of(case: &str, unit: &str, prefix: &str) -> Entries {
    entries_of(&jar_of(case, unit))
        .unwrap()
        .into_iter()
        .map(|(name, bytes)| (format!("{prefix}{name}"), bytes))
        .collect()
}

/// Each finding of a severity, as `error from target`.
pub fn listed(report: &Report, severity: Severity) -> Vec<String> {
    report.with_severity(severity).map(|it| format!("{} {} {}", it.error, it.from, it.target)).collect()
}

pub fn errors(report: &Report) -> Vec<String> {
    listed(report, Severity::Error)
}

pub fn hotspot(jdk: &Jdk, options: &Options) -> Outcome {
    let mut java = Vm::HotSpot.command(jdk);
    java.args(["-Xint", "-cp"]).args(&options.class_path).args(&options.mains);
    phin_testkit::run(&mut java, Duration::from_secs(120)).unwrap()
}

/// A folder that is removed with the test.
pub struct Scratch(pub tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn jar(&self, name: &str, entries: impl IntoIterator<Item = (String, Vec<u8>)>) -> PathBuf {
        self.file(name, phin_testkit::jar(entries).unwrap())
    }
}

/// Compiles the sources, each a path and its text.
pub fn compiled(sources: &[(&str, &str)], options: &[&str]) -> Entries {
    let (scratch, out) = (Scratch::new(), Scratch::new());
    let files = sources.iter().map(|(name, text)| scratch.file(name, text).into_os_string());
    javac(newest_jdk(), out.0.path(), options.iter().map(Into::into).chain(files)).unwrap();
    entries_of(out.0.path()).unwrap()
}
