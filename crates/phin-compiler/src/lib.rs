//! Compiles hot Java methods to machine code.
//!
//! What is particular to Java is done here, on the graphs of `phin-ir`: inlining, speculation, escape analysis, and the
//! removal of loads and checks. Cranelift then selects instructions and allocates registers. The interpreter says what
//! is hot, and runs the result.
//!
//! ```
//! use phin_compiler::Compiler;
//! use phin_interpreter::{Request, Thread};
//!
//! /// What a VM's `Runtime::compile` could do.
//! fn compile(compiler: &Compiler, thread: &mut Thread, request: Request) {
//!     _ = compiler.compile(thread, request);
//! }
//! ```
//!
//! | Module | Its job |
//! | --- | --- |
//! | `queue`, `pipeline` | Choosing what to compile next, and taking one request through the steps below |
//! | `build` | Bytecode and profiles to a graph, with inlining and speculation |
//! | `table`, `questions` | The classes, methods, fields and objects that a graph names, and what it takes to be true of them |
//! | `optimize` | Passes from graph to graph, which know nothing of the VM |
//! | `lower` | A graph to Cranelift's form, with the tables that describe its frames |
//! | `link` | Giving machine code the addresses of this process |
//! | `kept` | Code and profiles that one process keeps for the next |
//! | `log` | `-XX:+PrintCompilation`, and the map of code for `perf` |

mod build;
mod kept;
mod link;
mod log;
mod lower;
mod optimize;
mod pipeline;
mod questions;
mod queue;
mod table;

pub use kept::{Miss, Store};
pub use pipeline::{Compiler, Options, Refusal, Statistics, processor_features};
