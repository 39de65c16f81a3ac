//! The typed register IR that methods run as.
//!
//! A [`Body`] is a list of instructions in which labels and jumps form the control-flow graph. Every value takes one
//! register, and every read or write says whether it is of a reference, from which [`flow`] derives the collector's maps.

mod bits;
mod coalesce;
pub(crate) mod flow;
pub(crate) mod operators;
mod remainder;
mod tidy;

use std::ops::Range;

use phin_classfile::instruction::ArrayKind;
use phin_classfile::{BaseType, Bci};
use phin_heap::Ref;
use smallvec::SmallVec;

use self::operators::{Binary, Test, Unary};
use crate::link::Action;
use crate::{Class, Method};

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

/// The bytecode instruction that an IR instruction stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// Indexes the scopes; zero is the method itself.
    pub scope: u16,
    pub bci: u16,
}

/// A method whose code is part of a body.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scope {
    pub method: Method,
    /// The call that was inlined, unless this is the method itself.
    pub caller: Option<Origin>,
}

/// An entry of the method's exception table.
#[derive(Debug)]
pub(crate) struct Handler {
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

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Label(Label),
    Move,
    Constant(u64),
    /// The object does not move between translation and lowering, which gives it a cell.
    Object(Ref),
    Unary(Unary),
    /// With a constant, there is one input.
    Binary(Binary, Option<i64>),

    Jump(Label),
    /// With a constant, there is one input.
    Branch(Test, Option<i64>, Label),
    Switch(Box<Switch>),
    /// Jumps unless its input is an instance of exactly this class.
    Guard(Class, Label),
    Return,
    Throw,
    /// Receives the exception at the start of a landing.
    Catch,

    NullCheck,
    ArrayLength,
    ArrayLoad(ArrayKind),
    ArrayStore(ArrayKind),
    RawLoad(Option<BaseType>),
    RawStore(BaseType),
    MonitorEnter,
    MonitorExit,
    /// Takes the monitor of a synchronized method.
    LockMethod,
    /// Releases the monitor of a synchronized method, and checks that the frame holds no other.
    UnlockMethod,

    /// An instruction with a symbolic reference, which rewrites itself when it first runs.
    Unlinked(Form),
    Linked(Action),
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

    /// Counts calls, and moves to better code once there are this many.
    CountCall(u32),
    /// Counts iterations likewise.
    CountLoop,
    /// Where a frame that is running other code for this method can move to this code. It does nothing.
    LoopEntry,
    /// Keeps its input reachable until here. It does nothing.
    KeepAlive,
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
            Self::Jump(label) | Self::Branch(_, _, label) | Self::Guard(_, label) => std::slice::from_ref(label),
            Self::Switch(switch) => &switch.targets,
            _ => &[],
        }
    }

    pub fn targets_mut(&mut self) -> &mut [Label] {
        match self {
            Self::Jump(label) | Self::Branch(_, _, label) | Self::Guard(_, label) => std::slice::from_mut(label),
            Self::Switch(switch) => &mut switch.targets,
            _ => &mut [],
        }
    }

    /// Whether it does nothing but write its output.
    pub fn is_pure(&self) -> bool {
        match self {
            Self::Move | Self::Constant(_) | Self::Object(_) | Self::Unary(_) => true,
            Self::Linked(Action::Constant(_) | Action::LoadCell(_)) => true,
            Self::Binary(operator, constant) => !operator.can_fail() || constant.is_some_and(|divisor| divisor != 0),
            _ => false,
        }
    }

    /// Whether it can throw. Every such instruction can also stop for a collection.
    pub fn can_throw(&self) -> bool {
        use Op::*;
        let is_quiet = matches!(
            self,
            Label(_)
                | Return
                | Catch
                | LockMethod
                | TryLeaf
                | CountCall(_)
                | RawLoad(_)
                | RawStore(_)
                | CountLoop
                | LoopEntry
                | KeepAlive
        );
        !is_quiet && !self.is_pure() && self.targets().is_empty()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub op: Op,
    pub output: Option<Var>,
    pub inputs: SmallVec<[Var; 4]>,
    pub origin: Origin,
    /// This register and those above it hold nothing, so a callee's frame can start there.
    pub top: Reg,
}

/// One method's code, with what has been inlined into it.
#[derive(Debug, Default)]
pub(crate) struct Body {
    pub insts: Vec<Inst>,
    pub scopes: Vec<Scope>,
    pub handlers: Vec<Handler>,
    /// Classes that the code relies on, which nothing else is sure to keep alive.
    pub retained: Vec<Class>,
    /// The first registers, which the caller fills.
    pub parameters: Vec<Var>,
    /// The registers below this one are the method's own local variables, the same in every translation of it.
    pub locals: usize,
    pub registers: usize,
    pub labels: usize,
}

impl Body {
    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels as u32 - 1)
    }

    /// The index in the method's own bytecode, which for inlined code is that of the outermost call.
    fn outermost_bci(&self, origin: Origin) -> u16 {
        inline_chain(&self.scopes, origin).last().map_or(origin.bci, |(_, bci)| bci)
    }
}

/// The methods that are active at `origin`, innermost first, each with its bytecode index.
pub(crate) fn inline_chain(scopes: &[Scope], origin: Origin) -> impl Iterator<Item = (Method, u16)> {
    let scope = |origin: Origin| scopes[usize::from(origin.scope)];
    std::iter::successors(Some(origin), move |&origin| scope(origin).caller)
        .map(move |origin| (scope(origin).method, origin.bci))
}
