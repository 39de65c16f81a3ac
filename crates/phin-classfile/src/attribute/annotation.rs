//! Annotations and their values (JVMS 4.7.16).

use nom::Parser;

use crate::descriptor::BaseType;
use crate::error::ErrorKind;
use crate::grammar::{Parsed, Structure, index, list, refuse, u1, u2};
use crate::list::List;
use crate::pool::PoolIndex;
use crate::reader::Reader;

/// How deep annotations and arrays may nest in an annotation. The limit bounds the decoder's recursion.
pub const MAX_NESTING: usize = 128;

/// An annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Annotation<'data> {
    /// The `Utf8` constant of the annotation interface's descriptor.
    pub descriptor: PoolIndex,
    /// The elements that are given a value.
    pub elements: List<'data, Element<'data>>,
}

/// An element of an annotation, with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element<'data> {
    /// The `Utf8` constant of its name.
    pub name: PoolIndex,
    /// Its value.
    pub value: ElementValue<'data>,
}

/// The value of an annotation's element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementValue<'data> {
    /// A primitive, by its `Integer`, `Long`, `Float` or `Double` constant.
    Primitive(BaseType, PoolIndex),
    /// A string, by its `Utf8` constant.
    String(PoolIndex),
    /// An enum constant.
    Enum {
        /// The `Utf8` constant of the enum's descriptor.
        descriptor: PoolIndex,
        /// The `Utf8` constant of the constant's name.
        name: PoolIndex,
    },
    /// A class literal, by the `Utf8` constant of its return descriptor.
    Class(PoolIndex),
    /// A nested annotation.
    Annotation(Annotation<'data>),
    /// An array.
    Array(List<'data, ElementValue<'data>>),
}

fn annotation(input: Reader<'_>, depth: usize) -> Parsed<'_, Annotation<'_>> {
    (index, list(u2, move |input| element(input, depth)))
        .map(|(descriptor, elements)| Annotation { descriptor, elements })
        .parse(input)
}

fn element(input: Reader<'_>, depth: usize) -> Parsed<'_, Element<'_>> {
    (index, |input| element_value(input, depth)).map(|(name, value)| Element { name, value }).parse(input)
}

fn element_value(start: Reader<'_>, depth: usize) -> Parsed<'_, ElementValue<'_>> {
    if depth > MAX_NESTING {
        return refuse(start, ErrorKind::NestedTooDeeply);
    }
    let (input, tag) = u1(start)?;
    match tag {
        b's' => index.map(ElementValue::String).parse(input),
        b'e' => (index, index).map(|(descriptor, name)| ElementValue::Enum { descriptor, name }).parse(input),
        b'c' => index.map(ElementValue::Class).parse(input),
        b'@' => (|input| annotation(input, depth + 1)).map(ElementValue::Annotation).parse(input),
        b'[' => list(u2, move |input| element_value(input, depth + 1)).map(ElementValue::Array).parse(input),
        _ => match BaseType::from_byte(tag) {
            Some(base) => index.map(|constant| ElementValue::Primitive(base, constant)).parse(input),
            None => refuse(start, ErrorKind::UnknownElementTag(tag)),
        },
    }
}

impl<'data> Structure<'data> for Annotation<'data> {
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        annotation(input, 0)
    }
}

impl<'data> Structure<'data> for Element<'data> {
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        element(input, 0)
    }
}

impl<'data> Structure<'data> for ElementValue<'data> {
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        element_value(input, 0)
    }
}
