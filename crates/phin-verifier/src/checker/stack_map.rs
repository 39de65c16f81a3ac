//! Expands a `StackMapTable` (JVMS 4.7.4) into frames of slots, and checks it against the code.

use std::ops::Range;

use phin_classfile::attribute::{FrameChange, VerificationType};
use phin_classfile::{Bci, ErrorKind, Opcode, Tag};

use super::Checker;
use crate::code_map::Mark;
use crate::fault::{Step, require};
use crate::problem::Problem;
use crate::types::Type;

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
}

impl StackMap {
    /// The position of the frame for the instruction at `bci`.
    #[inline]
    pub(super) fn find(&self, bci: Bci) -> Option<usize> {
        self.frames.binary_search_by_key(&bci, |frame| frame.bci).ok()
    }
}

#[cold]
fn unreadable(error: phin_classfile::Error) -> Problem {
    Problem::UnreadableStackMap(match error.kind() {
        ErrorKind::ReservedFrameType(_) => "reserved frame type",
        ErrorKind::UnknownVerificationType(_) => "bad verification type",
        ErrorKind::TrailingBytes => "wrong attribute size",
        _ => "access beyond the end of attribute",
    })
}

impl Checker<'_, '_, '_> {
    pub(super) fn read_stack_map(&mut self) -> Step {
        let map = &mut self.buffers.stack_map;
        map.frames.clear();
        map.stacks.clear();
        map.locals.clone_from(&self.buffers.locals);
        let mut frame = Frame {
            bci: Bci(0),
            locals: 0..map.locals.len(),
            stack: 0..0,
            this_uninitialized: self.this_uninitialized,
        };
        for entry in self.code.stack_map(self.context.pool).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            frame.bci = entry.bci;
            self.apply(entry.change, &mut frame)?;
            require(self.buffers.code_map.has(frame.bci, Mark::Start), || Problem::FrameOffset)?;
            self.buffers.code_map.set(frame.bci, Mark::Frame);
            self.buffers.stack_map.frames.push(frame.clone());
        }
        Ok(())
    }

    #[inline(always)]
    fn apply(&mut self, change: FrameChange<'_>, frame: &mut Frame) -> Step {
        frame.stack = 0..0;
        match change {
            FrameChange::Same => {}
            FrameChange::OneOnStack(entry) => frame.stack = self.read_stack([entry])?,
            FrameChange::Chop(count) => {
                let mut kept = &self.buffers.stack_map.locals[frame.locals.clone()];
                for _ in 0..count {
                    let last = kept.last().ok_or(BAD_SIZE)?;
                    kept = &kept[..kept.len() - 1 - usize::from(last.is_second_half())];
                }
                frame.locals.end = frame.locals.start + kept.len();
                frame.this_uninitialized = kept.contains(&Type::UNINITIALIZED_THIS);
                self.context.budget.spend(kept.len())?;
            }
            FrameChange::Append(entries) => {
                let locals = &mut self.buffers.stack_map.locals;
                if frame.locals.end != locals.len() {
                    self.context.budget.store(frame.locals.len())?;
                    let start = locals.len();
                    locals.extend_from_within(frame.locals.clone());
                    frame.locals.start = start;
                }
                self.read_locals(entries, frame)?;
            }
            FrameChange::Full { locals, stack } => {
                frame.locals.start = self.buffers.stack_map.locals.len();
                frame.this_uninitialized = false;
                self.read_locals(locals, frame)?;
                frame.stack = self.read_stack(stack)?;
            }
        }
        Ok(())
    }

    /// Appends to the frame's locals, which end where all locals do.
    fn read_locals(&mut self, entries: impl Iterator<Item = VerificationType>, frame: &mut Frame) -> Step {
        for entry in entries {
            let value = self.translate(entry)?;
            frame.this_uninitialized |= value == Type::UNINITIALIZED_THIS;
            value.push_onto(&mut self.buffers.stack_map.locals);
        }
        frame.locals.end = self.buffers.stack_map.locals.len();
        require(frame.locals.len() <= self.code.max_locals.into(), || BAD_SIZE)
    }

    fn read_stack(&mut self, entries: impl IntoIterator<Item = VerificationType>) -> Step<Range<usize>> {
        let start = self.buffers.stack_map.stacks.len();
        for entry in entries {
            self.translate(entry)?.push_onto(&mut self.buffers.stack_map.stacks);
        }
        let stack = start..self.buffers.stack_map.stacks.len();
        require(stack.len() <= self.code.max_stack.into(), || BAD_SIZE).map(|()| stack)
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
            VerificationType::Uninitialized(bci) => {
                let is_new =
                    self.buffers.code_map.has(bci, Mark::Start) && self.code.bytes[usize::from(bci)] == Opcode::NEW.0;
                require(is_new, || Problem::UnfitStackMap("bad offset for Uninitialized"))?;
                Type::uninitialized(bci)
            }
        })
    }
}
