//! The verifier against real class libraries, against HotSpot, and on small classes that break one rule each.

mod library;
mod whole_jdk;
