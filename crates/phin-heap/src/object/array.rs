//! Safe access to arrays, and copying between objects.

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

    #[inline]
    #[track_caller]
    fn elements<T: Primitive>(self) -> *mut [T] {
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

    /// A primitive array's elements. A Java thread that races with the caller may change them, so nothing unsafe
    /// may rest on reading one twice.
    #[inline]
    #[track_caller]
    pub fn slice<T: Primitive>(self) -> &'m [T] {
        // SAFETY: the array does not move while the mutator is borrowed.
        unsafe { &*self.elements() }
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
    /// A primitive array's elements, for writing. See [`Obj::slice`].
    #[inline]
    #[track_caller]
    pub fn slice_mut<T: Primitive>(&mut self, array: Local) -> &mut [T] {
        // SAFETY: the array does not move, and this thread has no other view of it, while the mutator is borrowed.
        unsafe { &mut *self.obj(array).elements() }
    }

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
    unsafe fn bulk_barrier(&self, object: Ref, written: std::ops::Range<usize>) {
        // SAFETY: the callers wrote this range of a current object.
        unsafe {
            if object.shape().has_references() && !self.heap().geometry.is_in_nursery(object) {
                self.cards.mark_all(written);
            }
        }
    }
}
