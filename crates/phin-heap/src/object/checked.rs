//! Safe access to an object's fields, for all code but an interpreter's handlers.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::Ordering::Relaxed;

use super::header::*;
use crate::handle::cell::sealed;
use crate::{Kind, Local, Mutator, Pointer, Primitive, Ref, Shape};

/// A direct, non-null reference. It borrows the mutator, so it cannot be kept across a safepoint.
///
/// `==` is Java's. Accessors panic at an offset or index that the object's shape does not allow for the type.
///
/// ```compile_fail,E0502
/// fn stale(mutator: &mut phin_heap::Mutator, handle: phin_heap::Local) -> i32 {
///     let object = mutator.obj(handle);
///     mutator.poll();
///     object.identity_hash()
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Obj<'m> {
    pub(super) raw: Ref,
    pub(super) mutator: &'m Mutator,
}

impl Mutator {
    /// The object that a local handle holds.
    ///
    /// # Panics
    /// If the handle was released.
    #[inline]
    #[track_caller]
    pub fn obj(&self, local: Local) -> Obj<'_> {
        self.load(local).expect("the local handle was released")
    }

    /// The object that any handle or cell holds, unless it is null.
    #[inline]
    pub fn load(&self, pointer: impl Pointer) -> Option<Obj<'_>> {
        // SAFETY: the collector keeps every `Pointer` current.
        unsafe { self.adopt(self.current(pointer)) }
    }

    /// What `pointer` holds, which stays current only for a mutator that collections wait for.
    #[inline(always)]
    pub(crate) fn current(&self, pointer: impl Pointer) -> Ref {
        let raw = pointer.raw();
        assert!(self.is_running() || raw.is_null(), "objects are in reach only of a running mutator");
        raw
    }

    /// The object that a raw reference names, unless it is null.
    ///
    /// # Safety
    /// The reference is current or null.
    #[inline(always)]
    pub unsafe fn adopt(&self, raw: Ref) -> Option<Obj<'_>> {
        debug_assert!(self.is_running(), "objects are in reach only of a running mutator");
        (!raw.is_null()).then_some(Obj { raw, mutator: self })
    }

    /// Whether both hold the same object, or both null.
    #[inline]
    pub fn same_object(&self, one: impl Pointer, other: impl Pointer) -> bool {
        one.raw() == other.raw()
    }
}

impl<'m> Obj<'m> {
    /// A new local handle on the object.
    #[inline]
    pub fn local(self) -> Local {
        self.mutator.locals.push(self.raw)
    }

    /// The raw reference, which goes stale at the next safepoint.
    #[inline(always)]
    pub fn raw(self) -> Ref {
        self.raw
    }

    /// The object's shape.
    #[inline]
    pub fn shape(self) -> Shape {
        // SAFETY: an `Obj` is current.
        unsafe { self.raw.shape() }
    }

    /// The bytes that the object occupies.
    #[inline]
    pub fn size(self) -> usize {
        // SAFETY: an `Obj` is current.
        unsafe { self.raw.size() }
    }

    /// A positive number that stays the same for the object's life.
    #[inline]
    pub fn identity_hash(self) -> i32 {
        self.hash_or(|| self.mutator.next_hash())
    }

    /// The identity hash, if it has been asked for.
    pub fn assigned_hash(self) -> Option<i32> {
        Some(self.hash_or(|| 0)).filter(|&hash| hash != 0)
    }

    /// Gives the object an identity hash that one has had before, unless it has its own. Returns whether it now has that.
    pub fn adopt_hash(self, hash: i32) -> bool {
        self.hash_or(|| hash as u32) == hash
    }

    #[inline]
    fn hash_or(self, mut new: impl FnMut() -> u32) -> i32 {
        // SAFETY: an `Obj` is current.
        let word = unsafe { self.raw.word(HASH_OFFSET) };
        let assign = |bits| (bits >> HASH_SHIFT == 0).then(|| bits | new() << HASH_SHIFT);
        // An error means only that the object has its hash already.
        let _ = word.fetch_update(Relaxed, Relaxed, assign);
        (word.load(Relaxed) >> HASH_SHIFT) as i32
    }

    /// Whether a field or element at `offset` holds a reference.
    #[inline]
    pub fn is_reference_at(self, offset: u32) -> bool {
        let shape = self.shape();
        offset.is_multiple_of(REFERENCE_BYTES)
            && match shape.kind() {
                Kind::Instance => shape.has_strong_field(offset),
                Kind::Reference(_) => {
                    shape.has_strong_field(offset) || offset == self.mutator.heap().reference_fields().referent
                }
                Kind::ReferenceArray => {
                    offset.checked_sub(ELEMENTS_OFFSET).is_some_and(|bytes| bytes / REFERENCE_BYTES < self.length())
                }
                Kind::PrimitiveArray(_) => false,
            }
    }

    #[inline]
    #[track_caller]
    fn primitive_offset<T>(self, offset: u32) -> usize {
        let (start, bytes) = (offset as usize, size_of::<T>());
        let first = if self.shape().is_array() { ELEMENTS_OFFSET } else { FIELDS_OFFSET };
        let fits = offset >= first && start % bytes == 0 && start + bytes <= self.size();
        let overlaps = |offset: usize| self.is_reference_at(offset as u32 & !(REFERENCE_BYTES - 1));
        assert!(fits && !overlaps(start) && !overlaps(start + bytes - 1), "no {bytes}-byte number at offset {offset}");
        start
    }

    #[inline]
    #[track_caller]
    fn reference_offset(self, offset: u32) -> usize {
        assert!(self.is_reference_at(offset), "no reference at offset {offset}");
        offset as usize
    }

    /// Reads a plain field.
    #[inline]
    #[track_caller]
    pub fn get<T: Primitive>(self, offset: u32) -> T {
        // SAFETY: the offset is checked.
        unsafe { self.raw.get(self.primitive_offset::<T>(offset)) }
    }

    /// Writes a plain field.
    #[inline]
    #[track_caller]
    pub fn set<T: Primitive>(self, offset: u32, value: T) {
        // SAFETY: the offset is checked.
        unsafe { self.raw.set(self.primitive_offset::<T>(offset), value) }
    }

    /// Reads a volatile field.
    #[inline]
    #[track_caller]
    pub fn get_volatile<T: Primitive>(self, offset: u32) -> T {
        // SAFETY: the offset is checked.
        unsafe { self.raw.get_volatile(self.primitive_offset::<T>(offset)) }
    }

    /// Writes a volatile field.
    #[inline]
    #[track_caller]
    pub fn set_volatile<T: Primitive>(self, offset: u32, value: T) {
        // SAFETY: the offset is checked.
        unsafe { self.raw.set_volatile(self.primitive_offset::<T>(offset), value) }
    }

    /// Writes `new` if the field holds `expected`, and returns what it held.
    #[inline]
    #[track_caller]
    pub fn compare_exchange<T: Primitive>(self, offset: u32, expected: T, new: T) -> T {
        // SAFETY: the offset is checked.
        unsafe { self.raw.compare_exchange(self.primitive_offset::<T>(offset), expected, new) }
    }

    /// Reads a plain reference field.
    #[inline]
    #[track_caller]
    pub fn get_ref(self, offset: u32) -> Option<Obj<'m>> {
        // SAFETY: the offset is checked, and a live object's references are current.
        unsafe { self.mutator.adopt(self.raw.get_ref(self.reference_offset(offset))) }
    }

    /// Writes a plain reference field.
    #[inline]
    #[track_caller]
    pub fn set_ref(self, offset: u32, value: impl Pointer) {
        // SAFETY: the offset is checked.
        unsafe { self.raw.set_ref(self.reference_offset(offset), value.raw(), self.mutator) }
    }

    /// Reads a volatile reference field.
    #[inline]
    #[track_caller]
    pub fn get_ref_volatile(self, offset: u32) -> Option<Obj<'m>> {
        // SAFETY: the offset is checked, and a live object's references are current.
        unsafe { self.mutator.adopt(self.raw.get_ref_volatile(self.reference_offset(offset))) }
    }

    /// Writes a volatile reference field.
    #[inline]
    #[track_caller]
    pub fn set_ref_volatile(self, offset: u32, value: impl Pointer) {
        // SAFETY: the offset is checked.
        unsafe { self.raw.set_ref_volatile(self.reference_offset(offset), value.raw(), self.mutator) }
    }

    /// Writes `new` if the field holds `expected`, and returns what it held.
    #[inline]
    #[track_caller]
    pub fn compare_exchange_ref(self, offset: u32, expected: impl Pointer, new: impl Pointer) -> Option<Obj<'m>> {
        let offset = self.reference_offset(offset);
        // SAFETY: the offset is checked, and a live object's references are current.
        unsafe { self.mutator.adopt(self.raw.compare_exchange_ref(offset, expected.raw(), new.raw(), self.mutator)) }
    }
}

impl sealed::Sealed for Obj<'_> {}

impl Pointer for Obj<'_> {
    #[inline(always)]
    fn raw(self) -> Ref {
        self.raw
    }
}

impl PartialEq for Obj<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Obj<'_> {}

/// Hashes the address, which is fixed for as long as the value exists.
impl Hash for Obj<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

impl fmt::Debug for Obj<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Obj({:#x})", self.raw.address())
    }
}
