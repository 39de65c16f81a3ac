//! How a [`Pool`](super::Pool) holds its constants: packed as in a file, so that copying a class's is one `memcpy`.

use std::sync::OnceLock;

use super::output::Output;
use super::{Entry, WriteError};
use crate::pool::{ConstantPool, Tag, entry_size};
use crate::reader::u16_at;
use crate::scan::position_of;

/// What precedes the first constant in a file. Keeping room for it lets a file's offsets be copied too.
const HEADER_SIZE: usize = 10;

/// A constant's tag, and what follows it, without a `Utf8`'s length.
pub(super) type Stored<'a> = (Tag, &'a [u8]);

#[derive(Clone, Debug)]
pub(super) struct Store {
    bytes: Vec<u8>,
    /// By index, where each constant's tag is in `bytes`. An unusable index has zero, where no tag is.
    offsets: Vec<u32>,
    /// By index, one byte that equal constants share. A search fills it, and then compares many at once.
    prints: Vec<u8>,
    /// By index, the constants as [`Entry`] values. They are made when one is asked for, or when a constant does not
    /// fit the format, and from then on they replace `bytes` and `offsets`.
    unpacked: OnceLock<Vec<Option<Entry>>>,
}

impl Default for Store {
    fn default() -> Self {
        Self { bytes: vec![0; HEADER_SIZE], offsets: vec![0], prints: Vec::new(), unpacked: OnceLock::new() }
    }
}

impl From<&ConstantPool<'_>> for Store {
    fn from(pool: &ConstantPool<'_>) -> Self {
        fn with_room<T: Copy>(items: &[T], room: usize) -> Vec<T> {
            let mut copy = Vec::with_capacity(items.len() + room);
            copy.extend_from_slice(items);
            copy
        }
        let (bytes, offsets) = pool.stored();
        Self {
            bytes: with_room(bytes, 256),
            offsets: with_room(offsets, 16),
            prints: Vec::new(),
            unpacked: OnceLock::new(),
        }
    }
}

/// The first three bytes of a packed constant, which every kind has.
#[inline]
fn head((tag, contents): Stored<'_>) -> Option<[u8; 3]> {
    let [high, low] = match tag {
        Tag::Utf8 => u16::try_from(contents.len()).ok()?.to_be_bytes(),
        _ if contents.len() + 1 == entry_size(tag as u8) => [contents[0], contents[1]],
        _ => return None,
    };
    Some([tag as u8, high, low])
}

#[inline(always)]
fn print(head: &[u8]) -> u8 {
    head[0].wrapping_mul(157) ^ head[1] ^ head[2]
}

impl Store {
    #[inline]
    pub(super) fn count(&self) -> usize {
        self.unpacked.get().map_or(self.offsets.len(), Vec::len)
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> Option<Stored<'_>> {
        match self.unpacked.get() {
            None => self.packed(index),
            Some(entries) => entries.get(index)?.as_ref().map(|entry| (entry.tag, &*entry.contents)),
        }
    }

    #[inline(always)]
    fn packed(&self, index: usize) -> Option<Stored<'_>> {
        let entry = &self.bytes[*self.offsets.get(index)? as usize..];
        Some(match Tag::from_byte(entry[0])? {
            Tag::Utf8 => (Tag::Utf8, &entry[3..][..u16_at(entry, 1).into()]),
            tag => (tag, &entry[1..entry_size(entry[0])]),
        })
    }

    /// The first index of an equal constant, by looking at each.
    pub(super) fn search(&mut self, wanted: Stored<'_>) -> Option<usize> {
        let Some(head) = head(wanted).filter(|_| self.unpacked.get().is_none()) else {
            return (0..self.count()).position(|index| self.get(index) == Some(wanted));
        };
        let (bytes, unprinted) = (&self.bytes[..], &self.offsets[self.prints.len()..]);
        self.prints.reserve(unprinted.len() + 16 * usize::from(self.prints.is_empty()));
        self.prints.extend(unprinted.iter().map(|&offset| print(&bytes[offset as usize..][..3])));
        let mut index = 0;
        loop {
            index += position_of(&self.prints[index..], print(&head))?;
            if self.packed(index) == Some(wanted) {
                return Some(index);
            }
            index += 1;
        }
    }

    pub(super) fn push(&mut self, (tag, contents): Stored<'_>) {
        let is_wide = matches!(tag, Tag::Long | Tag::Double);
        match (head((tag, contents)), u32::try_from(self.bytes.len()), self.unpacked.get()) {
            (Some(head), Ok(offset), None) => {
                self.offsets.push(offset);
                self.offsets.extend(is_wide.then_some(0));
                self.bytes.extend_from_slice(if tag == Tag::Utf8 { &head } else { &head[..1] });
                self.bytes.extend_from_slice(contents);
            }
            _ => {
                self.entries_mut().push(Some(Entry { tag, contents: contents.into() }));
                self.entries_mut().extend(is_wide.then_some(None));
            }
        }
    }

    pub(super) fn entries(&self) -> &[Option<Entry>] {
        let unpack = |index| self.packed(index).map(|(tag, contents)| Entry { tag, contents: contents.into() });
        self.unpacked.get_or_init(|| (0..self.offsets.len()).map(unpack).collect())
    }

    pub(super) fn entries_mut(&mut self) -> &mut Vec<Option<Entry>> {
        self.entries();
        self.unpacked.get_mut().expect("the entries have just been unpacked")
    }

    /// Roughly how many bytes it takes in a file.
    pub(super) fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn write(&self, out: &mut Output) -> Result<(), WriteError> {
        out.count("constants", self.count())?;
        let Some(entries) = self.unpacked.get() else {
            out.bytes(&self.bytes[HEADER_SIZE..]);
            return Ok(());
        };
        for Entry { tag, contents } in entries.iter().flatten() {
            out.u8(*tag as u8);
            if *tag == Tag::Utf8 {
                out.count("bytes in a text", contents.len())?;
            }
            out.bytes(contents);
        }
        Ok(())
    }
}
