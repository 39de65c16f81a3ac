//! The cache's folder. A file's name stands for all that its contents depend on, so a stale one is never opened.

use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{env, iter};

use memmap2::Mmap;
use phin_runtime::prelude::*;
use xxhash_rust::xxh3::Xxh3;

/// The oldest files go when the folder has more than this.
const MAX_FILES: usize = 256;
const MAX_BYTES: u64 = 128 << 20;
/// The kernel caches a larger write as one block, and makes all of that resident in a process that reads any of it.
const WRITE_BYTES: usize = 64 << 10;
/// Only such files are ever removed.
const SUFFIX: &str = ".cache";

pub(super) struct Folder {
    path: PathBuf,
    /// Stands for this very executable and the JDK's classes.
    key: u64,
}

#[derive(Clone)]
pub(super) struct CacheFile {
    path: PathBuf,
    /// Seeds the checksums, so that contents under another name count as damaged.
    pub key: u64,
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Changes whenever the file is replaced or written. The time of the last change cannot be set back.
fn identity(file: &Metadata) -> impl Hash + use<> {
    (file.dev(), file.ino(), file.size(), file.ctime(), file.ctime_nsec())
}

impl Folder {
    pub fn find() -> Option<Self> {
        let absolute = |name: &str| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
        let classes = &vm().boot_path;
        let sources = classes.image().map(|image| image.path()).into_iter().chain(classes.unnamed_entries());
        let sources: Vec<Metadata> = sources.filter_map(|path| path.metadata().ok()).collect();
        let executable = fs::metadata(phin_runtime::system::executable()).ok()?;
        let key = digest(iter::once(&executable).chain(&sources).map(identity).collect::<Vec<_>>());
        // A folder of classes can change without its own metadata doing so.
        sources.iter().all(Metadata::is_file).then(|| Self { path: caches.join("phin"), key })
    }

    /// The file of that kind, whose contents also depend on `inputs`.
    pub fn file(&self, kind: &str, inputs: impl Hash) -> CacheFile {
        let key = digest((self.key, kind, inputs));
        CacheFile { path: self.path.join(format!("{kind}-{key:016x}{SUFFIX}")), key }
    }
}

impl CacheFile {
    /// The file, unless another user could have written it: it decides what this process executes.
    fn open(&self) -> Option<File> {
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path).ok()?;
        // SAFETY: The call has no precondition.
        let user = unsafe { libc::geteuid() };
        file.metadata().ok().filter(|file| file.is_file() && file.uid() == user && file.mode() & 0o022 == 0)?;
        Some(file)
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let mut contents = Vec::new();
        self.open()?.read_to_end(&mut contents).ok()?;
        Some(contents)
    }

    pub fn map(&self) -> Option<Mmap> {
        // SAFETY: phin replaces a file of the cache, and never rewrites one.
        unsafe { Mmap::map(&self.open()?) }.ok()
    }

    /// A reader sees the old file or the new one, never a part.
    pub fn write(&self, parts: &[&[u8]]) -> io::Result<()> {
        let folder = self.path.parent().expect("it was joined to one");
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(folder)?;
        parts.iter().flat_map(|part| part.chunks(WRITE_BYTES)).try_for_each(|piece| file.write_all(piece))?;
        file.persist(&self.path)?;
        prune(folder, MAX_FILES, MAX_BYTES)
    }

    pub fn remove(&self) -> io::Result<()> {
        fs::remove_file(&self.path)
    }
}

/// Keeps the most recently read files that fit both limits.
fn prune(folder: &Path, max_files: usize, max_bytes: u64) -> io::Result<()> {
    let entries =
        fs::read_dir(folder)?.flatten().filter(|entry| entry.file_name().as_bytes().ends_with(SUFFIX.as_bytes()));
    let mut files: Vec<_> = entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    files.sort_by_key(|(file, _)| std::cmp::Reverse((file.atime(), file.atime_nsec())));
    let mut bytes = 0;
    for (position, (file, path)) in files.iter().enumerate() {
        bytes += file.size();
        if position >= max_files || bytes > max_bytes {
            // Another process may be pruning too.
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    fn left_by_pruning(max_files: usize, max_bytes: u64) -> Vec<&'static str> {
        let folder = tempfile::tempdir().unwrap();
        for (name, read_at) in [("a.cache", 30), ("b.cache", 10), ("c.cache", 20), ("notes", 0)] {
            let mut file = File::create(folder.path().join(name)).unwrap();
            file.write_all(&[0; 100]).unwrap();
            file.set_times(fs::FileTimes::new().set_accessed(UNIX_EPOCH + Duration::from_secs(read_at))).unwrap();
        }
        prune(folder.path(), max_files, max_bytes).unwrap();
        assert!(folder.path().join("notes").exists());
        ["a", "b", "c"].into_iter().filter(|name| folder.path().join(format!("{name}{SUFFIX}")).exists()).collect()
    }

    #[test]
    fn the_files_read_longest_ago_go_first() {
        assert_eq!(left_by_pruning(3, 300), ["a", "b", "c"]);
        assert_eq!(left_by_pruning(2, 300), ["a", "c"]);
        assert_eq!(left_by_pruning(3, 199), ["a"]);
    }
}
