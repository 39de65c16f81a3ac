//! The `Code` attribute (JVMS 4.7.3) and its debugging tables (JVMS 4.7.12 to 4.7.14).

use super::{Attributes, RawAttribute, StackMapFrames};
use crate::error::Result;
use crate::instruction::{self, Bci, Decoded, Instructions, Local};
use crate::pool::{ConstantPool, PoolIndex};
use crate::reader::{index_at, u16_at, u32_at};
use crate::table::{Row, Table};

/// A method's body. It borrows only the file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code<'data> {
    /// The operand stack's greatest depth, in slots.
    pub max_stack: u16,
    /// The number of local variables, parameters included.
    pub max_locals: u16,
    /// The instructions, undecoded.
    pub bytes: &'data [u8],
    /// The exception handlers, in the order in which they are tried.
    pub handlers: Table<'data, ExceptionHandler>,
    /// Line numbers, local variables, stack maps and type annotations.
    pub attributes: Attributes<'data>,
    /// Where `bytes` start in the file.
    offset: usize,
}

impl<'data> Code<'data> {
    #[inline(always)]
    pub(crate) fn parse(attribute: RawAttribute<'data>) -> Result<Self> {
        let mut reader = attribute.reader();
        let header = reader.bytes(8)?;
        let code = Self {
            max_stack: u16_at(header, 0),
            max_locals: u16_at(header, 2),
            offset: reader.offset(),
            bytes: reader.bytes(u32_at(header, 4) as usize)?,
            handlers: reader.table()?,
            attributes: Attributes::parse(&mut reader)?,
        };
        reader.finish()?;
        Ok(code)
    }

    /// Where the first instruction stands in the file.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The instructions in order. The iterator ends after an error.
    #[inline]
    pub fn instructions(&self) -> Instructions<'data> {
        Instructions::new(self.bytes, self.offset)
    }

    /// The instructions from the one at `bci` on.
    #[inline]
    pub fn instructions_from(&self, bci: Bci) -> Instructions<'data> {
        self.instructions().starting_at(bci)
    }

    /// The instruction that starts at `bci`.
    #[inline]
    pub fn instruction_at(&self, bci: Bci) -> Result<Decoded<'data>> {
        instruction::decode_in_file(self.bytes, bci, self.offset)
    }

    /// The rows of every well-formed `LineNumberTable`, in file order.
    pub fn line_numbers(&self, pool: &ConstantPool<'data>) -> impl Iterator<Item = LineNumber> {
        self.attributes.named(pool, "LineNumberTable").flat_map(|table| table.reader().table().unwrap_or_default())
    }

    /// The rows of every well-formed `LocalVariableTable`, in file order.
    pub fn local_variables(&self, pool: &ConstantPool<'data>) -> impl Iterator<Item = LocalVariable> {
        self.attributes.named(pool, "LocalVariableTable").flat_map(|table| table.reader().table().unwrap_or_default())
    }

    /// The frames of the `StackMapTable`; none if there is no such attribute.
    #[inline]
    pub fn stack_map(&self, pool: &ConstantPool<'data>) -> Result<StackMapFrames<'data>> {
        let table = self.attributes.named(pool, "StackMapTable").next();
        table.map_or(Ok(StackMapFrames::default()), |table| StackMapFrames::parse(table.reader()))
    }

    /// The source line of the instruction at `bci`, as a stack trace shows it: the first row that starts there,
    /// else the last of those that start closest before it.
    pub fn line_at(&self, pool: &ConstantPool<'data>, bci: Bci) -> Option<u16> {
        let mut best: Option<LineNumber> = None;
        for row in self.line_numbers(pool) {
            if row.start == bci {
                return Some(row.line);
            }
            if row.start < bci && best.is_none_or(|best| row.start >= best.start) {
                best = Some(row);
            }
        }
        best.map(|row| row.line)
    }
}

/// A row of the exception table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExceptionHandler {
    /// The first instruction covered.
    pub start: Bci,
    /// The first instruction no longer covered.
    pub end: Bci,
    /// Where the handler starts.
    pub handler: Bci,
    /// The `Class` constant of what it catches; `None` catches everything.
    pub catch_type: Option<PoolIndex>,
}

impl ExceptionHandler {
    /// Whether the instruction at `bci` is in its range.
    #[inline]
    pub fn covers(&self, bci: Bci) -> bool {
        self.start <= bci && bci < self.end
    }
}

impl Row for ExceptionHandler {
    const SIZE: usize = 8;

    #[inline]
    fn decode(bytes: &[u8]) -> Self {
        let bci = |at| Bci::from(u16_at(bytes, at));
        Self { start: bci(0), end: bci(2), handler: bci(4), catch_type: index_at(bytes, 6).nonzero() }
    }
}

/// A row of `LineNumberTable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineNumber {
    /// The first instruction of the line.
    pub start: Bci,
    /// The line in the source file.
    pub line: u16,
}

impl Row for LineNumber {
    const SIZE: usize = 4;

    #[inline]
    fn decode(bytes: &[u8]) -> Self {
        Self { start: u16_at(bytes, 0).into(), line: u16_at(bytes, 2) }
    }
}

/// A row of `LocalVariableTable` or `LocalVariableTypeTable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalVariable {
    /// The first instruction at which the variable has a value.
    pub start: Bci,
    /// For how many bytes of code it has one.
    pub length: u16,
    /// The `Utf8` constant of its name.
    pub name: PoolIndex,
    /// The `Utf8` constant of its descriptor or, in the type table, of its generic signature.
    pub descriptor: PoolIndex,
    /// Where the frame holds it.
    pub local: Local,
}

impl Row for LocalVariable {
    const SIZE: usize = 10;

    #[inline]
    fn decode(bytes: &[u8]) -> Self {
        Self {
            start: u16_at(bytes, 0).into(),
            length: u16_at(bytes, 2),
            name: index_at(bytes, 4),
            descriptor: index_at(bytes, 6),
            local: Local(u16_at(bytes, 8)),
        }
    }
}
