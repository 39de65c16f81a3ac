//! The second half of a full collection: slides every marked object, young ones too, to the bottom of the old space.
//!
//! Workers take the [plan](super::plan)'s segments in order. Updating a segment's slots needs only the tables. Moving
//! it must wait until the segments that lie where it goes have moved themselves.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::crew::Crew;
use super::cycle::Cycle;
use super::marks::{Marks, counting_fast};
use super::plan::{Forwarding, Plan, Segment};
use super::roots::{self, Root, RootSink};
use crate::handle::cell::Cell;
use crate::memory::geometry::Geometry;
use crate::memory::space::Space;
use crate::memory::{mapping, pieces};
use crate::object::owner::Owners;
use crate::object::shape::{EVERYWHERE, SlotVisitor};
use crate::{OBJECT_ALIGNMENT, Ref, Strength, World};

/// A worker updates this much of a large object at a time.
const STRIPE_BYTES: usize = 256 << 10;
/// Walking from header to header is too irregular for the processor to fetch ahead by itself.
const READ_AHEAD_BYTES: u32 = 2 << 10;
/// A wait for a segment spins for about as long as one takes. Then it gives up the processor, which that segment's worker
/// may need.
const SPINS: u32 = 5_000;

/// `owners` holds only the live ones. A little garbage may be left, if the heap holds well under `ceiling` bytes.
pub fn compact(cycle: &mut Cycle<'_>, owners: &mut Owners, frame_values: &[Vec<Ref>], ceiling: usize) {
    let (heap, crew, poison, pinned) = (cycle.heap, cycle.crew, cycle.poisons(), cycle.world.pinned_arrays());
    let (geometry, marks, spaces) = (&heap.geometry, Marks::of(&heap.geometry), &mut cycle.storage.generations);
    let extents = spaces.extents();
    [&mut spaces.old, &mut spaces.eden, &mut spaces.survivor, &mut spaces.spare]
        .into_iter()
        .for_each(|space| space.strand(&pinned));

    // SAFETY: a cycle exists, so the world is stopped, and marking is complete.
    unsafe {
        spaces.large.sweep_all(poison, |object| marks.is_marked(object));
        let extent_of = |object: Ref| object.address()..object.address() + object.size();
        let mut stripes = Vec::new();
        // Only a pinned array can stay young, and the slots that hold one get their cards back.
        geometry.cards.0.clear(extents[0].clone());
        for &holder in spaces.large.holders() {
            geometry.cards.0.clear(extent_of(holder));
            let bytes = if holder.shape().is_array() { STRIPE_BYTES } else { geometry.large.end };
            stripes.extend(pieces(extent_of(holder), bytes).map(|stripe| (holder, stripe)));
        }

        let plan = Plan::new(crew, geometry, spaces, &extents, ceiling);
        let referent_offset = heap.reference_fields().referent as usize;
        let updater = Updater { forwarding: plan.forwarding, plan: &plan, geometry, referent_offset };
        crew.each(&stripes, |_, (holder, stripe)| {
            counting_fast(
                #[inline(always)]
                || holder.shape().visit_slots(*holder, stripe.clone(), &mut { updater }),
            );
        });
        slide(crew, updater, &spaces.old);
        update_roots(crew, cycle.world, &plan, owners, frame_values);

        spaces.large.objects().for_each(|object| _ = marks.take_large(object));
        for extent in extents {
            marks.clear(extent.clone());
            geometry.destinations.clear(extent);
        }
        plan.skipped.iter().for_each(|range| spaces.old.seal(range.clone()));
        spaces.old.vacate_from(plan.top, poison);
        [&mut spaces.eden, &mut spaces.survivor, &mut spaces.spare].into_iter().for_each(|space| space.vacate(poison));
    }
}

unsafe fn slide(crew: Crew<'_>, updater: Updater<'_>, old: &Space) {
    let (segments, marks) = (&updater.plan.segments, Marks::of(updater.geometry));
    let has_moved: Vec<_> = segments.iter().map(|_| AtomicBool::new(false)).collect();
    // SAFETY: the caller's contract. A segment is written over only after it has moved, or by its own lower objects.
    crew.each(segments, |index, segment @ Segment { source, destination, .. }| unsafe {
        counting_fast(
            #[inline(always)]
            || updater.update(segment),
        );
        if source == destination {
            let mut dead_start = source.start;
            for run in marks.runs(source.clone()).chain(Some(source.end..source.end)) {
                old.seal(std::mem::replace(&mut dead_start, run.end)..run.start);
            }
            return has_moved[index].store(true, Release);
        }
        mapping::populate(destination.start.max(old.top)..destination.end);
        let first = segments.partition_point(|other| other.source.end <= destination.start);
        let in_the_way = (first..index).take_while(|&other| segments[other].source.start < destination.end);
        in_the_way.for_each(|other| await_true(&has_moved[other]));
        let mut to = destination.start;
        for run in marks.runs(source.clone()) {
            if run.start != to {
                (run.start as *const u8).copy_to(to as *mut u8, run.len());
            }
            to += run.len();
        }
        has_moved[index].store(true, Release);
    });
}

fn await_true(flag: &AtomicBool) {
    let mut spins = 0..SPINS;
    while !flag.load(Acquire) {
        if spins.next().is_some() { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}

/// Forwards the slots of objects that have not moved yet.
#[derive(Clone, Copy)]
struct Updater<'a> {
    forwarding: Forwarding,
    plan: &'a Plan,
    geometry: &'a Geometry,
    referent_offset: usize,
}

impl Updater<'_> {
    #[inline(always)]
    unsafe fn update(mut self, segment: &Segment) {
        let (starts, mut to) = (self.geometry.starts, segment.destination.start);
        let moves = segment.source.end > self.forwarding.settled.address();
        // SAFETY: a run of marked words is a row of live objects, and the destination is this segment's.
        unsafe {
            for Range { start: mut address, end } in Marks::of(self.geometry).runs(segment.source.clone()) {
                while address < end {
                    let object = Ref::at(address);
                    object.prefetch(READ_AHEAD_BYTES);
                    let shape = object.shape();
                    let bytes = object.size_with(shape);
                    shape.visit_slots(object, EVERYWHERE, &mut self);
                    if moves {
                        starts.record(Ref::at(to), bytes);
                    }
                    (address, to) = (address + bytes, to + bytes);
                }
            }
        }
    }

    /// The slot holds a large object, a pinned one, or a neighbour of that.
    #[cold]
    unsafe fn update_slowly(plan: &Plan, geometry: &Geometry, slot: *mut Ref) {
        // SAFETY: the slot is a live object's, and so is the word that it moves to.
        unsafe {
            if geometry.large.contains(&(*slot).address()) {
                return;
            }
            *slot = plan.forward(*slot);
            if geometry.is_in_nursery(*slot) {
                geometry.cards.mark(plan.forward_word(slot as usize & !(OBJECT_ALIGNMENT as usize - 1)));
            }
        }
    }
}

impl SlotVisitor for Updater<'_> {
    #[inline(always)]
    unsafe fn strong(&mut self, slot: *mut Ref) {
        // SAFETY: the slot is a live object's, so it holds null or a marked object.
        unsafe {
            if *slot >= self.forwarding.settled {
                match self.forwarding.quickly(*slot) {
                    Some(moved) => *slot = moved,
                    None => Self::update_slowly(self.plan, self.geometry, slot),
                }
            }
        }
    }

    #[inline(always)]
    fn anticipate(&self, object: Ref) {
        self.forwarding.prefetch(object);
    }

    #[inline(always)]
    unsafe fn reference(&mut self, reference: Ref, _strength: Strength) {
        // SAFETY: by now the referent is null or marked.
        unsafe { self.strong((reference.address() + self.referent_offset) as *mut Ref) };
    }
}

/// Forwards all that refers to objects from outside the heap, and clears the weak references to dead ones.
fn update_roots(crew: Crew<'_>, world: &World<'_>, plan: &Plan, owners: &mut Owners, frame_values: &[Vec<Ref>]) {
    let heap = world.mutator().heap();
    let threads: Vec<_> = roots::threads(world).zip(frame_values).collect();
    crew.each(&threads, |_, (thread, values)| thread.visit(&mut RootUpdater { plan, frame_values: values.iter() }));
    roots::visit_shared(heap, &mut RootUpdater { plan, frame_values: [].iter() });
    crew.each(&owners.all, |_, owner| owner.for_each_cell(|cell| cell.update(|object| plan.forward(object))));

    // SAFETY: these hold objects of the heap, whose marks are still there.
    let survivor = |object| unsafe { Marks::of(&heap.geometry).is_marked(object) }.then(|| plan.forward(object));
    let may_be_young = |cell: &Cell| heap.geometry.may_be_young(cell.get());
    for table in [&heap.globals, &heap.weaks] {
        let table = &mut *table.lock();
        crew.each(&table.cells.chunks().collect::<Vec<_>>(), |_, cells| {
            cells.iter().for_each(|cell| cell.update(|object| survivor(object).unwrap_or(Ref::NULL)));
        });
        table.young.retain(may_be_young);
    }
    owners.young_cells.retain(may_be_young);
    crew.each(&heap.interned.0, |_, shard| shard.lock().sweep_all(&heap.geometry, survivor));
}

/// Forwarding an object twice would be wrong, and the host may report a slot twice; so a frame's slot is forwarded
/// from the value that marking saw there.
struct RootUpdater<'a> {
    plan: &'a Plan,
    frame_values: std::slice::Iter<'a, Ref>,
}

impl RootSink for RootUpdater<'_> {
    fn object(&mut self, root: Root, object: Ref) -> Ref {
        let Root::Frame(_) = root else { return self.plan.forward(object) };
        let marked = self.frame_values.next().map(|&marked| (marked, self.plan.forward(marked)));
        match marked {
            Some((marked, moved)) if object == marked || object == moved => moved,
            _ => panic!("the host's two scans of a thread differ"),
        }
    }
}
