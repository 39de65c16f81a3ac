//! Frame states: all that the interpreter needs to go on from a point in compiled code.

use smallvec::SmallVec;

use crate::text::words;
use crate::{Access, MethodId, Value};

crate::index! {
    /// A [`State`] of a graph.
    StateId 's';
}

words! {
    /// Where a frame is, beside its bytecode index.
    Position {
        /// The method has been called, and has done nothing yet.
        Entry,
        /// A synchronized method is about to take the monitor of the object on its stack.
        Locking,
        /// The instruction is about to run.
        Before,
        /// The instruction has passed its arguments to a callee, and waits for the result.
        Calling,
        /// The instruction has thrown the exception that is alone on its stack.
        Throwing,
    }
}

/// One active method.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// The method that this one is inlined into, which is [`Calling`](Position::Calling).
    pub caller: Option<StateId>,
    /// The method.
    pub method: MethodId,
    /// The index of its instruction.
    pub bci: u16,
    /// How far that instruction has got.
    pub position: Position,
    /// The live local variables, by their registers in the method's [outline](crate::outline::Outline).
    pub registers: SmallVec<[u16; 8]>,
    /// How many monitors it holds.
    pub monitors: u16,
    /// The values of `registers`, then the operand stack from the bottom, then the locked objects from the oldest.
    pub values: SmallVec<[Value; 8]>,
    /// The objects that this state or a caller's names and that were never allocated. Only an innermost state has any.
    pub virtuals: Vec<Virtual>,
}

/// An object that is made only if the interpreter takes over.
#[derive(Clone, Debug, PartialEq)]
pub struct Virtual {
    /// The allocation, which is in no block.
    pub object: Value,
    /// What has been stored in it. The number is the index of an element, and zero for a field.
    pub contents: Vec<(Access, u32, Value)>,
}

impl State {
    /// Every value that it names itself.
    pub fn inputs(&self) -> impl Iterator<Item = Value> {
        self.values.iter().copied().chain(self.virtuals.iter().flat_map(|it| &it.contents).map(|stored| stored.2))
    }

    /// Like [`inputs`](Self::inputs), for changing them.
    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.values.iter_mut().chain(self.virtuals.iter_mut().flat_map(|it| &mut it.contents).map(|it| &mut it.2))
    }
}
