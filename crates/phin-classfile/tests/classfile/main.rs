//! The crate on classes made by its own writer. phin-verifier's tests run it over whole JDKs and beside HotSpot.

mod attributes;
mod bad_input;
mod editing;
mod format;
mod instructions;
mod reading;
mod renaming;
mod sample;
mod signatures;
mod text;
mod writing;
