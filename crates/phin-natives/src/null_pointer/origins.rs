//! Which instruction pushed each value on the operand stack.

use phin_classfile::attribute::Code;
use phin_classfile::instruction::{self, Condition, Decoded, InvokeKind, StackOp};
use phin_classfile::{Bci, ConstantPool, FieldType, Instruction, MethodDescriptor, PoolIndex};
use rustc_hash::FxHashMap;

/// The search gives up once its states hold this many stack slots.
const MAX_SLOTS: usize = 1_000_000;

/// What is known before an instruction runs.
#[derive(Clone, Default)]
pub(super) struct State {
    /// For each slot, the instruction that pushed it, unless paths disagree.
    stack: Vec<Option<Bci>>,
    /// A bit for each of the first local variables that has been stored to.
    stored: u64,
}

impl State {
    /// The origin of the slot that has `depth` others above it.
    pub fn origin(&self, depth: usize) -> Option<Bci> {
        *self.stack.iter().rev().nth(depth)?
    }

    /// Whether a variable may no longer hold the argument that it started with.
    pub fn is_stored(&self, local: instruction::Local) -> bool {
        self.stored.checked_shr(local.0.into()).is_none_or(|bits| bits & 1 == 1)
    }

    fn merge(&mut self, other: &Self) {
        self.stack.iter_mut().zip(&other.stack).filter(|(own, other)| *own != *other).for_each(|(own, _)| *own = None);
        self.stored |= other.stored;
    }

    fn pop(&mut self, slots: usize) -> Option<Vec<Option<Bci>>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(slots)?))
    }

    fn step(&mut self, pool: &ConstantPool<'_>, decoded: Decoded<'_>) -> Option<()> {
        if let Instruction::Store(_, local) = decoded.instruction {
            self.stored |= 1_u64.checked_shl(local.0.into()).unwrap_or(0);
        }
        if let Instruction::Stack(operation) = decoded.instruction {
            let (taken, order) = shuffle(operation);
            return self.pop(taken).map(|taken| self.stack.extend(order.iter().map(|&position| taken[position])));
        }
        let (taken, pushed) = effect(pool, decoded.instruction)?;
        self.pop(taken).map(|_| self.stack.extend(std::iter::repeat_n(Some(decoded.bci), pushed)))
    }
}

/// The states that passes over the code in file order find, until one comes to `goal`. As in HotSpot, a loop's later
/// instructions have no say in what is known of its earlier ones.
pub(super) fn states_up_to(pool: &ConstantPool<'_>, code: &Code<'_>, goal: Bci) -> FxHashMap<Bci, State> {
    let mut states = FxHashMap::from_iter([(Bci(0), State::default())]);
    for entry in code.handlers.iter() {
        states.entry(entry.handler).or_insert_with(|| State { stack: vec![Some(entry.handler)], stored: 0 });
    }
    let (mut slots, mut known) = (0, 0);
    while std::mem::replace(&mut known, states.len()) != states.len() {
        for decoded in code.instructions().flatten() {
            let Some(mut state) = states.get(&decoded.bci).cloned() else { continue };
            if decoded.bci == goal || slots > MAX_SLOTS || state.step(pool, decoded).is_none() {
                return states;
            }
            let next = decoded.instruction.falls_through().then_some(decoded.next);
            for successor in next.into_iter().chain(decoded.instruction.targets()) {
                if let Some(earlier) = states.get(&successor) {
                    state.merge(earlier);
                }
                slots += state.stack.len();
                states.insert(successor, state.clone());
            }
        }
    }
    states
}

/// The slots that an instruction takes, and which of them it leaves.
fn shuffle(operation: StackOp) -> (usize, &'static [usize]) {
    match operation {
        StackOp::Pop => (1, &[]),
        StackOp::Pop2 => (2, &[]),
        StackOp::Dup => (1, &[0, 0]),
        StackOp::DupX1 => (2, &[1, 0, 1]),
        StackOp::DupX2 => (3, &[2, 0, 1, 2]),
        StackOp::Dup2 => (2, &[0, 1, 0, 1]),
        StackOp::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
        StackOp::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
        StackOp::Swap => (2, &[1, 0]),
    }
}

/// How many slots an instruction takes, and how many it pushes. A cast leaves its operand with the origin that it has.
pub(super) fn effect(pool: &ConstantPool<'_>, instruction: Instruction<'_>) -> Option<(usize, usize)> {
    use Instruction::*;
    let field = |index: PoolIndex| FieldType::parse(pool.member_ref(index).ok()?.descriptor).map(FieldType::slots);
    let call = |descriptor, receiver: bool| {
        let descriptor = MethodDescriptor::parse(descriptor)?;
        Some((
            descriptor.parameter_slots() + usize::from(receiver),
            descriptor.return_type().map_or(0, FieldType::slots),
        ))
    };
    Some(match instruction {
        Nop | Increment(..) | Goto(_) | Ret(_) | Return(_) | CheckCast(_) | Stack(_) => (0, 0),
        Null | Int(_) | Float(_) | Ldc(_) | Jsr(_) | New(_) => (0, 1),
        Long(_) | Double(_) | Ldc2(_) => (0, 2),
        Load(kind, _) => (0, kind.slots()),
        Store(kind, _) => (kind.slots(), 0),
        ArrayLoad(element) => (2, element.kind().slots()),
        ArrayStore(element) => (2 + element.kind().slots(), 0),
        Binary(kind, operation) => (kind.slots() + if operation.is_shift() { 1 } else { kind.slots() }, kind.slots()),
        Negate(kind) => (kind.slots(), kind.slots()),
        Convert(from, to) => (from.slots(), to.kind().slots()),
        Compare(comparison) => (2 * comparison.kind().slots(), 1),
        If(Condition::Ints(_) | Condition::Same | Condition::NotSame, _) => (2, 0),
        If(..) | TableSwitch(_) | LookupSwitch(_) | Throw | MonitorEnter | MonitorExit => (1, 0),
        GetStatic(index) => (0, field(index)?),
        PutStatic(index) => (field(index)?, 0),
        GetField(index) => (1, field(index)?),
        PutField(index) => (1 + field(index)?, 0),
        Invoke(kind, index) => call(pool.member_ref(index).ok()?.descriptor, kind != InvokeKind::Static)?,
        InvokeDynamic(index) => call(pool.invoke_dynamic(index).ok()?.descriptor, false)?,
        NewArray(_) | NewReferenceArray(_) | ArrayLength | InstanceOf(_) => (1, 1),
        NewMultiArray(_, dimensions) => (dimensions.into(), 1),
    })
}
