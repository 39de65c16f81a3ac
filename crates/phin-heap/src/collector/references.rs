//! `java.lang.ref`: which references are cleared, in what order, and the list that hands them to Java.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use super::crew::{Crew, Tracer};
use crate::handle::cell::Cell;
use crate::object::shape::SlotVisitor;
use crate::{Heap, Local, Mutator, Ref, Strength};

/// The offsets of the fields of `java.lang.ref.Reference` that the collector uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReferenceLayout {
    /// The object referred to.
    pub referent: u32,
    /// Not null once a final reference has been made pending.
    pub next: u32,
    /// Links the pending list.
    pub discovered: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SoftPolicy {
    Keep,
    Clear,
}

/// A worker settles so many references at a time.
const BATCH: usize = 1024;

/// What a minor or a full collection has found so far. Every method needs the world stopped.
pub(crate) trait Survivors: Sync {
    /// Where the object is now, unless tracing has not reached it. Null survives.
    unsafe fn survivor(&self, object: Ref) -> Option<Ref>;

    /// Writes a slot of a surviving object.
    unsafe fn store(&self, slot: *mut Ref, value: Ref);
}

/// A worker that lists the references that it meets.
pub(crate) trait Discoverer: Tracer + SlotVisitor {
    fn discovered(&mut self) -> &mut Discovered;
}

/// The references that one worker met and did not follow, by strength. None is listed twice, by anyone.
pub(crate) struct Discovered {
    fields: ReferenceLayout,
    lists: [Vec<Ref>; 4],
    /// Once closed, referents are traced like any field: what a finalizer can reach stays as it was.
    open: bool,
    /// Soft referents are traced like any field.
    keeps_soft: bool,
    /// The final references that an earlier collection made pending, and whose referents are still there.
    finalizing: usize,
}

fn slot_of(object: Ref, offset: u32) -> *mut Ref {
    (object.address() + offset as usize) as *mut Ref
}

impl Discovered {
    pub fn new(heap: &Heap) -> Self {
        Self {
            fields: heap.reference_fields(),
            lists: Default::default(),
            open: true,
            keeps_soft: false,
            finalizing: 0,
        }
    }

    pub fn referent_slot(&self, reference: Ref) -> *mut Ref {
        slot_of(reference, self.fields.referent)
    }

    /// Lists the reference, unless the caller must trace its referent.
    ///
    /// # Safety
    /// It is a surviving `Reference`, at its new address.
    pub unsafe fn add(&mut self, reference: Ref, strength: Strength) -> bool {
        // SAFETY: the caller's contract. Another worker may be updating the field, but not to or from null.
        let finalizing =
            strength == Strength::Final && !unsafe { reference.get_ref(self.fields.next as usize) }.is_null();
        self.finalizing += usize::from(finalizing);
        let listed = self.open && !finalizing && !(strength == Strength::Soft && self.keeps_soft);
        if listed {
            self.lists[strength as usize].push(reference);
        }
        listed
    }
}

/// Takes the references of one strength from all workers.
fn take(workers: &mut [impl Discoverer], strength: Strength) -> Vec<Vec<Ref>> {
    workers.iter_mut().map(|worker| std::mem::take(&mut worker.discovered().lists[strength as usize])).collect()
}

fn batches(lists: &[Vec<Ref>]) -> Vec<&[Ref]> {
    lists.iter().flat_map(|list| list.chunks(BATCH)).collect()
}

unsafe fn trace_referents(crew: Crew<'_>, workers: &mut [impl Discoverer], references: &[Vec<Ref>]) {
    // SAFETY: a listed reference is a survivor.
    unsafe {
        crew.trace(workers, &batches(references), |worker, batch| {
            for &reference in *batch {
                let slot = worker.discovered().referent_slot(reference);
                worker.strong(slot);
            }
        });
    }
}

/// Traces through soft references, and tells whether that reached anything new.
///
/// # Safety
/// All that is strongly reachable has been traced.
pub(crate) unsafe fn keep_soft_referents(
    crew: Crew<'_>,
    workers: &mut [impl Discoverer],
    found: &impl Survivors,
) -> bool {
    let (references, referent) = (take(workers, Strength::Soft), workers[0].discovered().fields.referent);
    // SAFETY: a listed reference is a survivor.
    unsafe {
        let softly_held = references.iter().flatten().any(|&it| found.survivor(*slot_of(it, referent)).is_none());
        workers.iter_mut().for_each(|worker| worker.discovered().keeps_soft = true);
        trace_referents(crew, workers, &references);
        softly_held
    }
}

/// Settles every discovered reference, strongest first, and adds to the pending list. Returns how many of the objects
/// that it met are waiting for their finalizers.
///
/// # Safety
/// All that is to be kept for its own sake has been traced, the pending list included.
pub(crate) unsafe fn process(
    crew: Crew<'_>,
    workers: &mut [impl Discoverer],
    found: &impl Survivors,
    heap: &Heap,
) -> usize {
    workers.iter_mut().for_each(|worker| worker.discovered().open = false);
    let processor = Processor { crew, fields: heap.reference_fields(), found, pending: &heap.pending };
    // SAFETY: the caller's contract.
    unsafe {
        processor.settle(workers, Strength::Soft);
        processor.settle(workers, Strength::Weak);
        // All are judged before any is revived, so objects that reach only each other are finalized together.
        let revived = processor.settle(workers, Strength::Final);
        trace_referents(crew, workers, &revived);
        processor.settle(workers, Strength::Phantom);
        revived.iter().map(Vec::len).chain(workers.iter_mut().map(|worker| worker.discovered().finalizing)).sum()
    }
}

struct Processor<'a, S> {
    crew: Crew<'a>,
    fields: ReferenceLayout,
    found: &'a S,
    pending: &'a PendingList,
}

impl<S: Survivors> Processor<'_, S> {
    /// Updates the referents that survived, and makes the other references pending. Returns those, if they are final.
    unsafe fn settle(&self, workers: &mut [impl Discoverer], strength: Strength) -> Vec<Vec<Ref>> {
        let (lists, finals) = (take(workers, strength), Mutex::new(Vec::new()));
        let batches = batches(&lists);
        // SAFETY: a listed reference is a survivor, and is in one batch.
        self.crew.only_if(batches.len() > 4).each(&batches, |_, batch| unsafe {
            let mut unreached = Vec::new();
            for &reference in *batch {
                let slot = slot_of(reference, self.fields.referent);
                if let Some(referent) = self.found.survivor(*slot) {
                    self.found.store(slot, referent);
                    continue;
                }
                match strength {
                    Strength::Final => self.found.store(slot_of(reference, self.fields.next), reference),
                    _ => *slot = Ref::NULL,
                }
                unreached.push(reference);
            }
            self.make_pending(&unreached);
            if strength == Strength::Final {
                finals.lock().push(unreached);
            }
        });
        finals.into_inner()
    }

    unsafe fn make_pending(&self, references: &[Ref]) {
        // SAFETY: the references are survivors, and so is the list's head.
        let link = |reference, next| unsafe { self.found.store(slot_of(reference, self.fields.discovered), next) };
        references.windows(2).for_each(|pair| link(pair[1], pair[0]));
        if let Some((&first, &last)) = references.first().zip(references.last()) {
            let _lock = self.pending.lock.lock();
            link(first, self.pending.head.get());
            self.pending.head.set(last);
        }
    }
}

/// The references that collections have finished with and Java has yet to enqueue.
#[derive(Default)]
pub(crate) struct PendingList {
    pub head: Cell,
    lock: Mutex<()>,
    filled: Condvar,
}

impl PendingList {
    pub fn announce(&self) {
        if !self.head.get().is_null() {
            let _lock = self.lock.lock();
            self.filled.notify_all();
        }
    }
}

impl Heap {
    /// Tells the heap where a `Reference`'s fields are, before the first shape of one is made.
    ///
    /// # Panics
    /// If a different layout was set before.
    pub fn set_reference_layout(&self, layout: ReferenceLayout) {
        assert_eq!(*self.reference_layout.get_or_init(|| layout), layout, "the layout of Reference changed");
    }

    /// Until the layout is set there are no references, and any offsets will do.
    pub(crate) fn reference_fields(&self) -> ReferenceLayout {
        self.reference_layout.get().copied().unwrap_or(ReferenceLayout { referent: 0, next: 0, discovered: 0 })
    }

    /// `Reference.hasReferencePendingList`.
    pub fn has_pending_references(&self) -> bool {
        !self.pending.head.get().is_null()
    }
}

impl Mutator {
    /// `Reference.getAndClearReferencePendingList`: the first of a list linked through `discovered`.
    pub fn take_pending_references(&self) -> Option<Local> {
        assert!(self.is_running(), "the mutator is not running");
        let pending = &self.heap().pending;
        let _lock = pending.lock.lock();
        let head = pending.head.get();
        pending.head.set(Ref::NULL);
        // SAFETY: the head is a root.
        unsafe { self.local_from_raw(head) }
    }

    /// `Reference.waitForReferencePendingList`: blocks until the list is not empty.
    pub fn await_pending_references(&mut self) {
        let heap = Arc::clone(self.heap());
        let PendingList { lock, filled, .. } = &heap.pending;
        self.while_safe(|| filled.wait_while(&mut lock.lock(), |()| !heap.has_pending_references()));
    }
}
