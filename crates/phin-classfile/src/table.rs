//! Borrowed arrays of fixed-size structures.

use std::fmt;
use std::marker::PhantomData;

use crate::pool::PoolIndex;
use crate::reader::index_at;

/// A structure that always takes the same number of bytes.
pub trait Row: Sized {
    /// Its size in a class file.
    const SIZE: usize;

    /// Decodes exactly [`Row::SIZE`] bytes.
    fn decode(bytes: &[u8]) -> Self;
}

impl Row for PoolIndex {
    const SIZE: usize = 2;

    #[inline]
    fn decode(bytes: &[u8]) -> Self {
        index_at(bytes, 0)
    }
}

/// An array in a class file, each row decoded when it is asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Table<'data, T> {
    bytes: &'data [u8],
    row: PhantomData<fn() -> T>,
}

impl<'data, T: Row> Table<'data, T> {
    #[inline]
    pub(crate) fn new(bytes: &'data [u8]) -> Self {
        Self { bytes, row: PhantomData }
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() / T::SIZE
    }

    /// Whether there are no rows.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The row at `position`.
    #[inline]
    pub fn get(&self, position: usize) -> Option<T> {
        self.iter().nth(position)
    }

    /// The rows in order.
    #[inline]
    pub fn iter(&self) -> Rows<'data, T> {
        Rows(Self::new(self.bytes))
    }
}

impl<T: Row> Default for Table<'_, T> {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl<T: Row + fmt::Debug> fmt::Debug for Table<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<'data, T: Row> IntoIterator for Table<'data, T> {
    type Item = T;
    type IntoIter = Rows<'data, T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        Rows(self)
    }
}

/// An iterator over a [`Table`].
#[derive(Clone)]
pub struct Rows<'data, T>(Table<'data, T>);

impl<T: Row> Iterator for Rows<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let (row, rest) = self.0.bytes.split_at_checked(T::SIZE)?;
        self.0.bytes = rest;
        Some(T::decode(row))
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<T> {
        self.0.bytes = self.0.bytes.get(skipped.saturating_mul(T::SIZE)..).unwrap_or_default();
        self.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl<T: Row> DoubleEndedIterator for Rows<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        let (rest, row) = self.0.bytes.split_at(self.0.bytes.len().checked_sub(T::SIZE)?);
        self.0.bytes = rest;
        Some(T::decode(row))
    }
}

impl<T: Row> ExactSizeIterator for Rows<'_, T> {}
