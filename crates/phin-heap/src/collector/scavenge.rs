//! The minor collection: copies the young objects that are reachable from the roots or the old space.
//!
//! Owners are all taken to be alive. In a copied object, the eight bytes from the shape on hold a null shape and the
//! copy's reference. A worker copies first and then swaps those in, and takes its copy back if another came first.
//! A pinned array is forwarded to itself, and a young large object is only marked.

use std::ops::Range;

use parking_lot::Mutex;

use super::card_scan::CardScanner;
use super::copy_buffer::{self, CopyBuffer, Destination};
use super::crew::Tracer;
use super::cycle::Cycle;
use super::marks::Marks;
use super::references::{self, Discovered, Discoverer, Survivors};
use super::roots::{self, Root, RootSink, ThreadRoots};
use crate::handle::cell::{Cell, CellRef};
use crate::memory::cards::{CARD_BYTES, CardTable, ObjectStarts};
use crate::memory::generations::Generations;
use crate::memory::{CACHE_LINE_BYTES, large, pieces};
use crate::object::header::{AGE_MASK, HASH_OFFSET, SHAPE_OFFSET};
use crate::object::shape::{EVERYWHERE, SlotVisitor};
use crate::{Heap, OBJECT_ALIGNMENT, Ref, Shape, Strength};

/// What follows a survivor in memory is often part of the same structure, and soon copied too.
const READ_AHEAD_BYTES: u32 = 8 * CACHE_LINE_BYTES;
/// A worker takes the cards of this much memory at a time.
const STRIPE_BYTES: usize = 1 << 20;
/// The objects of so many slots that were found in cards are fetched ahead of their turn.
const SLOTS_AHEAD: usize = 12;
/// A worker takes this many cells at a time.
const CELLS: usize = 1024;

/// What a minor collection found, for the policy.
pub struct Survival {
    pub copied_bytes: usize,
    pub promoted_bytes: usize,
    /// What the last minor collection left in the nursery, and how much of that survived again.
    pub earlier_bytes: usize,
    pub persistent_bytes: usize,
    /// The large objects that were allocated since the last collection.
    pub recent_large_bytes: usize,
}

/// Whether the old space has addresses for the whole nursery, with the gaps that copying may leave.
pub fn has_room(spaces: &Generations, workers: usize) -> bool {
    let islands: usize = spaces.old.islands.iter().map(|island| island.len() + copy_buffer::MAX_BYTES).sum();
    spaces.old.room() >= 2 * spaces.nursery_used() + workers * copy_buffer::MAX_BYTES + islands
}

enum Seed<'a> {
    Thread(ThreadRoots<'a>),
    Shared,
    Cells(&'a [CellRef]),
    /// The cards of a stripe of the old space, or of this large object.
    Cards(Range<usize>, Option<Ref>),
}

/// [`has_room`] must hold.
pub fn scavenge(cycle: &mut Cycle<'_>) -> Survival {
    let (heap, crew, poison, pinned) = (cycle.heap, cycle.crew, cycle.poisons(), cycle.world.pinned_arrays());
    let (spaces, policy) = (&mut cycle.storage.generations, &cycle.storage.policy);
    let (bounds, old, earlier_bytes) = (Bounds::of(heap, spaces), spaces.old.objects(), spaces.survivor.used());
    let recent_large_bytes = spaces.large.recent_bytes;
    let (mut globals, mut owners) = (heap.globals.lock(), heap.owners.lock());

    let mut seeds: Vec<_> = pieces(old.clone(), STRIPE_BYTES).map(|stripe| Seed::Cards(stripe, None)).collect();
    for &holder in spaces.large.holders() {
        // SAFETY: a tenured object is intact until a full collection frees it.
        seeds.extend(unsafe { stripes_of(holder) }.map(|stripe| Seed::Cards(stripe, Some(holder))));
    }
    seeds.extend(roots::threads(cycle.world).map(Seed::Thread).chain([Seed::Shared]));
    seeds.extend(
        [&globals.young, &owners.young_cells].iter().flat_map(|it| it.as_slice().chunks(CELLS)).map(Seed::Cells),
    );

    let limit = Ref::at(spaces.room_for_survivors(policy.survivor_bytes())).address();
    let survivor = Destination { space: Mutex::new(&mut spaces.spare), limit };
    let promoted = Destination { space: Mutex::new(&mut spaces.old), limit: usize::MAX };
    let new_scavenger = |_| Scavenger {
        bounds,
        survivor: CopyBuffer::new(&survivor),
        old: CopyBuffer::new(&promoted),
        tenuring_age: policy.tenuring_age,
        is_alone: crew.size == 1,
        persistent_bytes: 0,
        stack: Vec::new(),
        card_scanner: Some(CardScanner::new(heap)),
        starts: heap.geometry.starts,
        discovered: Discovered::new(heap),
    };
    let mut scavengers: Vec<_> = (0..crew.size).map(new_scavenger).collect();

    // SAFETY: a cycle exists, so the world is stopped, and these are the heap's own spaces and roots.
    unsafe {
        let staying = pinned.iter().map(|array| Ref::at(array.start)).filter(|&array| bounds.is_condemned(array));
        let headers: Vec<(Ref, u64)> = staying.map(|array| (array, array.get(SHAPE_OFFSET as usize))).collect();
        headers.iter().for_each(|&(array, _)| array.set(SHAPE_OFFSET as usize, forwarding(array)));

        crew.trace(&mut scavengers, &seeds, |scavenger, seed| match seed {
            Seed::Thread(thread) => thread.visit(scavenger),
            Seed::Shared => roots::visit_shared(heap, scavenger),
            Seed::Cells(cells) => cells.iter().for_each(|cell| scavenger.cell(Root::Global, cell)),
            Seed::Cards(stripe, holder) => scavenger.scan_cards(stripe.clone(), *holder),
        });
        references::process(crew, &mut scavengers, &bounds, heap);

        let may_be_young = |cell: &Cell| heap.geometry.may_be_young(cell.get());
        globals.young.retain(may_be_young);
        owners.young_cells.retain(may_be_young);
        heap.weaks.lock().young.retain(|cell| {
            cell.update(|object| bounds.survivor(object).unwrap_or(Ref::NULL));
            may_be_young(cell)
        });
        crew.only_if(heap.interned.young_count() > 16 * CELLS).each(&heap.interned.0, |_, shard| {
            shard.lock().sweep_young(&heap.geometry, |object| bounds.survivor(object));
        });
        headers.into_iter().for_each(|(array, header)| array.set(SHAPE_OFFSET as usize, header));
    }

    let persistent_bytes = scavengers.iter().map(|scavenger| scavenger.persistent_bytes).sum();
    scavengers.into_iter().flat_map(|it| [it.survivor, it.old]).for_each(CopyBuffer::finish);
    // SAFETY: as above; what was not reached is dead.
    unsafe {
        // Promoted objects may share the last card that was scanned, and cleaning it may have lost their marks.
        if spaces.old.top > old.end && !old.end.is_multiple_of(CARD_BYTES) {
            bounds.cards.mark(old.end);
        }
        spaces.large.sweep_young(poison, |object| bounds.marks.take_large(object));
        for space in [&mut spaces.eden, &mut spaces.survivor] {
            space.strand(&pinned);
            space.vacate(poison);
        }
    }
    std::mem::swap(&mut spaces.survivor, &mut spaces.spare);
    let promoted_bytes = spaces.old.top - old.end;
    let copied_bytes = promoted_bytes + spaces.survivor.used();
    Survival { copied_bytes, promoted_bytes, earlier_bytes, persistent_bytes, recent_large_bytes }
}

unsafe fn stripes_of(object: Ref) -> impl Iterator<Item = Range<usize>> {
    // SAFETY: the callers give intact objects.
    pieces(object.address()..object.address() + unsafe { object.size() }, STRIPE_BYTES)
}

#[inline(always)]
fn forwarding(copy: Ref) -> u64 {
    u64::from(copy.0) << 32
}

#[inline(always)]
fn forwarded(header: u64) -> Option<Ref> {
    (header as u32 == 0).then_some(Ref((header >> 32) as u32))
}

/// Which objects this collection is about.
#[derive(Clone, Copy)]
struct Bounds {
    /// Eden and the occupied survivor space, as references.
    from_start: u32,
    from_length: u32,
    large_start: Ref,
    nursery_start: usize,
    cards: CardTable,
    marks: Marks,
}

impl Bounds {
    fn of(heap: &Heap, spaces: &Generations) -> Self {
        let (eden, survivor) = (&spaces.eden.bounds, &spaces.survivor.bounds);
        let from = eden.start.min(survivor.start)..eden.end.max(survivor.end);
        Self {
            from_start: Ref::at(from.start).0,
            from_length: Ref::at(from.len()).0,
            large_start: Ref::at(heap.geometry.large.start),
            nursery_start: heap.geometry.large.end,
            cards: heap.geometry.cards,
            marks: Marks::of(&heap.geometry),
        }
    }

    #[inline(always)]
    fn is_condemned(&self, object: Ref) -> bool {
        object.0.wrapping_sub(self.from_start) < self.from_length
    }

    #[inline(always)]
    unsafe fn is_young_and_large(&self, object: Ref) -> bool {
        // SAFETY: the callers give null or an object, and a large one is never forwarded.
        object >= self.large_start && object.address() < self.nursery_start && !unsafe { large::is_tenured(object) }
    }

    /// Makes the next minor collection visit a slot of the heap, which holds a young object.
    #[inline(always)]
    unsafe fn remember(&self, slot: *mut Ref) {
        if (slot as usize) < self.nursery_start {
            // SAFETY: the slot is in the heap.
            unsafe { self.cards.mark(slot as usize) };
        }
    }
}

impl Survivors for Bounds {
    unsafe fn survivor(&self, object: Ref) -> Option<Ref> {
        // SAFETY: a condemned object is intact or forwarded.
        unsafe {
            match self.is_condemned(object) {
                true => forwarded(object.get(SHAPE_OFFSET as usize)),
                false => (!self.is_young_and_large(object) || self.marks.is_marked(object)).then_some(object),
            }
        }
    }

    unsafe fn store(&self, slot: *mut Ref, value: Ref) {
        // SAFETY: the slot is in the heap, and the value is a survivor.
        unsafe {
            *slot = value;
            if value.address() >= self.nursery_start || self.is_young_and_large(value) {
                self.remember(slot);
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Work {
    /// Update the slots of this copy.
    Scan(Ref),
    /// Update the slot that is so many bytes into this word.
    Slot(Ref, u8),
    /// Scan the cards of this young large object's n-th stripe.
    Cards(Ref, u16),
}

fn slot_in(word: Ref, offset: u8) -> *mut Ref {
    (word.address() + usize::from(offset)) as *mut Ref
}

/// Aligned so that no two workers write to one cache line.
#[repr(align(128))]
struct Scavenger<'a> {
    bounds: Bounds,
    survivor: CopyBuffer<'a>,
    old: CopyBuffer<'a>,
    tenuring_age: u32,
    is_alone: bool,
    persistent_bytes: usize,
    /// Taking the newest first keeps an object near its parent.
    stack: Vec<Work>,
    /// Taken out while it scans.
    card_scanner: Option<CardScanner>,
    starts: ObjectStarts,
    discovered: Discovered,
}

impl Scavenger<'_> {
    /// Copies a condemned object, once, and returns the copy.
    #[inline(always)]
    unsafe fn evacuate(&mut self, object: Ref) -> Ref {
        // SAFETY: a condemned object that is reachable is intact or forwarded, and only its header can change.
        unsafe {
            let header: u64 = object.get(SHAPE_OFFSET as usize);
            if let Some(copy) = forwarded(header) {
                return copy;
            }
            let shape = Shape::from_id(header as u32);
            let bytes = if shape.is_array() { shape.array_size((header >> 32) as u32) } else { shape.instance_size() };
            let hash_word: u32 = object.get(HASH_OFFSET as usize);
            let age = hash_word & AGE_MASK;
            let young_place = if age < self.tenuring_age { self.survivor.take(bytes) } else { None };
            let copy = Ref::at(match young_place {
                Some(place) => place,
                None => self.old.take(bytes).expect("the old space has room for the whole nursery"),
            });
            object.prefetch(READ_AHEAD_BYTES);
            copy.prefetch(READ_AHEAD_BYTES);
            copy_object(object.address(), copy.address(), bytes);

            if self.is_alone {
                object.set(SHAPE_OFFSET as usize, forwarding(copy));
            } else if let Some(first) =
                forwarded(object.compare_exchange(SHAPE_OFFSET as usize, header, forwarding(copy)))
            {
                let buffer = if young_place.is_some() { &mut self.survivor } else { &mut self.old };
                buffer.undo(copy.address()..copy.address() + bytes);
                return first;
            }

            self.persistent_bytes += if age == 0 { 0 } else { bytes };
            match young_place {
                Some(_) => copy.set(HASH_OFFSET as usize, hash_word + 1),
                None => self.starts.record(copy, bytes),
            }
            if shape.has_references() {
                self.stack.push(Work::Scan(copy));
            }
            copy
        }
    }

    /// Keeps an object that is not condemned, and tells whether it is young.
    #[inline(never)]
    unsafe fn keep_in_place(&mut self, object: Ref) -> bool {
        // SAFETY: the object is reachable.
        unsafe {
            if !self.bounds.is_young_and_large(object) {
                return object.address() >= self.bounds.nursery_start;
            }
            if self.bounds.marks.try_mark_large(object) && object.shape().has_references() {
                self.stack.extend(stripes_of(object).zip(0..).map(|(_, index)| Work::Cards(object, index)));
            }
        }
        true
    }

    /// Cleans the stripe's cards, and stacks up those of their slots that may hold young objects.
    #[inline(never)]
    unsafe fn scan_cards(&mut self, stripe: Range<usize>, holder: Option<Ref>) {
        let (mut scanner, height) = (self.card_scanner.take().expect("scans do not nest"), self.stack.len());
        // SAFETY: each stripe is one seed, or one item of work.
        unsafe { scanner.scan(stripe, holder, &mut Stacker(self)) };
        self.card_scanner = Some(scanner);
        // The objects are then copied in the order of their slots.
        self.stack[height..].reverse();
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

/// Puts slots on the stack, where their objects can be fetched in good time and other workers can take a share.
struct Stacker<'s, 'a>(&'s mut Scavenger<'a>);

impl SlotVisitor for Stacker<'_, '_> {
    #[inline(always)]
    unsafe fn strong(&mut self, slot: *mut Ref) {
        self.0.stack.push(Work::Slot(Ref::at(slot as usize), (slot as usize % OBJECT_ALIGNMENT as usize) as u8));
    }

    unsafe fn reference(&mut self, reference: Ref, strength: Strength) {
        // SAFETY: the caller's contract.
        unsafe { self.0.reference(reference, strength) };
    }
}

impl SlotVisitor for Scavenger<'_> {
    #[inline(always)]
    unsafe fn strong(&mut self, slot: *mut Ref) {
        // SAFETY: the slot is in a copy, or an old or large object, and no other worker has it.
        unsafe {
            let object = *slot;
            let stays_young = if self.bounds.is_condemned(object) {
                *slot = self.evacuate(object);
                *slot >= self.bounds.large_start
            } else {
                object >= self.bounds.large_start && self.keep_in_place(object)
            };
            if stays_young {
                self.bounds.remember(slot);
            }
        }
    }

    #[inline(always)]
    fn anticipate(&self, object: Ref) {
        if self.bounds.is_condemned(object) {
            (0..4).for_each(|line| object.prefetch(line * CACHE_LINE_BYTES));
        }
    }

    #[inline(never)]
    unsafe fn reference(&mut self, reference: Ref, strength: Strength) {
        // SAFETY: the caller's contract.
        unsafe {
            let slot = self.discovered.referent_slot(reference);
            let may_die = strength != Strength::Soft && self.bounds.survivor(*slot).is_none();
            if !(may_die && self.discovered.add(reference, strength)) {
                self.strong(slot);
            }
        }
    }
}

impl Tracer for Scavenger<'_> {
    type Work = Work;

    fn stack(&mut self) -> &mut Vec<Work> {
        &mut self.stack
    }

    #[inline(never)]
    unsafe fn work(&mut self, steps: usize) {
        // SAFETY: the caller's contract.
        unsafe {
            for _ in 0..steps {
                match self.stack.pop() {
                    None => return,
                    Some(Work::Scan(copy)) => copy.shape().visit_slots(copy, EVERYWHERE, self),
                    Some(Work::Slot(word, offset)) => {
                        if let Some(&Work::Slot(word, offset)) =
                            self.stack.get(self.stack.len().wrapping_sub(SLOTS_AHEAD))
                        {
                            self.anticipate(*slot_in(word, offset));
                        }
                        self.strong(slot_in(word, offset));
                    }
                    Some(Work::Cards(holder, index)) => {
                        let stripe = stripes_of(holder).nth(index.into()).expect("the object has this stripe");
                        self.scan_cards(stripe, Some(holder));
                    }
                }
            }
        }
    }
}

impl Discoverer for Scavenger<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }
}

impl RootSink for Scavenger<'_> {
    fn object(&mut self, _root: Root, object: Ref) -> Ref {
        // SAFETY: a root is reachable.
        unsafe {
            if self.bounds.is_condemned(object) {
                return self.evacuate(object);
            }
            self.keep_in_place(object);
        }
        object
    }
}
