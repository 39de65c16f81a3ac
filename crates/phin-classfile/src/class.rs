//! The `ClassFile` structure (JVMS 4.1).

use std::sync::OnceLock;

use crate::attribute::{Attributes, BootstrapMethod, RawAttribute};
use crate::error::{Error, ErrorKind, Result};
use crate::flags::ClassFlags;
use crate::list::{Item, List};
use crate::member::{Field, Located, Member, Method};
use crate::mutf8::Mutf8;
use crate::pool::{ConstantPool, PoolIndex};
use crate::reader::Reader;
use crate::table::Table;
use crate::version::Version;

pub(crate) const MAGIC: u32 = 0xCAFE_BABE;

/// A class file, borrowed. Parsing finds where its parts are; each is decoded when it is asked for.
#[derive(Clone, Debug)]
pub struct ClassFile<'data> {
    bytes: &'data [u8],
    version: Version,
    pool: ConstantPool<'data>,
    access_flags: ClassFlags,
    this_class: PoolIndex,
    super_class: PoolIndex,
    interfaces: Table<'data, PoolIndex>,
    /// The offset of each field, then of each method.
    members: Vec<u32>,
    field_count: usize,
    attributes: Attributes<'data>,
    /// Offsets rather than views, which would make the type invariant in `'data`.
    bootstrap_offsets: OnceLock<Result<Box<[usize]>>>,
}

impl<'data> ClassFile<'data> {
    /// Reads the structure of a class file of any version.
    ///
    /// This checks that the parts fill the file exactly, and that the names of the class, its supertypes and its
    /// members can be read. It does not apply the format checks of JVMS 4.8.
    pub fn parse(bytes: &'data [u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes, 0);
        let version = parse_version(&mut reader)?;
        let pool = ConstantPool::parse(bytes, &mut reader)?;
        Self::parse_body(bytes, version, pool, reader, None)
    }

    /// Reads what follows the constant pool. The format checks have `located` the members on their way.
    pub(crate) fn parse_body(
        bytes: &'data [u8],
        version: Version,
        pool: ConstantPool<'data>,
        mut reader: Reader<'data>,
        located: Option<Located<'data>>,
    ) -> Result<Self> {
        let access_flags = ClassFlags::from_bits_retain(reader.u16()?);
        let (this_class, super_class) = (reader.index()?, reader.index()?);
        let interfaces = reader.table()?;
        for class in std::iter::once(this_class).chain(super_class.nonzero()).chain(interfaces) {
            pool.class_name(class)?;
        }
        let Located { offsets: members, field_count, end: mut reader } =
            located.map_or_else(|| Located::read(reader, &pool), Ok)?;
        let attributes = Attributes::parse(&mut reader)?;
        reader.finish()?;
        Ok(Self {
            bytes,
            version,
            pool,
            access_flags,
            this_class,
            super_class,
            interfaces,
            members,
            field_count,
            attributes,
            bootstrap_offsets: OnceLock::new(),
        })
    }

    /// The whole file.
    #[inline]
    pub fn bytes(&self) -> &'data [u8] {
        self.bytes
    }

    /// The format's version.
    #[inline]
    pub fn version(&self) -> Version {
        self.version
    }

    /// The constant pool.
    #[inline]
    pub fn pool(&self) -> &ConstantPool<'data> {
        &self.pool
    }

    /// The flags as the file has them.
    #[inline]
    pub fn access_flags(&self) -> ClassFlags {
        self.access_flags
    }

    /// The `Class` constant of this class.
    #[inline]
    pub fn this_class(&self) -> PoolIndex {
        self.this_class
    }

    /// The `Class` constant of the superclass, which `java/lang/Object` and modules lack.
    #[inline]
    pub fn super_class(&self) -> Option<PoolIndex> {
        self.super_class.nonzero()
    }

    /// The `Class` constants of the direct superinterfaces.
    #[inline]
    pub fn interfaces(&self) -> Table<'data, PoolIndex> {
        self.interfaces
    }

    /// A name that parsing has already followed once.
    #[inline]
    fn known_name(&self, class: PoolIndex) -> Mutf8<'data> {
        self.pool.class_name(class).unwrap_or_default()
    }

    /// The name of this class: `java/lang/String`.
    #[inline]
    pub fn name(&self) -> Mutf8<'data> {
        self.known_name(self.this_class)
    }

    /// The name of the superclass.
    #[inline]
    pub fn super_name(&self) -> Option<Mutf8<'data>> {
        self.super_class().map(|class| self.known_name(class))
    }

    /// The names of the direct superinterfaces.
    pub fn interface_names(&self) -> impl ExactSizeIterator<Item = Mutf8<'data>> + Clone {
        self.interfaces.iter().map(|class| self.known_name(class))
    }

    #[inline]
    fn member<F>(&self, offset: u32) -> Member<'_, 'data, F> {
        Member::new(&self.pool, self.bytes, offset as usize)
    }

    /// The fields, in file order.
    #[inline]
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field<'_, 'data>> + DoubleEndedIterator + Clone {
        self.members[..self.field_count].iter().map(|&offset| self.member(offset))
    }

    /// The methods, in file order.
    #[inline]
    pub fn methods(&self) -> impl ExactSizeIterator<Item = Method<'_, 'data>> + DoubleEndedIterator + Clone {
        self.members[self.field_count..].iter().map(|&offset| self.member(offset))
    }

    /// The field at `position` in file order, in constant time.
    #[inline]
    pub fn field(&self, position: usize) -> Option<Field<'_, 'data>> {
        self.members[..self.field_count].get(position).map(|&offset| self.member(offset))
    }

    /// The method at `position` in file order, in constant time.
    #[inline]
    pub fn method(&self, position: usize) -> Option<Method<'_, 'data>> {
        self.members[self.field_count..].get(position).map(|&offset| self.member(offset))
    }

    /// The class's own attributes.
    #[inline]
    pub fn attributes(&self) -> Attributes<'data> {
        self.attributes
    }

    /// The class's first attribute of that name.
    #[inline]
    pub fn attribute(&self, name: &str) -> Option<RawAttribute<'data>> {
        self.attributes.named(&self.pool, name).next()
    }

    /// The entries of the `BootstrapMethods` attribute.
    pub fn bootstrap_methods(&self) -> Result<List<'data, BootstrapMethod<'data>>> {
        self.attribute("BootstrapMethods").map_or(Ok(List::default()), |attribute| attribute.reader().list())
    }

    /// The bootstrap method that a dynamic constant or call site names, in constant time after the first call.
    pub fn bootstrap_method(&self, position: u16) -> Result<BootstrapMethod<'data>> {
        let offsets = self.bootstrap_offsets.get_or_init(|| self.bootstrap_methods().map(List::offsets));
        match offsets.as_ref().map_err(Error::clone)?.get(usize::from(position)) {
            Some(&offset) => BootstrapMethod::read(&mut Reader::new(&self.bytes[offset..], offset)),
            None => Err(Error::new(ErrorKind::NoBootstrapMethod(position), self.attributes.offset())),
        }
    }
}

/// Reads the magic number and the version.
pub(crate) fn parse_version(reader: &mut Reader<'_>) -> Result<Version> {
    if i32::try_from(reader.rest().len()).is_err() {
        return Err(reader.error(ErrorKind::TooLarge));
    }
    // Each constant's place depends on the one before, so cache misses would come one at a time. These overlap.
    #[cfg(target_arch = "x86_64")]
    reader.rest().iter().step_by(64).take(256).for_each(safe_arch::prefetch_t0);
    let (magic, minor, major) = (reader.u32()?, reader.u16()?, reader.u16()?);
    if magic != MAGIC {
        return Err(Error::new(ErrorKind::BadMagic(magic), 0));
    }
    Ok(Version { major, minor })
}
