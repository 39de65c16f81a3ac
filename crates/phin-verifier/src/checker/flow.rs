//! Control flow: every way into an instruction that has a frame must agree with it (JVMS 4.10.1.4, 4.10.1.6).

use phin_classfile::{Bci, ExceptionHandler};

use super::Checker;
use crate::code_map::Mark;
use crate::context::Context;
use crate::fault::{Step, require};
use crate::names::Name;
use crate::problem::Problem;
use crate::types::Type;

const MAX_BRANCH_DISTANCE: u32 = 65535;

/// A row of the exception table, with the type that it catches.
#[derive(Clone, Copy)]
pub(super) struct Catch {
    row: ExceptionHandler,
    caught: Type,
}

/// Requires each slot of `from` to be assignable to its counterpart. Slots that `from` lacks are `TOP`.
#[inline]
fn match_slots(context: &mut Context<'_, '_>, from: &[Type], to: &[Type], problem: Problem) -> Step {
    // Most frames agree slot for slot, which takes no branch for each slot to see.
    if from.len() >= to.len()
        && from.iter().zip(to).fold(true, |same, (&from, &to)| same & ((from == to) | (to == Type::TOP)))
    {
        return Ok(());
    }
    for (position, &expected) in to.iter().enumerate() {
        let found = from.get(position).copied().unwrap_or(Type::TOP);
        if !context.is_assignable(found, expected)? {
            return Err(context.mismatch(problem, found, expected));
        }
    }
    Ok(())
}

impl Checker<'_, '_, '_> {
    pub(super) fn read_handlers(&mut self) -> Step {
        self.buffers.handlers.clear();
        for row in self.code.handlers {
            let map = &mut self.buffers.code_map;
            require(map.has(row.start, Mark::Start), || Problem::HandlerBoundary("start_pc", row.start))?;
            require(map.is_boundary(row.end), || Problem::HandlerBoundary("end_pc", row.end))?;
            require(map.has(row.handler, Mark::Start), || Problem::HandlerBoundary("handler_pc", row.handler))?;
            map.set(row.start, Mark::Guarded);
            let caught = row.catch_type.map_or(Ok(Type::THROWABLE), |class| self.context.class_type(class))?;
            if row.catch_type.is_some() && caught == Type::THROWABLE {
                // HotSpot loads every catch type now, so that finding a handler never has to.
                self.context.load(Name::THROWABLE)?;
            }
            self.require_assignable(caught, Type::THROWABLE, || Problem::CatchType(row.handler))
                .map_err(|halt| halt.at(row.handler))?;
            self.buffers.handlers.push(Catch { row, caught });
        }
        Ok(())
    }

    /// Requires the current frame to be assignable to the stack map's frame at `position`.
    /// For a handler, the stack holds only what it has `caught`.
    fn match_frame(&mut self, position: usize, caught: Option<Type>, problem: Problem) -> Step {
        let map = &self.buffers.stack_map;
        let target = &map.frames[position];
        let stack = if caught.is_some() { caught.as_slice() } else { &self.buffers.stack };
        require(stack.len() == target.stack.len(), || problem)?;
        self.context.budget.spend(target.locals.len() + stack.len())?;
        match_slots(self.context, &self.buffers.locals, &map.locals[target.locals.clone()], problem)?;
        match_slots(self.context, stack, &map.stacks[target.stack.clone()], problem)?;
        require(target.this_uninitialized || !self.this_uninitialized, || problem)
    }

    /// Makes the frame at `position` current. If the previous instruction leads here, it must agree.
    pub(super) fn adopt_frame(&mut self, position: usize, is_reached: bool) -> Step {
        if is_reached {
            self.match_frame(position, None, Problem::FrameMismatch)?;
        }
        let super::Buffers { locals, stack, stack_map, .. } = &mut *self.buffers;
        let frame = &stack_map.frames[position];
        stack_map.locals[frame.locals.clone()].clone_into(locals);
        stack_map.stacks[frame.stack.clone()].clone_into(stack);
        self.this_uninitialized = frame.this_uninitialized;
        self.handlers_checked = false;
        self.context.budget.spend(locals.len())
    }

    pub(super) fn jump(&mut self, from: Bci, target: Bci) -> Step {
        let position = self.frame_at(target).ok_or_else(|| match target.0.wrapping_sub(from.0) as i32 {
            distance if distance.unsigned_abs() > MAX_BRANCH_DISTANCE => Problem::FarTarget(from, distance),
            _ => Problem::NoFrameAtTarget(target),
        })?;
        self.match_frame(position, None, Problem::TargetMismatch(target))
    }

    /// Checks the handlers that cover `bci`, unless neither they nor the locals have changed since the last time.
    #[inline(always)]
    pub(super) fn check_handlers(&mut self, bci: Bci) -> Step {
        if self.handlers_checked || self.buffers.handlers.is_empty() { Ok(()) } else { self.match_handlers(bci) }
    }

    fn match_handlers(&mut self, bci: Bci) -> Step {
        self.context.budget.spend(self.buffers.handlers.len())?;
        for position in 0..self.buffers.handlers.len() {
            let Catch { row, caught } = self.buffers.handlers[position];
            if row.covers(bci) {
                require(self.code.max_stack > 0, || Problem::StackOverflow)?;
                let frame = self.frame_at(row.handler).ok_or(Problem::NoFrameAtTarget(row.handler))?;
                self.match_frame(frame, Some(caught), Problem::HandlerMismatch(row.handler))?;
            }
        }
        self.handlers_checked = true;
        Ok(())
    }
}
