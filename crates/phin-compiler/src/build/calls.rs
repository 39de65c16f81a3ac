//! The invocation instructions: finding the methods that a call can reach.

use phin_classfile::instruction::{InvokeKind, Kind};
use phin_classfile::{Decoded, FieldType, Instruction};
use phin_interpreter::{
    Action, Assumption, CallTarget, Class, Event, Intrinsic, MemberCall, Method, VirtualCall, call_type,
};
use phin_ir::{Access, Location, ObjectId, Op, Order, Position, Reason, Relation, StateId, Stored, Value};

use super::blocks::Edge;
use super::{Builder, Ended, Step};
use crate::questions::Question;

/// The most receiver classes that a call tests for, and the least share that one needs beside a general call.
const MAX_RECEIVERS: usize = 3;
const MIN_RECEIVER_SHARE: f32 = 0.3;

/// An invocation whose operands are still on the stack.
pub(super) struct Call {
    pub operands: usize,
    pub result: Option<FieldType<'static>>,
    /// The paths on which it has returned.
    pub finished: Vec<Edge>,
}

impl Builder<'_> {
    pub(super) fn invoke(&mut self, instruction: Instruction<'_>, following: Option<Decoded<'static>>) -> Step {
        let Action::Call(target) = self.action()? else { unreachable!("an invocation is linked to a call") };
        let (operands, result) = call_type(self.scope().method, instruction);
        let arguments = self.frame.stack[self.frame.stack.len() - operands..].to_vec();
        let mut call = Call { operands, result, finished: Vec::new() };
        _ = self.call_target(&mut call, target, arguments);
        self.merge_before(call.finished, following)
    }

    /// Ends the path on which the call has given `result`.
    pub(super) fn finish(&mut self, call: &mut Call, result: Option<Value>) -> Step {
        self.replace(call.operands, result.filter(|_| call.result.is_some()));
        call.finished.push(self.suspend());
        Err(Ended)
    }

    pub(super) fn calling_state(&mut self, call: &Call) -> StateId {
        let below = self.frame.stack[..self.frame.stack.len() - call.operands].to_vec();
        self.state_at(Position::Calling, &below)
    }

    fn call_target(&mut self, call: &mut Call, target: CallTarget, mut arguments: Vec<Value>) -> Step {
        let has_receiver = !matches!(
            target,
            CallTarget::Static(_)
                | CallTarget::Adapter { has_receiver: false, .. }
                | CallTarget::Member(MemberCall::Static)
        );
        if has_receiver {
            self.check_not_null(arguments[0])?;
        }
        match target {
            CallTarget::Static(method) | CallTarget::Special(method) => self.call_method(call, method, &arguments),
            CallTarget::Virtual(dispatch) => self.call_virtually(call, dispatch, &arguments),
            CallTarget::Adapter { adapter, .. } => {
                arguments.extend((adapter.argument_count() > arguments.len()).then(|| self.linked_object()));
                self.call_method(call, adapter, &arguments)
            }
            CallTarget::InvokeBasic => {
                let layout = self.thread.machine().handle_layout();
                // SAFETY: Only trusted code can call `invokeBasic`, on a method handle. A handle may be given another
                // form later, but that does the same.
                if let Some(code) = unsafe { self.method_behind(arguments[0], Question::CodeOfHandle) } {
                    return self.call_method(call, code, &arguments);
                }
                let form = self.load_at(arguments[0], layout.form, Stored::Reference);
                let member = self.load_at(form, layout.entry, Stored::Reference);
                let callee = self.method_of(member)?;
                self.call_address(call, callee, &arguments)
            }
            CallTarget::Member(how) => {
                let member = arguments.pop().expect("the member comes last");
                // SAFETY: Only trusted code can call a member.
                match (unsafe { self.method_behind(member, Question::TargetOfMember) }, how) {
                    (Some(method), MemberCall::Virtual) => {
                        self.call_virtually(call, VirtualCall::of(method), &arguments)
                    }
                    (Some(method), _) => self.call_method(call, method, &arguments),
                    (None, _) => {
                        let mut callee = self.method_of(member)?;
                        if how == MemberCall::Virtual {
                            let state = self.shared_state();
                            callee = self.editor.add(
                                Op::DispatchMember,
                                Some(Kind::Long),
                                &[arguments[0], callee],
                                Some(state),
                            );
                        }
                        self.call_address(call, callee, &arguments)
                    }
                }
            }
        }
    }

    /// The method that a handle or a member leads to, if that object is known.
    ///
    /// # Safety
    /// The object is of the class that `question` asks about.
    unsafe fn method_behind(&mut self, object: Value, question: fn(ObjectId) -> Question) -> Option<Method> {
        // Where the object is not known, the code reads those fields itself.
        self.ask(Question::HandleLayout)?;
        let question = question(self.object_id(object)?);
        // SAFETY: That is the contract.
        let answer = unsafe { self.editor.classes.ask_unchecked(self.thread, question) };
        self.editor.classes.answered_method(answer)
    }

    fn select(&mut self, dispatch: VirtualCall, class: Class) -> Option<Method> {
        let (call, class) = (self.editor.classes.add_call(self.thread, dispatch), self.class_id(class));
        let answer = self.ask(Question::Selected(call, class));
        self.editor.classes.answered_method(answer)
    }

    fn load_at(&mut self, object: Value, offset: u16, stored: Stored) -> Value {
        let offset = self.editor.bits(Kind::Long, offset.into());
        self.editor.compute(
            Op::Load(Access { location: Location::Raw, stored, order: Order::Plain }),
            stored.kind(),
            &[object, offset],
        )
    }

    /// The address of the method that a member was resolved to.
    fn method_of(&mut self, member: Value) -> Step<Value> {
        let is_null = self.editor.is_zero(member);
        self.guard(is_null, false, Reason::Check)?;
        let method = self.load_at(member, self.thread.machine().handle_layout().target, Stored::Long);
        let is_unresolved = self.editor.is_zero(method);
        self.guard(is_unresolved, false, Reason::Check).map(|()| method)
    }

    /// The one method that the call can select for `receiver`, by its class or by the classes loaded so far.
    fn only_method(&mut self, dispatch: VirtualCall, receiver: Value) -> Option<Method> {
        let known = self.editor.known(receiver);
        let class = known.class.map(|class| self.editor.classes.class(class));
        if known.is_exact {
            return self.select(dispatch, class?);
        }
        // The verifier has shown the receiver of `invokevirtual` to be of the class that it names.
        let named = (dispatch.kind == InvokeKind::Virtual).then_some(dispatch.through);
        let class = class.filter(|class| !class.is_interface() && class.is_subtype_of(dispatch.through)).or(named)?;
        let method =
            self.select(dispatch, class).filter(|_| !class.is_interface() && dispatch.kind != InvokeKind::Special)?;
        let is_in_class = !method.holder().is_interface();
        let is_only = is_in_class
            && (!method.is_overridable() || self.assume(Assumption::NotOverridden(method), method.holder()));
        (is_only || self.assume_final(class)).then_some(method)
    }

    fn call_virtually(&mut self, call: &mut Call, dispatch: VirtualCall, arguments: &[Value]) -> Step {
        let receiver = arguments[0];
        if let Some(method) = self.only_method(dispatch, receiver) {
            return self.call_method(call, method, arguments);
        }
        let counts = self.scope().analysis.observed.receivers(self.scope().bci);
        let mut remaining = counts.classes.iter().map(|row| row.1 as f32).sum::<f32>() + counts.others as f32;
        let is_complete = (1..=MAX_RECEIVERS).contains(&counts.classes.len()) && counts.others == 0;
        let may_exit = is_complete && !self.is_cautious() && !self.has_seen(Event::Failed);
        let least = if is_complete { 0.0 } else { remaining * MIN_RECEIVER_SHARE };
        for (position, &(class, count)) in counts.classes.iter().enumerate().filter(|(_, row)| row.1 as f32 >= least) {
            let Some(method) = self.select(dispatch, class) else { continue };
            let is_class = self.has_class(receiver, class);
            if may_exit && position + 1 == counts.classes.len() && self.editor.decide(is_class) != Some(false) {
                self.guard(is_class, true, Reason::Receiver)?;
            }
            let [matched, other] = self.fork(is_class, true, count as f32 / (remaining + 0.01));
            remaining -= count as f32;
            _ = self.resume(matched).and_then(|()| self.call_method(call, method, arguments));
            self.resume(other)?;
        }
        let (id, state) = (self.editor.classes.add_call(self.thread, dispatch), self.shared_state());
        let callee = self.editor.add(Op::Dispatch(id), Some(Kind::Long), &[receiver], Some(state));
        // Many classes often share one method, which is then worth a test of its own.
        let mut selected = counts.classes.iter().map(|row| dispatch.select(row.0).ok());
        if let Some(Some(shared)) =
            selected.next().filter(|&first| !is_complete && counts.classes.len() > 1 && selected.all(|it| it == first))
            && self.is_worth_inlining(shared.current(), arguments)
        {
            let wanted = self.method_address(shared);
            let is_shared = self.editor.test(Relation::Equal, callee, wanted);
            let [matched, other] = self.fork(is_shared, true, 0.8);
            _ = self.resume(matched).and_then(|()| {
                // Nothing that relies on the receiver's class may move before this test.
                let holder = self.class_id(shared.holder());
                let is_holder = self.editor.compute(Op::IsInstance(holder), Kind::Int, &[receiver]);
                self.guard(is_holder, true, Reason::Receiver)?;
                self.call_method(call, shared, arguments)
            });
            self.resume(other)?;
        }
        self.call_address(call, callee, arguments)
    }

    fn method_address(&mut self, method: Method) -> Value {
        let id = self.editor.classes.add_method(self.thread, method);
        self.editor.constant(Op::Method(id), Kind::Long)
    }

    /// A call of `method` itself, on a receiver that is not null.
    fn call_method(&mut self, call: &mut Call, method: Method, arguments: &[Value]) -> Step {
        let kinds = arguments.iter().map(|&argument| self.editor.graph.kind(argument));
        // A method handle's code may call a member with other kinds than it declares, on a path that never runs.
        let returned = |declared: Option<FieldType<'_>>| declared.map(FieldType::kind);
        let fits = kinds.eq(phin_interpreter::argument_kinds(method))
            && (call.result.is_none() || returned(call.result) == returned(method.return_type()));
        if fits {
            let substitute = self.thread.machine().substitute(method);
            if let Some(intrinsic) = substitute.intrinsic {
                self.apply_intrinsic(call, intrinsic, method, arguments)?;
            }
            if substitute.leaf.is_some() {
                self.try_leaf(call, method, substitute.intrinsic == Some(Intrinsic::Pure), arguments)?;
            } else if self.is_worth_inlining(method.current(), arguments) {
                return self.inline(call, method.current(), arguments);
            }
        }
        let callee = self.method_address(method);
        self.call_address(call, callee, arguments)
    }

    /// Goes on only on the path on which the method's leaf function declines.
    fn try_leaf(&mut self, call: &mut Call, method: Method, is_pure: bool, arguments: &[Value]) -> Step {
        let (id, kind) = (self.editor.classes.add_method(self.thread, method), call.result.map(FieldType::kind));
        let result = self.editor.add(Op::Leaf(id, !is_pure), kind, arguments, None);
        let is_finished = self.editor.compute(Op::LeafFinished, Kind::Int, &[result]);
        if !self.has_seen(Event::Changed) {
            self.guard(is_finished, true, Reason::Changed)?;
        }
        if !is_pure {
            self.state = None;
        }
        let [finished, declined] = self.fork(is_finished, true, 0.99);
        _ = self.resume(finished).and_then(|()| self.finish_declared(call, result));
        self.resume(declined)
    }

    fn call_address(&mut self, call: &mut Call, callee: Value, arguments: &[Value]) -> Step {
        let (state, inputs) = (self.calling_state(call), [&[callee], arguments].concat());
        let result = self.throwing(Op::Call, call.result.map(FieldType::kind), &inputs, state)?;
        self.finish_declared(call, result)
    }

    fn finish_declared(&mut self, call: &mut Call, result: Value) -> Step {
        if let Some(declared) = call.result {
            self.declare_result(result, declared, self.scope().method.holder());
        }
        self.finish(call, Some(result))
    }
}
