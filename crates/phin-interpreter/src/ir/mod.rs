//! A method as instructions on registers, just before they are encoded for the handlers.
//!
//! A [`Body`] is a list of instructions in which labels and jumps form the control-flow graph. Every value takes one
//! register, and every read or write says whether it is of a reference, from which [`flow`] derives the collector's maps.

mod bits;
pub(crate) mod flow;

use std::ops::Range;

use phin_classfile::Bci;
use phin_classfile::instruction::ArrayKind;
use phin_ir::Position;
use phin_ir::operators::{Binary, Test, Unary};
use smallvec::SmallVec;

/// A slot of the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reg(pub u16);

/// A register as one instruction reads or writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Var {
    pub reg: Reg,
    pub is_reference: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub u32);

impl Label {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An entry of the method's exception table.
#[derive(Debug)]
pub(crate) struct Catch {
    pub covered: Range<u16>,
    pub target: Bci,
    /// The code that receives the exception and goes on to `target`.
    pub landing: Label,
}

#[derive(Clone, Debug)]
pub(crate) struct Switch {
    /// In rising order.
    pub keys: Vec<i32>,
    /// One for each key, then the default.
    pub targets: Vec<Label>,
}

/// The room that an instruction needs once it is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Registers and 32 bits.
    Short,
    /// Registers, 32 bits and a word.
    Long,
    /// A word, and any number of arguments.
    Call,
}

/// A place at which a debugger may want to hear from a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Probe {
    /// The method has been entered, and has its monitor.
    Entry,
    /// A bytecode instruction is about to run. Each value of the operand stack is in its own temporary.
    Instruction,
    /// The method is about to return its input, if it has one.
    Exit,
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Label(Label),
    Move,
    Constant(u64),
    /// The mirror of the method's class.
    Mirror,
    Unary(Unary),
    /// With a constant, there is one input.
    Binary(Binary, Option<i64>),

    Jump(Label),
    /// With a constant, there is one input.
    Branch(Test, Option<i16>, Label),
    Switch(Box<Switch>),
    Return,
    Throw,
    /// Receives the exception at the start of a landing.
    Catch,

    ArrayLength,
    ArrayLoad(ArrayKind),
    ArrayStore(ArrayKind),
    MonitorEnter,
    MonitorExit,
    /// Takes the monitor of a synchronized method.
    LockMethod,
    /// Releases the monitor of a synchronized method, and checks that the frame holds no other.
    UnlockMethod,

    /// An instruction with a symbolic reference, which rewrites itself when it first runs.
    Unlinked(Form),
    /// Returns from the method if its leaf function can give the result.
    TryLeaf,
    /// Calls the function that the runtime binds to this method.
    Native,
    /// Continues as the target of the method handle that is the first argument.
    EnterHandle,

    /// Stands for a method whose frame is too large for any stack.
    Overflow,
    /// Stands for a `ret` whose return address the translation could not follow.
    StrayReturn,

    /// Counts calls, and enters the method's compiled code once there is some.
    CountCall,
    /// Counts iterations, and enters the loop's compiled code likewise.
    CountLoop,

    /// Only a [debuggable](crate::Machine::is_debuggable) machine's code has these.
    Probe(Probe),
}

impl Op {
    pub fn falls_through(&self) -> bool {
        !matches!(
            self,
            Self::Jump(_)
                | Self::Switch(_)
                | Self::Return
                | Self::Throw
                | Self::EnterHandle
                | Self::Overflow
                | Self::StrayReturn
        )
    }

    pub fn targets(&self) -> &[Label] {
        match self {
            Self::Jump(label) | Self::Branch(_, _, label) => std::slice::from_ref(label),
            Self::Switch(switch) => &switch.targets,
            _ => &[],
        }
    }

    /// Whether it does nothing but write its output.
    pub fn is_pure(&self) -> bool {
        match self {
            Self::Move | Self::Constant(_) | Self::Mirror | Self::Unary(_) => true,
            Self::Binary(operator, constant) => !operator.can_fail() || constant.is_some_and(|divisor| divisor != 0),
            _ => false,
        }
    }

    /// Whether it can throw. Every such instruction can also stop for a collection.
    pub fn can_throw(&self) -> bool {
        use Op::*;
        let is_quiet = matches!(self, Label(_) | Return | Catch | LockMethod | TryLeaf | CountCall | CountLoop);
        !is_quiet && !self.is_pure() && self.targets().is_empty()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub op: Op,
    pub output: Option<Var>,
    pub inputs: SmallVec<[Var; 4]>,
    /// The bytecode instruction that it stands for.
    pub bci: u16,
    /// This register and those above it hold nothing, so a callee's frame can start there.
    pub top: Reg,
}

/// A place at which a frame of compiled code can go on in the interpreter.
#[derive(Debug)]
pub(crate) struct Resumption {
    pub bci: u16,
    /// `Locking`, `Before` or `Calling`.
    pub position: Position,
    /// The position in [`Body::insts`] of the instruction that runs next, or of the call.
    pub inst: usize,
    /// The register that holds each value of the operand stack, unless it is a constant.
    pub stack: SmallVec<[Option<Reg>; 8]>,
}

/// One method's code.
#[derive(Debug, Default)]
pub(crate) struct Body {
    pub insts: Vec<Inst>,
    pub catches: Vec<Catch>,
    /// The first registers, which the caller fills.
    pub parameters: Vec<Var>,
    /// The registers below this one are the local variables.
    pub locals: usize,
    pub registers: usize,
    pub labels: usize,
    /// In the order of the instructions, if the translation was asked for them.
    pub resumptions: Option<Vec<Resumption>>,
}

impl Body {
    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels as u32 - 1)
    }
}
