//! `java.lang.ref`: which references are cleared, in what order, and the list that hands them to Java.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use crate::handle::cell::Cell;
use crate::{Heap, Local, Mutator, Ref};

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

/// The references that collections have finished with and Java has yet to enqueue.
#[derive(Default)]
pub(crate) struct PendingList {
    pub head: Cell,
    lock: Mutex<()>,
    filled: Condvar,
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
