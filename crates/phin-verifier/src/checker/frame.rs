//! The current frame's operand stack and local variables (JVMS 4.10.1.4, 4.10.1.7).

use phin_classfile::instruction::{Kind, StackOp};
use phin_classfile::{Local, Opcode};

use super::Checker;
use crate::effects;
use crate::fault::{Step, require};
use crate::problem::Problem;
use crate::types::{Type, replace};

impl Checker<'_, '_, '_> {
    #[inline(always)]
    fn check_height(&self) -> Step {
        require(self.buffers.stack.len() <= self.code.max_stack.into(), || Problem::StackOverflow)
    }

    /// Pushes a value of one or two slots.
    #[inline(always)]
    pub(super) fn push(&mut self, value: Type) -> Step {
        value.push_onto(&mut self.buffers.stack);
        self.check_height()
    }

    #[inline(always)]
    pub(super) fn pop_any(&mut self) -> Step<Type> {
        self.buffers.stack.pop().ok_or_else(|| Problem::StackUnderflow.into())
    }

    #[inline(always)]
    pub(super) fn require_assignable(
        &mut self,
        found: Type,
        expected: Type,
        problem: impl FnOnce() -> Problem,
    ) -> Step {
        match self.context.is_assignable(found, expected)? {
            true => Ok(()),
            false => Err(self.context.mismatch(problem(), found, expected)),
        }
    }

    #[inline(always)]
    pub(super) fn pop_slot(&mut self, expected: Type) -> Step<Type> {
        let found = self.pop_any()?;
        self.require_assignable(found, expected, || Problem::OperandType).map(|()| found)
    }

    /// Pops a value of one or two slots, and gives its own type.
    #[inline(always)]
    pub(super) fn pop(&mut self, expected: Type) -> Step<Type> {
        if let Some(half) = expected.second_half() {
            self.pop_slot(half)?;
        }
        self.pop_slot(expected)
    }

    /// Pops an operand whose type the opcode gives. For these, HotSpot counts a pair's slots before it looks at them.
    #[inline(always)]
    pub(super) fn pop_operand(&mut self, expected: Type) -> Step<Type> {
        require(expected.second_half().is_none() || self.buffers.stack.len() >= 2, || Problem::StackUnderflow)?;
        self.pop(expected)
    }

    /// Pops a reference, which may be uninitialized.
    #[inline(always)]
    pub(super) fn pop_reference(&mut self) -> Step<Type> {
        let found = self.pop_any()?;
        if found.is_any_reference() {
            Ok(found)
        } else {
            Err(self.context.mismatch(Problem::OperandType, found, Type::OBJECT))
        }
    }

    #[inline(always)]
    pub(super) fn pop_kind(&mut self, kind: Kind) -> Step<Type> {
        if kind == Kind::Reference { self.pop_reference() } else { self.pop_operand(Type::of(kind)) }
    }

    #[inline]
    pub(super) fn rearrange(&mut self, operation: StackOp, opcode: Opcode) -> Step {
        let mut slots = self.buffers.stack.iter().rev();
        let mut next = || slots.next().ok_or(Problem::StackUnderflow);
        for size in effects::groups(operation) {
            if size == 2 {
                let top = next()?;
                require(top.is_category1() || top.is_second_half(), || Problem::OperandTypeIn(opcode))?;
                let below = next()?;
                require(top.is_second_half() || below.is_category1(), || Problem::OperandType)?;
            } else if size == 1 {
                require(next()?.is_category1(), || Problem::OperandType)?;
            }
        }
        effects::rearrange(&mut self.buffers.stack, operation);
        self.check_height()
    }

    /// The type in a local variable, which must be of that kind.
    #[inline(always)]
    pub(super) fn local(&self, kind: Kind, local: Local) -> Step<Type> {
        let (index, expected) = (usize::from(local), Type::of(kind));
        if kind.slots() == 2 {
            require(index + 1 < self.buffers.locals.len(), || Problem::WideLocalOverflow)?;
        }
        require(index < self.code.max_locals.into(), || Problem::LocalOverflow)?;
        // The halves of a `long` or `double` are only ever set and cleared together, so the first speaks for both.
        let found = self.buffers.locals.get(index).copied().unwrap_or(Type::TOP);
        if found == expected || kind == Kind::Reference && found.is_any_reference() {
            Ok(found)
        } else {
            Err(self.context.mismatch(Problem::LocalType, found, expected))
        }
    }

    #[inline]
    pub(super) fn store(&mut self, kind: Kind, local: Local) -> Step {
        let value = self.pop_kind(kind)?;
        let (first, locals) = (usize::from(local), &mut self.buffers.locals);
        let last = first + kind.slots() - 1;
        require(last < self.code.max_locals.into(), || Problem::LocalOverflow)?;
        while locals.len() <= last {
            locals.push(Type::TOP);
        }
        if locals[first] == value {
            return Ok(());
        }
        if locals[first].is_second_half() {
            locals[first - 1] = Type::TOP;
        }
        if locals[last].second_half().is_some() {
            locals[last + 1] = Type::TOP;
        }
        locals[last] = value.second_half().unwrap_or(value);
        locals[first] = value;
        self.handlers_checked = false;
        Ok(())
    }

    /// Records that a constructor has run on every copy of `uninitialized`.
    pub(super) fn initialize(&mut self, uninitialized: Type, class: Type) -> Step {
        replace(&mut self.buffers.locals, uninitialized, class);
        replace(&mut self.buffers.stack, uninitialized, class);
        self.handlers_checked = false;
        self.context.budget.spend(self.buffers.locals.len() + self.buffers.stack.len())
    }
}
