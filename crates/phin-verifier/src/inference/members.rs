//! The structural constraints on field access and invocation (JVMS 4.9.2, 4.10.2.4).
//!
//! As in HotSpot, all operands are first popped by kind, and only then compared with their classes.

use phin_classfile::instruction::InvokeKind;
use phin_classfile::{Opcode, PoolIndex};

use super::instructions::Change;
use super::state::State;
use super::{Goal, Inference};
use crate::constants::{Member, Role};
use crate::fault::{Step, require};
use crate::problem::Problem;
use crate::types::{Type, replace};

impl<G: Goal> Inference<'_, '_, '_, G> {
    pub(super) fn access_field(&mut self, opcode: Opcode, index: PoolIndex, state: &mut State) -> Step {
        let field = self.context.member(index)?;
        let writes = matches!(opcode, Opcode::PUTFIELD | Opcode::PUTSTATIC);
        let value = writes.then(|| self.pop_for_field(field.field_type(), &field, opcode, state)).transpose()?;
        if matches!(opcode, Opcode::GETFIELD | Opcode::PUTFIELD) {
            let receiver = self.pop_for_field(field.class, &field, opcode, state)?;
            self.require_fit(receiver, field.class, Problem::IncompatibleOwner)?;
            self.check_protected(&field, receiver)?;
        }
        match value {
            Some(value) => self.require_fit(value, field.field_type(), Problem::IncompatibleValue)?,
            None => state.push(field.field_type()),
        }
        Ok(())
    }

    /// A constructor may set its class's own fields before `this` is initialized. HotSpot lets `this` be the value too.
    #[inline(always)]
    fn pop_for_field(&mut self, expected: Type, field: &Member, opcode: Opcode, state: &mut State) -> Step<Type> {
        if let Some(top) = state.stack.last_mut()
            && opcode == Opcode::PUTFIELD
            && self.context.sets_own_field(*top, field)?
        {
            *top = self.context.this;
        }
        state.pop(expected)
    }

    fn check_protected(&mut self, member: &Member, receiver: Type) -> Step {
        if G::VERIFIES && self.context.is_protected(member)? && !self.context.clones_array(receiver, member)? {
            self.require_fit(receiver, self.context.this, Problem::ProtectedData)?;
        }
        Ok(())
    }

    pub(super) fn invoke(&mut self, kind: InvokeKind, index: PoolIndex, state: &mut State) -> Step<Change> {
        let method = self.context.member(index)?;
        let mut references = Vec::new();
        if G::VERIFIES {
            for &expected in self.context.tables.constants.arguments(method.signature).iter().rev() {
                if !expected.is_second_half() {
                    let argument = state.pop(expected)?;
                    references.extend((argument != expected).then_some((argument, expected)));
                }
            }
        } else {
            let rest = state.stack.len().checked_sub(method.signature.argument_slots());
            state.stack.truncate(rest.ok_or(Problem::EmptyStack)?);
        }
        let mut change = Change::None;
        if method.role == Role::Constructor {
            let expected = if self.context.release.0 < 19 { "unitialized object" } else { "uninitialized object" };
            let object = state.pop_if(expected, Type::is_uninitialized)?;
            let class = self.constructed_class(object, &method)?;
            replace(&mut state.stack, object, class);
            change = Change::Construct(object, class);
        } else if kind != InvokeKind::Static {
            let receiver = state.pop(method.class)?;
            self.require_fit(receiver, method.class, Problem::IncompatibleReceiver("function call"))?;
            if kind == InvokeKind::Special {
                self.require_fit(receiver, self.context.this, Problem::IncompatibleReceiver("invokespecial"))?;
            }
            if kind != InvokeKind::Interface {
                self.check_protected(&method, receiver)?;
            }
        }
        for (argument, expected) in references.into_iter().rev() {
            self.require_fit(argument, expected, Problem::IncompatibleArgument)?;
        }
        method.signature.result().into_iter().for_each(|result| state.push(result));
        Ok(change)
    }

    /// The type that `object` has once `constructor` has run on it.
    fn constructed_class(&mut self, object: Type, constructor: &Member) -> Step<Type> {
        let (class, this) = (constructor.class, self.context.this);
        let Some(new) = object.made_at() else {
            return require(class == this || Some(class) == self.context.superclass, || Problem::WrongConstructor)
                .map(|()| this);
        };
        let index = self.code.instruction_at(new)?.instruction.pool_index().unwrap_or_default();
        require(self.context.class_type(index)? == class, || Problem::WrongConstructor)?;
        require(!(G::VERIFIES && self.context.is_protected(constructor)?), || Problem::ProtectedData).map(|()| class)
    }
}
