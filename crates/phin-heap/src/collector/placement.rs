//! Which space an allocation goes to, and whether a collection must come first.

use crate::Ref;
use crate::heap::Storage;
use crate::memory::geometry::Geometry;
use crate::memory::space::Claim;

/// An object is large from this size, or from a quarter of a very small eden.
const LARGE_BYTES: usize = 256 << 10;
/// Large objects may come to this much between collections, even while eden is smaller.
const MIN_LARGE_ALLOWANCE: usize = 32 << 20;
/// The pager stays this far ahead of an eden that has reached twice this size. A small program never has its thread.
const PAGER_REACH_BYTES: usize = 3 << 20;

/// What a thread asks of the heap.
#[derive(Clone, Copy)]
pub struct Request {
    pub bytes: usize,
    /// More for the thread's buffer, if there is room.
    pub spare: usize,
}

impl Request {
    pub fn is_large(self, geometry: &Geometry) -> bool {
        self.bytes >= LARGE_BYTES.min(geometry.eden.len() / 4)
    }
}

impl Storage {
    /// Claims memory unless a collection should come first.
    pub fn claim_as_planned(&mut self, request: Request, geometry: &Geometry) -> Option<Claim> {
        let Self { generations: spaces, policy, .. } = self;
        let claim = if request.is_large(geometry) {
            let (recent, allowance) = (spaces.large.recent_bytes, policy.eden_limit.max(MIN_LARGE_ALLOWANCE));
            if recent > 0 && recent + request.bytes > allowance {
                return None;
            }
            let fits_in_old = spaces.usage().old + request.bytes <= policy.old_limit();
            self.claim_large(request).or_else(|| fits_in_old.then(|| self.claim_old(request, geometry))?)
        } else {
            (spaces.eden.used() + request.bytes <= policy.eden_limit).then(|| self.claim_eden(request))?
        };
        claim.inspect(|claim| self.account_for(claim))
    }

    /// Claims memory if the heap's maximum allows.
    pub fn claim_anywhere(&mut self, request: Request, geometry: &Geometry) -> Option<Claim> {
        let claim = if request.is_large(geometry) { self.claim_large(request) } else { self.claim_eden(request) };
        claim.or_else(|| self.claim_old(request, geometry)).inspect(|claim| self.account_for(claim))
    }

    fn account_for(&mut self, claim: &Claim) {
        self.counters.allocated += claim.range.len() as u64;
        self.generations.keep_within_maximum();
    }

    fn claim_eden(&mut self, Request { bytes, spare }: Request) -> Option<Claim> {
        let spaces = &mut self.generations;
        // The other half goes to the reserve.
        let room = Ref::at(spaces.unreserved() / 2).address();
        // In a small eden, a few threads' buffers would otherwise take it all.
        let spare = spare.min(Ref::at(self.policy.eden_limit / 128).address());
        let claim = (bytes <= room).then(|| spaces.eden.claim(bytes, room.min(bytes + spare)))??;
        let used = spaces.eden.used();
        if used > 2 * PAGER_REACH_BYTES && spaces.slack() > PAGER_REACH_BYTES {
            spaces.eden.anticipate(PAGER_REACH_BYTES.min(self.policy.eden_limit.saturating_sub(used)));
        }
        Some(claim)
    }

    fn claim_large(&mut self, request: Request) -> Option<Claim> {
        let room = self.generations.unreserved();
        self.generations.large.claim(request.bytes, room)
    }

    fn claim_old(&mut self, Request { bytes, .. }: Request, geometry: &Geometry) -> Option<Claim> {
        let claim = (bytes <= self.generations.unreserved()).then(|| self.generations.old.claim(bytes, bytes))??;
        // SAFETY: the range was just claimed in the old space.
        unsafe { geometry.starts.record(Ref::at(claim.range.start), bytes) };
        Some(claim)
    }

    /// Whether the next collection must be a full one. Large objects count once they have survived a collection.
    pub fn old_is_full(&self) -> bool {
        self.generations.usage().old - self.generations.large.recent_bytes > self.policy.old_limit()
    }

    /// Whether soft references should give way, and finalizers be waited for.
    pub fn memory_is_short(&self, request: Request, geometry: &Geometry) -> bool {
        self.generations.free() < request.bytes + geometry.max_bytes / 8
    }
}
