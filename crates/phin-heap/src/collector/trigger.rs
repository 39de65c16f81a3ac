//! How a thread comes to collect: because memory ran out, because it was asked to, or for stress.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::cycle::{Cycle, Room};
use super::finalizers::Patience;
use super::idle;
use super::placement::Request;
use super::references::SoftPolicy;
use crate::memory::space::Claim;
use crate::{Cause, Mutator, OutOfMemory};

/// In stress mode, one collection in so many is full.
const STRESS_FULL_PERIOD: u32 = 32;

impl Mutator {
    /// Collects the whole heap and gives spare memory back, as `System.gc` does. Soft references are kept.
    pub fn collect_full(&mut self) {
        self.collect_full_for(Cause::Requested);
    }

    /// Collects the whole heap, keeping soft references.
    pub fn collect_full_for(&mut self, cause: Cause) {
        self.collect_if(cause, || true, |cycle| cycle.full(SoftPolicy::Keep, 0));
    }

    /// Collects the whole heap and clears soft references: the last resort before an `OutOfMemoryError`.
    pub fn collect_clearing_soft_references(&mut self, cause: Cause) {
        self.collect_if(cause, || true, |cycle| cycle.full(SoftPolicy::Clear, 0));
    }

    /// Collects the young generation.
    pub fn collect_minor(&mut self) {
        self.collect_if(Cause::Requested, || true, |cycle| cycle.minor());
    }

    fn collect_if<T>(
        &mut self,
        cause: Cause,
        still_wanted: impl FnOnce() -> bool,
        collect: impl FnOnce(&mut Cycle<'_>) -> T,
    ) -> Option<T> {
        self.stop_the_world_if(still_wanted, |world| {
            let heap = world.mutator().heap();
            let storage = &mut *heap.storage.lock();
            let spaces = &storage.generations;
            let crew = heap.workforce.crew(&heap.config, spaces.used() - spaces.large.recent_bytes);
            collect(&mut Cycle { world, heap, storage, crew, cause })
        })
    }

    #[inline]
    pub(crate) fn stress_chance(&mut self) {
        if let Some(interval) = self.heap().config.stress {
            self.stress(interval.get());
        }
    }

    #[cold]
    fn stress(&mut self, interval: u32) {
        let chance = self.heap().stress_chances.fetch_add(1, Relaxed).wrapping_add(1);
        match chance.is_multiple_of(interval) {
            true if (chance / interval).is_multiple_of(STRESS_FULL_PERIOD) => self.collect_full_for(Cause::Stress),
            true => _ = self.collect_if(Cause::Stress, || true, |cycle| cycle.minor()),
            false => {}
        }
    }

    /// Finds memory, collecting if need be. No safepoint may come before the object's header is written.
    pub(crate) fn claim(&mut self, request: Request) -> Result<Claim, OutOfMemory> {
        self.stress_chance();
        self.claim_without_collecting(request).or_else(|collections| self.collect_and_claim(request, collections))
    }

    /// The error is the number of collections so far.
    fn claim_without_collecting(&self, request: Request) -> Result<Claim, u64> {
        let (heap, storage) = (self.heap(), &mut *self.heap().storage.lock());
        if storage.generations.used() + request.bytes > idle::WORTHWHILE_BYTES {
            heap.idle_watch.call_once(|| idle::start_watching(heap));
        }
        let claim = match heap.full_collection_due.load(Relaxed) {
            true => None,
            false => storage.claim_as_planned(request, &heap.geometry),
        };
        claim.ok_or(storage.counters.collections())
    }

    #[cold]
    fn collect_and_claim(&mut self, request: Request, mut collections: u64) -> Result<Claim, OutOfMemory> {
        let (heap, mut patience) = (Arc::clone(self.heap()), Patience::default());
        let cause = if request.is_large(&heap.geometry) { Cause::LargeAllocation } else { Cause::Allocation };
        let collections_now = || heap.storage.lock().counters.collections();
        loop {
            // The claim is made with the world still stopped, so that no other thread can take the room first.
            let make_room = |cycle: &mut Cycle<'_>| cycle.make_room(request, &mut patience);
            collections = match self.collect_if(cause, || collections_now() == collections, make_room) {
                Some(Room::Claimed(claim)) => return Ok(claim),
                Some(Room::Exhausted) => return Err(OutOfMemory),
                Some(Room::Later(nap)) => {
                    self.while_safe(|| std::thread::sleep(nap));
                    collections_now()
                }
                // Another thread's collection came first.
                None => match self.claim_without_collecting(request) {
                    Ok(claim) => return Ok(claim),
                    Err(count) => count,
                },
            };
        }
    }
}
