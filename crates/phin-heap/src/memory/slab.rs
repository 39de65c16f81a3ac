//! Storage at addresses that fit in 32 bits, so that a header word can point to it directly.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use super::mapping::Mapping;
use crate::OutOfMemory;

/// Clear of an executable that is not position-independent, and below every heap.
pub const WINDOW: Range<usize> = 256 << 20..2 << 30;
const CHUNK_BYTES: usize = 1 << 20;

/// Values of one type. Those still present when the slab is dropped are forgotten.
pub struct LowSlab<T> {
    chunks: Vec<Mapping>,
    unused: Range<usize>,
    free: Vec<u32>,
    values: PhantomData<T>,
}

impl<T> Default for LowSlab<T> {
    fn default() -> Self {
        Self { chunks: Vec::new(), unused: 0..0, free: Vec::new(), values: PhantomData }
    }
}

impl<T> LowSlab<T> {
    pub fn insert(&mut self, value: T) -> Result<NonNull<T>, OutOfMemory> {
        let address = match self.free.pop() {
            Some(address) => address as usize,
            None => self.take_unused()?,
        };
        // SAFETY: the place is mapped, vacant, and a multiple of `T`'s size from the start of a page.
        unsafe {
            let place = NonNull::new_unchecked(address as *mut T);
            place.write(value);
            Ok(place)
        }
    }

    fn take_unused(&mut self) -> Result<usize, OutOfMemory> {
        if self.unused.len() < size_of::<T>() {
            let place_from = |start| Mapping::within(start..WINDOW.end, CHUNK_BYTES, CHUNK_BYTES);
            let chunk = place_from(self.unused.end.max(WINDOW.start)).map_err(|_| OutOfMemory)?;
            self.unused = chunk.start()..chunk.start() + CHUNK_BYTES;
            self.chunks.push(chunk);
        }
        self.unused.start += size_of::<T>();
        Ok(self.unused.start - size_of::<T>())
    }

    /// # Safety
    /// `place` came from this slab's `insert`, and is never used again.
    pub unsafe fn remove(&mut self, place: NonNull<T>) {
        // SAFETY: the caller's contract.
        unsafe { place.drop_in_place() };
        self.free.push(place.as_ptr() as usize as u32);
    }
}
