//! The cache's folder. A file's name stands for the build of phin that wrote it and for the JDK's version. It has no
//! date, place or number of any file in it, so the folder can be copied to another machine.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use phin_runtime::prelude::*;
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

/// The oldest files go when the folder has more than this.
const MAX_FILES: usize = 256;
const MAX_BYTES: u64 = 512 << 20;
/// The kernel caches a larger write as one block, and makes all of that resident in a process that reads any of it.
pub(super) const WRITE_BYTES: usize = 64 << 10;
/// Only such files are ever removed.
const SUFFIX: &str = ".cache";

pub(super) struct Folder {
    path: PathBuf,
    /// Stands for the build and the JDK's version.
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

/// Where the cache of the current user is.
pub fn folder() -> Option<PathBuf> {
    let absolute = |name: &str| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("phin"))
}

/// The cache's files in `folder`, those that were read last coming first.
pub fn files(folder: &Path) -> io::Result<Vec<(PathBuf, fs::Metadata)>> {
    let entries = fs::read_dir(folder)?.flatten();
    let ours = entries.filter(|entry| entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes()));
    let mut files: Vec<_> = ours.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
    files.sort_by_key(|(_, file)| std::cmp::Reverse((file.atime(), file.atime_nsec())));
    Ok(files)
}

impl Folder {
    pub fn find() -> Option<Self> {
        let key = digest((phin_runtime::system::build_id()?, vm().options.jdk.version()));
        Some(Self { path: folder()?, key })
    }

    /// The file of that kind, whose contents also depend on `inputs`.
    pub fn file(&self, kind: &str, inputs: impl Hash) -> CacheFile {
        let key = digest((self.key, kind, inputs));
        CacheFile { path: self.path.join(format!("{kind}-{key:016x}{SUFFIX}")), key }
    }
}

impl CacheFile {
    #[cfg(test)]
    pub fn at(path: PathBuf) -> Self {
        Self { path, key: 0 }
    }

    /// The file, unless someone other than this user or the superuser could have written it: it decides what this
    /// process executes.
    pub fn open(&self) -> Option<File> {
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path).ok()?;
        // SAFETY: The call has no precondition.
        let user = unsafe { libc::geteuid() };
        file.metadata()
            .ok()
            .filter(|file| file.is_file() && [user, 0].contains(&file.uid()) && file.mode() & 0o022 == 0)?;
        Some(file)
    }

    /// What was [written with a checksum](Self::write_checked), if it is whole.
    pub fn read_checked(&self) -> Option<Vec<u8>> {
        let mut contents = Vec::new();
        self.open()?.read_to_end(&mut contents).ok()?;
        let (checked, &checksum) = contents.split_last_chunk()?;
        let length = (u64::from_le_bytes(checksum) == xxh3_64_with_seed(checked, self.key)).then_some(checked.len())?;
        contents.truncate(length);
        Some(contents)
    }

    pub fn write_checked(&self, contents: &[u8]) -> io::Result<()> {
        self.write(&[contents, &xxh3_64_with_seed(contents, self.key).to_le_bytes()])
    }

    pub fn map(&self) -> Option<Mmap> {
        // SAFETY: phin replaces a file of the cache, and never rewrites one.
        unsafe { Mmap::map(&self.open()?) }.ok()
    }

    /// An empty file that can [take this one's place](Self::replace). One that is left behind is pruned like any other.
    pub fn draft(&self) -> io::Result<NamedTempFile> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.folder())?;
        tempfile::Builder::new().prefix("draft-").suffix(SUFFIX).tempfile_in(self.folder())
    }

    /// A reader sees the old file or the new one, never a part.
    pub fn replace(&self, draft: NamedTempFile) -> io::Result<File> {
        let file = draft.persist(&self.path)?;
        prune(self.folder(), MAX_FILES, MAX_BYTES).map(|()| file)
    }

    pub fn write(&self, parts: &[&[u8]]) -> io::Result<()> {
        let mut draft = self.draft()?;
        parts.iter().flat_map(|part| part.chunks(WRITE_BYTES)).try_for_each(|piece| draft.write_all(piece))?;
        self.replace(draft).map(drop)
    }

    fn folder(&self) -> &Path {
        self.path.parent().expect("it was joined to one")
    }

    pub fn remove(&self) -> io::Result<()> {
        fs::remove_file(&self.path)
    }
}

/// Keeps the most recently read files that fit both limits.
fn prune(folder: &Path, max_files: usize, max_bytes: u64) -> io::Result<()> {
    let mut bytes = 0;
    for (position, (path, file)) in files(folder)?.iter().enumerate() {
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
