//! Safe access to arrays, and copying between objects.

use std::ops::Range;

use super::copy::copy_untorn;
use super::header::*;
use crate::{Kind, Local, Mutator, Obj, OutOfMemory, Pointer, Primitive, Ref};

impl<'m> Obj<'m> {
    /// An array's length.
    #[inline]
    #[track_caller]
    pub fn length(self) -> u32 {
        assert!(self.shape().is_array(), "not an array");
        // SAFETY: it is an array.
        unsafe { self.raw.length() }
    }

    /// Where a primitive array's elements are, until the next safepoint.
    #[inline]
    #[track_caller]
    pub fn elements<T: Primitive>(self) -> *mut [T] {
        let matches = matches!(self.shape().kind(), Kind::PrimitiveArray(width) if width.bytes() == size_of::<T>());
        assert!(matches, "not an array of {}-byte numbers", size_of::<T>());
        let first = self.raw.address() + ELEMENTS_OFFSET as usize;
        std::ptr::slice_from_raw_parts_mut(first as *mut T, self.length() as usize)
    }

    #[inline]
    #[track_caller]
    fn primitive_index<T: Primitive>(self, index: u32) -> u32 {
        assert!((index as usize) < self.elements::<T>().len(), "index {index} is out of bounds");
        index
    }

    #[inline]
    #[track_caller]
    fn reference_index(self, index: u32) -> u32 {
        assert!(self.shape().kind() == Kind::ReferenceArray, "not an array of references");
        assert!(index < self.length(), "index {index} is out of bounds");
        index
    }

    /// A primitive array's elements, in place.
    ///
    /// # Safety
    /// Nothing writes them while the slice is in use: not this thread, through a copy of the `Obj`, nor any other.
    #[inline]
    #[track_caller]
    pub unsafe fn slice<T: Primitive>(self) -> &'m [T] {
        // SAFETY: the caller's contract, and the array does not move while the mutator is borrowed.
        unsafe { &*self.elements() }
    }

    /// The address of `count` elements of a primitive array.
    #[inline]
    #[track_caller]
    fn region<T: Primitive>(self, first: usize, count: usize) -> usize {
        let elements = self.elements::<T>();
        assert!(first.checked_add(count).is_some_and(|end| end <= elements.len()), "the region is out of bounds");
        elements.addr() + first * size_of::<T>()
    }

    /// A copy of a primitive array's elements.
    #[track_caller]
    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        self.read_elements(0..self.length() as usize)
    }

    /// A copy of some of a primitive array's elements.
    #[track_caller]
    pub fn read_elements<T: Primitive>(self, range: Range<usize>) -> Vec<T> {
        let (from, mut copy) = (self.region::<T>(range.start, range.len()), Vec::<T>::with_capacity(range.len()));
        // SAFETY: the region is checked, the vector has room for it, and any bits are a `T`.
        unsafe {
            copy_untorn::<T>(from, copy.as_mut_ptr().expose_provenance(), range.len() * size_of::<T>());
            copy.set_len(range.len());
        }
        copy
    }

    /// Writes a primitive array's elements from index `first` on.
    #[track_caller]
    pub fn write_elements<T: Primitive>(self, first: usize, values: &[T]) {
        let to = self.region::<T>(first, values.len());
        // SAFETY: the region is checked, and is as long as the values.
        unsafe { copy_untorn::<T>(values.as_ptr().expose_provenance(), to, size_of_val(values)) };
    }

    /// Reads a primitive array's element.
    #[inline]
    #[track_caller]
    pub fn element<T: Primitive>(self, index: u32) -> T {
        // SAFETY: the type and index are checked.
        unsafe { self.raw.element(self.primitive_index::<T>(index)) }
    }

    /// Writes a primitive array's element.
    #[inline]
    #[track_caller]
    pub fn set_element<T: Primitive>(self, index: u32, value: T) {
        // SAFETY: the type and index are checked.
        unsafe { self.raw.set_element(self.primitive_index::<T>(index), value) }
    }

    /// Reads a reference array's element.
    #[inline]
    #[track_caller]
    pub fn element_ref(self, index: u32) -> Option<Obj<'m>> {
        // SAFETY: the type and index are checked, and a live object's references are current.
        unsafe { self.mutator.adopt(self.raw.element_ref(self.reference_index(index))) }
    }

    /// Writes a reference array's element. The store check is the caller's.
    #[inline]
    #[track_caller]
    pub fn set_element_ref(self, index: u32, value: impl Pointer) {
        // SAFETY: the type and index are checked.
        unsafe { self.raw.set_element_ref(self.reference_index(index), value.raw(), self.mutator) }
    }

    /// Copies `count` elements to an array of the same kind, which may be this one. No element is torn. The store
    /// check is the caller's.
    #[inline]
    #[track_caller]
    pub fn copy_to(self, from: u32, target: Obj<'_>, to: u32, count: u32) {
        assert!(self.shape().kind() == target.shape().kind(), "the arrays differ in kind");
        let fits = |array: Obj<'_>, start: u32| start.checked_add(count).is_some_and(|end| end <= array.length());
        assert!(fits(self, from) && fits(target, to), "the copy is out of bounds");
        // SAFETY: the kinds and bounds are checked.
        unsafe { self.mutator.copy_elements(self.raw, from, target.raw, to, count) }
    }
}

impl Mutator {
    /// [`Obj::copy_to`] without its checks.
    ///
    /// # Safety
    /// Both are current arrays of one kind, and both ranges are in bounds.
    #[inline]
    pub unsafe fn copy_elements(&self, source: Ref, from: u32, target: Ref, to: u32, count: u32) {
        // SAFETY: the caller's contract.
        unsafe {
            let shape = target.shape();
            let scale = |elements: u32| (elements as usize) << shape.element_shift();
            let (from, to) = (source.address() + scale(from), target.address() + scale(to));
            let (from, to) = (from + ELEMENTS_OFFSET as usize, to + ELEMENTS_OFFSET as usize);
            match shape.element_shift() {
                0 => std::ptr::copy(from as *const u8, to as *mut u8, count as usize),
                1 => copy_untorn::<u16>(from, to, scale(count)),
                2 => copy_untorn::<u32>(from, to, scale(count)),
                _ => copy_untorn::<u64>(from, to, scale(count)),
            }
            self.bulk_barrier(target, to..to + scale(count));
        }
    }

    /// A shallow copy, unlocked and with an identity of its own.
    pub fn clone_object(&mut self, original: Local) -> Result<Local, OutOfMemory> {
        let shape = self.obj(original).shape();
        let copy = if shape.is_array() {
            self.new_array(shape, self.obj(original).length())?
        } else {
            self.new_instance(shape)?
        };
        let (from, to, bytes) = (original.raw(), copy.raw(), self.obj(copy).size());
        // SAFETY: both are current, with one shape and size. The first four bytes are apart so the rest is aligned.
        unsafe {
            to.set(FIELDS_OFFSET as usize, from.get::<u32>(FIELDS_OFFSET as usize));
            let rest = ELEMENTS_OFFSET as usize;
            copy_untorn::<u64>(from.address() + rest, to.address() + rest, bytes - rest);
            self.bulk_barrier(to, to.address()..to.address() + bytes);
        }
        Ok(copy)
    }

    #[inline]
    unsafe fn bulk_barrier(&self, object: Ref, written: Range<usize>) {
        // SAFETY: the callers wrote this range of a current object.
        unsafe {
            if object.shape().has_references() && !self.heap().geometry.is_in_nursery(object) {
                self.cards.mark_all(written);
            }
        }
    }
}
