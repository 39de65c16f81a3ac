//! The verifier on whole class libraries, beside HotSpot, and on small classes that break one rule each.

mod bad_input;
mod checking;
#[cfg(unix)]
mod hotspot;
mod inference;
mod library;
mod loading;
mod small;
mod whole_jdk;
