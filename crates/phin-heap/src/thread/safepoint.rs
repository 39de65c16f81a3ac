//! Stopping every thread.
//!
//! A mutator is *running*, and may touch objects, or *safe*, and may not. To stop the world, a thread sets `STOP` in
//! every status and zeroes the poll words of those that are running. Each of them reports in when it next turns safe,
//! and none can turn running until `STOP` is cleared.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicIsize, AtomicU8};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{Heap, Mutator};

const RUNNING: u8 = 0;
const SAFE: u8 = 1;
const STOP: u8 = 2;
/// The thread is waiting to run. The end of the stop makes it running at once, so that a series of stops cannot
/// starve it.
const EAGER: u8 = 4;

pub(crate) struct Status(AtomicU8);

impl Default for Status {
    fn default() -> Self {
        Self(AtomicU8::new(SAFE))
    }
}

struct Attached(*const Mutator);

// SAFETY: other threads touch only a mutator's atomics, unless it is stopped.
unsafe impl Send for Attached {}

impl Attached {
    fn get(&self) -> &Mutator {
        // SAFETY: a mutator stays in place until it leaves the list.
        unsafe { &*self.0 }
    }
}

#[derive(Default)]
pub(crate) struct Safepoints {
    /// Held throughout a stop, so a thread waits for it only while safe.
    mutators: Mutex<Vec<Attached>>,
    /// Running threads that have yet to report in. Those that report before they are counted make it negative.
    awaited: AtomicIsize,
    gate: Mutex<()>,
    all_safe: Condvar,
    resumed: Condvar,
}

/// Proof that every other mutator is stopped.
pub struct World<'a> {
    stopper: &'a Mutator,
    mutators: MutexGuard<'a, Vec<Attached>>,
}

impl<'a> World<'a> {
    fn stop(stopper: &'a Mutator, mutators: MutexGuard<'a, Vec<Attached>>) -> Self {
        let world = Self { stopper, mutators };
        let mut running = 0;
        for mutator in world.others() {
            if mutator.status.0.fetch_or(STOP, SeqCst) == RUNNING {
                mutator.poll_word.store(0, SeqCst);
                running += 1;
            }
        }
        let safepoints = &stopper.heap().safepoints;
        safepoints.awaited.fetch_add(running, SeqCst);
        safepoints.all_safe.wait_while(&mut safepoints.gate.lock(), |()| safepoints.awaited.load(SeqCst) != 0);
        world
    }

    /// The mutator that stopped the others.
    pub fn mutator(&self) -> &'a Mutator {
        self.stopper
    }

    /// The client pointers of all attached mutators, the caller's too.
    pub fn clients(&self) -> impl Iterator<Item = *mut ()> {
        self.mutators().map(Mutator::client)
    }

    pub(crate) fn mutators(&self) -> impl Iterator<Item = &Mutator> {
        self.mutators.iter().map(Attached::get)
    }

    fn others(&self) -> impl Iterator<Item = &Mutator> {
        self.mutators().filter(|&mutator| !std::ptr::eq(mutator, self.stopper))
    }
}

impl Drop for World<'_> {
    fn drop(&mut self) {
        let safepoints = &self.stopper.heap().safepoints;
        let _gate = safepoints.gate.lock();
        for Mutator { status, .. } in self.others() {
            status.0.store(if status.0.load(SeqCst) & EAGER == 0 { SAFE } else { RUNNING }, SeqCst);
        }
        safepoints.resumed.notify_all();
    }
}

impl Mutator {
    /// Joins the heap as a running thread. The collector passes `client` to [`Host::scan_thread`](crate::Host).
    ///
    /// # Safety
    /// The mutator does not move until it is detached or dropped, and its local handles are not used after that.
    pub unsafe fn attach(&mut self, client: *mut ()) {
        assert!(self.index.get().is_none(), "the mutator is already attached");
        self.client = client;
        let mut mutators = self.heap().safepoints.mutators.lock();
        self.index.set(Some(mutators.len()));
        mutators.push(Attached(self));
        self.status.0.store(RUNNING, SeqCst);
    }

    /// A mutator for a thread of the heap's own. No stop waits for it, so all that it may do is stop the world itself.
    pub(crate) fn outside(heap: &Arc<Heap>) -> Self {
        let mutator = Self::new(heap);
        mutator.status.0.store(RUNNING, SeqCst);
        mutator
    }

    /// Leaves the heap, if attached; the host is not asked about this thread again. Dropping does the same.
    pub fn detach(&mut self) {
        if self.is_running() {
            self.turn_safe();
        }
        let mut mutators = self.heap().safepoints.mutators.lock();
        if let Some(index) = self.index.take() {
            mutators.swap_remove(index);
            if let Some(moved) = mutators.get(index) {
                moved.get().index.set(Some(index));
            }
            self.buffer.discard();
            self.locals.clear();
            self.pinned.take();
        }
    }

    /// Whether the thread may touch objects: it is attached, and neither blocked nor in native code.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.status.0.load(Relaxed) & SAFE == 0
    }

    /// The value given to [`set_poll_value`](Self::set_poll_value), or zero when the thread should [`poll`](Self::poll).
    #[inline(always)]
    pub fn poll_word(&self) -> usize {
        self.poll_word.load(Relaxed)
    }

    /// What the poll word holds when no safepoint is wanted.
    #[inline(always)]
    pub fn poll_value(&self) -> usize {
        self.poll_value.get()
    }

    /// Chooses the poll word's usual value, which is not zero. With a stack limit there, one comparison finds both an
    /// overflow and a safepoint.
    #[inline]
    pub fn set_poll_value(&self, value: usize) {
        self.poll_value.set(value);
        self.poll_word.store(value, SeqCst);
        if self.status.0.load(SeqCst) & STOP != 0 {
            self.poll_word.store(0, SeqCst);
        }
    }

    /// Makes the poll word zero until the thread next polls, although no stop is wanted.
    pub fn request_poll(&self) {
        self.poll_word.store(0, SeqCst);
    }

    /// Stops here if another thread has asked, and restores the poll word.
    #[inline]
    pub fn poll(&mut self) {
        self.stress_chance();
        if self.poll_word() == 0 {
            self.yield_to_stop();
        }
    }

    #[cold]
    fn yield_to_stop(&mut self) {
        self.while_safe(|| ());
        self.set_poll_value(self.poll_value());
    }

    /// Runs `wait`, which may block and must not touch objects, while collections go on without this thread.
    #[inline]
    pub fn blocking<T>(&mut self, wait: impl FnOnce() -> T) -> T {
        self.stress_chance();
        self.while_safe(wait)
    }

    #[inline]
    pub(crate) fn while_safe<T>(&self, wait: impl FnOnce() -> T) -> T {
        struct Return<'a>(&'a Mutator);
        impl Drop for Return<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.turn_running();
            }
        }
        self.turn_safe();
        let _return = Return(self);
        wait()
    }

    /// Turns safe, on the way into native code.
    ///
    /// # Safety
    /// The thread is running. Until [`leave_native`](Self::leave_native), it uses no other method and no object.
    #[inline]
    pub unsafe fn enter_native(&mut self) {
        self.turn_safe();
    }

    /// Turns running again, after any stop in progress.
    ///
    /// # Safety
    /// This follows [`enter_native`](Self::enter_native).
    #[inline]
    pub unsafe fn leave_native(&mut self) {
        self.turn_running();
    }

    #[inline]
    fn turn_safe(&self) {
        debug_assert!(self.is_running(), "the mutator is not running");
        if self.status.0.fetch_add(SAFE, SeqCst) != RUNNING {
            self.report_in();
        }
    }

    #[inline]
    fn turn_running(&self) {
        if self.status.0.compare_exchange(SAFE, RUNNING, SeqCst, SeqCst).is_err() {
            self.await_resumption();
        }
    }

    #[cold]
    fn report_in(&self) {
        let safepoints = &self.heap().safepoints;
        if safepoints.awaited.fetch_sub(1, SeqCst) == 1 {
            let _gate = safepoints.gate.lock();
            safepoints.all_safe.notify_one();
        }
    }

    #[cold]
    fn await_resumption(&self) {
        assert!(!self.is_running(), "the mutator is already running");
        let safepoints = &self.heap().safepoints;
        let mut gate = safepoints.gate.lock();
        // `STOP` is cleared only under the gate, so once seen here it stays until the wait begins.
        if self.status.0.compare_exchange(SAFE, RUNNING, SeqCst, SeqCst).is_err() {
            self.status.0.fetch_or(EAGER, SeqCst);
            safepoints.resumed.wait_while(&mut gate, |()| self.status.0.load(SeqCst) & EAGER != 0);
        }
    }

    /// Runs `operation` with every other mutator stopped at a safepoint, blocked or in native code.
    pub fn stop_the_world<T>(&mut self, operation: impl FnOnce(&World<'_>) -> T) -> T {
        self.stop_the_world_if(|| true, operation).expect("the stop is unconditional")
    }

    /// As `stop_the_world`, unless `still_wanted` says no once it is this thread's turn.
    pub(crate) fn stop_the_world_if<T>(
        &mut self,
        still_wanted: impl FnOnce() -> bool,
        operation: impl FnOnce(&World<'_>) -> T,
    ) -> Option<T> {
        assert!(self.is_running(), "the mutator is not running");
        let heap = Arc::clone(self.heap());
        let mutators = self.while_safe(|| heap.safepoints.mutators.lock());
        still_wanted().then(|| operation(&World::stop(self, mutators)))
    }
}
