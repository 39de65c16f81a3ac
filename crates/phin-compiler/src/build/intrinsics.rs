//! Methods whose meaning is known.

use phin_classfile::instruction::Kind;
use phin_classfile::{BaseType, FieldType};
use phin_interpreter::{Class, Event, Inlining, Intrinsic, Method, class_has_finalizer};
use phin_ir::operators::Binary;
use phin_ir::{Access, Location, Op, Order, Reason, Relation, Stored, Value};

use super::calls::Call;
use super::{Builder, Ended, Step};
use crate::optimize::Known;
use crate::questions::Question;

impl Builder<'_> {
    /// Ends the path if it can do all that the call would, and otherwise changes nothing.
    pub(super) fn apply_intrinsic(
        &mut self,
        call: &mut Call,
        intrinsic: Intrinsic,
        method: Method,
        arguments: &[Value],
    ) -> Step {
        let runtime = self.thread.machine().runtime();
        let result = match (intrinsic, arguments) {
            (Intrinsic::Unary(operator), &[input]) => Some(self.editor.unary(operator, input)),
            (Intrinsic::Binary(operator), &[left, right]) => Some(self.editor.binary(operator, left, right)),
            (Intrinsic::ObjectInit, &[object]) if self.has_no_finalizer(object) => None,
            (Intrinsic::GetClass, &[object]) => Some(match self.exact_class(object) {
                Some(class) => self.mirror(class),
                None => {
                    let (mirror, class) = (
                        self.editor.compute(Op::MirrorOf, Kind::Reference, &[object]),
                        self.editor.classes.mirror_class,
                    );
                    let class = self.class_id(class);
                    self.editor.declare(mirror, Known::instance(class));
                    mirror
                }
            }),
            (Intrinsic::IsInstance, &[mirror, object]) => {
                let Some(class) = self.mirrored(mirror).filter(|class| !class.is_primitive()) else { return Ok(()) };
                // The path goes on after the instruction, where the others that have finished join it.
                self.instance_of(object, class, call.operands, None)?;
                call.finished.push(self.suspend());
                return Err(Ended);
            }
            (Intrinsic::KeepAlive, &[object]) => Some(self.editor.add(Op::KeepAlive, None, &[object], None)),
            (Intrinsic::IsConstant, &[value]) => {
                Some(self.editor.int(self.editor.graph[value].op.is_constant().into()))
            }
            // A method that changes the current thread is never inlined, and reads it anew each time.
            (Intrinsic::CurrentThread, []) if runtime.inlining(self.request.method) != Inlining::Never => {
                Some(self.editor.compute(Op::CurrentThread, Kind::Reference, &[]))
            }
            (Intrinsic::Fence(order), _) => Some(self.editor.add(Op::Fence(order), None, &[], None)),
            (Intrinsic::CheckIndex, &[index, length, ..]) if !self.has_seen(Event::Changed) => {
                let zero = self.editor.int(0);
                let is_negative = self.editor.test(Relation::Less, length, zero);
                self.guard(is_negative, false, Reason::Changed)?;
                let is_inside = self.editor.test(Relation::Below, index, length);
                self.guard(is_inside, true, Reason::Changed).map(|()| Some(index))?
            }
            (Intrinsic::SameBytes, &[left, right]) if !self.has_seen(Event::Changed) => {
                self.expect_not_null(left)?;
                self.expect_not_null(right)?;
                Some(self.editor.compute(Op::SameBytes, Kind::Int, arguments))
            }
            (Intrinsic::ArrayCopy, _) if !self.has_seen(Event::Changed) => return self.copy_elements(call, arguments),
            (Intrinsic::CallerClass, []) => {
                // Whatever the method would pass over is hidden, generated for reflection, or the boot loader's.
                let is_plain =
                    |class: &Class| !class.loader().is_boot() && !class.is_hidden() && !class.is_magic_accessor();
                let [.., caller, asking] = &self.scopes[..] else { return Ok(()) };
                let class =
                    Some(caller.method.holder()).filter(|it| is_plain(it) && asking.method.holder().loader().is_boot());
                let Some(class) = class else { return Ok(()) };
                Some(self.mirror(class))
            }
            (Intrinsic::Foreign, &[ref words @ .., entry_point]) => return self.call_foreign(call, words, entry_point),
            (Intrinsic::Box, &[value]) => return self.box_(call, method, value),
            (Intrinsic::AllocateInstance, &[_, mirror]) => {
                let is_plain = |class: &Class| !class.is_abstract() && class.file().is_some();
                let class = self.mirrored(mirror).filter(|it| is_plain(it) && *it != self.editor.classes.mirror_class);
                let Some(class) = class.filter(|&class| self.is_initialized(class)) else { return Ok(()) };
                Some(self.new_object(class, None))
            }
            (Intrinsic::NewArray, &[mirror, length]) => {
                let Some(class) = self.mirrored(mirror).and_then(Class::known_array) else { return Ok(()) };
                if self.has_seen(Event::Changed)
                    || class.attachment().mirror_if_installed().is_none_or(|it| it.get().is_null())
                {
                    return Ok(());
                }
                // The exception for a negative length comes from the method's own frame.
                let zero = self.editor.int(0);
                let is_negative = self.editor.test(Relation::Less, length, zero);
                self.guard(is_negative, false, Reason::Changed)?;
                Some(self.new_object(class, Some(length)))
            }
            (Intrinsic::RawLoad(base_type, order), &[_, base, offset]) => {
                let access = self.raw_access(base, base_type, order);
                let value = self.editor.compute(Op::Load(access), access.stored.kind(), &[base, offset]);
                Some(if base_type == Some(BaseType::Boolean) { self.is_not_zero(value) } else { value })
            }
            (Intrinsic::RawStore(base_type, order), &[_, base, offset, value]) => {
                let value = if base_type == Some(BaseType::Boolean) { self.is_not_zero(value) } else { value };
                let access = self.raw_access(base, base_type, order);
                Some(self.effect(Op::Store(access), None, &[base, offset, value]))
            }
            (Intrinsic::CompareAndSet(base_type), &[_, _, _, expected, _]) => {
                let found = self.atomic(Op::CompareExchange, base_type, arguments);
                Some(self.editor.test(Relation::Equal, found, expected))
            }
            (Intrinsic::CompareAndExchange(base_type), _) => {
                Some(self.atomic(Op::CompareExchange, base_type, arguments))
            }
            (Intrinsic::GetAndAdd(base_type), _) => Some(self.atomic(Op::FetchAdd, base_type, arguments)),
            (Intrinsic::GetAndSet(base_type), _) => Some(self.atomic(Op::Swap, base_type, arguments)),
            _ => return Ok(()),
        };
        self.finish(call, result)
    }

    fn expect_not_null(&mut self, object: Value) -> Step {
        let is_null = self.editor.is_zero(object);
        self.guard(is_null, false, Reason::Changed)
    }

    /// `System.arraycopy` between primitive arrays whose class is known.
    fn copy_elements(&mut self, call: &mut Call, arguments: &[Value]) -> Step {
        let &[source, from, target, to, count] = arguments else { return Ok(()) };
        let class = self.exact_class(source).filter(|&class| self.exact_class(target) == Some(class));
        let Some(element) = class.and_then(Class::component).and_then(Class::base_type) else { return Ok(()) };
        self.expect_not_null(source)?;
        self.expect_not_null(target)?;
        // With all three at least zero, the room that is left in each array cannot overflow unnoticed.
        let starts = self.editor.binary(Binary::OrInt, from, to);
        let mut signs = self.editor.binary(Binary::OrInt, starts, count);
        for (array, start) in [(source, from), (target, to)] {
            let length = self.editor.compute(Op::Length, Kind::Int, &[array]);
            let rest = self.editor.binary(Binary::SubInt, length, start);
            let room = self.editor.binary(Binary::SubInt, rest, count);
            let both = self.editor.binary(Binary::OrInt, rest, room);
            signs = self.editor.binary(Binary::OrInt, signs, both);
        }
        let zero = self.editor.int(0);
        let is_outside = self.editor.test(Relation::Less, signs, zero);
        self.guard(is_outside, false, Reason::Changed)?;
        self.effect(Op::CopyElements(Stored::of(Some(element))), None, arguments);
        self.finish(call, None)
    }

    /// A call of a C function, if its entry point is known and compiled code can make it.
    fn call_foreign(&mut self, call: &mut Call, arguments: &[Value], entry_point: Value) -> Step {
        let entry_point = self.object_id(entry_point).filter(|&id| self.ask(Question::ForeignCall(id)).is_some());
        let Some(how) = entry_point.and_then(|id| self.editor.classes.foreign_call(self.thread, id)) else {
            return Ok(());
        };
        let none = [self.editor.bits(Kind::Long, 0)];
        let words: Vec<&[Value]> =
            arguments.chunk_by(|&one, _| self.editor.graph.kind(one) == Kind::Reference).collect();
        let is_passed =
            |position: &usize| ![Some(how.function), how.errno, how.vector_count].contains(&Some(*position));
        let passed = (0..words.len()).filter(is_passed).map(|position| words[position]);
        let own = [words[how.function], how.errno.map_or(&none, |position| words[position])];
        let (inputs, state) = (own.into_iter().chain(passed).collect::<Vec<_>>().concat(), self.calling_state(call));
        let result = self.throwing(Op::Foreign(how.is_critical), call.result.map(FieldType::kind), &inputs, state)?;
        self.finish(call, Some(result))
    }

    fn exact_class(&self, object: Value) -> Option<Class> {
        let known = self.editor.known(object);
        known.class.filter(|_| known.is_exact).map(|class| self.editor.classes.class(class))
    }

    fn has_no_finalizer(&mut self, object: Value) -> bool {
        let known = self.editor.known(object);
        let Some(class) = known.class.map(|class| self.editor.classes.class(class)) else { return false };
        let finalize =
            class.ancestry().find_map(|it| it.declared_method(phin_linker::Signature::of("finalize", "()V")));
        let is_kept = |this: &mut Self, method: Method| {
            this.assume(phin_interpreter::Assumption::NotOverridden(method), method.holder())
        };
        !class_has_finalizer(class)
            && (known.is_exact || self.assume_final(class) || finalize.is_some_and(|it| is_kept(self, it)))
    }

    fn is_not_zero(&mut self, value: Value) -> Value {
        let is_zero = self.editor.is_zero(value);
        self.editor.is_zero(is_zero)
    }

    fn raw_access(&self, base: Value, base_type: Option<BaseType>, order: Order) -> Access {
        let class = self.editor.known(base).class.map(|class| self.editor.classes.class(class));
        let is_bytes =
            self.editor.graph.bits(base).is_some() || class.and_then(Class::component).is_some_and(Class::is_primitive);
        Access {
            location: if is_bytes { Location::Bytes } else { Location::Raw },
            stored: Stored::of(base_type),
            order,
        }
    }

    fn atomic(&mut self, op: fn(Access) -> Op, base_type: Option<BaseType>, arguments: &[Value]) -> Value {
        let access = self.raw_access(arguments[1], base_type, Order::Volatile);
        self.effect(op(access), Some(access.stored.kind()), &arguments[1..])
    }

    /// Whichever object the method gives, it holds `value`. So unboxing needs neither, and the object may go unused.
    fn box_(&mut self, call: &mut Call, method: Method, value: Value) -> Step {
        let field = method.holder().fields().find(|field| !field.is_static());
        let Some(field) = field.filter(|_| self.is_worth_inlining(method, &[value])) else { return Ok(()) };
        let mut inner = Call { finished: Vec::new(), ..*call };
        _ = self.inline(&mut inner, method, &[value]);
        self.merge(inner.finished)?;
        let (boxed, class, (access, _)) = (self.peek(0), self.class_id(method.holder()), self.field_access(field));
        let held = access.stored.narrowing().map_or(value, |narrowing| self.editor.unary(narrowing, value));
        self.editor.assert(boxed, Known::exactly(class));
        self.editor.memory.record(access, boxed, None, held);
        call.finished.push(self.suspend());
        Err(Ended)
    }
}
