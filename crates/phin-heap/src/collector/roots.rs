//! The references that come from outside the heap.

use crate::handle::cell::Cell;
use crate::{Owner, Ref, RootVisitor, World};

/// Why an object or owner is alive whatever else is. A thread is named by its client pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// A frame of this thread holds the object, or runs the owner's code.
    Frame(*mut ()),
    /// A local handle of this thread.
    Local(*mut ()),
    /// This thread is allocating an object of the owner's.
    Allocation(*mut ()),
    /// A global handle.
    Global,
    /// A thread is blocked on the object's monitor, or holds it.
    Monitor,
    /// The reference is waiting for Java to enqueue it.
    PendingReference,
    /// The owner is permanent or pinned.
    Pinned,
}

pub trait RootSink {
    /// Takes an object that is not null, and returns where it is now.
    fn object(&mut self, root: Root, object: Ref) -> Ref;

    fn owner(&mut self, _root: Root, _owner: Owner) {}

    #[inline]
    fn cell(&mut self, root: Root, cell: &Cell) {
        cell.update(|object| self.object(root, object));
    }
}

/// Reports the roots that every collection visits in full: all but global handles and pinned owners.
pub fn visit_transient(world: &World<'_>, sink: &mut impl RootSink) {
    let heap = world.mutator().heap();
    for mutator in world.mutators() {
        let client = mutator.client();
        // SAFETY: the pointer is that thread's, and the world is stopped.
        unsafe { heap.host.scan_thread(client, &mut Frames { root: Root::Frame(client), sink }) };
        mutator.locals.for_each(|cell| sink.cell(Root::Local(client), cell));
        if let Some(owner) = mutator.allocating {
            sink.owner(Root::Allocation(client), owner);
        }
    }
    heap.monitors.lock().objects().for_each(|cell| sink.cell(Root::Monitor, cell));
    sink.cell(Root::PendingReference, &heap.pending.head);
}

/// Reports every root, given every owner.
pub fn visit_all(world: &World<'_>, owners: &[Owner], sink: &mut impl RootSink) {
    visit_transient(world, sink);
    world.mutator().heap().globals.lock().cells.iter().for_each(|cell| sink.cell(Root::Global, cell));
    owners.iter().filter(|owner| owner.is_root()).for_each(|&owner| sink.owner(Root::Pinned, owner));
}

struct Frames<'a, S> {
    root: Root,
    sink: &'a mut S,
}

impl<S: RootSink> RootVisitor for Frames<'_, S> {
    fn slot(&mut self, slot: &mut u32) {
        if *slot != 0 {
            *slot = self.sink.object(self.root, Ref(*slot)).0;
        }
    }

    fn owner(&mut self, owner: Owner) {
        self.sink.owner(self.root, owner);
    }
}
