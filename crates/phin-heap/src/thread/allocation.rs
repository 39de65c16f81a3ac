//! Allocation: a bump in the thread's own buffer, and the slow path that refills it.

use std::cell::Cell;
use std::ops::Range;

use crate::collector::placement::Request;
use crate::memory::mapping;
use crate::object::header::*;
use crate::{Local, Mutator, OutOfMemory, Ref, Shape, World};

/// Buffers start small, so that thousands of threads do not exhaust eden by asking once each.
const MIN_BUFFER_BYTES: usize = 2 << 10;
/// They double up to this, so that many busy threads seldom meet at the heap's lock.
const MAX_BUFFER_BYTES: usize = 256 << 10;
/// So much is zeroed at a time, and is still in the first-level cache when its objects are written.
const SLICE_BYTES: usize = 32 << 10;

/// Eden memory that one thread allocates from. It is zero from `top` to `end`, and the thread's up to `limit`.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Buffer {
    pub top: Cell<usize>,
    pub end: Cell<usize>,
    limit: Cell<usize>,
    /// The size of the last buffer since a collection.
    last_bytes: Cell<usize>,
    /// All that the thread has allocated, and what remains of this buffer.
    taken_bytes: Cell<u64>,
}

impl Buffer {
    #[inline(always)]
    fn bump(&self, bytes: usize) -> Option<Ref> {
        let start = self.top.get();
        let top = start.wrapping_add(bytes);
        if top > self.end.get() {
            return None;
        }
        self.top.set(top);
        Some(Ref::at(start))
    }

    /// As `bump`, after zeroing what the object needs and a slice more.
    fn extend_and_bump(&self, bytes: usize) -> Option<Ref> {
        if bytes > self.remaining() {
            return None;
        }
        let end = self.limit.get().min(self.top.get() + bytes + SLICE_BYTES);
        // SAFETY: the range is this thread's, and above all its objects.
        unsafe { mapping::fill(self.end.replace(end)..end, 0) };
        self.bump(bytes)
    }

    fn remaining(&self) -> usize {
        self.limit.get() - self.top.get()
    }

    fn allocated_bytes(&self) -> u64 {
        self.taken_bytes.get() - self.remaining() as u64
    }

    pub fn discard(&self) {
        self.taken_bytes.set(self.allocated_bytes());
        self.top.set(0);
        self.end.set(0);
        self.limit.set(0);
        self.last_bytes.set(0);
    }

    /// The size of the buffer to take along with an object of `bytes`; none if too much of this one would be lost.
    fn next_bytes(&self, bytes: usize) -> Option<usize> {
        let next = (self.last_bytes.get() * 2).clamp(MIN_BUFFER_BYTES, MAX_BUFFER_BYTES);
        (bytes < SLICE_BYTES && self.remaining() <= next / 32).then_some(next)
    }

    fn refill(&self, range: Range<usize>) {
        self.taken_bytes.set(self.allocated_bytes() + range.len() as u64);
        self.last_bytes.set(range.len());
        self.top.set(range.start);
        self.end.set(range.start);
        self.limit.set(range.end);
    }
}

impl World<'_> {
    /// Each attached mutator's client pointer and [`allocated_bytes`](Mutator::allocated_bytes).
    pub fn allocated_bytes(&self) -> impl Iterator<Item = (*mut (), u64)> {
        self.mutators().map(|mutator| (mutator.client(), mutator.allocated_bytes()))
    }
}

impl Mutator {
    /// The size of all the objects that this mutator has allocated.
    pub fn allocated_bytes(&self) -> u64 {
        self.buffer.allocated_bytes()
    }

    /// Allocates a zeroed instance, or returns `None` if [`new_instance`](Self::new_instance) must.
    ///
    /// # Safety
    /// The mutator is running, and `shape` is a live instance shape of its heap.
    #[inline(always)]
    pub unsafe fn try_new_instance(&self, shape: Shape) -> Option<Ref> {
        let object = self.buffer.bump(shape.instance_size())?;
        // SAFETY: the memory is this thread's, and zeroed.
        unsafe { object.set(SHAPE_OFFSET as usize, shape.id()) };
        Some(object)
    }

    /// Allocates a zeroed array, or returns `None` if [`new_array`](Self::new_array) must. A negative `int` length,
    /// cast, always gives `None`.
    ///
    /// # Safety
    /// The mutator is running, and `shape` is a live array shape of its heap.
    #[inline(always)]
    pub unsafe fn try_new_array(&self, shape: Shape, length: u32) -> Option<Ref> {
        let array = self.buffer.bump(shape.array_size(length))?;
        // SAFETY: the memory is this thread's, and zeroed.
        unsafe { array.set(SHAPE_OFFSET as usize, shape_and_length(shape, length)) };
        Some(array)
    }

    /// Allocates a zeroed instance, collecting if need be.
    #[inline]
    pub fn new_instance(&mut self, shape: Shape) -> Result<Local, OutOfMemory> {
        self.new_instance_raw(shape).map(|object| self.locals.push(object))
    }

    /// Allocates a zeroed array, collecting if need be.
    #[inline]
    pub fn new_array(&mut self, shape: Shape, length: u32) -> Result<Local, OutOfMemory> {
        self.new_array_raw(shape, length).map(|array| self.locals.push(array))
    }

    /// [`new_instance`](Self::new_instance) without the handle.
    #[inline]
    pub fn new_instance_raw(&mut self, shape: Shape) -> Result<Ref, OutOfMemory> {
        assert!(!shape.is_array(), "not an instance's shape");
        self.allocate(shape, 0, shape.instance_size())
    }

    /// [`new_array`](Self::new_array) without the handle.
    #[inline]
    pub fn new_array_raw(&mut self, shape: Shape, length: u32) -> Result<Ref, OutOfMemory> {
        assert!(shape.is_array(), "not an array's shape");
        self.allocate(shape, length, shape.array_size(length))
    }

    #[inline]
    fn allocate(&mut self, shape: Shape, length: u32, bytes: usize) -> Result<Ref, OutOfMemory> {
        let object = match self.buffer.bump(bytes) {
            Some(object) => object,
            None => self.allocate_slowly(shape, bytes)?,
        };
        // SAFETY: the memory is this thread's and zeroed, and every object has at least 16 bytes.
        unsafe { object.set(SHAPE_OFFSET as usize, shape_and_length(shape, length)) };
        Ok(object)
    }

    #[inline(never)]
    fn allocate_slowly(&mut self, shape: Shape, bytes: usize) -> Result<Ref, OutOfMemory> {
        assert!(self.is_running(), "the mutator is not running");
        if let Some(object) = self.buffer.extend_and_bump(bytes) {
            return Ok(object);
        }
        let buffered = self.heap().config.stress.is_none();
        let spare = self.buffer.next_bytes(bytes).filter(|_| buffered).unwrap_or(0);
        self.allocating = Some(shape.owner());
        let claim = self.claim(Request { bytes, spare });
        self.allocating = None;
        let claim = claim?;
        if claim.range.len() > bytes {
            self.buffer.refill(claim.resident());
            return Ok(self.buffer.extend_and_bump(bytes).expect("the new buffer has room"));
        }
        self.buffer.taken_bytes.set(self.buffer.taken_bytes.get() + bytes as u64);
        Ok(Ref::at(claim.zeroed().start))
    }
}

#[inline(always)]
fn shape_and_length(shape: Shape, length: u32) -> u64 {
    const { assert!(cfg!(target_endian = "little") && LENGTH_OFFSET == SHAPE_OFFSET + 4) };
    u64::from(shape.id()) | u64::from(length) << 32
}
