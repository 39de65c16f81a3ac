//! Annotations on uses of types (JVMS 4.7.20).

use super::Annotation;
use crate::error::{Error, ErrorKind, Result};
use crate::instruction::{Bci, Local};
use crate::list::Item;
use crate::reader::{Reader, u16_at};
use crate::table::{Row, Table};

/// An annotation on a use of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeAnnotation<'data> {
    /// The specification's `target_type`, which tells apart the targets that share a [`Target`] variant.
    pub target_type: u8,
    /// Which type in a declaration or expression is meant.
    pub target: Target<'data>,
    /// Which part of that type is annotated.
    pub path: Table<'data, TypePathStep>,
    /// The annotation.
    pub annotation: Annotation<'data>,
}

/// The `target_info` union. Numbers are positions, counted from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target<'data> {
    /// A type parameter of the class or method.
    TypeParameter(u8),
    /// A superinterface, or for `None` the superclass.
    Supertype(Option<u16>),
    /// A type parameter, and one of its bounds.
    TypeParameterBound(u8, u8),
    /// The field's type, the return type or the receiver.
    Empty,
    /// A method's parameter.
    FormalParameter(u8),
    /// An entry of `Exceptions`.
    Throws(u16),
    /// A local variable, by where it lives.
    LocalVariable(Table<'data, LocalRange>),
    /// An exception handler's parameter.
    Catch(u16),
    /// The type in an `instanceof`, `new` or method reference.
    Offset(Bci),
    /// A type in a cast, or a type argument of a call.
    TypeArgument(Bci, u8),
}

/// A range of code in which a local variable has a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalRange {
    /// The first instruction.
    pub start: Bci,
    /// The length in bytes.
    pub length: u16,
    /// Where the frame holds the variable.
    pub local: Local,
}

impl Row for LocalRange {
    const SIZE: usize = 6;

    fn decode(bytes: &[u8]) -> Self {
        Self { start: u16_at(bytes, 0).into(), length: u16_at(bytes, 2), local: Local(u16_at(bytes, 4)) }
    }
}

/// One step from a type to a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypePathStep {
    /// Into an array's component.
    Array,
    /// Into a nested type.
    Nested,
    /// Into a wildcard's bound.
    WildcardBound,
    /// Into the type argument at this position.
    TypeArgument(u8),
    /// A `type_path_kind` that the specification does not define.
    Unknown(u8),
}

impl Row for TypePathStep {
    const SIZE: usize = 2;

    fn decode(bytes: &[u8]) -> Self {
        match bytes[0] {
            0 => Self::Array,
            1 => Self::Nested,
            2 => Self::WildcardBound,
            3 => Self::TypeArgument(bytes[1]),
            kind => Self::Unknown(kind),
        }
    }
}

impl<'data> Item<'data> for TypeAnnotation<'data> {
    fn read(reader: &mut Reader<'data>) -> Result<Self> {
        let target_type = reader.u8()?;
        let target = match target_type {
            0x00 | 0x01 => Target::TypeParameter(reader.u8()?),
            0x10 => Target::Supertype(Some(reader.u16()?).filter(|&position| position != u16::MAX)),
            0x11 | 0x12 => Target::TypeParameterBound(reader.u8()?, reader.u8()?),
            0x13..=0x15 => Target::Empty,
            0x16 => Target::FormalParameter(reader.u8()?),
            0x17 => Target::Throws(reader.u16()?),
            0x40 | 0x41 => Target::LocalVariable(reader.table()?),
            0x42 => Target::Catch(reader.u16()?),
            0x43..=0x46 => Target::Offset(reader.u16()?.into()),
            0x47..=0x4b => Target::TypeArgument(reader.u16()?.into(), reader.u8()?),
            _ => return Err(Error::new(ErrorKind::UnknownTarget(target_type), reader.offset() - 1)),
        };
        Ok(Self { target_type, target, path: reader.short_table()?, annotation: Annotation::read(reader)? })
    }
}
