//! What the heap tells about itself.

use std::time::{Duration, Instant};

use crate::Heap;

/// The bytes in objects, live or not, and in threads' allocation buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// In eden and the survivor spaces.
    pub young: usize,
    /// In the old and the large space.
    pub old: usize,
}

impl Usage {
    /// Both together.
    pub fn total(self) -> usize {
        self.young + self.old
    }
}

/// Why a collection ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Eden had no room for an object.
    Allocation,
    /// A large object had no room, or many had been made since the last collection.
    LargeAllocation,
    /// The program or a tool asked for it.
    Requested,
    /// Owners held enough native memory to be worth it.
    Metadata,
    /// The program had been idle.
    Idle,
    /// [`Config::stress`](crate::Config::stress).
    Stress,
}

impl Cause {
    /// HotSpot's words for it, which tools look for.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allocation => "Allocation Failure",
            Self::LargeAllocation => "G1 Humongous Allocation",
            Self::Requested => "System.gc()",
            Self::Metadata => "Metadata GC Threshold",
            Self::Idle => "G1 Periodic Collection",
            Self::Stress => "ScavengeAlot",
        }
    }
}

/// One collection.
#[derive(Clone, Copy, Debug)]
pub struct Pause {
    /// How many came before it.
    pub number: u64,
    /// Whether it was of the whole heap.
    pub is_full: bool,
    /// Why it ran.
    pub cause: Cause,
    /// When it began, with the world stopped.
    pub start: Instant,
    /// How long it took.
    pub time: Duration,
    /// The threads that shared the work.
    pub workers: usize,
    /// The heap when it began.
    pub before: Usage,
    /// The heap when it ended.
    pub after: Usage,
}

/// The collections of one kind so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Collections {
    /// How many there were.
    pub count: u64,
    /// How long they took together.
    pub time: Duration,
    /// When the latest began.
    pub latest: Option<Instant>,
}

impl Collections {
    pub(crate) fn record(&mut self, start: Instant) {
        self.count += 1;
        self.latest = Some(start);
        self.time += start.elapsed();
    }
}

/// A snapshot of the heap's figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statistics {
    /// Collections of the young generation.
    pub minor: Collections,
    /// Collections of the whole heap.
    pub full: Collections,
    /// Bytes in objects, live or not, and in threads' allocation buffers.
    pub used: usize,
    /// The same, by generation.
    pub usage: Usage,
    /// The part of `committed` that is eden and the survivor spaces.
    pub young_committed: usize,
    /// Bytes that the heap has taken or is about to: `Runtime.totalMemory`. Between `used` and `max`.
    pub committed: usize,
    /// `Runtime.maxMemory`.
    pub max: usize,
    /// Bytes allocated since the start.
    pub allocated: u64,
    /// Living owners.
    pub owners: usize,
    /// Native bytes charged to living owners.
    pub charged: usize,
    /// Inflated locks.
    pub monitors: usize,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub minor: Collections,
    pub full: Collections,
    pub allocated: u64,
}

impl Counters {
    pub fn collections(&self) -> u64 {
        self.minor.count + self.full.count
    }
}

impl Heap {
    /// The current figures. Any thread may ask.
    pub fn statistics(&self) -> Statistics {
        let (owners, charged) = {
            let owners = self.owners.lock();
            (owners.all.len(), owners.charged)
        };
        let monitors = self.monitors.lock().objects().len();
        let storage = self.storage.lock();
        let (spaces, max) = (&storage.generations, self.max_bytes());
        let Counters { minor, full, allocated } = storage.counters;
        let eden = spaces.eden.resident().max(storage.policy.eden_limit);
        let old = spaces.old.resident() + spaces.large.used + spaces.large.warm_bytes;
        let committed = (old + eden + spaces.survivor.resident() + spaces.spare.resident()).min(max);
        let usage = spaces.usage();
        let (used, young_committed) = (usage.total(), committed.saturating_sub(old).max(usage.young));
        Statistics { minor, full, used, usage, young_committed, committed, max, allocated, owners, charged, monitors }
    }
}
