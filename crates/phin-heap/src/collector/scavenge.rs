//! The minor collection: copies the young objects that are reachable from the roots or the old space.
//!
//! Owners are all taken to be alive. A copied object's old header holds a null shape, and the copy's reference in
//! its lock word.

use std::ops::Range;

use super::cycle::Cycle;
use super::references::{self, Discovered, Tracer};
use super::roots::{self, Root, RootSink};
use crate::handle::cell::{Cell, YoungCells};
use crate::memory::cards::{CARD_BYTES, CardTable, ObjectStarts};
use crate::memory::generations::Frontier;
use crate::object::header::{AGE_MASK, HASH_OFFSET, LOCK_OFFSET, SHAPE_OFFSET};
use crate::object::shape::{EVERYWHERE, SlotVisitor};
use crate::{Ref, Shape, Strength};

const FORWARDED: u32 = 0;
const CACHE_LINE_BYTES: u32 = 64;
/// What follows a survivor in memory is often part of the same structure, and soon copied too.
const READ_AHEAD_BYTES: u32 = 8 * CACHE_LINE_BYTES;

struct Scavenger {
    /// Eden and the occupied survivor space, as references.
    from_start: u32,
    from_length: u32,
    survivor: Frontier,
    survivor_end: usize,
    old: Frontier,
    old_end: usize,
    tenuring_age: u32,
    /// Bytes copied out of the survivor space.
    survived_again: usize,
    /// Copies whose slots have yet to be updated. Taking the newest first keeps an object near its parent.
    unscanned: Vec<Ref>,
    cards: CardTable,
    starts: ObjectStarts,
    discovered: Discovered,
}

/// Returns the share of the last collection's survivors that survived again.
pub fn scavenge(cycle: &mut Cycle<'_>) -> f64 {
    let (heap, poison) = (cycle.heap, cycle.poisons());
    let (spaces, policy) = (&mut cycle.storage.generations, &cycle.storage.policy);
    let (eden, survivor) = (&spaces.eden.bounds, &spaces.survivor.bounds);
    let from = eden.start.min(survivor.start)..eden.end.max(survivor.end);
    let survivor_bytes = policy.survivor_bytes().min(spaces.spare.capacity());
    let mut scavenger = Scavenger {
        from_start: Ref::at(from.start).0,
        from_length: Ref::at(from.len()).0,
        survivor: spaces.spare.frontier(),
        survivor_end: spaces.spare.top + survivor_bytes,
        old: spaces.old.frontier(),
        old_end: spaces.old.bounds.end,
        tenuring_age: policy.tenuring_age,
        survived_again: 0,
        unscanned: Vec::new(),
        cards: heap.geometry.cards,
        starts: heap.geometry.starts,
        discovered: Discovered::new(heap),
    };

    // SAFETY: a cycle exists, so the world is stopped, and these are the heap's own spaces and roots.
    unsafe {
        scavenger.scan_dirty_cards(spaces.old.objects());
        roots::visit_transient(cycle.world, &mut scavenger);
        scavenger.scan_cells(&mut heap.globals.lock().young);
        scavenger.scan_cells(&mut heap.owners.lock().young_cells);
        scavenger.drain();
        references::process(&mut scavenger, heap);
        heap.weaks.lock().young.retain(|cell| {
            cycle.storage.counters.weak_handles_cleared += u64::from(scavenger.sweep(cell));
            heap.geometry.is_young(cell.get())
        });
    }

    let persistence = scavenger.survived_again as f64 / spaces.survivor.used().max(1) as f64;
    spaces.old.set_top(scavenger.old.top);
    spaces.spare.set_top(scavenger.survivor.top);
    spaces.vacate_young(poison);
    std::mem::swap(&mut spaces.survivor, &mut spaces.spare);
    persistence
}

impl Scavenger {
    #[inline(always)]
    fn is_condemned(&self, object: Ref) -> bool {
        object.0.wrapping_sub(self.from_start) < self.from_length
    }

    /// Copies a condemned object, once, and returns the copy.
    #[inline(always)]
    unsafe fn evacuate(&mut self, object: Ref) -> Ref {
        // SAFETY: a condemned object that is reachable is intact or forwarded. The old space has room for all.
        unsafe {
            let id = object.shape_id();
            if id == FORWARDED {
                return Ref(object.get(LOCK_OFFSET as usize));
            }
            let shape = Shape::from_id(id);
            let bytes = object.size_with(shape);
            let hash_word: u32 = object.get(HASH_OFFSET as usize);
            let age = hash_word & AGE_MASK;
            let stays_young = age < self.tenuring_age && self.survivor.top + bytes <= self.survivor_end;
            let space = if stays_young { &mut self.survivor } else { &mut self.old };
            let copy = Ref::at(space.top);
            space.advance(bytes);
            object.prefetch(READ_AHEAD_BYTES);
            copy.prefetch(READ_AHEAD_BYTES);
            copy_object(object.address(), copy.address(), bytes);
            self.survived_again += if age == 0 { 0 } else { bytes };
            if stays_young {
                copy.set(HASH_OFFSET as usize, hash_word + 1);
            } else {
                self.starts.record(copy, bytes);
            }
            object.set(SHAPE_OFFSET as usize, FORWARDED);
            object.set(LOCK_OFFSET as usize, copy.0);
            if shape.has_references() {
                self.unscanned.push(copy);
            }
            copy
        }
    }

    unsafe fn scan_dirty_cards(&mut self, old: Range<usize>) {
        let mut next = old.start;
        // SAFETY: the old space is a row of intact objects, and each card knows the first of its own.
        unsafe {
            while let Some(run) = self.cards.take_dirty_run(next..old.end) {
                let mut object = self.starts.covering(run.start);
                while object.address() < run.end {
                    let shape = object.shape();
                    shape.visit_slots(object, run.clone(), self);
                    object = Ref::at(object.address() + object.size_with(shape));
                }
                self.drain();
                next = run.end;
            }
            // Objects promoted meanwhile may share the last card, and cleaning it would have lost their marks.
            if self.old.top > old.end && !old.end.is_multiple_of(CARD_BYTES) {
                self.cards.mark(old.end);
            }
        }
    }

    fn scan_cells(&mut self, cells: &mut YoungCells) {
        cells.retain(|cell: &Cell| {
            self.cell(Root::Global, cell);
            cell.get().address() >= self.old_end
        });
    }
}

/// Most objects are a few words, for which a call to `memcpy` would cost more than the copy.
#[inline(always)]
unsafe fn copy_object(from: usize, to: usize, bytes: usize) {
    // SAFETY: the caller gives two separate ranges of at least 16 bytes, and no part reaches outside them.
    let part = |at: usize, length| unsafe { ((from + at) as *const u8).copy_to_nonoverlapping((to + at) as _, length) };
    if bytes <= 32 {
        part(0, 16);
        part(bytes - 16, 16);
    } else if bytes <= 64 {
        part(0, 32);
        part(bytes - 32, 32);
    } else {
        part(0, bytes);
    }
}

impl SlotVisitor for Scavenger {
    #[inline(always)]
    unsafe fn strong(&mut self, slot: *mut Ref) {
        // SAFETY: the slot is in a copy or an old object.
        unsafe {
            if self.is_condemned(*slot) {
                let copy = self.evacuate(*slot);
                self.store(slot, copy);
            } else if (slot as usize) < self.old_end && (*slot).address() >= self.old_end {
                // Updated already, along with an earlier card of the same object; this card was cleaned since.
                self.cards.mark(slot as usize);
            }
        }
    }

    #[inline(always)]
    fn anticipate(&self, object: Ref) {
        if self.is_condemned(object) {
            object.prefetch(0);
            object.prefetch(CACHE_LINE_BYTES);
        }
    }

    unsafe fn reference(&mut self, reference: Ref, strength: Strength) {
        // SAFETY: the caller's contract.
        unsafe {
            let slot = self.discovered.referent_slot(reference);
            let may_die = strength != Strength::Soft && self.is_condemned(*slot);
            if !(may_die && self.discovered.add(reference, strength)) {
                self.strong(slot);
            }
        }
    }
}

impl Tracer for Scavenger {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    unsafe fn survivor(&self, object: Ref) -> Option<Ref> {
        if !self.is_condemned(object) {
            return Some(object);
        }
        // SAFETY: a condemned object is intact or forwarded.
        unsafe { (object.shape_id() == FORWARDED).then(|| Ref(object.get(LOCK_OFFSET as usize))) }
    }

    #[inline(always)]
    unsafe fn store(&mut self, slot: *mut Ref, value: Ref) {
        // SAFETY: the slot is in the heap.
        unsafe {
            *slot = value;
            if (slot as usize) < self.old_end && value.address() >= self.old_end {
                self.cards.mark(slot as usize);
            }
        }
    }

    #[inline(never)]
    unsafe fn drain(&mut self) {
        while let Some(object) = self.unscanned.pop() {
            // SAFETY: it is a copy, and intact.
            unsafe { object.shape().visit_slots(object, EVERYWHERE, self) };
        }
    }
}

impl RootSink for Scavenger {
    fn object(&mut self, _root: Root, object: Ref) -> Ref {
        // SAFETY: a root is reachable.
        if self.is_condemned(object) { unsafe { self.evacuate(object) } } else { object }
    }
}
