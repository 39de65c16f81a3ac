//! Writing a `StackMapTable` (JVMS 4.7.4).

use super::output::{Encode, Output, Written};
use super::{Attribute, Contents, Pool, WriteError};
use crate::attribute::{self, AttributeKind, VerificationType};
use crate::instruction::Bci;

/// A stack map frame, in full.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// The instruction that it applies to.
    pub bci: Bci,
    /// The local variables.
    pub locals: Vec<VerificationType>,
    /// The operand stack, bottom first.
    pub stack: Vec<VerificationType>,
}

/// How a frame differs from the one before it. `Types` is a vector or a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameChange<Types = Vec<VerificationType>> {
    /// The same locals, and an empty stack.
    Same,
    /// The same locals, and one value on the stack.
    OneOnStack(VerificationType),
    /// The same locals without the last one to three, and an empty stack.
    Chop(u8),
    /// The same locals and one to three more, and an empty stack.
    Append(Types),
    /// Everything anew.
    Full {
        /// The local variables.
        locals: Types,
        /// The operand stack, bottom first.
        stack: Types,
    },
}

impl From<attribute::FrameChange<'_>> for FrameChange {
    fn from(change: attribute::FrameChange<'_>) -> Self {
        match change {
            attribute::FrameChange::Same => Self::Same,
            attribute::FrameChange::OneOnStack(value) => Self::OneOnStack(value),
            attribute::FrameChange::Chop(count) => Self::Chop(count),
            attribute::FrameChange::Append(locals) => Self::Append(locals.collect()),
            attribute::FrameChange::Full { locals, stack } => {
                Self::Full { locals: locals.collect(), stack: stack.collect() }
            }
        }
    }
}

/// Builds a `StackMapTable` from frames in the order of their instructions.
#[derive(Debug)]
pub struct StackMapWriter {
    out: Output,
    count: u16,
    /// Where a frame with an `offset_delta` of zero would apply.
    base: u32,
}

impl Default for StackMapWriter {
    fn default() -> Self {
        let mut out = Output(Vec::with_capacity(64));
        out.u16(0);
        Self { out, count: 0, base: 0 }
    }
}

impl StackMapWriter {
    /// Appends the frame for the instruction at `bci`, in the shortest form of that change.
    #[inline]
    pub fn push(&mut self, bci: Bci, change: &FrameChange<impl AsRef<[VerificationType]>>) -> Result<(), WriteError> {
        const SAME_EXTENDED: u8 = 251;
        let delta = Bci(bci.0.checked_sub(self.base).ok_or(WriteError::FrameOutOfOrder(bci))?);
        self.count = self.count.checked_add(1).ok_or(WriteError::TooMany("frames"))?;
        self.base = bci.0.saturating_add(1);
        let few = |count: usize| u8::try_from(count).ok().filter(|&count| count <= 3);
        let (out, too_many) = (&mut self.out, WriteError::TooMany("locals added to or taken from a frame"));
        match change {
            FrameChange::Same if delta.0 < 64 => out.u8(delta.0 as u8).done(),
            FrameChange::Same => out.u8(SAME_EXTENDED).bci(delta)?.done(),
            FrameChange::OneOnStack(value) if delta.0 < 64 => value.encode(out.u8(64 + delta.0 as u8)),
            FrameChange::OneOnStack(value) => value.encode(out.u8(247).bci(delta)?),
            FrameChange::Chop(count) => {
                out.u8(SAME_EXTENDED - few((*count).into()).ok_or(too_many)?).bci(delta)?.done()
            }
            FrameChange::Append(locals) => {
                out.u8(SAME_EXTENDED + few(locals.as_ref().len()).ok_or(too_many)?).bci(delta)?;
                locals.as_ref().iter().try_for_each(|local| local.encode(out))
            }
            FrameChange::Full { locals, stack } => {
                out.u8(255).bci(delta)?.list("locals", locals.as_ref())?;
                out.list("stack entries", stack.as_ref())
            }
        }
    }

    pub(crate) fn into_bytes(mut self) -> Vec<u8> {
        self.out.0[..2].copy_from_slice(&self.count.to_be_bytes());
        self.out.0
    }

    /// The attribute.
    pub fn finish(self, pool: &mut Pool) -> Attribute {
        Attribute {
            name: pool.attribute_name(AttributeKind::StackMapTable),
            contents: Contents::Bytes(self.into_bytes()),
        }
    }
}

impl Encode for VerificationType {
    #[inline]
    fn encode(&self, out: &mut Output) -> Written {
        match *self {
            Self::Top => out.u8(0),
            Self::Integer => out.u8(1),
            Self::Float => out.u8(2),
            Self::Double => out.u8(3),
            Self::Long => out.u8(4),
            Self::Null => out.u8(5),
            Self::UninitializedThis => out.u8(6),
            Self::Object(class) => out.u8(7).index(class),
            Self::Uninitialized(bci) => out.u8(8).bci(bci)?,
        }
        .done()
    }
}
