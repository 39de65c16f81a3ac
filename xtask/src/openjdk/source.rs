//! OpenJDK's tests, from Debian's source package. They stay under `target/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use phin_testkit::{cached_folder, fixtures};

use super::{SUITES, Suite};
use crate::shell::check;

/// The folder that holds `test/`.
pub fn tests() -> Result<PathBuf> {
    cached_folder("openjdk/source", |folder| {
        eprintln!("Fetching Debian's openjdk-17 source package");
        let scratch = tempfile::tempdir()?;
        let mut tar = Command::new("tar");
        tar.args(["--extract", "--strip-components=1", "--wildcards", "--no-wildcards-match-slash", "--file"]);
        tar.arg(download(scratch.path())?).args(["*/test/lib", "*/test/jdk", "*/test/hotspot/jtreg"]);
        check(tar.current_dir(folder))?;
        SUITES.iter().try_for_each(|suite| replace_properties_class(suite, folder))
    })
}

/// Downloads the upstream archive. apt gets lists of its own, so the machine's configuration stays as it is.
fn download(scratch: &Path) -> Result<PathBuf> {
    let mut targets = Command::new("apt-get");
    targets.args([
        "indextargets",
        "--no-release-info",
        "--format=deb-src $(REPO_URI) $(RELEASE) main",
        "Component: main",
    ]);
    let targets = String::from_utf8(targets.output().context("this task needs Debian's apt-get")?.stdout)?;
    let mut sources: Vec<&str> = targets.lines().filter(|line| line.contains("/debian")).collect();
    sources.sort_unstable();
    sources.dedup();
    fs::write(scratch.join("sources.list"), sources.join("\n"))?;
    fs::create_dir_all(scratch.join("lists/partial"))?;

    let apt_get = |arguments: &[&str]| {
        let mut command = Command::new("apt-get");
        for (setting, name) in [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "lists/partial"),
            ("State::Lists", "lists"),
            ("Cache", ""),
        ] {
            command.arg(format!("-oDir::{setting}={}", scratch.join(name).display()));
        }
        check(command.arg("-qq").args(arguments).current_dir(scratch))
    };
    apt_get(&["update"])?;
    apt_get(&["source", "--download-only", "openjdk-17"])?;
    let mut files = fs::read_dir(scratch)?.flatten().map(|entry| entry.path());
    files.find(|path| path.to_string_lossy().contains(".orig.tar.")).context("the package has no upstream archive")
}

/// The stock class that describes the VM to jtreg needs HotSpot's WhiteBox.
fn replace_properties_class(suite: &Suite, tests: &Path) -> Result<()> {
    let root = tests.join(suite.root).join("TEST.ROOT");
    let unfolded = fs::read_to_string(&root)?.replace("\\\n", "");
    let ours = format!("requires.extraPropDefns={}\n", fixtures("openjdk/VmProperties.java").display());
    let others = unfolded.lines().filter(|line| !line.starts_with("requires.extraPropDefns"));
    Ok(fs::write(root, others.chain([&*ours]).collect::<Vec<_>>().join("\n"))?)
}
