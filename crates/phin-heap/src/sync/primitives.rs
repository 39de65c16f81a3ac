//! What the handshake, thin locks and monitors are built on. Their models have loom's in place of these.

pub use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, fence};

use parking_lot::lock_api::RawMutex as _;
pub use parking_lot::{Condvar, Mutex};

/// Spins, then parks. It is held for a Java thread, and so may be released by another OS thread.
pub struct RawLock(parking_lot::RawMutex);

impl RawLock {
    pub fn new() -> Self {
        Self(parking_lot::RawMutex::INIT)
    }

    #[inline]
    pub fn try_lock(&self) -> bool {
        self.0.try_lock()
    }

    #[inline]
    pub fn lock(&self) {
        self.0.lock();
    }

    /// # Safety
    /// The lock is held on the caller's behalf.
    #[inline]
    pub unsafe fn unlock(&self) {
        // SAFETY: the caller's contract.
        unsafe { self.0.unlock() }
    }
}
