//! The lifecycle, against a host whose loaders and initializers are written in Rust.

mod constraints;
mod initialization;
mod loading;
#[path = "../../../phin-linker/tests/linker/spec.rs"]
mod spec;
mod unloading;
mod vm;
