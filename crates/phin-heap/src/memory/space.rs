//! A space that is filled from the bottom: the old space, eden, or a survivor space.

use std::ops::Range;

use super::cards::ObjectStarts;
use super::gap;
use super::mapping::{self, HUGE_PAGE_BYTES};
use super::pager::Pager;
use crate::Ref;

/// Memory is made resident, and given back, by this much at a time, which is cheaper than page by page.
pub const STEP_BYTES: usize = 256 << 10;
/// As a shape or a reference, a word of these points at nothing.
pub const POISON: u8 = 0xfd;

pub struct Space {
    pub bounds: Range<usize>,
    /// Where its objects start. Only stress mode moves this.
    pub bottom: usize,
    pub top: usize,
    /// The arrays that were pinned when the space was last collected, and so stayed where they were, lowest first.
    /// They may lie anywhere, and claims go around them.
    pub islands: Vec<Range<usize>>,
    /// Memory above this is zero.
    touched: usize,
    /// Memory above this is not resident.
    resident_end: usize,
    /// The old space keeps this table up to date for its gaps and islands.
    starts: Option<ObjectStarts>,
    pager: Pager,
}

/// Addresses just taken from a space. They are prepared apart from being taken, so that no lock is held meanwhile.
pub struct Claim {
    pub range: Range<usize>,
    /// The parts that may not be zero. Few claims have more than the first.
    pub(super) stale: (Range<usize>, Vec<Range<usize>>),
    /// Memory that this claim is the first to reach.
    pub(super) fresh: Range<usize>,
}

impl Claim {
    pub fn resident(self) -> Range<usize> {
        mapping::populate(self.fresh);
        self.range
    }

    pub fn zeroed(self) -> Range<usize> {
        for part in [&self.stale.0].into_iter().chain(&self.stale.1) {
            // SAFETY: the part is in the range, which was claimed for this value alone.
            unsafe { mapping::fill(part.clone(), 0) };
        }
        self.resident()
    }
}

impl Space {
    pub fn new(bounds: &Range<usize>, starts: Option<ObjectStarts>, pager: &Pager) -> Self {
        let (bounds, start, pager) = (bounds.clone(), bounds.start, pager.clone());
        Self {
            bounds,
            bottom: start,
            top: start,
            islands: Vec::new(),
            touched: start,
            resident_end: start,
            starts,
            pager,
        }
    }

    /// What has been claimed. Islands may lie outside it.
    pub fn objects(&self) -> Range<usize> {
        self.bottom..self.top
    }

    /// A range from the space's start that holds all its objects, islands too.
    pub fn extent(&self) -> Range<usize> {
        self.bounds.start..self.islands.last().map_or(self.top, |island| island.end.max(self.top))
    }

    fn outlying_bytes(&self, inner: Range<usize>) -> usize {
        self.islands.iter().filter(|island| !inner.contains(&island.start)).map(Range::len).sum()
    }

    pub fn used(&self) -> usize {
        self.top - self.bottom + self.outlying_bytes(self.objects())
    }

    /// The addresses above the top.
    pub fn room(&self) -> usize {
        self.bounds.end - self.top
    }

    pub fn resident(&self) -> usize {
        self.resident_end - self.bounds.start + self.outlying_bytes(self.bounds.start..self.resident_end)
    }

    /// The lowest addresses from `start` on, between `least` and `most` of them, that are clear of the islands.
    pub fn place(&self, mut start: usize, least: usize, most: usize) -> Option<Range<usize>> {
        let mut end = self.bounds.end;
        for island in &self.islands[self.islands.partition_point(|island| island.end <= start)..] {
            if start + least <= island.start {
                end = island.start;
                break;
            }
            start = island.end;
        }
        (start + least <= end).then(|| start..end.min(start + most))
    }

    pub fn claim(&mut self, least: usize, most: usize) -> Option<Claim> {
        let range = self.place(self.top, least, most)?;
        // SAFETY: what is above the top and no island is unused.
        unsafe { self.seal(self.top..range.start) };
        let stale = range.start..self.touched.clamp(range.start, range.end);
        let fresh =
            self.touched.min(self.resident_end).next_multiple_of(STEP_BYTES)..range.end.next_multiple_of(STEP_BYTES);
        // The pages of a huge array are left to the program, which may never touch them.
        let fresh = if fresh.len() > 2 * STEP_BYTES { 0..0 } else { fresh };
        self.set_top(range.end);
        Some(Claim { range, stale: (stale, Vec::new()), fresh })
    }

    /// Takes back the end of a claim.
    ///
    /// # Safety
    /// The range is unused.
    pub unsafe fn give_back(&mut self, range: Range<usize>) {
        if range.end == self.top {
            self.top = range.start;
        } else {
            // SAFETY: the caller's contract.
            unsafe { self.seal(range) };
        }
    }

    /// Lets a walk of the space cross `range`.
    ///
    /// # Safety
    /// The range is in the space, and holds nothing but whole islands.
    pub unsafe fn seal(&self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        let islands = self.islands.iter().filter(|island| range.contains(&island.start)).cloned();
        // SAFETY: the caller's contract.
        unsafe {
            for part in self.around_islands(range.clone()).inspect(|part| gap::write(part.clone())).chain(islands) {
                if let Some(starts) = self.starts {
                    starts.record(Ref::at(part.start), part.len());
                }
            }
        }
    }

    /// The parts of `range` that are in no island.
    pub fn around_islands(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let starts = [range.start].into_iter().chain(self.islands.iter().map(|island| island.end));
        let ends = self.islands.iter().map(|island| island.start).chain([range.end]);
        starts.zip(ends).map(move |(start, end)| start.max(range.start)..end.min(range.end)).filter(|it| !it.is_empty())
    }

    fn set_top(&mut self, top: usize) {
        self.top = top;
        self.touched = self.touched.max(top);
        self.resident_end = self.resident_end.max(top.next_multiple_of(STEP_BYTES));
    }

    /// Makes islands of those of the `pinned` arrays that are in this space, and forgets the islands that it had.
    pub fn strand(&mut self, pinned: &[Range<usize>]) {
        // The earlier islands are still resident, and are about to be taken for free memory.
        self.resident_end = self.resident_end.max(self.extent().end.next_multiple_of(STEP_BYTES));
        self.islands.clear();
        self.islands.extend(pinned.iter().filter(|array| self.bounds.contains(&array.start)).cloned());
    }

    /// Gives up everything but the islands from `top` on.
    ///
    /// # Safety
    /// No live object is there.
    pub unsafe fn vacate_from(&mut self, top: usize, poison: bool) {
        if poison {
            // SAFETY: the caller's contract.
            self.around_islands(top..self.top).for_each(|part| unsafe { mapping::fill(part, POISON) });
        }
        self.set_top(top);
    }

    /// Gives up everything but the islands. A poisoned space resumes after its objects while it can, so that stale
    /// references stay wrong.
    ///
    /// # Safety
    /// No other object is live.
    pub unsafe fn vacate(&mut self, poison: bool) {
        let resume = self.top;
        // SAFETY: the caller's contract.
        unsafe { self.vacate_from(self.bottom, poison) };
        let rotate = poison && resume - self.bounds.start < (self.bounds.len() / 4).min(HUGE_PAGE_BYTES / 2);
        self.bottom = if rotate { resume } else { self.bounds.start };
        self.top = self.bottom;
    }

    /// Has the pager make the next `bytes` resident, in whole mebibytes so that it is not woken for less.
    pub fn anticipate(&mut self, bytes: usize) {
        let end = (self.top + bytes).min(self.bounds.end) >> 20 << 20;
        if end > self.resident_end {
            self.pager.request(std::mem::replace(&mut self.resident_end, end)..end);
        }
    }

    /// Returns unused memory beyond the first `keep` bytes to the kernel.
    pub fn trim(&mut self, keep: usize) {
        let end = self.top.max(self.bounds.start + keep).next_multiple_of(STEP_BYTES);
        if end < self.resident_end {
            let spare = end..self.resident_end;
            self.pager.cancel(spare.clone());
            // SAFETY: the parts are above the top, and spaces are padded to whole steps.
            self.around_islands(spare).for_each(|part| unsafe { mapping::release(part) });
            self.resident_end = end;
            self.touched = self.touched.min(end.max(self.extent().end));
        }
    }
}
