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
        // A table, because a jump on the tag is often mispredicted.
        const PLAIN: [VerificationType; 7] = {
            use VerificationType::*;
            [Top, Integer, Float, Double, Long, Null, UninitializedThis]
        };
        Ok(match reader.u8()? {
            tag @ 0..=6 => PLAIN[usize::from(tag)],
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

/// The start of a frame, which says what follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameHeader {
    /// Nothing follows.
    Same,
    /// One type follows.
    OneOnStack,
    /// Nothing follows.
    Chop(u8),
    /// This many types follow.
    Append(u8),
    /// A count and that many types follow, for the locals and again for the stack.
    Full,
}

/// An iterator over a `StackMapTable`, which ends after an error. Bytes after the last frame are one.
///
/// A verifier can instead read each frame piece by piece, starting with [`StackMapFrames::header`].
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

    /// Whether all of the attribute's bytes have been read.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.reader.rest().is_empty()
    }

    /// Reads the start of the next frame, if there is one. The caller must read what follows it.
    #[inline(always)]
    pub fn header(&mut self) -> Result<Option<(Bci, FrameHeader)>> {
        let Some(remaining) = self.remaining.checked_sub(1) else { return self.reader.finish().map(|()| None) };
        let frame_type = self.reader.u8()?;
        let delta = if frame_type < 128 { u16::from(frame_type % 64) } else { self.reader.u16()? };
        let header = match frame_type {
            0..=63 | 251 => FrameHeader::Same,
            64..=127 | 247 => FrameHeader::OneOnStack,
            128..=246 => return Err(Error::new(ErrorKind::ReservedFrameType(frame_type), self.reader.offset() - 3)),
            248..=250 => FrameHeader::Chop(251 - frame_type),
            252..=254 => FrameHeader::Append(frame_type - 251),
            255 => FrameHeader::Full,
        };
        let bci = self.base.offset(delta.into());
        (self.remaining, self.base) = (remaining, bci.offset(1));
        Ok(Some((bci, header)))
    }

    /// Reads a count in a full frame.
    #[inline]
    pub fn type_count(&mut self) -> Result<u16> {
        self.reader.u16()
    }

    /// Reads one type.
    #[inline(always)]
    pub fn verification_type(&mut self) -> Result<VerificationType> {
        VerificationType::read(&mut self.reader)
    }

    #[inline(always)]
    fn frame(&mut self) -> Result<Option<StackMapFrame<'data>>> {
        let Some((bci, header)) = self.header()? else { return Ok(None) };
        let change = match header {
            FrameHeader::Same => FrameChange::Same,
            FrameHeader::OneOnStack => FrameChange::OneOnStack(self.verification_type()?),
            FrameHeader::Chop(count) => FrameChange::Chop(count),
            FrameHeader::Append(count) => FrameChange::Append(List::step_over(&mut self.reader, count.into())?),
            FrameHeader::Full => FrameChange::Full { locals: self.reader.list()?, stack: self.reader.list()? },
        };
        Ok(Some(StackMapFrame { bci, change }))
    }
}

impl<'data> Iterator for StackMapFrames<'data> {
    type Item = Result<StackMapFrame<'data>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.frame().inspect_err(|_| *self = Self::default()).transpose()
    }
}
