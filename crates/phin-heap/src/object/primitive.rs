//! The numbers that fields and arrays hold.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

mod sealed {
    pub trait Sealed {}
}

/// A number of 1, 2, 4 or 8 bytes, for which every bit pattern is a value.
///
/// Java threads may race on any field, so even a plain access is atomic; relaxed, it is an ordinary move.
pub trait Primitive: Copy + sealed::Sealed + 'static {
    /// Reads the value at `address`.
    ///
    /// # Safety
    /// The address is readable and aligned for `Self`.
    unsafe fn load(address: usize, order: Ordering) -> Self;

    /// Writes the value at `address`.
    ///
    /// # Safety
    /// The address is writable and aligned for `Self`.
    unsafe fn store(address: usize, value: Self, order: Ordering);

    /// Writes `new` if the bits there are `expected`'s, and returns what was there. Sequentially consistent.
    ///
    /// # Safety
    /// The address is writable and aligned for `Self`.
    unsafe fn compare_exchange(address: usize, expected: Self, new: Self) -> Self;
}

macro_rules! primitives {
    ($($atomic:ty, $bits:ty: $($number:ty),+;)+) => {$($(
        impl sealed::Sealed for $number {}

        impl Primitive for $number {
            #[inline(always)]
            unsafe fn load(address: usize, order: Ordering) -> Self {
                // SAFETY: the caller's contract.
                Self::from_ne_bytes(unsafe { <$atomic>::from_ptr(address as *mut _) }.load(order).to_ne_bytes())
            }

            #[inline(always)]
            unsafe fn store(address: usize, value: Self, order: Ordering) {
                let bits = <$bits>::from_ne_bytes(value.to_ne_bytes());
                // SAFETY: the caller's contract.
                unsafe { <$atomic>::from_ptr(address as *mut _) }.store(bits, order);
            }

            #[inline(always)]
            unsafe fn compare_exchange(address: usize, expected: Self, new: Self) -> Self {
                let expected = <$bits>::from_ne_bytes(expected.to_ne_bytes());
                let new = <$bits>::from_ne_bytes(new.to_ne_bytes());
                // SAFETY: the caller's contract.
                let place = unsafe { <$atomic>::from_ptr(address as *mut _) };
                let (Ok(found) | Err(found)) = place.compare_exchange(expected, new, Ordering::SeqCst, Ordering::SeqCst);
                Self::from_ne_bytes(found.to_ne_bytes())
            }
        }
    )+)+};
}

primitives! {
    AtomicU8, u8: i8, u8;
    AtomicU16, u16: i16, u16;
    AtomicU32, u32: i32, u32, f32;
    AtomicU64, u64: i64, u64, f64;
}
