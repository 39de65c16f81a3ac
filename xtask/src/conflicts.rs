//! `cargo xtask conflicts`: `phin check` on releases from Maven Central, with HotSpot's run as the oracle.
//!
//! Each program is checked twice: with the dependencies that its library asks for, and with one of them replaced by an
//! older release or left out, as happens when a build mediates versions.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use phin_classpath::Jdk;
use phin_testkit::{End, Outcome, Vm, cached_folder, fingerprint, fixtures, javac, run};
use pico_args::Arguments;
use serde_json::Value;

use crate::maven;
use crate::selection::Selection;

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// A program in `fixtures/conflicts`, its libraries, and the change: coordinates to put in, or a jar to leave out.
const CONFLICTS: &[(&str, &[&str], &str)] = &[
    ("Archiving", &["org.apache.commons:commons-compress:1.27.1"], "commons-io:commons-io:2.11.0"),
    ("Beans", &["org.springframework:spring-context:5.3.31"], "org.springframework:spring-core:4.3.30.RELEASE"),
    ("Caching", &["com.google.guava:guava:32.1.3-jre"], "failureaccess"),
    ("Escaping", &["org.apache.commons:commons-text:1.12.0"], "org.apache.commons:commons-lang3:3.8.1"),
    ("HttpClient", &["org.apache.httpcomponents:httpclient:4.5.13"], "org.apache.httpcomponents:httpcore:4.3.3"),
    ("Injection", &["com.google.inject:guice:5.1.0"], "com.google.guava:guava:19.0"),
    ("Json", &["com.fasterxml.jackson.core:jackson-databind:2.15.2"], "com.fasterxml.jackson.core:jackson-core:2.12.7"),
    ("Logging", &["ch.qos.logback:logback-classic:1.4.14"], "ch.qos.logback:logback-core:1.2.12"),
    ("OkHttp", &["com.squareup.okhttp3:okhttp:4.9.3"], "org.jetbrains.kotlin:kotlin-stdlib:1.2.71"),
    ("Proxying", &["cglib:cglib:3.3.0"], "asm:asm:3.3.1"),
    ("Tokens", &["io.jsonwebtoken:jjwt:0.9.1", "javax.xml.bind:jaxb-api:2.3.1"], "jaxb-api"),
    ("Yaml", &["com.fasterxml.jackson.dataformat:jackson-dataformat-yaml:2.15.2"], "org.yaml:snakeyaml:1.26"),
];

pub fn main(arguments: Arguments) -> Result<bool> {
    let selection = Selection::parse(arguments)?;
    let (vm, jdks) = (selection.vm()?, selection.jdks(&[17])?);
    println!("{:<11} {:>3} {:>15} {:>17}  thrown on HotSpot", "", "JDK", "errors if sound", "errors if changed");
    let mut verdicts = Vec::new();
    for &(name, libraries, change) in CONFLICTS.iter().filter(|conflict| selection.includes(conflict.0)) {
        for jdk in &jdks {
            let (row, passed) = compare(&vm, jdk, name, libraries, change)
                .unwrap_or_else(|error| (format!("FAILED: {error:#}"), false));
            println!("{name:<11} {:>3} {row}", jdk.feature());
            verdicts.push(passed);
        }
    }
    Ok(!verdicts.is_empty() && verdicts.iter().all(|&passed| passed))
}

fn jars_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut jars = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    jars.sort();
    Ok(jars)
}

/// Passes if the error that HotSpot throws is reported once the library is changed, and not before.
fn compare(vm: &Vm, jdk: &Jdk, name: &str, libraries: &[&str], change: &str) -> Result<(String, bool)> {
    let sound = jars_in(&maven::fetch(libraries)?)?;
    let mut changed = if change.contains(':') { jars_in(&maven::fetch(&[change])?)? } else { Vec::new() };
    let replaced = format!("{}.jar", change.split(':').nth(1).unwrap_or(change));
    changed.retain(|jar| jar.ends_with(&replaced));
    changed.extend(sound.iter().filter(|jar| !jar.ends_with(&replaced)).cloned());

    let source = fixtures("conflicts").join(format!("{name}.java"));
    let key = fingerprint((std::fs::read(&source)?, libraries, jdk.version()));
    let compile = |out: &Path| javac(jdk, out, ["-cp".into(), env::join_paths(&sound)?, source.into_os_string()]);
    let classes = cached_folder(&format!("conflicts/{name}-{key}"), compile)?;
    let [sound, changed] = [&sound, &changed].map(|jars| env::join_paths(std::iter::once(&classes).chain(jars)));
    let (sound, changed) = (sound?, changed?);

    let java = |class_path| run(Vm::HotSpot.command(jdk).arg("-cp").arg(class_path).arg(name), TIME_LIMIT);
    java(&sound)?.succeeded().context("with its own dependencies")?;
    let failure = java(&changed)?;
    let (before, after) = (errors(vm, jdk, name, &sound)?, errors(vm, jdk, name, &changed)?);
    let found = after.iter().find(|error| !before.contains(error) && is_thrown(&failure, error));
    let verdict = found.cloned().unwrap_or_else(|| format!("MISSED:\n{}", failure.last_words()));
    Ok((format!("{:>15} {:>17}  {verdict}", before.len(), after.len()), found.is_some()))
}

fn is_thrown(outcome: &Outcome, error: &str) -> bool {
    outcome.stderr.lines().any(|line| line.ends_with(error))
}

/// Each error that `phin check` reports, as the Java error's simple name and message.
fn errors(vm: &Vm, jdk: &Jdk, main: &str, class_path: &OsString) -> Result<Vec<String>> {
    let outcome =
        run(vm.command(jdk).args(["check", "--format=json", "--main", main, "-cp"]).arg(class_path), TIME_LIMIT)?;
    ensure!(matches!(outcome.end, End::Status(0 | 1)), "it could not check:\n{}", outcome.last_words());
    let report: Value = serde_json::from_str(&outcome.stdout)?;
    let text = |finding: &Value, key: &str| finding[key].as_str().unwrap_or_default().to_owned();
    let errors = report["findings"].as_array().into_iter().flatten().filter(|finding| finding["severity"] == "error");
    let mut errors: Vec<_> =
        errors.map(|finding| format!("{}: {}", text(finding, "error"), text(finding, "message"))).collect();
    errors.sort();
    errors.dedup();
    Ok(errors)
}
