//! The card table, which finds old objects' references to young ones.

use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::geometry::Table;
use crate::Ref;

pub const CARD_BYTES: usize = 512;
const CLEAN: u8 = 0;
pub const DIRTY: u8 = 1;

/// A byte for each card, dirty if a reference slot in the card may hold a young object.
///
/// All methods need addresses inside the heap; those that read or clean also need the world stopped.
#[derive(Clone, Copy)]
pub struct CardTable(pub Table<u8>);

impl CardTable {
    #[inline(always)]
    pub unsafe fn mark(self, slot: usize) {
        // SAFETY: every heap address has an entry.
        unsafe { AtomicU8::from_ptr(self.0.entry(slot)) }.store(DIRTY, Relaxed);
    }

    pub unsafe fn mark_all(self, slots: Range<usize>) {
        for card in (slots.start & !(CARD_BYTES - 1)..slots.end).step_by(CARD_BYTES) {
            // SAFETY: the card overlaps the caller's range.
            unsafe { self.mark(card) };
        }
    }

    pub unsafe fn is_dirty(self, slot: usize) -> bool {
        // SAFETY: every heap address has an entry, and no thread is writing.
        unsafe { *self.0.entry(slot) != CLEAN }
    }

    /// Cleans the first run of dirty cards in `range`, which starts on a card, and returns its part of the range.
    pub unsafe fn take_dirty_run(self, range: Range<usize>) -> Option<Range<usize>> {
        if range.is_empty() {
            return None;
        }
        let entries = self.0.entries(range.clone());
        // SAFETY: the search stays inside the entries, which are mapped.
        let found = unsafe { libc::memchr(entries.start as *const _, DIRTY.into(), entries.len()) };
        let first = (found as usize).checked_sub(entries.start)?;
        // SAFETY: as above.
        let cards = (found as usize..entries.end).map(|entry| unsafe { AtomicU8::from_ptr(entry as *mut u8) });
        let count = cards.take_while(|card| card.load(Relaxed) == DIRTY).map(|card| card.store(CLEAN, Relaxed)).count();
        let start = range.start + first * CARD_BYTES;
        Some(start..range.end.min(start + count * CARD_BYTES))
    }
}

/// For each card of the old space, the object or gap that covers its first byte.
#[derive(Clone, Copy)]
pub struct ObjectStarts(pub Table<Ref>);

impl ObjectStarts {
    /// # Safety
    /// The object lies in the old space, and the caller has just claimed its addresses.
    #[inline(always)]
    pub unsafe fn record(self, object: Ref, bytes: usize) {
        let mut card = object.address().next_multiple_of(CARD_BYTES);
        while card < object.address() + bytes {
            // SAFETY: the card starts inside the object, so its entry is the caller's.
            unsafe { *self.0.entry(card) = object };
            card += CARD_BYTES;
        }
    }

    /// Starts to bring the card's entry into the cache.
    #[inline(always)]
    pub fn prefetch(self, card: usize) {
        super::prefetch(self.0.entry(card) as usize);
    }

    /// # Safety
    /// `card` is in the used part of the old space.
    pub unsafe fn covering(self, card: usize) -> Ref {
        // SAFETY: the caller's contract.
        unsafe { *self.0.entry(card) }
    }
}
