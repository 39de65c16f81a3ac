//! What to check, and why a check may not start.

use std::ffi::OsString;
use std::path::PathBuf;

/// The phases of linking, each of which includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Format checks, and deriving each class from its supertypes.
    Load,
    /// Bytecode verification.
    Verify,
    /// Resolving every reference, and selecting methods.
    #[default]
    Resolve,
}

/// What [`check`](crate::check) looks at.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Class files, folders, jars, wars, ears, Spring Boot archives and jmods. They come before the class path.
    pub inputs: Vec<PathBuf>,
    /// A class path as `java -cp` takes it.
    pub class_path: Option<OsString>,
    /// Classes whose `main` method is an entry point.
    pub mains: Vec<String>,
    /// Patterns for classes, or for `class#method`, that are entry points. `*` matches any text.
    pub entries: Vec<String>,
    /// The last phase whose errors are reported.
    pub through: Stage,
    /// Packages of the JDK that the class path may use, each as `module/package`.
    pub exports: Vec<String>,
    /// Modules of the JDK to resolve beside the default ones.
    pub modules: Vec<String>,
    /// The number of threads; zero takes every core.
    pub threads: usize,
    /// Whether to leave the loaded classes in memory, which saves a process that is about to exit some time.
    pub leaks: bool,
}

/// Why nothing could be checked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum CheckError {
    #[error("the JDK's classes cannot be read: {0}")]
    Jdk(String),
    #[error("the JDK has no module {0}")]
    NoSuchModule(String),
    #[error("the JDK has no package {0} to export; the form is MODULE/PACKAGE")]
    NoSuchPackage(String),
    #[error("{source_name}: {problem}")]
    Module { source_name: String, problem: String },
    #[error("there are no classes to check{}", .0.iter().map(|it| format!("\n{it}")).collect::<String>())]
    NoClasses(Vec<String>),
    #[error("the main class {name} is not on the class path{}", .unread.iter().map(|it| format!("\n{it}")).collect::<String>())]
    NoMainClass { name: String, unread: Vec<String> },
    #[error("the main class {0} has no main method")]
    NoMainMethod(String),
    #[error("no class or method matches the entry point {0}")]
    NoEntry(String),
    #[error("{0}")]
    Class(String),
    #[error("threads cannot be started: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}
