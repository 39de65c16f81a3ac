//! A zip archive in memory. The `zip` crate reads the directory; entries are inflated straight from the mapping, so
//! readers share nothing that changes.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::Cursor;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::Mmap;
use zip::read::ZipFileEntry;
use zip::{CompressionMethod, ZipArchive};
use zlib_rs::{Inflate, InflateFlush, Status};

use crate::ErrorKind::{self, CorruptArchive, CorruptEntry};
use crate::error::within_limit;
use crate::limits::{MAX_ENTRY_BYTES, MAX_INFLATED_ARCHIVE_BYTES, MAX_NESTING};
use crate::mapping;

const LOCAL_HEADER_MAGIC: &[u8] = b"PK\x03\x04";
const LOCAL_HEADER_BYTES: usize = 30;
const END_MAGIC: &[u8] = b"PK\x05\x06";
/// The end record, with the longest comment.
const MAX_END_BYTES: usize = 22 + 0xFFFF;
/// No deflate stream expands by more than this.
const MAX_DEFLATE_RATIO: u64 = 1032;
const WINDOW_BITS: u8 = 15;
/// Inflating takes its quick path only while the output has room for the longest match.
const SPARE_BYTES: usize = 264;

#[derive(Debug)]
enum Storage {
    Mapped(Mmap),
    Inflated(Vec<u8>),
}

/// A shared run of bytes: a whole file, or an archive stored inside it.
#[derive(Clone, Debug)]
struct Bytes {
    storage: Arc<Storage>,
    range: Range<usize>,
}

impl Bytes {
    fn whole(length: usize, storage: Storage) -> Self {
        Self { storage: Arc::new(storage), range: 0..length }
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        match &*self.storage {
            Storage::Mapped(map) => &map[self.range.clone()],
            Storage::Inflated(bytes) => &bytes[self.range.clone()],
        }
    }
}

#[derive(Debug)]
pub(crate) struct Archive {
    bytes: Bytes,
    directory: ZipArchive<Cursor<Bytes>>,
    /// How many archives lie around this one.
    depth: u32,
    /// The bytes inflated so far for the archives inside the outermost file.
    inflated: Arc<AtomicU64>,
}

impl Archive {
    pub(crate) fn open(path: &Path) -> Result<Self, ErrorKind> {
        let map = mapping::map(path)?;
        Self::new(Bytes::whole(map.len(), Storage::Mapped(map)), 0, Arc::default())
    }

    pub(crate) fn probe(path: &Path) -> Result<(), ErrorKind> {
        let map = mapping::map(path)?;
        let has_end = map.windows(END_MAGIC.len()).rev().take(MAX_END_BYTES).any(|window| window == END_MAGIC);
        if has_end { Ok(()) } else { Err(diagnose(&map, "it has no end record")) }
    }

    fn new(bytes: Bytes, depth: u32, inflated: Arc<AtomicU64>) -> Result<Self, ErrorKind> {
        let directory = ZipArchive::new(Cursor::new(bytes.clone())).map_err(|cause| diagnose(bytes.as_ref(), cause))?;
        let archive = Self { bytes, directory, depth, inflated };
        // Entries that share their data would let a small file cost without bound.
        let stored = archive.entries().fold(0, |total: u64, entry| total.saturating_add(entry.compressed_size()));
        if stored > archive.bytes.range.len() as u64 {
            return Err(CorruptArchive("its entries claim more bytes than the file has".into()));
        }
        Ok(archive)
    }

    fn entries(&self) -> impl Iterator<Item = ZipFileEntry<'_>> {
        (0..self.directory.len()).filter_map(|index| self.directory.by_index_data(index).ok())
    }

    fn entry(&self, name: &str) -> Option<ZipFileEntry<'_>> {
        self.directory.by_index_data(self.directory.index_for_name_raw(name.as_bytes())?).ok()
    }

    /// The names of the files, in the archive's order. A jar's names are UTF-8 whatever its flags say.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.directory.file_names_raw().filter_map(|name| str::from_utf8(name).ok()).filter(|name| !name.ends_with('/'))
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.directory.index_for_name_raw(name.as_bytes()).is_some()
    }

    pub(crate) fn starts_with(&self, magic: &[u8]) -> bool {
        self.bytes.as_ref().starts_with(magic)
    }

    pub(crate) fn read(&self, name: &str) -> Result<Option<Cow<'_, [u8]>>, ErrorKind> {
        self.entry(name).map(|entry| self.contents(&entry, MAX_ENTRY_BYTES)).transpose()
    }

    /// Opens the archive that the entry `name` holds.
    pub(crate) fn nested(&self, name: &str) -> Result<Self, ErrorKind> {
        let entry = self.entry(name).ok_or(std::io::Error::from(std::io::ErrorKind::NotFound))?;
        if self.depth >= MAX_NESTING {
            return Err(ErrorKind::TooDeep);
        }
        let bytes = if entry.compression() == CompressionMethod::STORE {
            let (start, data) = (self.bytes.range.start, self.data_range(&entry)?);
            Bytes { storage: Arc::clone(&self.bytes.storage), range: start + data.start..start + data.end }
        } else {
            let size = within_limit(entry.size(), MAX_INFLATED_ARCHIVE_BYTES)?;
            let total = self.inflated.fetch_add(entry.size(), Ordering::Relaxed) + entry.size();
            within_limit(total, MAX_INFLATED_ARCHIVE_BYTES)?;
            Bytes::whole(size, Storage::Inflated(self.contents(&entry, MAX_INFLATED_ARCHIVE_BYTES)?.into_owned()))
        };
        Self::new(bytes, self.depth + 1, Arc::clone(&self.inflated))
    }

    pub(crate) fn evict(&self) {
        if let Storage::Mapped(map) = &*self.bytes.storage {
            mapping::evict(map);
        }
    }

    /// The checksum is not compared, because Java's loaders do not compare it.
    fn contents(&self, entry: &ZipFileEntry<'_>, limit: u64) -> Result<Cow<'_, [u8]>, ErrorKind> {
        let size = within_limit(entry.size(), limit)?;
        let data = &self.bytes.as_ref()[self.data_range(entry)?];
        match entry.compression() {
            _ if entry.encrypted() => Err(CorruptEntry("it is encrypted")),
            CompressionMethod::STORE => Ok(Cow::Borrowed(data)),
            CompressionMethod::DEFLATE => {
                inflate(data, size).map(Cow::Owned).ok_or(CorruptEntry("it does not inflate"))
            }
            _ => Err(CorruptEntry("it is neither stored nor deflated")),
        }
    }

    /// The data follows the entry's local header, whose name and extra field need not match the directory's.
    fn data_range(&self, entry: &ZipFileEntry<'_>) -> Result<Range<usize>, ErrorKind> {
        let locate = || {
            let bytes = self.bytes.as_ref();
            let offset = usize::try_from(entry.header_start()).ok()?;
            let header: &[u8; LOCAL_HEADER_BYTES] = bytes.get(offset..)?.first_chunk()?;
            let length_at = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
            let start = offset + LOCAL_HEADER_BYTES + length_at(26) + length_at(28);
            let end = start.checked_add(usize::try_from(entry.compressed_size()).ok()?)?;
            (header.starts_with(LOCAL_HEADER_MAGIC) && end <= bytes.len()).then_some(start..end)
        };
        locate().ok_or(CorruptEntry("its data is not where the directory says"))
    }
}

fn inflate(data: &[u8], size: usize) -> Option<Vec<u8>> {
    thread_local!(static STREAM: RefCell<Inflate> = RefCell::new(Inflate::new(false, WINDOW_BITS)));
    if size as u64 > data.len() as u64 * MAX_DEFLATE_RATIO {
        return None;
    }
    let mut contents = vec![0; size + SPARE_BYTES];
    let is_whole = STREAM.with_borrow_mut(|stream| {
        stream.reset(false);
        let status = stream.decompress(data, &mut contents, InflateFlush::Finish);
        status == Ok(Status::StreamEnd) && stream.total_out() == size as u64
    });
    contents.truncate(size);
    is_whole.then_some(contents)
}

/// Names the usual reasons that a file with a jar's name is not one.
#[cold]
fn diagnose(file: &[u8], cause: impl std::fmt::Display) -> ErrorKind {
    CorruptArchive(match file {
        [] => "the file is empty".into(),
        _ if file.starts_with(LOCAL_HEADER_MAGIC) => format!("it is cut short or its directory is damaged ({cause})"),
        _ => "it is not a zip archive".into(),
    })
}
