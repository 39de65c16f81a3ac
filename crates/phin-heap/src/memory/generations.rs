//! The spaces together, and the one budget of memory that they share.
//!
//! A collection may have to copy the whole nursery before it can give any of it up. So what the nursery holds counts
//! twice against the maximum: once where it is, and once as the *reserve* in the old space.

use std::ops::Range;

use super::geometry::{Geometry, SURVIVOR_RATIO};
use super::large::LargeSpace;
use super::pager::Pager;
use super::space::{STEP_BYTES, Space};
use crate::Usage;

pub struct Generations {
    pub old: Space,
    pub large: LargeSpace,
    pub eden: Space,
    /// Holds what survived the last minor collection.
    pub survivor: Space,
    /// The other survivor space, which has nothing but islands.
    pub spare: Space,
    max_bytes: usize,
}

impl Generations {
    pub fn new(geometry: &Geometry) -> Self {
        let pager = Pager::default();
        let young = |bounds| Space::new(bounds, None, &pager);
        let [survivor, spare] = geometry.survivors.each_ref().map(young);
        Self {
            old: Space::new(&geometry.old, Some(geometry.starts), &pager),
            large: LargeSpace::new(geometry),
            eden: young(&geometry.eden),
            survivor,
            spare,
            max_bytes: geometry.max_bytes,
        }
    }

    pub fn nursery_used(&self) -> usize {
        self.eden.used() + self.survivor.used() + self.spare.used()
    }

    pub fn usage(&self) -> Usage {
        Usage { young: self.nursery_used(), old: self.old.used() + self.large.used }
    }

    pub fn used(&self) -> usize {
        self.usage().total()
    }

    pub fn free(&self) -> usize {
        self.max_bytes.saturating_sub(self.used())
    }

    /// What is free beyond the reserve.
    pub fn unreserved(&self) -> usize {
        self.free().saturating_sub(self.nursery_used())
    }

    pub fn resident(&self) -> usize {
        self.in_order().map(Space::resident).iter().sum::<usize>() + self.large.used + self.large.warm_bytes
    }

    /// The memory that is resident, or will be if the whole nursery is promoted.
    fn pledged(&self) -> usize {
        self.resident() + (self.old.used() + self.nursery_used()).saturating_sub(self.old.resident())
    }

    /// How much more may be made resident ahead of need.
    pub fn slack(&self) -> usize {
        self.max_bytes.saturating_sub(self.pledged())
    }

    /// Gives back unused memory until all that is pledged is within the maximum. This follows every claim.
    #[inline]
    pub fn keep_within_maximum(&mut self) {
        if self.pledged() > self.max_bytes {
            self.shed();
        }
    }

    /// How many of the `wanted` bytes a minor collection may put in the spare survivor space. They may need pages there
    /// even though the reserve has its own.
    pub fn room_for_survivors(&mut self, wanted: usize) -> usize {
        let room = |spaces: &Self| spaces.spare.resident() + spaces.max_bytes.saturating_sub(spaces.resident());
        let missing = wanted.min(self.nursery_used()).saturating_sub(room(self));
        if missing > 0 {
            self.old.trim(self.old.resident().saturating_sub(missing));
        }
        wanted.min(room(self))
    }

    #[cold]
    fn shed(&mut self) {
        // A little more than is needed, so that the next claims do not each come here.
        let target = self.max_bytes - self.max_bytes / 128;
        let less_excess = |spaces: &Self, bytes: usize| bytes.saturating_sub(spaces.pledged().saturating_sub(target));
        self.old.trim(less_excess(self, self.old.resident()).max(self.old.used() + self.nursery_used()));
        self.large.trim(less_excess(self, self.large.warm_bytes));
        self.spare.trim(less_excess(self, self.spare.resident()));
        self.survivor.trim(less_excess(self, self.survivor.resident()));
        self.eden.trim(less_excess(self, self.eden.resident()));
    }

    /// Gives back what the nursery holds beyond the needs of an eden of this size.
    pub fn trim_nursery(&mut self, eden_bytes: usize) {
        // The last buffer may reach a little past the planned size.
        self.eden.trim(eden_bytes + STEP_BYTES);
        self.survivor.trim(eden_bytes / SURVIVOR_RATIO);
        self.spare.trim(eden_bytes / SURVIVOR_RATIO);
    }

    /// The spaces whose objects can move, lowest first.
    pub fn in_order(&self) -> [&Space; 4] {
        let [low, high] = match self.survivor.bounds.start < self.spare.bounds.start {
            true => [&self.survivor, &self.spare],
            false => [&self.spare, &self.survivor],
        };
        [&self.old, low, &self.eden, high]
    }

    /// Those spaces' extents.
    pub fn extents(&self) -> [Range<usize>; 4] {
        self.in_order().map(Space::extent)
    }
}
