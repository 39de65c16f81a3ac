//! Thin locks, which live in the header.
//!
//! ```text
//! unlocked  0
//! thin      owner's id (24) | times entered, less one (7) | 0
//! inflated  monitor's address                             | 1
//! ```
//!
//! Any thread may inflate a thin lock, so even its owner changes the word only by compare-and-swap.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::primitives::AtomicU32;

pub const UNLOCKED: u32 = 0;
pub const INFLATED: u32 = 1;
pub const OWNER_SHIFT: u32 = 8;
pub const ONE_REENTRY: u32 = 2;
pub const REENTRIES: u32 = (1 << OWNER_SHIFT) - ONE_REENTRY;

/// `mine` is the word of a lock that the caller holds once.
#[inline(always)]
pub fn try_lock(lock: &AtomicU32, mine: u32) -> bool {
    let word = lock.load(Relaxed);
    let next = match word {
        UNLOCKED => mine,
        _ if word & !REENTRIES == mine && word & REENTRIES != REENTRIES => word.wrapping_add(ONE_REENTRY),
        _ => return false,
    };
    lock.compare_exchange(word, next, Acquire, Relaxed).is_ok()
}

#[inline(always)]
pub fn try_unlock(lock: &AtomicU32, mine: u32) -> bool {
    let word = lock.load(Relaxed);
    let next = match word {
        _ if word == mine => UNLOCKED,
        _ if word & !REENTRIES == mine => word.wrapping_sub(ONE_REENTRY),
        _ => return false,
    };
    lock.compare_exchange(word, next, Release, Relaxed).is_ok()
}

/// Replaces the thin `word` with the address of a monitor that stands for it, unless the word has changed.
pub fn try_inflate(lock: &AtomicU32, word: u32, monitor: u32) -> bool {
    lock.compare_exchange(word, monitor | INFLATED, AcqRel, Relaxed).is_ok()
}
