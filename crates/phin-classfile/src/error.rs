//! What reading a class file can run into, and where.

use crate::pool::{PoolIndex, Tag};

/// The result of reading part of a class file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Bytes that cannot be read as the structure that was asked for. One word wide.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} (at byte {})", .0.0, .0.1)]
pub struct Error(Box<(ErrorKind, usize)>);

impl Error {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(kind: ErrorKind, offset: usize) -> Self {
        Self(Box::new((kind, offset)))
    }

    /// What is wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.0
    }

    /// Where it is wrong, in bytes from the start of the class file.
    pub fn offset(&self) -> usize {
        self.0.1
    }
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file, or the attribute being read, ends inside a structure.
    #[error("the data ends too soon")]
    Truncated,
    /// The file, or the attribute being read, goes on after its last structure.
    #[error("extra bytes follow the data")]
    TrailingBytes,
    /// The file is longer than the 2 GiB that a Java array holds.
    #[error("a class file cannot exceed 2 GiB")]
    TooLarge,
    /// The file does not start with `0xCAFEBABE`.
    #[error("not a class file: it starts with {0:#010x}")]
    BadMagic(u32),
    /// `constant_pool_count` is zero.
    #[error("the constant pool count is zero")]
    EmptyPool,
    /// A constant has a tag that the specification does not define.
    #[error("unknown constant tag {0}")]
    UnknownTag(u8),
    /// A `long` or `double`, which takes two entries, is in the pool's last one.
    #[error("the eight-byte constant {0} overruns the pool")]
    WideConstantAtEnd(PoolIndex),
    /// An index names no constant, or one of the wrong kind.
    #[error("constant {index} should be {expected}, but is {}", found.map_or("absent", Tag::name))]
    WrongConstant {
        /// The index that was followed.
        index: PoolIndex,
        /// The kind that was needed.
        expected: &'static str,
        /// The kind that is there.
        found: Option<Tag>,
    },
    /// A method handle's `reference_kind` is outside 1 to 9.
    #[error("unknown method handle kind {0}")]
    UnknownReferenceKind(u8),
    /// A field or method descriptor does not follow the grammar.
    #[error("constant {0} is not a well-formed descriptor")]
    BadDescriptor(PoolIndex),
    /// A dynamic constant or call site names a bootstrap method that the class lacks.
    #[error("there is no bootstrap method {0}")]
    NoBootstrapMethod(u16),
    /// A byte in the code is no instruction.
    #[error("unknown opcode {0:#04x}")]
    UnknownOpcode(u8),
    /// `wide` precedes an instruction that has no wide form.
    #[error("opcode {0:#04x} has no wide form")]
    NotWidenable(u8),
    /// `newarray` has an `atype` outside 4 to 11.
    #[error("unknown array type {0}")]
    UnknownArrayType(u8),
    /// A `tableswitch` has `low` above `high`, or a `lookupswitch` a negative count.
    #[error("the switch has a negative number of cases")]
    BadSwitch,
    /// A stack map frame's type is in the reserved range.
    #[error("reserved stack map frame type {0}")]
    ReservedFrameType(u8),
    /// A stack map frame holds a verification type with a tag above 8.
    #[error("unknown verification type {0}")]
    UnknownVerificationType(u8),
    /// An annotation's element value has a tag that the specification does not define.
    #[error("unknown element value tag {0:#04x}")]
    UnknownElementTag(u8),
    /// A type annotation has a `target_type` that the specification does not define.
    #[error("unknown type annotation target {0:#04x}")]
    UnknownTarget(u8),
    /// Annotation values nest deeper than [`MAX_NESTING`](crate::attribute::MAX_NESTING).
    #[error("annotation values nest too deeply")]
    NestedTooDeeply,
}
