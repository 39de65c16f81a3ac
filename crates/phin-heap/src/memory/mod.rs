//! Address space, and how it is divided.

pub mod cards;
pub mod gap;
pub mod generations;
pub mod geometry;
pub mod large;
pub mod mapping;
pub mod pager;
pub mod slab;
pub mod space;

pub const CACHE_LINE_BYTES: u32 = 64;

/// Starts to bring the memory at `address`, which need not be mapped, into the cache.
#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has the instruction.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// `range` in pieces that end on multiples of `bytes`.
pub fn pieces(range: std::ops::Range<usize>, bytes: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let starts = (range.start / bytes * bytes..range.end).step_by(bytes);
    starts.map(move |start| start.max(range.start)..range.end.min(start + bytes))
}
