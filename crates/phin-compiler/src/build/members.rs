//! Instructions on fields, arrays, new objects and types.

use phin_classfile::instruction::{ArrayKind, Kind};
use phin_classfile::{BaseType, Decoded, FieldType, Instruction};
use phin_interpreter::{Action, Class, Constancy, Event, Field};
use phin_ir::operators::{Binary, Unary};
use phin_ir::{Access, Location, Op, Order, Reason, Relation, Routine, Stored, Value};

use super::{Builder, Step};
use crate::optimize::Known;

/// A method is no longer compiled for one value of a field that seldom changes once it has had so many versions.
const MAX_GUESSING_VERSION: u8 = 12;
/// The share of tested references that is taken to be null.
const NULLS: f32 = 0.1;

impl Builder<'_> {
    /// What the current instruction is linked to, with its class initialized. The path ends if it has never run.
    pub(super) fn action(&mut self) -> Step<Action> {
        let Some((action, is_ready)) = self.action_if_linked() else { return self.exit(Reason::Unreached) };
        if !is_ready {
            self.call_routine(Routine::Initialize, &[], None)?;
        }
        Ok(action)
    }

    fn action_if_linked(&mut self) -> Option<(Action, bool)> {
        let (method, bci) = (self.scope().id, self.scope().bci);
        self.scope().analysis.observed.action(bci)?;
        self.editor.classes.action(self.thread, method, bci)
    }

    pub(super) fn field_access(&mut self, field: Field) -> (Access, Constancy) {
        let constancy = self.thread.machine().runtime().constancy(field);
        let order = match constancy {
            _ if field.is_volatile() => Order::Volatile,
            Constancy::Final | Constancy::Stable if field.is_final() && !field.is_static() => Order::Final,
            Constancy::Watched | Constancy::Seldom => Order::Opaque,
            _ => Order::Plain,
        };
        let location = Location::Field(self.editor.classes.add_field(self.thread, field));
        (Access { location, stored: Stored::of(field.base_type()), order }, constancy)
    }

    pub(super) fn access_field(&mut self) -> Step {
        let (field, is_store) = match self.action()? {
            Action::GetField(field) | Action::GetStatic(field) => (field, false),
            Action::PutField(field) | Action::PutStatic(field) => (field, true),
            other => unreachable!("a field's instruction is not linked to {other:?}"),
        };
        let holder = if field.is_static() { self.mirror(field.holder()) } else { self.peek(is_store.into()) };
        self.check_not_null(holder)?;
        let (operands, (access, constancy)) =
            (usize::from(is_store) + usize::from(!field.is_static()), self.field_access(field));
        if !is_store {
            let value = self.load_field(holder, field, access, constancy)?;
            self.replace(operands, value);
            return Ok(());
        }
        let is_boolean = field.base_type() == Some(BaseType::Boolean);
        let value = if is_boolean { self.editor.unary(Unary::IntToBoolean, self.peek(0)) } else { self.peek(0) };
        self.effect(Op::Store(access), None, &[holder, value]);
        self.replace(operands, None);
        Ok(())
    }

    fn load_field(&mut self, holder: Value, field: Field, access: Access, constancy: Constancy) -> Step<Value> {
        let may_guess = constancy != Constancy::Seldom || self.request.version < MAX_GUESSING_VERSION;
        let settled = may_guess.then(|| self.settled_field(holder, field, constancy)).flatten();
        if let Some(value) = settled.filter(|_| constancy != Constancy::Seldom) {
            return Ok(value);
        }
        let nodes = self.editor.graph.nodes.len();
        let value = self.editor.compute(Op::Load(access), access.stored.kind(), &[holder]);
        if let Some(expected) = settled {
            let is_same = self.editor.test(Relation::Equal, value, expected);
            return self.guard(is_same, true, Reason::Changed).map(|()| expected);
        }
        if let Some(declared) = FieldType::parse(field.descriptor()).filter(|_| value.index() >= nodes) {
            self.declare_class(value, declared, field.holder());
        }
        Ok(value)
    }

    fn check_index(&mut self, array: Value, index: Value) -> Step {
        self.check_not_null(array)?;
        let length = self.editor.compute(Op::Length, Kind::Int, &[array]);
        let is_inside = self.editor.test(Relation::Below, index, length);
        self.check(is_inside, true, Routine::ArrayIndex, &[array, index])
    }

    pub(super) fn load_element(&mut self, kind: ArrayKind) -> Step {
        let (array, index, stored) = (self.peek(1), self.peek(0), Stored::of_element(kind));
        self.check_index(array, index)?;
        let load = Op::Load(Access { location: Location::Element, stored, order: Order::Plain });
        let value = self
            .settled_element(array, index, stored)
            .unwrap_or_else(|| self.editor.compute(load, stored.kind(), &[array, index]));
        self.replace(2, value);
        Ok(())
    }

    pub(super) fn store_element(&mut self, kind: ArrayKind) -> Step {
        let (array, index, mut value, stored) = (self.peek(2), self.peek(1), self.peek(0), Stored::of_element(kind));
        self.check_index(array, index)?;
        let class = self.editor.known(array).class.map(|class| self.editor.classes.class(class));
        match (kind, class.and_then(Class::component).and_then(Class::base_type)) {
            (ArrayKind::Byte, Some(BaseType::Byte)) => {}
            (ArrayKind::Byte, Some(_)) => value = self.editor.unary(Unary::IntToBoolean, value),
            (ArrayKind::Byte, None) if self.editor.unary(Unary::IntToBoolean, value) != value => {
                let mask = self.editor.compute(Op::ByteMask, Kind::Int, &[array]);
                value = self.editor.binary(Binary::AndInt, value, mask);
            }
            (ArrayKind::Reference, _) => self.check_store(array, class, value)?,
            _ => {}
        }
        self.effect(
            Op::Store(Access { location: Location::Element, stored, order: Order::Plain }),
            None,
            &[array, index, value],
        );
        self.replace(3, None);
        Ok(())
    }

    /// Most arrays are of their declared class, and that is one test for all stores into one array.
    fn check_store(&mut self, array: Value, declared: Option<Class>, value: Value) -> Step {
        let declared = declared.filter(|class| class.is_array());
        if let Some(class) = declared.filter(|_| self.editor.graph.bits(value).is_none())
            && !self.assume_final(class)
            && !self.has_seen(Event::Changed)
            && let Some(component) = class.component().map(|component| self.class_id(component))
            && self.editor.is_instance(value, component) == Some(true)
        {
            let is_declared = self.has_class(array, class);
            if self.editor.decide(is_declared) != Some(false) {
                self.guard(is_declared, true, Reason::Changed)?;
            }
        }
        let can_hold = self.editor.compute(Op::CanHold, Kind::Int, &[array, value]);
        self.check(can_hold, true, Routine::ArrayStore, &[value])
    }

    /// `dimensions` is the operand of `multianewarray`.
    pub(super) fn allocate(&mut self, dimensions: u8) -> Step {
        let (operands, object) = match self.action()? {
            Action::New(class) => (0, self.new_object(class, None)),
            Action::NewArray(class) => (1, self.new_object(class, Some(self.peek(0)))),
            Action::NewMultiArray(class) => {
                let lengths = &self.frame.stack[self.frame.stack.len() - usize::from(dimensions)..];
                let inputs = [&[self.editor.int(dimensions.into())], lengths].concat();
                let (array, class) =
                    (self.call_routine(Routine::NewMultiArray, &inputs, Some(Kind::Reference))?, self.class_id(class));
                self.editor.declare(array, Known::exactly(class));
                (dimensions.into(), array)
            }
            other => unreachable!("an allocation is not linked to {other:?}"),
        };
        self.replace(operands, object);
        Ok(())
    }

    /// An array of that length, or else an instance.
    pub(super) fn new_object(&mut self, class: Class, length: Option<Value>) -> Value {
        let (class, state) = (self.class_id(class), self.own_state());
        let op = if length.is_some() { Op::NewArray(class) } else { Op::New(class) };
        self.editor.add(op, Some(Kind::Reference), length.as_slice(), Some(state))
    }

    /// Whether `object`, which is not null, is an instance of `class`.
    pub(super) fn is_instance(&mut self, object: Value, class: Class) -> Value {
        let id = self.class_id(class);
        if self.editor.is_instance(object, id).is_none() {
            self.assume_final(class);
        }
        self.editor.compute(Op::IsInstance(id), Kind::Int, &[object])
    }

    /// `checkcast` or `instanceof`.
    pub(super) fn test_type(&mut self, instruction: Instruction<'_>, following: Option<Decoded<'static>>) -> Step {
        let (object, is_cast) = (self.peek(0), matches!(instruction, Instruction::CheckCast(_)));
        let Some((Action::CheckCast(class) | Action::InstanceOf(class), _)) = self.action_if_linked() else {
            // It has met nothing but null.
            let is_null = self.editor.is_zero(object);
            self.guard(is_null, true, Reason::Unreached)?;
            let result = self.editor.bits(if is_cast { Kind::Reference } else { Kind::Int }, 0);
            self.replace(1, result);
            return Ok(());
        };
        if is_cast { self.cast(object, class) } else { self.instance_of(object, class, 1, following) }
    }

    /// Takes `object` not to be null, unless the current instruction has met null.
    fn expect_object(&mut self, object: Value) -> Step<Value> {
        let is_null = self.editor.is_zero(object);
        if !self.has_seen(Event::MetNull) && !self.is_cautious() && self.editor.decide(is_null).is_none() {
            self.guard(is_null, false, Reason::Unreached)?;
        }
        Ok(is_null)
    }

    fn cast(&mut self, object: Value, class: Class) -> Step {
        let id = self.class_id(class);
        if self.editor.is_instance(object, id) == Some(true) {
            return Ok(());
        }
        let is_null = self.expect_object(object)?;
        let [null, other] = self.fork(is_null, true, NULLS);
        let passed = self.resume(other).and_then(|()| {
            let (is_instance, shape) =
                (self.is_instance(object, class), self.editor.constant(Op::Shape(id), Kind::Int));
            self.check(is_instance, true, Routine::ClassCast, &[object, shape]).map(|()| self.suspend())
        });
        // After the merge, the cast value is a parameter, so that nothing which relies on its class can move before it.
        let null = null.map(|mut edge| {
            *edge.frame.stack.last_mut().expect("the object is there") = self.editor.bits(Kind::Reference, 0);
            edge
        });
        self.merge(null.into_iter().chain(passed.ok()).collect())?;
        self.editor.assert(self.peek(0), Known::instance(id));
        Ok(())
    }

    /// Ends an instruction that takes `operands` values and gives whether `object` is an instance of `class`.
    pub(super) fn instance_of(
        &mut self,
        object: Value,
        class: Class,
        operands: usize,
        following: Option<Decoded<'static>>,
    ) -> Step {
        let is_null = if operands == 1 { self.expect_object(object)? } else { self.editor.is_zero(object) };
        let mut edges = Vec::new();
        for (side, is_null) in self.fork(is_null, true, NULLS).into_iter().zip([true, false]) {
            if self.resume(side).is_ok() {
                let result = if is_null { self.editor.int(0) } else { self.is_instance(object, class) };
                self.replace(operands, result);
                edges.push(self.suspend());
            }
        }
        self.merge_before(edges, following)
    }
}
