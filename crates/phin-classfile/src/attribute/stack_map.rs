//! The `StackMapTable` attribute (JVMS 4.7.4).

use crate::error::{Error, ErrorKind, Result};
use crate::instruction::Bci;
use crate::list::{Item, List};
use crate::pool::PoolIndex;
use crate::reader::Reader;

/// The type of a local variable or stack entry in a frame. `Long` and `Double` stand for two slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerificationType {
    /// Nothing usable.
    Top,
    /// `int`, or a narrower integer, or `boolean`.
    Integer,
    /// `float`
    Float,
    /// `double`
    Double,
    /// `long`
    Long,
    /// `null`
    Null,
    /// `this` in a constructor that has not yet called another.
    UninitializedThis,
    /// A reference, by its `Class` constant.
    Object(PoolIndex),
    /// The result of the `new` at this index, before its constructor has run.
    Uninitialized(Bci),
}

impl Item<'_> for VerificationType {
    #[inline(always)]
    fn read(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(match reader.u8()? {
            0 => Self::Top,
            1 => Self::Integer,
            2 => Self::Float,
            3 => Self::Double,
            4 => Self::Long,
            5 => Self::Null,
            6 => Self::UninitializedThis,
            7 => Self::Object(reader.index()?),
            8 => Self::Uninitialized(reader.u16()?.into()),
            tag => return Err(Error::new(ErrorKind::UnknownVerificationType(tag), reader.offset() - 1)),
        })
    }
}

/// A frame, as a change to the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackMapFrame<'data> {
    /// The instruction that it applies to.
    pub bci: Bci,
    /// The change.
    pub change: FrameChange<'data>,
}

/// How a frame differs from the one before it. The stack is empty unless it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameChange<'data> {
    /// The same locals.
    Same,
    /// The same locals, and one value on the stack.
    OneOnStack(VerificationType),
    /// The same locals without the last few.
    Chop(u8),
    /// The same locals and a few more.
    Append(List<'data, VerificationType>),
    /// Everything anew.
    Full {
        /// The local variables.
        locals: List<'data, VerificationType>,
        /// The operand stack, bottom first.
        stack: List<'data, VerificationType>,
    },
}

/// An iterator over a `StackMapTable`, which ends after an error. Bytes after the last frame are one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StackMapFrames<'data> {
    remaining: u16,
    /// Where a frame with an `offset_delta` of zero would apply.
    base: Bci,
    reader: Reader<'data>,
}

impl<'data> StackMapFrames<'data> {
    #[inline]
    pub(crate) fn parse(mut reader: Reader<'data>) -> Result<Self> {
        // HotSpot takes an attribute without even a count for a table without frames.
        let remaining = if reader.rest().is_empty() { 0 } else { reader.u16()? };
        Ok(Self { remaining, base: Bci(0), reader })
    }

    /// How many more frames the attribute announces.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.remaining.into()
    }

    #[inline(always)]
    fn read(&mut self) -> Result<StackMapFrame<'data>> {
        let reader = &mut self.reader;
        let frame_type = reader.u8()?;
        let delta = if frame_type < 128 { u16::from(frame_type % 64) } else { reader.u16()? };
        let change = match frame_type {
            0..=63 | 251 => FrameChange::Same,
            64..=127 | 247 => FrameChange::OneOnStack(VerificationType::read(reader)?),
            128..=246 => return Err(Error::new(ErrorKind::ReservedFrameType(frame_type), reader.offset() - 3)),
            248..=250 => FrameChange::Chop(251 - frame_type),
            252..=254 => FrameChange::Append(List::parse(reader, u16::from(frame_type - 251), Item::read)?),
            255 => FrameChange::Full { locals: reader.list()?, stack: reader.list()? },
        };
        let bci = self.base.offset(delta.into());
        self.base = bci.offset(1);
        Ok(StackMapFrame { bci, change })
    }
}

impl<'data> Iterator for StackMapFrames<'data> {
    type Item = Result<StackMapFrame<'data>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let frame = match self.remaining.checked_sub(1) {
            Some(remaining) => {
                self.remaining = remaining;
                self.read()
            }
            None => Err(self.reader.finish().err()?),
        };
        Some(frame.inspect_err(|_| *self = Self::default()))
    }
}
