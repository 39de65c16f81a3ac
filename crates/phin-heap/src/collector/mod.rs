//! The collector: a copying young generation over a compacting old one, both with the world stopped and in parallel.

mod card_scan;
mod compact;
mod copy_buffer;
pub mod crew;
mod cycle;
mod finalizers;
pub mod graph;
pub mod idle;
mod mark;
mod marks;
pub mod placement;
mod plan;
pub mod policy;
pub mod references;
pub mod roots;
mod scavenge;
pub mod statistics;
mod trigger;
pub mod verifier;
