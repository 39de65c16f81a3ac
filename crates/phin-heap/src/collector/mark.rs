//! The first half of a full collection: finds the live objects and owners.

use std::sync::atomic::Ordering::Relaxed;

use super::cycle::Cycle;
use super::marks::Marks;
use super::references::{self, Discovered, SoftPolicy, Tracer};
use super::roots::{self, Root, RootSink};
use crate::object::owner::{Keepers, Owners};
use crate::object::shape::{EVERYWHERE, SlotVisitor};
use crate::{Owner, Ref, SHAPE_OFFSET, Strength};

/// How far down the stack objects are fetched again, since a long array's will have left the cache.
const LOOKAHEAD: usize = 12;

pub struct Marking {
    /// What each frame slot held, in the order of the scan.
    pub frame_values: Vec<Ref>,
    pub softly_held: bool,
}

struct Marker {
    marks: Marks,
    /// Objects with only their first word marked.
    unscanned: Vec<Ref>,
    keepers: Keepers,
    discovered: Discovered,
    frame_values: Vec<Ref>,
}

pub fn mark(cycle: &mut Cycle<'_>, owners: &Owners, soft_policy: SoftPolicy) -> Marking {
    let heap = cycle.heap;
    let mut marker = Marker {
        marks: Marks::of(&heap.geometry),
        unscanned: Vec::new(),
        keepers: Keepers::of(&owners.all),
        discovered: Discovered::new(heap),
        frame_values: Vec::new(),
    };
    roots::visit_all(cycle.world, &owners.all, &mut marker);
    // SAFETY: a cycle exists, so the world is stopped, and the marker has been given the roots.
    unsafe {
        marker.drain();
        let softly_held = soft_policy == SoftPolicy::Keep && references::keep_soft_referents(&mut marker);
        references::process(&mut marker, heap);
        let cleared = heap.weaks.lock().cells.iter().filter(|cell| marker.sweep(cell)).count();
        cycle.storage.counters.weak_handles_cleared += cleared as u64;
        Marking { frame_values: marker.frame_values, softly_held }
    }
}

impl Marker {
    #[inline(always)]
    fn reach(&mut self, object: Ref) {
        // SAFETY: only roots and the slots of live objects come here.
        if !object.is_null() && unsafe { self.marks.try_mark(object) } {
            object.prefetch(SHAPE_OFFSET);
            self.unscanned.push(object);
        }
    }

    #[inline(always)]
    fn reach_owner(&mut self, owner: Owner) {
        if !owner.group().marked.load(Relaxed) {
            self.scan_owner(owner);
        }
    }

    #[cold]
    fn scan_owner(&mut self, owner: Owner) {
        owner.group().marked.store(true, Relaxed);
        owner.for_each_cell(|cell| self.reach(cell.get()));
    }

    #[cold]
    fn reach_kept_owners(&mut self, keeper: Ref) {
        let keepers = std::mem::take(&mut self.keepers);
        keepers.kept_by(keeper).for_each(|owner| self.reach_owner(owner));
        self.keepers = keepers;
    }
}

impl SlotVisitor for Marker {
    #[inline(always)]
    unsafe fn strong(&mut self, slot: *mut Ref) {
        // SAFETY: the caller's contract.
        self.reach(unsafe { *slot });
    }

    unsafe fn reference(&mut self, reference: Ref, strength: Strength) {
        // SAFETY: the caller's contract.
        unsafe {
            let referent = *self.discovered.referent_slot(reference);
            if self.survivor(referent).is_none() && !self.discovered.add(reference, strength) {
                self.reach(referent);
            }
        }
    }
}

impl Tracer for Marker {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    unsafe fn survivor(&self, object: Ref) -> Option<Ref> {
        // SAFETY: the object is in the heap.
        (object.is_null() || unsafe { self.marks.is_marked(object) }).then_some(object)
    }

    unsafe fn store(&mut self, slot: *mut Ref, value: Ref) {
        // SAFETY: the slot is in the heap. No card is needed, since no object stays young.
        unsafe { *slot = value };
    }

    #[inline(never)]
    unsafe fn drain(&mut self) {
        while let Some(object) = self.unscanned.pop() {
            if let Some(later) = self.unscanned.get(self.unscanned.len().wrapping_sub(LOOKAHEAD)) {
                later.prefetch(SHAPE_OFFSET);
            }
            // SAFETY: the object is reachable, and nothing has moved.
            unsafe {
                let shape = object.shape();
                self.marks.mark_extent(object, object.size_with(shape));
                if shape.is_mortal() {
                    self.reach_owner(shape.owner());
                }
                if object.may_be_keeper() {
                    self.reach_kept_owners(object);
                }
                shape.visit_slots(object, EVERYWHERE, self);
            }
        }
    }
}

impl RootSink for Marker {
    fn object(&mut self, root: Root, object: Ref) -> Ref {
        if let Root::Frame(_) = root {
            self.frame_values.push(object);
        }
        self.reach(object);
        object
    }

    fn owner(&mut self, _root: Root, owner: Owner) {
        self.reach_owner(owner);
    }
}
