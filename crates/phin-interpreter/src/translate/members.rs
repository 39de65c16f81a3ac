//! Instructions on fields, objects, arrays and the constant pool.

use phin_classfile::instruction::{ArrayKind, Kind};
use phin_classfile::{BaseType, Constant, FieldType, PoolIndex};
use phin_heap::Ref;

use super::Walk;
use super::facts::{Fact, Place};
use super::stack::Value;
use crate::attachments::profile;
use crate::ir::{Form, Inst, Op, Var};
use crate::types::TypeInfo;
use crate::{Action, Constancy, Field, constants};

impl Walk<'_, '_> {
    /// What this instruction has been linked to, if the translation may rely on it.
    pub(super) fn linked(&self) -> Option<Action> {
        let action = self.is_optimizing().then(|| profile(self.method).action_at(self.bci()))??;
        action.is_ready_in(self.output.body.scopes[0].method).then_some(action)
    }

    fn symbolic(&self, form: Form) -> Op {
        self.linked().map_or(Op::Unlinked(form), Op::Linked)
    }

    pub(super) fn push_object(&mut self, object: Ref, is_stable_array: bool) {
        let place = if object.is_null() { Place::Constant(0) } else { Place::Object { object, is_stable_array } };
        self.push(Value { kind: Kind::Reference, place });
    }

    pub(super) fn load_constant(&mut self, index: PoolIndex) {
        let pool = self.method.holder().pool();
        let kind = match pool.get(index) {
            Ok(Constant::Integer(value)) => return self.push_constant(Kind::Int, value as u64),
            Ok(Constant::Float(value)) => return self.push_constant(Kind::Float, value.to_bits().into()),
            Ok(Constant::Long(value)) => return self.push_constant(Kind::Long, value as u64),
            Ok(Constant::Double(value)) => return self.push_constant(Kind::Double, value.to_bits()),
            Ok(Constant::Dynamic { .. }) => {
                let declared = pool.dynamic(index).ok().and_then(|constant| FieldType::parse(constant.descriptor));
                declared.expect("a checked constant has a type").kind()
            }
            _ => Kind::Reference,
        };
        match self.linked() {
            Some(Action::Constant(bits)) => self.push_constant(kind, bits),
            Some(Action::LoadCell(cell)) => self.push_object(cell.get(), false),
            _ => _ = self.produce(Op::Unlinked(Form::Long), kind, []),
        }
    }

    fn field_kind(&self, index: PoolIndex) -> Kind {
        let field = self.method.holder().pool().member_ref(index).expect("verified code names a field");
        match field.descriptor.as_bytes()[0] {
            b'L' | b'[' => Kind::Reference,
            b'J' => Kind::Long,
            b'D' => Kind::Double,
            b'F' => Kind::Float,
            _ => Kind::Int,
        }
    }

    /// The value that `read` finds in `field`, if it is there to stay.
    fn settled_value(&self, field: Field, kind: Kind, read: impl FnOnce() -> Option<u64>) -> Option<Value> {
        let constancy = self.output.machine.runtime.constancy(field);
        let bits = (constancy != Constancy::Mutable).then(read)??;
        let place = match (bits, kind) {
            (0, _) if constancy == Constancy::Stable => return None,
            (1.., Kind::Reference) => {
                Place::Object { object: Ref(bits as u32), is_stable_array: constancy == Constancy::Stable }
            }
            _ => Place::Constant(bits),
        };
        Some(Value { kind, place })
    }

    pub(super) fn get_static(&mut self, index: PoolIndex) {
        let (op, kind) = (self.symbolic(Form::Long), self.field_kind(index));
        if let Op::Linked(Action::GetStatic(field)) = op
            && field.holder().is_initialized()
            && let Some(value) = self.settled_value(field, kind, || Some(constants::static_field(field)))
        {
            return self.push(value);
        }
        self.produce(op, kind, []);
    }

    pub(super) fn put_static(&mut self) {
        self.consume::<1>(self.symbolic(Form::Long));
    }

    pub(super) fn get_field(&mut self, index: PoolIndex) {
        let (op, kind) = (self.symbolic(Form::Short), self.field_kind(index));
        if let (Op::Linked(Action::GetField(field)), Place::Object { object, .. }) = (&op, self.peek(0).place)
            && let Some(value) = self.settled_value(*field, kind, || constants::instance_field(object, *field))
        {
            self.pop();
            return self.push(value);
        }
        let object = self.pop_input();
        let declared = if let Op::Linked(Action::GetField(field)) = op { field.base_type() } else { None };
        self.access(op, object, |walk, op| _ = walk.produce(op, kind, [object]));
        declared.into_iter().for_each(|declared| self.note_fits(declared));
    }

    pub(super) fn put_field(&mut self) {
        let inputs = self.pop_inputs::<2>();
        self.access(self.symbolic(Form::Short), inputs[0], |walk, op| walk.emit(op, None, inputs));
    }

    /// A linked field access right after an inlined call's null check makes that check in its place, and throws as it.
    fn access(&mut self, op: Op, object: Var, emit: impl FnOnce(&mut Self, Op)) {
        let is_check = |last: &mut Inst| matches!(last.op, Op::NullCheck) && last.inputs[0] == object;
        let check = matches!(op, Op::Linked(_)).then(|| self.output.body.insts.pop_if(is_check)).flatten();
        let origin = self.origin;
        self.origin = check.map_or(origin, |check| check.origin);
        self.note_not_null(Place::Reg(object.reg));
        emit(self, op);
        self.origin = origin;
    }

    pub(super) fn note_not_null(&mut self, place: Place) {
        if let Place::Reg(reg) = place
            && self.is_optimizing()
            && !self.is_not_null(place)
        {
            self.output.facts.learn(reg, Fact::NotNull);
        }
    }

    pub(super) fn new_instance(&mut self) {
        self.allocate(self.symbolic(Form::Short), []);
    }

    pub(super) fn new_array(&mut self) {
        let length = self.pop_inputs::<1>();
        self.allocate(self.symbolic(Form::Short), length);
    }

    pub(super) fn new_multi_array(&mut self, dimensions: u8) {
        let lengths = self.pop_arguments(dimensions.into());
        self.allocate(self.symbolic(Form::Call), lengths);
    }

    fn allocate(&mut self, op: Op, inputs: impl AsRef<[Var]>) {
        let class = if let Op::Linked(Action::New(class) | Action::NewArray(class)) = op { Some(class) } else { None };
        let reg = self.produce(op, Kind::Reference, inputs);
        if let Some(class) = class {
            self.output.facts.learn(reg, Fact::Exactly(class));
        }
    }

    pub(super) fn array_length(&mut self) {
        if let Place::Object { object, .. } = self.peek(0).place
            && let Some(length) = constants::array_length(object)
        {
            self.pop();
            return self.push_constant(Kind::Int, length.into());
        }
        let array = self.pop_input();
        self.produce(Op::ArrayLength, Kind::Int, [array]);
    }

    pub(super) fn array_load(&mut self, kind: ArrayKind) {
        if let (Place::Object { object, is_stable_array: true }, Some(index)) =
            (self.peek(1).place, self.peek(0).constant())
            && let Some(element) = constants::reference_element(object, index as u32).filter(|it| !it.is_null())
        {
            self.pop();
            self.pop();
            return self.push_object(element, true);
        }
        let inputs = self.pop_inputs::<2>();
        self.produce(Op::ArrayLoad(kind), kind.kind(), inputs);
        match kind {
            ArrayKind::Byte => self.note_fits(BaseType::Byte),
            ArrayKind::Char => self.note_fits(BaseType::Char),
            _ => {}
        }
    }

    pub(super) fn check_cast(&mut self) {
        let (op, value) = (self.symbolic(Form::Short), self.peek(0));
        let is_sure = match op {
            Op::Linked(Action::CheckCast(class)) => {
                class.superclass().is_none() && !class.is_interface()
                    || self.is_known_instance(value, class) == Some(true)
            }
            _ => false,
        };
        if !is_sure && value.constant().is_none() {
            let entry = self.stack.last().copied().flatten();
            let input = self.pop_input();
            self.emit(op, None, [input]);
            self.stack.push(entry);
        }
    }

    pub(super) fn instance_of(&mut self, action: Option<Action>) {
        let known = match action {
            Some(Action::InstanceOf(class)) => self.is_known_instance(self.peek(0), class),
            _ => None,
        };
        if let Some(is_instance) = known {
            self.pop();
            return self.push_constant(Kind::Int, is_instance.into());
        }
        let input = self.pop_input();
        self.produce(action.map_or(Op::Unlinked(Form::Short), Op::Linked), Kind::Int, [input]);
        self.note_fits(BaseType::Boolean);
    }

    fn is_known_instance(&self, value: Value, class: crate::Class) -> Option<bool> {
        self.exact_class(value.place).map(|exact| TypeInfo::of_class(exact).is_subtype_of(class))
    }
}
