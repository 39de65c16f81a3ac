//! From bytes to [`Instruction`]s. Opcodes come in runs that differ only in type, so each run is one arm.

use super::{
    ArrayKind, Bci, BinaryOp, Comparison, Condition, Decoded, Instruction, InvokeKind, Kind, Local, LookupSwitch,
    Opcode, Relation, StackOp, TableSwitch,
};
use crate::descriptor::BaseType;
use crate::error::{Error, ErrorKind, Result};
use crate::pool::PoolIndex;
use crate::reader::Reader;

pub(super) const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];
pub(super) const ARRAY_KINDS: [ArrayKind; 8] = {
    use ArrayKind::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};
pub(super) const STACK_OPS: [StackOp; 9] = {
    use StackOp::*;
    [Pop, Pop2, Dup, DupX1, DupX2, Dup2, Dup2X1, Dup2X2, Swap]
};
pub(super) const ARITHMETIC: [BinaryOp; 5] =
    [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Div, BinaryOp::Rem];
pub(super) const BITWISE: [BinaryOp; 6] =
    [BinaryOp::Shl, BinaryOp::Shr, BinaryOp::Ushr, BinaryOp::And, BinaryOp::Or, BinaryOp::Xor];
/// Three targets each from `int`, `long`, `float`, `double` and `int` again.
pub(super) const CONVERSIONS: [BaseType; 15] = {
    use BaseType::*;
    [Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float, Byte, Char, Short]
};
pub(super) const COMPARISONS: [Comparison; 5] = {
    use Comparison::*;
    [Long, FloatL, FloatG, DoubleL, DoubleG]
};
pub(super) const RELATIONS: [Relation; 6] =
    [Relation::Eq, Relation::Ne, Relation::Lt, Relation::Ge, Relation::Gt, Relation::Le];
/// `newarray`'s types, from `atype` 4.
pub(super) const ARRAY_TYPES: [BaseType; 8] = {
    use BaseType::*;
    [Boolean, Char, Float, Double, Byte, Short, Int, Long]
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
fn operands<'data>(reader: &mut Reader<'data>, opcode: u8, bci: Bci) -> Result<Instruction<'data>> {
    use Instruction as I;
    let from = |first: u8| usize::from(opcode - first);
    let near = |reader: &mut Reader<'_>| reader.u16().map(|distance| bci.offset((distance as i16).into()));
    Ok(match opcode {
        0x00 => I::Nop,
        0x01 => I::Null,
        0x02..=0x08 => I::Int(from(0x02) as i32 - 1),
        0x09..=0x0a => I::Long(from(0x09) as i64),
        0x0b..=0x0d => I::Float(from(0x0b) as f32),
        0x0e..=0x0f => I::Double(from(0x0e) as f64),
        0x10 => I::Int((reader.u8()? as i8).into()),
        0x11 => I::Int((reader.u16()? as i16).into()),
        0x12 => I::Ldc(PoolIndex(reader.u8()?.into())),
        0x13 => I::Ldc(reader.index()?),
        0x14 => I::Ldc2(reader.index()?),
        0x15..=0x19 => I::Load(KINDS[from(0x15)], Local(reader.u8()?.into())),
        0x1a..=0x2d => I::Load(KINDS[from(0x1a) / 4], Local(from(0x1a) as u16 % 4)),
        0x2e..=0x35 => I::ArrayLoad(ARRAY_KINDS[from(0x2e)]),
        0x36..=0x3a => I::Store(KINDS[from(0x36)], Local(reader.u8()?.into())),
        0x3b..=0x4e => I::Store(KINDS[from(0x3b) / 4], Local(from(0x3b) as u16 % 4)),
        0x4f..=0x56 => I::ArrayStore(ARRAY_KINDS[from(0x4f)]),
        0x57..=0x5f => I::Stack(STACK_OPS[from(0x57)]),
        0x60..=0x73 => I::Binary(KINDS[from(0x60) % 4], ARITHMETIC[from(0x60) / 4]),
        0x74..=0x77 => I::Negate(KINDS[from(0x74)]),
        0x78..=0x83 => I::Binary(KINDS[from(0x78) % 2], BITWISE[from(0x78) / 2]),
        0x84 => I::Increment(Local(reader.u8()?.into()), (reader.u8()? as i8).into()),
        0x85..=0x93 => I::Convert(KINDS[from(0x85) / 3 % 4], CONVERSIONS[from(0x85)]),
        0x94..=0x98 => I::Compare(COMPARISONS[from(0x94)]),
        0x99..=0x9e => I::If(Condition::Zero(RELATIONS[from(0x99)]), near(reader)?),
        0x9f..=0xa4 => I::If(Condition::Ints(RELATIONS[from(0x9f)]), near(reader)?),
        0xa5 => I::If(Condition::Same, near(reader)?),
        0xa6 => I::If(Condition::NotSame, near(reader)?),
        0xa7 => I::Goto(near(reader)?),
        0xa8 => I::Jsr(near(reader)?),
        0xa9 => I::Ret(Local(reader.u8()?.into())),
        0xaa => I::TableSwitch(TableSwitch { bci, operands: switch_operands(reader, bci, true)? }),
        0xab => I::LookupSwitch(LookupSwitch { bci, operands: switch_operands(reader, bci, false)? }),
        0xac..=0xb0 => I::Return(Some(KINDS[from(0xac)])),
        0xb1 => I::Return(None),
        0xb2 => I::GetStatic(reader.index()?),
        0xb3 => I::PutStatic(reader.index()?),
        0xb4 => I::GetField(reader.index()?),
        0xb5 => I::PutField(reader.index()?),
        0xb6 => I::Invoke(InvokeKind::Virtual, reader.index()?),
        0xb7 => I::Invoke(InvokeKind::Special, reader.index()?),
        0xb8 => I::Invoke(InvokeKind::Static, reader.index()?),
        0xb9 => I::Invoke(InvokeKind::Interface, PoolIndex((reader.u32()? >> 16) as u16)),
        0xba => I::InvokeDynamic(PoolIndex((reader.u32()? >> 16) as u16)),
        0xbb => I::New(reader.index()?),
        0xbc => I::NewArray(array_type(reader)?),
        0xbd => I::NewReferenceArray(reader.index()?),
        0xbe => I::ArrayLength,
        0xbf => I::Throw,
        0xc0 => I::CheckCast(reader.index()?),
        0xc1 => I::InstanceOf(reader.index()?),
        0xc2 => I::MonitorEnter,
        0xc3 => I::MonitorExit,
        0xc4 => wide(reader)?,
        0xc5 => I::NewMultiArray(reader.index()?, reader.u8()?),
        0xc6 => I::If(Condition::Null, near(reader)?),
        0xc7 => I::If(Condition::NonNull, near(reader)?),
        0xc8 => I::Goto(bci.offset(reader.u32()? as i32)),
        0xc9 => I::Jsr(bci.offset(reader.u32()? as i32)),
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
