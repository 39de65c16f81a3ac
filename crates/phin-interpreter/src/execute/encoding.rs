//! The handler and the operands for each IR instruction.

use super::calls::{Monomorphic, Polymorphic, Special, Static, WithLeaf, caller};
use super::handles::Adapter;
use super::sources::{Acc, Cell, RegA, RegB, Wide};
use super::{
    Handler, arithmetic, arrays, calls, control, counters, fields, handles, linking, monitors, objects, probes,
};
use crate::ir::Op;
use crate::link::Receivers;
use crate::{Action, CallTarget, Class, Machine, Method};

/// An instruction without its registers and jump distances.
#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    pub handler: Handler,
    /// The bits of `a`, `b` and `c` that no register takes.
    pub operands: u64,
    pub wide: Option<u64>,
    pub swaps_inputs: bool,
}

impl Encoding {
    pub(super) fn of(handler: Handler) -> Self {
        Self { handler, operands: 0, wide: None, swaps_inputs: false }
    }

    pub(super) fn with_operands(self, bits: u64) -> Self {
        Self { operands: self.operands | bits, ..self }
    }

    pub(super) fn with_b(self, b: u16) -> Self {
        self.with_operands(u64::from(b) << 16)
    }

    pub(super) fn with_c(self, c: u32) -> Self {
        self.with_operands(u64::from(c) << 32)
    }

    pub(super) fn with_wide(self, wide: u64) -> Self {
        Self { wide: Some(wide), ..self }
    }

    fn with_class(self, class: Class) -> Self {
        self.with_c(class.attachment().shape().id())
    }

    fn with_method(self, method: Method) -> Self {
        self.with_wide(method.address() as u64)
    }
}

fn either(cached: Option<usize>, from_accumulator: Handler, from_register: Handler) -> Encoding {
    Encoding::of(if cached.is_some() { from_accumulator } else { from_register })
}

pub(crate) fn unlinked() -> Encoding {
    Encoding::of(linking::unlinked)
}

/// For an instruction of `method` that has no symbolic reference. `cached` is the input that the accumulator holds.
pub(crate) fn encode(machine: &Machine, method: Method, op: &Op, inputs: usize, cached: Option<usize>) -> Encoding {
    match *op {
        Op::Move => either(cached, arithmetic::copy::<Acc>, arithmetic::copy::<RegB>),
        Op::Catch => Encoding::of(arithmetic::copy::<Acc>),
        Op::Constant(bits) => arithmetic::encode_constant(bits),
        Op::Unary(operator) => arithmetic::encode_unary(operator, cached),
        Op::Binary(operator, constant) => arithmetic::encode_binary(operator, constant, cached),
        Op::Jump(_) => Encoding::of(control::jump),
        Op::Branch(test, constant, _) => control::encode_branch(test, constant, cached),
        Op::Return if inputs == 0 => Encoding::of(calls::return_void),
        Op::Return => either(cached, calls::return_value::<Acc>, calls::return_value::<RegA>),
        Op::Throw => Encoding::of(objects::throw),
        Op::StrayReturn => Encoding::of(objects::stray_return),
        Op::Overflow => Encoding::of(objects::overflow),
        Op::ArrayLength => either(cached, arrays::length::<Acc>, arrays::length::<RegB>),
        Op::ArrayLoad(kind) => Encoding::of(arrays::loader(kind, cached)),
        Op::ArrayStore(kind) => Encoding::of(arrays::storer(kind, cached)),
        Op::MonitorEnter => Encoding::of(monitors::enter::<false>),
        Op::MonitorExit => Encoding::of(monitors::exit),
        Op::LockMethod => Encoding::of(monitors::enter::<true>),
        Op::UnlockMethod => Encoding::of(monitors::leave_frame).with_operands(method.is_synchronized().into()),
        Op::Probe(probe) => Encoding::of(probes::handler(probe)),
        Op::TryLeaf if machine.is_debuggable() => Encoding::of(probes::try_leaf).with_method(method),
        Op::Native if machine.is_debuggable() => Encoding::of(probes::leaf_or_native).with_method(method),
        Op::TryLeaf => Encoding::of(calls::try_leaf).with_method(method),
        Op::Native => Encoding::of(calls::native).with_method(method),
        Op::EnterHandle => Encoding::of(handles::enter_handle),
        Op::Mirror => encode_action(machine, &Action::LoadCell(method.holder().attachment().mirror()), 0),
        Op::CountCall => Encoding::of(counters::count_call).with_wide(0),
        Op::CountLoop => Encoding::of(counters::count_loop).with_operands(counters::LOOP_COUNTER).with_wide(0),
        Op::Label(_) | Op::Switch(_) | Op::Unlinked(_) => unreachable!("lowering deals with {op:?} itself"),
    }
}

/// For an instruction that has been linked, and has that many inputs.
pub(crate) fn encode_action(machine: &Machine, action: &Action, inputs: usize) -> Encoding {
    match *action {
        Action::GetField(field) | Action::GetStatic(field) => fields::encode_get(field),
        Action::PutField(field) | Action::PutStatic(field) => fields::encode_put(field),
        Action::New(class) => Encoding::of(objects::new_instance).with_class(class),
        Action::NewArray(class) => Encoding::of(objects::new_array).with_class(class),
        Action::NewMultiArray(class) => {
            Encoding::of(objects::new_multi_array).with_operands(inputs as u64).with_class(class)
        }
        Action::CheckCast(class) => Encoding::of(objects::check_cast).with_class(class),
        Action::InstanceOf(class) => Encoding::of(objects::instance_of).with_class(class),
        Action::Constant(bits) => Encoding::of(arithmetic::copy::<Wide>).with_wide(bits),
        Action::LoadCell(cell) => Encoding::of(arithmetic::copy::<Cell>).with_wide(cell.as_ptr() as u64),
        Action::Call(target) => encode_call(machine, target, inputs),
    }
}

fn encode_call(machine: &Machine, target: CallTarget, arguments: usize) -> Encoding {
    fn direct<C: calls::Callee>(machine: &Machine, method: Method, arguments: usize) -> Encoding {
        let has_leaf = machine.substitute(method).leaf.is_some() && !machine.is_debuggable();
        Encoding::of(if has_leaf { caller::<WithLeaf<C>>(arguments) } else { caller::<C>(arguments) })
            .with_method(method)
    }

    match target {
        CallTarget::Static(method) => direct::<Static>(machine, method, arguments),
        CallTarget::Special(method) => direct::<Special>(machine, method, arguments),
        CallTarget::Virtual(call) => match call.seen {
            Receivers::One(class, method) => direct::<Monomorphic>(machine, method, arguments).with_class(class),
            _ => Encoding::of(caller::<Polymorphic>(arguments)).with_operands(call.selector(machine).into()),
        },
        CallTarget::Adapter { adapter, appendix, has_receiver } => {
            let handler = if has_receiver { caller::<Adapter<Special>> } else { caller::<Adapter<Static>> }(arguments);
            Encoding::of(handler).with_operands(appendix.as_ptr() as u64).with_method(adapter)
        }
        CallTarget::InvokeBasic => {
            Encoding::of(caller::<handles::Basic>(arguments)).with_wide(machine.handle_layout().to_word())
        }
        CallTarget::Member(how) => {
            handles::encode_member_call(how, arguments).with_wide(machine.handle_layout().to_word())
        }
    }
}
