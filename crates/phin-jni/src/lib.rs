//! JNI and the `JVM_*` functions: the interface to native libraries.
//!
//! A thread is a running mutator only inside the VM. In a library's code it is safe, so collections go on without it.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `binding`, `library` | Finding a native method's function, and calling it |
//! | `boundary`, `types` | The way back in, and the C types that cross it |
//! | `functions` | The table behind a `JNIEnv` |
//! | `invocation` | The table behind a `JavaVM` |
//! | `foreign` | The calls of the foreign function API, in both directions |
//! | `exports` | What libraries import from `libjvm.so` |

// These panic on a closed stream. `Stream::print` does not.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod binding;
mod boundary;
mod exports;
mod foreign;
mod functions;
mod invocation;
mod library;
mod types;

pub use self::binding::bind;
pub use self::boundary::{JniEnv, in_library};
pub use self::foreign::{compiled_downcall, free_downcall, free_upcall, new_downcall, new_upcall};
pub use self::invocation::{JAVA_VM, JavaVm, serve_other_interfaces};
pub use self::library::{Library, open_core_libraries};
pub use self::types::{Block, Buffer, Entry, Object, Out, Outcome, Text};
