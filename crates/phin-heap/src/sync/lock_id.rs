//! The numbers by which Java threads own locks.

use std::num::NonZeroU32;

use super::thin::OWNER_SHIFT;
use crate::{Heap, Mutator};

/// Names a Java thread, platform or virtual, as the owner of locks. There are 2²⁴ − 1 of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LockId(NonZeroU32);

impl LockId {
    /// The id as a number, which is never zero.
    #[inline]
    pub fn to_bits(self) -> u32 {
        self.0.get()
    }

    /// The id with this number, if it is in range.
    #[inline]
    pub fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).filter(|_| bits <= u32::MAX >> OWNER_SHIFT).map(Self)
    }

    #[inline]
    pub(crate) fn thin_word(self) -> u32 {
        self.to_bits() << OWNER_SHIFT
    }
}

#[derive(Default)]
pub(crate) struct LockIds {
    issued: u32,
    free: Vec<LockId>,
    seeds: u32,
}

impl LockIds {
    /// A non-zero seed for a thread's identity hashes. Ids are recycled, and would repeat the same hashes.
    pub fn next_seed(&mut self) -> u32 {
        self.seeds = self.seeds.wrapping_add(0x9e37_79b9);
        self.seeds | 1
    }
}

impl Heap {
    /// An id for a virtual thread, unless all are in use. A mutator has one of its own.
    pub fn new_lock_id(&self) -> Option<LockId> {
        let mut ids = self.lock_ids.lock();
        ids.free.pop().or_else(|| LockId::from_bits(ids.issued + 1).inspect(|_| ids.issued += 1))
    }

    /// Recycles an id that holds no lock.
    pub fn free_lock_id(&self, id: LockId) {
        self.lock_ids.lock().free.push(id);
    }
}

impl Mutator {
    /// The id under which this thread takes locks.
    #[inline]
    pub fn lock_id(&self) -> LockId {
        LockId::from_bits(self.thin_word.get() >> OWNER_SHIFT).expect("the word was made from an id")
    }

    /// Takes locks under `id` from now on, and returns the id used so far.
    #[inline]
    pub fn switch_lock_id(&self, id: LockId) -> LockId {
        let previous = self.lock_id();
        self.thin_word.set(id.thin_word());
        previous
    }
}
