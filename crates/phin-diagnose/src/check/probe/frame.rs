//! Local variables and operands as the analysis of probes sees them. A `long` or `double` takes two slots.

use phin_classfile::instruction::{ArrayKind, Condition, Relation, StackOp};
use phin_classfile::{ConstantPool, FieldType, Instruction, MethodDescriptor, PoolIndex};
use phin_linker::InvokeKind;

use super::{Doubt, Value};

impl Value {
    pub(super) fn doubt(self) -> Option<Doubt> {
        if let Self::Doubtful(doubt) = self { Some(doubt) } else { None }
    }

    /// The value where two paths meet. `doubt` is that of the branch that chose between them.
    pub(super) fn join(self, other: Self, doubt: Option<Doubt>) -> Self {
        if self == other {
            self
        } else {
            self.doubt().max(other.doubt()).max(doubt).map_or(Self::Unknown, Self::Doubtful)
        }
    }
}

#[derive(Clone)]
pub(super) struct Frame {
    /// The locals, then the operands.
    slots: Vec<Value>,
    locals: usize,
}

impl Frame {
    pub(super) fn at_entry(locals: usize, arguments: usize) -> Self {
        Self {
            slots: (0..locals)
                .map(|slot| if slot < arguments { Value::Parameter(slot as u16) } else { Value::Unknown })
                .collect(),
            locals,
        }
    }

    pub(super) fn at_handler(&self) -> Self {
        Self { slots: self.slots[..self.locals].iter().copied().chain([Value::Object]).collect(), locals: self.locals }
    }

    /// Returns whether anything changed.
    pub(super) fn merge(&mut self, other: &Self, doubt: Option<Doubt>) -> bool {
        let join = |(ours, &theirs): (&mut Value, &Value)| std::mem::replace(ours, ours.join(theirs, doubt)) != *ours;
        self.slots.iter_mut().zip(&other.slots).map(join).filter(|&changed| changed).count() > 0
    }

    pub(super) fn local(&self, slot: usize) -> Value {
        self.slots[..self.locals].get(slot).copied().unwrap_or(Value::Unknown)
    }

    pub(super) fn set_local(&mut self, slot: usize, value: Value) {
        if let Some(local) = self.slots[..self.locals].get_mut(slot) {
            *local = value;
        }
    }

    /// The operand that has `above` others on top of it.
    pub(super) fn peek(&self, above: usize) -> Value {
        self.slots[self.locals..].iter().rev().nth(above).copied().unwrap_or(Value::Unknown)
    }

    /// Pops operands, and gives a value that depends on whatever they do.
    pub(super) fn pop(&mut self, count: usize) -> Value {
        let kept = self.slots.len().saturating_sub(count).max(self.locals);
        self.slots.drain(kept..).filter_map(Value::doubt).max().map_or(Value::Unknown, Value::Doubtful)
    }

    pub(super) fn push(&mut self, value: Value, count: usize) {
        self.slots.extend(std::iter::repeat_n(value, count));
    }

    pub(super) fn shuffle(&mut self, operation: StackOp) {
        // What is popped, and then what is pushed, each by its depth before.
        let (popped, pushed): (usize, &[usize]) = match operation {
            StackOp::Pop => (1, &[]),
            StackOp::Pop2 => (2, &[]),
            StackOp::Dup => (1, &[0, 0]),
            StackOp::DupX1 => (2, &[0, 1, 0]),
            StackOp::DupX2 => (3, &[0, 2, 1, 0]),
            StackOp::Dup2 => (2, &[1, 0, 1, 0]),
            StackOp::Dup2X1 => (3, &[1, 0, 2, 1, 0]),
            StackOp::Dup2X2 => (4, &[1, 0, 3, 2, 1, 0]),
            StackOp::Swap => (2, &[0, 1]),
        };
        let top = [0, 1, 2, 3].map(|depth| self.peek(depth));
        self.pop(popped);
        self.slots.extend(pushed.iter().map(|&depth| top[depth]));
    }

    /// Whether a branch is taken, if the operands decide that.
    pub(super) fn decides(&self, condition: Condition) -> Option<bool> {
        let (left, right, relation) = match condition {
            Condition::Zero(relation) => (self.peek(0), Value::Int(0), relation),
            Condition::Ints(relation) => (self.peek(1), self.peek(0), relation),
            Condition::Null | Condition::NonNull if self.peek(0) == Value::Object => {
                return Some(condition == Condition::NonNull);
            }
            Condition::Null => (self.peek(0), Value::Int(0), Relation::Eq),
            Condition::NonNull => (self.peek(0), Value::Int(0), Relation::Ne),
            Condition::Same | Condition::NotSame => return None,
        };
        let (left, right) = match (left, right) {
            (Value::Int(left), Value::Int(right)) => (left, right),
            (Value::Not(never), Value::Int(other)) | (Value::Int(other), Value::Not(never)) if never == other => {
                return matches!(relation, Relation::Eq | Relation::Ne).then_some(relation == Relation::Ne);
            }
            _ => return None,
        };
        Some(match relation {
            Relation::Eq => left == right,
            Relation::Ne => left != right,
            Relation::Lt => left < right,
            Relation::Ge => left >= right,
            Relation::Gt => left > right,
            Relation::Le => left <= right,
        })
    }
}

/// The slots that an instruction pops and pushes, apart from `pop`, `dup` and their kin.
pub(super) fn stack_effect(instruction: &Instruction<'_>, pool: &ConstantPool<'_>) -> (usize, usize) {
    use phin_classfile::instruction::{BinaryOp, Comparison};
    let field = |index: PoolIndex| {
        pool.member_ref(index).ok().and_then(|it| FieldType::parse(it.descriptor)).map_or(1, FieldType::slots)
    };
    let call = |descriptor: Option<_>, receiver: bool| {
        let parsed = descriptor.and_then(MethodDescriptor::parse);
        parsed.map_or((0, 0), |it| {
            (it.parameter_slots() + usize::from(receiver), it.return_type().map_or(0, FieldType::slots))
        })
    };
    let element = |kind| if matches!(kind, ArrayKind::Long | ArrayKind::Double) { 2 } else { 1 };
    match *instruction {
        Instruction::Nop
        | Instruction::Increment(..)
        | Instruction::Stack(_)
        | Instruction::Goto(_)
        | Instruction::Ret(_) => (0, 0),
        Instruction::Null
        | Instruction::Int(_)
        | Instruction::Float(_)
        | Instruction::Ldc(_)
        | Instruction::New(_)
        | Instruction::Jsr(_) => (0, 1),
        Instruction::Long(_) | Instruction::Double(_) | Instruction::Ldc2(_) => (0, 2),
        Instruction::Load(kind, _) => (0, kind.slots()),
        Instruction::Store(kind, _) => (kind.slots(), 0),
        Instruction::ArrayLoad(kind) => (2, element(kind)),
        Instruction::ArrayStore(kind) => (2 + element(kind), 0),
        Instruction::Binary(kind, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr) => (kind.slots() + 1, kind.slots()),
        Instruction::Binary(kind, _) => (2 * kind.slots(), kind.slots()),
        Instruction::Negate(kind) => (kind.slots(), kind.slots()),
        Instruction::Convert(from, to) => (from.slots(), to.kind().slots()),
        Instruction::Compare(comparison) => (2 * Comparison::kind(comparison).slots(), 1),
        Instruction::If(Condition::Ints(_) | Condition::Same | Condition::NotSame, _) => (2, 0),
        Instruction::If(..) | Instruction::TableSwitch(_) | Instruction::LookupSwitch(_) | Instruction::Throw => (1, 0),
        Instruction::MonitorEnter | Instruction::MonitorExit => (1, 0),
        Instruction::Return(kind) => (kind.map_or(0, |kind| kind.slots()), 0),
        Instruction::GetStatic(index) => (0, field(index)),
        Instruction::PutStatic(index) => (field(index), 0),
        Instruction::GetField(index) => (1, field(index)),
        Instruction::PutField(index) => (1 + field(index), 0),
        Instruction::Invoke(kind, index) => {
            call(pool.member_ref(index).ok().map(|it| it.descriptor), kind != InvokeKind::Static)
        }
        Instruction::InvokeDynamic(index) => call(pool.invoke_dynamic(index).ok().map(|it| it.descriptor), false),
        Instruction::NewMultiArray(_, dimensions) => (dimensions.into(), 1),
        Instruction::NewArray(_) | Instruction::NewReferenceArray(_) | Instruction::ArrayLength => (1, 1),
        Instruction::CheckCast(_) | Instruction::InstanceOf(_) => (1, 1),
    }
}
