//! `max_stack` and `max_locals`, which need the sizes of values but not their types.

use smallvec::{SmallVec, smallvec};

use super::tables::KeptFrame;
use super::{Body, EditErrorKind, Element, Label, Outcome};
use crate::attribute::VerificationType;
use crate::descriptor::{slots, value_slots};
use crate::instruction::{Instruction, InvokeKind, Kind, StackOp};
use crate::pool::PoolIndex;
use crate::write::{FrameChange, Pool, WriteError};

/// `used` is what the parameters and the instructions need.
pub(super) fn max_locals(body: &Body, used: usize, frames: &[KeptFrame], pool: &Pool) -> Outcome<u16> {
    // A variable or a frame may name a local that no instruction uses, and a JVM wants room for it all the same.
    let mut locals = if frames.is_empty() { used } else { used.max(body.free_local) };
    for variable in body.variables.iter().chain(&body.generic_variables) {
        if usize::from(variable.local) + 2 > locals {
            let width = pool.text(variable.descriptor).and_then(|descriptor| value_slots(descriptor.as_bytes()));
            locals = locals.max(usize::from(variable.local) + width.unwrap_or(1));
        }
    }
    locals.try_into().map_err(|_| WriteError::TooMany("local variables").into())
}

/// Follows every path from the start, from each handler and from each frame, since a JVM checks even code that only
/// its frame reaches.
pub(super) fn max_stack(body: &Body, handlers: &[Label], frames: &[KeptFrame], pool: &Pool) -> Outcome<u16> {
    let mut pending: SmallVec<[(Label, usize); 8]> =
        frames.iter().map(|frame| (frame.label, depth_of(&frame.change))).collect();
    pending.extend(handlers.iter().map(|&handler| (handler, 1)));
    let mut walk = Walk { body, pool, pending, depths: Vec::new(), deepest: 0, subroutine_depth: None };
    let walked = walk.follow(0, 0).and_then(|()| if walk.pending.is_empty() { Ok(()) } else { walk.follow_branches() });
    match walked {
        Err(_) if walk.subroutine_depth.is_some() => upper_bound(body, pool),
        _ => {
            walked.and_then(|()| walk.deepest.try_into().map_err(|_| WriteError::TooMany("values on the stack").into()))
        }
    }
}

/// The walk takes every subroutine to leave the stack as deep as it was, as those of compilers do. Following any other
/// would need types, but in code that verifies no instruction can deepen the stack twice over.
fn upper_bound(body: &Body, pool: &Pool) -> Outcome<u16> {
    let mut bound = 1;
    for (position, element) in body.elements.iter().enumerate() {
        let (pops, pushes) = element_effect(element, position, pool)?;
        bound += pushes.saturating_sub(pops) + usize::from(matches!(element, Element::Jsr(_)));
    }
    Ok(bound.try_into().unwrap_or(u16::MAX))
}

fn depth_of(change: &FrameChange) -> usize {
    let width =
        |value: &VerificationType| 1 + usize::from(matches!(value, VerificationType::Long | VerificationType::Double));
    match change {
        FrameChange::OneOnStack(value) => width(value),
        FrameChange::Full { stack, .. } => stack.iter().map(width).sum(),
        _ => 0,
    }
}

struct Walk<'a> {
    body: &'a Body,
    pool: &'a Pool,
    /// Labels that have been jumped to, each with the stack's depth there.
    pending: SmallVec<[(Label, usize); 8]>,
    /// For each label that has been passed, the depth there. Code without branches never needs it, and leaves it empty.
    depths: Vec<Option<usize>>,
    deepest: usize,
    /// The depth at the first `jsr`, which every other one and every `ret` must have too.
    subroutine_depth: Option<usize>,
}

impl Walk<'_> {
    fn follow_branches(&mut self) -> Outcome {
        let mut positions: SmallVec<[_; 64]> = smallvec![None; self.body.labels as usize];
        positions[Label::START.number()] = Some(0);
        for (position, element) in self.body.elements.iter().enumerate() {
            if let Element::Label(label) = element
                && let Some(known) = positions.get_mut(label.number())
            {
                *known = Some(position + 1);
            }
        }
        self.depths = vec![None; positions.len()];
        self.pending.push((Label::START, 0));
        while let Some((label, depth)) = self.pending.pop() {
            if let Some(&Some(position)) = positions.get(label.number())
                && self.arrive(label, depth)?
            {
                self.follow(position, depth)?;
            }
        }
        Ok(())
    }

    /// Tells whether this is the first path to the label.
    fn arrive(&mut self, label: Label, depth: usize) -> Outcome<bool> {
        match self.depths.get_mut(label.number()).and_then(|known| known.replace(depth)) {
            Some(known) if known != depth => Err(EditErrorKind::StackDepths(label)),
            known => Ok(known.is_none()),
        }
    }

    /// Runs until control leaves, or reaches a label that has been passed.
    fn follow(&mut self, start: usize, mut depth: usize) -> Outcome {
        self.deepest = self.deepest.max(depth);
        for (position, element) in self.body.elements.iter().enumerate().skip(start) {
            if let Element::Label(label) = *element
                && !self.arrive(label, depth)?
            {
                return Ok(());
            }
            if (matches!(element, Element::Jsr(_)) || self.subroutine_depth.is_some() && is_ret(element))
                && *self.subroutine_depth.get_or_insert(depth) != depth
            {
                return Err(EditErrorKind::StackDepths(Label::START));
            }
            let (pops, pushes) = element_effect(element, position, self.pool)?;
            depth = depth.checked_sub(pops).ok_or(EditErrorKind::StackUnderflow(position))? + pushes;
            self.deepest = self.deepest.max(depth);
            if !matches!(element, Element::Instruction(_) | Element::Label(_) | Element::Line(_)) {
                let at_target = depth + usize::from(matches!(element, Element::Jsr(_)));
                self.pending.extend(element.targets().map(|target| (target, at_target)));
            }
            if !element.continues() {
                return Ok(());
            }
        }
        Err(EditErrorKind::FallsOffEnd)
    }
}

#[cold]
fn is_ret(element: &Element) -> bool {
    matches!(element.instruction(), Some(Instruction::Ret(_)))
}

/// How many slots an element pops, and how many it pushes for the next.
#[inline(always)]
fn element_effect(element: &Element, position: usize, pool: &Pool) -> Outcome<(usize, usize)> {
    Ok(match element {
        Element::Instruction(encoded) => {
            effect(&encoded.instruction().ok_or(EditErrorKind::Unencodable(position))?, pool)?
        }
        Element::If(condition, _) => (condition.operands(), 0),
        Element::Switch(_) => (1, 0),
        Element::Label(_) | Element::Line(_) | Element::Goto(_) | Element::Jsr(_) => (0, 0),
    })
}

#[inline(always)]
fn effect(instruction: &Instruction<'_>, pool: &Pool) -> Outcome<(usize, usize)> {
    use Instruction as I;
    let descriptor = |index: PoolIndex| pool.member_descriptor(index).unwrap_or_default();
    let field = |index| value_slots(descriptor(index).as_bytes()).ok_or(EditErrorKind::WrongConstant(index));
    let call = |index| slots(descriptor(index)).ok_or(EditErrorKind::WrongConstant(index));
    Ok(match *instruction {
        I::Nop | I::Increment(..) | I::Ret(_) => (0, 0),
        I::Null | I::Int(_) | I::Float(_) | I::Ldc(_) | I::New(_) => (0, 1),
        I::Long(_) | I::Double(_) | I::Ldc2(_) => (0, 2),
        I::Load(kind, _) => (0, kind.slots()),
        I::Store(kind, _) => (kind.slots(), 0),
        I::ArrayLoad(element) => (2, element.kind().slots()),
        I::ArrayStore(element) => (2 + element.kind().slots(), 0),
        I::Stack(StackOp::Pop) | I::Throw | I::MonitorEnter | I::MonitorExit => (1, 0),
        I::Stack(StackOp::Pop2) => (2, 0),
        I::Stack(StackOp::Dup) => (1, 2),
        I::Stack(StackOp::DupX1) => (2, 3),
        I::Stack(StackOp::DupX2) => (3, 4),
        I::Stack(StackOp::Dup2) => (2, 4),
        I::Stack(StackOp::Dup2X1) => (3, 5),
        I::Stack(StackOp::Dup2X2) => (4, 6),
        I::Stack(StackOp::Swap) => (2, 2),
        I::Binary(kind, operation) => {
            (kind.slots() + if operation.is_shift() { 1 } else { kind.slots() }, kind.slots())
        }
        I::Negate(kind) => (kind.slots(), kind.slots()),
        I::Convert(from, to) => (from.slots(), to.kind().slots()),
        I::Compare(comparison) => (2 * comparison.kind().slots(), 1),
        I::Return(kind) => (kind.map_or(0, Kind::slots), 0),
        I::GetStatic(index) => (0, field(index)?),
        I::PutStatic(index) => (field(index)?, 0),
        I::GetField(index) => (1, field(index)?),
        I::PutField(index) => (1 + field(index)?, 0),
        I::Invoke(InvokeKind::Static, index) | I::InvokeDynamic(index) => call(index)?,
        I::Invoke(_, index) => call(index).map(|(arguments, result)| (1 + arguments, result))?,
        I::NewArray(_) | I::NewReferenceArray(_) | I::ArrayLength | I::CheckCast(_) | I::InstanceOf(_) => (1, 1),
        I::NewMultiArray(_, dimensions) => (dimensions.into(), 1),
        I::If(..) | I::Goto(_) | I::Jsr(_) | I::TableSwitch(_) | I::LookupSwitch(_) => {
            unreachable!("an encoded instruction is no branch")
        }
    })
}
