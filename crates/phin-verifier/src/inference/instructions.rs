//! The structural constraints on instructions (JVMS 4.9.2), apart from those that use fields and methods.

use phin_classfile::instruction::{ArrayKind, Condition, InvokeKind, Kind, StackOp};
use phin_classfile::{Bci, Decoded, Instruction, Local, Opcode};

use super::state::{State, require_known};
use super::{Goal, Inference};
use crate::effects::{self, Effect};
use crate::fault::{Step, require};
use crate::problem::Problem;
use crate::types::Type;

/// What an instruction does beyond the stack. It takes effect once the handlers have seen the locals as they were.
#[derive(Clone, Copy)]
pub(super) enum Change {
    None,
    /// Uses this many slots.
    Read(Local, usize),
    Write(Local, Type),
    /// Makes this object, so that a local which has the one from an earlier pass is lost.
    Allocate(Type),
    /// Runs a constructor, after which every copy of the first type has the second.
    Construct(Type, Type),
    /// Either jumps there or goes on.
    Branch(Bci),
    /// Jumps there, or else returns or throws.
    Exit(Option<Bci>),
    Switch,
    /// Enters a subroutine, or leaves one by the address in that local.
    Subroutine(Option<Local>),
}

impl State {
    #[inline(always)]
    pub(super) fn push(&mut self, value: Type) {
        value.push_onto(&mut self.stack);
    }

    /// Pops the value on top, of one or two slots, which `accepts` must approve.
    #[inline(always)]
    pub(super) fn pop_if(&mut self, expected: &'static str, accepts: impl FnOnce(Type) -> bool) -> Step<Type> {
        let mut value = self.stack.pop().ok_or(Problem::EmptyStack)?;
        if value.is_second_half() {
            value = self.stack.pop().ok_or(Problem::EmptyStack)?;
        }
        require(accepts(value), || Problem::Expecting(expected)).map(|()| value)
    }

    /// Pops a reference: an initialized one, or one that `also` approves.
    #[inline(always)]
    pub(super) fn pop_reference(&mut self, also: impl FnOnce(Type) -> bool) -> Step<Type> {
        self.pop_if("object/array", |value| value.is_reference() || also(value))
    }

    /// Pops that primitive, or for a class or array type any initialized reference.
    #[inline(always)]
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

    #[inline(always)]
    fn compute(&mut self, Effect { pops, pushes }: Effect) -> Step {
        pops[0].map(|operand| self.pop(operand)).transpose()?;
        pops[1].map(|operand| self.pop(operand)).transpose()?;
        pushes.into_iter().for_each(|result| self.push(result));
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

    #[inline(always)]
    fn test<G: Goal>(&mut self, condition: Condition) -> Step {
        match effects::tested(condition) {
            (Kind::Reference, 1) => self.pop_reference(Type::is_uninitialized).map(drop),
            (Kind::Reference, _) => self.pop_identity::<G>().and_then(|()| self.pop_identity::<G>()),
            (_, count) => (0..count).try_for_each(|_| self.pop(Type::INT).map(drop)),
        }
    }

    /// Pops an object to compare or to lock. Type checking, which frames are for, lets that be an uninitialized one.
    fn pop_identity<G: Goal>(&mut self) -> Step {
        self.pop_reference(|value| !G::VERIFIES && value.is_uninitialized()).map(drop)
    }

    /// The one-slot value in a local variable, which `accepts` must approve.
    #[inline(always)]
    fn local_if(&self, local: Local, accepts: impl FnOnce(Type) -> bool) -> Step<Type> {
        let value = *self.locals.get(usize::from(local)).ok_or(Problem::UnsetRegister(local))?;
        if accepts(value) {
            return Ok(value);
        }
        require_known(value)?;
        Err(if value.subroutine().is_some() {
            Problem::LoadsReturnAddress(local)
        } else {
            Problem::RegisterType(local)
        }
        .into())
    }

    #[inline(always)]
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
}

impl<G: Goal> Inference<'_, '_, '_, G> {
    /// Applies an instruction to the stack. For a verdict, its operands have passed the static checks.
    #[inline(always)]
    pub(super) fn execute(&mut self, decoded: Decoded<'_>, state: &mut State) -> Step<Change> {
        use Instruction as I;
        let Decoded { bci, opcode, instruction, .. } = decoded;
        match instruction {
            I::Load(kind, local) => {
                state.push(state.local(kind, local)?);
                return Ok(Change::Read(local, kind.slots()));
            }
            I::Store(Kind::Reference, local) => {
                let value = state.pop_reference(|value| value.is_uninitialized() || value.subroutine().is_some())?;
                return Ok(Change::Write(local, value));
            }
            I::Store(kind, local) => return Ok(Change::Write(local, state.pop(Type::of(kind))?)),
            I::Increment(local, _) => return state.local(Kind::Int, local).map(|_| Change::Read(local, 1)),
            I::Ldc(index) | I::Ldc2(index) => {
                state.push(
                    self.context.loadable_type(index, opcode == Opcode::LDC2_W)?.ok_or(Problem::IllegalConstant)?,
                );
            }
            I::ArrayLoad(kind) => state.pop_element(kind).map(|array| state.push(array.loaded_as(kind)))?,
            I::ArrayStore(kind) => state.pop(Type::of(kind.kind())).and_then(|_| state.pop_element(kind)).map(drop)?,
            I::Stack(operation) => state.rearrange(operation)?,
            I::If(condition, target) => return state.test::<G>(condition).map(|()| Change::Branch(target)),
            I::Goto(target) => return Ok(Change::Exit(Some(target))),
            I::Jsr(_) | I::Ret(_) if !G::VERIFIES => return Err(Problem::ForbiddenInstruction(opcode).into()),
            I::Jsr(entry) => {
                require(!state.is_inside(entry), || Problem::RecursiveSubroutine)?;
                state.push(Type::return_address(entry));
                return Ok(Change::Subroutine(None));
            }
            I::Ret(local) => {
                return state
                    .local_if(local, |value| value.subroutine().is_some())
                    .map(|_| Change::Subroutine(Some(local)));
            }
            I::TableSwitch(_) | I::LookupSwitch(_) => return state.pop(Type::INT).map(|_| Change::Switch),
            I::Return(kind) => return self.leave(kind, state).map(|()| Change::Exit(None)),
            I::Throw => {
                let thrown = state.pop_if("object", |value| value.is_reference() && !value.is_array())?;
                return self.require_fit(thrown, Type::THROWABLE, Problem::NotThrowable).map(|()| Change::Exit(None));
            }
            I::GetStatic(index) | I::PutStatic(index) | I::GetField(index) | I::PutField(index) => {
                self.access_field(opcode, index, state)?
            }
            I::Invoke(kind, index) => return self.invoke(kind, index, state),
            I::InvokeDynamic(index) => return self.invoke(InvokeKind::Static, index, state),
            I::New(_) => {
                let object = Type::uninitialized(bci);
                require(!state.stack.contains(&object), || Problem::RepeatedNew)?;
                state.push(object);
                return Ok(Change::Allocate(object));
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
            I::MonitorEnter | I::MonitorExit => state.pop_identity::<G>()?,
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
