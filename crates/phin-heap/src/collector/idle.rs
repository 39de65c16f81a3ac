//! Giving memory back when the program has nothing to do, and so would never collect.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use crate::system::processor_time;
use crate::{Cause, Heap, Mutator};

/// A heap that has never held this much is not worth a thread, and one that holds less is not worth a collection.
pub const WORTHWHILE_BYTES: usize = 48 << 20;
/// The process is idle while it uses less than one processor over this.
const IDLE_SHARE: u32 = 20;
/// An idle program can still drop objects, so it is collected again, but each time after so many times as long.
const BACK_OFF: u32 = 4;

/// Starts the thread that watches the heap, which ends with it. Without one, memory goes back only at collections.
pub fn start_watching(heap: &Arc<Heap>) {
    let (period, heap) = (heap.config.resolved_idle_period(), Arc::downgrade(heap));
    if !period.is_zero() {
        _ = thread::Builder::new().name("idle collector".into()).spawn(move || watch(&heap, period));
    }
}

fn watch(heap: &Weak<Heap>, period: Duration) -> Option<()> {
    let allocated = || heap.upgrade().map(|heap| heap.storage.lock().counters.allocated);
    let (mut idle_periods, mut needed_periods, mut allocated_at_collection) = (0, 1_u32, 0);
    loop {
        let (time_before, allocated_before) = (processor_time(), allocated()?);
        thread::sleep(period);
        let heap = heap.upgrade()?;
        let statistics = heap.statistics();
        let trickle = statistics.committed as u64 / 100;
        let is_idle =
            processor_time() - time_before < period / IDLE_SHARE && statistics.allocated - allocated_before < trickle;
        idle_periods = if is_idle { idle_periods + 1 } else { 0 };
        if statistics.allocated - allocated_at_collection > statistics.committed as u64 / 2 {
            needed_periods = 1;
        }
        if idle_periods >= needed_periods && statistics.committed > WORTHWHILE_BYTES.max(heap.config.initial_bytes) {
            Mutator::outside(&heap).collect_full_for(Cause::Idle);
            (idle_periods, needed_periods) = (0, needed_periods.saturating_mul(BACK_OFF));
            allocated_at_collection = statistics.allocated;
        }
    }
}
