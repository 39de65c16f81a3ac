//! Holding back a thread that fills the heap with finalizable objects faster than their finalizers run.
//!
//! Such objects are garbage that no collection can free yet. So when memory is short and there are some, an allocating
//! thread sleeps and collects again, for as long as they keep getting fewer.

use std::time::Duration;

const FIRST_NAP: Duration = Duration::from_millis(10);
const LONGEST_NAP: Duration = Duration::from_millis(320);
/// Finalizers that get nowhere in this time are taken to be stuck. They may be waiting for this very thread.
const MAX_VAIN_TIME: Duration = Duration::from_millis(600);

/// One allocation's wait.
#[derive(Default)]
pub struct Patience {
    fewest: Option<usize>,
    last_nap: Duration,
    vain_time: Duration,
}

impl Patience {
    pub fn has_waited(&self) -> bool {
        self.fewest.is_some()
    }

    /// How long to sleep, if at all, after a collection that left so many objects awaiting their finalizers.
    pub fn next_nap(&mut self, awaiting: usize) -> Option<Duration> {
        if self.fewest.is_none_or(|fewest| awaiting < fewest) {
            (self.fewest, self.vain_time) = (Some(awaiting), Duration::ZERO);
        } else {
            self.vain_time += self.last_nap;
        }
        self.last_nap = (2 * self.last_nap).clamp(FIRST_NAP, LONGEST_NAP);
        (awaiting > 0 && self.vain_time < MAX_VAIN_TIME).then_some(self.last_nap)
    }
}
