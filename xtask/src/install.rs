//! Finding what the tasks need, and installing it when it is missing.

use std::path::Path;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use phin_classpath::Jdk;
use phin_testkit::{SPARE_JDK, spare_jdk, target};

use crate::shell::{check, is_on_path};

/// The installed JDKs that can compile the fixtures.
fn full_jdks() -> impl DoubleEndedIterator<Item = Jdk> {
    Jdk::installed().into_iter().filter(|jdk| jdk.tool("javac").is_file())
}

/// The newest JDK, which is 17 or later.
pub fn newest_jdk() -> Result<Jdk> {
    match full_jdks().rfind(|jdk| jdk.feature() >= 17) {
        Some(jdk) => Ok(jdk),
        None => jdk(25).or_else(|_| jdk(21)).or_else(|_| jdk(17)),
    }
}

/// The JDK of a release: one that is installed, else conda-forge's in `target/jdks`, else the distribution's.
pub fn jdk(release: u32) -> Result<Jdk> {
    let find = || full_jdks().find(|jdk| jdk.feature() == release);
    if find().is_none() && is_on_path("micromamba") {
        conda_jdk(release, &target(&format!("jdks/{release}")));
    }
    if find().is_none() {
        debian_package(&format!("openjdk-{release}-jdk-headless"))?;
    }
    find().with_context(|| format!("JDK {release} is installed but not found: is it missing from PHIN_JDKS?"))
}

/// Whether there is a JDK for the fixtures that only old releases can run. If none is installed, JDK 8 goes where only
/// those fixtures look, so that the other tests do not all run once more.
pub fn has_old_jdk() -> bool {
    let is_there = || full_jdks().any(|jdk| jdk.feature() <= 11) || spare_jdk().is_some();
    if !is_there() && is_on_path("micromamba") {
        conda_jdk(8, &target(SPARE_JDK));
    }
    is_there()
}

fn conda_jdk(release: u32, folder: &Path) {
    eprintln!("No JDK {release} found: installing one into {} with micromamba", folder.display());
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge", "--prefix"]);
    if let Err(error) = check(micromamba.arg(folder).arg(format!("openjdk={release}"))) {
        eprintln!("{error:#}");
    }
}

/// Gradle: the one on `PATH`, else conda-forge's in `target/gradle`. Debian's is too old for the plugin.
pub fn gradle() -> Result<PathBuf> {
    let folder = target("gradle/conda");
    if is_on_path("gradle") {
        return Ok("gradle".into());
    }
    if !folder.exists() {
        ensure!(is_on_path("micromamba"), "install Gradle 7.4 or later, then run this again");
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge", "--no-deps"]);
        check(micromamba.arg("--prefix").arg(&folder).arg("gradle"))?;
    }
    Ok(folder.join("bin/gradle"))
}

/// Makes sure that `program` is on `PATH`.
pub fn program(program: &str, package: &str) -> Result<()> {
    if is_on_path(program) { Ok(()) } else { debian_package(package) }
}

pub fn is_root() -> Result<bool> {
    Ok(Command::new("id").arg("-u").output()?.stdout == b"0\n")
}

fn debian_package(package: &str) -> Result<()> {
    let advice = || format!("cannot install {package}: install it yourself, then run this again");
    ensure!(is_on_path("apt-get"), advice());
    eprintln!("Installing {package} with apt-get");
    let is_root = is_root()?;
    let apt_get = |arguments: &[&str]| {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        check(command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes"]).args(arguments))
    };
    // One unreachable repository fails the update, and need not be the one with this package.
    let _ = apt_get(&["update"]);
    apt_get(&["install", "--no-install-recommends", package]).with_context(advice)
}
