//! Fields and methods (JVMS 4.5, 4.6), which share one layout.

use std::fmt;
use std::marker::PhantomData;

use bitflags::Flags;

use crate::attribute::{Attributes, Code, RawAttribute};
use crate::descriptor::{FieldType, MethodDescriptor};
use crate::error::Result;
use crate::flags::{FieldFlags, MethodFlags};
use crate::mutf8::Mutf8;
use crate::pool::{ConstantPool, PoolIndex};
use crate::reader::{Reader, index_at, u16_at};
use crate::table::Table;

/// A field of a [`ClassFile`](crate::ClassFile).
pub type Field<'class, 'data> = Member<'class, 'data, FieldFlags>;

/// A method of a [`ClassFile`](crate::ClassFile).
pub type Method<'class, 'data> = Member<'class, 'data, MethodFlags>;

/// A view of a field or method, with flags of type `F`. What it returns borrows only the file's bytes.
#[derive(Clone, Copy)]
pub struct Member<'class, 'data, F> {
    pool: &'class ConstantPool<'data>,
    /// The file from this member on.
    bytes: &'data [u8],
    offset: usize,
    flags: PhantomData<F>,
}

/// Where a class's members are.
#[derive(Default)]
pub(crate) struct Located<'data> {
    /// The offset of each field, then of each method.
    pub offsets: Vec<u32>,
    pub field_count: usize,
    /// What follows the methods.
    pub end: Reader<'data>,
}

impl<'data> Located<'data> {
    pub(crate) fn read(mut reader: Reader<'data>, pool: &ConstantPool<'_>) -> Result<Self> {
        let mut offsets = Vec::new();
        locate(&mut reader, pool, &mut offsets)?;
        let field_count = offsets.len();
        locate(&mut reader, pool, &mut offsets).map(|()| Self { offsets, field_count, end: reader })
    }
}

/// Steps over a counted run of members and adds their offsets to `offsets`.
fn locate(reader: &mut Reader<'_>, pool: &ConstantPool<'_>, offsets: &mut Vec<u32>) -> Result<()> {
    let count = reader.u16()?;
    offsets.reserve_exact(count.into());
    for _ in 0..count {
        offsets.push(reader.offset() as u32);
        let header = reader.bytes(6)?;
        pool.utf8(index_at(header, 2))?;
        pool.utf8(index_at(header, 4))?;
        Attributes::parse(reader)?;
    }
    Ok(())
}

impl<'class, 'data, F> Member<'class, 'data, F> {
    /// The member at `offset`.
    #[inline]
    pub(crate) fn new(pool: &'class ConstantPool<'data>, file: &'data [u8], offset: usize) -> Self {
        Self { pool, bytes: &file[offset..], offset, flags: PhantomData }
    }

    /// Where the member starts in the file.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The flags as the file has them.
    #[inline]
    pub fn access_flags(&self) -> F
    where
        F: Flags<Bits = u16>,
    {
        F::from_bits_retain(u16_at(self.bytes, 0))
    }

    /// The `Utf8` constant of the name.
    #[inline]
    pub fn name_index(&self) -> PoolIndex {
        index_at(self.bytes, 2)
    }

    /// The `Utf8` constant of the descriptor.
    #[inline]
    pub fn descriptor_index(&self) -> PoolIndex {
        index_at(self.bytes, 4)
    }

    /// The name.
    #[inline]
    pub fn name(&self) -> Mutf8<'data> {
        self.pool.utf8(self.name_index()).unwrap_or_default()
    }

    /// The descriptor's text.
    #[inline]
    pub fn descriptor(&self) -> Mutf8<'data> {
        self.pool.utf8(self.descriptor_index()).unwrap_or_default()
    }

    /// The member's attributes.
    #[inline]
    pub fn attributes(&self) -> Attributes<'data> {
        Attributes::located(u16_at(self.bytes, 6), Reader::new(&self.bytes[8..], self.offset + 8))
    }

    /// The member's first attribute of that name.
    #[inline(always)]
    pub fn attribute(&self, name: &str) -> Option<RawAttribute<'data>> {
        self.attributes().named(self.pool, name).next()
    }

    /// The generic signature, if a well-formed `Signature` attribute gives one.
    pub fn signature(&self) -> Option<Mutf8<'data>> {
        self.attribute("Signature")?.text(self.pool)
    }
}

impl<'data> Field<'_, 'data> {
    /// The field's type.
    pub fn field_type(&self) -> Result<FieldType<'data>> {
        self.pool.field_type(self.descriptor_index())
    }

    /// The constant that the `ConstantValue` attribute names. A JVM ignores it unless the field is static.
    pub fn constant_value(&self) -> Result<Option<PoolIndex>> {
        self.attribute("ConstantValue").map(|attribute| attribute.reader().index()).transpose()
    }
}

impl<'data> Method<'_, 'data> {
    /// The method's parameter and return types.
    pub fn method_descriptor(&self) -> Result<MethodDescriptor<'data>> {
        self.pool.method_descriptor(self.descriptor_index())
    }

    /// The `Class` constants of the `throws` clause, if a well-formed `Exceptions` attribute gives them.
    pub fn exceptions(&self) -> Table<'data, PoolIndex> {
        self.attribute("Exceptions").and_then(|attribute| attribute.reader().table().ok()).unwrap_or_default()
    }

    /// The `Code` attribute, which abstract and native methods lack.
    #[inline]
    pub fn code(&self) -> Result<Option<Code<'data>>> {
        self.attribute("Code").map(Code::parse).transpose()
    }
}

impl<F: Flags<Bits = u16> + fmt::Debug> fmt::Debug for Member<'_, '_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Member")
            .field("access_flags", &self.access_flags())
            .field("name", &self.name())
            .field("descriptor", &self.descriptor())
            .finish()
    }
}
