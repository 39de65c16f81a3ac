//! The verifier on whole class libraries, beside HotSpot, and on small classes that break one rule each.

mod bad_input;
mod checking;
mod faithful;
mod frames;
#[cfg(unix)]
mod hotspot;
mod inference;
mod library;
mod loading;
mod probes;
mod rewriting;
mod small;
mod soundness;
mod whole_jdk;
