//! From [`Instruction`]s to bytes: the decoder's inverse, choosing the shortest form.

use super::decode::{
    ARITHMETIC, ARRAY_KINDS, ARRAY_TYPES, BITWISE, COMPARISONS, CONVERSIONS, KINDS, RELATIONS, STACK_OPS,
};
use super::{Bci, Condition, Instruction, InvokeKind, Kind, Local, Opcode};
use crate::descriptor::BaseType;
use crate::pool::PoolIndex;

fn position<T: PartialEq>(run: &[T], wanted: T) -> Option<u8> {
    run.iter().position(|member| *member == wanted).map(|position| position as u8)
}

impl Condition {
    /// The opcode of the branch that tests this.
    pub fn opcode(self) -> Opcode {
        let relation = |relation| position(&RELATIONS, relation).unwrap_or_default();
        match self {
            Self::Zero(wanted) => Opcode(Opcode::IFEQ.0 + relation(wanted)),
            Self::Ints(wanted) => Opcode(Opcode::IF_ICMPEQ.0 + relation(wanted)),
            Self::Same => Opcode::IF_ACMPEQ,
            Self::NotSame => Opcode::IF_ACMPNE,
            Self::Null => Opcode::IFNULL,
            Self::NonNull => Opcode::IFNONNULL,
        }
    }
}

impl Instruction<'_> {
    /// Appends the instruction to `code`, unless it has no encoding there. `invokeinterface` needs the slots that
    /// its arguments take, the receiver included.
    pub(crate) fn encode(
        &self,
        code: &mut Vec<u8>,
        argument_slots: impl FnOnce(PoolIndex) -> Option<u8>,
    ) -> Option<()> {
        let here = Bci(code.len() as u32);
        let distance = |target: Bci| target.0.wrapping_sub(here.0) as i32;
        let mut put = |opcode: Opcode, operands: &[u8]| {
            code.push(opcode.0);
            code.extend(operands);
        };
        if let Some(opcode) = self.lone_opcode() {
            put(opcode, &[]);
            return Some(());
        }
        match *self {
            Self::Int(value) => match i8::try_from(value) {
                Ok(byte) => put(Opcode::BIPUSH, &byte.to_be_bytes()),
                Err(_) => put(Opcode::SIPUSH, &i16::try_from(value).ok()?.to_be_bytes()),
            },
            Self::Ldc(PoolIndex(index @ ..256)) => put(Opcode::LDC, &[index as u8]),
            Self::Load(kind, local) => with_local(code, Opcode::ILOAD.0 + position(&KINDS, kind)?, local, None),
            Self::Store(kind, local) => with_local(code, Opcode::ISTORE.0 + position(&KINDS, kind)?, local, None),
            Self::Increment(local, amount) => with_local(code, Opcode::IINC.0, local, Some(amount)),
            Self::Ret(local) => with_local(code, Opcode::RET.0, local, None),
            Self::If(condition, target) => {
                put(condition.opcode(), &i16::try_from(distance(target)).ok()?.to_be_bytes())
            }
            Self::Goto(target) | Self::Jsr(target) => {
                let jsr = u8::from(matches!(self, Self::Jsr(_)));
                match i16::try_from(distance(target)) {
                    Ok(near) => put(Opcode(Opcode::GOTO.0 + jsr), &near.to_be_bytes()),
                    Err(_) => put(Opcode(Opcode::GOTO_W.0 + jsr), &distance(target).to_be_bytes()),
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
            Self::NewArray(element) => put(Opcode::NEWARRAY, &[4 + position(&ARRAY_TYPES, element)?]),
            _ => {
                let index = self.pool_index()?;
                let [high, low] = index.0.to_be_bytes();
                match *self {
                    Self::Invoke(InvokeKind::Interface, _) => {
                        put(Opcode::INVOKEINTERFACE, &[high, low, argument_slots(index)?, 0])
                    }
                    Self::InvokeDynamic(_) => put(Opcode::INVOKEDYNAMIC, &[high, low, 0, 0]),
                    Self::NewMultiArray(_, dimensions) => put(Opcode::MULTIANEWARRAY, &[high, low, dimensions]),
                    _ => put(self.opcode_before_index()?, &[high, low]),
                }
            }
        }
        Some(())
    }

    /// The opcode, if the instruction has a form without operands.
    fn lone_opcode(&self) -> Option<Opcode> {
        let (first, step) = match *self {
            Self::Nop => (Opcode::NOP, 0),
            Self::Null => (Opcode::ACONST_NULL, 0),
            Self::Int(value @ -1..=5) => (Opcode::ICONST_M1, (value + 1) as u8),
            Self::Long(value @ 0..=1) => (Opcode::LCONST_0, value as u8),
            Self::Float(value) => (Opcode::FCONST_0, position(&[0.0, 1.0, 2.0].map(f32::to_bits), value.to_bits())?),
            Self::Double(value) => (Opcode::DCONST_0, position(&[0.0, 1.0].map(f64::to_bits), value.to_bits())?),
            Self::Load(kind, Local(local @ ..4)) => (Opcode::ILOAD_0, 4 * position(&KINDS, kind)? + local as u8),
            Self::Store(kind, Local(local @ ..4)) => (Opcode::ISTORE_0, 4 * position(&KINDS, kind)? + local as u8),
            Self::ArrayLoad(kind) => (Opcode::IALOAD, position(&ARRAY_KINDS, kind)?),
            Self::ArrayStore(kind) => (Opcode::IASTORE, position(&ARRAY_KINDS, kind)?),
            Self::Stack(operation) => (Opcode::POP, position(&STACK_OPS, operation)?),
            Self::Binary(kind, operation) => match position(&ARITHMETIC, operation) {
                Some(row) => (Opcode::IADD, 4 * row + position(&KINDS[..4], kind)?),
                None => (Opcode::ISHL, 2 * position(&BITWISE, operation)? + position(&KINDS[..2], kind)?),
            },
            Self::Negate(kind) => (Opcode::INEG, position(&KINDS[..4], kind)?),
            Self::Convert(Kind::Int, to @ (BaseType::Byte | BaseType::Char | BaseType::Short)) => {
                (Opcode::I2L, position(&CONVERSIONS, to)?)
            }
            Self::Convert(from, to) => {
                let row = 3 * position(&KINDS[..4], from)?;
                (Opcode::I2L, row + position(&CONVERSIONS[row.into()..][..3], to)?)
            }
            Self::Compare(comparison) => (Opcode::LCMP, position(&COMPARISONS, comparison)?),
            Self::Return(Some(kind)) => (Opcode::IRETURN, position(&KINDS, kind)?),
            Self::Return(None) => (Opcode::RETURN, 0),
            Self::ArrayLength => (Opcode::ARRAYLENGTH, 0),
            Self::Throw => (Opcode::ATHROW, 0),
            Self::MonitorEnter => (Opcode::MONITORENTER, 0),
            Self::MonitorExit => (Opcode::MONITOREXIT, 0),
            _ => return None,
        };
        Some(Opcode(first.0 + step))
    }

    /// The opcode, if the instruction's one operand is a two-byte pool index.
    fn opcode_before_index(&self) -> Option<Opcode> {
        Some(match self {
            Self::Ldc(_) => Opcode::LDC_W,
            Self::Ldc2(_) => Opcode::LDC2_W,
            Self::GetStatic(_) => Opcode::GETSTATIC,
            Self::PutStatic(_) => Opcode::PUTSTATIC,
            Self::GetField(_) => Opcode::GETFIELD,
            Self::PutField(_) => Opcode::PUTFIELD,
            Self::Invoke(InvokeKind::Virtual, _) => Opcode::INVOKEVIRTUAL,
            Self::Invoke(InvokeKind::Special, _) => Opcode::INVOKESPECIAL,
            Self::Invoke(InvokeKind::Static, _) => Opcode::INVOKESTATIC,
            Self::New(_) => Opcode::NEW,
            Self::NewReferenceArray(_) => Opcode::ANEWARRAY,
            Self::CheckCast(_) => Opcode::CHECKCAST,
            Self::InstanceOf(_) => Opcode::INSTANCEOF,
            _ => return None,
        })
    }
}

fn with_local(code: &mut Vec<u8>, opcode: u8, Local(local): Local, amount: Option<i16>) {
    if let (Ok(local), Ok(amount)) = (u8::try_from(local), amount.map(i8::try_from).transpose()) {
        code.extend([opcode, local]);
        code.extend(amount.map(|amount| amount as u8));
    } else {
        code.extend([Opcode::WIDE.0, opcode]);
        code.extend(local.to_be_bytes());
        code.extend(amount.into_iter().flat_map(i16::to_be_bytes));
    }
}

/// Appends a switch: its opcode, padding to a multiple of four, and its operands.
pub(crate) fn put_switch(code: &mut Vec<u8>, opcode: Opcode, operands: impl Iterator<Item = i32>) {
    code.push(opcode.0);
    code.resize(code.len().next_multiple_of(4), 0);
    code.extend(operands.flat_map(i32::to_be_bytes));
}
