//! Stopping one thread or all of them: the list of mutators, and their side of the [handshake](super::handshake).

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::{Mutex, MutexGuard};

use super::handshake::Handshake;
use crate::{Heap, Mutator};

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
    handshake: Handshake,
}

/// Names a mutator to other threads, which may keep it after the mutator is gone.
#[derive(Clone, Default)]
pub struct Seat(
    /// One more than the place in the list of attached mutators, or zero. The list's lock guards it.
    Arc<AtomicUsize>,
);

impl Seat {
    /// Whether the mutator is attached. That may have changed by the time that the caller looks.
    pub fn is_taken(&self) -> bool {
        self.get().is_some()
    }

    fn get(&self) -> Option<usize> {
        self.0.load(Relaxed).checked_sub(1)
    }

    fn replace(&self, index: Option<usize>) -> Option<usize> {
        self.0.swap(index.map_or(0, |index| index + 1), Relaxed).checked_sub(1)
    }
}

/// Proof that every other mutator is stopped.
pub struct World<'a> {
    stopper: &'a Mutator,
    mutators: MutexGuard<'a, Vec<Attached>>,
}

impl<'a> World<'a> {
    fn stop(stopper: &'a Mutator, mutators: MutexGuard<'a, Vec<Attached>>) -> Self {
        let world = Self { stopper, mutators };
        stopper.handshake().stop(world.others().map(|mutator| (&mutator.status, &mutator.poll_word)));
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

    pub(crate) fn mutators(&self) -> impl Iterator<Item = &Mutator> + Clone {
        self.mutators.iter().map(Attached::get)
    }

    fn others(&self) -> impl Iterator<Item = &Mutator> + Clone {
        self.mutators().filter(|&mutator| !std::ptr::eq(mutator, self.stopper))
    }
}

impl Drop for World<'_> {
    fn drop(&mut self) {
        self.stopper.handshake().resume(self.others().map(|mutator| &mutator.status));
    }
}

impl Mutator {
    #[inline]
    fn handshake(&self) -> &Handshake {
        &self.heap().safepoints.handshake
    }

    /// Joins the heap as a running thread. The collector passes `client` to [`Host::scan_thread`](crate::Host).
    ///
    /// # Safety
    /// The mutator does not move until it is detached or dropped, and its local handles are not used after that.
    pub unsafe fn attach(&mut self, client: *mut ()) {
        assert!(self.seat.get().is_none(), "the mutator is already attached");
        self.client = client;
        let mut mutators = self.heap().safepoints.mutators.lock();
        self.seat.replace(Some(mutators.len()));
        mutators.push(Attached(self));
        self.status.begin_running();
    }

    /// A mutator for a thread of the heap's own. No stop waits for it, so all that it may do is stop the world itself.
    pub(crate) fn outside(heap: &Arc<Heap>) -> Self {
        let mutator = Self::new(heap);
        mutator.status.begin_running();
        mutator
    }

    /// Leaves the heap, if attached; the host is not asked about this thread again. Dropping does the same.
    pub fn detach(&mut self) {
        if self.is_running() {
            self.turn_safe();
        }
        let mut mutators = self.heap().safepoints.mutators.lock();
        if let Some(index) = self.seat.replace(None) {
            mutators.swap_remove(index);
            if let Some(moved) = mutators.get(index) {
                moved.get().seat.replace(Some(index));
            }
            self.buffer.discard();
            self.locals.clear();
            self.pinned.take();
        }
    }

    /// Whether the thread may touch objects: it is attached, and neither blocked nor in native code.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.status.is_running()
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
        self.status.restore_poll_word(&self.poll_word, value);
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
        self.handshake().turn_safe(&self.status);
    }

    #[inline]
    fn turn_running(&self) {
        self.handshake().turn_running(&self.status);
    }

    /// Runs `operation` with every other mutator stopped at a safepoint, blocked or in native code.
    pub fn stop_the_world<T>(&mut self, operation: impl FnOnce(&World<'_>) -> T) -> T {
        self.stop_the_world_if(|| true, operation).expect("the stop is unconditional")
    }

    /// What other threads pass to [`stop_one`](Self::stop_one).
    pub fn seat(&self) -> &Seat {
        &self.seat
    }

    /// Runs `operation` on this mutator and the one at `seat`, which is stopped or is the same. Other threads go on, but
    /// none collects. Returns `None` if that mutator is not attached.
    pub fn stop_one<T>(&mut self, seat: &Seat, operation: impl FnOnce(&Self, &Self) -> T) -> Option<T> {
        struct Resumption<'a>(&'a Mutator);
        impl Drop for Resumption<'_> {
            fn drop(&mut self) {
                self.0.handshake().resume(std::iter::once(&self.0.status));
            }
        }

        assert!(self.is_running(), "the mutator is not running");
        if Arc::ptr_eq(&seat.0, &self.seat.0) {
            return Some(operation(self, self));
        }
        let mutators = self.while_safe(|| self.heap().safepoints.mutators.lock());
        let target = mutators.get(seat.get()?)?.get();
        self.handshake().stop(std::iter::once((&target.status, &target.poll_word)));
        let _resumption = Resumption(target);
        Some(operation(self, target))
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
