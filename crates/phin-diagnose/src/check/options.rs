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
    /// A module path as `java -p` takes it.
    pub module_path: Option<OsString>,
    /// The first module to resolve, and its main class, as `java -m` takes them.
    pub main_module: Option<String>,
    /// Classes whose `main` method is an entry point.
    pub mains: Vec<String>,
    /// Patterns for classes, or for `class#method`, that are entry points. `*` matches any text.
    pub entries: Vec<String>,
    /// The last phase whose errors are reported.
    pub through: Stage,
    /// Packages to export, each as `module/package` for the class path or `module/package=module,...`.
    pub exports: Vec<String>,
    /// Modules to resolve beside the default ones, or `ALL-MODULE-PATH`, `ALL-DEFAULT` or `ALL-SYSTEM`.
    pub modules: Vec<String>,
    /// Modules that may read others, each as `module=module,...`.
    pub reads: Vec<String>,
    /// The project's `pom.xml` or Gradle script. The default is the one above the application's classes.
    pub build_file: Option<PathBuf>,
    /// How the build came to each jar. For the others that is inferred from their POMs.
    pub resolved: Vec<Resolved>,
    /// Whether to find each error's and warning's [`lines`](crate::Finding::lines) in the project's files.
    pub finds_lines: bool,
    /// The number of threads; zero takes every core.
    pub threads: usize,
    /// Whether to leave the loaded classes in memory, which saves a process that is about to exit some time.
    pub leaks: bool,
}

/// A jar in a build's dependency graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    /// The jar, as it is on the class path.
    pub file: PathBuf,
    /// The artifacts from a direct dependency down to this one, each as `group:artifact:version`.
    pub trail: Vec<String>,
}

/// Why nothing could be checked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum CheckError {
    #[error("the JDK's classes cannot be read: {0}")]
    Jdk(String),
    #[error("neither the JDK nor the module path has the module {0}")]
    NoSuchModule(String),
    #[error("no resolved module has the package {0} to export; the form is MODULE/PACKAGE")]
    NoSuchPackage(String),
    #[error("a module path needs JDK 9 or later")]
    NoModules,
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
