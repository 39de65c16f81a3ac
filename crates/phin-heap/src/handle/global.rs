//! Handles that any thread may use, until they are deleted.

use parking_lot::Mutex;

use super::cell::{CellArena, CellRef, YoungCells, handle_of_kind};
use crate::{HandleKind, Heap, Mutator, Pointer, Ref};

/// A strong handle, which may hold null. Read it with [`Mutator::load`] or [`Mutator::local`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Global(CellRef);

/// A handle that does not keep its object alive. Like a phantom reference, it turns null only once no finalizer can
/// reach the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Weak(CellRef);

handle_of_kind!(Global, as_global);
handle_of_kind!(Weak, as_weak);

impl Global {
    fn of(cell: CellRef) -> Self {
        Self(cell)
    }
}

impl Weak {
    fn of(cell: CellRef) -> Self {
        Self(cell)
    }

    /// Whether the object is gone. A thread need not be running to ask.
    #[inline]
    pub fn is_cleared(self) -> bool {
        self.raw().is_null()
    }
}

/// All handles of one kind.
pub(crate) struct CellTable {
    kind: HandleKind,
    pub cells: CellArena,
    pub young: YoungCells,
    free: Vec<CellRef>,
}

impl CellTable {
    pub fn new(kind: HandleKind) -> Self {
        Self { kind, cells: CellArena::default(), young: YoungCells::default(), free: Vec::new() }
    }

    fn store(&mut self, cell: CellRef, value: Ref, heap: &Heap) {
        cell.reset(self.kind, value);
        if heap.geometry.may_be_young(value) {
            self.young.add(cell);
        }
    }

    fn insert(table: &Mutex<Self>, value: Ref, heap: &Heap) -> CellRef {
        let table = &mut *table.lock();
        let cell = table.free.pop().unwrap_or_else(|| table.cells.push(table.kind));
        table.store(cell, value, heap);
        cell
    }

    fn delete(&mut self, cell: CellRef) {
        if cell.kind() == self.kind {
            cell.reset(HandleKind::Invalid, Ref::NULL);
            self.free.push(cell);
        }
    }
}

impl Mutator {
    /// Makes a strong handle that lasts until [`Heap::delete_global`].
    pub fn new_global(&self, value: impl Pointer) -> Global {
        Global(CellTable::insert(&self.heap().globals, self.current(value), self.heap()))
    }

    /// Changes what a strong handle holds.
    pub fn set_global(&self, global: Global, value: impl Pointer) {
        assert_eq!(global.0.kind(), HandleKind::Global, "the handle was deleted");
        self.heap().globals.lock().store(global.0, self.current(value), self.heap());
    }

    /// Makes a weak handle that lasts until [`Heap::delete_weak`], even once cleared.
    pub fn new_weak(&self, value: impl Pointer) -> Weak {
        Weak(CellTable::insert(&self.heap().weaks, self.current(value), self.heap()))
    }
}

impl Heap {
    /// Frees a strong handle. Any thread may do so, and so may [`Host::owners_died`](crate::Host::owners_died).
    pub fn delete_global(&self, global: Global) {
        self.globals.lock().delete(global.0);
    }

    /// Frees a weak handle. Any thread may do so, and so may [`Host::owners_died`](crate::Host::owners_died).
    pub fn delete_weak(&self, weak: Weak) {
        self.weaks.lock().delete(weak.0);
    }
}
