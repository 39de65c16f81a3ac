//! The protocol by which one thread stops the others. `tests/models` checks this file under every interleaving.
//!
//! A thread is *running*, and may touch objects, or *safe*, and may not. To stop the world, a thread sets `STOP` in
//! every status and zeroes the poll words of those that are running. Each of them reports in when it next turns safe,
//! and none can turn running until `STOP` is cleared.
//!
//! Around a short call of C, a running thread may only be *away*, which costs one fence in place of two atomic exchanges. It touches no
//! object meanwhile, and a stop turns it safe on its behalf.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use crate::sync::primitives::{AtomicIsize, AtomicU16, AtomicUsize, Condvar, Mutex};

const RUNNING: u16 = 0;
const SAFE: u16 = 1;
const STOP: u16 = 2;
/// The thread is waiting to run. The end of the stop makes it running at once, so that a series of stops cannot
/// starve it.
const EAGER: u16 = 4;
/// It has a byte to itself, so a plain store sets it.
pub const AWAY: u16 = 1 << 8;

/// A thread that goes away just as it is asked to stop tells nobody, so a stop looks again this often.
const RECHECK: Duration = Duration::from_micros(200);

#[repr(transparent)]
pub struct Status(pub(super) AtomicU16);

impl Default for Status {
    fn default() -> Self {
        Self(AtomicU16::new(SAFE))
    }
}

impl Status {
    /// For a thread that no stop in progress knows of.
    pub fn begin_running(&self) {
        self.0.store(RUNNING, SeqCst);
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.0.load(Relaxed) & (SAFE | AWAY) == 0
    }

    fn turn_safe_if_away(&self) -> bool {
        self.0.load(Relaxed) & AWAY != 0 && self.0.compare_exchange(STOP | AWAY, STOP | SAFE, SeqCst, SeqCst).is_ok()
    }

    /// Gives the thread's poll word its usual value, without losing a request to stop.
    #[inline]
    pub fn restore_poll_word(&self, poll_word: &AtomicUsize, value: usize) {
        poll_word.store(value, SeqCst);
        if self.0.load(SeqCst) & STOP != 0 {
            poll_word.store(0, SeqCst);
        }
    }
}

/// One thread at a time may be stopping the others.
#[derive(Default)]
pub struct Handshake {
    /// Running threads that have yet to report in. Those that report before they are counted make it negative.
    awaited: AtomicIsize,
    gate: Mutex<()>,
    all_safe: Condvar,
    resumed: Condvar,
}

impl Handshake {
    /// Returns once the threads with these statuses and poll words are all safe.
    pub fn stop<'a>(&self, threads: impl Iterator<Item = (&'a Status, &'a AtomicUsize)> + Clone) {
        let mut running = 0;
        for (status, poll_word) in threads.clone() {
            if status.0.fetch_or(STOP, SeqCst) & SAFE == 0 {
                poll_word.store(0, SeqCst);
                running += 1;
            }
        }
        self.awaited.fetch_add(running, SeqCst);
        let mut gate = self.gate.lock();
        while self.awaited.load(SeqCst) != 0 {
            let found_away = threads.clone().filter(|(status, _)| status.turn_safe_if_away()).count() as isize;
            if self.awaited.fetch_sub(found_away, SeqCst) != found_away {
                self.all_safe.wait_for(&mut gate, RECHECK);
            }
        }
    }

    /// Ends a stop of these threads.
    pub fn resume<'a>(&self, threads: impl Iterator<Item = &'a Status>) {
        let _gate = self.gate.lock();
        for Status(status) in threads {
            // An exchange, since loom lets one that races with a plain store undo it.
            status.swap(if status.load(SeqCst) & EAGER == 0 { SAFE } else { RUNNING }, SeqCst);
        }
        self.resumed.notify_all();
    }

    #[inline]
    pub fn turn_safe(&self, status: &Status) {
        debug_assert!(status.is_running(), "the mutator is not running");
        if status.0.fetch_add(SAFE, SeqCst) != RUNNING {
            self.report_in();
        }
    }

    #[inline]
    pub fn turn_running(&self, status: &Status) {
        if status.0.compare_exchange(SAFE, RUNNING, SeqCst, SeqCst).is_err() {
            self.await_resumption(status);
        }
    }

    #[cold]
    fn report_in(&self) {
        if self.awaited.fetch_sub(1, SeqCst) == 1 {
            let _gate = self.gate.lock();
            self.all_safe.notify_one();
        }
    }

    #[cold]
    fn await_resumption(&self, status: &Status) {
        assert!(!status.is_running(), "the mutator is already running");
        // No stop has found it away, so it has been running all along.
        if status.0.fetch_and(!AWAY, SeqCst) & AWAY != 0 {
            return;
        }
        let mut gate = self.gate.lock();
        // `STOP` is cleared only under the gate, so once seen here it stays until the wait begins.
        if status.0.compare_exchange(SAFE, RUNNING, SeqCst, SeqCst).is_err() {
            status.0.fetch_or(EAGER, SeqCst);
            self.resumed.wait_while(&mut gate, |()| status.0.load(SeqCst) & EAGER != 0);
        }
    }
}
