//! A thread's side of the heap.

pub mod allocation;

pub mod handshake;
pub mod layout;
pub mod mutator;
pub mod pins;
pub mod safepoint;
