//! Makes memory resident ahead of a growing space, on a thread of its own.
//!
//! The kernel takes longer to supply a fresh page than a program takes to fill it, so a growing heap would otherwise
//! spend most of its time there. This is only ever advice: it changes no contents, and nobody waits for it.

use std::ops::Range;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread;

use super::mapping;

/// It works in steps of this much, one step ahead of the one that a space is entering.
pub const STEP_BYTES: usize = 1 << 20;
/// The most that it makes resident beyond what a space has touched.
pub const REACH_BYTES: usize = 3 * STEP_BYTES;
/// A smaller space is left alone, so that a small program has neither the thread nor its memory.
const MIN_SPACE_BYTES: usize = 6 << 20;

/// The thread starts when it is first needed, and ends with the last clone of this.
#[derive(Clone, Default)]
pub struct Pager(Arc<OnceLock<Option<SyncSender<Range<usize>>>>>);

impl Pager {
    /// A space with these `bounds` has just come to use `fresh`.
    pub fn anticipate(&self, bounds: &Range<usize>, fresh: &Range<usize>) {
        let step = fresh.end / STEP_BYTES * STEP_BYTES;
        let ahead = step + 2 * STEP_BYTES..step + REACH_BYTES;
        if step > fresh.start && step >= bounds.start + MIN_SPACE_BYTES && ahead.end <= bounds.end {
            // If it is behind, the space gets there first anyway.
            _ = self.0.get_or_init(start).as_ref().map(|requests| requests.try_send(ahead));
        }
    }
}

fn start() -> Option<SyncSender<Range<usize>>> {
    thread::available_parallelism().ok().filter(|processors| processors.get() > 1)?;
    let (requests, queue) = sync_channel(1);
    let serve = move || queue.into_iter().for_each(mapping::populate);
    thread::Builder::new().name("pager".into()).stack_size(64 << 10).spawn(serve).ok().map(|_| requests)
}
