//! The choices made when a heap is created.

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use crate::system;

/// The largest heap. With its nursery it must lie between the shapes and the 32 GiB that a reference can reach.
pub const MAX_HEAP_BYTES: usize = 28 << 30;
/// The smallest heap.
pub const MIN_HEAP_BYTES: usize = 2 << 20;
/// Each worker may leave a buffer unused in the old space, which has only so much room for that.
const MAX_WORKERS: usize = 96;

/// How to build a [`Heap`](crate::Heap).
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// `-Xmx`, clamped to [`MIN_HEAP_BYTES`] and [`MAX_HEAP_BYTES`]. The default is a share of the memory that the
    /// process may use.
    pub max_bytes: Option<usize>,
    /// That share, in percent. The default is a quarter, or up to a half where that is under 128 MiB.
    pub percentage: Option<f64>,
    /// That memory, in place of what the system says.
    pub memory_bytes: Option<usize>,
    /// `-XX:ActiveProcessorCount`, in place of what the system says.
    pub processors: Option<usize>,
    /// Leaves the control group's limits out of what the system says.
    pub ignores_container: bool,
    /// `-Xms`: the old space may reach this before it is collected. No memory is taken ahead of need.
    pub initial_bytes: usize,
    /// `-Xmn`: the most that eden and the survivor spaces may take.
    pub young_bytes: Option<usize>,
    /// `-XX:ParallelGCThreads`: the most threads that collect. The default is the processors, but only five in eight of
    /// those beyond the eighth. With this and either `stress` or `verify`, every collection uses them all.
    pub workers: Option<NonZeroUsize>,
    /// `-XX:MaxGCPauseMillis`: what a minor collection should take at most. The default is 200 ms.
    pub pause_goal: Option<Duration>,
    /// `-XX:G1PeriodicGCInterval`: how long the process must be idle for a collection to give its memory back. The
    /// default is 5 s, and zero means never.
    pub idle_period: Option<Duration>,
    /// Collects at every n-th allocation, poll or blocking call, and poisons the memory that objects leave.
    pub stress: Option<NonZeroU32>,
    /// Verifies the heap before and after every collection, and panics at a fault.
    pub verify: bool,
}

impl Config {
    pub(crate) fn resolved_max_bytes(&self) -> usize {
        let wanted = self.max_bytes.unwrap_or_else(|| {
            let memory = self.memory_bytes.unwrap_or_else(|| system::usable_memory(!self.ignores_container));
            let by_default = (memory / 4).max((memory / 2).min(128 << 20));
            self.percentage.map_or(by_default, |share| (memory as f64 * share / 100.0) as usize).max(self.initial_bytes)
        });
        wanted.clamp(MIN_HEAP_BYTES, MAX_HEAP_BYTES).next_multiple_of(1 << 20)
    }

    pub(crate) fn resolved_processors(&self) -> usize {
        self.processors.unwrap_or_else(|| system::processors(!self.ignores_container))
    }

    /// The most threads that a heap with this configuration collects with.
    pub fn resolved_workers(&self) -> usize {
        let by_default = |processors: usize| processors.min(8) + processors.saturating_sub(8) * 5 / 8;
        self.workers.map_or_else(|| by_default(self.resolved_processors()), NonZeroUsize::get).min(MAX_WORKERS)
    }

    pub(crate) fn resolved_pause_goal(&self) -> Duration {
        self.pause_goal.unwrap_or(Duration::from_millis(200))
    }

    pub(crate) fn resolved_idle_period(&self) -> Duration {
        self.idle_period.unwrap_or(Duration::from_secs(5))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_maximum_follows_memory_and_never_undercuts_the_initial_size() {
        let mebibytes = |memory: usize, percentage, initial: usize| {
            let config = Config {
                memory_bytes: Some(memory << 20),
                percentage,
                initial_bytes: initial << 20,
                ..Config::default()
            };
            config.resolved_max_bytes() >> 20
        };
        assert_eq!(mebibytes(4096, None, 0), 1024);
        assert_eq!(mebibytes(100, None, 0), 50);
        assert_eq!(mebibytes(1000, Some(75.0), 0), 750);
        assert_eq!(mebibytes(4096, None, 2000), 2000);
    }

    #[test]
    fn workers_follow_the_processors_unless_their_number_is_given() {
        let workers = |processors, workers| {
            Config { processors: Some(processors), workers: NonZeroUsize::new(workers), ..Config::default() }
                .resolved_workers()
        };
        assert_eq!([workers(1, 0), workers(8, 0), workers(32, 0), workers(2, 6)], [1, 8, 23, 6]);
    }
}
