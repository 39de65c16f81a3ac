//! Pinned releases from Maven Central, kept under `target/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use phin_testkit::{cached_folder, fingerprint, target};

use crate::{install, shell};

const COPY_DEPENDENCIES: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies";

/// The option that keeps Maven's downloads out of the user's own repository.
pub fn repository_option() -> String {
    format!("-Dmaven.repo.local={}", target("maven/repository").display())
}

/// Runs the machine's Maven on the project in `folder`.
pub fn build(folder: &Path, goals: &[&str]) -> Result<()> {
    install::program("mvn", "maven")?;
    let mut maven = Command::new("mvn");
    shell::check(maven.args(["--batch-mode", "--quiet", &repository_option()]).args(goals).current_dir(folder))
}

/// A folder with `artifacts` (`group:name:version[:classifier[:type]]`) and all that they need at run time.
pub fn fetch(artifacts: &[&str]) -> Result<PathBuf> {
    cached_folder(&format!("maven/{}", fingerprint(artifacts)), |folder| {
        if artifacts.is_empty() {
            return Ok(());
        }
        eprintln!("Fetching {}", artifacts.join(", "));
        let dependencies =
            artifacts.iter().map(|artifact| element("dependency", artifact, "")).collect::<Result<String>>()?;
        let project = tempfile::tempdir()?;
        fs::write(project.path().join("pom.xml"), pom(&format!("<dependencies>{dependencies}</dependencies>")))?;
        let output = format!("-DoutputDirectory={}", folder.display());
        build(project.path(), &[COPY_DEPENDENCIES, "-DincludeScope=runtime", "-Dmdep.stripVersion", &output])
    })
}

/// A project with this `body`.
pub fn pom(body: &str) -> String {
    let identity = "<groupId>phin</groupId><artifactId>fetch</artifactId><version>1</version>";
    format!("<project><modelVersion>4.0.0</modelVersion>{identity}{body}</project>")
}

/// The element `name` for an artifact, with `more` elements inside it.
pub fn element(name: &str, artifact: &str, more: &str) -> Result<String> {
    let tags = ["groupId", "artifactId", "version", "classifier", "type"];
    if !(2..=tags.len()).contains(&artifact.split(':').count()) {
        bail!("{artifact} is not group:name[:version[:classifier[:type]]]");
    }
    let elements: String =
        tags.iter().zip(artifact.split(':')).map(|(tag, text)| format!("<{tag}>{text}</{tag}>")).collect();
    Ok(format!("<{name}>{elements}{more}</{name}>"))
}
