//! The translated code of the JDK's methods, in one file for each JDK that grows as programs use more of it.
//!
//! ```text
//! file:    slot count: u32 | slots: u32... | records...
//! record:  checksum: u64 | code length: u32 | method id: u64 | code
//! ```
//!
//! The slots are a hash table, with zero for a free one. Each has an offset in the file, and above that the top bits of
//! the id, so that a search does not make other methods' pages resident. Each record is checked when it is used, so a
//! run pays only for the methods that it calls.

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::Mmap;
use parking_lot::Mutex;
use phin_interpreter::CodeStore;
use phin_runtime::prelude::*;
use phin_runtime::system::mapped_files;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::files::{CacheFile, Folder};

/// Far more than the applications of a machine use of their JDK.
const MAX_FILE_BYTES: usize = 32 << 20;
/// What one run adds at most, since it stays in memory until the end.
const MAX_FRESH_BYTES: usize = 4 << 20;
/// Writing the file again has to be worth it: a run must add a hundredth, and this much.
const MIN_FRESH_BYTES: usize = 8 << 10;
/// Where the parts of a record start. Its checksum comes first, and covers all the others.
const LENGTH_AT: usize = size_of::<u64>();
const ID_AT: usize = LENGTH_AT + size_of::<u32>();
const CODE_AT: usize = ID_AT + size_of::<u64>();
/// The bits of a slot that hold an offset. A file stops growing well before they run out.
const OFFSET_MASK: usize = 2 * MAX_FILE_BYTES - 1;

pub(super) struct CodeFile {
    file: CacheFile,
    stored: Option<Mmap>,
    /// Records of this run, one after another.
    fresh: Mutex<Vec<u8>>,
    is_damaged: AtomicBool,
}

#[derive(Clone, Copy)]
struct Record<'a>(&'a [u8]);

impl<'a> Record<'a> {
    /// The record that `bytes` start with, if it is all there.
    fn first_in(bytes: &'a [u8]) -> Option<Self> {
        bytes.get(..CODE_AT + word(bytes.get(LENGTH_AT..)?, 0)?).map(Self)
    }

    fn append(records: &mut Vec<u8>, key: u64, id: u64, code: &[u8]) {
        let start = records.len();
        for part in [&[0; LENGTH_AT][..], &(code.len() as u32).to_le_bytes(), &id.to_le_bytes(), code] {
            records.extend_from_slice(part);
        }
        let (checksum, rest) = records[start..].split_at_mut(LENGTH_AT);
        checksum.copy_from_slice(&xxh3_64_with_seed(rest, key).to_le_bytes());
    }

    fn is_whole(self, key: u64) -> bool {
        self.0[..LENGTH_AT] == xxh3_64_with_seed(&self.0[LENGTH_AT..], key).to_le_bytes()
    }

    fn id(self) -> u64 {
        u64::from_le_bytes(self.0[ID_AT..CODE_AT].try_into().expect("it is eight bytes"))
    }
}

fn word(bytes: &[u8], index: usize) -> Option<usize> {
    bytes.as_chunks().0.get(index).map(|&word| u32::from_le_bytes(word) as usize)
}

/// The slots in which `id` may be, in order. Their count is a power of two.
fn probes(id: u64, slots: usize) -> impl Iterator<Item = usize> {
    (0..slots).map(move |step| (id as usize).wrapping_add(step) & (slots - 1))
}

fn tag(id: u64) -> usize {
    (id >> u32::BITS) as usize & !OFFSET_MASK
}

/// The record for `id`, which has yet to be checked.
fn find(file: &[u8], id: u64) -> Option<Record<'_>> {
    let slots = probes(id, word(file, 0)?).map_while(|slot| word(file, 1 + slot).filter(|&slot| slot != 0));
    let offsets = slots.filter(|slot| slot & !OFFSET_MASK == tag(id)).map(|slot| slot & OFFSET_MASK);
    offsets.map_while(|offset| Record::first_in(file.get(offset..)?)).find(|record| record.id() == id)
}

/// The table that goes before `records`.
fn table(records: &[Record<'_>]) -> Vec<u8> {
    let mut slots = vec![0; (2 * records.len()).next_power_of_two()];
    let mut offset = size_of::<u32>() * (1 + slots.len());
    for record in records {
        let free = probes(record.id(), slots.len()).find(|&slot| slots[slot] == 0).expect("half of them are free");
        slots[free] = (tag(record.id()) | offset) as u32;
        offset += record.0.len();
    }
    [slots.len() as u32].into_iter().chain(slots).flat_map(u32::to_le_bytes).collect()
}

/// A file with the whole records of `stored`, and then those of `fresh`.
fn merge(stored: &[u8], fresh: &[u8], key: u64) -> Vec<u8> {
    let slots = (0..word(stored, 0).unwrap_or(0)).map_while(|slot| word(stored, 1 + slot));
    let mut offsets: Vec<usize> = slots.map(|slot| slot & OFFSET_MASK).collect();
    // In order of first use, a start reads few pages.
    offsets.sort_unstable();
    let kept = offsets.into_iter().filter(|&offset| offset != 0);
    let kept = kept.filter_map(|offset| Record::first_in(stored.get(offset..)?)).filter(|record| record.is_whole(key));
    let mut rest = fresh;
    let added = std::iter::from_fn(|| {
        let record = Record::first_in(rest)?;
        rest = &rest[record.0.len()..];
        Some(record)
    });
    let mut ids = FxHashSet::default();
    let records: Vec<Record<'_>> = kept.chain(added).filter(|record| ids.insert(record.id())).collect();
    let mut file = table(&records);
    file.reserve(stored.len() + fresh.len());
    records.iter().for_each(|record| file.extend(record.0));
    file
}

fn id_of(method: Method) -> u64 {
    phin_runtime::classes::fingerprint(method.holder()).wrapping_add(u64::from(method.index()) * 0x9E37_79B9)
}

impl CodeFile {
    pub fn open(folder: &Folder) -> Self {
        let file = folder.file("code", ());
        let stored = file.map();
        if let Some(stored) = &stored {
            // SAFETY: The VM keeps the file to its end, and a record with zeroes in it fails its checksum.
            unsafe { mapped_files::read_as_zeroes(stored.as_ptr_range()) };
        }
        Self { stored, file, fresh: Mutex::default(), is_damaged: false.into() }
    }

    fn stored(&self) -> &[u8] {
        self.stored.as_deref().unwrap_or_default()
    }

    pub fn save(&self) -> io::Result<()> {
        let (stored, fresh) = (self.stored(), std::mem::take(&mut *self.fresh.lock()));
        let is_worthwhile = fresh.len() >= MIN_FRESH_BYTES + stored.len() / 100 && stored.len() < MAX_FILE_BYTES;
        if !is_worthwhile && !self.is_damaged.load(Relaxed) {
            return Ok(());
        }
        self.file.write(&[&merge(stored, &fresh, self.file.key)])
    }
}

// SAFETY: The file's key stands for the executable, a method's id for the bytes of its class, and a record's checksum
// covers both.
unsafe impl CodeStore for CodeFile {
    fn get(&self, method: Method) -> Option<Vec<u8>> {
        // The copy is what is checked, since the file may be cut short at any moment.
        let mut copy = find(self.stored(), id_of(method))?.0.to_vec();
        if !Record(&copy).is_whole(self.file.key) || Record(&copy).id() != id_of(method) {
            self.is_damaged.store(true, Relaxed);
            return None;
        }
        copy.drain(..CODE_AT);
        Some(copy)
    }

    fn put(&self, method: Method, code: &[u8]) {
        let mut fresh = self.fresh.lock();
        if fresh.len() < MAX_FRESH_BYTES {
            Record::append(&mut fresh, self.file.key, id_of(method), code);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: u64 = 7;

    fn code(id: u64) -> Vec<u8> {
        vec![id as u8; id as usize % 40]
    }

    fn records(ids: impl Iterator<Item = u64>) -> Vec<u8> {
        let mut records = Vec::new();
        ids.for_each(|id| Record::append(&mut records, KEY, id, &code(id)));
        records
    }

    fn read(file: &[u8], id: u64) -> Option<&[u8]> {
        find(file, id).filter(|record| record.is_whole(KEY)).map(|record| &record.0[CODE_AT..])
    }

    #[test]
    fn a_merged_file_has_the_records_of_both() {
        let ids = || (1..60).map(|number| (number % 5) << 60 | (number * 16 + number % 3));
        let first = merge(&[], &records(ids().take(30)), KEY);
        let both = merge(&first, &records(ids().skip(20)), KEY);
        assert!(ids().all(|id| read(&both, id) == Some(&code(id))));
        assert_eq!(read(&both, 5), None);
        assert_eq!(both, merge(&[], &records(ids()), KEY));
    }

    #[test]
    fn damage_anywhere_loses_code_but_never_changes_it() {
        let whole = merge(&[], &records(1..12), KEY);
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 0x91;
            for damaged in [&flipped[..], &whole[..position]] {
                assert!((1..12).all(|id| read(damaged, id).is_none_or(|found| found == code(id))));
                let mended = merge(damaged, &records(1..12), KEY);
                assert!((1..12).all(|id| read(&mended, id) == Some(&code(id))));
            }
        }
    }
}
