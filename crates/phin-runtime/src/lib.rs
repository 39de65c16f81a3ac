//! The core of a running VM, which the natives, JNI and the tools share. `phin-boot` makes the process's one [`Vm`], and
//! each of its threads has an [`Env`].
//!
//! `Env` has a thread's state and its plain dealings with objects: fields, arrays, strings, calls and throwing. All else
//! is a function of the module that it belongs to, which takes the thread first:
//!
//! ```no_run
//! use phin_runtime::classes;
//! use phin_runtime::prelude::*;
//!
//! fn name_of_loader(env: &Env, class: Class) -> Option<String> {
//!     let loader = classes::loader_object(env, class.loader())?;
//!     env.get_ref(loader, &jdk::class_loader::NAME).map(|name| env.text(name))
//! }
//! ```
//!
//! | Module | Its job |
//! | --- | --- |
//! | `vm`, `env`, `listener` | The state of the process and of one thread, and what the crates above are told |
//! | [`options`] | What the VM is asked to do |
//! | [`system`], [`exit`] | The operating system and the processor; the end of the process |
//! | `metadata` | What is kept beside each class and method |
//! | [`jdk`], [`strings`] | All that is known about the class library's internals, and how they differ by release |
//! | [`threads`], [`continuations`] | Platform threads; suspending and resuming frames, for virtual threads |
//! | [`classes`] | Mirrors, loaders and modules as Java objects; the loader crate's host; unloading |
//! | [`backtrace`], [`exceptions`] | Stack traces, and the exceptions that the VM makes |
//! | [`reflect`], [`invoke`] | Members as Java objects; method handles, call sites and dynamic constants |
//!
//! `Vm` and `Env` hold the state of all the others, and every module uses them. Otherwise a module imports only from its
//! own row and those before it, except that loading a class can throw.

// These panic on a closed stream. `Stream::print` does not.
#![warn(clippy::print_stdout, clippy::print_stderr)]

pub mod backtrace;
pub mod classes;
pub mod continuations;
mod env;
pub mod exceptions;
pub mod exit;
pub mod invoke;
pub mod jdk;
mod listener;
mod metadata;
pub mod options;
pub mod reflect;
pub mod strings;
pub mod system;
pub mod threads;
mod vm;

pub use self::env::{Env, JniState};
pub use self::listener::{Candidate, Listener, MonitorStep};
pub use self::options::Options;
pub use self::vm::{States, Vm, vm};

/// What nearly every module of this crate and of those above it uses.
pub mod prelude {
    pub use phin_heap::{Local, Obj};
    pub use phin_interpreter::{Class, Field, JavaResult, Method, Thrown, Value, class_of};

    pub use crate::vm::vm;
    pub use crate::{Env, jdk};

    /// A class loader.
    pub type Loader = phin_linker::Loader<phin_interpreter::Running>;
    /// A module, named or not.
    pub type Module = phin_linker::Module<phin_interpreter::Running>;
    /// The metadata that is unloaded together.
    pub type Arena = phin_linker::Arena<phin_interpreter::Running>;
}
