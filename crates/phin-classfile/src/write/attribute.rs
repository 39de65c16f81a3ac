//! Attributes, owned. Only `Code` is taken apart, since only it holds other attributes that move when it changes.

use super::output::Output;
use super::{Pool, WriteError};
use crate::attribute::{self, ExceptionHandler, RawAttribute, VerificationType};
use crate::instruction::Bci;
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
}

/// A method's body. Whoever moves instructions must mend the handlers and the attributes too.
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

/// A stack map frame, in full.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// The instruction that it applies to.
    pub bci: Bci,
    /// The local variables.
    pub locals: Vec<VerificationType>,
    /// The operand stack, bottom first.
    pub stack: Vec<VerificationType>,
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
        out.indices("entries in an attribute", indices)?;
        Ok(Self::new(pool, name, out.0))
    }

    /// `BootstrapMethods`, from each one's method handle and arguments.
    pub fn bootstrap_methods(pool: &mut Pool, methods: &[(PoolIndex, &[PoolIndex])]) -> Result<Self, WriteError> {
        let mut out = Output::default();
        out.counted("bootstrap methods", methods, |&(method, arguments), out| {
            out.index(method).indices("bootstrap arguments", arguments)
        })?;
        Ok(Self::new(pool, "BootstrapMethods", out.0))
    }

    /// `StackMapTable`, from frames in the order of their instructions.
    pub fn stack_map(pool: &mut Pool, frames: &[Frame]) -> Result<Self, WriteError> {
        const FULL_FRAME: u8 = 255;
        let (mut out, mut base) = (Output::default(), 0);
        out.counted("frames", frames, |frame, out| {
            let delta = frame.bci.0.checked_sub(base).ok_or(WriteError::FrameOutOfOrder(frame.bci))?;
            out.u8(FULL_FRAME).bci(Bci(delta))?;
            base = frame.bci.0 + 1;
            out.counted("locals", &frame.locals, write_type)?;
            out.counted("stack entries", &frame.stack, write_type)
        })?;
        Ok(Self::new(pool, "StackMapTable", out.0))
    }

    pub(super) fn with_code_decoded<'data>(raw: RawAttribute<'data>, pool: &ConstantPool<'data>) -> Self {
        match raw.decode(pool) {
            Ok(attribute::Attribute::Code(code)) => {
                Self { name: raw.name_index(), contents: Contents::Code(code.into()) }
            }
            _ => raw.into(),
        }
    }

    pub(super) fn write(&self, out: &mut Output) -> Result<(), WriteError> {
        out.index(self.name).sized(|out| match &self.contents {
            Contents::Bytes(bytes) => {
                out.bytes(bytes);
                Ok(())
            }
            Contents::Code(code) => code.write(out),
        })
    }
}

fn write_type(entry: &VerificationType, out: &mut Output) -> Result<(), WriteError> {
    match *entry {
        VerificationType::Top => out.u8(0),
        VerificationType::Integer => out.u8(1),
        VerificationType::Float => out.u8(2),
        VerificationType::Double => out.u8(3),
        VerificationType::Long => out.u8(4),
        VerificationType::Null => out.u8(5),
        VerificationType::UninitializedThis => out.u8(6),
        VerificationType::Object(class) => out.u8(7).index(class),
        VerificationType::Uninitialized(bci) => out.u8(8).bci(bci)?,
    };
    Ok(())
}

impl From<RawAttribute<'_>> for Attribute {
    fn from(raw: RawAttribute<'_>) -> Self {
        Self { name: raw.name_index(), contents: Contents::Bytes(raw.bytes().into()) }
    }
}

impl Code {
    fn write(&self, out: &mut Output) -> Result<(), WriteError> {
        let length = u32::try_from(self.bytes.len()).map_err(|_| WriteError::TooMany("bytes of code"))?;
        out.u16(self.max_stack).u16(self.max_locals).bytes(&length.to_be_bytes()).bytes(&self.bytes);
        out.counted("exception handlers", &self.handlers, |handler, out| {
            out.bci(handler.start)?
                .bci(handler.end)?
                .bci(handler.handler)?
                .index(handler.catch_type.unwrap_or_default());
            Ok(())
        })?;
        out.counted("attributes", &self.attributes, Attribute::write)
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
