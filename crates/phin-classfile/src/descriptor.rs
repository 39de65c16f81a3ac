//! Field and method descriptors (JVMS 4.3), parsed without allocating.
//!
//! These parsers check the grammar alone. Legal class names and the limits of 255 dimensions and
//! parameter slots are among the format checks.

use std::fmt;

use crate::instruction::Kind;
use crate::mutf8::Mutf8;
use crate::scan::position_of;

/// A primitive type. Its discriminant is its descriptor character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[allow(missing_docs, reason = "each is named as in Java")]
pub enum BaseType {
    Boolean = b'Z',
    Byte = b'B',
    Char = b'C',
    Short = b'S',
    Int = b'I',
    Long = b'J',
    Float = b'F',
    Double = b'D',
}

impl BaseType {
    /// The type that a descriptor character stands for.
    #[inline]
    pub const fn from_byte(byte: u8) -> Option<Self> {
        Some(match byte {
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'J' => Self::Long,
            b'F' => Self::Float,
            b'D' => Self::Double,
            _ => return None,
        })
    }

    /// The Java keyword.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Byte => "byte",
            Self::Char => "char",
            Self::Short => "short",
            Self::Int => "int",
            Self::Long => "long",
            Self::Float => "float",
            Self::Double => "double",
        }
    }

    /// How a value of this type is held on the operand stack.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            _ => Kind::Int,
        }
    }
}

/// The type of a field, parameter or result. It displays as in Java source: `java.lang.String[]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldType<'a> {
    /// A primitive.
    Base(BaseType),
    /// A class or interface, by its name: `java/lang/String`.
    Object(Mutf8<'a>),
    /// An array, by its whole descriptor, which is also its class name: `[[I`.
    Array(Mutf8<'a>),
}

impl<'a> FieldType<'a> {
    /// Parses a whole field descriptor.
    #[inline]
    pub fn parse(descriptor: Mutf8<'a>) -> Option<Self> {
        Self::split(descriptor.as_bytes()).and_then(|(parsed, rest)| rest.is_empty().then_some(parsed))
    }

    /// The type that `bytes` start with, and what follows it.
    #[inline(always)]
    pub fn split(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let dimensions = bytes.iter().take_while(|&&byte| byte == b'[').count();
        let (element, rest) = match bytes[dimensions..].split_first()? {
            (b'L', rest) => {
                let end = position_of(rest, b';')?;
                (Self::Object(Mutf8::from_bytes(&rest[..end])), &rest[end + 1..])
            }
            (&byte, rest) => (Self::Base(BaseType::from_byte(byte)?), rest),
        };
        let whole = Mutf8::from_bytes(&bytes[..bytes.len() - rest.len()]);
        Some((if dimensions == 0 { element } else { Self::Array(whole) }, rest))
    }

    /// The name that a `Class` constant gives this type, unless it is primitive.
    #[inline]
    pub fn class_name(self) -> Option<Mutf8<'a>> {
        match self {
            Self::Base(_) => None,
            Self::Object(name) | Self::Array(name) => Some(name),
        }
    }

    /// The number of array dimensions; zero for other types.
    #[inline]
    pub fn dimensions(self) -> usize {
        match self {
            Self::Array(name) => name.as_bytes().iter().take_while(|&&byte| byte == b'[').count(),
            _ => 0,
        }
    }

    /// An array's type with one dimension less.
    pub fn component(self) -> Option<Self> {
        self.without_dimensions(1)
    }

    /// An array's type without any dimension; any other type itself.
    #[inline]
    pub fn element(self) -> Self {
        self.without_dimensions(self.dimensions()).unwrap_or(self)
    }

    #[inline]
    fn without_dimensions(self, count: usize) -> Option<Self> {
        let Self::Array(name) = self else { return None };
        Self::parse(Mutf8::from_bytes(name.as_bytes().get(count..)?))
    }

    /// How a value of this type is held on the operand stack.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Base(base) => base.kind(),
            _ => Kind::Reference,
        }
    }

    /// The local variables that a value takes: two for `long` and `double`, else one.
    #[inline]
    pub const fn slots(self) -> usize {
        self.kind().slots()
    }
}

impl fmt::Display for FieldType<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element() {
            Self::Base(base) => f.write_str(base.name())?,
            Self::Object(name) | Self::Array(name) => f.write_str(&name.to_str_lossy().replace('/', "."))?,
        }
        (0..self.dimensions()).try_for_each(|_| f.write_str("[]"))
    }
}

/// A method's parameter and return types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodDescriptor<'a> {
    parameters: Parameters<'a>,
    parameter_slots: usize,
    return_type: Option<FieldType<'a>>,
}

impl<'a> MethodDescriptor<'a> {
    /// Parses a whole method descriptor.
    #[inline]
    pub fn parse(descriptor: Mutf8<'a>) -> Option<Self> {
        let all = descriptor.as_bytes().strip_prefix(b"(")?;
        let mut walk = Parameters { rest: all, count: usize::MAX };
        let (mut count, mut parameter_slots) = (0, 0);
        for parameter in &mut walk {
            count += 1;
            parameter_slots += parameter.slots();
        }
        let return_type = match walk.rest.strip_prefix(b")")? {
            b"V" => None,
            result => Some(FieldType::parse(Mutf8::from_bytes(result))?),
        };
        Some(Self { parameters: Parameters { rest: all, count }, parameter_slots, return_type })
    }

    /// The parameter types, first to last.
    #[inline]
    pub fn parameters(&self) -> Parameters<'a> {
        self.parameters
    }

    /// The local variables that the parameters take, not counting `this`.
    #[inline]
    pub fn parameter_slots(&self) -> usize {
        self.parameter_slots
    }

    /// The return type; `None` for `void`.
    #[inline]
    pub fn return_type(&self) -> Option<FieldType<'a>> {
        self.return_type
    }

    /// A method called `name` as Java source would declare it: `void main(java.lang.String[])`.
    pub fn declaration(&self, name: impl fmt::Display) -> String {
        let result = self.return_type.map_or("void".into(), |result| result.to_string());
        let parameters: Vec<_> = self.parameters.map(|parameter| parameter.to_string()).collect();
        format!("{result} {name}({})", parameters.join(", "))
    }
}

/// The slots that a method descriptor's parameters take, and those of its result.
#[inline]
pub(crate) fn slots(descriptor: Mutf8<'_>) -> Option<(usize, usize)> {
    let (mut rest, mut parameters) = (descriptor.as_bytes().strip_prefix(b"(")?, 0);
    while let Some((parameter, after)) = FieldType::split(rest) {
        (rest, parameters) = (after, parameters + parameter.slots());
    }
    Some((parameters, value_slots(rest.strip_prefix(b")")?)?))
}

/// The slots of the field type or `V` that `descriptor` starts with.
#[inline]
pub(crate) fn value_slots(descriptor: &[u8]) -> Option<usize> {
    Some(match descriptor.first()? {
        b'V' => 0,
        b'J' | b'D' => 2,
        _ => 1,
    })
}

/// An iterator over a method's parameter types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameters<'a> {
    rest: &'a [u8],
    count: usize,
}

impl<'a> Iterator for Parameters<'a> {
    type Item = FieldType<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (parameter, rest) = FieldType::split(self.rest)?;
        *self = Self { rest, count: self.count - 1 };
        Some(parameter)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count, Some(self.count))
    }
}

impl ExactSizeIterator for Parameters<'_> {}
