//! How large the generations are, and so when a collection is due.

use std::time::{Duration, Instant};

use super::scavenge::Survival;
use super::statistics::Counters;
use crate::memory::generations::Generations;
use crate::memory::geometry::{Geometry, SURVIVOR_RATIO};
use crate::{Cause, Config};

const MIN_EDEN_BYTES: usize = 4 << 20;
/// Eden grows past this only along with the old space: when everything survives, no size would help.
const AMPLE_EDEN_BYTES: usize = 128 << 20;
/// The old space may always reach this before it is collected.
const MIN_OLD_LIMIT: usize = 64 << 20;
/// From this size on, the old space has the pages for its next promotions made resident beforehand.
const MIN_PAGED_OLD_BYTES: usize = 6 << 20;
/// How many minor collections an object may survive and stay young.
const MAX_TENURING_AGE: u32 = 3;
/// When survivors turn out to last, so many collections promote them at once before that is tested again.
const DIRECT_PROMOTIONS: u32 = 8;
/// Minor collections aim for this share of the pause goal, since no two are alike.
const PAUSE_MARGIN: f64 = 0.6;
/// No copying is slower than this many bytes a second. The rest of a pause went on roots, and a smaller eden would not
/// have made it shorter.
const SLOWEST_COPYING: f64 = 50e6;
/// So many futile full collections in a row mean that memory has run out.
const MAX_FUTILE_COLLECTIONS: u32 = 4;

pub struct Policy {
    /// The size that eden should have, for the sake of throughput and pauses.
    pub eden_bytes: usize,
    /// A minor collection is due when eden holds this much, which is less when memory is tight.
    pub eden_limit: usize,
    /// An object of this age is promoted.
    pub tenuring_age: u32,
    direct_promotions: u32,
    pause_goal: Duration,
    /// The most that the goal allows. It falls at once and rises slowly, since one quick collection may be luck.
    eden_for_pause: usize,
    /// What the last full collection left.
    live_bytes: usize,
    max_bytes: usize,
    min_old_limit: usize,
    resumed: Instant,
    allocated_at_last_full: u64,
    futile_collections: u32,
}

/// The memory that an eden of this size needs, with its reserve and both survivor spaces.
fn footprint_of(eden_bytes: usize) -> usize {
    2 * (eden_bytes + eden_bytes / SURVIVOR_RATIO)
}

/// The largest eden with such a footprint.
fn eden_within(footprint: usize) -> usize {
    footprint / footprint_of(SURVIVOR_RATIO) * SURVIVOR_RATIO
}

/// The size of eden with which a collection like the last would meet the goal.
fn eden_for_pause(goal: Duration, pause: Duration, eden_bytes: usize, copied_bytes: usize) -> usize {
    let copying = pause.as_secs_f64().min(copied_bytes as f64 / SLOWEST_COPYING);
    let fixed = pause.as_secs_f64() - copying;
    // Where the fixed part alone misses the goal, more collections would only repeat it.
    let affordable = (goal.as_secs_f64() * PAUSE_MARGIN - fixed).max(fixed);
    if copied_bytes == 0 { usize::MAX } else { (eden_bytes as f64 * affordable / copying) as usize }
}

impl Policy {
    pub fn new(geometry: &Geometry, config: &Config) -> Self {
        let eden_bytes = MIN_EDEN_BYTES.min(geometry.eden.len());
        Self {
            eden_bytes,
            eden_limit: eden_bytes,
            tenuring_age: MAX_TENURING_AGE,
            direct_promotions: 0,
            pause_goal: config.resolved_pause_goal(),
            eden_for_pause: usize::MAX,
            live_bytes: 0,
            max_bytes: geometry.max_bytes,
            min_old_limit: config.initial_bytes.max(MIN_OLD_LIMIT),
            resumed: Instant::now(),
            allocated_at_last_full: 0,
            futile_collections: 0,
        }
    }

    pub fn survivor_bytes(&self) -> usize {
        self.eden_limit / SURVIVOR_RATIO
    }

    /// The next collection is a full one if the old and large spaces hold more than this.
    ///
    /// Growth in proportion to the live data keeps the cost of full collections linear, and room for two edens keeps
    /// them rarer than minor ones. Near the maximum, the old space first leaves room for the young one, and then
    /// shares what is left with it.
    pub fn old_limit(&self) -> usize {
        let (live, max) = (self.live_bytes, self.max_bytes);
        let wanted = (live * 5 / 2).max(live + 2 * self.eden_bytes).max(self.min_old_limit);
        let beside_young = max.saturating_sub(footprint_of(self.eden_bytes));
        wanted.min(beside_young.max(live + max.saturating_sub(live) * 2 / 3))
    }

    /// Sizes eden so that minor collections take between 0.05% and 0.5% of the time, as far as the pause goal allows.
    /// Their cost follows what survives and their rate follows allocation, so eden grows with both.
    pub fn after_minor(&mut self, spaces: &mut Generations, pause: Duration, survival: &Survival) {
        self.choose_tenuring_age(spaces, survival);
        let for_throughput = match self.resumed.elapsed().div_duration_f64(pause) {
            ..20.0 => self.eden_bytes * 4,
            ..200.0 => self.eden_bytes * 2,
            ..2000.0 => self.eden_bytes,
            _ => self.eden_bytes / 2,
        };
        let ample = AMPLE_EDEN_BYTES.max(spaces.old.used() / 2).max(self.eden_bytes);
        let for_pause = eden_for_pause(self.pause_goal, pause, self.eden_limit, survival.copied_bytes);
        self.eden_for_pause =
            for_pause.min(self.eden_for_pause.saturating_add(self.eden_for_pause / 4)).max(MIN_EDEN_BYTES);
        self.resume(spaces, for_throughput.min(ample).min(self.eden_for_pause));
        // The pages of dead large objects are worth keeping while the program makes more of them.
        spaces.large.trim((2 * survival.recent_large_bytes).max(spaces.large.warm_bytes / 2));
        if spaces.old.used() > MIN_PAGED_OLD_BYTES {
            spaces.old.anticipate(survival.promoted_bytes.min(spaces.slack()));
        }
    }

    /// Survivors are promoted early when they crowd their space, or when copying them again frees next to nothing.
    fn choose_tenuring_age(&mut self, spaces: &Generations, survival: &Survival) {
        let are_lasting = survival.persistent_bytes > survival.earlier_bytes / 10 * 9;
        let are_many = survival.earlier_bytes > self.survivor_bytes() / 16;
        self.direct_promotions =
            if are_lasting && are_many { DIRECT_PROMOTIONS } else { self.direct_promotions.saturating_sub(1) };
        self.tenuring_age = match self.direct_promotions {
            0 if are_lasting || spaces.survivor.used() > self.survivor_bytes() / 2 => 1,
            0 => MAX_TENURING_AGE,
            _ => 0,
        };
    }

    /// `pending` bytes are about to be allocated. A program that asked for the collection, or is idle, gets its memory back.
    pub fn after_full(&mut self, spaces: &mut Generations, cause: Cause, pending: usize) {
        self.live_bytes = spaces.usage().old + if pending <= spaces.free() { pending } else { 0 };
        let eden_bytes = match cause {
            Cause::Idle => 0,
            Cause::Requested => self.eden_bytes / 2,
            _ => self.eden_bytes,
        };
        self.resume(spaces, eden_bytes);
        let spare = match cause {
            Cause::Idle | Cause::Requested => 0,
            // The last minor collection before the next full one goes past the limit.
            _ => (self.old_limit() + self.eden_limit).saturating_sub(spaces.usage().old),
        };
        if cause == Cause::Idle {
            spaces.trim_nursery(0);
        }
        spaces.large.trim(spare.min(2 * pending.max(self.eden_limit)));
        spaces.old.trim(spaces.old.used() + spare);
    }

    fn resume(&mut self, spaces: &mut Generations, eden_bytes: usize) {
        self.eden_bytes = eden_bytes.max(MIN_EDEN_BYTES).min(spaces.eden.bounds.len());
        self.eden_limit = self.eden_bytes.min(eden_within(self.max_bytes.saturating_sub(spaces.usage().old)));
        spaces.trim_nursery(self.eden_limit);
        spaces.keep_within_maximum();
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The mebibytes of eden for a goal of 200 ms, after a collection of 400 MiB.
    fn eden_after(milliseconds: u64, copied_kibibytes: usize) -> usize {
        let [goal, pause] = [200, milliseconds].map(Duration::from_millis);
        eden_for_pause(goal, pause, 400 << 20, copied_kibibytes << 10) >> 20
    }

    #[test]
    fn eden_is_scaled_to_the_pause_goal() {
        assert!((99..=100).contains(&eden_after(480, 300_000)));
        assert!((799..=800).contains(&eden_after(60, 30_000)));
    }

    #[test]
    fn a_pause_that_went_on_roots_does_not_shrink_eden() {
        assert!(eden_after(900, 100) > 400 && eden_after(900, 0) > 400);
    }
}
