//! How much of each space is in use.

use std::ops::Range;

use super::geometry::{Geometry, SURVIVOR_RATIO};
use super::mapping::{self, HUGE_PAGE_BYTES};
use super::pager::{self, Pager};

/// Fresh memory is faulted in by this much at a time, which is cheaper than page by page.
const POPULATE_BYTES: usize = 256 << 10;
/// As a shape or a reference, a word of these points at nothing.
const POISON: u8 = 0xfd;

/// A region that is filled from the bottom.
pub struct Space {
    pub bounds: Range<usize>,
    /// Where its objects start. Only stress mode moves this.
    pub bottom: usize,
    pub top: usize,
    /// Memory above this is zero, and resident only as far as the pager reaches.
    touched: usize,
    pager: Pager,
}

/// Addresses just taken from a space.
pub struct Claim {
    pub range: Range<usize>,
    stale_end: usize,
    /// Whole steps of memory that this claim is the first to reach.
    fresh: Range<usize>,
}

impl Claim {
    /// Zeroes the claim. This is apart from taking it so that no lock is held meanwhile.
    pub fn zeroed(self) -> Range<usize> {
        if self.fresh.len() == POPULATE_BYTES {
            mapping::populate(self.fresh);
        }
        // SAFETY: the range was claimed for this value alone.
        unsafe { mapping::fill(self.range.start..self.stale_end, 0) };
        self.range
    }
}

/// The top of a space that a collection is copying into.
pub struct Frontier {
    pub top: usize,
    resident_end: usize,
    bounds: Range<usize>,
    pager: Pager,
}

impl Frontier {
    #[inline(always)]
    pub fn advance(&mut self, bytes: usize) {
        self.top += bytes;
        if self.top > self.resident_end {
            self.populate();
        }
    }

    #[cold]
    fn populate(&mut self) {
        let end = self.top.next_multiple_of(POPULATE_BYTES);
        let fresh = std::mem::replace(&mut self.resident_end, end)..end;
        self.pager.anticipate(&self.bounds, &fresh);
        mapping::populate(fresh);
    }
}

impl Space {
    fn new(bounds: &Range<usize>, pager: &Pager) -> Self {
        let start = bounds.start;
        Self { bounds: bounds.clone(), bottom: start, top: start, touched: start, pager: pager.clone() }
    }

    pub fn objects(&self) -> Range<usize> {
        self.bottom..self.top
    }

    pub fn used(&self) -> usize {
        self.top - self.bottom
    }

    pub fn capacity(&self) -> usize {
        self.bounds.end - self.bottom
    }

    pub fn resident(&self) -> usize {
        self.touched - self.bounds.start
    }

    pub fn claim(&mut self, bytes: usize) -> Claim {
        let range = self.top..self.top + bytes;
        assert!(range.end <= self.bounds.end, "a claim overruns its space");
        let stale_end = self.touched.clamp(range.start, range.end);
        let fresh = self.touched.next_multiple_of(POPULATE_BYTES)..range.end.next_multiple_of(POPULATE_BYTES);
        self.pager.anticipate(&self.bounds, &fresh);
        self.set_top(range.end);
        Claim { range, stale_end, fresh }
    }

    /// Hand the frontier's top back to [`set_top`](Self::set_top) afterwards.
    pub fn frontier(&self) -> Frontier {
        let resident_end = self.touched.next_multiple_of(POPULATE_BYTES);
        Frontier { top: self.top, resident_end, bounds: self.bounds.clone(), pager: self.pager.clone() }
    }

    pub fn set_top(&mut self, top: usize) {
        self.top = top;
        self.touched = self.touched.max(top);
    }

    /// Gives up everything from `top` on, which must hold no live object.
    pub fn vacate_from(&mut self, top: usize, poison: bool) {
        if poison {
            // SAFETY: the range is in this space and dead.
            unsafe { mapping::fill(top..self.top, POISON) };
        }
        self.set_top(top);
    }

    /// Gives up every object. A poisoned space resumes after them while it can, so that stale references stay wrong.
    fn vacate(&mut self, poison: bool) {
        let resume = self.top;
        self.vacate_from(self.bottom, poison);
        let rotate = poison && resume - self.bounds.start < (self.bounds.len() / 4).min(HUGE_PAGE_BYTES / 2);
        self.bottom = if rotate { resume } else { self.bounds.start };
        self.top = self.bottom;
    }

    /// Returns unused memory beyond the first `keep` bytes to the kernel.
    pub fn trim(&mut self, keep: usize) {
        let end = self.top.max(self.bounds.start + keep).next_multiple_of(HUGE_PAGE_BYTES);
        if end < self.touched {
            let resident_end = (self.touched + POPULATE_BYTES + pager::REACH_BYTES).min(self.bounds.end);
            // SAFETY: the range is above the top, and spaces are padded to whole huge pages.
            unsafe { mapping::release(end..resident_end.next_multiple_of(HUGE_PAGE_BYTES)) };
            self.touched = end;
        }
    }
}

/// The spaces. Together their objects never take more than the old space could hold.
pub struct Generations {
    pub old: Space,
    pub eden: Space,
    /// Holds what survived the last minor collection.
    pub survivor: Space,
    /// The other survivor space, which is empty.
    pub spare: Space,
}

impl Generations {
    pub fn new(geometry: &Geometry) -> Self {
        let pager = Pager::default();
        let space = |bounds| Space::new(bounds, &pager);
        let [survivor, spare] = geometry.survivors.each_ref().map(space);
        Self { old: space(&geometry.old), eden: space(&geometry.eden), survivor, spare }
    }

    pub fn young_used(&self) -> usize {
        self.eden.used() + self.survivor.used()
    }

    pub fn used(&self) -> usize {
        self.old.used() + self.young_used()
    }

    pub fn free(&self) -> usize {
        self.old.bounds.len() - self.used()
    }

    pub fn vacate_young(&mut self, poison: bool) {
        self.eden.vacate(poison);
        self.survivor.vacate(poison);
    }

    /// Gives back what the young spaces hold beyond the needs of an eden of this size.
    pub fn trim_young(&mut self, eden_bytes: usize) {
        // The last buffer may reach a little past the planned size.
        self.eden.trim(eden_bytes + HUGE_PAGE_BYTES / 2);
        self.survivor.trim(eden_bytes / SURVIVOR_RATIO);
        self.spare.trim(eden_bytes / SURVIVOR_RATIO);
    }

    /// The ranges that hold objects, lowest first.
    pub fn occupied(&self) -> [Range<usize>; 3] {
        let mut ranges = [&self.old, &self.eden, &self.survivor].map(Space::objects);
        ranges.sort_by_key(|range| range.start);
        ranges
    }
}
