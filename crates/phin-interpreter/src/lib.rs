//! Runs Java methods. Bytecode is translated to register instructions, which are encoded as handlers that call one
//! another and count what they do. A method that is hot is offered to a compiler, and this crate passes control to and
//! from the code that comes back. It does not know which class library it runs: it asks a [`Runtime`] to resolve
//! references, bind natives and make exceptions.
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
//! | `translate`, `ir` | Bytecode to register instructions, and the dataflow over them |
//! | `lower`, `code` | Those instructions as words, with the tables that lead back |
//! | `stored` | Code in a form that other processes can use |
//! | `execute` | The handlers, linking on first use, counting and unwinding |
//! | `profile`, `summary`, `tiering` | What code has done, and when it is compiled |
//! | `compiled` | Compiled frames: entering, leaving, walking and deoptimizing them |
//! | `types`, `dispatch` | Subtype tests and method caches, in each object's shape |
//! | `thread`, `call`, `allocate` | A thread's stack and exception, and what Rust code does with it |
//! | `frames`, `suspend` | Walking a stack, and moving frames off it |
//! | `debug` | What a debugger hears of, sees and changes |
//! | `runtime`, `link`, `attachments` | The boundary to the VM above and the metadata below |

mod allocate;
mod attachments;
mod call;
mod code;
mod compiled;
mod debug;
mod dispatch;
mod execute;
mod frames;
mod ir;
mod link;
mod lower;
mod profile;
mod runtime;
mod stored;
mod summary;
mod suspend;
mod thread;
mod tiering;
mod translate;
mod types;

pub use attachments::{Class, ClassState, Extension, Field, Method, MethodState, Residence, Running, bytecode};
pub use call::{Arguments, Value};
pub use compiled::{
    ARGUMENT_REGISTERS, Assumption, CodeMemory, Compiled, ForeignFlags, FrameState, InstallError, MAX_ARGUMENTS,
    Service, Source, Stop, Stubs, Tables, ThreadLayout, VirtualObject,
};
pub use debug::{Debugger, Interest, VariableError};
pub use dispatch::DispatchLayout;
pub use frames::Frame;
pub use link::{Action, CallTarget, Linked, MemberCall, VirtualCall, call_type, pool_constant, result_narrowing};
pub use phin_ir::Order;
pub use phin_ir::operators::{Binary, Unary};
pub use profile::{Event, Observed};
pub use runtime::{
    Constancy, ForeignCall, HandleLayout, Inlining, Intrinsic, LeafFn, Machine, NativeFn, Runtime, Substitute, Trap,
};
pub use stored::CodeStore;
pub use summary::{ReceiverCounts, Summary};
pub use suspend::{Suspended, SuspendedFrames, suspended_frames};
pub use thread::{JavaResult, Thread, Thrown};
pub use tiering::{Request, Withdrawal};
pub use translate::argument_kinds;
pub use types::{
    ShapeLayout, SupertypeTest, class_has_finalizer, class_of, has_finalizer, install_class, install_mirror_shape,
    is_instance, mirrored_class, outlives,
};
