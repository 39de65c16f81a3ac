//! The cell behind every kind of handle.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use crate::Ref;

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// Anything that holds a current reference or null: a handle, a cell, an [`Obj`](crate::Obj), an `Option` of one, or
/// [`Null`].
pub trait Pointer: Copy + sealed::Sealed {
    /// The reference that it holds now.
    fn raw(self) -> Ref;
}

/// The null [`Pointer`].
#[derive(Clone, Copy, Debug)]
pub struct Null;

impl sealed::Sealed for Null {}

impl Pointer for Null {
    #[inline(always)]
    fn raw(self) -> Ref {
        Ref::NULL
    }
}

impl<P: Pointer> sealed::Sealed for Option<P> {}

impl<P: Pointer> Pointer for Option<P> {
    #[inline(always)]
    fn raw(self) -> Ref {
        self.map_or(Ref::NULL, P::raw)
    }
}

/// What a handle is. The numbers are those of JNI's `jobjectRefType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum HandleKind {
    /// Deleted or released.
    Invalid = 0,
    /// A [`Local`](crate::Local).
    Local = 1,
    /// A [`Global`](crate::Global).
    Global = 2,
    /// A [`Weak`](crate::Weak).
    Weak = 3,
}

/// A handle of any kind. `Option<Handle>` is a JNI `jobject`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub(crate) CellRef);

impl Handle {
    /// The handle that a `jobject` stands for.
    ///
    /// # Safety
    /// `jobject` is null or came from a handle of this heap.
    #[inline]
    pub unsafe fn from_ptr(jobject: *mut c_void) -> Option<Self> {
        NonNull::new(jobject).map(|cell| Self(CellRef(cell.cast())))
    }

    /// The handle as a `jobject`.
    #[inline]
    pub fn as_ptr(self) -> *mut c_void {
        self.0.as_ptr().cast()
    }

    /// Which kind of handle this is.
    #[inline]
    pub fn kind(self) -> HandleKind {
        self.0.kind()
    }
}

impl sealed::Sealed for Handle {}

impl Pointer for Handle {
    #[inline(always)]
    fn raw(self) -> Ref {
        self.0.get()
    }
}

/// Gives a newtype of [`CellRef`] its conversions to and from [`Handle`].
macro_rules! handle_of_kind {
    ($name:ident, $narrow:ident) => {
        impl $crate::handle::cell::sealed::Sealed for $name {}

        impl $crate::Pointer for $name {
            #[inline(always)]
            fn raw(self) -> $crate::Ref {
                self.0.get()
            }
        }

        impl $name {
            /// The same handle, with its kind forgotten.
            #[inline(always)]
            pub fn handle(self) -> $crate::Handle {
                $crate::Handle(self.0)
            }
        }

        impl $crate::Handle {
            #[doc = concat!("The handle as a [`", stringify!($name), "`], if it is one.")]
            #[inline]
            pub fn $narrow(self) -> Option<$name> {
                (self.kind() == $crate::HandleKind::$name).then(|| $name::of(self.0))
            }
        }
    };
}
pub(crate) use handle_of_kind;

/// In place of a kind: a deleted local handle whose scope is still open.
const HOLE: u8 = u8::MAX;

#[derive(Default)]
#[repr(C, align(8))]
pub(crate) struct Cell {
    value: AtomicU32,
    kind: AtomicU8,
    /// Whether the cell is in a [`YoungCells`].
    remembered: AtomicBool,
}

impl Cell {
    #[inline(always)]
    pub fn get(&self) -> Ref {
        Ref(self.value.load(Acquire))
    }

    #[inline(always)]
    pub fn set(&self, value: Ref) {
        self.value.store(value.0, Release);
    }

    /// Replaces an object, but not null. Only the collector may, since the two steps are not one.
    #[inline]
    pub fn update(&self, replace: impl FnOnce(Ref) -> Ref) {
        let object = self.get();
        if !object.is_null() {
            self.set(replace(object));
        }
    }

    pub fn is_remembered(&self) -> bool {
        self.remembered.load(Relaxed)
    }

    pub fn set_if_null(&self, value: Ref) {
        // Losing the race is as good as winning it.
        let _ = self.value.compare_exchange(0, value.0, AcqRel, Acquire);
    }

    #[inline(always)]
    pub fn reset(&self, kind: HandleKind, value: Ref) {
        self.kind.store(kind as u8, Relaxed);
        self.set(value);
    }

    #[inline]
    pub fn make_hole(&self) {
        self.kind.store(HOLE, Relaxed);
        self.set(Ref::NULL);
    }

    #[inline]
    pub fn is_hole(&self) -> bool {
        self.kind.load(Relaxed) == HOLE
    }

    #[inline]
    pub fn kind(&self) -> HandleKind {
        match self.kind.load(Relaxed) {
            1 => HandleKind::Local,
            2 => HandleKind::Global,
            3 => HandleKind::Weak,
            _ => HandleKind::Invalid,
        }
    }
}

/// A cell that stays where it is for as long as handles on it may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct CellRef(NonNull<Cell>);

// SAFETY: a cell is all atomics.
unsafe impl Send for CellRef {}
// SAFETY: as above.
unsafe impl Sync for CellRef {}

impl CellRef {
    #[inline(always)]
    pub fn to(cell: &Cell) -> Self {
        Self(NonNull::from(cell))
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *mut Cell {
        self.0.as_ptr()
    }
}

impl Deref for CellRef {
    type Target = Cell;

    #[inline(always)]
    fn deref(&self) -> &Cell {
        // SAFETY: cells are freed only with their heap, mutator or owner, which handles may not outlive.
        unsafe { self.0.as_ref() }
    }
}

/// Cells that never move, in chunks that double so that a small owner stays small.
#[derive(Default)]
pub(crate) struct CellArena {
    chunks: Vec<Vec<Cell>>,
}

impl CellArena {
    pub fn push(&mut self, kind: HandleKind) -> CellRef {
        if self.chunks.last().is_none_or(|chunk| chunk.len() == chunk.capacity()) {
            self.chunks.push(Vec::with_capacity(8 << self.chunks.len().min(10)));
        }
        let chunk = self.chunks.last_mut().expect("a chunk has room");
        chunk.push(Cell { kind: AtomicU8::new(kind as u8), ..Cell::default() });
        CellRef::to(&chunk[chunk.len() - 1])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Cell> {
        self.chunks.iter().flatten()
    }

    pub fn chunks(&self) -> impl Iterator<Item = &[Cell]> {
        self.chunks.iter().map(Vec::as_slice)
    }
}

/// The cells that may hold young objects: all that a minor collection visits.
#[derive(Default)]
pub(crate) struct YoungCells(Vec<CellRef>);

impl YoungCells {
    pub fn add(&mut self, cell: CellRef) {
        if !cell.is_remembered() {
            cell.remembered.store(true, Relaxed);
            self.0.push(cell);
        }
    }

    pub fn as_slice(&self) -> &[CellRef] {
        &self.0
    }

    /// Forgets the cells for which `still_young` says no.
    pub fn retain(&mut self, mut still_young: impl FnMut(&Cell) -> bool) {
        self.0.retain(|cell| {
            let keep = still_young(cell);
            cell.remembered.store(keep, Relaxed);
            keep
        });
    }
}
