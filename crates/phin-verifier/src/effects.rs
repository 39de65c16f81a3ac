//! What instructions do to the operand stack, where that depends on no constant and no class.

use phin_classfile::instruction::{Condition, Instruction, Kind, StackOp};

use crate::types::Type;

/// The primitives that an instruction pops, topmost first, and the value that it pushes.
pub(crate) struct Effect {
    pub(crate) pops: [Option<Type>; 2],
    pub(crate) pushes: Option<Type>,
}

/// The effect of an instruction that makes a constant, or computes on primitives.
#[inline(always)]
pub(crate) fn arithmetic(instruction: Instruction<'_>) -> Option<Effect> {
    let of = |kind| Some(Type::of(kind));
    let int = of(Kind::Int);
    let (pops, pushes) = match instruction {
        Instruction::Nop => ([None, None], None),
        Instruction::Null => ([None, None], Some(Type::NULL)),
        Instruction::Int(_) => ([None, None], int),
        Instruction::Long(_) => ([None, None], of(Kind::Long)),
        Instruction::Float(_) => ([None, None], of(Kind::Float)),
        Instruction::Double(_) => ([None, None], of(Kind::Double)),
        Instruction::Binary(kind, operation) if operation.is_shift() => ([int, of(kind)], of(kind)),
        Instruction::Binary(kind, _) => ([of(kind), of(kind)], of(kind)),
        Instruction::Negate(kind) => ([of(kind), None], of(kind)),
        Instruction::Convert(from, to) => ([of(from), None], of(to.kind())),
        Instruction::Compare(comparison) => ([of(comparison.kind()); 2], int),
        _ => return None,
    };
    Some(Effect { pops, pushes })
}

/// The kind and number of the values that a conditional branch pops.
#[inline]
pub(crate) fn tested(condition: Condition) -> (Kind, usize) {
    match condition {
        Condition::Zero(_) => (Kind::Int, 1),
        Condition::Ints(_) => (Kind::Int, 2),
        Condition::Null | Condition::NonNull => (Kind::Reference, 1),
        Condition::Same | Condition::NotSame => (Kind::Reference, 2),
    }
}

/// The sizes of the groups of slots that a stack instruction moves whole, topmost first. No value may straddle two.
#[inline]
pub(crate) fn groups(operation: StackOp) -> [usize; 2] {
    match operation {
        StackOp::Pop | StackOp::Dup => [1, 0],
        StackOp::Pop2 | StackOp::Dup2 => [2, 0],
        StackOp::DupX1 | StackOp::Swap => [1, 1],
        StackOp::DupX2 => [1, 2],
        StackOp::Dup2X1 => [2, 1],
        StackOp::Dup2X2 => [2, 2],
    }
}

/// Rearranges a stack that is known to hold the operation's [`groups`].
#[inline]
pub(crate) fn rearrange(stack: &mut Vec<Type>, operation: StackOp) {
    let ([top, below], height) = (groups(operation), stack.len());
    match operation {
        StackOp::Pop | StackOp::Pop2 => stack.truncate(height - top),
        StackOp::Swap => stack.swap(height - 1, height - 2),
        StackOp::Dup => stack.push(stack[height - 1]),
        _ => {
            stack.extend_from_within(height - top..);
            stack[height - top - below..height].rotate_right(top);
        }
    }
}
