//! Bytecode verification (JVMS 4.9 and 4.10), with HotSpot's verdicts and messages.
//!
//! A [`Verifier`] checks one class at a time and asks a [`Hierarchy`] about the others. Classes from version 50 on are
//! type checked against their stack maps. Older ones, and those of version 50 that fail, have their types inferred.
//!
//! ```
//! use phin_classfile::{ClassFile, Release};
//! use phin_verifier::{Failure, Hierarchy, Verifier};
//!
//! fn report<H: Hierarchy<Error: std::fmt::Display>>(class: &ClassFile<'_>, hierarchy: &mut H) {
//!     match Verifier::new(Release(21)).verify(class, hierarchy) {
//!         Ok(()) => println!("{} is sound", class.name()),
//!         Err(Failure::Fault(fault)) => println!("{}: {fault:#}", fault.java_class()),
//!         Err(Failure::Hierarchy(error)) => println!("a class that it needs cannot be loaded: {error}"),
//!     }
//! }
//! ```
//!
//! The class should have passed the format checks. One that has not may be accepted wrongly, but causes no panic.
//!
//! A [`FrameWriter`] runs the same inference on edited methods, and writes what it finds as their stack maps.
#![forbid(unsafe_code)]

mod checker;
mod code_map;
mod constants;
mod context;
mod effects;
mod fault;
mod frames;
mod hierarchy;
mod inference;
mod limits;
mod names;
mod problem;
mod superclasses;
mod trace;
mod types;
mod verifier;

pub use fault::{Failure, Fault, Mismatch};
pub use frames::{FrameError, FrameWriter};
pub use hierarchy::Hierarchy;
pub use problem::Problem;
pub use superclasses::{ClassTree, Superclasses};
pub use trace::{Frame, SlotType, Trace};
pub use verifier::Verifier;
