//! Boots an installed OpenJDK's class library on phin's loader, heap and interpreter, and gives it what it expects of a
//! virtual machine. There is one VM in a process.
//!
//! ```no_run
//! use phin_runtime::options::{Launch, LaunchMode};
//!
//! struct Plain;
//! impl phin_runtime::Audience for Plain {
//!     fn notes(&self, notes: &[phin_diagnose::story::Note]) {
//!         notes.iter().for_each(|note| eprintln!("{:?}", note.headline));
//!     }
//! }
//!
//! let mut options = phin_runtime::Options::new(phin_classpath::Jdk::find(None)?);
//! options.launch = Launch::Main { mode: LaunchMode::Class, what: "Hello".into(), dry_run: false };
//! phin_runtime::run(options, Box::new(Plain))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Module | Its job |
//! | --- | --- |
//! | `vm`, `env` | The state of the process, and of one thread |
//! | `jdk` | All that is known about the class library's internals, and how they differ by release |
//! | `boot`, `launch`, `exit` | The VM's start, the program's, and their end |
//! | `startup_cache`, `allocator` | Starting quickly: stored code, linking ahead of `main`, cheap allocation |
//! | `classes` | Mirrors, loaders and modules as Java objects; the loader crate's host; unloading |
//! | `execution` | The interpreter's host |
//! | `strings`, `exceptions`, `backtrace` | The objects that the VM itself makes |
//! | `threads`, `signals`, `attach` | Platform threads, the process's signals, and tools that call from outside |
//! | `continuations` | Suspending and resuming frames, for virtual threads |
//! | `stack_walk`, `null_pointer`, `thread_dump` | Describing frames: `StackWalker`, helpful messages, SIGQUIT |
//! | `invoke` | Method handles, call sites and dynamic constants |
//! | `observe` | What the VM sees of itself, for its [`Audience`] |
//! | `reflect` | `java.lang.reflect` |
//! | `natives` | The native methods that the VM implements |
//! | `jni` | JNI and `JVM_*`, for the native methods that libraries implement |
//! | `jvmti`, `management` | What stands behind `java.lang.instrument` and `java.lang.management` |

mod allocator;
mod attach;
mod backtrace;
mod boot;
mod classes;
mod continuations;
mod env;
mod exceptions;
mod execution;
mod exit;
mod invoke;
mod jdk;
mod jni;
mod jvmti;
mod launch;
mod management;
mod natives;
mod null_pointer;
mod observe;
pub mod options;
mod reflect;
mod signals;
mod stack_walk;
mod startup_cache;
mod strings;
mod thread_dump;
mod threads;
mod vm;

pub use allocator::Allocator;
pub use boot::{BootError, run};
pub use observe::Audience;
pub use options::Options;

/// What nearly every module uses.
mod prelude {
    pub(crate) use phin_heap::{Local, Obj};
    pub(crate) use phin_interpreter::{Class, Field, JavaResult, Method, Thrown, Value, class_of};

    pub(crate) use crate::env::Env;
    pub(crate) use crate::jdk;
    pub(crate) use crate::vm::vm;

    pub(crate) type Loader = phin_linker::Loader<phin_interpreter::Running>;
    pub(crate) type Module = phin_linker::Module<phin_interpreter::Running>;
    pub(crate) type Arena = phin_linker::Arena<phin_interpreter::Running>;
}
