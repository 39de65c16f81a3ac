//! The invocation instructions: finding the one method that a call reaches, and methods whose meaning is known.

use phin_classfile::instruction::{InvokeKind, Kind};
use phin_classfile::{FieldType, MethodDescriptor, Mutf8, PoolIndex};
use smallvec::SmallVec;

use super::Walk;
use super::blocks::Flow;
use super::facts::Place;
use super::stack::Value;
use crate::ir::{Form, Op, Var};
use crate::link::Receivers;
use crate::types::TypeInfo;
use crate::{Action, Intrinsic, MemberCall, Method, Target, VirtualCall, constants};

/// A call whose arguments are on the stack.
#[derive(Clone, Copy)]
pub(super) struct Call {
    /// Counting the receiver.
    pub arguments: usize,
    pub result: Option<Kind>,
    pub declared_result: Option<FieldType<'static>>,
}

impl Call {
    fn new(descriptor: Mutf8<'static>, has_receiver: bool) -> Self {
        let descriptor = MethodDescriptor::parse(descriptor).expect("verified code has well-formed descriptors");
        let arguments = descriptor.parameters().len() + usize::from(has_receiver);
        let declared_result = descriptor.return_type();
        Self { arguments, result: declared_result.map(FieldType::kind), declared_result }
    }
}

impl Walk<'_, '_> {
    pub(super) fn invoke(&mut self, kind: InvokeKind, index: PoolIndex) -> Flow {
        let method = self.method.holder().pool().member_ref(index).expect("verified code names a method");
        self.call(Call::new(method.descriptor, kind != InvokeKind::Static))
    }

    pub(super) fn invoke_dynamic(&mut self, index: PoolIndex) -> Flow {
        let site = self.method.holder().pool().invoke_dynamic(index).expect("verified code names a call site");
        self.call(Call::new(site.descriptor, false))
    }

    fn call(&mut self, call: Call) -> Flow {
        let flow = match self.linked() {
            Some(Action::Call(target)) => self.call_target(call, target),
            _ => self.emit_call(call, Op::Unlinked(Form::Call)),
        };
        if let (Flow::Continues, Some(FieldType::Base(declared))) = (flow, call.declared_result) {
            self.note_fits(declared);
        }
        flow
    }

    fn call_target(&mut self, call: Call, target: Target) -> Flow {
        let simpler = match target {
            Target::Static(method) | Target::Special(method) => return self.call_directly(call, method),
            Target::Virtual(dispatch) => return self.call_virtually(call, dispatch),
            Target::Adapter { adapter, appendix, has_receiver } => {
                if has_receiver {
                    self.check_receiver(call);
                }
                let arguments = adapter.argument_count();
                if arguments > call.arguments {
                    self.push_object(appendix.get(), false);
                    self.reach = self.stack.len();
                }
                Some((Call { arguments, ..call }, Target::Static(adapter)))
            }
            Target::InvokeBasic => self.known_handle_code(call).map(|code| (call, Target::Static(code))),
            Target::Member(how) => {
                self.take_known_member(how, call).map(|it| (Call { arguments: call.arguments - 1, ..call }, it))
            }
        };
        match simpler {
            Some((call, target)) => self.call_target(call, target),
            None => self.emit_call(call, Op::Linked(Action::Call(target))),
        }
    }

    /// A handle may be given another form later, but that does the same and the class of this one stays alive.
    fn known_handle_code(&mut self, call: Call) -> Option<Method> {
        let Place::Object { object, .. } = self.peek(call.arguments - 1).place else { return None };
        // SAFETY: A constant is current, and only trusted code can call `invokeBasic`, on a method handle.
        let code = unsafe { self.output.machine.handle_layout().code_of(object) }?;
        self.output.body.retained.push(code.holder());
        Some(code)
    }

    fn take_known_member(&mut self, how: MemberCall, call: Call) -> Option<Target> {
        let Place::Object { object, .. } = self.peek(0).place else { return None };
        // SAFETY: A constant is current, and only trusted code can call a member, which it passes last.
        let member = unsafe { self.output.machine.handle_layout().method_of(object) }?;
        let target = match how {
            MemberCall::Static => Target::Static(member),
            MemberCall::Special => Target::Special(member),
            MemberCall::Virtual => {
                let receiver = self.exact_class(self.peek(call.arguments - 1).place)?;
                Target::Special(VirtualCall::of(member).select(receiver).ok()?)
            }
        };
        self.output.body.retained.push(member.holder());
        self.pop();
        Some(target)
    }

    fn call_virtually(&mut self, call: Call, dispatch: VirtualCall) -> Flow {
        let receiver = self.peek(call.arguments - 1);
        if let Some(method) = self.exact_class(receiver.place).and_then(|class| dispatch.select(class).ok()) {
            return self.call_directly(call, method);
        }
        match dispatch.seen {
            Receivers::One(class, method) if receiver.constant().is_none() && self.may_inline(method, call) => {
                self.inline_behind_guard(call, class, method, VirtualCall { seen: Receivers::Many, ..dispatch })
            }
            Receivers::None => self.emit_call(call, Op::Unlinked(Form::Call)),
            _ => self.emit_call(call, Op::Linked(Action::Call(Target::Virtual(dispatch)))),
        }
    }

    fn call_directly(&mut self, call: Call, method: Method) -> Flow {
        let intrinsic = self.output.machine.substitute(method).intrinsic;
        if intrinsic.is_some_and(|intrinsic| self.apply_intrinsic(intrinsic, call)) {
            return Flow::Continues;
        }
        if self.may_inline(method, call) {
            return self.inline(call, method);
        }
        let target = if method.is_static() { Target::Static(method) } else { Target::Special(method) };
        self.emit_call(call, Op::Linked(Action::Call(target)))
    }

    /// Returns whether it has done all that the call would.
    fn apply_intrinsic(&mut self, intrinsic: Intrinsic, call: Call) -> bool {
        let first = call.arguments.checked_sub(1).map(|depth| self.peek(depth));
        let exact = first.and_then(|first| self.exact_class(first.place));
        let result = call.result.unwrap_or(Kind::Int);
        match (intrinsic, first, exact) {
            (Intrinsic::ObjectInit, _, Some(class)) if !TypeInfo::of_class(class).has_finalizer() => _ = self.pop(),
            (Intrinsic::GetClass, _, Some(class)) => {
                self.pop();
                self.push_object(class.attachment().mirror().get(), false);
            }
            (Intrinsic::IsInstance, Some(Value { place: Place::Object { object, .. }, .. }), _) => {
                let Some(class) = constants::type_of(object).mirrored() else { return false };
                self.output.body.retained.push(class);
                let tested = self.pop();
                self.pop();
                self.push(tested);
                self.instance_of(Some(Action::InstanceOf(class)));
            }
            (Intrinsic::KeepAlive, ..) => self.consume::<1>(Op::KeepAlive),
            (Intrinsic::Reinterpret, ..) => {
                let value = self.pop();
                self.push(Value { kind: result, ..value });
            }
            (Intrinsic::WeakFence, Some(receiver), _) if self.is_not_null(receiver.place) => _ = self.pop(),
            (Intrinsic::Unary(operator), ..) => self.unary(operator, result),
            (Intrinsic::Binary(operator), ..) => self.binary(operator, result),
            (Intrinsic::RawLoad(base_type), Some(receiver), _) if self.is_not_null(receiver.place) => {
                let place = self.pop_inputs::<2>();
                self.pop();
                self.produce(Op::RawLoad(base_type), result, place);
            }
            (Intrinsic::RawStore(base_type), Some(receiver), _) if self.is_not_null(receiver.place) => {
                self.consume::<3>(Op::RawStore(base_type));
                self.pop();
            }
            (Intrinsic::IsConstant, ..) => {
                let is_constant = matches!(self.pop().place, Place::Object { .. });
                self.push_constant(Kind::Int, is_constant.into());
            }
            _ => return false,
        }
        true
    }

    /// Pops `count` values into registers, given in the order in which they were pushed.
    pub(super) fn pop_arguments(&mut self, count: usize) -> SmallVec<[Var; 4]> {
        let mut inputs = SmallVec::with_capacity(count);
        (0..count).for_each(|_| inputs.push(self.pop_input()));
        inputs.reverse();
        inputs
    }

    pub(super) fn emit_call(&mut self, call: Call, op: Op) -> Flow {
        let inputs = self.pop_arguments(call.arguments);
        match call.result {
            Some(kind) => _ = self.produce(op, kind, inputs),
            None => self.emit(op, None, inputs),
        }
        Flow::Continues
    }
}
