//! Finds the linkage errors on a class path before they happen, and explains those that do.
//!
//! [`check`] loads, verifies and resolves every class with the virtual machine's own loader, linker and verifier, and
//! runs none of it. Reachability and guards then give each [`Finding`] its [`Severity`]. [`advice`] turns one linkage
//! error into a cause and a fix, for the checker and for a running virtual machine alike. [`story`] tells what
//! such a machine has seen.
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
mod baseline;
mod check;
mod options;
mod report;
pub mod story;
pub mod words;

pub use baseline::{Baseline, BaselineError};
pub use check::{ClassVisitor, MAX_HIERARCHY_DEPTH, check, with_class};
pub use options::{CheckError, Options, Stage};
pub use report::{Finding, Location, Report, Severity, Unlinkable};
