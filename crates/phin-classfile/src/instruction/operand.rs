//! The types and operations by which instructions are grouped.
#![allow(missing_docs, reason = "most variants are named for their type or mnemonic")]

use std::fmt;

/// A bytecode index: an offset in a method's code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bci(pub u32);

impl Bci {
    /// The target of a branch from here. One before the code's start wraps to far beyond its end.
    #[inline]
    pub const fn offset(self, distance: i32) -> Self {
        Self(self.0.wrapping_add_signed(distance))
    }
}

impl From<u16> for Bci {
    #[inline]
    fn from(index: u16) -> Self {
        Self(index.into())
    }
}

impl From<Bci> for usize {
    #[inline]
    fn from(bci: Bci) -> usize {
        bci.0 as usize
    }
}

impl fmt::Display for Bci {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.0 as i32).fmt(f)
    }
}

/// The index of a local variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Local(pub u16);

impl From<Local> for usize {
    #[inline]
    fn from(local: Local) -> usize {
        local.0.into()
    }
}

impl fmt::Display for Local {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A computational type (JVMS 2.11.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    /// A reference, or for `astore` also a return address.
    Reference,
}

impl Kind {
    /// The local variables or stack slots that a value takes.
    #[inline]
    pub const fn slots(self) -> usize {
        if matches!(self, Self::Long | Self::Double) { 2 } else { 1 }
    }
}

/// The element type that an array load or store expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayKind {
    Int,
    Long,
    Float,
    Double,
    Reference,
    /// `byte` or `boolean`.
    Byte,
    Char,
    Short,
}

impl ArrayKind {
    /// How an element is held on the operand stack.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Int | Self::Byte | Self::Char | Self::Short => Kind::Int,
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            Self::Reference => Kind::Reference,
        }
    }
}

/// An instruction that rearranges stack slots, whatever their types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StackOp {
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
}

/// An operation on two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    /// Whether the right operand is an `int`, whatever the left one is.
    #[inline]
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr)
    }
}

/// A three-way comparison. With a NaN, the `L` forms give -1 and the `G` forms 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Long,
    FloatL,
    FloatG,
    DoubleL,
    DoubleG,
}

impl Comparison {
    /// The type of both operands.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Long => Kind::Long,
            Self::FloatL | Self::FloatG => Kind::Float,
            Self::DoubleL | Self::DoubleG => Kind::Double,
        }
    }
}

/// How two `int`s relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

impl Relation {
    /// The relation that holds exactly when this one does not.
    pub const fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Ge => Self::Lt,
            Self::Gt => Self::Le,
            Self::Le => Self::Gt,
        }
    }
}

/// What a conditional branch tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// `if<cond>`: one `int` against zero.
    Zero(Relation),
    /// `if_icmp<cond>`: two `int`s.
    Ints(Relation),
    /// `if_acmpeq`
    Same,
    /// `if_acmpne`
    NotSame,
    /// `ifnull`
    Null,
    /// `ifnonnull`
    NonNull,
}

impl Condition {
    /// The condition that holds exactly when this one does not.
    pub const fn negated(self) -> Self {
        match self {
            Self::Zero(relation) => Self::Zero(relation.negated()),
            Self::Ints(relation) => Self::Ints(relation.negated()),
            Self::Same => Self::NotSame,
            Self::NotSame => Self::Same,
            Self::Null => Self::NonNull,
            Self::NonNull => Self::Null,
        }
    }

    /// How many values the branch pops.
    #[inline]
    pub const fn operands(self) -> usize {
        if matches!(self, Self::Ints(_) | Self::Same | Self::NotSame) { 2 } else { 1 }
    }
}

/// How a call through a method reference selects its method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
}
