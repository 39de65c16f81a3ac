//! Class path wildcards: `lib/*` stands for the jars in `lib`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Splits a class path and replaces each wildcard with its jars. A wildcard with no jars stays, as under `java`.
///
/// The jars come in the order that the file system lists them, which is `java`'s, because order decides which copy of
/// a class wins.
pub fn expand_wildcards(class_path: impl AsRef<OsStr>) -> Vec<PathBuf> {
    let expand = |entry: PathBuf| jars_matching(&entry).filter(|jars| !jars.is_empty()).unwrap_or_else(|| vec![entry]);
    env::split_paths(&class_path).flat_map(expand).collect()
}

fn jars_matching(entry: &Path) -> Option<Vec<PathBuf>> {
    if entry.file_name()? != "*" || !entry.as_os_str().as_encoded_bytes().ends_with(b"*") || entry.exists() {
        return None;
    }
    let folder = entry.parent()?;
    let names = fs::read_dir(Path::new(".").join(folder)).ok()?.flatten().map(|file| file.file_name());
    let is_jar = |name: &[u8]| name.ends_with(b".jar") || name.ends_with(b".JAR");
    Some(names.filter(|name| is_jar(name.as_encoded_bytes())).map(|name| folder.join(name)).collect())
}
