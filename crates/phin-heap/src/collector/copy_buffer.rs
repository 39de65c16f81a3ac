//! A worker's own stretch of a space that a minor collection copies into.

use std::ops::Range;

use parking_lot::Mutex;

use crate::memory::space::{STEP_BYTES, Space};

/// Buffers double from this, so that what is left over at the end is in proportion to what was copied.
const MIN_BYTES: usize = 4 << 10;
pub const MAX_BYTES: usize = STEP_BYTES;

/// A space that all workers copy into, until it holds `limit` bytes.
pub struct Destination<'a> {
    pub space: Mutex<&'a mut Space>,
    pub limit: usize,
}

pub struct CopyBuffer<'a> {
    unused: Range<usize>,
    next_bytes: usize,
    /// The target has refused this much, so there is no use in asking for more.
    refused: usize,
    target: &'a Destination<'a>,
}

impl<'a> CopyBuffer<'a> {
    pub fn new(target: &'a Destination<'a>) -> Self {
        Self { unused: 0..0, next_bytes: MIN_BYTES, refused: usize::MAX, target }
    }

    /// The address of so many bytes, unless the target is full.
    #[inline(always)]
    pub fn take(&mut self, bytes: usize) -> Option<usize> {
        let start = self.unused.start;
        if start + bytes > self.unused.end {
            return if bytes < self.refused { self.claim(bytes) } else { None };
        }
        self.unused.start += bytes;
        Some(start)
    }

    #[cold]
    fn claim(&mut self, bytes: usize) -> Option<usize> {
        // An object gets a claim of its own if too much of this buffer would be lost.
        let refills = self.unused.len() <= self.next_bytes / 64;
        let mut space = self.target.space.lock();
        let room = self.target.limit.saturating_sub(space.objects().len());
        let most = if refills { self.next_bytes.min(room).max(bytes) } else { bytes };
        let Some(claim) = (bytes <= room).then(|| space.claim(bytes, most)).flatten() else {
            self.refused = bytes;
            return None;
        };
        if refills {
            let rest = std::mem::replace(&mut self.unused, claim.range.start + bytes..claim.range.end);
            self.next_bytes = MAX_BYTES.min(2 * self.next_bytes);
            // SAFETY: this buffer has not handed out the rest.
            unsafe { space.seal(rest) };
        }
        drop(space);
        Some(claim.resident().start)
    }

    /// Takes back what [`take`](Self::take) has just given.
    ///
    /// # Safety
    /// Nothing refers to it.
    #[cold]
    pub unsafe fn undo(&mut self, taken: Range<usize>) {
        if taken.end == self.unused.start {
            self.unused.start = taken.start;
        } else {
            // SAFETY: the caller's contract.
            unsafe { self.target.space.lock().give_back(taken) };
        }
    }

    /// Hands back what is unused.
    pub fn finish(self) {
        // SAFETY: this buffer has not handed it out.
        unsafe { self.target.space.lock().give_back(self.unused) };
    }
}
