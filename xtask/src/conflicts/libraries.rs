//! Small programs on one library each, from `fixtures/conflicts`.
//!
//! Each program is checked twice: with the dependencies that its library asks for, and with one of them replaced by an
//! older release or left out, as happens when a build mediates versions.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use phin_classpath::Jdk;
use phin_testkit::{Outcome, Vm, cached_folder, fingerprint, fixtures, javac, run};

use super::{TIME_LIMIT, as_thrown};
use crate::maven;
use crate::selection::Selection;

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

/// Whether each comparison has passed.
pub fn compare_all(vm: &Vm, jdks: &[Jdk], selection: &Selection) -> Vec<bool> {
    println!("{:<11} {:>3} {:>15} {:>17}  thrown on HotSpot", "", "JDK", "errors if sound", "errors if changed");
    let mut verdicts = Vec::new();
    for &(name, libraries, change) in CONFLICTS.iter().filter(|conflict| selection.includes(conflict.0)) {
        for jdk in jdks {
            let (row, passed) =
                compare(vm, jdk, name, libraries, change).unwrap_or_else(|error| (format!("FAILED: {error:#}"), false));
            println!("{name:<11} {:>3} {row}", jdk.feature());
            verdicts.push(passed);
        }
    }
    verdicts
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
    let errors = |class_path| {
        anyhow::Ok(super::errors(vm, jdk, name, class_path)?.iter().map(as_thrown).collect::<BTreeSet<_>>())
    };
    let (before, after) = (errors(&sound)?, errors(&changed)?);
    let found = after.iter().find(|error| !before.contains(*error) && is_thrown(&failure, error));
    let verdict = found.cloned().unwrap_or_else(|| format!("MISSED:\n{}", failure.last_words()));
    Ok((format!("{:>15} {:>17}  {verdict}", before.len(), after.len()), found.is_some()))
}

fn is_thrown(outcome: &Outcome, error: &str) -> bool {
    outcome.stderr.lines().any(|line| line.ends_with(error))
}
