//! Borrowed arrays of structures that vary in size.

use std::fmt;
use std::marker::PhantomData;

use crate::error::Result;
use crate::reader::Reader;

/// A structure whose size is known only by reading it.
pub trait Item<'data>: Sized {
    /// Reads one and steps past it.
    fn read(reader: &mut Reader<'data>) -> Result<Self>;
}

/// An iterator over an array in a class file. The array has been read through once, so iterating cannot fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct List<'data, T> {
    count: u16,
    reader: Reader<'data>,
    item: PhantomData<fn() -> T>,
}

impl<'data, T> List<'data, T> {
    /// Items that have been read through before.
    #[inline(always)]
    pub(crate) fn located(count: u16, reader: Reader<'data>) -> Self {
        Self { count, reader, item: PhantomData }
    }
}

impl<'data, T: Item<'data>> List<'data, T> {
    /// Steps over `count` items.
    #[inline(always)]
    pub(crate) fn step_over(reader: &mut Reader<'data>, count: u16) -> Result<Self> {
        let list = Self::located(count, *reader);
        for _ in 0..count {
            T::read(reader)?;
        }
        Ok(list)
    }

    /// Where each item starts in the file.
    pub(crate) fn offsets(mut self) -> Box<[usize]> {
        std::iter::from_fn(|| Some(self.reader.offset()).filter(|_| self.next().is_some())).collect()
    }
}

impl<T> Default for List<'_, T> {
    fn default() -> Self {
        Self { count: 0, reader: Reader::default(), item: PhantomData }
    }
}

impl<'data, T: Item<'data>> Iterator for List<'data, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.count = self.count.checked_sub(1)?;
        T::read(&mut self.reader).ok()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count.into(), Some(self.count.into()))
    }
}

impl<'data, T: Item<'data>> ExactSizeIterator for List<'data, T> {}

impl<'data, T: Item<'data> + Clone + fmt::Debug> fmt::Debug for List<'data, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
