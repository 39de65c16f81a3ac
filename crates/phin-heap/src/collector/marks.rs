//! A full collection's bitmap, with a bit for every word of every live object.
//!
//! Counting the bits before an object gives its new address, so objects need no forwarding pointer, and one pass can
//! both update and move them.

use std::ops::Range;

use crate::Ref;
use crate::memory::cards::CARD_BYTES;
use crate::memory::geometry::{Geometry, Table};

const WORD_BYTES: usize = CARD_BYTES / u64::BITS as usize;

/// All methods need the world stopped and addresses inside the heap.
#[derive(Clone, Copy)]
pub struct Marks {
    bits: Table<u64>,
    destinations: Table<Ref>,
}

#[inline(always)]
fn bit_index(address: usize) -> u32 {
    (address / WORD_BYTES) as u32 % u64::BITS
}

impl Marks {
    pub fn of(geometry: &Geometry) -> Self {
        Self { bits: geometry.marks, destinations: geometry.destinations }
    }

    #[inline(always)]
    pub unsafe fn is_marked(self, object: Ref) -> bool {
        // SAFETY: the type's contract.
        unsafe { *self.bits.entry(object.address()) >> bit_index(object.address()) & 1 != 0 }
    }

    /// Marks the object's first word, without touching the object, and tells whether it was unmarked.
    #[inline(always)]
    pub unsafe fn try_mark(self, object: Ref) -> bool {
        // SAFETY: the type's contract.
        let (bits, bit) = (unsafe { &mut *self.bits.entry(object.address()) }, 1 << bit_index(object.address()));
        let unmarked = *bits & bit == 0;
        if unmarked {
            *bits |= bit;
        }
        unmarked
    }

    #[inline(always)]
    pub unsafe fn mark_extent(self, object: Ref, bytes: usize) {
        let (first, last) = (object.address(), object.address() + bytes - WORD_BYTES);
        let (head, tail) = (u64::MAX << bit_index(first), u64::MAX >> (u64::BITS - 1 - bit_index(last)));
        let (first, last) = (self.bits.entry(first), self.bits.entry(last));
        // SAFETY: these are the entries of the object's cards.
        unsafe {
            if first == last {
                *first |= head & tail;
            } else {
                *first |= head;
                *last |= tail;
                first.add(1).write_bytes(u8::MAX, last.offset_from_unsigned(first) - 1);
            }
        }
    }

    /// The first address in `range` whose bit is `MARKED`, or the range's end.
    #[inline(always)]
    pub unsafe fn find<const MARKED: bool>(self, range: Range<usize>) -> usize {
        let mut address = range.start;
        while address < range.end {
            // SAFETY: the type's contract.
            let bits = unsafe { *self.bits.entry(address) };
            let found = if MARKED { bits } else { !bits } >> bit_index(address);
            if found != 0 {
                return range.end.min(address + found.trailing_zeros() as usize * WORD_BYTES);
            }
            address = (address | (CARD_BYTES - 1)) + 1;
        }
        range.end
    }

    /// Plans to pack the marked words of `range` at `top`, and returns the new top.
    #[inline(always)]
    pub unsafe fn plan(self, range: Range<usize>, mut top: usize) -> usize {
        for card in (range.start & !(CARD_BYTES - 1)..range.end).step_by(CARD_BYTES) {
            // SAFETY: the type's contract.
            unsafe {
                let bits = *self.bits.entry(card);
                if bits != 0 {
                    *self.destinations.entry(card) = Ref::at(top);
                    top += bits.count_ones() as usize * WORD_BYTES;
                }
            }
        }
        top
    }

    /// Where the plan puts a marked object.
    #[inline(always)]
    pub unsafe fn destination(self, object: Ref) -> Ref {
        let address = object.address();
        // SAFETY: the type's contract.
        let (bits, first) = unsafe { (*self.bits.entry(address), *self.destinations.entry(address)) };
        Ref(first.0 + (bits & !(u64::MAX << bit_index(address))).count_ones())
    }

    pub unsafe fn clear(self, range: Range<usize>) {
        // SAFETY: the type's contract.
        unsafe {
            self.bits.clear(range.clone());
            self.destinations.clear(range);
        }
    }
}
