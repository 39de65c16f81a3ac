//! An owned class file to change or build, and write out. Unchanged, it gives back the bytes it was made from.
//!
//! Nothing is checked but that the result can be encoded, so a test can build a faulty class on purpose.
//!
//! ```
//! use phin_classfile::instruction::{Instruction, Kind};
//! use phin_classfile::{ClassFile, ClassFlags, FormatOptions, MethodFlags, Version, write};
//!
//! let mut class = write::Class::new(Version::new(61, 0), ClassFlags::PUBLIC, "Answer", "java/lang/Object");
//! let mut code = write::Assembler::new(&mut class.pool);
//! code.push(Instruction::Int(42)).push(Instruction::Return(Some(Kind::Int)));
//! let code = code.finish(1, 0)?;
//! class.add_method(MethodFlags::PUBLIC | MethodFlags::STATIC, "get", "()I", Some(code));
//!
//! let bytes = class.to_bytes()?;
//! let parsed = ClassFile::parse_checked(&bytes, &FormatOptions::default())?;
//! assert_eq!(parsed.method(0).unwrap().name(), "get");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotation;
mod assembler;
mod attribute;
mod frames;
mod module;
pub(crate) mod output;
mod pool;
mod standard;
mod store;

pub use annotation::{Annotation, ElementValue, Target, TypeAnnotation};
pub use assembler::{Assembler, Label};
pub use attribute::{Attribute, Code, Contents};
pub use frames::{Frame, FrameChange, StackMapWriter};
pub use module::{Module, PackageAccess, Provides};
pub use pool::{Entry, Pool};
pub use standard::{BootstrapMethod, RecordComponent, Standard};

use crate::attribute::AttributeKind;
use crate::class::{ClassFile, MAGIC};
use crate::flags::{ClassFlags, FieldFlags, MethodFlags};
use crate::instruction::Bci;
use crate::pool::PoolIndex;
use crate::version::Version;
use output::{Encode, Output, Written};

/// A class that the format cannot hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// A count or length does not fit its field.
    #[error("too many {0} for a class file")]
    TooMany(&'static str),
    /// An instruction has no encoding, such as `Int(100_000)` or a conditional branch beyond 32 KiB.
    #[error("the instruction at {0} cannot be encoded")]
    Unencodable(Bci),
    /// A label is used but never bound.
    #[error("a label is used but never bound")]
    UnboundLabel,
    /// Stack map frames are not in ascending order of their instructions.
    #[error("the stack map frame at {0} is out of order")]
    FrameOutOfOrder(Bci),
    /// A type annotation's `target_type` does not take the kind of target that it has.
    #[error("a type annotation's target does not fit its target type, {0:#04x}")]
    WrongTarget(u8),
    /// A method has an [`Unframed`](Contents::Unframed) body.
    #[error("an edited method has no stack map frames yet: compute them with phin-verifier's FrameWriter")]
    FramesNotComputed,
    /// An attribute that is to be changed cannot be read.
    #[error("the {} attribute is malformed", .0.name())]
    Malformed(AttributeKind),
}

/// A class file, owned. The fields are those of JVMS 4.1.
#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    /// The format's version.
    pub version: Version,
    /// The constants.
    pub pool: Pool,
    /// The class's flags.
    pub access_flags: ClassFlags,
    /// The `Class` constant of this class.
    pub this_class: PoolIndex,
    /// The `Class` constant of the superclass.
    pub super_class: Option<PoolIndex>,
    /// The `Class` constants of the direct superinterfaces.
    pub interfaces: Vec<PoolIndex>,
    /// The fields.
    pub fields: Vec<Member<FieldFlags>>,
    /// The methods.
    pub methods: Vec<Member<MethodFlags>>,
    /// The class's own attributes.
    pub attributes: Vec<Attribute>,
}

/// A field or method, owned.
#[derive(Clone, Debug, PartialEq)]
pub struct Member<F> {
    /// Its flags.
    pub access_flags: F,
    /// The `Utf8` constant of its name.
    pub name: PoolIndex,
    /// The `Utf8` constant of its descriptor.
    pub descriptor: PoolIndex,
    /// Its attributes.
    pub attributes: Vec<Attribute>,
}

impl Class {
    /// A class without members.
    pub fn new(version: Version, access_flags: ClassFlags, name: &str, superclass: &str) -> Self {
        let mut pool = Pool::default();
        let (this_class, super_class) = (pool.class(name), Some(pool.class(superclass)));
        let (interfaces, fields, methods, attributes) = Default::default();
        Self { version, pool, access_flags, this_class, super_class, interfaces, fields, methods, attributes }
    }

    /// Adds a direct superinterface.
    pub fn add_interface(&mut self, name: &str) {
        self.interfaces.push(self.pool.class(name));
    }

    /// Adds a field.
    pub fn add_field(&mut self, access_flags: FieldFlags, name: &str, descriptor: &str) -> &mut Member<FieldFlags> {
        let (name, descriptor) = (self.pool.utf8(name), self.pool.utf8(descriptor));
        push(&mut self.fields, Member { access_flags, name, descriptor, attributes: Vec::new() })
    }

    /// Adds a method, with a body unless it is abstract or native.
    pub fn add_method(
        &mut self,
        access_flags: MethodFlags,
        name: &str,
        descriptor: &str,
        code: Option<Code>,
    ) -> &mut Member<MethodFlags> {
        let (name, descriptor) = (self.pool.utf8(name), self.pool.utf8(descriptor));
        let attributes = code.map(|code| Attribute { name: self.pool.utf8("Code"), contents: Contents::Code(code) });
        push(&mut self.methods, Member { access_flags, name, descriptor, attributes: Vec::from_iter(attributes) })
    }

    /// The position of a bootstrap method, which is added to `BootstrapMethods` unless that has it. `method` is a
    /// `MethodHandle` constant. [`Pool::invoke_dynamic`] and [`Pool::dynamic`] take the result.
    pub fn bootstrap_method(&mut self, method: PoolIndex, arguments: &[PoolIndex]) -> Result<u16, WriteError> {
        const KIND: AttributeKind = AttributeKind::BootstrapMethods;
        let table = match self.attributes.iter().position(|attribute| attribute.kind(&self.pool) == Some(KIND)) {
            Some(position) => &mut self.attributes[position],
            None => push(&mut self.attributes, Attribute::bootstrap_methods(&mut self.pool, &[])?),
        };
        let Ok(Some(crate::Attribute::BootstrapMethods(mut known))) = table.decode(&self.pool) else {
            return Err(WriteError::Malformed(KIND));
        };
        let count = known.len();
        if let Some(position) =
            known.position(|it| it.method == method && it.arguments.iter().eq(arguments.iter().copied()))
        {
            return Ok(position as u16);
        }
        let mut added = Output::default();
        BootstrapMethod { method, arguments: arguments.into() }.encode(added.count("bootstrap methods", count + 1)?)?;
        if let Contents::Bytes(bytes) = &mut table.contents {
            let (new_count, entry) = added.0.split_at(2);
            bytes[..2].copy_from_slice(new_count);
            bytes.extend(entry);
        }
        Ok(count as u16)
    }

    /// Encodes the class.
    pub fn to_bytes(&self) -> Result<Vec<u8>, WriteError> {
        let members = self.fields.iter().map(|it| &it.attributes).chain(self.methods.iter().map(|it| &it.attributes));
        let sizes = members.chain([&self.attributes]).map(|all| 8 + all.iter().map(Attribute::size).sum::<usize>());
        let mut out =
            Output(Vec::with_capacity(self.pool.size() + 8 + 2 * self.interfaces.len() + sizes.sum::<usize>()));
        out.bytes(&MAGIC.to_be_bytes()).u16(self.version.minor).u16(self.version.major);
        self.pool.write(&mut out)?;
        out.u16(self.access_flags.bits()).index(self.this_class).optional(self.super_class);
        out.list("interfaces", &self.interfaces)?;
        out.list("fields", &self.fields)?;
        out.list("methods", &self.methods)?;
        out.list("attributes", &self.attributes)?;
        Ok(out.0)
    }
}

fn push<T>(list: &mut Vec<T>, item: T) -> &mut T {
    let position = list.len();
    list.push(item);
    &mut list[position]
}

impl From<&ClassFile<'_>> for Class {
    fn from(class: &ClassFile<'_>) -> Self {
        Self {
            version: class.version(),
            pool: class.pool().into(),
            access_flags: class.access_flags(),
            this_class: class.this_class(),
            super_class: class.super_class(),
            interfaces: class.interfaces().iter().collect(),
            fields: class.fields().map(|field| Member::copy(field, class)).collect(),
            methods: class.methods().map(|method| Member::copy(method, class)).collect(),
            attributes: class.attributes().map(Attribute::from).collect(),
        }
    }
}

impl<F: bitflags::Flags<Bits = u16>> Member<F> {
    fn copy<'data>(member: crate::Member<'_, 'data, F>, class: &ClassFile<'data>) -> Self {
        Self {
            access_flags: member.access_flags(),
            name: member.name_index(),
            descriptor: member.descriptor_index(),
            attributes: member.attributes().map(|raw| Attribute::with_code_decoded(raw, class.pool())).collect(),
        }
    }
}

impl<F: bitflags::Flags<Bits = u16>> Encode for Member<F> {
    fn encode(&self, out: &mut Output) -> Written {
        out.u16(self.access_flags.bits()).index(self.name).index(self.descriptor).list("attributes", &self.attributes)
    }
}

impl Member<MethodFlags> {
    /// The method's body, if it has a well-formed one.
    pub fn code(&self) -> Option<&Code> {
        self.attributes.iter().find_map(|attribute| match &attribute.contents {
            Contents::Code(code) | Contents::Unframed(code) => Some(code),
            Contents::Bytes(_) => None,
        })
    }

    /// The method's body, if it has a well-formed one.
    pub fn code_mut(&mut self) -> Option<&mut Code> {
        self.attributes.iter_mut().find_map(|attribute| match &mut attribute.contents {
            Contents::Code(code) | Contents::Unframed(code) => Some(code),
            Contents::Bytes(_) => None,
        })
    }
}
