//! The verifier's types in a form that outlives it, for messages and for tools that show them.

use std::fmt;

use phin_classfile::{Bci, Mutf8, Mutf8Buf};

use crate::fault::Failure;
use crate::names::Names;
use crate::types::Type;

/// The type of a local variable or stack slot. The alternate form, `{:#}`, quotes class names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SlotType {
    /// Nothing usable.
    Top,
    /// `int`, or a narrower integer, or `boolean`.
    Int,
    /// `float`
    Float,
    /// The first slot of a `long`.
    Long,
    /// The first slot of a `double`.
    Double,
    /// The second slot of a `long` or `double`.
    SecondHalf,
    /// `null`
    Null,
    /// `this` in a constructor that has not yet called another.
    UninitializedThis,
    /// The result of the `new` at this index, before its constructor has run.
    Uninitialized(Bci),
    /// What `jsr` pushes for the subroutine that starts at this index.
    ReturnAddress(Bci),
    /// A class by its name, or an array by its descriptor.
    Reference(Mutf8Buf),
}

impl SlotType {
    pub(crate) fn new(slot: Type, names: &Names) -> Self {
        match slot {
            Type::INT => Self::Int,
            Type::FLOAT => Self::Float,
            Type::LONG => Self::Long,
            Type::DOUBLE => Self::Double,
            Type::LONG_HALF | Type::DOUBLE_HALF => Self::SecondHalf,
            Type::NULL => Self::Null,
            Type::UNINITIALIZED_THIS => Self::UninitializedThis,
            _ if slot.is_array() => {
                let mut descriptor = vec![b'['; slot.dimensions().into()];
                match slot.element() {
                    primitive if primitive.is_primitive() => descriptor.push(primitive.0 as u8),
                    class => descriptor.extend([b"L", names.text(class).as_bytes(), b";"].concat()),
                }
                Self::Reference(Mutf8Buf::from_bytes(descriptor))
            }
            _ if slot.is_named() => Self::Reference(names.text(slot.element()).into()),
            _ => slot
                .made_at()
                .map(Self::Uninitialized)
                .or(slot.subroutine().map(Self::ReturnAddress))
                .unwrap_or(Self::Top),
        }
    }

    /// The name of the class or array type, if it is one.
    pub fn class_name(&self) -> Option<Mutf8<'_>> {
        match self {
            Self::Reference(name) => Some(name.as_mutf8()),
            _ => None,
        }
    }
}

impl fmt::Display for SlotType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Top => f.write_str("top"),
            Self::Int => f.write_str("integer"),
            Self::Float => f.write_str("float"),
            Self::Long => f.write_str("long"),
            Self::Double => f.write_str("double"),
            Self::SecondHalf => f.write_str("2nd"),
            Self::Null => f.write_str("null"),
            Self::UninitializedThis => f.write_str("uninitializedThis"),
            Self::Uninitialized(bci) => write!(f, "uninitialized {bci}"),
            Self::ReturnAddress(entry) => write!(f, "returnAddress {entry}"),
            Self::Reference(name) if f.alternate() => write!(f, "'{name}'"),
            Self::Reference(name) => write!(f, "{name}"),
        }
    }
}

/// The types just before an instruction runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The instruction.
    pub bci: Bci,
    /// The local variables, up to the last usable one.
    pub locals: Vec<SlotType>,
    /// The operand stack, bottom first.
    pub stack: Vec<SlotType>,
}

impl Frame {
    pub(crate) fn new(bci: Bci, locals: &[Type], stack: &[Type], names: &Names) -> Self {
        let used = locals.iter().rposition(|&local| local != Type::TOP).map_or(0, |last| last + 1);
        let convert = |slots: &[Type]| slots.iter().map(|&slot| SlotType::new(slot, names)).collect();
        Self { bci, locals: convert(&locals[..used]), stack: convert(stack) }
    }
}

/// What the verifier saw in one method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace<E> {
    /// A frame for each instruction that it reached, in the code's order.
    pub frames: Vec<Frame>,
    /// Its verdict.
    pub outcome: Result<(), Failure<E>>,
}
