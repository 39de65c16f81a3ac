//! loom's primitives, in the shape of those that the crate uses.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

pub use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, fence};

/// loom takes a `SeqCst` access for `AcqRel`, but does model the fence. So these put one on each side.
fn fenced<T>(order: Ordering, access: impl FnOnce() -> T) -> T {
    let maybe_fence = || (order == SeqCst).then(|| fence(SeqCst));
    maybe_fence();
    let result = access();
    maybe_fence();
    result
}

macro_rules! fenced_atomics {
    ($($name:ident: $number:ty),+) => {$(
        #[derive(Default)]
        pub struct $name(loom::sync::atomic::$name);

        #[allow(dead_code, reason = "no one type needs them all")]
        impl $name {
            pub fn new(value: $number) -> Self {
                Self(loom::sync::atomic::$name::new(value))
            }

            pub fn load(&self, order: Ordering) -> $number {
                fenced(order, || self.0.load(order))
            }

            pub fn store(&self, value: $number, order: Ordering) {
                fenced(order, || self.0.store(value, order));
            }

            pub fn fetch_add(&self, value: $number, order: Ordering) -> $number {
                fenced(order, || self.0.fetch_add(value, order))
            }

            pub fn fetch_sub(&self, value: $number, order: Ordering) -> $number {
                fenced(order, || self.0.fetch_sub(value, order))
            }

            pub fn fetch_or(&self, value: $number, order: Ordering) -> $number {
                fenced(order, || self.0.fetch_or(value, order))
            }

            pub fn swap(&self, value: $number, order: Ordering) -> $number {
                fenced(order, || self.0.swap(value, order))
            }

            pub fn fetch_and(&self, value: $number, order: Ordering) -> $number {
                fenced(order, || self.0.fetch_and(value, order))
            }

            pub fn compare_exchange(&self, old: $number, new: $number, order: Ordering, failure: Ordering) -> Result<$number, $number> {
                fenced(order, || self.0.compare_exchange(old, new, order, failure))
            }
        }
    )+};
}

fenced_atomics!(AtomicU16: u16, AtomicIsize: isize, AtomicUsize: usize);

#[derive(Default)]
pub struct Mutex<T>(loom::sync::Mutex<T>);

/// Empty only during a wait.
pub struct Guard<'a, T>(Option<loom::sync::MutexGuard<'a, T>>, &'a loom::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        Guard(Some(self.0.lock().unwrap()), &self.0)
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().unwrap()
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().unwrap()
    }
}

#[derive(Default)]
pub struct Condvar(loom::sync::Condvar);

impl Condvar {
    pub fn wait_while<T>(&self, guard: &mut Guard<'_, T>, mut condition: impl FnMut(&mut T) -> bool) {
        while condition(guard) {
            guard.0 = guard.0.take().map(|held| self.0.wait(held).unwrap());
        }
    }

    /// loom has no clock, so the time is up once another thread has had a turn.
    pub fn wait_for<T>(&self, guard: &mut Guard<'_, T>, _: std::time::Duration) {
        guard.0 = None;
        loom::thread::yield_now();
        guard.0 = Some(guard.1.lock().unwrap());
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// No more strongly ordered than the real one: an attempt that fails synchronizes with nothing.
pub struct RawLock(AtomicBool);

impl RawLock {
    pub fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    pub fn try_lock(&self) -> bool {
        !self.0.load(Relaxed) && self.0.compare_exchange(false, true, Acquire, Relaxed).is_ok()
    }

    pub fn lock(&self) {
        while self.0.compare_exchange(false, true, Acquire, Relaxed).is_err() {
            loom::thread::yield_now();
        }
    }

    pub unsafe fn unlock(&self) {
        assert!(self.0.swap(false, Release), "the lock was not held");
    }
}
