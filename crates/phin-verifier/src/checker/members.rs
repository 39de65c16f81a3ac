//! The type rules of field access and invocation (JVMS 4.10.1.9), with the protected check (JVMS 4.10.1.8).

use phin_classfile::instruction::InvokeKind;
use phin_classfile::{Bci, Opcode, PoolIndex, Tag};

use super::Checker;
use crate::code_map::trailing_operands;
use crate::constants::{Member, Role, Signature};
use crate::fault::{Step, require};
use crate::problem::Problem;
use crate::types::Type;

impl Checker<'_, '_, '_> {
    pub(super) fn access_field(&mut self, opcode: Opcode, index: PoolIndex) -> Step {
        self.require_constant(index, Tag::Fieldref)?;
        let field = self.context.member(index)?;
        let value = field.field_type();
        match opcode {
            Opcode::GETSTATIC => self.push(value),
            Opcode::PUTSTATIC => self.pop(value).map(drop),
            _ if field.class.is_array() => Err(Problem::FieldOfArray(index).into()),
            Opcode::GETFIELD => {
                let receiver = self.pop_slot(field.class)?;
                self.check_protected(&field, receiver, opcode)?;
                self.push(value)
            }
            _ => {
                self.pop(value)?;
                let receiver = self.pop_any()?;
                if self.context.sets_own_field(receiver, &field)? {
                    return Ok(());
                }
                self.require_assignable(receiver, field.class, || Problem::OperandTypeIn(opcode))?;
                self.check_protected(&field, receiver, opcode)
            }
        }
    }

    #[inline(always)]
    fn check_protected(&mut self, member: &Member, receiver: Type, opcode: Opcode) -> Step {
        if receiver == self.context.this
            || !self.context.is_protected(member)?
            || opcode == Opcode::INVOKEVIRTUAL && self.context.clones_array(receiver, member)?
        {
            return Ok(());
        }
        self.require_own_kind(receiver, Problem::ProtectedAccess(opcode))
    }

    fn require_own_kind(&mut self, receiver: Type, problem: Problem) -> Step {
        match self.context.reaches_protected(receiver)? {
            true => Ok(()),
            false => Err(self.context.mismatch(problem, receiver, self.context.this)),
        }
    }

    #[inline(always)]
    fn pop_arguments(&mut self, signature: Signature) -> Step {
        for position in (0..signature.argument_slots()).rev() {
            self.pop_slot(self.context.tables.constants.arguments(signature)[position])?;
        }
        Ok(())
    }

    #[inline(always)]
    fn push_result(&mut self, signature: Signature) -> Step {
        signature.result().map_or(Ok(()), |result| self.push(result))
    }

    pub(super) fn invoke_dynamic(&mut self, index: PoolIndex, bci: Bci) -> Step {
        self.require_constant(index, Tag::InvokeDynamic)?;
        let site = self.context.member(index)?;
        require(trailing_operands(&self.code, bci) == (0, 0), || Problem::DynamicPadding)?;
        require(site.role == Role::Ordinary, || Problem::InternalMethod)?;
        self.pop_arguments(site.signature)?;
        self.push_result(site.signature)
    }

    pub(super) fn invoke(&mut self, kind: InvokeKind, index: PoolIndex, bci: Bci) -> Step {
        let may_be_interface = match kind {
            InvokeKind::Virtual => false,
            InvokeKind::Interface => true,
            InvokeKind::Special | InvokeKind::Static => {
                self.context.class.version().since(8) && self.context.pool.is(index, Tag::InterfaceMethodref)
            }
        };
        self.require_constant(index, if may_be_interface { Tag::InterfaceMethodref } else { Tag::Methodref })?;
        let method = self.context.member(index)?;
        if kind == InvokeKind::Interface {
            let (count, padding) = trailing_operands(&self.code, bci);
            require(count == method.signature.argument_slots() + 1, || Problem::InterfaceCount)?;
            require(padding == 0, || Problem::InterfacePadding)?;
        }
        match (method.role, kind) {
            (Role::Constructor, InvokeKind::Special) => return self.construct(&method, bci),
            (Role::Ordinary, InvokeKind::Special) => self.check_special_target(&method)?,
            (Role::Ordinary, _) => {}
            _ => return Err(Problem::InternalMethod.into()),
        }
        self.pop_arguments(method.signature)?;
        match kind {
            InvokeKind::Static => {}
            InvokeKind::Special => self.pop_slot(self.context.this).map(drop)?,
            InvokeKind::Interface => self.pop_slot(method.class).map(drop)?,
            InvokeKind::Virtual => {
                let receiver = self.pop_slot(method.class)?;
                self.check_protected(&method, receiver, Opcode::INVOKEVIRTUAL)?;
            }
        }
        self.push_result(method.signature)
    }

    /// `invokespecial` may name the current class, a direct superinterface or a superclass (JVMS 4.9.2).
    fn check_special_target(&mut self, method: &Member) -> Step {
        let context = &mut *self.context;
        if method.class == context.this || Some(method.class) == context.superclass {
            return Ok(());
        }
        context.budget.spend(context.class.interfaces().len())?;
        for interface in context.class.interfaces() {
            if context.class_type(interface)? == method.class {
                return Ok(());
            }
        }
        require(context.is_assignable(context.this, method.class)?, || Problem::SpecialOfUnrelated)?;
        // Before 25, HotSpot believed the constant's tag, and left an interface behind a `Methodref` to resolution.
        if context.release.0 < 25 {
            return require(context.pool.is(method.index, Tag::Methodref), || Problem::SpecialOfIndirectInterface);
        }
        if method.class == Type::OBJECT {
            return Ok(());
        }
        let class = context.load(method.class.element())?;
        require(!context.classes.is_interface(class), || Problem::SpecialOfOtherInterface)
    }

    fn construct(&mut self, constructor: &Member, bci: Bci) -> Step {
        self.pop_arguments(constructor.signature)?;
        let (object, class) = (self.pop_reference()?, constructor.class);
        if let Some(new) = object.made_at() {
            let index = self.code.instruction_at(new)?.instruction.pool_index().unwrap_or_default();
            require(self.class_operand(index)? == class, || Problem::ConstructorOfOtherClass)?;
            if self.context.is_protected(constructor)? {
                self.require_own_kind(class, Problem::ProtectedConstructor)?;
            }
            self.check_handlers(bci)?;
            self.initialize(object, class)?;
        } else {
            require(object == Type::UNINITIALIZED_THIS, || Problem::AlreadyInitialized)?;
            let is_own_or_super = class == self.context.this || Some(class) == self.context.superclass;
            require(is_own_or_super, || Problem::ConstructorOfUnrelated)?;
            // A handler may be entered on either side of the call, and must not take `this` for initialized.
            self.this_uninitialized = true;
            self.handlers_checked = false;
            self.check_handlers(bci)?;
            self.initialize(object, self.context.this)?;
            self.check_handlers(bci)?;
            self.this_uninitialized = false;
        }
        require(constructor.signature.result().is_none(), || Problem::ConstructorResult)
    }
}
