//! Annotations and their values (JVMS 4.7.16).

use crate::descriptor::BaseType;
use crate::error::{Error, ErrorKind, Result};
use crate::list::{Item, List};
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

fn annotation<'data>(reader: &mut Reader<'data>, depth: usize) -> Result<Annotation<'data>> {
    let (descriptor, count) = (reader.index()?, reader.u16()?);
    Ok(Annotation { descriptor, elements: List::parse(reader, count, |reader| element(reader, depth))? })
}

fn element<'data>(reader: &mut Reader<'data>, depth: usize) -> Result<Element<'data>> {
    Ok(Element { name: reader.index()?, value: value(reader, depth)? })
}

fn value<'data>(reader: &mut Reader<'data>, depth: usize) -> Result<ElementValue<'data>> {
    if depth > MAX_NESTING {
        return Err(reader.error(ErrorKind::NestedTooDeeply));
    }
    Ok(match reader.u8()? {
        b's' => ElementValue::String(reader.index()?),
        b'e' => ElementValue::Enum { descriptor: reader.index()?, name: reader.index()? },
        b'c' => ElementValue::Class(reader.index()?),
        b'@' => ElementValue::Annotation(annotation(reader, depth + 1)?),
        b'[' => {
            let count = reader.u16()?;
            ElementValue::Array(List::parse(reader, count, |reader| value(reader, depth + 1))?)
        }
        tag => match BaseType::from_byte(tag) {
            Some(base) => ElementValue::Primitive(base, reader.index()?),
            None => return Err(Error::new(ErrorKind::UnknownElementTag(tag), reader.offset() - 1)),
        },
    })
}

impl<'data> Item<'data> for Annotation<'data> {
    fn read(reader: &mut Reader<'data>) -> Result<Self> {
        annotation(reader, 0)
    }
}

impl<'data> Item<'data> for Element<'data> {
    fn read(reader: &mut Reader<'data>) -> Result<Self> {
        element(reader, 0)
    }
}

impl<'data> Item<'data> for ElementValue<'data> {
    fn read(reader: &mut Reader<'data>) -> Result<Self> {
        value(reader, 0)
    }
}
