//! Java programs in `fixtures/`. `fixtures/README.md` describes them.

use std::ffi::OsStr;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use phin_classpath::{Jdk, Source};

use crate::{Vm, cached_folder, fingerprint, fixtures, run};

/// A program of one source file.
#[derive(Clone, Debug)]
pub struct Fixture {
    /// Its folder in `fixtures/`.
    pub folder: String,
    /// Its main class.
    pub name: String,
    text: String,
    releases: RangeInclusive<u32>,
}

impl Fixture {
    /// Reads the fixture `FOLDER/Name`.
    pub fn load(path: &str) -> Result<Self> {
        let (folder, name) = path.rsplit_once('/').context("a fixture is named FOLDER/Name")?;
        let text =
            fs::read_to_string(fixtures(&format!("{path}.java"))).with_context(|| format!("no fixture {path}"))?;
        let range = directive(&text, "jdk").unwrap_or("17");
        let (first, last) = range.split_once(" to ").unwrap_or((range, "999"));
        let release = |number: &str| number.parse().with_context(|| format!("{path}: `// jdk:` takes N or N to M"));
        Ok(Self { folder: folder.into(), name: name.into(), releases: release(first)?..=release(last)?, text })
    }

    /// Every fixture in `folder`, by name.
    pub fn all(folder: &str) -> Result<Vec<Self>> {
        let names = Source::open(fixtures(folder), 8)?.names_under("")?;
        let stems = names.iter().filter_map(|name| name.strip_suffix(".java")).filter(|stem| !stem.contains('/'));
        stems.map(|stem| Self::load(&format!("{folder}/{stem}"))).collect()
    }

    /// Its source file.
    pub fn path(&self) -> PathBuf {
        fixtures(&format!("{}/{}.java", self.folder, self.name))
    }

    /// The releases that it is written for.
    pub fn releases(&self) -> &RangeInclusive<u32> {
        &self.releases
    }

    /// Whether it is written for this release.
    pub fn runs_on(&self, jdk: &Jdk) -> bool {
        self.releases.contains(&jdk.feature())
    }

    /// Changes whenever this program or the JDK does.
    pub fn fingerprint(&self, jdk: &Jdk) -> Result<String> {
        Ok(fingerprint((surroundings(jdk)?, &self.text)))
    }

    /// The folder of its classes. A folder's fixtures are compiled together, once for each JDK.
    pub fn classes(&self, jdk: &Jdk) -> Result<PathBuf> {
        let mut siblings = Self::all(&self.folder)?;
        siblings.retain(|fixture| fixture.runs_on(jdk));
        let key = fingerprint((surroundings(jdk)?, siblings.iter().map(|f| &f.text).collect::<Vec<_>>()));
        cached_folder(&format!("fixtures/{}-{}-{key}", self.folder, jdk.feature()), |out| {
            let sources = siblings.iter().map(Self::path);
            let options = siblings.iter().filter_map(|fixture| directive(&fixture.text, "javac")).map(PathBuf::from);
            javac(jdk, out, options.chain(["-sourcepath".into(), fixtures("support")]).chain(sources))
        })
    }

    /// The command that runs it, with `options` before its own flags.
    pub fn command(&self, vm: &Vm, jdk: &Jdk, options: &[&str]) -> Result<Command> {
        let classes = self.classes(jdk)?;
        let mut command = vm.command(jdk);
        command.args(options).args(directive(&self.text, "flags").unwrap_or_default().split_whitespace());
        command.arg("-cp").arg(&classes).arg(&self.name).current_dir(classes);
        Ok(command)
    }
}

/// Changes whenever the JDK or the classes that any fixture may use do.
fn surroundings(jdk: &Jdk) -> Result<String> {
    let support: Vec<_> = sources_in(&fixtures("support"))?.iter().map(fs::read).collect::<Result<_, _>>()?;
    Ok(fingerprint((jdk.root(), jdk.version(), support)))
}

/// The value of a `// name: value` line at the top of a source file.
fn directive<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut comments = text.lines().map_while(|line| line.strip_prefix("// "));
    comments.find_map(|comment| comment.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
}

/// The Java source files anywhere below `folder`, by name.
pub fn sources_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let names = Source::open(folder, 8)?.names_under("")?;
    Ok(names.iter().filter(|name| name.ends_with(".java")).map(|name| folder.join(name)).collect())
}

/// Compiles into `out` with the JDK's own compiler.
pub fn javac(jdk: &Jdk, out: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
    let mut command = Vm::clean_command(jdk.tool("javac"), jdk.root());
    // A compilation this short is over before the optimizing compiler pays for itself.
    command.args([
        "-J-XX:TieredStopAtLevel=1",
        "-J-XX:+UseSerialGC",
        "-encoding",
        "UTF-8",
        "-nowarn",
        "-proc:none",
        "-d",
    ]);
    run(command.arg(out).args(arguments), Duration::from_secs(300))?.succeeded().context("javac failed").map(drop)
}
