//! Instructions (JVMS chapter 6), grouped by meaning: `iload_0`, `iload 0` and `wide iload 0` decode alike.

mod decode;
mod encode;
mod opcode;
mod operand;
mod outline;
mod switch;

pub use decode::{Instructions, decode};
pub(crate) use decode::{decode_in_file, decode_inline};
pub(crate) use encode::{Short, put_switch, with_pair};
pub use opcode::Opcode;
pub use operand::{ArrayKind, Bci, BinaryOp, Comparison, Condition, InvokeKind, Kind, Local, Relation, StackOp};
pub(crate) use outline::STEPS;
pub use outline::{Place, outline};
pub use switch::{LookupSwitch, TableSwitch};

use crate::descriptor::BaseType;
use crate::pool::PoolIndex;

/// An instruction with its place in the code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decoded<'data> {
    /// Where it starts.
    pub bci: Bci,
    /// Where the next one starts.
    pub next: Bci,
    /// Its first byte, which may be [`Opcode::WIDE`].
    pub opcode: Opcode,
    /// What it does.
    pub instruction: Instruction<'data>,
}

/// What an instruction does. Branch targets are absolute, and unchecked until the code is verified.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction<'data> {
    /// `nop`
    Nop,
    /// `aconst_null`
    Null,
    /// `iconst_<i>`, `bipush`, `sipush`
    Int(i32),
    /// `lconst_<l>`
    Long(i64),
    /// `fconst_<f>`
    Float(f32),
    /// `dconst_<d>`
    Double(f64),
    /// `ldc`, `ldc_w`
    Ldc(PoolIndex),
    /// `ldc2_w`
    Ldc2(PoolIndex),
    /// `iload` and its kin.
    Load(Kind, Local),
    /// `istore` and its kin.
    Store(Kind, Local),
    /// `iinc`
    Increment(Local, i16),
    /// `iaload` and its kin.
    ArrayLoad(ArrayKind),
    /// `iastore` and its kin.
    ArrayStore(ArrayKind),
    /// `pop`, `dup`, `swap` and their kin.
    Stack(StackOp),
    /// Arithmetic, shifts and bitwise operations.
    Binary(Kind, BinaryOp),
    /// `ineg` and its kin.
    Negate(Kind),
    /// A conversion from the first to the second: `i2b` is `Convert(Kind::Int, BaseType::Byte)`.
    Convert(Kind, BaseType),
    /// `lcmp`, `fcmp<op>`, `dcmp<op>`
    Compare(Comparison),
    /// A conditional branch.
    If(Condition, Bci),
    /// `goto`, `goto_w`
    Goto(Bci),
    /// `jsr`, `jsr_w`
    Jsr(Bci),
    /// `ret`
    Ret(Local),
    /// `tableswitch`
    TableSwitch(TableSwitch<'data>),
    /// `lookupswitch`
    LookupSwitch(LookupSwitch<'data>),
    /// `ireturn` and its kin; `None` for `return`.
    Return(Option<Kind>),
    /// `getstatic`
    GetStatic(PoolIndex),
    /// `putstatic`
    PutStatic(PoolIndex),
    /// `getfield`
    GetField(PoolIndex),
    /// `putfield`
    PutField(PoolIndex),
    /// A call through a method reference. `invokeinterface`'s redundant count stays in the code's bytes.
    Invoke(InvokeKind, PoolIndex),
    /// `invokedynamic`
    InvokeDynamic(PoolIndex),
    /// `new`
    New(PoolIndex),
    /// `newarray`
    NewArray(BaseType),
    /// `anewarray`, with the component's class.
    NewReferenceArray(PoolIndex),
    /// `multianewarray`, with the array's class and the number of dimensions to make.
    NewMultiArray(PoolIndex, u8),
    /// `arraylength`
    ArrayLength,
    /// `athrow`
    Throw,
    /// `checkcast`
    CheckCast(PoolIndex),
    /// `instanceof`
    InstanceOf(PoolIndex),
    /// `monitorenter`
    MonitorEnter,
    /// `monitorexit`
    MonitorExit,
}

impl Instruction<'_> {
    /// The constant that it names, if any.
    pub fn pool_index(&self) -> Option<PoolIndex> {
        match *self {
            Self::Ldc(index)
            | Self::Ldc2(index)
            | Self::GetStatic(index)
            | Self::PutStatic(index)
            | Self::GetField(index)
            | Self::PutField(index)
            | Self::Invoke(_, index)
            | Self::InvokeDynamic(index)
            | Self::New(index)
            | Self::NewReferenceArray(index)
            | Self::NewMultiArray(index, _)
            | Self::CheckCast(index)
            | Self::InstanceOf(index) => Some(index),
            _ => None,
        }
    }

    /// Whether control can pass straight to the next instruction. After `jsr` it gets there only through `ret`.
    #[inline]
    pub fn falls_through(&self) -> bool {
        !matches!(
            self,
            Self::Goto(_)
                | Self::Jsr(_)
                | Self::Ret(_)
                | Self::TableSwitch(_)
                | Self::LookupSwitch(_)
                | Self::Return(_)
                | Self::Throw
        )
    }

    /// Every target that it names, a switch's default first.
    pub fn targets(&self) -> impl Iterator<Item = Bci> {
        let (first, table, lookup) = match *self {
            Self::If(_, target) | Self::Goto(target) | Self::Jsr(target) => (Some(target), None, None),
            Self::TableSwitch(switch) => (Some(switch.default()), Some(switch.cases()), None),
            Self::LookupSwitch(switch) => (Some(switch.default()), None, Some(switch.cases())),
            _ => (None, None, None),
        };
        let cases = table.into_iter().flatten().chain(lookup.into_iter().flatten());
        first.into_iter().chain(cases.map(|(_, target)| target))
    }
}
