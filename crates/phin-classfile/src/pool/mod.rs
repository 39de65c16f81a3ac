//! The constant pool (JVMS 4.4): a table of offsets into the file, so that any entry is read in constant time.

mod constant;

pub use constant::{
    Constant, DynamicRef, MemberKind, MemberRef, MethodHandleRef, NameAndType, PoolIndex, ReferenceKind, Tag,
};

use crate::descriptor::{FieldType, MethodDescriptor};
use crate::error::{Error, ErrorKind, Result};
use crate::mutf8::Mutf8;
use crate::reader::{Reader, index_at, u16_at, u32_at};
use crate::scan::Text;

/// Where `constant_pool_count` stands. Errors about an index that names no entry point here.
const COUNT_OFFSET: usize = 8;

const WIDE_ENTRY_SIZE: usize = 9;

/// The size of an entry whose tag is known to be one, without a `Utf8`'s text.
#[inline(always)]
pub(crate) fn entry_size(tag: u8) -> usize {
    // Each entry's place depends on this, and a shift is quicker than a table: three bits a tag, for the size less two.
    const SIZES: u64 = {
        let (mut sizes, mut byte) = (0, 0);
        while byte <= Tag::Package as u8 {
            let size = match Tag::from_byte(byte) {
                Some(Tag::Utf8 | Tag::Class | Tag::String | Tag::MethodType | Tag::Module | Tag::Package) => 3,
                Some(Tag::MethodHandle) => 4,
                Some(Tag::Long | Tag::Double) => WIDE_ENTRY_SIZE as u64,
                _ => 5,
            };
            sizes |= (size - 2) << (3 * byte);
            byte += 1;
        }
        sizes
    };
    2 + (SIZES.wrapping_shr(3 * u32::from(tag)) & 7) as usize
}

/// An entry of the pool, as parsing finds it.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub index: PoolIndex,
    pub tag: u8,
    pub offset: usize,
    /// Without a `Utf8`'s text.
    pub size: usize,
}

/// A class's constants. Each accessor checks the kinds of the entries that it follows.
#[derive(Clone)]
pub struct ConstantPool<'data> {
    file: &'data [u8],
    /// The offset of each entry's tag. Unusable entries have zero, where the magic number's first byte is no tag.
    offsets: Box<[u32]>,
}

impl<'data> ConstantPool<'data> {
    /// Finds the entries. `reader` stands at the count, in `file`.
    pub(crate) fn parse(file: &'data [u8], reader: &mut Reader<'data>) -> Result<Self> {
        Self::parse_with(file, reader, |_| Ok::<(), Error>(()))
    }

    /// Finds the entries, and shows each to `inspect` on the way.
    #[inline]
    pub(crate) fn parse_with<E: From<Error>>(
        file: &'data [u8],
        reader: &mut Reader<'data>,
        mut inspect: impl FnMut(Found) -> Result<(), E>,
    ) -> Result<Self, E> {
        let count = usize::from(reader.u16()?);
        if count == 0 {
            return Err(Error::new(ErrorKind::EmptyPool, COUNT_OFFSET).into());
        }
        let mut offsets = vec![0; count].into_boxed_slice();
        let (mut index, mut rest) = (1, *reader);
        while index < count {
            let (offset, this) = (rest.offset(), PoolIndex(index as u16));
            offsets[index] = offset as u32;
            // The order of tags is hard to predict, so sizes do not come from branches.
            let head = rest.bytes(3)?;
            let (tag, size) = (head[0], entry_size(head[0]));
            if Tag::from_byte(tag).is_none() {
                return Err(Error::new(ErrorKind::UnknownTag(tag), offset).into());
            }
            index += 1 + usize::from(size == WIDE_ENTRY_SIZE);
            if index > count {
                return Err(Error::new(ErrorKind::WideConstantAtEnd(PoolIndex(count as u16 - 1)), offset).into());
            }
            rest.bytes(std::hint::select_unpredictable(tag == Tag::Utf8 as u8, u16_at(head, 1).into(), size - 3))?;
            inspect(Found { index: this, tag, offset, size })?;
        }
        *reader = rest;
        Ok(Self { file, offsets })
    }

    /// `constant_pool_count`: one more than the highest index.
    #[inline]
    pub fn count(&self) -> usize {
        self.offsets.len()
    }

    /// The entries as the file has them, without their count.
    pub fn bytes(&self) -> &'data [u8] {
        &self.stored().0[COUNT_OFFSET + 2..]
    }

    /// The file up to the pool's end, and each entry's offset in it, which is zero if the index is unusable.
    pub(crate) fn stored(&self) -> (&'data [u8], &[u32]) {
        let end = self.offsets.iter().rfind(|&&offset| offset != 0).map_or(COUNT_OFFSET + 2, |&last| {
            let (last, tag) = (last as usize, self.file[last as usize]);
            last + entry_size(tag) + if tag == Tag::Utf8 as u8 { u16_at(self.file, last + 1).into() } else { 0 }
        });
        (&self.file[..end], &self.offsets)
    }

    /// Where the entry's tag stands in the file, if the index is usable.
    #[inline]
    pub fn offset(&self, index: PoolIndex) -> Option<usize> {
        Some(self.position(index)).filter(|&offset| offset != 0)
    }

    #[inline(always)]
    fn position(&self, index: PoolIndex) -> usize {
        self.offsets.get(usize::from(index)).map_or(0, |&offset| offset as usize)
    }

    /// The entry's kind. `None` for zero, for an index out of range and for the second half of a `long` or `double`.
    #[inline]
    pub fn tag(&self, index: PoolIndex) -> Option<Tag> {
        Tag::from_byte(self.file[self.position(index)])
    }

    /// Whether the entry is a `tag`.
    #[inline(always)]
    pub fn is(&self, index: PoolIndex, tag: Tag) -> bool {
        self.file[self.position(index)] == tag as u8
    }

    /// The two indices in an entry that is known to hold two.
    #[inline(always)]
    pub(crate) fn pair(&self, index: PoolIndex) -> (PoolIndex, PoolIndex) {
        let both = u32_at(self.file, self.position(index) + 1);
        (PoolIndex((both >> 16) as u16), PoolIndex(both as u16))
    }

    /// The offset of the contents of an entry that must be a `tag`.
    #[inline(always)]
    fn contents(&self, index: PoolIndex, tag: Tag) -> Result<usize> {
        let at = self.position(index);
        if self.file[at] == tag as u8 { Ok(at + 1) } else { Err(self.wrong(index, tag.name())) }
    }

    #[cold]
    fn wrong(&self, index: PoolIndex, expected: &'static str) -> Error {
        self.error(index, ErrorKind::WrongConstant { index, expected, found: self.tag(index) })
    }

    #[cold]
    fn error(&self, index: PoolIndex, kind: ErrorKind) -> Error {
        Error::new(kind, self.offset(index).unwrap_or(COUNT_OFFSET))
    }

    /// The entry as it is stored.
    #[inline]
    pub fn get(&self, index: PoolIndex) -> Result<Constant<'data>> {
        let tag = self.tag(index).ok_or_else(|| self.wrong(index, "a constant"))?;
        Ok(decode(self.file, tag, self.position(index) + 1))
    }

    /// Every usable entry, in order.
    #[inline]
    pub fn iter(&self) -> Constants<'_, 'data> {
        Constants { pool: self, next: 1 }
    }

    /// An entry that is known to be a `tag`.
    #[inline(always)]
    pub(crate) fn known(&self, index: PoolIndex, tag: Tag) -> Constant<'data> {
        decode(self.file, tag, self.position(index) + 1)
    }

    /// The text of a `Utf8` entry.
    #[inline]
    pub fn utf8(&self, index: PoolIndex) -> Result<Mutf8<'data>> {
        self.contents(index, Tag::Utf8).map(|at| text_at(self.file, at))
    }

    /// The text of an entry that is known to be a `Utf8`.
    #[inline(always)]
    pub(crate) fn text_to_scan(&self, index: PoolIndex) -> Text<'data> {
        text_of_entry(self.file, self.position(index))
    }

    /// The text that an entry of kind `tag` points to.
    #[inline(always)]
    fn text_of(&self, index: PoolIndex, tag: Tag) -> Result<Mutf8<'data>> {
        self.utf8(index_at(self.file, self.contents(index, tag)?))
    }

    /// The name in a `Class` entry: `java/lang/String`, or a descriptor for an array type.
    #[inline]
    pub fn class_name(&self, index: PoolIndex) -> Result<Mutf8<'data>> {
        self.text_of(index, Tag::Class)
    }

    /// The text of a `String` entry.
    #[inline]
    pub fn string(&self, index: PoolIndex) -> Result<Mutf8<'data>> {
        self.text_of(index, Tag::String)
    }

    /// The descriptor in a `MethodType` entry.
    pub fn method_type(&self, index: PoolIndex) -> Result<Mutf8<'data>> {
        self.text_of(index, Tag::MethodType)
    }

    /// The name in a `Module` entry.
    pub fn module_name(&self, index: PoolIndex) -> Result<Mutf8<'data>> {
        self.text_of(index, Tag::Module)
    }

    /// The name in a `Package` entry, with slashes.
    pub fn package_name(&self, index: PoolIndex) -> Result<Mutf8<'data>> {
        self.text_of(index, Tag::Package)
    }

    /// A `Utf8` entry, parsed as a field descriptor.
    pub fn field_type(&self, index: PoolIndex) -> Result<FieldType<'data>> {
        FieldType::parse(self.utf8(index)?).ok_or_else(|| self.error(index, ErrorKind::BadDescriptor(index)))
    }

    /// A `Utf8` entry, parsed as a method descriptor.
    pub fn method_descriptor(&self, index: PoolIndex) -> Result<MethodDescriptor<'data>> {
        MethodDescriptor::parse(self.utf8(index)?).ok_or_else(|| self.error(index, ErrorKind::BadDescriptor(index)))
    }

    /// A `NameAndType` entry.
    #[inline]
    pub fn name_and_type(&self, index: PoolIndex) -> Result<NameAndType<'data>> {
        let at = self.contents(index, Tag::NameAndType)?;
        Ok(NameAndType {
            name: self.utf8(index_at(self.file, at))?,
            descriptor: self.utf8(index_at(self.file, at + 2))?,
        })
    }

    /// A `Fieldref`, `Methodref` or `InterfaceMethodref` entry.
    #[inline]
    pub fn member_ref(&self, index: PoolIndex) -> Result<MemberRef<'data>> {
        let kind = self.tag(index).and_then(MemberKind::of).ok_or_else(|| self.wrong(index, "a member reference"))?;
        let at = self.position(index) + 1;
        let class_index = index_at(self.file, at);
        let NameAndType { name, descriptor } = self.name_and_type(index_at(self.file, at + 2))?;
        Ok(MemberRef { kind, class_index, class: self.class_name(class_index)?, name, descriptor })
    }

    /// The class, name and descriptor that a member reference points to. Dynamic entries have no class.
    #[inline]
    pub fn member_indices(&self, index: PoolIndex) -> Result<(Option<PoolIndex>, PoolIndex, PoolIndex)> {
        let has_class = match self.tag(index) {
            Some(Tag::Fieldref | Tag::Methodref | Tag::InterfaceMethodref) => true,
            Some(Tag::Dynamic | Tag::InvokeDynamic) => false,
            _ => return Err(self.wrong(index, "a member reference")),
        };
        let (class, name_and_type) = self.pair(index);
        self.contents(name_and_type, Tag::NameAndType)?;
        let (name, descriptor) = self.pair(name_and_type);
        Ok((has_class.then_some(class), name, descriptor))
    }

    /// A `MethodHandle` entry.
    pub fn method_handle(&self, index: PoolIndex) -> Result<MethodHandleRef> {
        let at = self.contents(index, Tag::MethodHandle)?;
        let byte = self.file[at];
        let kind =
            ReferenceKind::from_byte(byte).ok_or_else(|| self.error(index, ErrorKind::UnknownReferenceKind(byte)))?;
        Ok(MethodHandleRef { kind, reference: index_at(self.file, at + 1) })
    }

    /// A `Dynamic` entry.
    pub fn dynamic(&self, index: PoolIndex) -> Result<DynamicRef<'data>> {
        self.dynamic_at(self.contents(index, Tag::Dynamic)?)
    }

    /// An `InvokeDynamic` entry.
    pub fn invoke_dynamic(&self, index: PoolIndex) -> Result<DynamicRef<'data>> {
        self.dynamic_at(self.contents(index, Tag::InvokeDynamic)?)
    }

    fn dynamic_at(&self, at: usize) -> Result<DynamicRef<'data>> {
        let NameAndType { name, descriptor } = self.name_and_type(index_at(self.file, at + 2))?;
        Ok(DynamicRef { bootstrap_method: u16_at(self.file, at), name, descriptor })
    }
}

/// The constant whose contents start at `at`.
#[inline(always)]
pub(crate) fn decode(file: &[u8], tag: Tag, at: usize) -> Constant<'_> {
    let (first, second) = (|| index_at(file, at), || index_at(file, at + 2));
    let wide = || u64::from(u32_at(file, at)) << 32 | u64::from(u32_at(file, at + 4));
    let member = |kind| Constant::Member { kind, class: first(), name_and_type: second() };
    match tag {
        Tag::Utf8 => Constant::Utf8(text_at(file, at)),
        Tag::Integer => Constant::Integer(u32_at(file, at) as i32),
        Tag::Float => Constant::Float(f32::from_bits(u32_at(file, at))),
        Tag::Long => Constant::Long(wide() as i64),
        Tag::Double => Constant::Double(f64::from_bits(wide())),
        Tag::Class => Constant::Class(first()),
        Tag::String => Constant::String(first()),
        Tag::Fieldref => member(MemberKind::Field),
        Tag::Methodref => member(MemberKind::Method),
        Tag::InterfaceMethodref => member(MemberKind::InterfaceMethod),
        Tag::NameAndType => Constant::NameAndType { name: first(), descriptor: second() },
        Tag::MethodHandle => Constant::MethodHandle { reference_kind: file[at], reference: index_at(file, at + 1) },
        Tag::MethodType => Constant::MethodType(first()),
        Tag::Dynamic => Constant::Dynamic { bootstrap_method: first().0, name_and_type: second() },
        Tag::InvokeDynamic => Constant::InvokeDynamic { bootstrap_method: first().0, name_and_type: second() },
        Tag::Module => Constant::Module(first()),
        Tag::Package => Constant::Package(first()),
    }
}

#[inline(always)]
fn text_at(file: &[u8], at: usize) -> Mutf8<'_> {
    Mutf8::from_bytes(&file[at + 2..][..u16_at(file, at).into()])
}

/// The text of the `Utf8` entry at `offset`.
#[inline(always)]
pub(crate) fn text_of_entry(file: &[u8], offset: usize) -> Text<'_> {
    Text::new(&file[offset + 3..], u16_at(file, offset + 1).into())
}

/// An iterator over a pool's usable entries, with their indices.
#[derive(Clone, Debug)]
pub struct Constants<'pool, 'data> {
    pool: &'pool ConstantPool<'data>,
    next: usize,
}

impl<'data> Iterator for Constants<'_, 'data> {
    type Item = (PoolIndex, Constant<'data>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (index, offset) = (PoolIndex(self.next as u16), *self.pool.offsets.get(self.next)? as usize);
            self.next += 1;
            if let Some(tag) = Tag::from_byte(self.pool.file[offset]) {
                return Some((index, decode(self.pool.file, tag, offset + 1)));
            }
        }
    }
}

impl std::fmt::Debug for ConstantPool<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.iter().map(|(index, constant)| (index.0, constant))).finish()
    }
}
