//! Moving elements that other threads may be reading. `memmove` would be free to tear them.
//!
//! A volatile vector access is never split below its elements, nor turned into a call to `memmove`.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m128i, __m256i};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::fence;

use crate::Primitive;

/// From this length on, wider blocks pay for aligning them.
#[cfg(target_arch = "x86_64")]
const LONG_BYTES: usize = 256;

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Unaligned<Block: Copy>(Block);

/// Moves `bytes` of `T`s, which may overlap.
///
/// # Safety
/// Both ranges are mapped and aligned for `T`.
#[inline]
pub unsafe fn copy_untorn<T: Primitive>(from: usize, to: usize, bytes: usize) {
    fence(Release);
    // SAFETY: the caller's contract, and the processor has what `copy_long` needs.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        match bytes >= LONG_BYTES && is_x86_feature_detected!("avx2") {
            true => copy_long::<T>(from, to, bytes),
            false => copy_in::<T, __m128i>(from, to, bytes, 0),
        }
        #[cfg(not(target_arch = "x86_64"))]
        copy_in::<T, T>(from, to, bytes, 0);
    }
    fence(Acquire);
}

/// A store that straddles two cache lines costs two, so the blocks are aligned in the target.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn copy_long<T: Primitive>(from: usize, to: usize, bytes: usize) {
    // SAFETY: as for `copy_untorn`. The head is whole elements, and shorter than a long copy.
    unsafe { copy_in::<T, __m256i>(from, to, bytes, to.next_multiple_of(size_of::<__m256i>()) - to) }
}

/// Moves the first `head` bytes by elements, as it does whatever is left after the last whole `Block`.
#[inline(always)]
unsafe fn copy_in<T: Primitive, Block: Copy>(from: usize, to: usize, bytes: usize, head: usize) {
    let (elements, blocks) = (|length| 0..length / size_of::<T>(), (bytes - head) / size_of::<Block>());
    let tail = head + blocks * size_of::<Block>();
    let element = |start: usize| {
        move |index| {
            let at = start + index * size_of::<T>();
            // SAFETY: the caller's contract; the offset is below `bytes`.
            unsafe { T::store(to + at, T::load(from + at, Relaxed), Relaxed) }
        }
    };
    let block = |index| {
        let at = head + index * size_of::<Block>();
        // SAFETY: as above.
        unsafe { ((to + at) as *mut Unaligned<Block>).write_volatile(((from + at) as *const Unaligned<Block>).read()) }
    };
    if to.wrapping_sub(from) >= bytes {
        elements(head).for_each(element(0));
        (0..blocks).for_each(block);
        elements(bytes - tail).for_each(element(tail));
    } else {
        elements(bytes - tail).rev().for_each(element(tail));
        (0..blocks).rev().for_each(block);
        elements(head).rev().for_each(element(0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_copies_of_any_length_and_alignment_are_those_of_copy_within() {
        let numbers: Vec<u16> = (0..400).collect();
        for (count, from, to) in
            (0..300).flat_map(|count| (0..19).map(move |from| (count, from, (from * 7 + count) % 23)))
        {
            let (mut copied, mut expected) = (numbers.clone(), numbers.clone());
            let start = copied.as_mut_ptr().expose_provenance();
            // SAFETY: both ranges are in the vector.
            unsafe { copy_untorn::<u16>(start + 2 * from, start + 2 * to, 2 * count) };
            expected.copy_within(from..from + count, to);
            assert_eq!(copied, expected, "{count} from {from} to {to}");
        }
    }
}
