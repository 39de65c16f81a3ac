//! Owners: groups of shapes and cells that live and die together, as a loader's classes do (JVMS 5.3, JLS 12.7).

use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;

use super::header::{HASH_OFFSET, KEEPER_BIT};
use super::shape::Descriptor;
use crate::handle::cell::{Cell, CellArena, CellRef, Pointer, YoungCells, sealed};
use crate::memory::slab::LowSlab;
use crate::{HandleKind, Heap, Mutator, Obj, OutOfMemory, Ref, Shape};

/// Owners may take at least this much native memory between full collections.
const MIN_CHARGE_ALLOWANCE: usize = 8 << 20;

/// A class loader, or a weak hidden class. It can die only once it has been [unpinned](Self::unpin).
///
/// It lives while it is pinned, a frame reports it, or its keeper or an object of one of its shapes is reachable.
/// While it lives, so do its keeper and the objects in its cells. To make one owner keep another, put the other's
/// keeper or mirror in a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Owner(NonNull<Group>);

// SAFETY: a group's mutable parts are atomic or locked.
unsafe impl Send for Owner {}
// SAFETY: as above.
unsafe impl Sync for Owner {}

pub(crate) struct Group {
    client: usize,
    permanent: bool,
    pins: AtomicUsize,
    charged: AtomicUsize,
    /// Set during a full collection, once the owner is known to be live.
    pub marked: AtomicBool,
    pub keeper: Cell,
    pub cells: Mutex<CellArena>,
    pub shapes: Mutex<Vec<Shape>>,
}

impl Owner {
    #[inline(always)]
    pub(crate) fn group(&self) -> &Group {
        // SAFETY: an owner is used only while it lives, by the contracts of `Heap::new` and `unpin`.
        unsafe { self.0.as_ref() }
    }

    /// The word by which the host knows this owner.
    pub fn client(self) -> usize {
        self.group().client
    }

    /// Whether the owner can never die.
    #[inline]
    pub fn is_permanent(self) -> bool {
        self.group().permanent
    }

    /// Keeps the owner alive until a matching [`unpin`](Self::unpin).
    pub fn pin(self) {
        self.group().pins.fetch_add(1, SeqCst);
    }

    /// Undoes a [`pin`](Self::pin), or the one with which the owner was made.
    ///
    /// # Safety
    /// Any full collection from now on may free the owner. So it, its shapes and its cells are used only while something
    /// else is known to keep it alive.
    pub unsafe fn unpin(self) {
        assert_ne!(self.group().pins.fetch_sub(1, SeqCst), 0, "the owner is not pinned");
    }

    pub(crate) fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    pub(crate) fn is_root(self) -> bool {
        self.is_permanent() || self.group().pins.load(SeqCst) != 0
    }

    /// The cell that holds the keeper; null if there is none.
    pub fn keeper(self) -> impl Pointer {
        OwnerCell(CellRef::to(&self.group().keeper))
    }

    /// Makes a null cell that lasts as long as the owner. This is not a safepoint.
    pub fn new_cell(self) -> OwnerCell {
        OwnerCell(self.group().cells.lock().push(HandleKind::Global))
    }

    /// Calls `visit` with the keeper's cell and every other.
    pub(crate) fn for_each_cell(self, mut visit: impl FnMut(&Cell)) {
        visit(&self.group().keeper);
        self.group().cells.lock().iter().for_each(visit);
    }
}

/// A reference at a fixed address, kept alive by an [`Owner`] and freed with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct OwnerCell(CellRef);

impl OwnerCell {
    /// The reference, by one plain load.
    #[inline(always)]
    pub fn get(self) -> Ref {
        self.0.get()
    }

    /// The address of the reference's 32 bits. They may be read directly, but are written only through the mutator.
    #[inline(always)]
    pub fn as_ptr(self) -> *const u32 {
        self.0.as_ptr().cast()
    }

    /// The cell at an address that [`as_ptr`](Self::as_ptr) gave.
    ///
    /// # Safety
    /// The cell's owner is alive.
    #[inline(always)]
    pub unsafe fn from_ptr(address: *const u32) -> Self {
        // SAFETY: the caller's contract.
        Self(CellRef::to(unsafe { &*address.cast() }))
    }
}

impl sealed::Sealed for OwnerCell {}

impl Pointer for OwnerCell {
    #[inline(always)]
    fn raw(self) -> Ref {
        self.get()
    }
}

/// Finds owners by their keepers, until objects next move.
#[derive(Default)]
pub(crate) struct Keepers(Vec<(Ref, Owner)>);

impl Keepers {
    pub fn of(owners: &[Owner]) -> Self {
        let mut pairs: Vec<_> = owners.iter().map(|&owner| (owner.keeper().raw(), owner)).collect();
        pairs.sort_unstable_by_key(|&(keeper, _)| keeper);
        Self(pairs)
    }

    pub fn kept_by(&self, object: Ref) -> impl Iterator<Item = Owner> {
        let first = self.0.partition_point(|&(keeper, _)| keeper < object);
        self.0[first..].iter().map_while(move |&(keeper, owner)| (keeper == object).then_some(owner))
    }
}

/// Every living owner.
pub(crate) struct Owners {
    /// The first is [`Heap::permanent_owner`].
    pub all: Vec<Owner>,
    pub young_cells: YoungCells,
    descriptors: LowSlab<Descriptor>,
    /// The native bytes charged to owners that can die.
    pub charged: usize,
    charge_limit: usize,
}

impl Owners {
    pub fn new() -> Self {
        let mut owners = Self {
            all: Vec::new(),
            young_cells: YoungCells::default(),
            descriptors: LowSlab::default(),
            charged: 0,
            charge_limit: MIN_CHARGE_ALLOWANCE,
        };
        owners.add(0, true);
        owners
    }

    fn add(&mut self, client: usize, permanent: bool) -> Owner {
        let owner = Owner(NonNull::from(Box::leak(Box::new(Group {
            client,
            permanent,
            pins: 1.into(),
            charged: 0.into(),
            marked: false.into(),
            keeper: Cell::default(),
            cells: Mutex::default(),
            shapes: Mutex::default(),
        }))));
        self.all.push(owner);
        owner
    }

    pub fn add_shape(&mut self, owner: Owner, descriptor: Descriptor) -> Result<Shape, OutOfMemory> {
        let shape = Shape(self.descriptors.insert(descriptor)?);
        owner.group().shapes.lock().push(shape);
        Ok(shape)
    }

    /// Removes the owners that marking did not reach, and clears the others' marks. The cells of the dead are
    /// emptied, so that they do not stay among the young cells.
    pub fn take_unmarked(&mut self) -> Vec<Owner> {
        let dead: Vec<_> = self.all.extract_if(.., |owner| !owner.group().marked.swap(false, Relaxed)).collect();
        dead.iter().for_each(|owner| owner.for_each_cell(|cell| cell.set(Ref::NULL)));
        dead
    }

    /// # Safety
    /// The owners are not in `all`, and nothing uses them, their shapes or their cells again.
    pub unsafe fn free(&mut self, dead: Vec<Owner>) {
        for owner in dead {
            // SAFETY: `add` leaked the box, and the caller gives it up.
            let group = unsafe { Box::from_raw(owner.0.as_ptr()) };
            self.charged -= group.charged.into_inner();
            for shape in group.shapes.into_inner() {
                // SAFETY: `add_shape` inserted it, for this owner alone.
                unsafe { self.descriptors.remove(shape.0) };
            }
        }
    }

    /// Allows growth in proportion to what a full collection costs, which keeps unloading linear.
    pub fn renew_allowance(&mut self, live_bytes: usize) {
        self.charge_limit = self.charged + MIN_CHARGE_ALLOWANCE.max(self.charged).max(live_bytes / 2);
    }
}

impl Drop for Owners {
    fn drop(&mut self) {
        let all = std::mem::take(&mut self.all);
        // SAFETY: the heap is going away.
        unsafe { self.free(all) };
    }
}

impl Heap {
    /// The owner of all that is never unloaded.
    pub fn permanent_owner(&self) -> Owner {
        self.owners.lock().all[0]
    }

    /// Makes an owner that can die. It starts pinned: [`unpin`](Owner::unpin) it once something else keeps it alive.
    pub fn new_owner(&self, client: usize) -> Owner {
        let owner = self.owners.lock().add(client, false);
        self.charge(owner, size_of::<Group>());
        owner
    }

    /// Makes an owner that never dies.
    pub fn new_permanent_owner(&self, client: usize) -> Owner {
        self.owners.lock().add(client, true)
    }

    /// Records native memory that the owner's death would free. Enough of it brings on a full collection, at a later
    /// allocation. This is not a safepoint.
    pub fn charge(&self, owner: Owner, bytes: usize) {
        if owner.is_permanent() {
            return;
        }
        let mut owners = self.owners.lock();
        owner.group().charged.fetch_add(bytes, Relaxed);
        owners.charged += bytes;
        if owners.charged > owners.charge_limit {
            self.full_collection_due.store(true, Relaxed);
        }
    }
}

impl Mutator {
    /// Makes `keeper` and `owner` keep each other alive. Several owners may have the same keeper.
    pub fn set_keeper(&self, owner: Owner, keeper: impl Pointer) {
        if let Some(keeper) = self.load(keeper) {
            // SAFETY: an `Obj` is current.
            unsafe { keeper.raw().word(HASH_OFFSET) }.fetch_or(KEEPER_BIT, Relaxed);
        }
        self.set_cell(OwnerCell(CellRef::to(&owner.group().keeper)), keeper);
    }

    /// Stores into an owner's cell.
    pub fn set_cell(&self, cell: OwnerCell, value: impl Pointer) {
        cell.0.set(self.current(value));
        self.remember(cell);
    }

    /// Stores into the cell if it is null, and returns what it then holds: racing resolutions agree on one value.
    pub fn initialize_cell(&self, cell: OwnerCell, value: impl Pointer) -> Option<Obj<'_>> {
        cell.0.set_if_null(self.current(value));
        self.remember(cell);
        self.load(cell)
    }

    fn remember(&self, cell: OwnerCell) {
        if self.heap().geometry.may_be_young(cell.get()) {
            self.heap().owners.lock().young_cells.add(cell.0);
        }
    }
}
