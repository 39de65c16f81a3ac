//! Unchecked references, for an interpreter's handlers and the collector. Nothing here calls or panics.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::header::*;
use crate::{Mutator, Primitive, Shape};

/// A compressed reference, or null. It goes stale at a safepoint unless it is in a slot that the collector is shown.
///
/// # Safety
/// Every unsafe method needs a *current* reference: not null, not stale, and used by a running mutator. An offset
/// must be that of a field or element of the accessed type, and an index must be in bounds. A stored reference must
/// be current or null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Ref(pub u32);

#[expect(clippy::missing_safety_doc, reason = "the type states the contract once")]
impl Ref {
    /// The null reference.
    pub const NULL: Self = Self(0);

    /// Whether this is null.
    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The object's address; zero for null.
    #[inline(always)]
    pub const fn address(self) -> usize {
        (self.0 as usize) << REFERENCE_SHIFT
    }

    #[inline(always)]
    pub(crate) const fn at(address: usize) -> Self {
        Self((address >> REFERENCE_SHIFT) as u32)
    }

    /// The offset of an array's element of type `T`; `Ref` for references.
    #[inline(always)]
    pub const fn element_offset<T>(index: u32) -> usize {
        ELEMENTS_OFFSET as usize + index as usize * size_of::<T>()
    }

    /// The object's shape.
    #[inline(always)]
    pub unsafe fn shape(self) -> Shape {
        // SAFETY: a current object's header names a live shape.
        unsafe { Shape::from_id(self.shape_id()) }
    }

    /// The [`Shape::id`] of the object's shape.
    #[inline(always)]
    pub unsafe fn shape_id(self) -> u32 {
        // SAFETY: the type's contract. The word never changes while mutators run.
        unsafe { *((self.address() + SHAPE_OFFSET as usize) as *const u32) }
    }

    /// An array's length.
    #[inline(always)]
    pub unsafe fn length(self) -> u32 {
        // SAFETY: as for the shape.
        unsafe { *((self.address() + LENGTH_OFFSET as usize) as *const u32) }
    }

    /// The bytes that the object occupies.
    #[inline(always)]
    pub unsafe fn size(self) -> usize {
        // SAFETY: the type's contract.
        unsafe { self.size_with(self.shape()) }
    }

    #[inline(always)]
    pub(crate) unsafe fn size_with(self, shape: Shape) -> usize {
        // SAFETY: the length is read only from an array.
        if shape.is_array() { shape.array_size(unsafe { self.length() }) } else { shape.instance_size() }
    }

    #[inline(always)]
    pub(crate) unsafe fn word<'a>(self, offset: u32) -> &'a AtomicU32 {
        // SAFETY: the type's contract.
        unsafe { AtomicU32::from_ptr((self.address() + offset as usize) as *mut u32) }
    }

    #[inline(always)]
    pub(crate) unsafe fn may_be_keeper(self) -> bool {
        // SAFETY: the type's contract.
        unsafe { self.get::<u32>(HASH_OFFSET as usize) & KEEPER_BIT != 0 }
    }

    /// Starts to bring the memory at this offset from the object into the cache.
    #[inline(always)]
    pub(crate) fn prefetch(self, offset: u32) {
        crate::memory::prefetch(self.address() + offset as usize);
    }

    /// Reads a plain field.
    #[inline(always)]
    pub unsafe fn get<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: the type's contract.
        unsafe { T::load(self.address() + offset, Relaxed) }
    }

    /// Writes a plain field.
    #[inline(always)]
    pub unsafe fn set<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: the type's contract.
        unsafe { T::store(self.address() + offset, value, Relaxed) }
    }

    /// Reads a volatile field.
    #[inline(always)]
    pub unsafe fn get_volatile<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: the type's contract.
        unsafe { T::load(self.address() + offset, SeqCst) }
    }

    /// Writes a volatile field.
    #[inline(always)]
    pub unsafe fn set_volatile<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: the type's contract.
        unsafe { T::store(self.address() + offset, value, SeqCst) }
    }

    /// Writes `new` if the field holds `expected`, and returns what it held.
    #[inline(always)]
    pub unsafe fn compare_exchange<T: Primitive>(self, offset: usize, expected: T, new: T) -> T {
        // SAFETY: the type's contract.
        unsafe { T::compare_exchange(self.address() + offset, expected, new) }
    }

    /// Reads a plain reference field.
    #[inline(always)]
    pub unsafe fn get_ref(self, offset: usize) -> Ref {
        // SAFETY: the type's contract.
        Ref(unsafe { u32::load(self.address() + offset, Acquire) })
    }

    /// Writes a plain reference field, with the barrier. The release lets a racing reader see `value`'s header.
    #[inline(always)]
    pub unsafe fn set_ref(self, offset: usize, value: Ref, mutator: &Mutator) {
        // SAFETY: the type's contract.
        unsafe {
            u32::store(self.address() + offset, value.0, Release);
            mutator.write_barrier(self.address() + offset);
        }
    }

    /// Reads a volatile reference field.
    #[inline(always)]
    pub unsafe fn get_ref_volatile(self, offset: usize) -> Ref {
        // SAFETY: the type's contract.
        Ref(unsafe { self.get_volatile(offset) })
    }

    /// Writes a volatile reference field, with the barrier.
    #[inline(always)]
    pub unsafe fn set_ref_volatile(self, offset: usize, value: Ref, mutator: &Mutator) {
        // SAFETY: the type's contract.
        unsafe {
            self.set_volatile(offset, value.0);
            mutator.write_barrier(self.address() + offset);
        }
    }

    /// Writes `new` if the field holds `expected`, with the barrier, and returns what it held.
    #[inline(always)]
    pub unsafe fn compare_exchange_ref(self, offset: usize, expected: Ref, new: Ref, mutator: &Mutator) -> Ref {
        // SAFETY: the type's contract.
        unsafe {
            mutator.write_barrier(self.address() + offset);
            Ref(self.compare_exchange(offset, expected.0, new.0))
        }
    }

    /// Reads a primitive array's element.
    #[inline(always)]
    pub unsafe fn element<T: Primitive>(self, index: u32) -> T {
        // SAFETY: the type's contract.
        unsafe { self.get(Self::element_offset::<T>(index)) }
    }

    /// Writes a primitive array's element.
    #[inline(always)]
    pub unsafe fn set_element<T: Primitive>(self, index: u32, value: T) {
        // SAFETY: the type's contract.
        unsafe { self.set(Self::element_offset::<T>(index), value) }
    }

    /// Reads a reference array's element.
    #[inline(always)]
    pub unsafe fn element_ref(self, index: u32) -> Ref {
        // SAFETY: the type's contract.
        unsafe { self.get_ref(Self::element_offset::<Ref>(index)) }
    }

    /// Writes a reference array's element, with the barrier.
    #[inline(always)]
    pub unsafe fn set_element_ref(self, index: u32, value: Ref, mutator: &Mutator) {
        // SAFETY: the type's contract.
        unsafe { self.set_ref(Self::element_offset::<Ref>(index), value, mutator) }
    }
}
