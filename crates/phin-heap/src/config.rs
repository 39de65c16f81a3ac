//! The choices made when a heap is created.

use std::num::NonZeroU32;

use crate::memory::limits;

/// The largest heap. With its nursery it must lie between the shapes and the 32 GiB that a reference can reach.
pub const MAX_HEAP_BYTES: usize = 28 << 30;
/// The smallest heap.
pub const MIN_HEAP_BYTES: usize = 2 << 20;

/// How to build a [`Heap`](crate::Heap).
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// `-Xmx`, clamped to [`MIN_HEAP_BYTES`] and [`MAX_HEAP_BYTES`]. The default is a quarter of the memory that the
    /// process may use.
    pub max_bytes: Option<usize>,
    /// Collects at every n-th allocation, poll or blocking call, and poisons the memory that objects leave.
    pub stress: Option<NonZeroU32>,
    /// Verifies the heap before and after every collection, and panics at a fault.
    pub verify: bool,
}

impl Config {
    pub(crate) fn resolved_max_bytes(&self) -> usize {
        let wanted = self.max_bytes.unwrap_or_else(|| limits::usable_memory() / 4);
        wanted.clamp(MIN_HEAP_BYTES, MAX_HEAP_BYTES).next_multiple_of(1 << 20)
    }
}
