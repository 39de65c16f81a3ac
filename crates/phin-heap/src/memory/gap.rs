//! Gaps: unused words between objects, labelled so that a walk of their space can step over them.
//!
//! A gap may be a single word, too short for a shape. Its lock word names a monitor at address zero, which no object's
//! does, and its hash word holds its length in words.

use std::ops::Range;

use crate::sync::thin::INFLATED;
use crate::{HASH_OFFSET, LOCK_OFFSET, REFERENCE_SHIFT, Ref};

/// # Safety
/// The range is whole words of the heap, at least one, that nothing else uses.
pub unsafe fn write(range: Range<usize>) {
    let gap = Ref::at(range.start);
    // SAFETY: the caller's contract.
    unsafe {
        gap.set(LOCK_OFFSET as usize, INFLATED);
        gap.set(HASH_OFFSET as usize, (range.len() >> REFERENCE_SHIFT) as u32);
    }
}

/// The length in bytes of the gap at `place`, unless an object is there.
///
/// # Safety
/// An object or a gap starts there.
#[inline(always)]
pub unsafe fn length_at(place: Ref) -> Option<usize> {
    // SAFETY: the caller's contract.
    unsafe {
        let is_gap = place.get::<u32>(LOCK_OFFSET as usize) == INFLATED;
        is_gap.then(|| (place.get::<u32>(HASH_OFFSET as usize) as usize) << REFERENCE_SHIFT)
    }
}
