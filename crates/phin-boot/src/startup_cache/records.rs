//! A file of records, each under a key and a rank. New ones go to a draft as they come, so that they take no memory.
//!
//! ```text
//! file:   records... | index | checksum of the index: u64 | length of the index: u64
//! index:  what the records need of a process | for each record, its key, rank, place, checksum and idleness
//! ```
//!
//! A record is read, and checked, only when it is wanted. Its *idleness* grows each time that the file is written
//! without it having been of use, and it is dropped at [`MAX_IDLENESS`].

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::files::{CacheFile, WRITE_BYTES};

/// A program that fills this has some 15,000 compiled methods.
const MAX_FILE_BYTES: u64 = 128 << 20;
const MAX_IDLENESS: u8 = 12;
/// What a record gains when another under its key has been used or written instead.
const PASSED_OVER: u8 = 4;
/// Compiling a byte costs about as much as copying so many, so the file is not written again for a smaller share.
const MIN_GROWTH: u64 = 500;
const TRAILER_BYTES: u64 = 2 * size_of::<u64>() as u64;

type Name = (u64, u32);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Extent {
    offset: u32,
    length: u32,
    #[serde(with = "postcard::fixint::le")]
    checksum: u64,
    idleness: u8,
}

#[derive(Default)]
struct Stored {
    file: Option<File>,
    /// In order.
    index: Vec<(Name, Extent)>,
}

#[derive(Default)]
struct Changes {
    draft: Option<Draft>,
    /// Records of the lowest rank, which are small and often replaced, wait here.
    held: BTreeMap<Name, Vec<u8>>,
    used: BTreeSet<Name>,
    /// A write has failed, so nothing more is tried.
    is_refused: bool,
    is_damaged: bool,
}

struct Draft {
    file: BufWriter<NamedTempFile>,
    index: BTreeMap<Name, Extent>,
    length: u64,
}

pub(super) struct Records {
    file: CacheFile,
    /// What a process must have in common with the one that wrote the records.
    needs: fn() -> String,
    stored: RwLock<Stored>,
    changes: Mutex<Changes>,
    /// Why there were none to start with.
    pub lack: Option<Lack>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lack {
    NoFile,
    Damaged,
    OtherNeeds,
}

fn read_at(file: &File, offset: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; Some(length).filter(|&length| length <= MAX_FILE_BYTES)? as usize];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

fn read_index(file: &File, key: u64) -> Option<(String, Vec<(Name, Extent)>)> {
    let end = file.metadata().ok()?.len().checked_sub(TRAILER_BYTES)?;
    let trailer = read_at(file, end, TRAILER_BYTES)?;
    let [checksum, length] = [0, 1].map(|word| u64::from_le_bytes(trailer.as_chunks().0[word]));
    let index = read_at(file, end.checked_sub(length)?, length)?;
    postcard::from_bytes(Some(&index).filter(|index| xxh3_64_with_seed(index, key) == checksum)?).ok()
}

impl Stored {
    fn read(&self, place: Extent) -> Option<Vec<u8>> {
        let record = read_at(self.file.as_ref()?, place.offset.into(), place.length.into())?;
        (xxh3_64_with_seed(&record, 0) == place.checksum).then_some(record)
    }
}

impl Draft {
    /// Leaves the record out if the file is full, or has one of that name.
    fn add(&mut self, name: Name, record: &[u8], idleness: u8) -> io::Result<()> {
        if self.length + record.len() as u64 <= MAX_FILE_BYTES && !self.index.contains_key(&name) {
            let (offset, length, checksum) = (self.length as u32, record.len() as u32, xxh3_64_with_seed(record, 0));
            self.file.write_all(record)?;
            self.index.insert(name, Extent { offset, length, checksum, idleness });
            self.length += u64::from(length);
        }
        Ok(())
    }
}

impl Changes {
    fn draft(&mut self, file: &CacheFile) -> io::Result<&mut Draft> {
        let new = || file.draft().map(|it| BufWriter::with_capacity(WRITE_BYTES, it));
        let draft =
            self.draft.take().map_or_else(|| new().map(|file| Draft { file, index: BTreeMap::new(), length: 0 }), Ok);
        Ok(self.draft.insert(draft?))
    }
}

impl Records {
    pub fn open(file: CacheFile, needs: fn() -> String) -> Self {
        let read = |opened: File| match read_index(&opened, file.key) {
            Some((needed, index)) if needed == needs() => Ok(Stored { file: Some(opened), index }),
            Some(_) => Err(Lack::OtherNeeds),
            None => Err(Lack::Damaged),
        };
        let stored = file.open().ok_or(Lack::NoFile).and_then(read);
        let lack = stored.as_ref().err().copied();
        Self { file, needs, stored: stored.unwrap_or_default().into(), changes: Mutex::default(), lack }
    }

    pub fn is_empty(&self) -> bool {
        self.stored.read().index.is_empty()
    }

    /// The ranks that the file has under `key`, highest first.
    pub fn ranks(&self, key: u64) -> Vec<u32> {
        let index = &self.stored.read().index;
        let up_to_key = index[..index.partition_point(|(name, _)| name.0 <= key)].iter().rev();
        up_to_key.take_while(|(name, _)| name.0 == key).map(|(name, _)| name.1).collect()
    }

    pub fn read(&self, name: Name) -> Option<Vec<u8>> {
        let stored = self.stored.read();
        let record = stored.read(stored.index[stored.index.binary_search_by_key(&name, |it| it.0).ok()?].1);
        drop(stored);
        if record.is_none() {
            self.changes.lock().is_damaged = true;
        }
        record
    }

    pub fn note_used(&self, name: Name) {
        self.changes.lock().used.insert(name);
    }

    pub fn write(&self, name: Name, record: &[u8]) {
        let changes = &mut *self.changes.lock();
        if changes.is_refused {
            return;
        }
        changes.used.insert(name);
        if name.1 == 0 {
            changes.held.insert(name, record.to_vec());
        } else if changes.draft(&self.file).and_then(|draft| draft.add(name, record, 0)).is_err() {
            *changes = Changes { is_refused: true, ..Changes::default() };
        }
    }

    /// Replaces the file, if enough is new. With `is_last`, nothing is written from then on.
    pub fn save(&self, is_last: bool) -> io::Result<()> {
        let changes = &mut *self.changes.lock();
        let stored_bytes: u64 = self.stored.read().index.iter().map(|(_, place)| u64::from(place.length)).sum();
        let is_grown = changes.draft.as_ref().is_some_and(|draft| draft.length * MIN_GROWTH > stored_bytes);
        let is_due = (is_grown || changes.is_damaged) && !changes.is_refused;
        let outcome = if is_due { self.rewrite(changes) } else { Ok(()) };
        if is_last || outcome.is_err() {
            *changes = Changes { is_refused: true, ..Changes::default() };
        }
        outcome
    }

    fn rewrite(&self, changes: &mut Changes) -> io::Result<()> {
        changes.draft(&self.file)?;
        let (mut draft, stored) = (changes.draft.take().expect("it has just been made"), self.stored.read());
        std::mem::take(&mut changes.held).iter().try_for_each(|(&name, record)| draft.add(name, record, 0))?;
        let idleness = |name: Name, earlier: u8| match changes.used.range((name.0, 0)..=(name.0, u32::MAX)).next() {
            _ if changes.used.contains(&name) => 0,
            Some(_) => earlier + PASSED_OVER,
            None => earlier + 1,
        };
        let mut kept: Vec<_> = stored.index.iter().map(|&(name, it)| (idleness(name, it.idleness), name, it)).collect();
        kept.sort_by_key(|&(idleness, _, place)| (idleness, place.offset));
        for (idleness, name, place) in kept.into_iter().take_while(|it| it.0 < MAX_IDLENESS) {
            stored.read(place).map(|record| draft.add(name, &record, idleness)).transpose()?;
        }
        drop(stored);

        let index: Vec<(Name, Extent)> = draft.index.into_iter().collect();
        let bytes = postcard::to_allocvec(&((self.needs)(), &index)).map_err(|_| io::ErrorKind::InvalidData)?;
        let trailer = [xxh3_64_with_seed(&bytes, self.file.key), bytes.len() as u64].map(u64::to_le_bytes);
        draft.file.write_all(&[&bytes, trailer.as_flattened()].concat())?;
        let file = self.file.replace(draft.file.into_inner()?)?;
        (*self.stored.write(), changes.is_damaged) = (Stored { file: Some(file), index }, false);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(folder: &tempfile::TempDir) -> Records {
        Records::open(CacheFile::at(folder.path().join("records.cache")), || "avx".into())
    }

    /// One run, which writes a record and uses some.
    fn run(folder: &tempfile::TempDir, written: Name, used: &[Name]) {
        let records = open(folder);
        records.write(written, &[written.1 as u8; 20]);
        used.iter().for_each(|&name| records.note_used(name));
        records.save(true).unwrap();
    }

    #[test]
    fn records_of_earlier_runs_stay_while_they_are_of_use() {
        let folder = tempfile::tempdir().unwrap();
        [(1, 5), (1, 9), (2, 1)].into_iter().for_each(|name| run(&folder, name, &[(1, 5)]));
        assert_eq!((open(&folder).ranks(1), open(&folder).read((1, 9))), (vec![9, 5], Some(vec![9; 20])));
        (10..12).for_each(|key| run(&folder, (key, 1), &[(1, 5)]));
        assert_eq!([1, 2].map(|key| open(&folder).ranks(key)), [vec![5], vec![1]]);
        (12..22).for_each(|key| run(&folder, (key, 1), &[(1, 5)]));
        assert_eq!([1, 2].map(|key| open(&folder).ranks(key)), [vec![5], vec![]]);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn damage_anywhere_loses_records_but_never_changes_one() {
        let folder = tempfile::tempdir().unwrap();
        (1..4).for_each(|rank| run(&folder, (7, rank), &[]));
        let path = folder.path().join("records.cache");
        let whole = std::fs::read(&path).unwrap();
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 0x91;
            for damaged in [&flipped[..], &whole[..position]] {
                std::fs::write(&path, damaged).unwrap();
                let found = [1, 2, 3].map(|rank| open(&folder).read((7, rank)).map(|it| it == [rank as u8; 20]));
                assert!(found.contains(&None) && !found.contains(&Some(false)), "at {position}");
            }
        }
    }

    #[test]
    fn a_process_with_other_needs_finds_nothing() {
        let folder = tempfile::tempdir().unwrap();
        run(&folder, (1, 1), &[]);
        let other = Records::open(CacheFile::at(folder.path().join("records.cache")), || "sse2".into());
        assert_eq!((other.lack, other.ranks(1)), (Some(Lack::OtherNeeds), vec![]));
    }
}
