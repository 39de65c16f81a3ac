//! One stop of the world for collecting: which collections run, and what surrounds each.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::policy::Request;
use super::references::SoftPolicy;
use super::{compact, mark, scavenge, verifier};
use crate::heap::Storage;
use crate::memory::generations::Claim;
use crate::{Heap, OutOfMemory, Owner, Pause, World};

/// Exists only while the world is stopped and no critical section is open, so its holder may move any object.
pub struct Cycle<'a> {
    pub world: &'a World<'a>,
    pub heap: &'a Heap,
    pub storage: &'a mut Storage,
}

impl Cycle<'_> {
    /// Collects, harder each time, until the request is met.
    pub fn make_room(&mut self, request: Request) -> Result<Claim, OutOfMemory> {
        let geometry = &self.heap.geometry;
        let full_is_due = self.heap.full_collection_due.load(Relaxed) || self.storage.old_is_full();
        if !full_is_due && !self.storage.policy.is_large(request) {
            self.minor();
            // With almost nothing free, further minor collections would come every few objects.
            if self.storage.generations.free() >= self.storage.policy.eden_bytes / 64
                && let Some(claim) = self.storage.claim_as_planned(request, geometry)
            {
                return Ok(claim);
            }
        }
        let softly_held = self.full(SoftPolicy::Keep, Some(request.bytes));
        if softly_held && self.storage.memory_is_short(request) {
            self.full(SoftPolicy::Clear, Some(request.bytes));
        }
        let Storage { generations, policy, counters } = &mut *self.storage;
        if policy.is_thrashing(generations, counters) {
            return Err(OutOfMemory);
        }
        self.storage.claim_anywhere(request, geometry).ok_or(OutOfMemory)
    }

    pub fn minor(&mut self) {
        let (start, before) = self.begin();
        let persistence = scavenge::scavenge(self);
        let Storage { generations, policy, counters } = &mut *self.storage;
        policy.after_minor(generations, start.elapsed(), persistence);
        counters.minor.record(start);
        self.end(false, start, before);
    }

    /// Tells whether any object survived only through a soft reference.
    pub fn full(&mut self, soft_policy: SoftPolicy, pending_bytes: Option<usize>) -> bool {
        let (start, before) = self.begin();
        // Held throughout, so that no owner appears between marking and sweeping.
        let mut owners = self.heap.owners.lock();
        let marking = mark::mark(self, &owners, soft_policy);
        let dead = owners.take_unmarked();
        compact::compact(self, &mut owners, &marking.frame_values);
        drop(owners);
        self.unload(dead);
        self.storage.policy.after_full(&mut self.storage.generations, pending_bytes);
        self.storage.counters.full.record(start);
        self.end(true, start, before);
        marking.softly_held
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

    /// Gives the time, and the bytes in use.
    fn begin(&self) -> (Instant, usize) {
        self.verify("before");
        let start = Instant::now();
        self.world.mutators().for_each(|mutator| mutator.buffer.discard());
        // SAFETY: the world is stopped, and nothing has moved.
        unsafe { self.heap.monitors.lock().deflate() };
        (start, self.storage.generations.used())
    }

    fn end(&self, is_full: bool, start: Instant, bytes_before: usize) {
        let (number, bytes_after) = (self.storage.counters.collections() - 1, self.storage.generations.used());
        self.heap.host.collected(&Pause { number, is_full, bytes_before, bytes_after, time: start.elapsed() });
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
