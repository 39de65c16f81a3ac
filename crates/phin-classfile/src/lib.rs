#![doc = include_str!("../README.md")]
//!
//! ## Where things are
//!
//! | JVMS | Module or type |
//! | --- | --- |
//! | 4.1, 4.5, 4.6 the class and its members | [`ClassFile`], [`Field`], [`Method`] |
//! | 4.3 descriptors | [`descriptor`] |
//! | 4.4 constants | [`pool`], [`Mutf8`] |
//! | 4.7 attributes | [`attribute`] |
//! | 4.7.9.1 generic signatures | [`signature`] |
//! | 4.8 format checks | [`mod@format`] |
//! | 6.5 instructions | [`instruction`] |
//! | Writing | [`mod@write`] |
//! | Changing code | [`edit`] |
//! | Renaming classes and packages | [`rename`] |
#![forbid(unsafe_code)]

pub mod attribute;
mod class;
pub mod descriptor;
pub mod edit;
mod error;
mod flags;
pub mod format;
mod grammar;
pub mod instruction;
mod list;
mod member;
mod mutf8;
pub mod pool;
mod reader;
pub mod rename;
mod scan;
pub mod signature;
mod table;
mod version;
pub mod write;

pub use attribute::{Attribute, AttributeKind, BootstrapMethod, Code, ExceptionHandler};
pub use class::ClassFile;
pub use descriptor::{BaseType, FieldType, MethodDescriptor};
pub use error::{Error, ErrorKind, Result};
pub use flags::{ClassFlags, FieldFlags, MethodFlags, ModuleFlags, PackageFlags, ParameterFlags, RequiresFlags};
pub use format::{FormatError, FormatOptions};
pub use instruction::{Bci, Decoded, Instruction, Local, Opcode};
pub use list::List;
pub use member::{Field, Member, Method};
pub use mutf8::{Mutf8, Mutf8Buf};
pub use pool::{Constant, ConstantPool, MemberKind, MemberRef, PoolIndex, ReferenceKind, Tag};
pub use table::{Row, Rows, Table};
pub use version::{Release, Version};
