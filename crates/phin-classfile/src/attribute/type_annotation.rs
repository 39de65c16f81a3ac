//! Annotations on uses of types (JVMS 4.7.20).

use nom::Parser;
use nom::combinator::peek;

use super::Annotation;
use crate::error::ErrorKind;
use crate::grammar::{Parsed, Structure, refuse, table, u1, u2};
use crate::instruction::{Bci, Local};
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

/// `target_type`, and the `target_info` that it selects (JVMS tables 4.7.20-A to C).
fn target(start: Reader<'_>) -> Parsed<'_, Target<'_>> {
    let (input, target_type) = u1(start)?;
    let offset = u2.map(Bci::from);
    match target_type {
        0x00 | 0x01 => u1.map(Target::TypeParameter).parse(input),
        0x10 => u2.map(|position| Target::Supertype((position != u16::MAX).then_some(position))).parse(input),
        0x11 | 0x12 => (u1, u1).map(|(parameter, bound)| Target::TypeParameterBound(parameter, bound)).parse(input),
        0x13..=0x15 => Ok((input, Target::Empty)),
        0x16 => u1.map(Target::FormalParameter).parse(input),
        0x17 => u2.map(Target::Throws).parse(input),
        0x40 | 0x41 => table(u2).map(Target::LocalVariable).parse(input),
        0x42 => u2.map(Target::Catch).parse(input),
        0x43..=0x46 => offset.map(Target::Offset).parse(input),
        0x47..=0x4b => (offset, u1).map(|(bci, argument)| Target::TypeArgument(bci, argument)).parse(input),
        _ => refuse(start, ErrorKind::UnknownTarget(target_type)),
    }
}

impl<'data> Structure<'data> for TypeAnnotation<'data> {
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        (peek(u1), target, table(u1), Annotation::parse)
            .map(|(target_type, target, path, annotation)| Self { target_type, target, path, annotation })
            .parse(input)
    }
}
