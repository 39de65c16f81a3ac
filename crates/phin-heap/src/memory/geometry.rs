//! Where the spaces and their side tables lie. None of this changes after start-up.
//!
//! ```text
//! | old (the whole maximum) | survivor 0 | eden | survivor 1 |
//! ```
//!
//! The old space has room for every object, so promotion cannot fail. Eden sits between the survivor spaces, so what
//! a minor collection evacuates is always one range.

use std::io;
use std::ops::Range;

use super::cards::{CARD_BYTES, CardTable, ObjectStarts};
use super::mapping::{self, HUGE_PAGE_BYTES, Mapping, PAGE_BYTES};
use super::slab;
use crate::{REFERENCE_SHIFT, Ref};

const WINDOW: Range<usize> = slab::WINDOW.end..1 << (32 + REFERENCE_SHIFT);
const PROBE_STRIDE: usize = 64 << 20;
const MAX_EDEN_BYTES: usize = 1 << 30;
/// Eden's size over a survivor space's.
pub const SURVIVOR_RATIO: usize = 4;

pub struct Geometry {
    pub old: Range<usize>,
    pub eden: Range<usize>,
    pub survivors: [Range<usize>; 2],
    pub cards: CardTable,
    pub starts: ObjectStarts,
    /// A `u64` for each card: a full collection's mark bits.
    pub marks: Table<u64>,
    /// A reference for each card: where a full collection moves its first live word.
    pub destinations: Table<Ref>,
}

impl Geometry {
    pub fn reserve(max_bytes: usize, young_bytes: Option<usize>) -> io::Result<(Self, [Mapping; 2])> {
        let allowed =
            young_bytes.map_or(MAX_EDEN_BYTES, |young| (young / (SURVIVOR_RATIO + 2) * SURVIVOR_RATIO).max(1 << 19));
        let eden_bytes = (max_bytes / 3).min(allowed).next_multiple_of(SURVIVOR_RATIO * PAGE_BYTES);
        let survivor_bytes = eden_bytes / SURVIVOR_RATIO;
        let sizes = [max_bytes, survivor_bytes, eden_bytes, survivor_bytes];
        let total = sizes.iter().map(|bytes| bytes.next_multiple_of(HUGE_PAGE_BYTES)).sum();
        let spaces = Mapping::within(WINDOW, PROBE_STRIDE, total)?;
        let [old, low_survivor, eden, high_survivor] = lay_out(spaces.start(), sizes, HUGE_PAGE_BYTES);

        let sizes = [size_of::<u64>(), size_of::<Ref>(), size_of::<Ref>(), 1].map(|entry| total / CARD_BYTES * entry);
        let tables = Mapping::anywhere(sizes.iter().sum())?;
        let [marks, destinations, starts, cards] = lay_out(tables.start(), sizes, PAGE_BYTES);
        let geometry = Self {
            cards: CardTable(Table::new(cards.start, old.start)),
            starts: ObjectStarts(Table::new(starts.start, old.start)),
            marks: Table::new(marks.start, old.start),
            destinations: Table::new(destinations.start, old.start),
            old,
            eden,
            survivors: [low_survivor, high_survivor],
        };
        Ok((geometry, [spaces, tables]))
    }

    /// Null is not young.
    #[inline(always)]
    pub fn is_young(&self, object: Ref) -> bool {
        object.address() >= self.old.end
    }
}

fn lay_out<const N: usize>(mut next: usize, sizes: [usize; N], alignment: usize) -> [Range<usize>; N] {
    sizes.map(|bytes| {
        let start = next;
        next += bytes.next_multiple_of(alignment);
        start..start + bytes
    })
}

/// One `T` for each card of the heap. The base is biased so that a heap address indexes it with a shift alone.
#[derive(Clone, Copy)]
pub struct Table<T>(usize, std::marker::PhantomData<T>);

impl<T: Copy> Table<T> {
    fn new(storage: usize, heap_start: usize) -> Self {
        Self(storage.wrapping_sub(heap_start / CARD_BYTES * size_of::<T>()), std::marker::PhantomData)
    }

    /// The entry of the card that holds `address`.
    #[inline(always)]
    pub fn entry(self, address: usize) -> *mut T {
        self.0.wrapping_add(address / CARD_BYTES * size_of::<T>()) as *mut T
    }

    /// The addresses of the entries of all cards that overlap `range`.
    pub fn entries(self, range: Range<usize>) -> Range<usize> {
        self.entry(range.start) as usize..self.entry(range.end.next_multiple_of(CARD_BYTES)) as usize
    }

    /// Zeroes the entries of all cards that overlap `range`. Many of them are given back to the kernel instead.
    ///
    /// # Safety
    /// The range is in the heap, and the world is stopped.
    pub unsafe fn clear(self, range: Range<usize>) {
        let entries = self.entries(range);
        // SAFETY: the caller's contract.
        unsafe { if entries.len() < HUGE_PAGE_BYTES { mapping::fill(entries, 0) } else { mapping::release(entries) } }
    }
}
