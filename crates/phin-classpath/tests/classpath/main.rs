//! The crate through its public interface, on the installed JDKs and on archives made here.

mod applications;
mod bad_input;
mod class_paths;
mod jdks;
mod support;
