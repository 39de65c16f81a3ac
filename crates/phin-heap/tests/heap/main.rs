//! The heap's behaviour, against a mock VM.

mod capacity;
mod handles;
mod inspection;
mod mock;
mod model;
mod monitors;
mod objects;
mod owners;
mod references;
mod tasks;
mod threads;
