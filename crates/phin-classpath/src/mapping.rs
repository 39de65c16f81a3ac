//! Read-only file mappings: the crate's only unsafe code.

use std::{fs::File, io, path::Path};

use memmap2::Mmap;

/// Maps a whole file.
pub(crate) fn map(path: &Path) -> io::Result<Mmap> {
    let file = File::open(path)?;
    if file.metadata()?.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    // SAFETY: the mapping is read-only. As every JVM does, we rely on nobody rewriting a JDK or a jar in place while
    // it is in use; replacing the file is harmless.
    unsafe { Mmap::map(&file) }
}

/// Takes the mapping's pages out of this process's resident memory. They come back when next read.
pub(crate) fn evict(map: &Mmap) {
    // SAFETY: the mapping is shared and read-only, so a dropped page is read again from the file with the same bytes.
    #[cfg(unix)]
    let _advice = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    #[cfg(not(unix))]
    let _ = map;
}
