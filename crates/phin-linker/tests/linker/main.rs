//! The linker's rules, against a table of classes in place of real loaders.

mod access;
mod derivation;
mod layout;
mod resolution;
mod selection;
mod spec;
mod subtypes;
mod world;
