//! A thread's side of the heap.

pub mod allocation;
pub mod critical;
pub mod mutator;
pub mod safepoint;
