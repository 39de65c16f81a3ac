//! Searches the short texts of a class file sixteen bytes at a time.
//!
//! Most names fit in one or two blocks. Looking at whole blocks, and ignoring what lies past the text, spares the
//! unpredictable loop over its last few bytes.

use wide::{CmpEq, CmpLt, i8x16};

const BLOCK: usize = 16;

/// Sixteen bytes, and questions about them whose answers have one bit for each byte.
#[derive(Clone, Copy)]
pub(crate) struct Block(i8x16);

impl Block {
    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        let block = bytes.first_chunk().copied().unwrap_or_else(|| padded(bytes));
        Self(i8x16::new(block.map(u8::cast_signed)))
    }

    #[inline(always)]
    pub(crate) fn any_of<const N: usize>(self, wanted: &[u8; N]) -> u32 {
        let matches = wanted.iter().fold(i8x16::ZERO, |found, &byte| found | self.0.cmp_eq(i8x16::splat(byte as i8)));
        matches.move_mask() as u32
    }

    /// NUL, and everything outside ASCII.
    #[inline(always)]
    pub(crate) fn not_plain(self) -> u32 {
        self.0.cmp_lt(i8x16::splat(1)).move_mask() as u32
    }
}

#[inline]
fn padded(bytes: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block[..bytes.len()].copy_from_slice(bytes);
    block
}

/// A text, with whatever follows it in the file.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    onward: &'a [u8],
    length: usize,
}

impl<'a> Text<'a> {
    /// The first `length` bytes of `onward`.
    #[inline(always)]
    pub(crate) fn new(onward: &'a [u8], length: usize) -> Self {
        Self { onward, length }
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        &self.onward[..self.length]
    }

    #[inline(always)]
    pub(crate) fn skip(self, count: usize) -> Self {
        Self { onward: &self.onward[count..], length: self.length - count }
    }

    /// The position of the first byte that `test` marks; the length if there is none.
    #[inline(always)]
    pub(crate) fn find(self, mut test: impl FnMut(Block) -> u32) -> usize {
        let mut start = 0;
        loop {
            let marks = test(Block::load(&self.onward[start..]));
            if marks != 0 || start + BLOCK >= self.length {
                return self.length.min(start + marks.trailing_zeros() as usize);
            }
            start += BLOCK;
        }
    }

    #[inline(always)]
    pub(crate) fn has(self, test: impl FnMut(Block) -> u32) -> bool {
        self.find(test) < self.length
    }
}
