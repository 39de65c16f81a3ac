//! Annotations, owned (JVMS 4.7.16 and 4.7.20). Each type is made from its namesake in [`attribute`] with `From`.

use super::WriteError;
use super::output::{Encode, Output, Written};
use crate::attribute::{self, LocalRange, TypePathStep};
use crate::descriptor::BaseType;
use crate::instruction::Bci;
use crate::pool::PoolIndex;

/// An annotation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    /// The `Utf8` constant of the annotation interface's descriptor.
    pub descriptor: PoolIndex,
    /// The elements that are given a value, each by the `Utf8` constant of its name.
    pub elements: Vec<(PoolIndex, ElementValue)>,
}

/// The value of an annotation's element. The variants hold what those of [`attribute::ElementValue`] do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the borrowed type documents them")]
pub enum ElementValue {
    Primitive(BaseType, PoolIndex),
    String(PoolIndex),
    Enum { descriptor: PoolIndex, name: PoolIndex },
    Class(PoolIndex),
    Annotation(Annotation),
    Array(Vec<ElementValue>),
}

/// An annotation on a use of a type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeAnnotation {
    /// The specification's `target_type`, which must be one that takes that kind of `target`.
    pub target_type: u8,
    /// Which type in a declaration or expression is meant.
    pub target: Target,
    /// Which part of that type is annotated.
    pub path: Vec<TypePathStep>,
    /// The annotation.
    pub annotation: Annotation,
}

/// The `target_info` union. The variants hold what those of [`attribute::Target`] do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the borrowed type documents them")]
pub enum Target {
    TypeParameter(u8),
    Supertype(Option<u16>),
    TypeParameterBound(u8, u8),
    Empty,
    FormalParameter(u8),
    Throws(u16),
    LocalVariable(Vec<LocalRange>),
    Catch(u16),
    Offset(Bci),
    TypeArgument(Bci, u8),
}

impl From<attribute::Annotation<'_>> for Annotation {
    fn from(annotation: attribute::Annotation<'_>) -> Self {
        let elements = annotation.elements.map(|element| (element.name, element.value.into())).collect();
        Self { descriptor: annotation.descriptor, elements }
    }
}

impl From<attribute::ElementValue<'_>> for ElementValue {
    fn from(value: attribute::ElementValue<'_>) -> Self {
        use attribute::ElementValue as Borrowed;
        match value {
            Borrowed::Primitive(base, constant) => Self::Primitive(base, constant),
            Borrowed::String(text) => Self::String(text),
            Borrowed::Enum { descriptor, name } => Self::Enum { descriptor, name },
            Borrowed::Class(descriptor) => Self::Class(descriptor),
            Borrowed::Annotation(annotation) => Self::Annotation(annotation.into()),
            Borrowed::Array(values) => Self::Array(values.map(Self::from).collect()),
        }
    }
}

impl From<attribute::TypeAnnotation<'_>> for TypeAnnotation {
    fn from(
        attribute::TypeAnnotation { target_type, target, path, annotation }: attribute::TypeAnnotation<'_>,
    ) -> Self {
        Self { target_type, target: target.into(), path: path.iter().collect(), annotation: annotation.into() }
    }
}

impl From<attribute::Target<'_>> for Target {
    fn from(target: attribute::Target<'_>) -> Self {
        use attribute::Target as Borrowed;
        match target {
            Borrowed::TypeParameter(position) => Self::TypeParameter(position),
            Borrowed::Supertype(position) => Self::Supertype(position),
            Borrowed::TypeParameterBound(parameter, bound) => Self::TypeParameterBound(parameter, bound),
            Borrowed::Empty => Self::Empty,
            Borrowed::FormalParameter(position) => Self::FormalParameter(position),
            Borrowed::Throws(position) => Self::Throws(position),
            Borrowed::LocalVariable(ranges) => Self::LocalVariable(ranges.iter().collect()),
            Borrowed::Catch(position) => Self::Catch(position),
            Borrowed::Offset(bci) => Self::Offset(bci),
            Borrowed::TypeArgument(bci, position) => Self::TypeArgument(bci, position),
        }
    }
}

impl Encode for Annotation {
    fn encode(&self, out: &mut Output) -> Written {
        out.index(self.descriptor).list("elements in an annotation", &self.elements)
    }
}

/// The annotations of one parameter.
impl Encode for Vec<Annotation> {
    fn encode(&self, out: &mut Output) -> Written {
        out.list("annotations", self)
    }
}

impl Encode for (PoolIndex, ElementValue) {
    fn encode(&self, out: &mut Output) -> Written {
        self.1.encode(out.index(self.0))
    }
}

impl Encode for ElementValue {
    fn encode(&self, out: &mut Output) -> Written {
        match self {
            Self::Primitive(base, constant) => constant.encode(out.u8(*base as u8)),
            Self::String(text) => text.encode(out.u8(b's')),
            Self::Enum { descriptor, name } => out.u8(b'e').index(*descriptor).index(*name).done(),
            Self::Class(descriptor) => descriptor.encode(out.u8(b'c')),
            Self::Annotation(annotation) => annotation.encode(out.u8(b'@')),
            Self::Array(values) => out.u8(b'[').list("values in an annotation's array", values),
        }
    }
}

impl Encode for TypeAnnotation {
    fn encode(&self, out: &mut Output) -> Written {
        out.u8(self.target_type);
        match (self.target_type, &self.target) {
            (0x00 | 0x01, &Target::TypeParameter(position)) | (0x16, &Target::FormalParameter(position)) => {
                out.u8(position).done()
            }
            (0x10, Target::Supertype(position)) => out.u16(position.unwrap_or(u16::MAX)).done(),
            (0x11 | 0x12, &Target::TypeParameterBound(parameter, bound)) => out.u8(parameter).u8(bound).done(),
            (0x13..=0x15, Target::Empty) => Ok(()),
            (0x17, &Target::Throws(position)) | (0x42, &Target::Catch(position)) => out.u16(position).done(),
            (0x40 | 0x41, Target::LocalVariable(ranges)) => out.list("ranges of a variable", ranges),
            (0x43..=0x46, &Target::Offset(bci)) => out.bci(bci)?.done(),
            (0x47..=0x4b, &Target::TypeArgument(bci, position)) => out.bci(bci)?.u8(position).done(),
            (target_type, _) => Err(WriteError::WrongTarget(target_type)),
        }?;
        out.short_list("steps in a type path", &self.path)?;
        self.annotation.encode(out)
    }
}

impl Encode for LocalRange {
    fn encode(&self, out: &mut Output) -> Written {
        out.bci(self.start)?.u16(self.length).u16(self.local.0).done()
    }
}

impl Encode for TypePathStep {
    fn encode(&self, out: &mut Output) -> Written {
        out.bytes(&match *self {
            Self::Array => [0, 0],
            Self::Nested => [1, 0],
            Self::WildcardBound => [2, 0],
            Self::TypeArgument(position) => [3, position],
            Self::Unknown(kind) => [kind, 0],
        })
        .done()
    }
}
