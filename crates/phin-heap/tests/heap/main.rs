//! The heap's behaviour, against a mock VM.

mod capacity;
mod handles;
mod inspection;
mod interned;
mod large;
mod mock;
mod model;
mod monitors;
mod objects;
mod owners;
mod pins;
mod references;
mod statistics;
mod tasks;
mod threads;
mod workers;
