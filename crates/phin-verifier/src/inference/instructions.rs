//! The structural constraints on instructions (JVMS 4.9.2), apart from those that use fields and methods.

use phin_classfile::instruction::{ArrayKind, Condition, Kind, StackOp};
use phin_classfile::{Decoded, Instruction, Local, Opcode};

use super::Inference;
use super::state::State;
use crate::effects::{self, Effect};
use crate::fault::{Step, require};
use crate::problem::Problem;
use crate::types::Type;

/// What an instruction does to the locals. It takes effect once the handlers have seen them as they were.
#[derive(Clone, Copy)]
pub(super) enum Change {
    None,
    /// Uses this many slots.
    Read(Local, usize),
    Write(Local, Type),
    /// Every local of the first type gets the second.
    Replace(Type, Type),
}

impl State {
    pub(super) fn push(&mut self, value: Type) {
        value.push_onto(&mut self.stack);
    }

    /// Pops the value on top, of one or two slots, which `accepts` must approve.
    pub(super) fn pop_if(&mut self, expected: &'static str, accepts: impl FnOnce(Type) -> bool) -> Step<Type> {
        let mut value = self.stack.pop().ok_or(Problem::EmptyStack)?;
        if value.is_second_half() {
            value = self.stack.pop().ok_or(Problem::EmptyStack)?;
        }
        require(accepts(value), || Problem::Expecting(expected)).map(|()| value)
    }

    /// Pops a reference: an initialized one, or one that `also` approves.
    pub(super) fn pop_reference(&mut self, also: impl FnOnce(Type) -> bool) -> Step<Type> {
        self.pop_if("object/array", |value| value.is_reference() || also(value))
    }

    /// Pops that primitive, or for a class or array type any initialized reference.
    pub(super) fn pop(&mut self, expected: Type) -> Step<Type> {
        let name = match expected {
            Type::INT => "integer",
            Type::FLOAT => "float",
            Type::LONG => "long",
            Type::DOUBLE => "double",
            _ => return self.pop_reference(|_| false),
        };
        self.pop_if(name, |value| value == expected)
    }

    /// Pops an index and an array of that kind, and gives the array.
    fn pop_element(&mut self, kind: ArrayKind) -> Step<Type> {
        let name = match kind {
            ArrayKind::Int => "array of ints",
            ArrayKind::Long => "array of longs",
            ArrayKind::Float => "array of floats",
            ArrayKind::Double => "array of doubles",
            ArrayKind::Reference => "array of objects or arrays",
            ArrayKind::Byte => "array of bytes or Booleans",
            ArrayKind::Char => "array of chars",
            ArrayKind::Short => "array of shorts",
        };
        self.pop(Type::INT)?;
        self.pop_if(name, |array| array.is_array_of(kind))
    }

    fn compute(&mut self, Effect { pops, pushes }: Effect) -> Step {
        pops.into_iter().flatten().try_for_each(|operand| self.pop(operand).map(drop))?;
        self.stack.extend(pushes.into_iter().flat_map(Type::slots));
        Ok(())
    }

    fn make_array(&mut self, array: Type, dimensions: u8) -> Step {
        (0..dimensions).try_for_each(|_| self.pop(Type::INT).map(drop))?;
        self.push(array);
        Ok(())
    }

    fn rearrange(&mut self, operation: StackOp) -> Step {
        let mut bottom = self.stack.len();
        for size in effects::groups(operation).into_iter().filter(|&size| size > 0) {
            bottom = bottom.checked_sub(size).ok_or(Problem::EmptyStack)?;
            require(!self.stack[bottom].is_second_half(), || Problem::SplitValue)?;
        }
        effects::rearrange(&mut self.stack, operation);
        Ok(())
    }

    fn test(&mut self, condition: Condition) -> Step {
        if matches!(condition, Condition::Null | Condition::NonNull) {
            return self.pop_reference(Type::is_uninitialized).map(drop);
        }
        let (kind, count) = effects::tested(condition);
        (0..count).try_for_each(|_| self.pop(Type::of(kind)).map(drop))
    }

    /// The one-slot value in a local variable, which `accepts` must approve.
    fn local_if(&self, local: Local, accepts: impl FnOnce(Type) -> bool) -> Step<Type> {
        let value = *self.locals.get(usize::from(local)).ok_or(Problem::UnsetRegister(local))?;
        let problem = || {
            if value.subroutine().is_some() { Problem::LoadsReturnAddress(local) } else { Problem::RegisterType(local) }
        };
        require(accepts(value), problem).map(|()| value)
    }

    fn local(&self, kind: Kind, local: Local) -> Step<Type> {
        let expected = Type::of(kind);
        let Some(half) = expected.second_half() else {
            return self
                .local_if(local, |value| value == expected || kind == Kind::Reference && value.is_any_reference());
        };
        let pair = self.locals.get(usize::from(local)..usize::from(local) + 2);
        let pair = pair.ok_or(Problem::UnsetRegisterPair { first: local })?;
        require(pair == [expected, half], || Problem::RegisterPairType { first: local }).map(|()| expected)
    }

    /// Applies an instruction that uses a local variable, if it is one.
    fn use_local(&mut self, instruction: Instruction<'_>) -> Step<Option<Change>> {
        Ok(Some(match instruction {
            Instruction::Load(kind, local) => {
                self.push(self.local(kind, local)?);
                Change::Read(local, kind.slots())
            }
            Instruction::Increment(local, _) => self.local(Kind::Int, local).map(|_| Change::Read(local, 1))?,
            Instruction::Ret(local) => {
                self.local_if(local, |value| value.subroutine().is_some()).map(|_| Change::Read(local, 1))?
            }
            Instruction::Store(Kind::Reference, local) => Change::Write(
                local,
                self.pop_reference(|value| value.is_uninitialized() || value.subroutine().is_some())?,
            ),
            Instruction::Store(kind, local) => Change::Write(local, self.pop(Type::of(kind))?),
            _ => return Ok(None),
        }))
    }
}

impl Inference<'_, '_, '_> {
    /// Applies an instruction, whose operands have passed the static checks, to the stack.
    pub(super) fn execute(&mut self, decoded: Decoded<'_>, state: &mut State) -> Step<Change> {
        use Instruction as I;
        let Decoded { bci, opcode, instruction, .. } = decoded;
        if let Some(change) = state.use_local(instruction)? {
            return Ok(change);
        }
        match instruction {
            I::Ldc(index) | I::Ldc2(index) => {
                state.push(
                    self.context.loadable_type(index, opcode == Opcode::LDC2_W)?.ok_or(Problem::IllegalConstant)?,
                );
            }
            I::ArrayLoad(kind) => state.pop_element(kind).map(|array| state.push(array.loaded_as(kind)))?,
            I::ArrayStore(kind) => state.pop(Type::of(kind.kind())).and_then(|_| state.pop_element(kind)).map(drop)?,
            I::Stack(operation) => state.rearrange(operation)?,
            I::If(condition, _) => state.test(condition)?,
            I::Goto(_) => {}
            I::Jsr(entry) => {
                require(!state.is_inside(entry), || Problem::RecursiveSubroutine)?;
                state.push(Type::return_address(entry));
            }
            I::TableSwitch(_) | I::LookupSwitch(_) => state.pop(Type::INT).map(drop)?,
            I::Return(kind) => self.leave(kind, state)?,
            I::Throw => {
                let thrown = state.pop_if("object", |value| value.is_reference() && !value.is_array())?;
                self.require_fit(thrown, Type::THROWABLE, Problem::NotThrowable)?;
            }
            I::GetStatic(index) | I::PutStatic(index) | I::GetField(index) | I::PutField(index) => {
                self.access_field(opcode, index, state)?
            }
            I::Invoke(kind, index) => return self.invoke(kind, index, state),
            I::New(_) => {
                let object = Type::uninitialized(bci);
                require(!state.stack.contains(&object), || Problem::RepeatedNew)?;
                state.push(object);
                return Ok(Change::Replace(object, Type::TOP));
            }
            I::NewArray(element) => state.make_array(Type::primitive_array(element), 1)?,
            I::NewReferenceArray(index) => {
                state.make_array(self.context.class_type(index)?.array_of().ok_or(Problem::ArrayTooDeep)?, 1)?;
            }
            I::NewMultiArray(index, dimensions) => state.make_array(self.context.class_type(index)?, dimensions)?,
            I::ArrayLength => {
                state.pop_if("array", |array| array.is_array() || array == Type::NULL).map(|_| state.push(Type::INT))?
            }
            I::CheckCast(index) | I::InstanceOf(index) => {
                state.pop(Type::OBJECT)?;
                state.push(if opcode == Opcode::CHECKCAST { self.context.class_type(index)? } else { Type::INT });
            }
            I::MonitorEnter | I::MonitorExit => state.pop(Type::OBJECT).map(drop)?,
            _ => state.compute(effects::arithmetic(instruction).ok_or(Problem::IllegalInstruction(bci))?)?,
        }
        Ok(Change::None)
    }

    fn leave(&mut self, kind: Option<Kind>, state: &mut State) -> Step {
        require(kind.is_some() || !state.unconstructed, || Problem::Unconstructed)?;
        require(!state.construction_failed, || Problem::ReturnsFromFailedConstructor)?;
        match (kind.map(|kind| state.pop(Type::of(kind))).transpose()?, self.result) {
            (Some(value), Some(result)) => self.require_fit(value, result, Problem::WrongResult),
            (value, result) => require(value == result, || Problem::WrongResult),
        }
    }
}
