//! The image's header, and the perfect hash table from a resource's full name to its location.

use std::ffi::CStr;

use super::location::Location;
use crate::ErrorKind;

const MAGIC: u32 = 0xCAFE_DADA;
const VERSION: u32 = 1 << 16;
const HEADER_BYTES: usize = 28;
/// The 32-bit FNV prime: the multiplier of the hash, and its first seed.
const HASH_PRIME: u32 = 0x0100_0193;

/// Word number `index` of `bytes`. An image has the byte order of the machine that it is for.
pub(super) fn word(bytes: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(index.checked_mul(4)?..)?.first_chunk()?))
}

/// Where each part of the file starts. All are within the file, and in this order.
#[derive(Debug)]
pub(super) struct Sections {
    offsets: usize,
    locations: usize,
    strings: usize,
    contents: usize,
}

impl Sections {
    pub(super) fn read(file: &[u8]) -> Result<Self, ErrorKind> {
        let field = |index| word(file, index).ok_or(ErrorKind::CorruptImage("the header is cut short"));
        if field(0)? != MAGIC {
            return Err(ErrorKind::CorruptImage("the magic number is wrong"));
        }
        if field(1)? != VERSION {
            return Err(ErrorKind::CorruptImage("the format version is not 1.0"));
        }
        let after = |start: usize, bytes: u64| {
            let end = usize::try_from(start as u64 + bytes).ok().filter(|&end| end <= file.len());
            end.ok_or(ErrorKind::CorruptImage("the index is cut short"))
        };
        let table_bytes = 4 * u64::from(field(4)?);
        let offsets = after(HEADER_BYTES, table_bytes)?;
        let locations = after(offsets, table_bytes)?;
        let strings = after(locations, field(5)?.into())?;
        let contents = after(strings, field(6)?.into())?;
        Ok(Self { offsets, locations, strings, contents })
    }

    pub(super) fn index<'image>(&self, file: &'image [u8]) -> Index<'image> {
        Index {
            redirects: &file[HEADER_BYTES..self.offsets],
            offsets: &file[self.offsets..self.locations],
            locations: &file[self.locations..self.strings],
            strings: &file[self.strings..self.contents],
        }
    }

    pub(super) fn contents<'image>(&self, file: &'image [u8]) -> &'image [u8] {
        &file[self.contents..]
    }
}

/// The tables of the index. Nothing in them is trusted: a damaged entry is simply not found.
#[derive(Clone, Copy)]
pub(super) struct Index<'image> {
    redirects: &'image [u8],
    offsets: &'image [u8],
    locations: &'image [u8],
    strings: &'image [u8],
}

impl<'image> Index<'image> {
    pub(super) fn len(self) -> usize {
        self.offsets.len() / 4
    }

    /// Looks up the full name (`/module/path`) that the pieces of `name` spell.
    pub(super) fn find(self, name: &[&[u8]]) -> Option<Location<'image>> {
        let bucket = |seed| hash(name, seed).checked_rem(self.len());
        // A bucket gives the slot itself, complemented, or the seed that separates the names which collide in it.
        let slot = match word(self.redirects, bucket(HASH_PRIME)?)?.cast_signed() {
            0 => return None,
            slot @ ..0 => !slot as usize,
            seed => bucket(seed.cast_unsigned())?,
        };
        self.location(slot).filter(|location| location.is_named(name))
    }

    pub(super) fn location(self, slot: usize) -> Option<Location<'image>> {
        self.location_at(word(self.offsets, slot)?)
    }

    pub(super) fn location_at(self, offset: u32) -> Option<Location<'image>> {
        Location::decode(self.locations.get(offset as usize..)?, self)
    }

    pub(super) fn string(self, offset: u64) -> Option<&'image [u8]> {
        let tail = self.strings.get(usize::try_from(offset).ok()?..)?;
        Some(CStr::from_bytes_until_nul(tail).ok()?.to_bytes())
    }
}

fn hash(name: &[&[u8]], seed: u32) -> usize {
    let add = |hash, piece: &&[u8]| {
        piece.iter().fold(hash, |hash: u32, &byte| hash.wrapping_mul(HASH_PRIME) ^ u32::from(byte))
    };
    (name.iter().fold(seed, add) & 0x7FFF_FFFF) as usize
}
