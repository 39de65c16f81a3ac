//! The references that come from outside the heap.

use crate::handle::cell::Cell;
use crate::{Heap, Mutator, Owner, Ref, RootVisitor, World};

/// Why an object or owner is alive whatever else is. A thread is named by its client pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// A frame of this thread holds the object, or runs the owner's code.
    Frame(*mut ()),
    /// A local handle of this thread, or an array that it has pinned.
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

/// The roots of one stopped thread.
pub struct ThreadRoots<'a>(&'a Mutator);

// SAFETY: the thread is stopped, and the crew gives each item of a list to one worker.
unsafe impl Sync for ThreadRoots<'_> {}

impl ThreadRoots<'_> {
    pub fn visit(&self, sink: &mut impl RootSink) {
        let (mutator, client) = (self.0, self.0.client());
        // SAFETY: the pointer is that thread's, and the world is stopped.
        unsafe { mutator.heap().host.scan_thread(client, &mut Frames { root: Root::Frame(client), sink }) };
        mutator.locals.for_each(|cell| sink.cell(Root::Local(client), cell));
        mutator.pinned.borrow().iter().for_each(|&array| _ = sink.object(Root::Local(client), array));
        if let Some(owner) = mutator.allocating {
            sink.owner(Root::Allocation(client), owner);
        }
    }
}

pub fn threads<'a>(world: &'a World<'_>) -> impl Iterator<Item = ThreadRoots<'a>> {
    world.mutators().map(ThreadRoots)
}

/// Reports the roots that belong to no thread, and are not handles.
pub fn visit_shared(heap: &Heap, sink: &mut impl RootSink) {
    heap.monitors.lock().objects().for_each(|cell| sink.cell(Root::Monitor, cell));
    sink.cell(Root::PendingReference, &heap.pending.head);
}

pub fn visit_pinned_owners(owners: &[Owner], sink: &mut impl RootSink) {
    owners.iter().filter(|owner| owner.is_root()).for_each(|&owner| sink.owner(Root::Pinned, owner));
}

/// Reports every root, given every owner.
pub fn visit_all(world: &World<'_>, owners: &[Owner], sink: &mut impl RootSink) {
    let heap = world.mutator().heap();
    threads(world).for_each(|thread| thread.visit(sink));
    visit_shared(heap, sink);
    heap.globals.lock().cells.iter().for_each(|cell| sink.cell(Root::Global, cell));
    visit_pinned_owners(owners, sink);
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
