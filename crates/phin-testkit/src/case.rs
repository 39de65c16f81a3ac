//! The cases in `fixtures/diagnosis`: small programs in several jars, which were compiled against each other's
//! other versions.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use phin_classpath::{Jdk, Source};
use serde::Deserialize;

use crate::{cached_folder, fingerprint, fixtures, javac};

/// Stands for a release that no compiler supports yet.
const FUTURE: u16 = 99;
const VERSIONS: &str = "META-INF/versions/";

/// Files by their names in a jar.
pub type Entries = BTreeMap<String, Vec<u8>>;

/// A case, as its `case.json` describes it. `fixtures/diagnosis/README.md` explains the keys.
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "see the README")]
pub struct Case {
    #[serde(skip)]
    pub name: String,
    units: Vec<Unit>,
    classpath: Vec<String>,
    pub main: String,
    jdk: u32,
    jdk_max: Option<u32>,
    pub hotspot: Option<String>,
    pub check: Option<Vec<BTreeMap<String, String>>>,
    #[serde(default)]
    pub silent: bool,
    pub explain: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
struct Unit {
    name: String,
    classpath: Vec<String>,
    release: u16,
    #[serde(default)]
    javac_args: Vec<String>,
    #[serde(default)]
    rename: BTreeMap<String, String>,
}

/// Every file in a folder or jar.
pub fn entries_of(path: &Path) -> Result<Entries> {
    let source = Source::open(path, 8)?;
    let read = |name: String| Ok((name.clone(), source.read(&name)?.unwrap_or_default().into_owned()));
    source.names_under("")?.into_iter().map(read).collect()
}

/// A jar of stored entries.
pub fn jar<N: AsRef<str>, B: AsRef<[u8]>>(entries: impl IntoIterator<Item = (N, B)>) -> Result<Vec<u8>> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in entries {
        writer.start_file(name.as_ref(), zip::write::SimpleFileOptions::default())?;
        writer.write_all(contents.as_ref())?;
    }
    Ok(writer.finish()?.into_inner())
}

impl Case {
    /// Reads the case in that folder.
    pub fn load(name: &str) -> Result<Self> {
        let text = fs::read_to_string(fixtures("diagnosis").join(name).join("case.json"))
            .with_context(|| format!("no case {name}"))?;
        Ok(Self { name: name.into(), ..serde_json::from_str(&text)? })
    }

    /// Every case, by name.
    pub fn all() -> Result<Vec<Self>> {
        let files = Source::open(fixtures("diagnosis"), 8)?.names_under("")?;
        files.iter().filter_map(|file| file.strip_suffix("/case.json")).map(Self::load).collect()
    }

    /// Whether its expectations hold on this release.
    pub fn runs_on(&self, jdk: &Jdk) -> bool {
        (self.jdk..=self.jdk_max.unwrap_or(u32::MAX)).contains(&jdk.feature())
    }

    /// Its folder of sources.
    pub fn folder(&self) -> PathBuf {
        fixtures("diagnosis").join(&self.name)
    }

    /// The folder with the jar of each unit. They are built once, by the oldest JDK from 17 on.
    pub fn jars(&self) -> Result<PathBuf> {
        let compilers = Jdk::installed().into_iter().filter(|jdk| jdk.feature() >= 17);
        let jdk = compilers.min_by_key(Jdk::feature).context("no JDK 17 or later: `cargo xtask test` installs one")?;
        let name =
            format!("fixtures/diagnosis/{}-{}", self.name, fingerprint((entries_of(&self.folder())?, jdk.version())));
        cached_folder(&name, |out| {
            self.units.iter().try_for_each(|unit| unit.build(&jdk, &self.folder().join("src").join(&unit.name), out))
        })
    }

    /// The class path that it runs with.
    pub fn class_path(&self) -> Result<OsString> {
        Ok(env::join_paths(jars_in(&self.jars()?, &self.classpath))?)
    }
}

fn jars_in<'a>(folder: &'a Path, units: &'a [String]) -> impl Iterator<Item = PathBuf> + 'a {
    units.iter().map(|unit| folder.join(format!("{unit}.jar")))
}

impl Unit {
    fn build(&self, jdk: &Jdk, sources: &Path, out: &Path) -> Result<()> {
        let (mut entries, classes) = (entries_of(sources)?, tempfile::tempdir()?);
        // The base comes first, under the empty name, and then each folder of a multi-release jar.
        let mut by_version = BTreeMap::<String, Vec<PathBuf>>::new();
        for name in entries.keys().filter(|name| name.ends_with(".java")) {
            let version = name.strip_prefix(VERSIONS).and_then(|rest| rest.split('/').next());
            by_version.entry(version.unwrap_or_default().into()).or_default().push(sources.join(name));
        }
        entries.retain(|name, _| !name.ends_with(".java"));
        let class_path =
            env::join_paths(std::iter::once(classes.path().join("base")).chain(jars_in(out, &self.classpath)))?;
        for (version, files) in by_version {
            let (release, prefix, folder, options) = match version.parse() {
                Ok(release) => (release, format!("{VERSIONS}{version}/"), classes.path().join(&version), &[][..]),
                Err(_) => (self.release, String::new(), classes.path().join("base"), &self.javac_args[..]),
            };
            let mut arguments: Vec<OsString> = options.iter().map(Into::into).collect();
            if !options.iter().any(|option| option == "-source") {
                arguments.push(format!("--release={}", if release == FUTURE { 17 } else { release }).into());
            }
            arguments.extend(["-implicit:none".into(), "-cp".into(), class_path.clone()]);
            javac(jdk, &folder, arguments.into_iter().chain(files.into_iter().map(Into::into)))?;
            for (name, mut bytes) in entries_of(&folder)? {
                if release == FUTURE {
                    bytes[6..8].copy_from_slice(&(44 + FUTURE).to_be_bytes());
                }
                entries.insert(format!("{prefix}{name}"), bytes);
            }
        }
        for (old, new) in &self.rename {
            let bytes = entries.remove(old).with_context(|| format!("{} has no {old}", self.name))?;
            entries.insert(new.clone(), bytes);
        }
        Ok(fs::write(out.join(format!("{}.jar", self.name)), jar(entries)?)?)
    }
}
