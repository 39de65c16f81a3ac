//! `cargo xtask plugins`: builds the Maven and Gradle plugins, and tries each on the project in `fixtures/plugins`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use phin_classpath::Jdk;
use phin_testkit::{End, Vm, entries_of, fixtures, run, target, workspace};

use crate::{install, maven, shell};

const TIME_LIMIT: Duration = Duration::from_secs(900);

/// A property that pins a version, and what the build must then say. Only the first passes.
const TRIALS: [(&str, &[&str]); 3] = [
    ("io=2.16.1", &["against JDK 17", "0 errors"]),
    (
        "io=2.11.0",
        &[
            "built for commons-io:commons-io 2.16.1",
            "2.11.0, through org.apache.commons:commons-compress:1.27.1",
            "change:",
        ],
    ),
    ("jackson=2.12.7", &["0 errors", "built for com.fasterxml.jackson.core:jackson-core 2.15.2", "change:"]),
];

/// A copy of `folder` under `target`, so that no build writes among the sources.
fn copy(folder: &Path, name: &str) -> Result<PathBuf> {
    let copy = target(name);
    if copy.exists() {
        fs::remove_dir_all(&copy)?;
    }
    for (file, bytes) in entries_of(folder)? {
        let path = copy.join(file);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, bytes)?;
    }
    Ok(copy)
}

fn gradle(folder: &Path, jdk: &Jdk) -> Result<Command> {
    let mut gradle = Command::new(install::gradle()?);
    gradle.args(["--no-daemon", "--console=plain", &maven::repository_option()]).current_dir(folder);
    gradle.env("GRADLE_USER_HOME", target("gradle/home")).env("JAVA_HOME", jdk.root());
    Ok(gradle)
}

/// Builds both plugins into xtask's Maven repository, and gives their folder there.
pub fn install() -> Result<PathBuf> {
    let plugins = copy(&workspace().join("plugins"), "plugins/sources")?;
    maven::build(&plugins.join("maven"), &["install"])?;
    shell::check(gradle(&plugins.join("gradle"), &install::jdk(17)?)?.args(["--quiet", "publishToMavenLocal"]))?;
    Ok(target("maven/repository/dev/phin"))
}

pub fn main(vm: &Vm) -> Result<()> {
    let Vm::Phin(phin) = vm else { bail!("the plugins need a build of phin") };
    install()?;
    let (project, jdk) = (copy(&fixtures("plugins"), "plugins/my shop")?, install::jdk(17)?);
    let executable = format!("phin.executable={}", fs::canonicalize(phin)?.display());
    for (position, (pin, facts)) in TRIALS.into_iter().enumerate() {
        let mut maven = Command::new("mvn");
        maven.args(["--batch-mode", &maven::repository_option(), "compile", "phin:check", "process-test-classes"]);
        maven.args(["-D", pin, "-D", &executable]).current_dir(&project).env("JAVA_HOME", jdk.root());
        let mut gradle = gradle(&project, &jdk)?;
        gradle.args(["--configuration-cache", "phinCheck", "phinCheckTests", "-P", pin, "-P", &executable]);
        for (tool, mut command) in [("Maven", maven), ("Gradle", gradle)] {
            let outcome = run(&mut command, TIME_LIMIT)?;
            let output = outcome.stdout + &outcome.stderr;
            let is_right = (outcome.end == End::Status(0)) == (position == 0);
            ensure!(is_right && facts.iter().all(|fact| output.contains(fact)), "{tool} with {pin}:\n{output}");
            println!("{tool} with {pin} {}, as it should", if position == 0 { "passes" } else { "fails" });
        }
    }
    Ok(())
}
