//! Pinning, for JNI's critical sections: native code works on an array's own memory while collections go on around it.

use std::ops::Range;

use crate::{Kind, Local, Mutator, Obj, Pointer, Ref, World};

impl Mutator {
    /// Keeps a primitive array alive and in place until a matching [`unpin`](Self::unpin) on this thread, and returns
    /// the address of its elements. Any other object gives `None`.
    #[inline]
    pub fn pin(&self, array: Obj<'_>) -> Option<usize> {
        let Kind::PrimitiveArray(_) = array.shape().kind() else { return None };
        self.pinned.borrow_mut().push(array.raw());
        Some(array.raw().address() + Ref::element_offset::<u8>(0))
    }

    /// Undoes a [`pin`](Self::pin) of the array by this thread, if there is one.
    #[inline]
    pub fn unpin(&self, array: impl Pointer) {
        let mut pinned = self.pinned.borrow_mut();
        if let Some(index) = pinned.iter().rposition(|&other| other == array.raw()) {
            pinned.remove(index);
        }
    }

    /// Runs `work` as [`blocking`](Self::blocking) does, while these primitive arrays stay where they are now.
    pub fn blocking_with_pinned<T>(&mut self, arrays: &[Local], work: impl FnOnce() -> T) -> T {
        arrays.iter().for_each(|&array| _ = self.pin(self.obj(array)).expect("it is a primitive array"));
        let result = self.blocking(work);
        arrays.iter().for_each(|&array| self.unpin(array));
        result
    }
}

impl World<'_> {
    /// The memory of every pinned array, once each, lowest first.
    pub(crate) fn pinned_arrays(&self) -> Vec<Range<usize>> {
        let mut arrays = Vec::new();
        self.mutators().for_each(|mutator| arrays.extend_from_slice(&mutator.pinned.borrow()));
        arrays.sort_unstable();
        arrays.dedup();
        // SAFETY: a pinned array is alive and has not moved.
        arrays.into_iter().map(|array: Ref| array.address()..array.address() + unsafe { array.size() }).collect()
    }
}
