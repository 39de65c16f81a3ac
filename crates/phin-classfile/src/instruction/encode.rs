//! From [`Instruction`]s to bytes: the decoder's inverse, choosing the shortest form.
//!
//! The enums of operands list their variants in the order of their opcodes, so a discriminant is a step in a run.

use super::decode::{ARRAY_TYPES, CONVERSIONS};
use super::{Bci, BinaryOp, Condition, Instruction, InvokeKind, Kind, Local, Opcode};
use crate::descriptor::BaseType;
use crate::pool::PoolIndex;

fn position<T: PartialEq>(run: &[T], wanted: T) -> Option<u8> {
    run.iter().position(|member| *member == wanted).map(|position| position as u8)
}

/// The step to `kind` in a run that has an opcode for each of the first `kinds` kinds.
fn among(kinds: u8, kind: Kind) -> Option<u8> {
    Some(kind as u8).filter(|&step| step < kinds)
}

impl Condition {
    /// The opcode of the branch that tests this.
    #[inline]
    pub fn opcode(self) -> Opcode {
        match self {
            Self::Zero(relation) => Opcode(Opcode::IFEQ.0 + relation as u8),
            Self::Ints(relation) => Opcode(Opcode::IF_ICMPEQ.0 + relation as u8),
            Self::Same => Opcode::IF_ACMPEQ,
            Self::NotSame => Opcode::IF_ACMPNE,
            Self::Null => Opcode::IFNULL,
            Self::NonNull => Opcode::IFNONNULL,
        }
    }
}

/// An instruction that is no branch, of which the longest has six bytes.
#[derive(Clone, Copy)]
pub(crate) struct Short {
    pub(crate) bytes: [u8; 8],
    pub(crate) length: u8,
}

impl Instruction<'_> {
    /// Appends the instruction to `code`, unless it has no encoding there. `invokeinterface` needs the slots that
    /// its arguments take, the receiver included.
    pub(crate) fn encode(
        &self,
        code: &mut Vec<u8>,
        argument_slots: impl FnOnce(PoolIndex) -> Option<u8>,
    ) -> Option<()> {
        let Some(Short { mut bytes, length }) = self.encode_short() else { return self.encode_branch(code) };
        if let Self::Invoke(InvokeKind::Interface, method) = *self {
            bytes[3] = argument_slots(method)?;
        }
        code.extend(&bytes[..length.into()]);
        Some(())
    }

    /// The encoding, if there is one and it is no branch's. The count of an `invokeinterface` is left zero.
    #[inline(always)]
    pub(crate) fn encode_short(&self) -> Option<Short> {
        Some(match *self {
            Self::Nop => lone(Opcode::NOP, 0),
            Self::Null => lone(Opcode::ACONST_NULL, 0),
            Self::Int(value @ -1..=5) => lone(Opcode::ICONST_M1, (value + 1) as u8),
            Self::Int(value @ -128..=127) => short([Opcode::BIPUSH.0, value as u8]),
            Self::Int(value) => short(with_pair(Opcode::SIPUSH, i16::try_from(value).ok()? as u16)),
            Self::Long(value) => lone(Opcode::LCONST_0, position(&[0, 1], value)?),
            Self::Float(value) => {
                lone(Opcode::FCONST_0, position(&[0.0, 1.0, 2.0].map(f32::to_bits), value.to_bits())?)
            }
            Self::Double(value) => lone(Opcode::DCONST_0, position(&[0.0, 1.0].map(f64::to_bits), value.to_bits())?),
            Self::Ldc(PoolIndex(index @ ..256)) => short([Opcode::LDC.0, index as u8]),
            Self::Ldc(index) => with_index(Opcode::LDC_W, index, []),
            Self::Ldc2(index) => with_index(Opcode::LDC2_W, index, []),
            Self::Load(kind, Local(local @ ..4)) => lone(Opcode::ILOAD_0, 4 * kind as u8 + local as u8),
            Self::Load(kind, local) => with_local(Opcode::ILOAD.0 + kind as u8, local),
            Self::Store(kind, Local(local @ ..4)) => lone(Opcode::ISTORE_0, 4 * kind as u8 + local as u8),
            Self::Store(kind, local) => with_local(Opcode::ISTORE.0 + kind as u8, local),
            Self::Increment(Local(local @ ..256), amount @ -128..=127) => {
                short([Opcode::IINC.0, local as u8, amount as u8])
            }
            Self::Increment(Local(local), amount) => {
                let ([high, low], [upper, lower]) = (local.to_be_bytes(), amount.to_be_bytes());
                short([Opcode::WIDE.0, Opcode::IINC.0, high, low, upper, lower])
            }
            Self::Ret(local) => with_local(Opcode::RET.0, local),
            Self::ArrayLoad(kind) => lone(Opcode::IALOAD, kind as u8),
            Self::ArrayStore(kind) => lone(Opcode::IASTORE, kind as u8),
            Self::Stack(operation) => lone(Opcode::POP, operation as u8),
            Self::Binary(kind, operation) => match (operation as u8).checked_sub(BinaryOp::Shl as u8) {
                None => lone(Opcode::IADD, 4 * operation as u8 + among(4, kind)?),
                Some(row) => lone(Opcode::ISHL, 2 * row + among(2, kind)?),
            },
            Self::Negate(kind) => lone(Opcode::INEG, among(4, kind)?),
            Self::Convert(Kind::Int, to @ (BaseType::Byte | BaseType::Char | BaseType::Short)) => {
                lone(Opcode::I2L, position(&CONVERSIONS, to)?)
            }
            Self::Convert(from, to) => {
                let row = 3 * among(4, from)?;
                lone(Opcode::I2L, row + position(&CONVERSIONS[row.into()..][..3], to)?)
            }
            Self::Compare(comparison) => lone(Opcode::LCMP, comparison as u8),
            Self::If(..) | Self::Goto(_) | Self::Jsr(_) | Self::TableSwitch(_) | Self::LookupSwitch(_) => return None,
            Self::Return(Some(kind)) => lone(Opcode::IRETURN, kind as u8),
            Self::Return(None) => lone(Opcode::RETURN, 0),
            Self::GetStatic(index) => with_index(Opcode::GETSTATIC, index, []),
            Self::PutStatic(index) => with_index(Opcode::PUTSTATIC, index, []),
            Self::GetField(index) => with_index(Opcode::GETFIELD, index, []),
            Self::PutField(index) => with_index(Opcode::PUTFIELD, index, []),
            Self::Invoke(InvokeKind::Interface, index) => with_index(Opcode::INVOKEINTERFACE, index, [0, 0]),
            Self::Invoke(kind, index) => with_index(Opcode(Opcode::INVOKEVIRTUAL.0 + kind as u8), index, []),
            Self::InvokeDynamic(index) => with_index(Opcode::INVOKEDYNAMIC, index, [0, 0]),
            Self::New(index) => with_index(Opcode::NEW, index, []),
            Self::NewArray(element) => short([Opcode::NEWARRAY.0, 4 + position(&ARRAY_TYPES, element)?]),
            Self::NewReferenceArray(index) => with_index(Opcode::ANEWARRAY, index, []),
            Self::NewMultiArray(index, dimensions) => with_index(Opcode::MULTIANEWARRAY, index, [dimensions]),
            Self::ArrayLength => lone(Opcode::ARRAYLENGTH, 0),
            Self::Throw => lone(Opcode::ATHROW, 0),
            Self::CheckCast(index) => with_index(Opcode::CHECKCAST, index, []),
            Self::InstanceOf(index) => with_index(Opcode::INSTANCEOF, index, []),
            Self::MonitorEnter => lone(Opcode::MONITORENTER, 0),
            Self::MonitorExit => lone(Opcode::MONITOREXIT, 0),
        })
    }

    fn encode_branch(&self, code: &mut Vec<u8>) -> Option<()> {
        let here = Bci(code.len() as u32);
        let distance = |target: Bci| target.0.wrapping_sub(here.0) as i32;
        match *self {
            Self::If(condition, target) => {
                code.extend(with_pair(condition.opcode(), i16::try_from(distance(target)).ok()? as u16))
            }
            Self::Goto(target) | Self::Jsr(target) => {
                let jsr = u8::from(matches!(self, Self::Jsr(_)));
                match i16::try_from(distance(target)) {
                    Ok(near) => code.extend(with_pair(Opcode(Opcode::GOTO.0 + jsr), near as u16)),
                    Err(_) => {
                        code.push(Opcode::GOTO_W.0 + jsr);
                        code.extend(distance(target).to_be_bytes());
                    }
                }
            }
            Self::TableSwitch(switch) => {
                let offsets = switch.cases().map(|(_, target)| distance(target));
                let header = [distance(switch.default()), switch.low(), switch.high()];
                put_switch(code, Opcode::TABLESWITCH, header.into_iter().chain(offsets));
            }
            Self::LookupSwitch(switch) => {
                let pairs = switch.cases().flat_map(|(key, target)| [key, distance(target)]);
                let header = [distance(switch.default()), switch.cases().len() as i32];
                put_switch(code, Opcode::LOOKUPSWITCH, header.into_iter().chain(pairs));
            }
            _ => return None,
        }
        Some(())
    }
}

#[inline(always)]
fn short<const N: usize>(encoding: [u8; N]) -> Short {
    let mut bytes = [0; 8];
    bytes[..N].copy_from_slice(&encoding);
    Short { bytes, length: N as u8 }
}

/// The opcode that stands `step` after the first of its run.
#[inline(always)]
fn lone(first: Opcode, step: u8) -> Short {
    short([first.0 + step])
}

/// An opcode and an operand of two bytes.
#[inline(always)]
pub(crate) fn with_pair(opcode: Opcode, operand: u16) -> [u8; 3] {
    let [high, low] = operand.to_be_bytes();
    [opcode.0, high, low]
}

#[inline(always)]
fn with_index<const N: usize>(opcode: Opcode, index: PoolIndex, rest: [u8; N]) -> Short {
    let mut encoding = Short { length: 3 + N as u8, ..short(with_pair(opcode, index.0)) };
    encoding.bytes[3..][..N].copy_from_slice(&rest);
    encoding
}

#[inline(always)]
fn with_local(opcode: u8, Local(local): Local) -> Short {
    match local.to_be_bytes() {
        [0, low] => short([opcode, low]),
        [high, low] => short([Opcode::WIDE.0, opcode, high, low]),
    }
}

/// Appends a switch: its opcode, padding to a multiple of four, and its operands.
pub(crate) fn put_switch(code: &mut Vec<u8>, opcode: Opcode, operands: impl Iterator<Item = i32>) {
    code.push(opcode.0);
    code.resize(code.len().next_multiple_of(4), 0);
    code.extend(operands.flat_map(i32::to_be_bytes));
}
