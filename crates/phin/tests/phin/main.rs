//! The built `phin`, beside HotSpot, on every installed JDK. `fixtures/README.md` says how to add a test.
#![cfg(can_run)]

#[macro_use]
mod harness;

mod agents;
mod bad_input;
mod check;
mod collector;
mod compiler;
mod debugging;
mod explain;
mod home;
mod inspect;
mod javac;
mod jni;
mod kept_code;
mod launcher;
mod lifecycle;
mod mutants;
mod process;
mod programs;
mod startup_cache;
mod strain;
mod tooling;
