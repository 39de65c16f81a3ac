//! A position in a class file, and the reading of its hot parts: the pool, members, code and stack maps.
//!
//! Those are the loops that `cargo xtask peers` spends its time in, and they step one reader in place.
//! Everything else is a rule of
//! [`grammar`](crate::grammar).

use nom::Parser;
use nom::bytes::complete::take;

use crate::error::{Error, ErrorKind, Result};
use crate::list::{Item, List};
use crate::pool::PoolIndex;
use crate::table::{Row, Table};

/// A position in a class file, limited to the structure being read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reader<'data> {
    rest: &'data [u8],
    /// The file offset just past `rest`. Unlike the current offset, it need not be updated.
    end: usize,
}

impl<'data> Reader<'data> {
    /// Reads `bytes`, which start at `offset` in their file.
    #[inline]
    pub(crate) fn new(bytes: &'data [u8], offset: usize) -> Self {
        Self { rest: bytes, end: offset + bytes.len() }
    }

    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'data [u8] {
        self.rest
    }

    #[inline]
    pub(crate) fn error(&self, kind: ErrorKind) -> Error {
        Error::new(kind, self.offset())
    }

    /// Runs a parser whose only way to fail is to run out of input.
    #[inline(always)]
    fn run<T>(&mut self, mut parser: impl Parser<&'data [u8], Output = T, Error = ()>) -> Result<T> {
        let (rest, value) = parser.parse_complete(self.rest).map_err(|_| self.error(ErrorKind::Truncated))?;
        self.rest = rest;
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn bytes(&mut self, length: usize) -> Result<&'data [u8]> {
        self.run(take(length))
    }

    #[inline(always)]
    pub(crate) fn u8(&mut self) -> Result<u8> {
        self.run(nom::number::complete::be_u8)
    }

    #[inline(always)]
    pub(crate) fn u16(&mut self) -> Result<u16> {
        self.run(nom::number::complete::be_u16)
    }

    #[inline(always)]
    pub(crate) fn u32(&mut self) -> Result<u32> {
        self.run(nom::number::complete::be_u32)
    }

    #[inline(always)]
    pub(crate) fn index(&mut self) -> Result<PoolIndex> {
        self.u16().map(PoolIndex)
    }

    /// A two-byte count and that many rows.
    #[inline(always)]
    pub(crate) fn table<T: Row>(&mut self) -> Result<Table<'data, T>> {
        let count = self.u16()?;
        self.rows(count.into())
    }

    #[inline(always)]
    pub(crate) fn rows<T: Row>(&mut self, count: usize) -> Result<Table<'data, T>> {
        self.bytes(count * T::SIZE).map(Table::new)
    }

    /// A two-byte count and that many structures of varying size.
    #[inline]
    pub(crate) fn list<T: Item<'data>>(&mut self) -> Result<List<'data, T>> {
        let count = self.u16()?;
        List::step_over(self, count)
    }

    /// A reader for what lies between `start`, an earlier copy of this reader, and here.
    #[inline]
    pub(crate) fn since(&self, start: Self) -> Self {
        Self { rest: &start.rest[..start.rest.len() - self.rest.len()], end: self.offset() }
    }

    #[inline]
    pub(crate) fn finish(&self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.error(ErrorKind::TrailingBytes)) }
    }
}

/// The big-endian number at `at`, in bytes whose length has been checked.
#[inline(always)]
pub(crate) fn u16_at(bytes: &[u8], at: usize) -> u16 {
    let pair = &bytes[at..at + 2];
    u16::from_be_bytes([pair[0], pair[1]])
}

/// The big-endian number at `at`, in bytes whose length has been checked.
#[inline(always)]
pub(crate) fn u32_at(bytes: &[u8], at: usize) -> u32 {
    let quad = &bytes[at..at + 4];
    u32::from_be_bytes([quad[0], quad[1], quad[2], quad[3]])
}

#[inline(always)]
pub(crate) fn index_at(bytes: &[u8], at: usize) -> PoolIndex {
    PoolIndex(u16_at(bytes, at))
}
