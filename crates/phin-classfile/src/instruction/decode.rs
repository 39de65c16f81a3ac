//! From bytes to [`Instruction`]s. Opcodes come in runs that differ only in type, so each run is one arm.

use super::{
    ArrayKind, Bci, BinaryOp, Comparison, Condition, Decoded, Instruction, InvokeKind, Kind, Local, LookupSwitch,
    Opcode, Relation, StackOp, TableSwitch,
};
use crate::descriptor::BaseType;
use crate::error::{Error, ErrorKind, Result};
use crate::pool::PoolIndex;
use crate::reader::Reader;

const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];
const ARRAY_KINDS: [ArrayKind; 8] = {
    use ArrayKind::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};
const STACK_OPS: [StackOp; 9] = {
    use StackOp::*;
    [Pop, Pop2, Dup, DupX1, DupX2, Dup2, Dup2X1, Dup2X2, Swap]
};
const ARITHMETIC: [BinaryOp; 5] = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Div, BinaryOp::Rem];
const BITWISE: [BinaryOp; 6] =
    [BinaryOp::Shl, BinaryOp::Shr, BinaryOp::Ushr, BinaryOp::And, BinaryOp::Or, BinaryOp::Xor];
/// Three targets each from `int`, `long`, `float`, `double` and `int` again.
pub(super) const CONVERSIONS: [BaseType; 15] = {
    use BaseType::*;
    [Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float, Byte, Char, Short]
};
const COMPARISONS: [Comparison; 5] = {
    use Comparison::*;
    [Long, FloatL, FloatG, DoubleL, DoubleG]
};
const RELATIONS: [Relation; 6] = [Relation::Eq, Relation::Ne, Relation::Lt, Relation::Ge, Relation::Gt, Relation::Le];
/// `newarray`'s types, from `atype` 4.
pub(super) const ARRAY_TYPES: [BaseType; 8] = {
    use BaseType::*;
    [Boolean, Char, Float, Double, Byte, Short, Int, Long]
};

const CALLS: [InvokeKind; 3] = [InvokeKind::Virtual, InvokeKind::Special, InvokeKind::Static];
const RESULTS: [Option<Kind>; 6] =
    [Some(KINDS[0]), Some(KINDS[1]), Some(KINDS[2]), Some(KINDS[3]), Some(KINDS[4]), None];

/// For each opcode that branches on a condition, that condition.
const CONDITIONS: [Condition; 256] = {
    let (mut conditions, mut n) = ([Condition::Null; 256], 0);
    while n < RELATIONS.len() {
        conditions[Opcode::IFEQ.0 as usize + n] = Condition::Zero(RELATIONS[n]);
        conditions[Opcode::IF_ICMPEQ.0 as usize + n] = Condition::Ints(RELATIONS[n]);
        n += 1;
    }
    conditions[Opcode::IF_ACMPEQ.0 as usize] = Condition::Same;
    conditions[Opcode::IF_ACMPNE.0 as usize] = Condition::NotSame;
    conditions[Opcode::IFNONNULL.0 as usize] = Condition::NonNull;
    conditions
};

/// For each opcode, the first of its run.
const FIRST_OF_RUN: [Opcode; 256] = {
    let runs = [
        (Opcode::ICONST_M1, Opcode::ICONST_5),
        (Opcode::LCONST_0, Opcode::LCONST_1),
        (Opcode::FCONST_0, Opcode::FCONST_2),
        (Opcode::DCONST_0, Opcode::DCONST_1),
        (Opcode::ILOAD, Opcode::ALOAD),
        (Opcode::ILOAD_0, Opcode::ALOAD_3),
        (Opcode::IALOAD, Opcode::SALOAD),
        (Opcode::ISTORE, Opcode::ASTORE),
        (Opcode::ISTORE_0, Opcode::ASTORE_3),
        (Opcode::IASTORE, Opcode::SASTORE),
        (Opcode::POP, Opcode::SWAP),
        (Opcode::IADD, Opcode::DREM),
        (Opcode::INEG, Opcode::DNEG),
        (Opcode::ISHL, Opcode::LXOR),
        (Opcode::I2L, Opcode::I2S),
        (Opcode::LCMP, Opcode::DCMPG),
        (Opcode::IRETURN, Opcode::RETURN),
        (Opcode::INVOKEVIRTUAL, Opcode::INVOKESTATIC),
    ];
    let (mut firsts, mut opcode, mut run) = ([Opcode::NOP; 256], 0, 0);
    while opcode < 256 {
        let (first, last) = runs[run % runs.len()];
        firsts[opcode] =
            if first.0 as usize <= opcode && opcode <= last.0 as usize { first } else { Opcode(opcode as u8) };
        run += (opcode == last.0 as usize) as usize;
        opcode += 1;
    }
    firsts
};

/// Decodes the instruction at `bci` in a method's code. An error's offset counts from the start of `code`.
#[inline]
pub fn decode(code: &[u8], bci: Bci) -> Result<Decoded<'_>> {
    decode_in_file(code, bci, 0)
}

/// Decodes the instruction at `bci` in code that starts at `offset` in its file.
#[inline]
pub(crate) fn decode_in_file(code: &[u8], bci: Bci, offset: usize) -> Result<Decoded<'_>> {
    let mut reader = Reader::new(code, offset);
    reader.bytes(bci.into())?;
    read(&mut reader, offset)
}

/// As [`decode`], but inlined, so that the compiler can join the decoder's `match` with the caller's.
#[inline(always)]
pub(crate) fn decode_inline(code: &[u8], bci: Bci) -> Result<Decoded<'_>> {
    let mut reader = Reader::new(code, 0);
    reader.bytes(bci.into())?;
    read(&mut reader, 0)
}

/// An iterator over a method's instructions, which ends after an error.
#[derive(Clone, Debug)]
pub struct Instructions<'data> {
    reader: Reader<'data>,
    offset: usize,
}

impl<'data> Instructions<'data> {
    #[inline]
    pub(crate) fn new(code: &'data [u8], offset: usize) -> Self {
        Self { reader: Reader::new(code, offset), offset }
    }

    /// Skips to `bci`, or to the end if the code is shorter, in an iterator that has not started.
    #[inline]
    pub(crate) fn starting_at(mut self, bci: Bci) -> Self {
        if self.reader.bytes(bci.into()).is_err() {
            self.reader = Reader::default();
        }
        self
    }
}

impl<'data> Iterator for Instructions<'data> {
    type Item = Result<Decoded<'data>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.reader.rest().is_empty() {
            return None;
        }
        Some(read(&mut self.reader, self.offset).inspect_err(|_| self.reader = Reader::default()))
    }
}

// Inlining lets the compiler join this `match` with the caller's, so that an instruction is dispatched once.
#[inline(always)]
fn read<'data>(reader: &mut Reader<'data>, code_offset: usize) -> Result<Decoded<'data>> {
    let bci = Bci((reader.offset() - code_offset) as u32);
    let opcode = reader.u8()?;
    let instruction = operands(reader, opcode, bci)?;
    Ok(Decoded { bci, next: Bci((reader.offset() - code_offset) as u32), opcode: Opcode(opcode), instruction })
}

#[inline(always)]
#[expect(clippy::manual_range_patterns, reason = "lists make one jump, where ranges would be tried in turn")]
fn operands<'data>(reader: &mut Reader<'data>, opcode: u8, bci: Bci) -> Result<Instruction<'data>> {
    use Instruction as I;
    let n = usize::from(opcode - FIRST_OF_RUN[usize::from(opcode)].0);
    let near = |reader: &mut Reader<'_>| reader.u16().map(|distance| bci.offset((distance as i16).into()));
    Ok(match Opcode(opcode) {
        Opcode::NOP => I::Nop,
        Opcode::ACONST_NULL => I::Null,
        Opcode(0x02 | 0x03 | 0x04 | 0x05 | 0x06 | 0x07 | 0x08) => I::Int(n as i32 - 1),
        Opcode(0x09 | 0x0a) => I::Long(n as i64),
        Opcode(0x0b | 0x0c | 0x0d) => I::Float(n as f32),
        Opcode(0x0e | 0x0f) => I::Double(n as f64),
        Opcode::BIPUSH => I::Int((reader.u8()? as i8).into()),
        Opcode::SIPUSH => I::Int((reader.u16()? as i16).into()),
        Opcode::LDC => I::Ldc(PoolIndex(reader.u8()?.into())),
        Opcode::LDC_W => I::Ldc(reader.index()?),
        Opcode::LDC2_W => I::Ldc2(reader.index()?),
        Opcode(0x15 | 0x16 | 0x17 | 0x18 | 0x19) => I::Load(KINDS[n], Local(reader.u8()?.into())),
        Opcode(
            0x1a | 0x1b | 0x1c | 0x1d | 0x1e | 0x1f | 0x20 | 0x21 | 0x22 | 0x23 | 0x24 | 0x25 | 0x26 | 0x27 | 0x28
            | 0x29 | 0x2a | 0x2b | 0x2c | 0x2d,
        ) => I::Load(KINDS[n / 4], Local(n as u16 % 4)),
        Opcode(0x2e | 0x2f | 0x30 | 0x31 | 0x32 | 0x33 | 0x34 | 0x35) => I::ArrayLoad(ARRAY_KINDS[n]),
        Opcode(0x36 | 0x37 | 0x38 | 0x39 | 0x3a) => I::Store(KINDS[n], Local(reader.u8()?.into())),
        Opcode(
            0x3b | 0x3c | 0x3d | 0x3e | 0x3f | 0x40 | 0x41 | 0x42 | 0x43 | 0x44 | 0x45 | 0x46 | 0x47 | 0x48 | 0x49
            | 0x4a | 0x4b | 0x4c | 0x4d | 0x4e,
        ) => I::Store(KINDS[n / 4], Local(n as u16 % 4)),
        Opcode(0x4f | 0x50 | 0x51 | 0x52 | 0x53 | 0x54 | 0x55 | 0x56) => I::ArrayStore(ARRAY_KINDS[n]),
        Opcode(0x57 | 0x58 | 0x59 | 0x5a | 0x5b | 0x5c | 0x5d | 0x5e | 0x5f) => I::Stack(STACK_OPS[n]),
        Opcode(
            0x60 | 0x61 | 0x62 | 0x63 | 0x64 | 0x65 | 0x66 | 0x67 | 0x68 | 0x69 | 0x6a | 0x6b | 0x6c | 0x6d | 0x6e
            | 0x6f | 0x70 | 0x71 | 0x72 | 0x73,
        ) => I::Binary(KINDS[n % 4], ARITHMETIC[n / 4]),
        Opcode(0x74 | 0x75 | 0x76 | 0x77) => I::Negate(KINDS[n]),
        Opcode(0x78 | 0x79 | 0x7a | 0x7b | 0x7c | 0x7d | 0x7e | 0x7f | 0x80 | 0x81 | 0x82 | 0x83) => {
            I::Binary(KINDS[n % 2], BITWISE[n / 2])
        }
        Opcode::IINC => I::Increment(Local(reader.u8()?.into()), (reader.u8()? as i8).into()),
        Opcode(
            0x85 | 0x86 | 0x87 | 0x88 | 0x89 | 0x8a | 0x8b | 0x8c | 0x8d | 0x8e | 0x8f | 0x90 | 0x91 | 0x92 | 0x93,
        ) => I::Convert(KINDS[n / 3 % 4], CONVERSIONS[n]),
        Opcode(0x94 | 0x95 | 0x96 | 0x97 | 0x98) => I::Compare(COMPARISONS[n]),
        Opcode(
            0x99 | 0x9a | 0x9b | 0x9c | 0x9d | 0x9e | 0x9f | 0xa0 | 0xa1 | 0xa2 | 0xa3 | 0xa4 | 0xa5 | 0xa6 | 0xc6
            | 0xc7,
        ) => I::If(CONDITIONS[usize::from(opcode)], near(reader)?),
        Opcode::GOTO => I::Goto(near(reader)?),
        Opcode::JSR => I::Jsr(near(reader)?),
        Opcode::RET => I::Ret(Local(reader.u8()?.into())),
        Opcode::TABLESWITCH => I::TableSwitch(TableSwitch { bci, operands: switch_operands(reader, bci, true)? }),
        Opcode::LOOKUPSWITCH => I::LookupSwitch(LookupSwitch { bci, operands: switch_operands(reader, bci, false)? }),
        Opcode(0xac | 0xad | 0xae | 0xaf | 0xb0 | 0xb1) => I::Return(RESULTS[n]),
        Opcode::GETSTATIC => I::GetStatic(reader.index()?),
        Opcode::PUTSTATIC => I::PutStatic(reader.index()?),
        Opcode::GETFIELD => I::GetField(reader.index()?),
        Opcode::PUTFIELD => I::PutField(reader.index()?),
        Opcode(0xb6 | 0xb7 | 0xb8) => I::Invoke(CALLS[n], reader.index()?),
        Opcode::INVOKEINTERFACE => I::Invoke(InvokeKind::Interface, PoolIndex((reader.u32()? >> 16) as u16)),
        Opcode::INVOKEDYNAMIC => I::InvokeDynamic(PoolIndex((reader.u32()? >> 16) as u16)),
        Opcode::NEW => I::New(reader.index()?),
        Opcode::NEWARRAY => I::NewArray(array_type(reader)?),
        Opcode::ANEWARRAY => I::NewReferenceArray(reader.index()?),
        Opcode::ARRAYLENGTH => I::ArrayLength,
        Opcode::ATHROW => I::Throw,
        Opcode::CHECKCAST => I::CheckCast(reader.index()?),
        Opcode::INSTANCEOF => I::InstanceOf(reader.index()?),
        Opcode::MONITORENTER => I::MonitorEnter,
        Opcode::MONITOREXIT => I::MonitorExit,
        Opcode::WIDE => wide(reader)?,
        Opcode::MULTIANEWARRAY => I::NewMultiArray(reader.index()?, reader.u8()?),
        Opcode::GOTO_W => I::Goto(bci.offset(reader.u32()? as i32)),
        Opcode::JSR_W => I::Jsr(bci.offset(reader.u32()? as i32)),
        _ => return Err(Error::new(ErrorKind::UnknownOpcode(opcode), reader.offset() - 1)),
    })
}

#[inline(always)]
fn array_type(reader: &mut Reader<'_>) -> Result<BaseType> {
    let byte = reader.u8()?;
    let found = ARRAY_TYPES.get(usize::from(byte).wrapping_sub(4)).copied();
    found.ok_or_else(|| Error::new(ErrorKind::UnknownArrayType(byte), reader.offset() - 1))
}

#[inline(always)]
fn wide<'data>(reader: &mut Reader<'data>) -> Result<Instruction<'data>> {
    Ok(match reader.u8()? {
        opcode @ 0x15..=0x19 => Instruction::Load(KINDS[usize::from(opcode - 0x15)], Local(reader.u16()?)),
        opcode @ 0x36..=0x3a => Instruction::Store(KINDS[usize::from(opcode - 0x36)], Local(reader.u16()?)),
        0x84 => Instruction::Increment(Local(reader.u16()?), reader.u16()? as i16),
        0xa9 => Instruction::Ret(Local(reader.u16()?)),
        opcode => return Err(Error::new(ErrorKind::NotWidenable(opcode), reader.offset() - 1)),
    })
}

/// Skips the padding that aligns a switch's operands to four bytes, and takes them.
#[inline(always)]
fn switch_operands<'data>(reader: &mut Reader<'data>, bci: Bci, is_table: bool) -> Result<&'data [u8]> {
    reader.bytes(3 - usize::from(bci) % 4)?;
    let length = switch_length(*reader, is_table)?;
    reader.bytes(length)
}

fn switch_length(mut reader: Reader<'_>, is_table: bool) -> Result<usize> {
    let offset = reader.offset();
    let mut number = || reader.u32().map(|bits| i64::from(bits as i32));
    let (_default, first) = (number()?, number()?);
    let length = if is_table {
        Some(number()? - first).filter(|&span| span >= 0).map(|span| 12 + 4 * (span + 1))
    } else {
        (first >= 0).then_some(8 + 8 * first)
    };
    let length = length.ok_or_else(|| Error::new(ErrorKind::BadSwitch, offset))?;
    Ok(usize::try_from(length).unwrap_or(usize::MAX))
}
