//! Attributes, owned. Only `Code` is taken apart, since only it holds other attributes that move when it changes.

use super::output::{Encode, Output, Written};
use super::{BootstrapMethod, Frame, FrameChange, Pool, StackMapWriter, Standard, WriteError};
use crate::attribute::{self, AttributeKind, ExceptionHandler, RawAttribute};
use crate::pool::{ConstantPool, PoolIndex};

/// An attribute.
#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    /// The `Utf8` constant of its name.
    pub name: PoolIndex,
    /// What follows its length.
    pub contents: Contents,
}

/// An attribute's contents.
#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    /// The bytes as the file holds them.
    Bytes(Vec<u8>),
    /// A method's body.
    Code(Code),
    /// An [edited](crate::edit) body whose frames and `max_stack` are still to be computed, which `phin-verifier`'s
    /// `FrameWriter` does. A class that has one cannot be written.
    Unframed(Code),
}

/// A method's body. To move instructions, use [`edit`](crate::edit), which mends the handlers and the attributes too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    /// The operand stack's greatest depth, in slots.
    pub max_stack: u16,
    /// The number of local variables, parameters included.
    pub max_locals: u16,
    /// The instructions.
    pub bytes: Vec<u8>,
    /// The exception table.
    pub handlers: Vec<ExceptionHandler>,
    /// Stack maps and debugging tables.
    pub attributes: Vec<Attribute>,
}

impl Attribute {
    /// Any attribute, from its bytes.
    pub fn new(pool: &mut Pool, name: &str, contents: impl Into<Vec<u8>>) -> Self {
        Self { name: pool.utf8(name), contents: Contents::Bytes(contents.into()) }
    }

    /// An attribute that holds one index, such as `ConstantValue`, `SourceFile` or `NestHost`.
    pub fn index(pool: &mut Pool, name: &str, index: PoolIndex) -> Self {
        Self::new(pool, name, index.0.to_be_bytes())
    }

    /// An attribute that lists constants, such as `Exceptions`, `NestMembers` or `PermittedSubclasses`.
    pub fn indices(pool: &mut Pool, name: &str, indices: &[PoolIndex]) -> Result<Self, WriteError> {
        let mut out = Output::default();
        out.list("entries in an attribute", indices)?;
        Ok(Self::new(pool, name, out.0))
    }

    /// `BootstrapMethods`, from each one's method handle and arguments.
    pub fn bootstrap_methods(pool: &mut Pool, methods: &[(PoolIndex, &[PoolIndex])]) -> Result<Self, WriteError> {
        let methods =
            methods.iter().map(|&(method, arguments)| BootstrapMethod { method, arguments: arguments.into() });
        Self::standard(pool, Standard::BootstrapMethods(methods.collect()))
    }

    /// `StackMapTable`, from frames in the order of their instructions.
    pub fn stack_map(pool: &mut Pool, frames: &[Frame]) -> Result<Self, WriteError> {
        let mut table = StackMapWriter::default();
        frames
            .iter()
            .try_for_each(|Frame { bci, locals, stack }| table.push(*bci, &FrameChange::Full { locals, stack }))?;
        Ok(table.finish(pool))
    }

    /// Which standard attribute it is, if any.
    #[inline]
    pub fn kind(&self, pool: &Pool) -> Option<AttributeKind> {
        AttributeKind::from_name(pool.text(self.name)?)
    }

    /// A view of the contents, if they are bytes.
    #[inline]
    pub(crate) fn decode(&self, pool: &Pool) -> crate::Result<Option<attribute::Attribute<'_>>> {
        let Contents::Bytes(bytes) = &self.contents else { return Ok(None) };
        RawAttribute::detached(self.name, bytes).decode_as(self.kind(pool)).map(Some)
    }

    /// How many bytes it takes in a file.
    pub(super) fn size(&self) -> usize {
        6 + match &self.contents {
            Contents::Bytes(bytes) => bytes.len(),
            Contents::Code(code) | Contents::Unframed(code) => {
                12 + code.bytes.len() + 8 * code.handlers.len() + code.attributes.iter().map(Self::size).sum::<usize>()
            }
        }
    }

    pub(super) fn with_code_decoded<'data>(raw: RawAttribute<'data>, pool: &ConstantPool<'data>) -> Self {
        match raw.name(pool).is_ok_and(|name| name.as_bytes() == b"Code").then(|| attribute::Code::parse(raw)) {
            Some(Ok(code)) => Self { name: raw.name_index(), contents: Contents::Code(code.into()) },
            _ => raw.into(),
        }
    }
}

impl Encode for Attribute {
    fn encode(&self, out: &mut Output) -> Written {
        out.index(self.name).sized(|out| match &self.contents {
            Contents::Bytes(bytes) => out.bytes(bytes).done(),
            Contents::Code(code) => code.encode(out),
            Contents::Unframed(_) => Err(WriteError::FramesNotComputed),
        })
    }
}

impl From<RawAttribute<'_>> for Attribute {
    fn from(raw: RawAttribute<'_>) -> Self {
        Self { name: raw.name_index(), contents: Contents::Bytes(raw.bytes().into()) }
    }
}

impl Encode for Code {
    fn encode(&self, out: &mut Output) -> Written {
        let length = u32::try_from(self.bytes.len()).map_err(|_| WriteError::TooMany("bytes of code"))?;
        out.u16(self.max_stack).u16(self.max_locals).bytes(&length.to_be_bytes()).bytes(&self.bytes);
        out.list("exception handlers", &self.handlers)?;
        out.list("attributes", &self.attributes)
    }
}

impl Encode for ExceptionHandler {
    fn encode(&self, out: &mut Output) -> Written {
        out.bci(self.start)?.bci(self.end)?.bci(self.handler)?.optional(self.catch_type).done()
    }
}

impl From<attribute::Code<'_>> for Code {
    fn from(code: attribute::Code<'_>) -> Self {
        Self {
            max_stack: code.max_stack,
            max_locals: code.max_locals,
            bytes: code.bytes.into(),
            handlers: code.handlers.iter().collect(),
            attributes: code.attributes.map(Attribute::from).collect(),
        }
    }
}
