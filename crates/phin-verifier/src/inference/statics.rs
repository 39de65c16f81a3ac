//! The static constraints (JVMS 4.9.1). They hold for all of the code, reachable or not.

use phin_classfile::instruction::{InvokeKind, Kind};
use phin_classfile::{Bci, Decoded, Instruction, Local, Opcode, PoolIndex, Tag};

use super::{Goal, Inference};
use crate::code_map::{Mark, has_ascending_keys, has_zero_padding, trailing_operands};
use crate::constants::{Member, Role};
use crate::fault::{Halt, Step, require};
use crate::problem::Problem;
use crate::types::Type;

impl<'data, G: Goal> Inference<'_, '_, 'data, G> {
    pub(super) fn check_instructions(&mut self) -> Step {
        if let Err((bci, is_cut_short)) = self.buffers.code_map.scan(&self.code, |_| None) {
            let problem =
                if is_cut_short { Problem::TruncatedInstruction(bci) } else { Problem::IllegalInstruction(bci) };
            return Err(Box::<Halt>::from(problem).at(bci));
        }
        let mut bci = Bci(0);
        for decoded in self.code.instructions() {
            // The scan has measured every instruction, which leaves one way for decoding to fail.
            let decoded = decoded.map_err(|_| Problem::IllegalArrayType.into());
            bci = decoded
                .and_then(|decoded| self.check_operands(decoded).map(|()| decoded.next))
                .map_err(|halt| halt.at(bci))?;
        }
        Ok(())
    }

    fn check_operands(&mut self, decoded: Decoded<'data>) -> Step {
        use Instruction as I;
        match decoded.instruction {
            I::Load(kind, local) | I::Store(kind, local) => self.check_local(kind, local),
            I::Increment(local, _) => self.check_local(Kind::Int, local),
            I::Ret(local) => {
                self.buffers.code_map.set(decoded.bci, Mark::Frame);
                self.check_local(Kind::Reference, local)
            }
            I::Jsr(entry) => {
                self.buffers.code_map.set(decoded.bci, Mark::Frame);
                self.buffers.code_map.set(decoded.next, Mark::Frame);
                self.callers.entry(entry).or_default().push(decoded);
                self.check_target(entry, Problem::IllegalTarget)
            }
            I::If(_, target) | I::Goto(target) => self.check_target(target, Problem::IllegalTarget),
            I::TableSwitch(_) | I::LookupSwitch(_) => self.check_switch(decoded),
            I::Ldc(index) | I::Ldc2(index) => {
                let value = self.context.loadable_type(index, decoded.opcode == Opcode::LDC2_W)?;
                self.require_constant(index, value.is_some())
            }
            I::GetStatic(index) | I::PutStatic(index) => self.member_operand(index, Tag::Fieldref).map(drop),
            I::GetField(index) | I::PutField(index) => {
                let field = self.member_operand(index, Tag::Fieldref)?;
                self.context.is_protected(&field).map(drop)
            }
            I::Invoke(kind, index) => self.check_call(kind, index, decoded.bci),
            I::InvokeDynamic(_) => Err(Problem::DynamicTooEarly.into()),
            I::CheckCast(index) | I::InstanceOf(index) => self.class_operand(index).map(drop),
            I::New(index) => require(!self.class_operand(index)?.is_array(), || Problem::IllegalNew),
            I::NewReferenceArray(index) => {
                require(self.class_operand(index)?.array_of().is_some(), || Problem::ArrayTooDeep)
            }
            I::NewMultiArray(index, dimensions) => {
                require((1..=self.class_operand(index)?.dimensions()).contains(&dimensions), || {
                    Problem::IllegalDimension
                })
            }
            _ => Ok(()),
        }
    }

    fn check_local(&self, kind: Kind, local: Local) -> Step {
        require(usize::from(local) + kind.slots() <= self.code.max_locals.into(), || Problem::IllegalLocal)
    }

    fn check_target(&mut self, target: Bci, problem: Problem) -> Step {
        self.buffers.code_map.set(target, Mark::Frame);
        require(self.buffers.code_map.has(target, Mark::Start), || problem)
    }

    fn check_switch(&mut self, Decoded { bci, instruction, .. }: Decoded<'_>) -> Step {
        require(has_zero_padding(&self.code, bci), || Problem::NonzeroPadding)?;
        if let Instruction::LookupSwitch(switch) = instruction {
            require(has_ascending_keys(switch), || Problem::UnsortedSwitch)?;
        }
        let problems = std::iter::once(Problem::IllegalDefault).chain(std::iter::repeat(Problem::IllegalCase));
        instruction.targets().zip(problems).try_for_each(|(target, problem)| self.check_target(target, problem))
    }

    fn require_constant(&self, index: PoolIndex, fits: bool) -> Step {
        require(self.context.is_in_pool(index), || Problem::IllegalIndex)?;
        require(fits, || Problem::IllegalConstant)
    }

    fn class_operand(&mut self, index: PoolIndex) -> Step<Type> {
        self.require_constant(index, self.context.pool.is(index, Tag::Class))?;
        self.context.class_type(index)
    }

    fn member_operand(&mut self, index: PoolIndex, tag: Tag) -> Step<Member> {
        self.require_constant(index, self.context.pool.is(index, tag))?;
        self.context.member(index)
    }

    fn check_call(&mut self, kind: InvokeKind, index: PoolIndex, bci: Bci) -> Step {
        let tag = if kind == InvokeKind::Interface { Tag::InterfaceMethodref } else { Tag::Methodref };
        let method = self.member_operand(index, tag)?;
        match method.role {
            Role::Constructor => require(kind == InvokeKind::Special, || Problem::ConstructorNotSpecial)?,
            Role::ClassInitializer => return Err(Problem::InternalMethod.into()),
            Role::Ordinary if kind == InvokeKind::Special => {
                let is_inherited = method.class == self.context.this || self.context.is_superclass(method.class);
                require(is_inherited, || Problem::IllegalSpecial)?;
            }
            Role::Ordinary => {}
        }
        match kind {
            InvokeKind::Static => Ok(()),
            InvokeKind::Virtual | InvokeKind::Special => self.context.is_protected(&method).map(drop),
            InvokeKind::Interface => {
                let (count, padding) = trailing_operands(&self.code, bci);
                require(count == method.signature.argument_slots() + 1, || Problem::InconsistentCount)?;
                require(padding == 0, || Problem::InterfacePadding)
            }
        }
    }

    pub(super) fn read_handlers(&mut self) -> Step {
        require(!G::VERIFIES || self.code.handlers.is_empty() || self.code.max_stack > 0, || Problem::StackTooLarge)?;
        for row in self.code.handlers.iter().rev() {
            let map = &mut self.buffers.code_map;
            require(map.has(row.start, Mark::Start) && map.is_boundary(row.end), || Problem::IllegalHandler("range"))?;
            require((row.handler > Bci(0) || !G::VERIFIES) && map.has(row.handler, Mark::Start), || {
                Problem::IllegalHandler("handler")
            })?;
            map.set(row.start, Mark::Guarded);
            map.set(row.handler, Mark::Frame);
            let caught = row.catch_type.map_or(Ok(Type::THROWABLE), |class| self.context.class_type(class))?;
            self.require_fit(caught, Type::THROWABLE, Problem::IllegalCatchType)?;
            self.buffers.handlers.push((row, caught));
        }
        Ok(())
    }
}
