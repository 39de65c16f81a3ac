//! The mark bitmap, with a bit for every word of every live object, but only the first words of a large one.
//!
//! Counting the bits before an object gives its new address, so objects need no forwarding pointer.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::Ref;
use crate::memory::cards::CARD_BYTES;
use crate::memory::geometry::{Geometry, Table};
use crate::memory::{mapping, pieces, prefetch};

const WORD_BYTES: usize = CARD_BYTES / u64::BITS as usize;

/// All methods need the world stopped and addresses inside the heap. Between collections no bit is set.
#[derive(Clone, Copy)]
pub struct Marks(Table<u64>);

#[inline(always)]
fn bit_index(address: usize) -> u32 {
    (address / WORD_BYTES) as u32 % u64::BITS
}

/// The bits of a card from this address on.
#[inline(always)]
fn from(address: usize) -> u64 {
    u64::MAX << bit_index(address)
}

/// The bits of the card that holds the word before `end`, up to that word.
#[inline(always)]
fn until(end: usize) -> u64 {
    u64::MAX >> (u64::BITS - 1 - bit_index(end - WORD_BYTES))
}

impl Marks {
    pub fn of(geometry: &Geometry) -> Self {
        Self(geometry.marks)
    }

    #[inline(always)]
    unsafe fn card<'a>(self, address: usize) -> &'a AtomicU64 {
        // SAFETY: the type's contract.
        unsafe { AtomicU64::from_ptr(self.0.entry(address)) }
    }

    #[inline(always)]
    pub fn prefetch(self, object: Ref) {
        prefetch(self.0.entry(object.address()) as usize);
    }

    #[inline(always)]
    pub unsafe fn is_marked(self, object: Ref) -> bool {
        // SAFETY: the type's contract.
        unsafe { self.card(object.address()) }.load(Relaxed) >> bit_index(object.address()) & 1 != 0
    }

    /// Sets bits of one card, and tells whether they were clear.
    #[inline(always)]
    unsafe fn set(self, address: usize, bits: u64, is_alone: bool) -> bool {
        // SAFETY: the type's contract.
        let card = unsafe { self.card(address) };
        if !is_alone {
            return card.fetch_or(bits, Relaxed) & bits == 0;
        }
        let before = card.load(Relaxed);
        card.store(before | bits, Relaxed);
        before & bits == 0
    }

    /// Marks all of an object, and tells whether this worker was the first to.
    #[inline(always)]
    pub unsafe fn try_mark(self, Range { start, end }: Range<usize>, is_alone: bool) -> bool {
        let last = end - WORD_BYTES;
        // SAFETY: the type's contract. The cards in between are this object's alone.
        unsafe {
            if start / CARD_BYTES == last / CARD_BYTES {
                return self.set(start, from(start) & until(end), is_alone);
            }
            if !self.set(start, from(start), is_alone) {
                return false;
            }
            self.set(last, until(end), is_alone);
            let between = self.0.entry(start).add(1);
            between.write_bytes(u8::MAX, self.0.entry(last).offset_from_unsigned(between));
        }
        true
    }

    pub unsafe fn try_mark_large(self, object: Ref) -> bool {
        // SAFETY: the type's contract.
        unsafe { !self.is_marked(object) && self.set(object.address(), from(object.address()), false) }
    }

    /// Clears a large object's mark, and tells whether it was set.
    pub unsafe fn take_large(self, object: Ref) -> bool {
        // SAFETY: the type's contract. No other object shares the card.
        unsafe { self.is_marked(object) && self.card(object.address()).swap(0, Relaxed) != 0 }
    }

    /// The first address in `range` whose bit is `MARKED`, or the range's end.
    #[inline(always)]
    pub unsafe fn find<const MARKED: bool>(self, range: Range<usize>) -> usize {
        let mut address = range.start;
        while address < range.end {
            // SAFETY: the type's contract.
            let bits = unsafe { self.card(address) }.load(Relaxed);
            let found = if MARKED { bits } else { !bits } >> bit_index(address);
            if found != 0 {
                return range.end.min(address + found.trailing_zeros() as usize * WORD_BYTES);
            }
            address = (address | (CARD_BYTES - 1)) + 1;
        }
        range.end
    }

    /// The runs of marked words in `range`.
    #[inline(always)]
    pub unsafe fn runs(self, mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: the type's contract.
        std::iter::from_fn(move || unsafe {
            let start = self.find::<true>(range.clone());
            range.start = self.find::<false>(start..range.end);
            (start < range.end).then_some(start..range.start)
        })
    }

    /// The marked bytes in `range`.
    #[inline(always)]
    pub unsafe fn bytes_in(self, range: Range<usize>) -> usize {
        let mut bytes = 0;
        for card in pieces(range, CARD_BYTES).filter(|card| !card.is_empty()) {
            // SAFETY: the type's contract.
            let bits = unsafe { self.card(card.start) }.load(Relaxed);
            bytes += (bits & from(card.start) & until(card.end)).count_ones() as usize * WORD_BYTES;
        }
        bytes
    }

    /// The marked words of the object's card that come before it.
    #[inline(always)]
    pub unsafe fn words_before(self, object: Ref) -> u32 {
        // SAFETY: the type's contract.
        (unsafe { self.card(object.address()) }.load(Relaxed) & !from(object.address())).count_ones()
    }

    /// Makes the bits of `range` resident. Marking reads a page before it writes it, which would fault twice.
    pub fn populate(self, range: Range<usize>) {
        mapping::populate(self.0.entries(range));
    }

    pub unsafe fn clear(self, range: Range<usize>) {
        // SAFETY: the type's contract.
        unsafe { self.0.clear(range) };
    }
}

/// Runs `count`, which should be inlined, with the processor's instruction for counting bits. Baseline x86-64 has none,
/// and compaction does little else.
#[inline(always)]
pub fn counting_fast<T>(count: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("popcnt") {
        #[target_feature(enable = "popcnt")]
        fn with_instruction<T>(count: impl FnOnce() -> T) -> T {
            count()
        }
        // SAFETY: the processor has the feature.
        return unsafe { with_instruction(count) };
    }
    count()
}
