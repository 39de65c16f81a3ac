//! Follows the code from one stored state, and merges what it learns into the successors (JVMS 4.10.2.2).

use phin_classfile::{Bci, Decoded, Instruction};

use super::instructions::Change;
use super::state::State;
use super::{Goal, Inference};
use crate::code_map::Mark;
use crate::fault::{Step, require};
use crate::problem::Problem;
use crate::types::Type;

impl<G: Goal> Inference<'_, '_, '_, G> {
    /// Runs from `start` until control leaves or reaches another stored state. Gives the place after that.
    pub(super) fn follow(&mut self, start: Bci, state: &mut State) -> Step<Bci> {
        let (mut instructions, mut handlers_merged) = (self.code.instructions_from(start), false);
        let mut deepest = self.buffers.deepest;
        loop {
            let decoded = instructions.next().ok_or(Problem::FallsOffEnd)??;
            let Decoded { bci, next, .. } = decoded;
            let falls_through = self.step(decoded, state, &mut handlers_merged).map_err(|halt| halt.at(bci))?;
            deepest = deepest.max(state.stack.len());
            if !falls_through || self.buffers.code_map.is_plain(next) != Some(true) {
                if !falls_through || self.arrive(next, state).map_err(|halt| halt.at(bci))? {
                    self.buffers.deepest = deepest;
                    return self.context.budget.spend((next.0 - start.0) as usize).map(|()| next);
                }
                handlers_merged = false;
            }
        }
    }

    /// Passes from an instruction to the marked one after it. Tells whether that has a state, which has taken this in.
    #[inline]
    fn arrive(&mut self, next: Bci, state: &State) -> Step<bool> {
        require(usize::from(next) < self.code.bytes.len(), || Problem::FallsOffEnd)?;
        let has_state = self.buffers.code_map.has(next, Mark::Frame);
        if has_state {
            self.merge_into(next, state)?;
        }
        Ok(has_state)
    }

    /// Applies an instruction, and tells whether `follow` should pass to the next.
    #[inline(always)]
    fn step(&mut self, decoded: Decoded<'_>, state: &mut State, handlers_merged: &mut bool) -> Step<bool> {
        let Decoded { bci, next, .. } = decoded;
        if G::VERIFIES {
            self.context.record(bci, &state.locals, &state.stack)?;
            self.context.budget.spend(state.subroutines.len())?;
        }
        let change = self.execute(decoded, state)?;
        if G::VERIFIES {
            require(state.stack.len() <= self.code.max_stack.into(), || Problem::StackTooLarge)?;
        }
        if matches!(change, Change::Subroutine(_)) {
            state.forget_new_objects();
        }
        if !*handlers_merged {
            self.merge_into_handlers(bci, state)?;
        }
        *handlers_merged = !self.apply(change, state)?;
        match change {
            Change::Construct(object, _) => {
                // The constructor may have done its work before it threw.
                let failed_before = state.construction_failed;
                state.construction_failed |= object == Type::UNINITIALIZED_THIS;
                self.merge_into_handlers(bci, state)?;
                state.construction_failed = failed_before;
                Ok(true)
            }
            Change::Branch(target) => {
                let has_arrived = self.arrive(next, state)?;
                self.merge_into(target, state).map(|()| !has_arrived)
            }
            Change::Exit(target) => {
                self.note_exit(next);
                target.map_or(Ok(()), |target| self.merge_into(target, state)).map(|()| false)
            }
            Change::Switch | Change::Subroutine(_) => self.leave_block(bci, state).map(|()| false),
            _ => Ok(true),
        }
    }

    #[inline]
    fn note_exit(&mut self, next: Bci) {
        if !G::VERIFIES && usize::from(next) < self.code.bytes.len() {
            self.buffers.after_exits.push(next);
        }
    }

    /// Goes where a switch, `jsr` or `ret` leads. Decoding it again keeps its operands out of the common path's
    /// registers.
    #[inline(never)]
    fn leave_block(&mut self, bci: Bci, state: &mut State) -> Step {
        let Decoded { next, instruction, .. } = self.code.instruction_at(bci)?;
        self.note_exit(next);
        match instruction {
            Instruction::Jsr(entry) => self.call_subroutine(bci, entry, state),
            Instruction::Ret(local) => self.leave_subroutine(bci, local, state),
            _ => {
                let targets: Vec<_> = instruction.targets().collect();
                targets.into_iter().rev().try_for_each(|target| self.merge_into(target, state))
            }
        }
    }

    /// Makes an instruction's change to the locals, and tells whether handlers could notice it.
    #[inline(always)]
    fn apply(&mut self, change: Change, state: &mut State) -> Step<bool> {
        let is_in_subroutine = G::VERIFIES && !state.subroutines.is_empty();
        match change {
            Change::Read(local, slots) if is_in_subroutine => {
                (0..slots).for_each(|half| state.touch(usize::from(local) + half));
                Ok(true)
            }
            Change::Subroutine(Some(local)) => {
                state.touch(local.into());
                Ok(true)
            }
            Change::Write(local, value) => {
                let mut changed = is_in_subroutine;
                for (index, slot) in (usize::from(local)..).zip(value.slots()) {
                    while state.locals.len() <= index {
                        state.locals.push(Type::TOP);
                    }
                    changed |= std::mem::replace(&mut state.locals[index], slot) != slot;
                    if is_in_subroutine {
                        state.touch(index);
                    }
                }
                Ok(changed)
            }
            Change::Allocate(object) => self.replace_locals(object, Type::TOP, state),
            Change::Construct(object, class) => self.replace_locals(object, class, state),
            _ => Ok(false),
        }
    }

    fn replace_locals(&mut self, old: Type, new: Type, state: &mut State) -> Step<bool> {
        self.context.budget.spend(state.size())?;
        let mut changed = old == Type::UNINITIALIZED_THIS;
        state.unconstructed &= !changed;
        for index in 0..state.locals.len() {
            if state.locals[index] == old {
                state.locals[index] = new;
                state.touch(index);
                changed = true;
            }
        }
        Ok(changed)
    }

    #[inline(always)]
    fn merge_into_handlers(&mut self, bci: Bci, state: &State) -> Step {
        if self.buffers.handlers.is_empty() { Ok(()) } else { self.merge_into_covering(bci, state) }
    }

    fn merge_into_covering(&mut self, bci: Bci, state: &State) -> Step {
        self.context.budget.spend(self.buffers.handlers.len())?;
        for position in 0..self.buffers.handlers.len() {
            let (row, caught) = self.buffers.handlers[position];
            if row.covers(bci) {
                self.merge_with_stack(row.handler, state, &[caught])?;
            }
        }
        Ok(())
    }

    pub(super) fn merge_into(&mut self, target: Bci, state: &State) -> Step {
        self.merge_with_stack(target, state, &state.stack)
    }

    fn merge_with_stack(&mut self, target: Bci, state: &State, stack: &[Type]) -> Step {
        self.context.budget.spend(1 + state.size() + state.subroutines.len().pow(2))?;
        let changed = match self.buffers.states.get_mut(target) {
            Some(known) => known.absorb(state, stack, self.context)?,
            None => {
                require(self.buffers.code_map.has(target, Mark::Start), || Problem::IllegalTarget)?;
                self.context.budget.store(state.size())?;
                self.buffers.states.insert(target, state, stack);
                true
            }
        };
        if changed {
            self.buffers.states.schedule(target);
        }
        Ok(())
    }
}
