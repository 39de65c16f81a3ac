//! Runs phin and HotSpot on the same input, and compares standard output and exit status.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs};

use phin_classpath::Jdk;
use phin_testkit::{End, Fixture, Outcome, Vm, cached_folder, fingerprint, fixtures};

/// Only a hang gets near this, even in a debug build on a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(180);

/// Makes a test of each named fixture. With `options`, phin gets those too; without, the list must be the whole folder.
macro_rules! fixtures {
    ($folder:literal, options $options:tt: $($name:ident),+ $(,)?) => {$(
        #[test]
        #[allow(non_snake_case)]
        fn $name() {
            $crate::harness::check_fixture(concat!($folder, "/", stringify!($name)), &$options);
        }
    )+};
    ($folder:literal: $($name:ident),+ $(,)?) => {
        fixtures!($folder, options []: $($name),+);

        #[test]
        fn every_fixture_is_listed() {
            for fixture in phin_testkit::Fixture::all($folder).unwrap() {
                assert!([$(stringify!($name)),+].contains(&&*fixture.name), "add {} to {}", fixture.name, file!());
            }
        }
    };
}

/// The VM under test: this build, unless `PHIN_VM` names another.
pub fn phin() -> Vm {
    Vm::named(env::var_os("PHIN_VM").unwrap_or(env!("CARGO_BIN_EXE_phin").into()))
}

/// The installed JDKs of release `oldest` or later.
pub fn jdks(oldest: u32) -> impl Iterator<Item = &'static Jdk> {
    static JDKS: LazyLock<Vec<Jdk>> = LazyLock::new(Jdk::installed);
    assert!(JDKS.iter().any(|jdk| jdk.feature() >= 17), "no JDK 17 or later: `cargo xtask test` installs one");
    JDKS.iter().filter(move |jdk| jdk.feature() >= oldest)
}

pub fn run(command: &mut Command) -> Outcome {
    phin_testkit::run(command, TIME_LIMIT).unwrap()
}

/// A shell that runs `script` with the words of `command` as its arguments, in that command's environment and folder.
pub fn in_shell(script: &str, command: &Command) -> Command {
    let mut shell = Command::new("bash");
    shell.args(["-c", script, "bash"]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    shell
}

/// The fixture `FOLDER/Name` does on phin, given `options`, what it does on HotSpot.
pub fn check_fixture(name: &str, options: &[&str]) {
    check_fixture_with(name, options, |_| Vec::new());
}

/// As [`check_fixture`], with options that both VMs get on a JDK.
pub fn check_fixture_with(name: &str, options: &[&str], shared: impl Fn(&Jdk) -> Vec<String>) {
    let fixture = Fixture::load(name).unwrap();
    let options = if phin() == Vm::HotSpot { &[] } else { options };
    let everywhere = env::var("PHIN_TEST_OPTIONS").unwrap_or_default();
    let options: &[&str] = &everywhere.split_whitespace().chain(options.iter().copied()).collect::<Vec<_>>();
    let mut failures = Vec::new();
    for jdk in &jdks_for(&fixture) {
        let shared = shared(jdk);
        let shared: Vec<&str> = shared.iter().map(String::as_str).collect();
        let (end, stdout) = expected(&fixture, jdk, &shared);
        let mut command = fixture.command(&phin(), jdk, &[options, &shared].concat()).unwrap();
        match difference(end, &stdout, &run(&mut command)) {
            Some(difference) => failures.push(format!("on JDK {}: {command:?}\n{difference}", jdk.version())),
            None => println!("as HotSpot on JDK {}", jdk.version()),
        }
    }
    assert!(failures.is_empty(), "{name} differs from HotSpot\n\n{}", failures.join("\n\n"));
}

/// The installed JDKs that can run a fixture, or else the spare old one. A test must not pass because it has run on none.
pub fn jdks_for(fixture: &Fixture) -> Vec<Jdk> {
    let mut found: Vec<Jdk> = jdks(8).filter(|jdk| fixture.runs_on(jdk)).cloned().collect();
    if found.is_empty() && fixture.releases().contains(&8) && env::var_os("PHIN_NO_OLD_JDK").is_none() {
        found.push(phin_testkit::spare_jdk().expect("this needs an old JDK, which `cargo xtask test` installs"));
    }
    found
}

/// What HotSpot makes of a fixture. It is asked once, and the answer is kept under `target/`.
fn expected(fixture: &Fixture, jdk: &Jdk, options: &[&str]) -> (End, String) {
    let key = fingerprint((fixture.fingerprint(jdk).unwrap(), options));
    let name = format!("fixtures/hotspot/{}-{}-{key}", fixture.name, jdk.feature());
    let folder = cached_folder(&name, |folder| {
        let outcome = run(&mut fixture.command(&Vm::HotSpot, jdk, options)?);
        let (End::Status(status), false) = (outcome.end, outcome.stdout.is_empty()) else {
            anyhow::bail!("a fixture must print and end; on HotSpot: {}\n{}", outcome.end, outcome.last_words());
        };
        fs::write(folder.join("status"), status.to_string())?;
        Ok(fs::write(folder.join("stdout"), outcome.stdout)?)
    });
    let folder = folder.unwrap();
    let read = |file| fs::read_to_string(folder.join(file)).unwrap();
    (End::Status(read("status").parse().unwrap()), read("stdout"))
}

/// Runs the command that `set_up` makes on both VMs, asserts that they agree, and gives phin's run.
#[track_caller]
pub fn same_as_java(jdk: &Jdk, set_up: impl Fn(&mut Command) -> &mut Command) -> Outcome {
    let java = run(set_up(&mut Vm::HotSpot.command(jdk)));
    let mut command = phin().command(jdk);
    let outcome = run(set_up(&mut command));
    if let Some(difference) = difference(java.end, &java.stdout, &outcome) {
        panic!("on JDK {}: {command:?}\n{difference}", jdk.version());
    }
    outcome
}

fn difference(end: End, stdout: &str, got: &Outcome) -> Option<String> {
    const LINES: usize = 12;
    if got.end == end && got.stdout == stdout {
        return None;
    }
    let only_in = |label, text: &str, other: &str| -> Vec<String> {
        let lines = text.lines().filter(|line| !other.lines().any(|other| other == *line));
        lines.take(LINES).map(|line| format!("  {label} {line}")).collect()
    };
    let mut report = vec![format!("  {}; HotSpot: {end}", got.end)];
    report.extend(only_in("HotSpot:", stdout, &got.stdout));
    report.extend(only_in("phin:   ", &got.stdout, stdout));
    if let Some(line) = stdout.lines().zip(got.stdout.lines()).position(|(want, got)| want != got) {
        report.push(format!("  the first difference is in line {}", line + 1));
    }
    report.extend(got.stderr.lines().take(LINES).map(|line| format!("  stderr:  {line}")));
    Some(report.join("\n"))
}

/// The compiled classes of the fixture `FOLDER/Name`.
pub fn classes(name: &str, jdk: &Jdk) -> PathBuf {
    Fixture::load(name).unwrap().classes(jdk).unwrap()
}

/// Packs all of `classes` into `jar`, with these lines in its manifest.
pub fn pack(jdk: &Jdk, jar: &Path, manifest: &str, classes: &Path) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, manifest).unwrap();
    let mut command = Vm::clean_command(jdk.tool("jar"), jdk.root());
    run(command.arg("cfm").arg(jar).arg(file.path()).arg("-C").arg(classes).arg(".")).succeeded().unwrap();
}

/// A folder with the library that is built from `FOLDER/NAME.c`, against this JDK's headers.
pub fn c_library(jdk: &Jdk, folder: &str, name: &str) -> PathBuf {
    let (source, headers) = (fixtures(&format!("{folder}/{name}.c")), jdk.root().join("include"));
    let key = fingerprint((&headers, fs::read(&source).unwrap()));
    let build = |folder: &Path| {
        let mut command = Command::new("cc");
        command.args(["-shared", "-fPIC", "-pthread", "-I"]).arg(&headers).arg("-I").arg(headers.join("linux"));
        run(command.arg(&source).arg("-o").arg(folder.join(format!("lib{name}.so")))).succeeded().map(drop)
    };
    cached_folder(&format!("fixtures/library-{key}"), build).unwrap()
}
