//! Why a method cannot be lifted or put back.

use super::Label;
use crate::error::{Error, ErrorKind};
use crate::instruction::Bci;
use crate::pool::PoolIndex;
use crate::write::{Class, WriteError};

/// A method that cannot be lifted or put back. It displays as the method, then the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", .0.0, .0.1)]
pub struct EditError(Box<(String, EditErrorKind)>);

impl EditError {
    #[cold]
    pub(super) fn new(class: &Class, method: usize, kind: EditErrorKind) -> Self {
        Self(Box::new((class.describe_method(method), kind)))
    }

    /// The method's class, name and descriptor: `p/A.run(I)V`.
    pub fn method(&self) -> &str {
        &self.0.0
    }

    /// What is wrong.
    pub fn kind(&self) -> &EditErrorKind {
        &self.0.1
    }
}

/// The cause of an [`EditError`]. An element is given by its position in [`Body::elements`](super::Body::elements).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditErrorKind {
    /// The code or one of its tables cannot be read.
    #[error("the code is malformed: {0}")]
    Malformed(ErrorKind),
    /// A branch, handler or frame of the code to be lifted names a place where no instruction starts.
    #[error("the code refers to offset {0}, where no instruction starts")]
    NotAnInstruction(Bci),
    /// An index names no constant of the kind that its place needs.
    #[error("constant {0} is not of the kind that its use needs")]
    WrongConstant(PoolIndex),
    /// The code would take this many bytes, which is more than the format allows.
    #[error("the code takes {0} bytes, and a method may have at most 65535")]
    TooLarge(usize),
    /// A branch, handler or variable uses a label that is not among the elements.
    #[error("label {0} is used but never placed")]
    UnplacedLabel(Label),
    /// A label is among the elements more than once.
    #[error("label {0} is placed twice")]
    RepeatedLabel(Label),
    /// The range of a handler or variable ends, at the second label, before it starts at the first.
    #[error("a range starts at label {0}, which comes after its end at {1}")]
    ReversedRange(Label, Label),
    /// A switch has two cases for this key.
    #[error("a switch has two cases for {0}")]
    RepeatedKey(i32),
    /// An element is an instruction that does not exist, or a branch that names an offset in place of a label.
    #[error("element {0} has no encoding, or is a branch without a label")]
    Unencodable(usize),
    /// An element pops more than the operand stack holds.
    #[error("element {0} pops more than the stack holds")]
    StackUnderflow(usize),
    /// Two paths reach a label with stacks of different depths.
    #[error("the stack has different depths on two ways to label {0}")]
    StackDepths(Label),
    /// Control can run past the last instruction, or there is none.
    #[error("the code does not end with a return, a throw or a jump")]
    FallsOffEnd,
    /// The lifted frames were to be kept, but the new code needs one at this offset.
    #[error("offset {0} needs a new stack map frame: use set_body, and compute the frames")]
    FrameMissing(Bci),
    /// The lifted frames were to be kept, but the code around the one that was at this offset has gone or moved.
    #[error("the stack map frame from offset {0} has lost its place: use set_body, and compute the frames")]
    FrameDisplaced(Bci),
    /// A table or a limit outgrows the format.
    #[error(transparent)]
    Write(#[from] WriteError),
}

impl From<Error> for EditErrorKind {
    fn from(error: Error) -> Self {
        Self::Malformed(*error.kind())
    }
}
