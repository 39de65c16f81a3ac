//! Runs Java methods. Bytecode is translated to a typed register IR, lowered to handlers that call one another, and
//! translated again with inlining once it is hot. The crate does not know which class library it runs: it asks a
//! [`Runtime`] to resolve references, bind natives and make exceptions.
//!
//! ```
//! use phin_interpreter::{JavaResult, Method, Thread, Value};
//!
//! fn add(thread: &mut Thread, method: Method) -> JavaResult<i32> {
//!     Ok(thread.call(method, &[Value::Int(2), Value::Int(3)])?.int())
//! }
//! ```
//!
//! | Module | Its job |
//! | --- | --- |
//! | `translate`, `profile` | Bytecode to IR: the operand stack, constants, inlining by what has run |
//! | `ir` | The IR, its operators, dataflow and clean-ups |
//! | `lower`, `code` | IR to instructions, with the tables that lead back |
//! | `stored` | Baseline code in a form that other processes can use |
//! | `execute` | The handlers, linking on first use, unwinding, moving between translations |
//! | `types`, `dispatch` | Subtype tests and method caches, in each object's shape |
//! | `thread`, `call`, `allocate` | A thread's stack and exception, and what Rust code does with it |
//! | `frames`, `suspend` | Walking a stack, and moving frames off it |
//! | `runtime`, `link`, `attachments` | The boundary to the VM above and the metadata below |

mod allocate;
mod attachments;
mod call;
mod code;
mod constants;
mod dispatch;
mod execute;
mod frames;
mod ir;
mod link;
mod lower;
mod profile;
mod runtime;
mod stored;
mod suspend;
mod thread;
mod translate;
mod types;

pub use attachments::{Class, ClassState, Extension, Field, Method, MethodState, Residence, Running};
pub use call::{Arguments, Value};
pub use frames::Frame;
pub use ir::operators::{Binary, Unary};
pub use link::{Action, Linked, MemberCall, Target, VirtualCall};
pub use runtime::{
    Constancy, Fault, HandleLayout, Inlining, Intrinsic, LeafFn, Machine, NativeFn, Runtime, Substitute,
};
pub use stored::CodeStore;
pub use suspend::{Suspended, suspended_frames};
pub use thread::{JavaResult, Thread, Thrown};
pub use types::{
    class_has_finalizer, class_of, has_finalizer, install_class, install_mirror_shape, is_instance, mirrored_class,
};
