//! The second half of a full collection: slides every marked object, young ones too, to the bottom of the old space.

use std::ops::Range;

use super::cycle::Cycle;
use super::marks::Marks;
use super::roots::{self, Root, RootSink};
use crate::memory::cards::ObjectStarts;
use crate::object::owner::Owners;
use crate::object::shape::{EVERYWHERE, SlotVisitor};
use crate::{Ref, Strength};

/// Neighbours move together, in batches that are still cached from having their slots updated.
const BATCH_BYTES: usize = 8 << 10;

#[derive(Clone, Copy)]
struct Compactor {
    marks: Marks,
    starts: ObjectStarts,
    /// The first dead word. Nothing below it moves, and that includes null.
    settled: Ref,
    referent_offset: usize,
}

/// `owners` holds only the live ones.
pub fn compact(cycle: &mut Cycle<'_>, owners: &mut Owners, frame_values: &[Ref]) {
    let (heap, poison, marks) = (cycle.heap, cycle.poisons(), Marks::of(&cycle.heap.geometry));
    let spaces = &mut cycle.storage.generations;
    let (occupied, old) = (spaces.occupied(), spaces.old.objects());

    // SAFETY: a cycle exists, so the world is stopped, and marking is complete.
    let (compactor, top) = unsafe {
        let settled = Ref::at(marks.find::<false>(old.clone()));
        let referent_offset = heap.reference_fields().referent as usize;
        let compactor = Compactor { marks, starts: heap.geometry.starts, settled, referent_offset };
        (compactor, compactor.slide_with_best_instructions(&occupied))
    };

    roots::visit_all(cycle.world, &[], &mut RootUpdater { compactor, frame_values: frame_values.iter() });
    let forward = |object| compactor.forward(object);
    owners.all.iter().for_each(|owner| owner.for_each_cell(|cell| cell.update(forward)));
    heap.weaks.lock().cells.iter().for_each(|cell| cell.update(forward));
    owners.young_cells.retain(|_| false);
    heap.globals.lock().young.retain(|_| false);
    heap.weaks.lock().young.retain(|_| false);

    // SAFETY: as above. With no young object left, every card is clean.
    unsafe {
        occupied.into_iter().for_each(|range| marks.clear(range));
        heap.geometry.cards.0.clear(old);
    }
    spaces.old.vacate_from(top, poison);
    spaces.vacate_young(poison);
}

impl Compactor {
    /// `object` is null or marked.
    #[inline(always)]
    fn forward(&self, object: Ref) -> Ref {
        // SAFETY: a compactor exists only between marking and clearing the marks.
        if object < self.settled { object } else { unsafe { self.marks.destination(object) } }
    }

    /// Baseline x86-64 has no instruction to count bits, and forwarding does little else.
    unsafe fn slide_with_best_instructions(self, occupied: &[Range<usize>]) -> usize {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("popcnt") {
            #[target_feature(enable = "popcnt")]
            unsafe fn slide(compactor: Compactor, occupied: &[Range<usize>]) -> usize {
                // SAFETY: the caller's contract.
                unsafe { compactor.slide(occupied) }
            }
            // SAFETY: the processor has the feature.
            return unsafe { slide(self, occupied) };
        }
        // SAFETY: the caller's contract.
        unsafe { self.slide(occupied) }
    }

    /// Packs the marked objects of `occupied`, whose first range is the old space, and returns the new top.
    #[inline(always)]
    unsafe fn slide(mut self, occupied: &[Range<usize>]) -> usize {
        let (mut planned, mut top) = (occupied[0].start, occupied[0].start);
        // SAFETY: the ranges ascend, so an object is never written over before it has moved.
        unsafe {
            for range in occupied {
                planned = self.marks.plan(range.clone(), planned);
            }
            for range in occupied {
                let mut start = self.marks.find::<true>(range.clone());
                while start < range.end {
                    let limit = self.marks.find::<false>(start..range.end.min(start + BATCH_BYTES));
                    let end = self.relocate(start..limit, top);
                    top += end - start;
                    start = self.marks.find::<true>(end..range.end);
                }
            }
        }
        assert_eq!(top, planned, "the objects do not add up to their marks");
        top
    }

    /// Updates the adjacent objects that start in `batch`, moves them to `to`, and returns where they ended.
    #[inline(always)]
    unsafe fn relocate(&mut self, batch: Range<usize>, to: usize) -> usize {
        let (mut end, distance) = (batch.start, batch.start - to);
        // SAFETY: the objects are live and have not moved, and `to` is the top of what has been packed.
        unsafe {
            while end < batch.end {
                let object = Ref::at(end);
                let shape = object.shape();
                let bytes = object.size_with(shape);
                shape.visit_slots(object, EVERYWHERE, self);
                self.starts.record(Ref::at(end - distance), bytes);
                end += bytes;
            }
            if distance != 0 {
                (batch.start as *const u8).copy_to(to as *mut u8, end - batch.start);
            }
        }
        end
    }
}

impl SlotVisitor for Compactor {
    #[inline(always)]
    unsafe fn strong(&mut self, slot: *mut Ref) {
        // SAFETY: the slot is a live object's, so it holds null or a marked object.
        unsafe {
            if *slot >= self.settled {
                *slot = self.forward(*slot);
            }
        }
    }

    #[inline(always)]
    unsafe fn reference(&mut self, reference: Ref, _strength: Strength) {
        // SAFETY: by now the referent is null or marked.
        unsafe { self.strong((reference.address() + self.referent_offset) as *mut Ref) };
    }
}

/// Forwarding an object twice would be wrong, and the host may report a slot twice; so a frame's slot is forwarded
/// from the value that marking saw there.
struct RootUpdater<'a> {
    compactor: Compactor,
    frame_values: std::slice::Iter<'a, Ref>,
}

impl RootSink for RootUpdater<'_> {
    fn object(&mut self, root: Root, object: Ref) -> Ref {
        let Root::Frame(_) = root else { return self.compactor.forward(object) };
        let marked = self.frame_values.next().map(|&marked| (marked, self.compactor.forward(marked)));
        match marked {
            Some((marked, moved)) if object == marked || object == moved => moved,
            _ => panic!("the host's two scans of a thread differ"),
        }
    }
}
