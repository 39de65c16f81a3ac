//! Where JDKs are looked for.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{Jdk, JdkError};

/// Folders whose children are JDKs. `~/` is the user's home.
const USUAL_PLACES: &[&str] = &[
    "/usr/lib/jvm",
    "/usr/lib64/jvm",
    "/usr/java",
    "/opt/java",
    "/Library/Java/JavaVirtualMachines",
    "~/Library/Java/JavaVirtualMachines",
    "~/.sdkman/candidates/java",
    "~/.jdks",
    "C:/Program Files/Java",
    "C:/Program Files/Eclipse Adoptium",
];

impl Jdk {
    /// The JDK to use: `explicit`, else `JAVA_HOME`, else that of the `java` on `PATH`, else the newest in the usual
    /// places. One that the user named is never silently replaced by another.
    pub fn find(explicit: Option<&Path>) -> Result<Self, JdkError> {
        if let Some(folder) = explicit {
            return Self::open(folder);
        }
        if let Some(folder) = java_home() {
            return Self::open(folder).map_err(|error| JdkError::FromJavaHome(Box::new(error)));
        }
        let mut unsupported = None;
        let mut open = |folder: PathBuf| match Self::open(folder) {
            Err(error @ JdkError::Unsupported { .. }) => {
                unsupported.get_or_insert(error);
                None
            }
            result => result.ok(),
        };
        let found = on_path().into_iter().find_map(&mut open);
        let found = found.or_else(|| in_usual_places().filter_map(&mut open).max_by_key(Self::feature));
        found.ok_or_else(|| unsupported.unwrap_or(JdkError::NotFound))
    }

    /// One JDK of each supported release on this machine, oldest first, for tests and benchmarks.
    ///
    /// Besides the places of [`Jdk::find`], this looks in a `jdks` folder above the running program, which is where
    /// `cargo xtask` installs them. `PHIN_JDKS`, a list of homes in the form of `PATH`, replaces the search.
    ///
    /// # Panics
    /// If `PHIN_JDKS` names a folder that is not a supported JDK, so that a typing error cannot skip tests.
    pub fn installed() -> Vec<Self> {
        let mut jdks: Vec<Self> = match env::var_os("PHIN_JDKS").filter(|list| !list.is_empty()) {
            Some(list) => env::split_paths(&list)
                .map(|folder| Self::open(folder).unwrap_or_else(|error| panic!("PHIN_JDKS: {error}")))
                .collect(),
            None => (java_home().into_iter().chain(on_path()).chain(in_usual_places()).chain(in_target_folder()))
                .filter_map(|folder| Self::open(folder).ok())
                .collect(),
        };
        // Tests compile their fixtures, so a full JDK wins over a JRE of the same release.
        jdks.sort_by_key(|jdk| (jdk.feature, !jdk.tool("javac").is_file()));
        jdks.dedup_by_key(|jdk| jdk.feature);
        jdks
    }
}

fn java_home() -> Option<PathBuf> {
    env::var_os("JAVA_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// The folder above the `bin` of each `java` on `PATH`, with links such as Debian's alternatives followed.
fn on_path() -> Vec<PathBuf> {
    let program = format!("java{}", env::consts::EXE_SUFFIX);
    let programs = |list| env::split_paths(&list).map(|folder| folder.join(&program)).collect::<Vec<_>>();
    (env::var_os("PATH").map(programs).unwrap_or_default().into_iter())
        .filter(|java| java.is_file())
        .filter_map(|java| Some(super::resolve(&java).ok()?.parent()?.parent()?.to_path_buf()))
        .collect()
}

fn in_usual_places() -> impl Iterator<Item = PathBuf> {
    let expand = |place: &&str| match place.strip_prefix("~/") {
        Some(rest) => env::home_dir().map(|home| home.join(rest)),
        None => Some(PathBuf::from(place)),
    };
    USUAL_PLACES.iter().filter_map(expand).flat_map(|place| children(&place))
}

/// A test binary is in `target/PROFILE/deps`, three levels below the parent of `target/jdks`.
fn in_target_folder() -> Vec<PathBuf> {
    let program = env::current_exe().unwrap_or_default();
    program.ancestors().skip(1).take(3).flat_map(|folder| children(&folder.join("jdks"))).collect()
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut children: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    children.sort();
    children
}
