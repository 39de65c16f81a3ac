//! The collector: a copying young generation over a compacting old one, both with the world stopped.

mod compact;
mod cycle;
pub mod graph;
mod mark;
mod marks;
pub mod policy;
pub mod references;
pub mod roots;
mod scavenge;
pub mod statistics;
mod trigger;
pub mod verifier;
