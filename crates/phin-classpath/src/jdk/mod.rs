//! An installed JDK: its version, and where it keeps things.

mod search;

use std::path::{Path, PathBuf};
use std::{fs, io, ops::RangeInclusive};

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
    #[error("{} has no JAVA_VERSION line that names a version", file.display())]
    NoVersion { file: PathBuf },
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

        let file = root.join("release");
        let release = fs::read(&file).map_err(|cause| unreadable(&file, cause))?;
        let (version, feature) =
            parse_release(&String::from_utf8_lossy(&release)).ok_or(JdkError::NoVersion { file })?;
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

    /// The folder of `libjava` and its kin: the value of `sun.boot.library.path`.
    pub fn native_library_dir(&self) -> PathBuf {
        self.home.join(if self.feature == 8 { "lib/amd64" } else { "lib" })
    }
}

/// Resolves links, as `java` does for `java.home`. Windows would answer with a `\\?\` path that Java cannot use.
fn resolve(folder: &Path) -> io::Result<PathBuf> {
    if cfg!(windows) { std::path::absolute(folder) } else { folder.canonicalize() }
}

/// Finds the folder with the `release` file from the folders that people take for a JDK's home.
fn locate_root(folder: PathBuf) -> PathBuf {
    let outer = folder.parent().filter(|_| folder.ends_with("jre")).map(Path::to_path_buf);
    let candidates = [outer, Some(folder.clone()), Some(folder.join("Contents/Home")), Some(folder.join("lib/jvm"))];
    candidates.into_iter().flatten().find(|root| root.join("release").is_file()).unwrap_or(folder)
}

/// The full version and the feature release in a `release` file.
fn parse_release(text: &str) -> Option<(String, u32)> {
    let value = text.trim_start_matches('\u{feff}').lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?;
    let version = value.trim().trim_matches('"');
    let feature = version.strip_prefix("1.").unwrap_or(version).split(|c: char| !c.is_ascii_digit()).next()?;
    Some((version.to_owned(), feature.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::parse_release;

    #[test]
    fn reads_old_and_new_version_schemes() {
        for (version, feature) in [("1.8.0_452", 8), ("11.0.2", 11), ("25", 25), ("26-ea", 26)] {
            let text = format!("JAVA_VERSION_DATE=\"2025-04-15\"\r\nJAVA_VERSION=\"{version}\"\r\n");
            assert_eq!(parse_release(&text), Some((version.to_owned(), feature)));
        }
        assert_eq!(parse_release("JAVA_VERSION=\"\""), None);
    }
}
