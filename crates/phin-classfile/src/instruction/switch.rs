//! The two instructions of variable length, as views of their operands.

use super::Bci;
use crate::reader::u32_at;

/// The operands of `tableswitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableSwitch<'data> {
    pub(super) bci: Bci,
    /// The default, `low`, `high` and the offsets.
    pub(super) operands: &'data [u8],
}

impl<'data> TableSwitch<'data> {
    /// The target for a key out of range.
    pub fn default(&self) -> Bci {
        self.bci.offset(u32_at(self.operands, 0) as i32)
    }

    /// The first key.
    pub fn low(&self) -> i32 {
        u32_at(self.operands, 4) as i32
    }

    /// The last key.
    pub fn high(&self) -> i32 {
        u32_at(self.operands, 8) as i32
    }

    /// Each key from `low` to `high`, with its target.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (i32, Bci)> + DoubleEndedIterator + Clone + use<'data> {
        let (bci, low) = (self.bci, self.low());
        let offsets = self.operands[12..].chunks_exact(4).enumerate();
        offsets.map(move |(n, offset)| (low + n as i32, bci.offset(u32_at(offset, 0) as i32)))
    }
}

/// The operands of `lookupswitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LookupSwitch<'data> {
    pub(super) bci: Bci,
    /// The default, the count and the pairs.
    pub(super) operands: &'data [u8],
}

impl<'data> LookupSwitch<'data> {
    /// The target for a key that is not listed.
    pub fn default(&self) -> Bci {
        self.bci.offset(u32_at(self.operands, 0) as i32)
    }

    /// Each key with its target. In verified code the keys ascend.
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (i32, Bci)> + DoubleEndedIterator + Clone + use<'data> {
        let bci = self.bci;
        self.operands[8..].chunks_exact(8).map(move |pair| (u32_at(pair, 0) as i32, bci.offset(u32_at(pair, 4) as i32)))
    }
}
