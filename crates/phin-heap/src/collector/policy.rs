//! Where an allocation goes, when a collection is due, and how large the generations are.

use std::time::{Duration, Instant};

use super::statistics::Counters;
use crate::Ref;
use crate::heap::Storage;
use crate::memory::generations::{Claim, Generations};
use crate::memory::geometry::{Geometry, SURVIVOR_RATIO};

const MIN_EDEN_BYTES: usize = 4 << 20;
/// Eden grows past this only along with the old space: when everything survives, no size would help.
const AMPLE_EDEN_BYTES: usize = 128 << 20;
/// An object is large from a quarter of eden, or from this.
const LARGE_BYTES: usize = 16 << 20;
/// The old space may always reach this before it is collected.
const MIN_OLD_LIMIT: usize = 64 << 20;
/// How many minor collections an object may survive and stay young.
const MAX_TENURING_AGE: u32 = 3;
/// What may be allocated beyond the plan each time a critical section holds up a collection.
const OVERDRAFT_BYTES: usize = 8 << 20;
/// So many futile full collections in a row mean that memory has run out.
const MAX_FUTILE_COLLECTIONS: u32 = 4;

/// What a thread asks of the heap.
#[derive(Clone, Copy)]
pub struct Request {
    pub bytes: usize,
    /// More for the thread's buffer, if there is room.
    pub spare: usize,
}

pub struct Policy {
    /// A minor collection is due when eden holds this much.
    pub eden_bytes: usize,
    /// An object of this age is promoted.
    pub tenuring_age: u32,
    /// What the last full collection left.
    live_bytes: usize,
    max_bytes: usize,
    min_old_limit: usize,
    overdraft: usize,
    resumed: Instant,
    allocated_at_last_full: u64,
    futile_collections: u32,
}

impl Policy {
    pub fn new(geometry: &Geometry, initial_bytes: usize) -> Self {
        Self {
            eden_bytes: MIN_EDEN_BYTES.min(geometry.eden.len()),
            tenuring_age: MAX_TENURING_AGE,
            live_bytes: 0,
            max_bytes: geometry.old.len(),
            min_old_limit: initial_bytes.max(MIN_OLD_LIMIT),
            overdraft: 0,
            resumed: Instant::now(),
            allocated_at_last_full: 0,
            futile_collections: 0,
        }
    }

    pub fn survivor_bytes(&self) -> usize {
        self.eden_bytes / SURVIVOR_RATIO
    }

    /// The next collection is a full one if the old space holds more than this.
    ///
    /// Growth in proportion to the live data keeps the cost of full collections linear, and room for two edens keeps
    /// them rarer than minor ones. Near the maximum, the old space first leaves room for the young one, and then
    /// shares what is left with it.
    fn old_limit(&self) -> usize {
        let (live, max) = (self.live_bytes, self.max_bytes);
        let wanted = (live * 5 / 2).max(live + 2 * self.eden_bytes).max(self.min_old_limit);
        let beside_young = max.saturating_sub(self.eden_bytes + 2 * self.survivor_bytes());
        wanted.min(beside_young.max(live + (max - live) * 2 / 3))
    }

    pub fn is_large(&self, request: Request) -> bool {
        request.bytes >= (self.eden_bytes / 4).min(LARGE_BYTES)
    }

    pub fn grant_overdraft(&mut self) {
        self.overdraft = OVERDRAFT_BYTES;
    }

    /// Sizes eden so that minor collections take between 0.05% and 0.5% of the time. Their cost follows what
    /// survives and their rate follows allocation, so eden grows with both.
    ///
    /// Survivors are promoted early when they crowd their space, or when copying them again frees next to nothing.
    pub fn after_minor(&mut self, spaces: &mut Generations, pause: Duration, persistence: f64) {
        let crowded = spaces.survivor.used() > self.survivor_bytes() / 2;
        self.tenuring_age = if crowded || persistence > 0.9 { 1 } else { MAX_TENURING_AGE };
        let wanted = match self.resumed.elapsed().div_duration_f64(pause) {
            ..20.0 => self.eden_bytes * 4,
            ..200.0 => self.eden_bytes * 2,
            ..2000.0 => self.eden_bytes,
            _ => self.eden_bytes / 2,
        };
        self.resume(spaces, wanted.min(AMPLE_EDEN_BYTES.max(spaces.old.used() / 2).max(self.eden_bytes)));
    }

    /// `pending` bytes are about to be allocated. Without any, the program asked for the collection, and wants its
    /// memory back.
    pub fn after_full(&mut self, spaces: &mut Generations, pending: Option<usize>) {
        self.resume(spaces, if pending.is_some() { self.eden_bytes } else { self.eden_bytes / 2 });
        self.live_bytes = spaces.old.used() + pending.filter(|&bytes| bytes <= spaces.free()).unwrap_or(0);
        spaces.old.trim(if pending.is_some() { self.old_limit() } else { self.live_bytes });
        spaces.trim_young(self.eden_bytes.min(self.max_bytes - self.live_bytes));
    }

    fn resume(&mut self, spaces: &mut Generations, eden_bytes: usize) {
        let eden_bytes = eden_bytes.next_multiple_of(size_of::<u64>() * SURVIVOR_RATIO);
        self.eden_bytes = eden_bytes.max(MIN_EDEN_BYTES).min(spaces.eden.bounds.len());
        spaces.trim_young(self.eden_bytes);
        self.overdraft = 0;
        self.resumed = Instant::now();
    }

    /// Notes a full collection that an allocation forced, and tells whether the program is doing little else.
    pub fn is_thrashing(&mut self, spaces: &Generations, counters: &Counters) -> bool {
        let progress = counters.allocated - std::mem::replace(&mut self.allocated_at_last_full, counters.allocated);
        let futile = spaces.free() < self.max_bytes / 50 && progress < self.max_bytes as u64 / 10;
        self.futile_collections = if futile { self.futile_collections % MAX_FUTILE_COLLECTIONS + 1 } else { 0 };
        self.futile_collections == MAX_FUTILE_COLLECTIONS
    }
}

impl Storage {
    pub fn old_is_full(&self) -> bool {
        self.generations.old.used() > self.policy.old_limit()
    }

    /// Whether soft references should give way.
    pub fn memory_is_short(&self, request: Request) -> bool {
        self.generations.free() < request.bytes + self.policy.max_bytes / 8
    }

    /// Claims memory unless a collection should come first.
    pub fn claim_as_planned(&mut self, request: Request, geometry: &Geometry) -> Option<Claim> {
        let Self { generations: spaces, policy, .. } = self;
        let within_plan = match policy.is_large(request) {
            true => spaces.old.used() + request.bytes <= policy.old_limit(),
            false => spaces.eden.used() + request.bytes <= policy.eden_bytes.min(spaces.eden.capacity()),
        };
        if within_plan { self.claim_anywhere(request, geometry) } else { None }
    }

    /// Claims memory if a collection has been put off.
    pub fn claim_overdraft(&mut self, request: Request, geometry: &Geometry) -> Option<Claim> {
        let claim = if self.policy.overdraft > 0 { self.claim_anywhere(request, geometry) } else { None }?;
        self.policy.overdraft = self.policy.overdraft.saturating_sub(claim.range.len());
        Some(claim)
    }

    /// Claims memory if the heap's maximum allows.
    pub fn claim_anywhere(&mut self, request: Request, geometry: &Geometry) -> Option<Claim> {
        let spaces = &mut self.generations;
        let eden_room = (spaces.eden.capacity() - spaces.eden.used()).min(spaces.free());
        let claim = if request.bytes <= eden_room && !self.policy.is_large(request) {
            spaces.eden.claim(eden_room.min(request.bytes + request.spare))
        } else if request.bytes <= spaces.free() {
            let claim = spaces.old.claim(request.bytes);
            // SAFETY: the range was just claimed in the old space.
            unsafe { geometry.starts.record(Ref::at(claim.range.start), request.bytes) };
            claim
        } else {
            return None;
        };
        self.counters.allocated += claim.range.len() as u64;
        Some(claim)
    }
}
