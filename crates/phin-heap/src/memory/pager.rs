//! Makes memory resident ahead of a growing space, on a thread of its own.
//!
//! The kernel takes longer to supply a fresh page than a program takes to fill it, so a growing heap would otherwise
//! spend most of its time there. This is only ever advice: it changes no contents.

use std::ops::Range;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::thread;

use parking_lot::Mutex;
use rangemap::RangeSet;

use super::mapping;

const STEP_BYTES: usize = 512 << 10;

/// The thread starts when it is first needed, and ends with the last clone of this.
#[derive(Clone, Default)]
pub struct Pager {
    orders: Arc<Orders>,
    bell: Arc<OnceLock<Option<SyncSender<()>>>>,
}

#[derive(Default)]
struct Orders {
    wanted: Mutex<RangeSet<usize>>,
    /// Held from taking a step out of `wanted` until it is resident.
    working: Mutex<()>,
}

impl Pager {
    /// Asks for `range`, which is not empty.
    pub fn request(&self, range: Range<usize>) {
        if let Some(bell) = self.bell.get_or_init(|| start(Arc::clone(&self.orders))) {
            self.orders.wanted.lock().insert(range);
            // A bell that is ringing already will do.
            _ = bell.try_send(());
        }
    }

    /// Makes sure that nothing in `range`, which is not empty, becomes resident through an earlier request.
    pub fn cancel(&self, range: Range<usize>) {
        self.orders.wanted.lock().remove(range);
        drop(self.orders.working.lock());
    }
}

impl Orders {
    /// Eden is the highest space that asks, and the one whose need is the most urgent.
    fn next_step(&self) -> Option<Range<usize>> {
        let mut wanted = self.wanted.lock();
        let step = wanted.last().map(|range| range.start..range.end.min(range.start + STEP_BYTES))?;
        wanted.remove(step.clone());
        Some(step)
    }

    fn serve(&self) {
        loop {
            let working = self.working.lock();
            let Some(step) = self.next_step() else { return };
            mapping::populate(step);
            parking_lot::MutexGuard::unlock_fair(working);
        }
    }
}

fn start(orders: Arc<Orders>) -> Option<SyncSender<()>> {
    if crate::processors(true) == 1 {
        return None;
    }
    let (bell, rings) = sync_channel(1);
    let serve = move || rings.into_iter().for_each(|()| orders.serve());
    thread::Builder::new().name("pager".into()).stack_size(128 << 10).spawn(serve).ok().map(|_| bell)
}
