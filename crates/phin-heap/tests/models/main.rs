//! The safepoint and monitor protocols under every interleaving and reordering that loom can find.
//!
//! These are the crate's own source files, over loom's primitives. loom also reports two accesses to one of its cells that
//! are not ordered, and a state in which every thread waits.

mod monitors;
mod safepoints;
mod sync;

#[path = "../../src/thread/handshake.rs"]
mod handshake;

/// Runs `scenario` under all schedules with at most so many preemptions.
fn check(preemptions: usize, scenario: impl Fn() + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(scenario);
}

/// Stands for what a protocol guards.
#[derive(Default)]
struct Counter(loom::cell::UnsafeCell<u32>);

impl Counter {
    fn add(&self, amount: u32) -> u32 {
        // SAFETY: loom fails the test before a racing access is made.
        self.0.with_mut(|count| unsafe {
            *count += amount;
            *count
        })
    }
}
