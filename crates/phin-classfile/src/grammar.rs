//! The nom combinators from which the grammars of attributes are built.
//!
//! Their input is a [`Reader`], so a failure knows its offset in the file and a list can be kept as a view.

use std::iter::{Copied, Enumerate};
use std::slice::Iter;

use bitflags::Flags;
use nom::bytes::complete::take;
use nom::multi::count;
pub(crate) use nom::number::complete::{be_u8 as u1, be_u16 as u2};
use nom::{Input, Needed, Parser};

use crate::error::{Error, ErrorKind, Result};
use crate::list::{Item, List};
use crate::pool::PoolIndex;
use crate::reader::Reader;
use crate::table::{Row, Table};

/// The result of a rule of the grammar.
pub(crate) type Parsed<'data, T> = nom::IResult<Reader<'data>, T, Error>;

/// A rule of the grammar that gives a `T`.
pub(crate) trait Rule<'data, T>: Parser<Reader<'data>, Output = T, Error = Error> {}

impl<'data, T, P: Parser<Reader<'data>, Output = T, Error = Error>> Rule<'data, T> for P {}

/// A structure of the specification that has a rule.
pub trait Structure<'data>: Sized {
    /// The rule.
    fn parse(input: Reader<'data>) -> Parsed<'data, Self>;
}

impl<'data, T: Structure<'data>> Item<'data> for T {
    #[inline]
    fn read(reader: &mut Reader<'data>) -> Result<Self> {
        reader.apply(T::parse)
    }
}

impl<'data, T: Structure<'data>> Structure<'data> for List<'data, T> {
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        list(u2, T::parse).parse(input)
    }
}

impl<'data> Reader<'data> {
    /// Runs a rule, and steps past what it has read.
    #[inline]
    pub(crate) fn apply<T>(&mut self, mut rule: impl Rule<'data, T>) -> Result<T> {
        let (rest, value) = rule.parse_complete(*self).map_err(|failure| match failure {
            nom::Err::Error(error) | nom::Err::Failure(error) => error,
            nom::Err::Incomplete(_) => self.error(ErrorKind::Truncated),
        })?;
        *self = rest;
        Ok(value)
    }
}

/// An index into the constant pool.
#[inline]
pub(crate) fn index(input: Reader<'_>) -> Parsed<'_, PoolIndex> {
    u2.map(PoolIndex).parse(input)
}

/// An index into the constant pool, or zero for none.
#[inline]
pub(crate) fn optional_index(input: Reader<'_>) -> Parsed<'_, Option<PoolIndex>> {
    index.map(PoolIndex::nonzero).parse(input)
}

pub(crate) fn flags<F: Flags<Bits = u16>>(input: Reader<'_>) -> Parsed<'_, F> {
    u2.map(F::from_bits_retain).parse(input)
}

/// A count, and that many rows of a fixed size.
#[inline]
pub(crate) fn table<'data, T: Row, N: Into<usize>>(length: impl Rule<'data, N>) -> impl Rule<'data, Table<'data, T>> {
    length.flat_map(|rows| take(rows.into() * T::SIZE)).map(|rows: Reader<'data>| Table::new(rows.rest()))
}

/// A count, and that many items. `item` must accept no more than the rule of `T` does.
#[inline]
pub(crate) fn list<'data, T, N: Into<u16>>(
    length: impl Rule<'data, N>,
    item: impl Rule<'data, T> + Copy,
) -> impl Rule<'data, List<'data, T>> {
    length.map(Into::into).flat_map(move |length: u16| {
        move |start| count(item.map(drop), length.into()).map(|_| List::located(length, start)).parse(start)
    })
}

/// Refuses the structure that starts at `start`.
pub(crate) fn refuse<'data, T>(start: Reader<'data>, kind: ErrorKind) -> Parsed<'data, T> {
    Err(nom::Err::Failure(start.error(kind)))
}

/// The grammars choose by a tag and never backtrack, so nom's own parsers fail only where the input ends.
impl nom::error::ParseError<Reader<'_>> for Error {
    fn from_error_kind(input: Reader<'_>, _: nom::error::ErrorKind) -> Self {
        input.error(ErrorKind::Truncated)
    }

    fn append(_: Reader<'_>, _: nom::error::ErrorKind, cause: Self) -> Self {
        cause
    }
}

impl<'data> Input for Reader<'data> {
    type Item = u8;
    type Iter = Copied<Iter<'data, u8>>;
    type IterIndices = Enumerate<Self::Iter>;

    #[inline]
    fn input_len(&self) -> usize {
        self.rest().len()
    }

    #[inline]
    fn take(&self, length: usize) -> Self {
        Self::new(&self.rest()[..length], self.offset())
    }

    #[inline]
    fn take_from(&self, start: usize) -> Self {
        Self::new(&self.rest()[start..], self.offset() + start)
    }

    #[inline]
    fn take_split(&self, length: usize) -> (Self, Self) {
        (self.take_from(length), self.take(length))
    }

    fn position<P: Fn(u8) -> bool>(&self, predicate: P) -> Option<usize> {
        self.rest().position(predicate)
    }

    #[inline]
    fn iter_elements(&self) -> Self::Iter {
        self.rest().iter_elements()
    }

    fn iter_indices(&self) -> Self::IterIndices {
        self.rest().iter_indices()
    }

    #[inline]
    fn slice_index(&self, length: usize) -> Result<usize, Needed> {
        self.rest().slice_index(length)
    }
}
