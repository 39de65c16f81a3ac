//! An instruction as a [`Body`](super::Body) holds it: still encoded, so that one which nobody looks at is only copied.

use std::fmt;

use crate::instruction::{Bci, Instruction, InvokeKind, Opcode, Short, decode_inline};

/// What must be known about an instruction without decoding it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Ordinary,
    /// Control does not pass it: a return, `athrow` or `ret`.
    Exit,
    /// An `invokeinterface` that lacks its count, which only the pool can tell.
    InterfaceCall,
    /// Numbers that no instruction pushes. The bytes are their bits.
    Int,
    Long,
    Float,
    Double,
    /// An instruction that does not exist, or a branch without a label.
    Invalid,
}

/// No instruction starts here, since the code has at most this many bytes.
const NO_ORIGIN: u16 = u16::MAX;

/// An instruction that names no place in the code. It is made from an [`Instruction`], and gives that back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Encoded {
    pub(super) bytes: [u8; 8],
    origin: u16,
    pub(super) length: u8,
    pub(super) form: Form,
}

/// What an opcode says about its instruction.
#[derive(Clone, Copy)]
struct Traits {
    form: Form,
    /// The locals that it needs are the byte after it, masked with this, and `locals` more.
    operand_mask: u8,
    locals: u8,
}

/// Looking these up takes no branch, which a processor would often mispredict.
const TRAITS: [Traits; 256] = {
    /// The slots of `int`, `long`, `float`, `double` and a reference.
    const SLOTS: [u8; 5] = [1, 2, 1, 2, 1];
    let (mut all, mut opcode) = ([Traits { form: Form::Ordinary, operand_mask: 0, locals: 0 }; 256], 0);
    while opcode < 256 {
        // Stores mirror loads.
        let as_load = if matches!(opcode, 0x36..=0x4e) { opcode - 0x21 } else { opcode };
        (all[opcode].operand_mask, all[opcode].locals) = match as_load {
            0x15..=0x19 => (0xff, SLOTS[as_load - 0x15]),
            0x1a..=0x2d => (0, ((as_load - 0x1a) % 4) as u8 + SLOTS[(as_load - 0x1a) / 4]),
            0x84 | 0xa9 => (0xff, 1),
            _ => (0, 0),
        };
        if matches!(opcode, 0xa9 | 0xac..=0xb1 | 0xbf) {
            all[opcode].form = Form::Exit;
        }
        opcode += 1;
    }
    all
};

impl Encoded {
    /// The instruction of that length with which `bytes` start.
    #[inline(always)]
    pub(super) fn new(bytes: [u8; 8], length: u8, origin: Option<Bci>) -> Self {
        let opcode = bytes[usize::from(bytes[0] == Opcode::WIDE.0)];
        let bytes = (u64::from_le_bytes(bytes) & !(u64::MAX << (8 * length))).to_le_bytes();
        Self {
            bytes,
            origin: origin.map_or(NO_ORIGIN, |bci| bci.0 as u16),
            length,
            form: TRAITS[usize::from(opcode)].form,
        }
    }

    /// What it does. `None` if it was made from an instruction that does not exist, or from a branch.
    #[inline(always)]
    pub fn instruction(&self) -> Option<Instruction<'_>> {
        let bits = u64::from_le_bytes(self.bytes);
        match self.form {
            Form::Ordinary | Form::Exit | Form::InterfaceCall => {
                Some(decode_inline(&self.bytes, Bci(0)).ok()?.instruction)
            }
            Form::Int => Some(Instruction::Int(bits as i32)),
            Form::Long => Some(Instruction::Long(bits as i64)),
            Form::Float => Some(Instruction::Float(f32::from_bits(bits as u32))),
            Form::Double => Some(Instruction::Double(f64::from_bits(bits))),
            Form::Invalid => None,
        }
    }

    /// The offset that it was lifted from, by which type annotations and kept frames follow it.
    #[inline]
    pub fn origin(&self) -> Option<Bci> {
        (self.origin != NO_ORIGIN).then_some(self.origin.into())
    }

    /// How many locals a method needs for it, if its bytes are an instruction.
    #[inline(always)]
    pub(super) fn locals(&self) -> usize {
        let [first, second, high, low, ..] = self.bytes;
        if first == Opcode::WIDE.0 {
            return usize::from(u16::from_be_bytes([high, low])) + usize::from(TRAITS[usize::from(second)].locals);
        }
        let Traits { operand_mask, locals, .. } = TRAITS[usize::from(first)];
        usize::from(second & operand_mask) + usize::from(locals)
    }
}

impl From<Instruction<'_>> for Encoded {
    #[inline(always)]
    fn from(instruction: Instruction<'_>) -> Self {
        let (form, bits) = match (instruction.encode_short(), instruction) {
            (Some(Short { bytes, length }), Instruction::Invoke(InvokeKind::Interface, _)) => {
                return Self { form: Form::InterfaceCall, ..Self::new(bytes, length, None) };
            }
            (Some(Short { bytes, length }), _) => return Self::new(bytes, length, None),
            (None, Instruction::Int(value)) => (Form::Int, value as u64),
            (None, Instruction::Long(value)) => (Form::Long, value as u64),
            (None, Instruction::Float(value)) => (Form::Float, value.to_bits().into()),
            (None, Instruction::Double(value)) => (Form::Double, value.to_bits()),
            (None, _) => (Form::Invalid, 0),
        };
        Self { bytes: bits.to_le_bytes(), origin: NO_ORIGIN, length: 0, form }
    }
}

impl fmt::Debug for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.instruction() {
            Some(instruction) => instruction.fmt(f),
            None => f.write_str("Invalid"),
        }
    }
}
