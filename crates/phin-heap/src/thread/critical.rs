//! JNI critical sections, during which native code holds objects' addresses and nothing may move.
//!
//! Entering and leaving cost a thread-local count. A collector reads the counts with the world stopped; if one is
//! not zero it lets the world go, holds back new sections, and tries again when one ends.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::{Mutator, World};

/// No wait at the gate is longer. A section may itself be waiting, against JNI's rules, for the thread at the gate.
const PATIENCE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct CriticalGate {
    /// How many threads want to collect but have found a section open.
    collectors: AtomicUsize,
    /// Counts the sections that ended while a collector was waiting.
    exits: Mutex<u64>,
    changed: Condvar,
}

/// Holds back new sections for as long as it exists.
pub(crate) struct ClosedGate<'a> {
    gate: &'a CriticalGate,
    exits_seen: u64,
}

impl CriticalGate {
    /// Must be called with the world stopped, so that no exit is missed.
    pub fn close(&self, _world: &World<'_>) -> ClosedGate<'_> {
        self.collectors.fetch_add(1, SeqCst);
        ClosedGate { gate: self, exits_seen: *self.exits.lock() }
    }
}

impl ClosedGate<'_> {
    /// Waits a while for a section to end, and tells whether one did.
    pub fn await_exit(&self) -> bool {
        let mut exits = self.gate.exits.lock();
        !self.gate.changed.wait_while_for(&mut exits, |exits| *exits == self.exits_seen, PATIENCE).timed_out()
    }
}

impl Drop for ClosedGate<'_> {
    fn drop(&mut self) {
        let _exits = self.gate.exits.lock();
        self.gate.collectors.fetch_sub(1, SeqCst);
        self.gate.changed.notify_all();
    }
}

impl Mutator {
    /// Opens a section in which no object moves, even while this thread is in native code. Sections nest. Take
    /// addresses after this call, which is a safepoint.
    #[inline]
    pub fn enter_critical(&mut self) {
        if !self.in_critical() && self.heap().critical.collectors.load(SeqCst) != 0 {
            self.give_way_to_collectors();
        }
        self.critical_depth.set(self.critical_depth.get() + 1);
    }

    #[cold]
    fn give_way_to_collectors(&mut self) {
        let heap = Arc::clone(self.heap());
        let CriticalGate { collectors, exits, changed } = &heap.critical;
        self.while_safe(|| changed.wait_while_for(&mut exits.lock(), |_| collectors.load(SeqCst) != 0, PATIENCE));
    }

    /// Closes the innermost section, if one is open.
    #[inline]
    pub fn leave_critical(&self) {
        self.critical_depth.set(self.critical_depth.get().saturating_sub(1));
        let gate = &self.heap().critical;
        if !self.in_critical() && gate.collectors.load(SeqCst) != 0 {
            *gate.exits.lock() += 1;
            gate.changed.notify_all();
        }
    }

    #[inline]
    pub(crate) fn in_critical(&self) -> bool {
        self.critical_depth.get() != 0
    }
}
