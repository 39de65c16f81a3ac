//! `java.lang.ref`: which references are cleared, in what order, and the list that hands them to Java.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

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

/// What reference processing needs from the scavenger or the marker. Every method needs the world stopped.
pub(crate) trait Tracer: SlotVisitor {
    fn discovered(&mut self) -> &mut Discovered;

    /// Where the object is now, unless tracing has not reached it. Null survives.
    unsafe fn survivor(&self, object: Ref) -> Option<Ref>;

    /// Writes a slot of a surviving object.
    unsafe fn store(&mut self, slot: *mut Ref, value: Ref);

    /// Traces from all that has been reached.
    unsafe fn drain(&mut self);

    /// Updates a weak handle's cell, and tells whether that cleared it.
    unsafe fn sweep(&self, cell: &Cell) -> bool {
        // SAFETY: the cell holds null or an object.
        let survivor = unsafe { self.survivor(cell.get()) };
        cell.set(survivor.unwrap_or(Ref::NULL));
        survivor.is_none()
    }
}

/// The references that tracing met and did not follow, by strength. One may be listed twice.
pub(crate) struct Discovered {
    fields: ReferenceLayout,
    lists: [Vec<Ref>; 4],
    /// Once closed, referents are traced like any field: what a finalizer can reach stays as it was.
    open: bool,
}

fn slot_of(object: Ref, offset: u32) -> *mut Ref {
    (object.address() + offset as usize) as *mut Ref
}

impl Discovered {
    pub fn new(heap: &Heap) -> Self {
        Self { fields: heap.reference_fields(), lists: Default::default(), open: true }
    }

    pub fn referent_slot(&self, reference: Ref) -> *mut Ref {
        slot_of(reference, self.fields.referent)
    }

    /// Lists the reference, unless the caller must trace its referent.
    ///
    /// # Safety
    /// It is a surviving `Reference`, at its new address.
    pub unsafe fn add(&mut self, reference: Ref, strength: Strength) -> bool {
        // SAFETY: the caller's contract.
        let finalizing = strength == Strength::Final && !unsafe { *slot_of(reference, self.fields.next) }.is_null();
        let listed = self.open && !finalizing;
        if listed {
            self.lists[strength as usize].push(reference);
        }
        listed
    }

    fn take(&mut self, strength: Strength) -> Vec<Ref> {
        std::mem::take(&mut self.lists[strength as usize])
    }
}

/// Traces through soft references, and tells whether that reached anything new.
///
/// # Safety
/// All that is strongly reachable has been traced.
pub(crate) unsafe fn keep_soft_referents(tracer: &mut impl Tracer) -> bool {
    let mut softly_held = false;
    while let Some(reference) = tracer.discovered().lists[Strength::Soft as usize].pop() {
        let slot = tracer.discovered().referent_slot(reference);
        // SAFETY: a listed reference is a survivor.
        unsafe {
            softly_held |= tracer.survivor(*slot).is_none();
            tracer.strong(slot);
            tracer.drain();
        }
    }
    softly_held
}

/// Settles every discovered reference, strongest first, and adds to the pending list.
///
/// # Safety
/// All that is to be kept for its own sake has been traced, the pending list included.
pub(crate) unsafe fn process(tracer: &mut impl Tracer, heap: &Heap) {
    tracer.discovered().open = false;
    let mut processor = Processor { fields: heap.reference_fields(), tracer, pending: &heap.pending.head };
    // SAFETY: the caller's contract.
    unsafe {
        processor.clear_unreached(Strength::Soft);
        processor.clear_unreached(Strength::Weak);
        processor.revive_for_finalizers();
        processor.clear_unreached(Strength::Phantom);
    }
}

struct Processor<'a, T> {
    fields: ReferenceLayout,
    tracer: &'a mut T,
    pending: &'a Cell,
}

impl<T: Tracer> Processor<'_, T> {
    /// Updates the referent if it survived, and tells whether it did.
    unsafe fn settle(&mut self, reference: Ref) -> bool {
        let slot = slot_of(reference, self.fields.referent);
        // SAFETY: a listed reference is a survivor.
        unsafe { self.tracer.survivor(*slot).map(|referent| self.tracer.store(slot, referent)).is_some() }
    }

    unsafe fn clear_unreached(&mut self, strength: Strength) {
        for reference in self.tracer.discovered().take(strength) {
            // SAFETY: a listed reference is a survivor.
            unsafe {
                if !self.settle(reference) {
                    *slot_of(reference, self.fields.referent) = Ref::NULL;
                    self.make_pending(reference);
                }
            }
        }
    }

    /// All are judged before any is revived, so objects that reach only each other are finalized together.
    unsafe fn revive_for_finalizers(&mut self) {
        let mut references = self.tracer.discovered().take(Strength::Final);
        // SAFETY: a listed reference is a survivor.
        unsafe {
            references.retain(|&reference| !self.settle(reference));
            for reference in references {
                let next = slot_of(reference, self.fields.next);
                if (*next).is_null() {
                    self.tracer.store(next, reference);
                    self.tracer.strong(slot_of(reference, self.fields.referent));
                    self.make_pending(reference);
                }
            }
            self.tracer.drain();
        }
    }

    unsafe fn make_pending(&mut self, reference: Ref) {
        // SAFETY: a listed reference is a survivor, and so is the list's head.
        unsafe { self.tracer.store(slot_of(reference, self.fields.discovered), self.pending.get()) };
        self.pending.set(reference);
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
