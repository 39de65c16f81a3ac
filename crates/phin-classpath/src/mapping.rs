//! Read-only file mappings: the crate's only unsafe code.

use std::{fs::File, io, path::Path};

use memmap2::Mmap;

/// Maps a whole file.
pub(crate) fn map(path: &Path) -> io::Result<Mmap> {
    let file = File::open(path)?;
    // SAFETY: the mapping is read-only. As every JVM does, we rely on nobody rewriting a JDK or a jar in place while
    // it is in use; replacing the file is harmless.
    unsafe { Mmap::map(&file) }
}
