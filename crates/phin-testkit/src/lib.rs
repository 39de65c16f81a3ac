//! What the integration tests and `cargo xtask` share: Java fixtures, and running a VM under a time limit.
//!
//! ```
//! use std::time::Duration;
//! use phin_testkit::{Fixture, Vm, run};
//!
//! let jdk = phin_classpath::Jdk::installed().pop().expect("a JDK is installed");
//! let hello = Fixture::load("programs/Hello")?;
//! let outcome = run(&mut hello.command(&Vm::HotSpot, &jdk, &[])?, Duration::from_secs(60))?;
//! assert_eq!(outcome.stdout, "Hello, world\n");
//! # anyhow::Ok(())
//! ```
#![cfg(unix)]

mod cache;
mod case;
mod fixture;
mod process;
pub mod random;
mod vm;

use std::env;
use std::path::{Path, PathBuf};

pub use cache::{cached_folder, fingerprint};
pub use case::{Case, Entries, entries_of, jar};
pub use fixture::{Fixture, javac, sources_in};
pub use process::{End, Outcome, run};
pub use vm::{SPARE_JDK, Vm, spare_jdk};

/// The root of the repository.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is in crates/")
}

/// A file or folder in `fixtures/`.
pub fn fixtures(name: &str) -> PathBuf {
    workspace().join("fixtures").join(name)
}

/// A file or folder in Cargo's target folder.
pub fn target(name: &str) -> PathBuf {
    workspace().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into())).join(name)
}
