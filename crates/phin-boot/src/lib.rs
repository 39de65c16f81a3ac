//! Assembles a VM from the crates below, boots an installed OpenJDK's class library on it, and runs a program. There is
//! one VM in a process.
//!
//! ```no_run
//! use phin_runtime::options::{Launch, LaunchMode};
//!
//! struct Plain;
//! impl phin_boot::Audience for Plain {
//!     fn notes(&self, notes: &[phin_diagnose::story::Note]) {
//!         notes.iter().for_each(|note| eprintln!("{:?}", note.headline));
//!     }
//! }
//!
//! let mut options = phin_runtime::Options::new(phin_classpath::Jdk::find(None)?);
//! options.launch = Launch::Main { mode: LaunchMode::Class, what: "Hello".into(), dry_run: false };
//! phin_boot::run(options, Box::new(Plain))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Module | Its job |
//! | --- | --- |
//! | `allocator` | Cheap allocation while the process starts |
//! | `startup_cache` | What is kept between runs: translated and compiled code, and linking ahead of `main` |
//! | `execution` | The interpreter's host |
//! | `foreign` | The natives that lead to foreign calls |
//! | `class_library`, `launch` | Starting the JDK's Java code, and the program's |
//! | `commands`, `crash`, `out_of_memory` | The report of a crash, and what the options ask for then or when memory runs out |
//! | `dispatcher` | The thread that passes signals on |
//! | `boot` | Making the VM, and the order of all this |

// These panic on a closed stream. `Stream::print` does not.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod allocator;
mod boot;
mod class_library;
mod commands;
mod compilation;
mod crash;
mod dispatcher;
mod execution;
mod foreign;
mod launch;
mod out_of_memory;
mod startup_cache;

pub use phin_tooling::{Audience, log};

/// The files that are kept between runs, for a command that shows or removes them.
pub mod cache {
    pub use crate::startup_cache::{REPORT, files, folder};
}

pub use self::allocator::Allocator;
pub use self::boot::{BootError, run};
