//! Big-endian numbers and counted lists, appended to a buffer.

use super::WriteError;
use crate::instruction::Bci;
use crate::pool::PoolIndex;

pub(crate) type Written = Result<(), WriteError>;

#[derive(Debug, Default)]
pub(crate) struct Output(pub(crate) Vec<u8>);

impl Output {
    #[inline]
    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub(crate) fn u8(&mut self, value: u8) -> &mut Self {
        self.bytes(&[value])
    }

    #[inline]
    pub(crate) fn u16(&mut self, value: u16) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }

    #[inline]
    pub(crate) fn index(&mut self, index: PoolIndex) -> &mut Self {
        self.u16(index.0)
    }

    /// Writes zero for `None`.
    #[inline]
    pub(crate) fn optional(&mut self, index: Option<PoolIndex>) -> &mut Self {
        self.index(index.unwrap_or_default())
    }

    #[inline]
    pub(crate) fn bci(&mut self, bci: Bci) -> Result<&mut Self, WriteError> {
        self.count("bytes of code", bci.into())
    }

    #[inline]
    pub(crate) fn count(&mut self, what: &'static str, count: usize) -> Result<&mut Self, WriteError> {
        Ok(self.u16(count.try_into().map_err(|_| WriteError::TooMany(what))?))
    }

    /// Writes a count of two bytes, and the items.
    #[inline]
    pub(crate) fn list<T: Encode>(&mut self, what: &'static str, items: &[T]) -> Written {
        self.count(what, items.len())?;
        items.iter().try_for_each(|item| item.encode(self))
    }

    /// Writes a count of one byte, and the items.
    pub(crate) fn short_list<T: Encode>(&mut self, what: &'static str, items: &[T]) -> Written {
        self.u8(items.len().try_into().map_err(|_| WriteError::TooMany(what))?);
        items.iter().try_for_each(|item| item.encode(self))
    }

    /// Writes what `write` does, after its length in four bytes.
    #[inline]
    pub(crate) fn sized(&mut self, write: impl FnOnce(&mut Self) -> Written) -> Written {
        let start = self.bytes(&[0; 4]).0.len();
        write(self)?;
        let length = u32::try_from(self.0.len() - start).map_err(|_| WriteError::TooMany("bytes in an attribute"))?;
        self.0[start - 4..start].copy_from_slice(&length.to_be_bytes());
        Ok(())
    }

    /// Ends a chain of writes.
    #[inline]
    pub(crate) fn done(&mut self) -> Written {
        Ok(())
    }
}

/// A structure that can be written as a class file holds it.
pub(crate) trait Encode {
    fn encode(&self, out: &mut Output) -> Written;
}

impl Encode for PoolIndex {
    #[inline]
    fn encode(&self, out: &mut Output) -> Written {
        out.index(*self).done()
    }
}
