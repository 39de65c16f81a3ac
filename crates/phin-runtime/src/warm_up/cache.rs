//! Where a program's list is kept between runs.

use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use rustc_hash::FxBuildHasher;

use crate::options::Launch;
use crate::prelude::*;

/// Programs share this many files, which bounds the cache. One takes over another's.
const SLOTS: u64 = 256;
const MAX_FILE_BYTES: u64 = 4 << 20;

pub(super) struct CacheFile {
    path: PathBuf,
    /// Stands for this version of phin, the JDK and the program.
    key: u64,
}

impl CacheFile {
    pub fn for_program() -> Option<Self> {
        let options = &vm().options;
        let Launch::Main { what, .. } = &options.launch else { return None };
        let absolute = |name: &str| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
        let key = FxBuildHasher.hash_one((env!("CARGO_PKG_VERSION"), options.jdk.home(), options.jdk.version(), what));
        Some(Self { path: folder.join(format!("phin/warm-up-{:02x}", key % SLOTS)), key })
    }

    /// The first line, which tells a list that is whole and is this program's.
    fn heading(&self, list: &[u8]) -> String {
        format!("{:016x}\n", FxBuildHasher.hash_one((self.key, list)))
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        fs::metadata(&self.path).ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
        let mut heading = fs::read(&self.path).ok()?;
        let list = heading.split_off(heading.iter().position(|&byte| byte == b'\n')? + 1);
        (heading == self.heading(&list).as_bytes()).then_some(list)
    }

    /// A reader sees the old file or the new one, never a part.
    pub fn write(&self, list: &[u8]) -> io::Result<()> {
        let folder = self.path.parent().expect("it was joined to one");
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(self.heading(list).as_bytes()).and_then(|()| file.write_all(list))?;
        file.persist(&self.path).map(drop).map_err(io::Error::from)
    }
}
