//! The type rules of instructions (JVMS 4.10.1.9), apart from those that use fields and methods.

use phin_classfile::instruction::{ArrayKind, Condition, Kind};
use phin_classfile::{Bci, Decoded, Instruction, Opcode, PoolIndex, Tag};

use super::Checker;
use crate::code_map::{has_ascending_keys, has_zero_padding};
use crate::effects::{Effect, arithmetic};
use crate::fault::{Halt, Step, require};
use crate::problem::Problem;
use crate::types::Type;

impl Checker<'_, '_, '_> {
    /// Applies an instruction to the current frame and checks its handlers. Tells whether the next one follows it.
    #[inline(always)]
    pub(super) fn execute(&mut self, decoded: Decoded<'_>) -> Step<bool> {
        use Instruction as I;
        let Decoded { bci, opcode, instruction, .. } = decoded;
        let mut falls_through = true;
        match instruction {
            I::Load(kind, local) => self.push(self.local(kind, local)?)?,
            I::Store(kind, local) => {
                // An exception leaves a store undone, so its handlers see the locals from before it.
                self.check_handlers(bci)?;
                return self.store(kind, local).map(|()| true);
            }
            I::Increment(local, _) => self.local(Kind::Int, local).map(drop)?,
            I::Ldc(index) => self.load_constant(index, false)?,
            I::Ldc2(index) => self.load_constant(index, true)?,
            I::ArrayLoad(kind) => self.array_load(kind, opcode)?,
            I::ArrayStore(kind) => {
                self.pop_operand(Type::of(kind.kind())).and_then(|_| self.pop_element(kind, opcode)).map(drop)?
            }
            I::Stack(operation) => self.rearrange(operation, opcode)?,
            I::If(condition, target) => {
                self.test(condition)?;
                self.jump(bci, target)?;
            }
            I::Goto(_) | I::TableSwitch(_) | I::LookupSwitch(_) | I::Return(_) | I::Throw => {
                match instruction {
                    I::Goto(target) => self.jump(bci, target)?,
                    I::Return(kind) => self.leave(kind)?,
                    I::Throw => self.pop_slot(Type::THROWABLE).map(drop)?,
                    _ => self.switch(bci)?,
                }
                falls_through = false;
            }
            I::Ret(_) if opcode == Opcode::WIDE => return Err(Problem::WideRet.into()),
            I::Jsr(_) | I::Ret(_) => return Err(Problem::ForbiddenInstruction(opcode).into()),
            I::GetStatic(index) | I::PutStatic(index) | I::GetField(index) | I::PutField(index) => {
                self.access_field(opcode, index)?
            }
            I::Invoke(kind, index) => self.invoke(kind, index, bci)?,
            I::InvokeDynamic(index) => self.invoke_dynamic(index, bci)?,
            I::New(index) => {
                require(!self.class_operand(index)?.is_array(), || Problem::NewOfArray)?;
                self.push(Type::uninitialized(bci))?;
            }
            I::NewArray(element) => self.make_array(Type::primitive_array(element), 1)?,
            I::NewReferenceArray(index) => self.make_reference_array(index)?,
            I::NewMultiArray(index, dimensions) => self.make_multi_array(index, dimensions)?,
            I::ArrayLength => {
                let array = self.pop_reference()?;
                require(array.is_array() || array == Type::NULL, || Problem::OperandTypeIn(opcode))?;
                self.push(Type::INT)?;
            }
            I::CheckCast(index) | I::InstanceOf(index) => {
                let class = self.class_operand(index)?;
                self.pop_slot(Type::OBJECT)?;
                self.push(if opcode == Opcode::CHECKCAST { class } else { Type::INT })?;
            }
            I::MonitorEnter | I::MonitorExit => self.pop_reference().map(drop)?,
            _ => self.compute(arithmetic(instruction).ok_or(Problem::ForbiddenInstruction(opcode))?)?,
        }
        self.check_handlers(bci).map(|()| falls_through)
    }

    #[inline(always)]
    fn compute(&mut self, Effect { pops: [first, second], pushes }: Effect) -> Step {
        first.map(|operand| self.pop_operand(operand)).transpose()?;
        second.map(|operand| self.pop_operand(operand)).transpose()?;
        pushes.map_or(Ok(()), |result| self.push(result))
    }

    #[inline]
    fn test(&mut self, condition: Condition) -> Step {
        let (kind, count) = crate::effects::tested(condition);
        (0..count).try_for_each(|_| self.pop_kind(kind).map(drop))
    }

    /// The fault of an instruction that cannot take the constant at `index`.
    #[cold]
    pub(super) fn wrong_constant(&self, index: PoolIndex) -> Box<Halt> {
        if self.context.is_in_pool(index) { Problem::ConstantKind(index) } else { Problem::ConstantIndex(index) }.into()
    }

    #[inline(always)]
    pub(super) fn require_constant(&self, index: PoolIndex, tag: Tag) -> Step {
        if self.context.pool.is(index, tag) { Ok(()) } else { Err(self.wrong_constant(index)) }
    }

    #[inline]
    pub(super) fn class_operand(&mut self, index: PoolIndex) -> Step<Type> {
        self.require_constant(index, Tag::Class)?;
        self.context.class_type(index)
    }

    fn load_constant(&mut self, index: PoolIndex, is_wide: bool) -> Step {
        let value = self.context.loadable_type(index, is_wide)?.ok_or_else(|| self.wrong_constant(index))?;
        self.push(value)
    }

    /// Pops an index and an array of that kind, and gives the array.
    #[inline]
    fn pop_element(&mut self, kind: ArrayKind, opcode: Opcode) -> Step<Type> {
        self.pop_slot(Type::INT)?;
        let array = self.pop_reference()?;
        require(array.is_array_of(kind), || Problem::OperandTypeIn(opcode)).map(|()| array)
    }

    fn array_load(&mut self, kind: ArrayKind, opcode: Opcode) -> Step {
        let array = self.pop_element(kind, opcode)?;
        self.push(array.loaded_as(kind))
    }

    fn make_array(&mut self, array: Type, dimensions: u8) -> Step {
        (0..dimensions).try_for_each(|_| self.pop_slot(Type::INT).map(drop))?;
        self.push(array)
    }

    fn make_reference_array(&mut self, index: PoolIndex) -> Step {
        let component = self.class_operand(index)?;
        self.pop_slot(Type::INT)?;
        self.push(component.array_of().ok_or(Problem::TooManyDimensions)?)
    }

    fn make_multi_array(&mut self, index: PoolIndex, dimensions: u8) -> Step {
        let array = self.class_operand(index)?;
        require(array.is_array(), || Problem::MultiArrayOfClass)?;
        require((1..=array.dimensions()).contains(&dimensions), || Problem::MultiArrayDimensions(dimensions))?;
        self.make_array(array, dimensions)
    }

    /// Decodes the switch again, which keeps its operands out of the common path's registers.
    #[inline(never)]
    fn switch(&mut self, bci: Bci) -> Step {
        let Decoded { instruction, next, .. } = self.code.instruction_at(bci)?;
        require(self.context.class.version().since(7) || has_zero_padding(&self.code, bci), || Problem::SwitchPadding)?;
        self.pop_slot(Type::INT)?;
        if let Instruction::LookupSwitch(switch) = instruction {
            // HotSpot cannot measure a switch without cases that ends the code.
            let is_measurable = switch.cases().len() > 0 || usize::from(next) < self.code.bytes.len();
            require(is_measurable, || Problem::UndecodableInstruction)?;
            require(has_ascending_keys(switch), || Problem::SwitchOrder)?;
        }
        instruction.targets().try_for_each(|target| self.jump(bci, target))
    }

    fn leave(&mut self, kind: Option<Kind>) -> Step {
        let Some(kind) = kind else {
            require(self.result.is_none(), || Problem::MissingResult)?;
            return require(!(self.is_constructor && self.this_uninitialized), || Problem::ReturnsUninitialized);
        };
        let value = if kind == Kind::Reference { self.pop_reference()? } else { self.pop(Type::of(kind))? };
        self.require_assignable(value, self.result.ok_or(Problem::UnexpectedResult)?, || Problem::ResultType)
    }
}
