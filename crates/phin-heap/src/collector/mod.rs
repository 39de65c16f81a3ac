//! The collector.

pub mod policy;
pub mod references;
pub mod statistics;

use crate::memory::generations::Claim;
use crate::{Mutator, OutOfMemory};

impl Mutator {
    /// Collects the whole heap, as `System.gc` does.
    pub fn collect_full(&mut self) {
        unimplemented!("full collection")
    }

    /// Collects the young generation.
    pub fn collect_minor(&mut self) {
        unimplemented!("minor collection")
    }

    pub(crate) fn stress_chance(&mut self) {}

    pub(crate) fn claim(&mut self, request: policy::Request) -> Result<Claim, OutOfMemory> {
        let storage = &mut *self.heap().storage.lock();
        let bytes = request.bytes + request.spare;
        let fits = storage.generations.eden.used() + bytes <= storage.policy.eden_bytes;
        fits.then(|| storage.generations.eden.claim(bytes)).ok_or(OutOfMemory)
    }
}
