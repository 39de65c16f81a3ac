//! Expands a `StackMapTable` (JVMS 4.7.4) into frames of slots, and checks it against the code.

use std::ops::Range;

use phin_classfile::attribute::{FrameHeader, StackMapFrames, VerificationType};
use phin_classfile::{Bci, ErrorKind, Opcode, Tag};

use super::Checker;
use crate::code_map::Mark;
use crate::fault::{Step, require};
use crate::problem::Problem;
use crate::types::Type;

const WRONG_LENGTH: Problem = Problem::UnreadableStackMap("wrong attribute size");
const BAD_SIZE: Problem = Problem::UnfitStackMap("bad type array size");

/// A frame of the stack map. Its ranges lie in [`StackMap::locals`] and [`StackMap::stacks`].
#[derive(Clone)]
pub(super) struct Frame {
    pub(super) bci: Bci,
    pub(super) locals: Range<usize>,
    pub(super) stack: Range<usize>,
    pub(super) this_uninitialized: bool,
}

#[derive(Default)]
pub(super) struct StackMap {
    /// In the order of their instructions.
    pub(super) frames: Vec<Frame>,
    /// Frames that keep or chop the locals before them share those here.
    pub(super) locals: Vec<Type>,
    pub(super) stacks: Vec<Type>,
    /// For each byte of the code that is marked as having a frame, that frame's position. The rest is stale.
    positions: Vec<u16>,
}

#[cold]
fn unreadable(error: phin_classfile::Error) -> Problem {
    Problem::UnreadableStackMap(match error.kind() {
        ErrorKind::ReservedFrameType(_) => "reserved frame type",
        ErrorKind::UnknownVerificationType(_) => "bad verification type",
        ErrorKind::TrailingBytes => return WRONG_LENGTH,
        _ => "access beyond the end of attribute",
    })
}

impl Checker<'_, '_, '_> {
    /// The position of the frame for the instruction at `bci`.
    #[inline]
    pub(super) fn frame_at(&self, bci: Bci) -> Option<usize> {
        self.buffers.code_map.has(bci, Mark::Frame).then(|| self.buffers.stack_map.positions[usize::from(bci)].into())
    }

    pub(super) fn read_stack_map(&mut self) -> Step {
        let map = &mut self.buffers.stack_map;
        map.frames.clear();
        map.stacks.clear();
        map.positions.resize(map.positions.len().max(self.code.bytes.len()), 0);
        map.locals.clone_from(&self.buffers.locals);
        let locals = 0..map.locals.len();
        let mut frame = Frame { bci: Bci(0), locals, stack: 0..0, this_uninitialized: self.this_uninitialized };
        let table = &mut self.code.stack_map(self.context.pool).map_err(unreadable)?;
        // From 25 on, HotSpot reads nothing of a table that announces no frames, and all of any other.
        let goes_by_bytes = self.context.release.0 >= 25;
        if goes_by_bytes && table.remaining() == 0 {
            return Ok(());
        }
        loop {
            require(!(goes_by_bytes && table.is_exhausted() && table.remaining() > 0), || WRONG_LENGTH)?;
            let Some((bci, header)) = table.header().map_err(unreadable)? else { return Ok(()) };
            frame.bci = bci;
            self.read_frame(header, table, &mut frame)?;
            require(self.buffers.code_map.has(bci, Mark::Start), || Problem::FrameOffset)?;
            self.buffers.code_map.set(bci, Mark::Frame);
            let map = &mut self.buffers.stack_map;
            map.positions[usize::from(bci)] = map.frames.len() as u16;
            map.frames.push(frame.clone());
        }
    }

    /// Turns the previous frame into the one that starts with `header`.
    #[inline(always)]
    fn read_frame(&mut self, header: FrameHeader, table: &mut StackMapFrames<'_>, frame: &mut Frame) -> Step {
        frame.stack = 0..0;
        match header {
            FrameHeader::Same => {}
            FrameHeader::OneOnStack => frame.stack = self.read_stack(table, 1)?,
            FrameHeader::Chop(count) => {
                let mut kept = &self.buffers.stack_map.locals[frame.locals.clone()];
                for _ in 0..count {
                    let last = kept.last().ok_or(BAD_SIZE)?;
                    kept = &kept[..kept.len() - 1 - usize::from(last.is_second_half())];
                }
                frame.locals.end = frame.locals.start + kept.len();
                frame.this_uninitialized = frame.this_uninitialized && kept.contains(&Type::UNINITIALIZED_THIS);
                self.context.budget.spend(kept.len())?;
            }
            FrameHeader::Append(count) => {
                let locals = &mut self.buffers.stack_map.locals;
                if frame.locals.end != locals.len() {
                    self.context.budget.store(frame.locals.len())?;
                    let start = locals.len();
                    locals.extend_from_within(frame.locals.clone());
                    frame.locals.start = start;
                }
                self.read_locals(table, count.into(), frame)?;
            }
            FrameHeader::Full => {
                frame.locals.start = self.buffers.stack_map.locals.len();
                frame.this_uninitialized = false;
                let count = table.type_count().map_err(unreadable)?;
                self.read_locals(table, count, frame)?;
                let count = table.type_count().map_err(unreadable)?;
                frame.stack = self.read_stack(table, count)?;
            }
        }
        Ok(())
    }

    /// Appends to the frame's locals, which end where all locals do.
    fn read_locals(&mut self, table: &mut StackMapFrames<'_>, count: u16, frame: &mut Frame) -> Step {
        let added = self.read_types(table, count, |map| &mut map.locals)?;
        frame.locals.end = added.end;
        frame.this_uninitialized |= self.buffers.stack_map.locals[added].contains(&Type::UNINITIALIZED_THIS);
        require(frame.locals.len() <= self.code.max_locals.into(), || BAD_SIZE)
    }

    fn read_stack(&mut self, table: &mut StackMapFrames<'_>, count: u16) -> Step<Range<usize>> {
        let stack = self.read_types(table, count, |map| &mut map.stacks)?;
        require(stack.len() <= self.code.max_stack.into(), || BAD_SIZE).map(|()| stack)
    }

    /// Reads types onto the end of `slots`, and gives where they lie there.
    #[inline(always)]
    fn read_types(
        &mut self,
        table: &mut StackMapFrames<'_>,
        count: u16,
        slots: impl Fn(&mut StackMap) -> &mut Vec<Type>,
    ) -> Step<Range<usize>> {
        let (start, mut all_new) = (slots(&mut self.buffers.stack_map).len(), true);
        for _ in 0..count {
            let value = self.translate(table.verification_type().map_err(unreadable)?)?;
            all_new &= value.made_at().is_none_or(|bci| self.is_new(bci));
            value.push_onto(slots(&mut self.buffers.stack_map));
        }
        // HotSpot reads on past this fault, and prefers one that makes the table unreadable.
        require(all_new, || Problem::UnfitStackMap("bad offset for Uninitialized"))?;
        Ok(start..slots(&mut self.buffers.stack_map).len())
    }

    fn is_new(&self, bci: Bci) -> bool {
        self.buffers.code_map.has(bci, Mark::Start) && self.code.bytes[usize::from(bci)] == Opcode::NEW.0
    }

    #[inline(always)]
    fn translate(&mut self, entry: VerificationType) -> Step<Type> {
        Ok(match entry {
            VerificationType::Top => Type::TOP,
            VerificationType::Integer => Type::INT,
            VerificationType::Float => Type::FLOAT,
            VerificationType::Double => Type::DOUBLE,
            VerificationType::Long => Type::LONG,
            VerificationType::Null => Type::NULL,
            VerificationType::UninitializedThis => Type::UNINITIALIZED_THIS,
            VerificationType::Object(class) => {
                require(self.context.pool.is(class, Tag::Class), || Problem::UnreadableStackMap("bad class index"))?;
                self.context.class_type(class)?
            }
            VerificationType::Uninitialized(bci) => Type::uninitialized(bci),
        })
    }
}
