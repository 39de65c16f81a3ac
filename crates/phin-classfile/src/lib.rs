//! Reads Java class files (JVMS chapter 4), borrowing the input and decoding on demand.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let bytes = std::fs::read("Hello.class")?;
//! let class = phin_classfile::ClassFile::parse(&bytes)?;
//! for method in class.methods() {
//!     println!("{}{}", method.name(), method.descriptor());
//!     if let Some(code) = method.code()? {
//!         for decoded in code.instructions() {
//!             let decoded = decoded?;
//!             println!("{}: {}", decoded.bci, decoded.opcode.mnemonic());
//!         }
//!     }
//! }
//! # Ok(()) }
//! ```
#![forbid(unsafe_code)]

pub mod attribute;
mod class;
pub mod descriptor;
mod error;
mod flags;
pub mod format;
pub mod instruction;
mod list;
mod member;
mod mutf8;
pub mod pool;
mod reader;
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
