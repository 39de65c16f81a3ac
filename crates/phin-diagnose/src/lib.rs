//! Finds the linkage errors on a class path before they happen, and explains those that do.
//!
//! It has three parts. Both of the first two use the third, and neither knows the other.
//!
//! | Part | Its job |
//! | --- | --- |
//! | [`check`] | Loads, verifies and resolves every class with the virtual machine's own loader, linker and verifier, runs none of it, and gives each [`Finding`] its [`Severity`] |
//! | [`story`] | Tells what a running virtual machine has seen |
//! | [`advice`] | Turns one linkage error into a cause and a fix, with the help of [`words`] |
//!
//! ```no_run
//! use phin_classpath::Jdk;
//! use phin_diagnose::{Options, Severity, check};
//!
//! let options = Options { inputs: vec!["app.jar".into()], class_path: Some("lib/*".into()), ..Options::default() };
//! let report = check(&Jdk::find(None)?, &options, &|_done, _total| {})?;
//! for finding in report.findings.iter().filter(|finding| finding.severity == Severity::Error) {
//!     println!("{}: {}", finding.error, finding.cause);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

pub mod advice;
mod check;
pub mod story;
pub mod words;

pub use check::baseline::{Baseline, BaselineError};
pub use check::options::{CheckError, Options, Resolved, Stage};
pub use check::report::{
    Conflict, Evidence, Finding, Location, Reachability, Report, Severity, SourceLine, Unlinkable,
};
pub use check::{ClassVisitor, MAX_HIERARCHY_DEPTH, check, with_class};
