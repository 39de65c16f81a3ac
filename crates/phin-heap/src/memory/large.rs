//! The large space: each object has pages of its own, and never moves.
//!
//! A large object starts young, so a minor collection frees it unless something reaches it. Like an old object it has
//! cards. The pages of dead ones are kept for a while, since zeroing a page costs a twentieth of getting a new one.

use std::ops::Range;

use rangemap::RangeSet;

use super::cards::CardTable;
use super::geometry::Geometry;
use super::mapping::{self, page_bytes};
use super::space::{Claim, POISON};
use crate::object::header::{AGE_MASK, TENURED};
use crate::{HASH_OFFSET, Ref};

/// A large object that survives this many minor collections is tenured, so that the cards that lead to it can be clean.
const TENURING_AGE: u32 = 12;
/// The pages of a larger object are left to the program, which may never touch them.
const MAX_POPULATED_BYTES: usize = 32 << 20;

struct Block {
    pages: Range<usize>,
    age: u32,
}

impl Block {
    fn object(&self) -> Ref {
        Ref::at(self.pages.start)
    }
}

pub struct LargeSpace {
    young: Vec<Block>,
    tenured: Vec<Block>,
    /// Those of the tenured objects that have references.
    holders: Vec<Ref>,
    free: RangeSet<usize>,
    /// Free pages that may be resident, and not zero.
    warm: RangeSet<usize>,
    pub used: usize,
    pub warm_bytes: usize,
    /// What has been claimed since the last collection.
    pub recent_bytes: usize,
    cards: CardTable,
}

/// # Safety
/// The object is large, and intact.
#[inline]
pub unsafe fn is_tenured(object: Ref) -> bool {
    // SAFETY: the caller's contract.
    unsafe { object.get::<u32>(HASH_OFFSET as usize) & AGE_MASK == TENURED }
}

impl LargeSpace {
    pub fn new(geometry: &Geometry) -> Self {
        Self {
            young: Vec::new(),
            tenured: Vec::new(),
            holders: Vec::new(),
            free: [geometry.large.clone()].into_iter().filter(|pages| !pages.is_empty()).collect(),
            warm: RangeSet::new(),
            used: 0,
            warm_bytes: 0,
            recent_bytes: 0,
            cards: geometry.cards,
        }
    }

    /// Takes the lowest hole that is long enough, if the object's pages come to no more than `most`.
    pub fn claim(&mut self, bytes: usize, most: usize) -> Option<Claim> {
        let length = Some(bytes.next_multiple_of(page_bytes())).filter(|&length| length <= most)?;
        let start = self.free.iter().find(|hole| hole.len() >= length)?.start;
        let pages = start..start + length;
        let clip = |part: &Range<usize>| part.start.max(pages.start)..part.end.min(pages.end);
        let stale: Vec<_> = self.warm.overlapping(&pages).map(clip).collect();
        let fresh = stale.last().map_or(pages.start, |part| part.end)..pages.end;
        self.warm_bytes -= stale.iter().map(Range::len).sum::<usize>();
        self.warm.remove(pages.clone());
        self.free.remove(pages.clone());
        self.used += length;
        self.recent_bytes += length;
        self.young.push(Block { pages, age: 0 });
        let fresh = if length <= MAX_POPULATED_BYTES { fresh } else { 0..0 };
        Some(Claim { range: start..start + bytes, stale: (0..0, stale), fresh })
    }

    pub fn objects(&self) -> impl Iterator<Item = Ref> {
        self.young.iter().chain(&self.tenured).map(Block::object)
    }

    /// The objects whose cards are roots of a minor collection.
    pub fn holders(&self) -> &[Ref] {
        &self.holders
    }

    /// Ends a minor collection. `is_live` is asked once about each young object.
    ///
    /// # Safety
    /// The world is stopped, and nothing reaches the objects that `is_live` denies.
    pub unsafe fn sweep_young(&mut self, poison: bool, is_live: impl Fn(Ref) -> bool) {
        self.recent_bytes = 0;
        for block in std::mem::take(&mut self.young) {
            // SAFETY: the caller's contract.
            unsafe {
                match is_live(block.object()) {
                    true if block.age < TENURING_AGE => self.young.push(Block { age: block.age + 1, ..block }),
                    true => self.tenure(block),
                    false => self.free(block, poison),
                }
            }
        }
    }

    /// Sweeps for a full collection, which tenures every survivor. `is_live` is asked once about each object.
    ///
    /// # Safety
    /// As for [`sweep_young`](Self::sweep_young).
    pub unsafe fn sweep_all(&mut self, poison: bool, is_live: impl Fn(Ref) -> bool) {
        self.recent_bytes = 0;
        self.holders.clear();
        for block in std::mem::take(&mut self.tenured).into_iter().chain(std::mem::take(&mut self.young)) {
            // SAFETY: the caller's contract.
            unsafe { if is_live(block.object()) { self.tenure(block) } else { self.free(block, poison) } }
        }
    }

    unsafe fn tenure(&mut self, block: Block) {
        let object = block.object();
        // SAFETY: the object is live, and the world is stopped.
        unsafe {
            object.set(HASH_OFFSET as usize, object.get::<u32>(HASH_OFFSET as usize) | TENURED);
            self.holders.extend(object.shape().has_references().then_some(object));
        }
        self.tenured.push(block);
    }

    unsafe fn free(&mut self, Block { pages, .. }: Block, poison: bool) {
        // SAFETY: the object is dead, and the world is stopped.
        unsafe {
            self.cards.0.clear(pages.clone());
            if poison {
                mapping::fill(pages.clone(), POISON);
            }
        }
        self.used -= pages.len();
        self.warm_bytes += pages.len();
        self.warm.insert(pages.clone());
        self.free.insert(pages);
    }

    /// Returns all but `keep` bytes of the free pages to the kernel, the highest first.
    pub fn trim(&mut self, keep: usize) {
        while self.warm_bytes > keep
            && let Some(last) = self.warm.last()
        {
            let excess = (self.warm_bytes - keep).next_multiple_of(page_bytes());
            let pages = last.end - excess.min(last.len())..last.end;
            self.warm_bytes -= pages.len();
            self.warm.remove(pages.clone());
            // SAFETY: the pages are free.
            unsafe { mapping::release(pages) };
        }
    }
}
