//! The modules that `java` would resolve: the JDK's, those on the module path, and the jmods among the inputs.

mod define;
mod descriptor;
mod graph;
mod path;

pub(in crate::check) use define::define_modules;
pub(in crate::check) use descriptor::Descriptor;
pub(in crate::check) use graph::Graph;
pub(super) use path::{Found, find};
