//! One stop of the world for collecting: which collections run, and what surrounds each.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::crew::Crew;
use super::finalizers::Patience;
use super::mark::Marking;
use super::placement::Request;
use super::references::SoftPolicy;
use super::{compact, mark, scavenge, verifier};
use crate::heap::Storage;
use crate::memory::space::Claim;
use crate::{Cause, Heap, Owner, Pause, Usage, World};

/// Exists only while the world is stopped, so its holder may move any object that is not pinned.
pub struct Cycle<'a> {
    pub world: &'a World<'a>,
    pub heap: &'a Heap,
    pub storage: &'a mut Storage,
    pub crew: Crew<'a>,
    pub cause: Cause,
}

/// What came of collecting for an allocation.
pub enum Room {
    Claimed(Claim),
    /// Finalizers should be given this much time first.
    Later(Duration),
    Exhausted,
}

impl Cycle<'_> {
    /// Collects, harder each time, until the request is met.
    pub fn make_room(&mut self, request: Request, patience: &mut Patience) -> Room {
        let geometry = &self.heap.geometry;
        if self.heap.full_collection_due.load(Relaxed) {
            self.cause = Cause::Metadata;
        } else if !self.storage.old_is_full() && !patience.has_waited() && self.try_minor() {
            // With almost nothing free, further minor collections would come every few objects.
            if self.storage.policy.eden_limit >= self.storage.policy.eden_bytes / 64
                && let Some(claim) = self.storage.claim_as_planned(request, geometry)
            {
                return Room::Claimed(claim);
            }
        }
        let mut marking = self.full(SoftPolicy::Keep, request.bytes);
        if marking.softly_held && self.storage.memory_is_short(request, geometry) {
            marking = self.full(SoftPolicy::Clear, request.bytes);
        }
        if self.storage.memory_is_short(request, geometry)
            && let Some(nap) = patience.next_nap(marking.awaiting_finalizers)
        {
            return Room::Later(nap);
        }
        let Storage { generations, policy, counters } = &mut *self.storage;
        if policy.is_thrashing(generations, counters) {
            return Room::Exhausted;
        }
        self.storage.claim_anywhere(request, geometry).map_or(Room::Exhausted, Room::Claimed)
    }

    /// Collects the young generation or, if the old space might not take its survivors, everything.
    pub fn minor(&mut self) {
        if !self.try_minor() {
            self.full(SoftPolicy::Keep, 0);
        }
    }

    fn try_minor(&mut self) -> bool {
        if !scavenge::has_room(&self.storage.generations, self.crew.size) {
            return false;
        }
        let (start, before) = self.begin();
        let survival = scavenge::scavenge(self);
        let Storage { generations, policy, counters } = &mut *self.storage;
        policy.after_minor(generations, start.elapsed(), &survival);
        counters.minor.record(start);
        self.end(false, start, before);
        true
    }

    /// `pending_bytes` are about to be allocated.
    pub fn full(&mut self, soft_policy: SoftPolicy, pending_bytes: usize) -> Marking {
        let (start, before) = self.begin();
        // Held throughout, so that no owner appears between marking and sweeping.
        let mut owners = self.heap.owners.lock();
        let marking = mark::mark(self, &owners.all, soft_policy);
        let dead = owners.take_unmarked();
        let is_thorough = matches!(self.cause, Cause::Requested | Cause::Idle) || soft_policy == SoftPolicy::Clear;
        let ceiling = if is_thorough { 0 } else { self.heap.max_bytes().saturating_sub(pending_bytes) };
        compact::compact(self, &mut owners, &marking.frame_values, ceiling);
        drop(owners);
        self.unload(dead);
        self.storage.policy.after_full(&mut self.storage.generations, self.cause, pending_bytes);
        self.storage.counters.full.record(start);
        self.end(true, start, before);
        marking
    }

    fn unload(&self, dead: Vec<Owner>) {
        if !dead.is_empty() {
            self.heap.host.owners_died(&dead.iter().map(|owner| owner.client()).collect::<Vec<_>>());
        }
        let mut owners = self.heap.owners.lock();
        // SAFETY: nothing reaches these owners, and the host has been told.
        unsafe { owners.free(dead) };
        owners.renew_allowance(self.storage.generations.used());
        self.heap.full_collection_due.store(false, Relaxed);
    }

    fn begin(&self) -> (Instant, Usage) {
        self.heap.host.collecting();
        self.verify("before");
        let start = Instant::now();
        self.world.mutators().for_each(|mutator| mutator.buffer.discard());
        // SAFETY: the world is stopped, and nothing has moved.
        unsafe { self.heap.monitors.lock().deflate() };
        (start, self.storage.generations.usage())
    }

    fn end(&self, is_full: bool, start: Instant, before: Usage) {
        self.heap.host.collected(&Pause {
            number: self.storage.counters.collections() - 1,
            is_full,
            cause: self.cause,
            start,
            time: start.elapsed(),
            workers: self.crew.size,
            before,
            after: self.storage.generations.usage(),
        });
        self.verify("after");
        self.heap.pending.announce();
    }

    fn verify(&self, moment: &str) {
        if self.heap.config.verify
            && let Err(fault) = verifier::verify(self.world, &self.storage.generations)
        {
            panic!("the heap is corrupt {moment} a collection: {fault}");
        }
    }

    pub fn poisons(&self) -> bool {
        self.heap.config.stress.is_some()
    }
}
