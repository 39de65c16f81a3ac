//! Big-endian numbers and counted lists, appended to a buffer.

use super::WriteError;
use crate::instruction::Bci;
use crate::pool::PoolIndex;

#[derive(Default)]
pub(super) struct Output(pub(super) Vec<u8>);

impl Output {
    pub(super) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub(super) fn u8(&mut self, value: u8) -> &mut Self {
        self.bytes(&[value])
    }

    pub(super) fn u16(&mut self, value: u16) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }

    pub(super) fn index(&mut self, index: PoolIndex) -> &mut Self {
        self.u16(index.0)
    }

    pub(super) fn bci(&mut self, bci: Bci) -> Result<&mut Self, WriteError> {
        self.count("bytes of code", bci.into())
    }

    pub(super) fn count(&mut self, what: &'static str, count: usize) -> Result<&mut Self, WriteError> {
        Ok(self.u16(count.try_into().map_err(|_| WriteError::TooMany(what))?))
    }

    pub(super) fn counted<T>(
        &mut self,
        what: &'static str,
        items: &[T],
        mut write: impl FnMut(&T, &mut Self) -> Result<(), WriteError>,
    ) -> Result<(), WriteError> {
        self.count(what, items.len())?;
        items.iter().try_for_each(|item| write(item, self))
    }

    pub(super) fn indices(&mut self, what: &'static str, indices: &[PoolIndex]) -> Result<(), WriteError> {
        self.count(what, indices.len())?.0.extend(indices.iter().flat_map(|index| index.0.to_be_bytes()));
        Ok(())
    }

    /// Writes what `write` does, after its length in four bytes.
    pub(super) fn sized(&mut self, write: impl FnOnce(&mut Self) -> Result<(), WriteError>) -> Result<(), WriteError> {
        let start = self.bytes(&[0; 4]).0.len();
        write(self)?;
        let length = u32::try_from(self.0.len() - start).map_err(|_| WriteError::TooMany("bytes in an attribute"))?;
        self.0[start - 4..start].copy_from_slice(&length.to_be_bytes());
        Ok(())
    }
}
