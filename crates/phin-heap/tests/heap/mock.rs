//! A VM with a few shapes, whose threads have a list of slots for frames.

use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use phin_heap::*;

pub const MIB: usize = 1 << 20;

/// A node's fields. A reference has them too, and those of [`REFERENCE`] after.
pub const VALUE: u32 = 12;
pub const LEFT: u32 = 16;
pub const RIGHT: u32 = 20;
pub const NODE: ShapeSpec<'_> = ShapeSpec::Instance { size: 24, references: &[LEFT, RIGHT] };
pub const REFERENCE: ReferenceLayout = ReferenceLayout { referent: 24, next: 28, discovered: 32 };

pub struct Vm {
    pub heap: Arc<Heap>,
    pub node: Shape,
    pub bytes: Shape,
    pub objects: Shape,
    died: Arc<Mutex<Vec<usize>>>,
    pauses: Arc<Mutex<Vec<Pause>>>,
}

#[derive(Default)]
pub struct Frames {
    pub slots: Vec<u32>,
    pub owners: Vec<Owner>,
}

pub struct Thread {
    mutator: Mutator,
    pub frames: Frames,
    node: Shape,
}

struct MockHost {
    died: Arc<Mutex<Vec<usize>>>,
    pauses: Arc<Mutex<Vec<Pause>>>,
}

impl Host for MockHost {
    unsafe fn scan_thread(&self, client: *mut (), visitor: &mut dyn RootVisitor) {
        // SAFETY: `Vm::thread` gave this pointer, and the thread is stopped.
        let frames = unsafe { &mut *client.cast::<Frames>() };
        // Every other slot is reported twice, as in overlapping argument windows.
        frames.slots.iter_mut().for_each(|slot| visitor.slot(slot));
        frames.slots.iter_mut().step_by(2).for_each(|slot| visitor.slot(slot));
        frames.owners.iter().for_each(|&owner| visitor.owner(owner));
    }

    fn owners_died(&self, clients: &[usize]) {
        self.died.lock().unwrap().extend(clients);
    }

    fn collected(&self, pause: &Pause) {
        self.pauses.lock().unwrap().push(*pause);
    }
}

/// A heap that is verified around every collection.
pub fn verified(mebibytes: usize) -> Config {
    Config { max_bytes: Some(mebibytes * MIB), verify: true, ..Config::default() }
}

pub fn stressed(interval: u32) -> Config {
    Config { stress: NonZeroU32::new(interval), ..verified(8) }
}

/// More than a small machine has processors, so that they are interrupted anywhere.
pub fn many_workers() -> Option<NonZeroUsize> {
    NonZeroUsize::new(5)
}

pub fn fill_bytes(array: Obj<'_>, byte: u8) {
    array.write_elements(0, &vec![byte; array.length() as usize]);
}

impl Vm {
    pub fn verified(mebibytes: usize) -> Self {
        Self::with(verified(mebibytes))
    }

    pub fn stressed(interval: u32) -> Self {
        Self::with(stressed(interval))
    }

    /// A verified heap whose every collection is parallel.
    pub fn parallel(mebibytes: usize) -> Self {
        Self::with(Config { workers: many_workers(), ..verified(mebibytes) })
    }

    pub fn plain(mebibytes: usize) -> Self {
        Self::with(Config { max_bytes: Some(mebibytes * MIB), ..Config::default() })
    }

    pub fn with(config: Config) -> Self {
        let (died, pauses) = Default::default();
        let host = MockHost { died: Arc::clone(&died), pauses: Arc::clone(&pauses) };
        // SAFETY: a test uses what one `Vm` gives it only with that `Vm`.
        let heap = unsafe { Heap::new(config, host) }.unwrap();
        heap.set_reference_layout(REFERENCE);
        let shape = |layout| heap.new_shape(heap.permanent_owner(), layout).unwrap();
        let [node, bytes, objects] =
            [NODE, ShapeSpec::PrimitiveArray(Width::One), ShapeSpec::ReferenceArray].map(shape);
        Self { heap, node, bytes, objects, died, pauses }
    }

    pub fn shape(&self, layout: ShapeSpec<'_>) -> Shape {
        self.heap.new_shape(self.heap.permanent_owner(), layout).unwrap()
    }

    pub fn reference_shape(&self, strength: Strength) -> Shape {
        let references = &[LEFT, RIGHT, REFERENCE.referent, REFERENCE.next, REFERENCE.discovered];
        self.shape(ShapeSpec::Reference { strength, size: 36, references })
    }

    pub fn thread(&self) -> Box<Thread> {
        let mutator = Mutator::new(&self.heap);
        let mut thread = Box::new(Thread { mutator, frames: Frames::default(), node: self.node });
        let client = (&raw mut thread.frames).cast();
        // SAFETY: the box keeps the mutator in place.
        unsafe { thread.mutator.attach(client) };
        thread
    }

    /// The collections since the last call.
    pub fn take_pauses(&self) -> Vec<Pause> {
        std::mem::take(&mut *self.pauses.lock().unwrap())
    }

    /// The client words of the owners that died since the last call, in order.
    pub fn take_died(&self) -> Vec<usize> {
        let mut died = std::mem::take(&mut *self.died.lock().unwrap());
        died.sort_unstable();
        died
    }
}

impl Thread {
    pub fn node(&mut self, value: i32) -> Local {
        let node = self.mutator.new_instance(self.node).unwrap();
        self.obj(node).set(VALUE, value);
        node
    }

    /// The value of the node that `pointer` holds.
    pub fn value(&self, pointer: impl Pointer) -> Option<i32> {
        self.load(pointer).map(|node| node.get(VALUE))
    }
}

impl Deref for Thread {
    type Target = Mutator;

    fn deref(&self) -> &Mutator {
        &self.mutator
    }
}

impl DerefMut for Thread {
    fn deref_mut(&mut self) -> &mut Mutator {
        &mut self.mutator
    }
}
