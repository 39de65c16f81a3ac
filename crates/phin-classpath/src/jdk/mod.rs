//! An installed JDK: its version, and where it keeps things.

mod search;

use std::path::{Path, PathBuf};
use std::{fs, io, ops::RangeInclusive};

use crate::Source;

/// An installed JDK or JRE of a supported version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jdk {
    root: PathBuf,
    home: PathBuf,
    version: String,
    feature: u32,
}

/// Why there is no JDK to use.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)] // The messages say what each variant and field is.
pub enum JdkError {
    #[error("no JDK found: install one (17 or 25, say), then set JAVA_HOME or pass --jdk")]
    NotFound,
    #[error("{} is not a JDK: cannot read {}: {cause}", root.display(), file.display())]
    Unreadable { root: PathBuf, file: PathBuf, cause: io::Error },
    #[error("{} is not a JDK: it has no `release` file that names a JAVA_VERSION", root.display())]
    NoVersion { root: PathBuf },
    #[error(
        "{} is JDK {version}, and phin supports {} to {}: pass --jdk or set JAVA_HOME to one of those",
        root.display(), Jdk::SUPPORTED.start(), Jdk::SUPPORTED.end()
    )]
    Unsupported { root: PathBuf, version: String },
    #[error("{0} (from JAVA_HOME)")]
    FromJavaHome(Box<JdkError>),
}

impl Jdk {
    /// The feature releases whose class libraries phin reads.
    pub const SUPPORTED: RangeInclusive<u32> = 8..=25;

    /// Opens the JDK installed in `folder`. JDK 8's inner `jre` folder and a macOS bundle are accepted too.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, JdkError> {
        let folder = folder.as_ref();
        let unreadable = |file: &Path, cause| JdkError::Unreadable { root: folder.into(), file: file.into(), cause };
        let root = locate_root(resolve(folder).map_err(|cause| unreadable(folder, cause))?);

        let version = read_version(&root).ok_or_else(|| JdkError::NoVersion { root: folder.into() })?;
        let feature = feature_of(&version).ok_or_else(|| JdkError::NoVersion { root: folder.into() })?;
        if !Self::SUPPORTED.contains(&feature) {
            return Err(JdkError::Unsupported { root, version });
        }

        let home = if feature == 8 && root.join("jre").is_dir() { root.join("jre") } else { root.clone() };
        let jdk = Self { root, home, version, feature };
        let classes = jdk.jimage_path().unwrap_or_else(|| jdk.home.join("lib/rt.jar"));
        fs::metadata(&classes).map_err(|cause| unreadable(&classes, cause))?;
        Ok(jdk)
    }

    /// The folder that `JAVA_HOME` names, with `bin` and `release` in it.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The value of `java.home`: the root, or the `jre` folder of a JDK 8.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The full version, such as `17.0.15` or `1.8.0_452`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The feature release, such as 8 or 17.
    pub fn feature(&self) -> u32 {
        self.feature
    }

    /// The path of one of the JDK's own programs, such as `java` or `javac`.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(format!("{name}{}", std::env::consts::EXE_SUFFIX))
    }

    /// The runtime image, which JDK 8 does not have.
    pub fn jimage_path(&self) -> Option<PathBuf> {
        (self.feature >= 9).then(|| self.home.join("lib/modules"))
    }

    /// JDK 8's default `java.ext.dirs`. Later releases have no extension folders.
    pub fn extension_dirs(&self) -> Vec<PathBuf> {
        if self.feature == 8 {
            vec![self.home.join("lib/ext"), "/usr/java/packages/lib/ext".into()]
        } else {
            Vec::new()
        }
    }

    /// The folder of `libjava` and its kin: the value of `sun.boot.library.path`.
    pub fn native_library_dir(&self) -> PathBuf {
        self.home.join(if self.feature == 8 { "lib/amd64" } else { "lib" })
    }
}

/// Resolves links, as `java` does for `java.home`. Windows would answer with a `\\?\` path that Java cannot use.
fn resolve(folder: &Path) -> io::Result<PathBuf> {
    if cfg!(windows) { std::path::absolute(folder) } else { folder.canonicalize() }
}

/// Finds the JDK's root from the folders that people take for its home.
fn locate_root(folder: PathBuf) -> PathBuf {
    let outer = folder.parent().filter(|_| folder.ends_with("jre")).map(Path::to_path_buf);
    let candidates = [outer, Some(folder.clone()), Some(folder.join("Contents/Home")), Some(folder.join("lib/jvm"))];
    let is_root = |root: &PathBuf| ["release"].iter().chain(VERSIONED_JARS).any(|file| root.join(file).is_file());
    candidates.into_iter().flatten().find(is_root).unwrap_or(folder)
}

/// Jars whose manifest has the JDK's version, for the builds of 8 and 11 that come without a `release` file.
const VERSIONED_JARS: &[&str] = &["lib/jrt-fs.jar", "jre/lib/rt.jar", "lib/rt.jar"];

fn read_version(root: &Path) -> Option<String> {
    if let Ok(release) = fs::read(root.join("release")) {
        return version_in_release(&String::from_utf8_lossy(&release)).map(str::to_owned);
    }
    let jar = VERSIONED_JARS.iter().find_map(|jar| Source::open(root.join(jar), 8).ok())?;
    jar.manifest()?.get("Implementation-Version").map(str::to_owned)
}

fn version_in_release(text: &str) -> Option<&str> {
    let value = text.trim_start_matches('\u{feff}').lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?;
    Some(value.trim().trim_matches('"'))
}

fn feature_of(version: &str) -> Option<u32> {
    version.strip_prefix("1.").unwrap_or(version).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::{feature_of, version_in_release};

    #[test]
    fn reads_old_and_new_version_schemes() {
        for (version, feature) in [("1.8.0_452", 8), ("11.0.2", 11), ("25", 25), ("26-ea", 26)] {
            let text = format!("JAVA_VERSION_DATE=\"2025-04-15\"\r\nJAVA_VERSION=\"{version}\"\r\n");
            assert_eq!(version_in_release(&text), Some(version));
            assert_eq!(feature_of(version), Some(feature));
        }
        assert_eq!(feature_of(""), None);
    }
}
