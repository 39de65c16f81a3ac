//! Follows the code from one stored state, and merges what it learns into the successors (JVMS 4.10.2.2).

use phin_classfile::{Bci, Decoded, Instruction};

use super::Inference;
use super::instructions::Change;
use super::state::State;
use crate::code_map::Mark;
use crate::fault::{Step, require};
use crate::problem::Problem;
use crate::types::{Type, replace};

impl Inference<'_, '_, '_> {
    /// Runs from `start` until control leaves or reaches another stored state. Gives the place after that.
    pub(super) fn follow(&mut self, start: Bci) -> Step<Bci> {
        let mut state = self.states[&start].clone();
        let (mut bci, mut handlers_merged) = (start, false);
        loop {
            let decoded = self.code.instruction_at(bci)?;
            handlers_merged &= !self.code_map.has(bci, Mark::Guarded);
            self.step(decoded, &mut state, &mut handlers_merged).map_err(|halt| halt.at(bci))?;
            bci = decoded.next;
            if !decoded.instruction.falls_through() || self.code_map.has(bci, Mark::Frame) {
                return Ok(bci);
            }
        }
    }

    fn step(&mut self, decoded: Decoded<'_>, state: &mut State, handlers_merged: &mut bool) -> Step {
        let Decoded { bci, next, instruction, .. } = decoded;
        self.context.record(bci, &state.locals, &state.stack)?;
        self.context.budget.spend(1 + state.subroutines.len())?;
        let change = self.execute(decoded, state)?;
        require(state.stack.len() <= self.code.max_stack.into(), || Problem::StackTooLarge)?;
        if matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_)) {
            state.forget_new_objects();
        }
        if !*handlers_merged {
            self.merge_into_handlers(bci, state)?;
        }
        *handlers_merged = !self.apply(change, state)?;
        if let (Change::Replace(object, _), Instruction::Invoke(..)) = (change, instruction) {
            // The constructor may have done its work before it threw.
            let failed_before = state.construction_failed;
            state.construction_failed |= object == Type::UNINITIALIZED_THIS;
            self.merge_into_handlers(bci, state)?;
            state.construction_failed = failed_before;
        }

        if instruction.falls_through() {
            require(usize::from(next) < self.code.bytes.len(), || Problem::FallsOffEnd)?;
            if self.code_map.has(next, Mark::Frame) {
                self.merge_into(next, state)?;
            }
        }
        match instruction {
            Instruction::If(_, target) | Instruction::Goto(target) => self.merge_into(target, state),
            Instruction::Jsr(entry) => self.call_subroutine(bci, entry, state),
            Instruction::Ret(local) => self.leave_subroutine(bci, local, state),
            Instruction::TableSwitch(_) | Instruction::LookupSwitch(_) => {
                let targets: Vec<_> = instruction.targets().collect();
                targets.into_iter().rev().try_for_each(|target| self.merge_into(target, state))
            }
            _ => Ok(()),
        }
    }

    /// Makes an instruction's change to the locals, and tells whether handlers could notice it.
    fn apply(&mut self, change: Change, state: &mut State) -> Step<bool> {
        match change {
            Change::None => return Ok(false),
            Change::Read(local, slots) => {
                (0..slots).for_each(|half| state.touch(usize::from(local) + half));
                return Ok(!state.subroutines.is_empty());
            }
            Change::Write(local, value) => {
                for (index, slot) in (usize::from(local)..).zip(value.slots()) {
                    state.locals.resize(state.locals.len().max(index + 1), Type::TOP);
                    state.locals[index] = slot;
                    state.touch(index);
                }
            }
            Change::Replace(old, new) => {
                self.context.budget.spend(state.size())?;
                for index in 0..state.locals.len() {
                    if state.locals[index] == old {
                        state.touch(index);
                    }
                }
                replace(&mut state.locals, old, new);
                state.unconstructed &= old != Type::UNINITIALIZED_THIS;
            }
        }
        Ok(true)
    }

    fn merge_into_handlers(&mut self, bci: Bci, state: &State) -> Step {
        self.context.budget.spend(self.handlers.len())?;
        for position in 0..self.handlers.len() {
            let (row, caught) = self.handlers[position];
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
        let changed = match self.states.get_mut(&target) {
            Some(known) => known.absorb(state, stack, self.context)?,
            None => {
                self.context.budget.store(state.size())?;
                let (locals, subroutines) = (state.locals.clone(), state.subroutines.clone());
                self.states.insert(target, State { locals, subroutines, stack: stack.into(), ..*state });
                true
            }
        };
        self.pending.extend(changed.then_some(target));
        Ok(())
    }
}
