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
//! | `exports` | What libraries import from `libjvm.so` |
//! | `x86_64` | The calling convention |

mod binding;
mod boundary;
mod exports;
mod functions;
mod invocation;
mod library;
mod types;
mod x86_64;

pub(crate) use self::binding::{Binding, bind};
pub(crate) use self::boundary::{JniEnv, ThreadState};
pub(crate) use self::functions::new_direct_buffer;
pub(crate) use self::invocation::{JAVA_VM, JavaVm};
pub(crate) use self::library::{Library, open_core_libraries};
pub(crate) use self::types::{Buffer, Entry, Object, Out, Text};
use self::x86_64 as abi;
pub(crate) use self::x86_64::FloatMode;
