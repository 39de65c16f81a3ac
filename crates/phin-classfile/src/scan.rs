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

/// The position of the first `wanted` in bytes that have nothing readable after them.
#[inline(always)]
pub(crate) fn position_of(bytes: &[u8], wanted: u8) -> Option<usize> {
    let Some(last) = bytes.len().checked_sub(BLOCK) else { return bytes.iter().position(|&byte| byte == wanted) };
    let mut start = 0;
    loop {
        let marks = Block::load(&bytes[start..]).any_of(&[wanted]);
        if marks != 0 || start == last {
            return (marks != 0).then(|| start + marks.trailing_zeros() as usize);
        }
        start = last.min(start + BLOCK);
    }
}

/// How many of the bytes are NUL or outside ASCII.
pub(crate) fn count_not_plain(bytes: &[u8]) -> usize {
    let (blocks, rest) = bytes.as_chunks::<BLOCK>();
    // Each lane counts in a byte. A match is minus one.
    let in_run = |run: &[[u8; BLOCK]]| {
        let lanes = run.iter().fold(i8x16::ZERO, |lanes, block| lanes - Block::load(block).0.cmp_lt(i8x16::ONE));
        lanes.to_array().into_iter().map(|count| usize::from(count.cast_unsigned())).sum::<usize>()
    };
    blocks.chunks(255).map(in_run).sum::<usize>() + rest.iter().filter(|byte| byte.cast_signed() < 1).count()
}

/// As [`count_not_plain`], for the first `length` of eight bytes, and with no branch.
#[inline(always)]
pub(crate) fn count_not_plain_in_word(bytes: [u8; 8], length: usize) -> usize {
    const ONES: u64 = u64::MAX / 0xFF;
    let word = u64::from_le_bytes(bytes);
    let marks = (word | !((word & (ONES * 0x7F)) + ONES * 0x7F)) >> 7 & ONES;
    ((marks << (64 - 8 * length)).wrapping_mul(ONES) >> 56) as usize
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_wherever_it_is() {
        for (length, at) in (0..50).flat_map(|length| (0..=length).map(move |at| (length, at))) {
            let bytes: Vec<u8> = (0..length).map(|position| if position >= at { b';' } else { b'a' }).collect();
            assert_eq!(position_of(&bytes, b';'), (at < length).then_some(at));
        }
    }

    #[test]
    fn a_word_is_counted_as_its_bytes_are() {
        for (first, second, length) in
            (0..=255).flat_map(|byte| [(byte, 0, 1), (0, byte, 2), (byte, 0xFF, 4), (1, byte, 8)])
        {
            let bytes = [first, second, 1, first, 0x80, 0x7F, second, 0];
            assert_eq!(count_not_plain_in_word(bytes, length), count_not_plain(&bytes[..length]), "{bytes:?}");
        }
        assert_eq!(count_not_plain(&[0; 9000]), 9000);
    }
}
