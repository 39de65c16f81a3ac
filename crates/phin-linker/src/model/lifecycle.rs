//! How far a class has come (JVMS 5.3 to 5.5). The loader crate drives the transitions.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use crate::{Attachments, Class};

/// A class's state. It only moves forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Phase {
    /// Derived, but in no namespace yet. A class whose definition then fails, or loses a race, stays here.
    Created,
    /// Visible to its loader.
    Loaded,
    /// Verified, with its loader constraints imposed.
    Linked,
    /// One thread is running its initializer, or those of its supertypes.
    Initializing,
    /// Ready for use. Array and primitive classes are from the start.
    Initialized,
    /// Its initialization failed.
    Erroneous,
}

/// The identity of a Java thread, which is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u64);

#[derive(Default)]
pub(super) struct Lifecycle {
    phase: AtomicU8,
    initializer: AtomicU64,
}

impl<A: Attachments> Class<A> {
    /// The current phase, in one atomic load.
    #[inline]
    pub fn phase(self) -> Phase {
        match self.lifecycle.phase.load(Ordering::Acquire) {
            0 => Phase::Created,
            1 => Phase::Loaded,
            2 => Phase::Linked,
            3 => Phase::Initializing,
            4 => Phase::Initialized,
            _ => Phase::Erroneous,
        }
    }

    /// Whether it has been linked, whatever happened since.
    #[inline]
    pub fn is_linked(self) -> bool {
        self.lifecycle.phase.load(Ordering::Acquire) >= Phase::Linked as u8
    }

    /// Whether its initialization has completed normally.
    #[inline]
    pub fn is_initialized(self) -> bool {
        self.lifecycle.phase.load(Ordering::Acquire) == Phase::Initialized as u8
    }

    /// The thread that is initializing it, or that did.
    pub fn initializer(self) -> Option<ThreadId> {
        Some(self.lifecycle.initializer.load(Ordering::Acquire)).filter(|&id| id != 0).map(ThreadId)
    }

    /// Moves forward to `phase`. Returns whether this call made the move, as exactly one of several racing calls does.
    pub fn advance(self, phase: Phase) -> bool {
        self.lifecycle.phase.fetch_max(phase as u8, Ordering::AcqRel) < phase as u8
    }

    /// Makes `thread` the initializer of a linked class, unless it has had one.
    pub fn claim_initialization(self, thread: ThreadId) -> bool {
        let claimed = self.advance(Phase::Initializing);
        if claimed {
            self.lifecycle.initializer.store(thread.0, Ordering::Release);
        }
        claimed
    }
}
