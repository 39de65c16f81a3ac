//! The forms that a method takes between bytecode and execution, with no reference to a running VM.
//!
//! The interpreter and the compiler both read bytecode through an [`Outline`](outline::Outline), and take what it
//! computes from [`operators`]. The compiler goes on to build a [`Graph`]: typed values in blocks, with every check
//! as an operation of its own and a frame [`State`] wherever execution can stop. A graph holds no address. It names
//! classes, methods, fields and objects by their positions in a table that its compilation keeps.
//!
//! ```
//! let graph: phin_ir::Graph = "
//!     b0(v0:int) 1
//!         v1:int = Constant 1
//!         v2:int = Binary AddInt v0 v1
//!         return v2
//! ".parse()?;
//! graph.verify()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Module | Its job |
//! | --- | --- |
//! | `operators`, `outline` | What each operator computes; a method's blocks and local variables |
//! | `op`, `state`, `graph` | The operations, frame states, and the graph that holds them |
//! | `flow` | The order of blocks, dominators and loops |
//! | `text`, `verify` | Printing and parsing a graph, and checking its invariants |

mod flow;
mod graph;
mod op;
pub mod operators;
pub mod outline;
mod remainder;
mod state;
mod text;
mod verify;

pub use flow::{Flow, Loop};
pub use graph::{Block, BlockData, End, Graph, Inputs, Node, Value};
pub use op::{Access, Effect, Location, Op, Order, Reason, Relation, Routine, Stored};
pub use op::{CallId, ClassId, FieldId, MethodId, ObjectId};
pub use state::{Position, State, StateId, Virtual};
pub use text::SyntaxError;
pub use verify::Malformed;

/// Declares a position in a list, with the letter that the text form writes before it.
macro_rules! index {
    ($($(#[$doc:meta])* $name:ident $letter:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            /// The position.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(out, "{}{}", $letter, self.0)
            }
        }

        impl $crate::text::Word for $name {
            fn read(word: &str) -> Option<Self> {
                word.strip_prefix($letter)?.parse().ok().map(Self)
            }
        }
    )*};
}
use index;
