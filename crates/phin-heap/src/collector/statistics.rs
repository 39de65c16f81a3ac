//! What the heap tells about itself.

use std::time::{Duration, Instant};

use crate::Heap;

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
    /// Bytes that the heap has taken or is about to: `Runtime.totalMemory`. Between `used` and `max`.
    pub committed: usize,
    /// `Runtime.maxMemory`.
    pub max: usize,
    /// Bytes allocated since the start.
    pub allocated: u64,
    /// Weak handles cleared since the start. A table of them needs sweeping only when this has grown.
    pub weak_handles_cleared: u64,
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
    pub weak_handles_cleared: u64,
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
        let Counters { minor, full, allocated, weak_handles_cleared } = storage.counters;
        let eden = spaces.eden.resident().max(storage.policy.eden_bytes);
        let committed = (spaces.old.resident() + eden + spaces.survivor.resident() + spaces.spare.resident()).min(max);
        let used = spaces.used();
        Statistics { minor, full, used, committed, max, allocated, weak_handles_cleared, owners, charged, monitors }
    }
}
