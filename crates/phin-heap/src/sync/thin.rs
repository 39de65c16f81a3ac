//! Thin locks, which live in the header.
//!
//! ```text
//! unlocked  0
//! thin      owner's id (24) | times entered, less one (7) | 0
//! inflated  monitor's address                             | 1
//! ```
//!
//! Any thread may inflate a thin lock, so even its owner changes the word only by compare-and-swap.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::{LOCK_OFFSET, Mutator, Ref};

pub const UNLOCKED: u32 = 0;
pub const INFLATED: u32 = 1;
pub const OWNER_SHIFT: u32 = 8;
pub const ONE_REENTRY: u32 = 2;
pub const REENTRIES: u32 = (1 << OWNER_SHIFT) - ONE_REENTRY;

impl Mutator {
    /// Takes the lock if that needs no monitor. After `false`, call [`monitor_enter`](Self::monitor_enter).
    ///
    /// # Safety
    /// `object` is current.
    #[inline(always)]
    pub unsafe fn try_lock_thin(&self, object: Ref) -> bool {
        // SAFETY: the caller's contract.
        let (lock, mine) = (unsafe { object.word(LOCK_OFFSET) }, self.thin_word.get());
        let word = lock.load(Relaxed);
        let next = match word {
            UNLOCKED => mine,
            _ if word & !REENTRIES == mine && word & REENTRIES != REENTRIES => word.wrapping_add(ONE_REENTRY),
            _ => return false,
        };
        lock.compare_exchange(word, next, Acquire, Relaxed).is_ok()
    }

    /// Gives up the lock once if it is thin and this thread's. After `false`, call
    /// [`monitor_exit`](Self::monitor_exit).
    ///
    /// # Safety
    /// `object` is current.
    #[inline(always)]
    pub unsafe fn try_unlock_thin(&self, object: Ref) -> bool {
        // SAFETY: the caller's contract.
        let (lock, mine) = (unsafe { object.word(LOCK_OFFSET) }, self.thin_word.get());
        let word = lock.load(Relaxed);
        let next = match word {
            _ if word == mine => UNLOCKED,
            _ if word & !REENTRIES == mine => word.wrapping_sub(ONE_REENTRY),
            _ => return false,
        };
        lock.compare_exchange(word, next, Release, Relaxed).is_ok()
    }
}
