//! The first half of a full collection: finds the live objects and owners.
//!
//! Marking an object reads its header and its bits, and both are usually far from the cache. So a reference waits in a
//! short queue while they are fetched. Only then is the object marked and, if it has references itself, stacked.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::crew::Tracer;
use super::cycle::Cycle;
use super::marks::Marks;
use super::plan::Overhangs;
use super::references::{self, Discovered, Discoverer, SoftPolicy, Survivors};
use super::roots::{self, Root, RootSink, ThreadRoots};
use crate::handle::cell::Cell;
use crate::memory::pieces;
use crate::object::owner::Keepers;
use crate::object::shape::SlotVisitor;
use crate::{Kind, Owner, Ref, SHAPE_OFFSET, Strength};

const QUEUE_LENGTH: usize = 16;
/// An array is scanned in slices of this size, so that what one leads to is still cached when it is scanned in turn.
const SLICE_BYTES: usize = 1 << 10;
/// So many slices follow one another on one worker.
const SLICES_IN_A_ROW: u32 = 128;
/// A worker makes the bits of this much of the heap resident at a time.
const POPULATE_BYTES: usize = 64 << 20;

pub struct Marking {
    /// For each thread, what each slot of its frames held, in the order of the scan.
    pub frame_values: Vec<Vec<Ref>>,
    /// Whether any object survived only through a soft reference.
    pub softly_held: bool,
    /// The objects that survived only until their finalizers have run.
    pub awaiting_finalizers: usize,
}

enum Seed<'a> {
    Thread(usize, ThreadRoots<'a>),
    Shared,
    Cells(&'a [Cell]),
}

pub fn mark(cycle: &mut Cycle<'_>, owners: &[Owner], soft_policy: SoftPolicy) -> Marking {
    let (heap, crew, marks) = (cycle.heap, cycle.crew, Marks::of(&cycle.heap.geometry));
    let extents = cycle.storage.generations.extents().into_iter().flat_map(|extent| pieces(extent, POPULATE_BYTES));
    crew.each(&extents.collect::<Vec<_>>(), |_, piece| marks.populate(piece.clone()));

    let (globals, keepers) = (heap.globals.lock(), Keepers::of(owners));
    let mut seeds: Vec<_> =
        roots::threads(cycle.world).enumerate().map(|(index, it)| Seed::Thread(index, it)).collect();
    let mut frame_values = vec![Vec::new(); seeds.len()];
    seeds.extend(globals.cells.chunks().map(Seed::Cells).chain([Seed::Shared]));
    let new_marker = |_| Marker {
        marks,
        overhangs: Overhangs::of(&heap.geometry),
        large: heap.geometry.large.clone(),
        is_alone: crew.size == 1,
        queue: [Ref::NULL; QUEUE_LENGTH],
        queued: 0..0,
        stack: Vec::new(),
        keepers: &keepers,
        discovered: Discovered::new(heap),
        frame_values: Vec::new(),
    };
    let mut markers: Vec<_> = (0..crew.size).map(new_marker).collect();

    // SAFETY: a cycle exists, so the world is stopped, and these are the heap's own roots.
    unsafe {
        crew.trace(&mut markers, &seeds, |marker, seed| match seed {
            Seed::Thread(index, thread) => {
                marker.frame_values.push((*index, Vec::new()));
                thread.visit(marker);
            }
            Seed::Shared => {
                roots::visit_shared(heap, marker);
                roots::visit_pinned_owners(owners, marker);
            }
            Seed::Cells(cells) => cells.iter().for_each(|cell| marker.reach(cell.get())),
        });
        let softly_held =
            soft_policy == SoftPolicy::Keep && references::keep_soft_referents(crew, &mut markers, &marks);
        let awaiting_finalizers = references::process(crew, &mut markers, &marks, heap);
        for (index, values) in markers.into_iter().flat_map(|marker| marker.frame_values) {
            frame_values[index] = values;
        }
        Marking { frame_values, softly_held, awaiting_finalizers }
    }
}

impl Survivors for Marks {
    unsafe fn survivor(&self, object: Ref) -> Option<Ref> {
        // SAFETY: the object is in the heap.
        (object.is_null() || unsafe { self.is_marked(object) }).then_some(object)
    }

    unsafe fn store(&self, slot: *mut Ref, value: Ref) {
        // SAFETY: the slot is in the heap. Compaction will see to its card.
        unsafe { *slot = value };
    }
}

/// A marked object, to be scanned from this slice on.
#[derive(Clone, Copy)]
struct Work {
    object: Ref,
    slice: u32,
}

/// Aligned so that no two workers write to one cache line.
#[repr(align(128))]
struct Marker<'a> {
    marks: Marks,
    overhangs: Overhangs,
    large: Range<usize>,
    is_alone: bool,
    queue: [Ref; QUEUE_LENGTH],
    /// The queue's entries, modulo its length.
    queued: Range<usize>,
    stack: Vec<Work>,
    keepers: &'a Keepers,
    discovered: Discovered,
    /// The values of each thread that this worker scanned, with its index.
    frame_values: Vec<(usize, Vec<Ref>)>,
}

impl Marker<'_> {
    /// Takes null, a root, or what a live object's slot holds.
    #[inline(always)]
    fn reach(&mut self, object: Ref) {
        if object.is_null() {
            return;
        }
        object.prefetch(SHAPE_OFFSET);
        self.marks.prefetch(object);
        if self.queued.end - self.queued.start == QUEUE_LENGTH {
            self.mark_oldest();
        }
        self.queue[self.queued.end % QUEUE_LENGTH] = object;
        self.queued.end += 1;
    }

    /// Marks the object that has waited longest in the queue, and tells whether there was one.
    #[inline(always)]
    fn mark_oldest(&mut self) -> bool {
        let Some(index) = self.queued.next() else { return false };
        let object = self.queue[index % QUEUE_LENGTH];
        // SAFETY: the object is reachable, and nothing has moved.
        unsafe {
            if self.marks.is_marked(object) {
                return true;
            }
            let shape = object.shape();
            let extent = object.address()..object.address() + object.size_with(shape);
            let is_first = if self.large.contains(&extent.start) {
                self.marks.try_mark_large(object)
            } else {
                self.overhangs.record(extent.clone());
                self.marks.try_mark(extent, self.is_alone)
            };
            if is_first && (shape.has_references() || shape.is_mortal() || object.may_be_keeper()) {
                self.stack.push(Work { object, slice: 0 });
            }
        }
        true
    }

    #[inline(always)]
    unsafe fn scan(&mut self, Work { object, slice }: Work) {
        // SAFETY: the object is marked, and nothing has moved.
        unsafe {
            let shape = object.shape();
            if shape.is_mortal() {
                self.reach_owner(shape.owner());
            }
            if object.may_be_keeper() {
                self.reach_kept_owners(object);
            }
            if shape.kind() == Kind::ReferenceArray && object.size_with(shape) > SLICE_BYTES {
                self.stack_slices_after(object, slice);
            }
            let start = object.address() + slice as usize * SLICE_BYTES;
            shape.visit_slots(object, start..start + SLICE_BYTES, self);
        }
    }

    /// Each slice leads to the next in its row, and the array's first to the first of every row.
    #[inline(never)]
    unsafe fn stack_slices_after(&mut self, array: Ref, slice: u32) {
        // SAFETY: the caller's array is intact.
        let count = unsafe { array.size() }.div_ceil(SLICE_BYTES) as u32;
        let rows = (SLICES_IN_A_ROW..if slice == 0 { count } else { 0 }).step_by(SLICES_IN_A_ROW as usize).rev();
        let next = Some(slice + 1).filter(|&next| next < count && !next.is_multiple_of(SLICES_IN_A_ROW));
        self.stack.extend(rows.chain(next).map(|slice| Work { object: array, slice }));
    }

    #[inline(always)]
    fn reach_owner(&mut self, owner: Owner) {
        if !owner.group().marked.load(Relaxed) {
            self.scan_owner(owner);
        }
    }

    #[cold]
    fn scan_owner(&mut self, owner: Owner) {
        if !owner.group().marked.swap(true, Relaxed) {
            owner.for_each_cell(|cell| self.reach(cell.get()));
        }
    }

    #[cold]
    fn reach_kept_owners(&mut self, keeper: Ref) {
        self.keepers.kept_by(keeper).for_each(|owner| self.reach_owner(owner));
    }
}

impl SlotVisitor for Marker<'_> {
    #[inline(always)]
    unsafe fn strong(&mut self, slot: *mut Ref) {
        // SAFETY: the caller's contract.
        self.reach(unsafe { *slot });
    }

    #[inline(never)]
    unsafe fn reference(&mut self, reference: Ref, strength: Strength) {
        // SAFETY: the caller's contract.
        unsafe {
            let referent = *self.discovered.referent_slot(reference);
            if self.marks.survivor(referent).is_none() && !self.discovered.add(reference, strength) {
                self.reach(referent);
            }
        }
    }
}

impl Tracer for Marker<'_> {
    type Work = Work;

    fn stack(&mut self) -> &mut Vec<Work> {
        &mut self.stack
    }

    #[inline(never)]
    unsafe fn work(&mut self, steps: usize) {
        for _ in 0..steps {
            match self.stack.pop() {
                // SAFETY: the caller's contract.
                Some(work) => unsafe { self.scan(work) },
                None if self.mark_oldest() => {}
                None => return,
            }
        }
        while self.mark_oldest() {}
    }
}

impl Discoverer for Marker<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }
}

impl RootSink for Marker<'_> {
    fn object(&mut self, root: Root, object: Ref) -> Ref {
        if let (Root::Frame(_), Some((_, values))) = (root, self.frame_values.last_mut()) {
            values.push(object);
        }
        self.reach(object);
        object
    }

    fn owner(&mut self, _root: Root, owner: Owner) {
        self.reach_owner(owner);
    }
}
