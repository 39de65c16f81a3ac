//! Attributes before decoding: a name and some bytes (JVMS 4.7).

use crate::error::Result;
use crate::mutf8::Mutf8;
use crate::pool::{ConstantPool, PoolIndex};
use crate::reader::{Reader, index_at, u32_at};

/// An attribute whose contents have not been looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawAttribute<'data> {
    name_index: PoolIndex,
    contents: Reader<'data>,
}

impl<'data> RawAttribute<'data> {
    #[inline(always)]
    pub(crate) fn parse(reader: &mut Reader<'data>) -> Result<Self> {
        let header = reader.bytes(6)?;
        let start = *reader;
        reader.bytes(u32_at(header, 2) as usize)?;
        Ok(Self { name_index: index_at(header, 0), contents: reader.since(start) })
    }

    /// An attribute outside any file. Offsets count from the start of its contents.
    #[inline]
    pub(crate) fn detached(name_index: PoolIndex, contents: &'data [u8]) -> Self {
        Self { name_index, contents: Reader::new(contents, 0) }
    }

    /// The `Utf8` constant of the name.
    #[inline]
    pub fn name_index(&self) -> PoolIndex {
        self.name_index
    }

    /// The name.
    #[inline]
    pub fn name(&self, pool: &ConstantPool<'data>) -> Result<Mutf8<'data>> {
        pool.utf8(self.name_index)
    }

    /// The contents, without the name and the length.
    #[inline]
    pub fn bytes(&self) -> &'data [u8] {
        self.contents.rest()
    }

    /// Where the contents start in the file.
    #[inline]
    pub fn offset(&self) -> usize {
        self.contents.offset()
    }

    /// The text that an attribute such as `Signature` or `SourceFile` points to.
    pub(crate) fn text(&self, pool: &ConstantPool<'data>) -> Option<Mutf8<'data>> {
        pool.utf8(self.reader().index().ok()?).ok()
    }

    #[inline]
    pub(crate) fn reader(&self) -> Reader<'data> {
        self.contents
    }
}

/// An iterator over the attributes of a class, member, `Code` attribute or record component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes<'data> {
    count: u16,
    reader: Reader<'data>,
}

impl<'data> Attributes<'data> {
    /// Steps over a counted run of attributes, so that iterating over them cannot fail.
    #[inline(always)]
    pub(crate) fn parse(reader: &mut Reader<'data>) -> Result<Self> {
        let attributes = Self::located(reader.u16()?, *reader);
        for _ in 0..attributes.count {
            RawAttribute::parse(reader)?;
        }
        Ok(attributes)
    }

    /// Attributes that [`Attributes::parse`] has stepped over before.
    #[inline]
    pub(crate) fn located(count: u16, reader: Reader<'data>) -> Self {
        Self { count, reader }
    }

    pub(crate) fn offset(&self) -> usize {
        self.reader.offset()
    }

    /// Those with the given name, which must be ASCII.
    #[inline(always)]
    pub fn named(mut self, pool: &ConstantPool<'data>, name: &str) -> impl Iterator<Item = RawAttribute<'data>> {
        // Inlined, the comparison is with a constant.
        std::iter::from_fn(
            #[inline(always)]
            move || loop {
                let attribute = self.next()?;
                if attribute.name(pool).is_ok_and(|found| found.as_bytes() == name.as_bytes()) {
                    return Some(attribute);
                }
            },
        )
    }
}

impl<'data> Iterator for Attributes<'data> {
    type Item = RawAttribute<'data>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.count = self.count.checked_sub(1)?;
        RawAttribute::parse(&mut self.reader).ok()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count.into(), Some(self.count.into()))
    }
}

impl ExactSizeIterator for Attributes<'_> {}
