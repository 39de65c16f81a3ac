//! How a thread comes to collect: because memory ran out, because it was asked to, or for stress.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::cycle::Cycle;
use super::policy::Request;
use super::references::SoftPolicy;
use crate::memory::generations::Claim;
use crate::thread::critical::ClosedGate;
use crate::{Heap, Mutator, OutOfMemory};

/// In stress mode, one collection in so many is full.
const STRESS_FULL_PERIOD: u32 = 32;
/// How many times a requested collection waits in vain for a critical section before it is left for later.
const MAX_CRITICAL_WAITS: u32 = 50;

enum Attempt<'heap, T> {
    Collected(T),
    /// Another thread's collection came first.
    Overtaken,
    /// A critical section is open.
    HeldUp(ClosedGate<'heap>),
}

impl Mutator {
    /// Collects the whole heap and gives spare memory back, as `System.gc` does. Soft references are kept.
    ///
    /// If this thread is in a critical section, or another stays in one for a second, the collection is left to a
    /// later allocation.
    pub fn collect_full(&mut self) {
        if !self.collect_patiently(|cycle| _ = cycle.full(SoftPolicy::Keep, None)) {
            self.heap().full_collection_due.store(true, Relaxed);
        }
    }

    /// Collects the young generation, unless a critical section prevents it.
    pub fn collect_minor(&mut self) {
        self.collect_patiently(|cycle| cycle.minor());
    }

    fn collect_patiently(&mut self, collect: impl Fn(&mut Cycle<'_>)) -> bool {
        let heap = Arc::clone(self.heap());
        let (mut _closed, mut waits) = (None, 0);
        while let Attempt::HeldUp(gate) = self.attempt(&heap, || true, &collect) {
            if self.in_critical() || waits == MAX_CRITICAL_WAITS {
                return false;
            }
            waits += u32::from(!self.while_safe(|| gate.await_exit()));
            _closed = Some(gate);
        }
        true
    }

    fn attempt<'heap, T>(
        &mut self,
        heap: &'heap Heap,
        still_wanted: impl FnOnce() -> bool,
        collect: impl FnOnce(&mut Cycle<'_>) -> T,
    ) -> Attempt<'heap, T> {
        let attempt = self.stop_the_world_if(still_wanted, |world| match world.mutators().any(Mutator::in_critical) {
            true => Attempt::HeldUp(heap.critical.close(world)),
            false => Attempt::Collected(collect(&mut Cycle { world, heap, storage: &mut heap.storage.lock() })),
        });
        attempt.unwrap_or(Attempt::Overtaken)
    }

    #[inline]
    pub(crate) fn stress_chance(&mut self) {
        if let Some(interval) = self.heap().config.stress {
            self.stress(interval.get());
        }
    }

    #[cold]
    fn stress(&mut self, interval: u32) {
        let heap = Arc::clone(self.heap());
        let chance = heap.stress_chances.fetch_add(1, Relaxed).wrapping_add(1);
        if chance.is_multiple_of(interval) {
            let full = (chance / interval).is_multiple_of(STRESS_FULL_PERIOD);
            let collect = |cycle: &mut Cycle<'_>| match full {
                true => _ = cycle.full(SoftPolicy::Keep, Some(0)),
                false => cycle.minor(),
            };
            self.attempt(&heap, || true, collect);
        }
    }

    /// Finds memory, collecting if need be. No safepoint may come before the object's header is written.
    pub(crate) fn claim(&mut self, request: Request) -> Result<Claim, OutOfMemory> {
        self.stress_chance();
        match self.heap().claim_without_collecting(request) {
            Ok(claim) => Ok(claim),
            Err(collections) => self.collect_and_claim(request, collections),
        }
    }

    #[cold]
    fn collect_and_claim(&mut self, request: Request, mut collections: u64) -> Result<Claim, OutOfMemory> {
        let heap = Arc::clone(self.heap());
        let mut _closed = None;
        loop {
            let still_wanted = || heap.storage.lock().counters.collections() == collections;
            // The claim is made with the world still stopped, so that no other thread can take the room first.
            match self.attempt(&heap, still_wanted, |cycle| cycle.make_room(request)) {
                Attempt::Collected(result) => return result,
                Attempt::Overtaken => {}
                Attempt::HeldUp(_) if self.in_critical() => {
                    heap.storage.lock().policy.grant_overdraft();
                    return heap.claim_without_collecting(request).map_err(|_| OutOfMemory);
                }
                Attempt::HeldUp(gate) => {
                    if !self.while_safe(|| gate.await_exit()) {
                        heap.storage.lock().policy.grant_overdraft();
                    }
                    _closed = Some(gate);
                }
            }
            match heap.claim_without_collecting(request) {
                Ok(claim) => return Ok(claim),
                Err(count) => collections = count,
            }
        }
    }
}

impl Heap {
    /// The error is the number of collections so far.
    fn claim_without_collecting(&self, request: Request) -> Result<Claim, u64> {
        let storage = &mut *self.storage.lock();
        let planned = match self.full_collection_due.load(Relaxed) {
            true => None,
            false => storage.claim_as_planned(request, &self.geometry),
        };
        planned.or_else(|| storage.claim_overdraft(request, &self.geometry)).ok_or(storage.counters.collections())
    }
}
