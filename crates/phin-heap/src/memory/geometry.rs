//! Where the spaces and their side tables lie. None of this changes after start-up.
//!
//! ```text
//! | old (the whole maximum) | large | survivor 0 | eden | survivor 1 |
//! ```
//!
//! The last three are the *nursery*. Eden sits between the survivor spaces, so what a minor collection evacuates is
//! always one range. These are only addresses: [`Generations`](super::generations::Generations) keeps the memory behind
//! all of them within the maximum.

use std::io;
use std::ops::Range;

use super::cards::{CARD_BYTES, CardTable, ObjectStarts};
use super::mapping::{self, HUGE_PAGE_BYTES, Mapping};
use super::slab;
use crate::system::address_space_limit;
use crate::{REFERENCE_SHIFT, Ref};

const WINDOW: Range<usize> = slab::WINDOW.end..1 << (32 + REFERENCE_SHIFT);
const PROBE_STRIDE: usize = 64 << 20;
const MAX_EDEN_BYTES: usize = 1 << 30;
/// Addresses that the old space has beyond the maximum, for the gaps that workers and pinned arrays leave in it.
const OLD_SLACK_BYTES: usize = 32 << 20;
/// Eden's size over a survivor space's.
pub const SURVIVOR_RATIO: usize = 4;

pub struct Geometry {
    /// The most that all spaces may hold together.
    pub max_bytes: usize,
    pub old: Range<usize>,
    pub large: Range<usize>,
    pub eden: Range<usize>,
    pub survivors: [Range<usize>; 2],
    pub cards: CardTable,
    pub starts: ObjectStarts,
    /// A `u64` for each card: mark bits.
    pub marks: Table<u64>,
    /// A reference for each card: where a full collection moves its first live word.
    pub destinations: Table<Ref>,
}

impl Geometry {
    pub fn reserve(max_bytes: usize, young_bytes: Option<usize>) -> io::Result<(Self, [Mapping; 2])> {
        let allowed =
            young_bytes.map_or(MAX_EDEN_BYTES, |young| (young / (SURVIVOR_RATIO + 2) * SURVIVOR_RATIO).max(1 << 19));
        let eden_bytes = (max_bytes / 3).min(allowed).next_multiple_of(SURVIVOR_RATIO * mapping::page_bytes());
        let survivor_bytes = eden_bytes / SURVIVOR_RATIO;
        let sizes_with = |large| [max_bytes + OLD_SLACK_BYTES, large, survivor_bytes, eden_bytes, survivor_bytes];
        let total_with = |large| sizes_with(large).iter().map(|bytes| bytes.next_multiple_of(HUGE_PAGE_BYTES)).sum();

        // The large space is never compacted, so it gets room for holes. It can do with less, or none, since what does
        // not fit there goes to the old space.
        let ample = (2 * max_bytes).min(WINDOW.len() - total_with(0)).min(address_space_limit() / 16);
        let reserve = |large| Mapping::within(WINDOW, PROBE_STRIDE, total_with(large)).map(|spaces| (spaces, large));
        let (spaces, large_bytes) = reserve(ample & !(HUGE_PAGE_BYTES - 1)).or_else(|_| reserve(0))?;
        let [old, large, low_survivor, eden, high_survivor] =
            lay_out(spaces.start(), sizes_with(large_bytes), HUGE_PAGE_BYTES);

        let card_count = total_with(large_bytes) / CARD_BYTES;
        let sizes = [size_of::<u64>(), size_of::<Ref>(), size_of::<Ref>(), 1].map(|entry| card_count * entry);
        let tables = Mapping::anywhere(sizes.iter().sum())?;
        let [marks, destinations, starts, cards] = lay_out(tables.start(), sizes, 1);
        let geometry = Self {
            max_bytes,
            cards: CardTable(Table::new(cards.start, old.start)),
            starts: ObjectStarts(Table::new(starts.start, old.start)),
            marks: Table::new(marks.start, old.start),
            destinations: Table::new(destinations.start, old.start),
            old,
            large,
            eden,
            survivors: [low_survivor, high_survivor],
        };
        Ok((geometry, [spaces, tables]))
    }

    /// Whether the object is in eden or a survivor space, and so needs no cards. Null is not.
    #[inline(always)]
    pub fn is_in_nursery(&self, object: Ref) -> bool {
        object.address() >= self.large.end
    }

    /// Whether the object is in the nursery or is large. Null is neither.
    #[inline(always)]
    pub fn may_be_young(&self, object: Ref) -> bool {
        object.address() >= self.large.start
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
