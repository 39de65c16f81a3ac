//! A constant pool that grows, and shares the constants that it already has.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::WriteError;
use super::output::Output;
use super::store::{Store, Stored};
use crate::attribute::AttributeKind;
use crate::descriptor;
use crate::mutf8::{self, Mutf8};
use crate::pool::{self, Constant, ConstantPool, MemberKind, MemberRef, NameAndType, PoolIndex, ReferenceKind, Tag};
use crate::reader::index_at;

/// How many constants are looked for one by one before the pool is hashed, which costs about as much as these do.
const SEARCHES_BEFORE_HASHING: usize = 128;

/// A constant, owned: its tag and its contents as the file holds them, a `Utf8`'s without their length.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// The kind of constant.
    pub tag: Tag,
    /// What follows the tag.
    pub contents: Vec<u8>,
}

/// Lends the constant's encoding to `take`.
#[inline]
fn encoded<T>(constant: Constant<'_>, take: impl FnOnce(Stored<'_>) -> T) -> T {
    let pair = |first: u16, second: PoolIndex| u64::from(first) << 16 | u64::from(second.0);
    let bits = match constant {
        Constant::Utf8(text) => return take((Tag::Utf8, text.as_bytes())),
        Constant::Integer(value) => value as u64,
        Constant::Float(value) => value.to_bits().into(),
        Constant::Long(value) => value as u64,
        Constant::Double(value) => value.to_bits(),
        Constant::Class(text)
        | Constant::String(text)
        | Constant::MethodType(text)
        | Constant::Module(text)
        | Constant::Package(text) => text.0.into(),
        Constant::Member { class, name_and_type, .. } => pair(class.0, name_and_type),
        Constant::NameAndType { name, descriptor } => pair(name.0, descriptor),
        Constant::MethodHandle { reference_kind, reference } => pair(reference_kind.into(), reference),
        Constant::Dynamic { bootstrap_method, name_and_type }
        | Constant::InvokeDynamic { bootstrap_method, name_and_type } => pair(bootstrap_method, name_and_type),
    };
    let size = pool::entry_size(constant.tag() as u8) - 1;
    take((constant.tag(), &bits.to_be_bytes()[size_of::<u64>() - size..]))
}

impl From<Constant<'_>> for Entry {
    fn from(constant: Constant<'_>) -> Self {
        encoded(constant, |(tag, contents)| Self { tag, contents: contents.into() })
    }
}

/// The constants of a [`Class`](super::Class). A pool that outgrows the format is reported when the class is written.
///
/// A class's constants keep the indices that they had in its file.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    store: Store,
    searches: usize,
    /// The indices of the first `hashed` constants. A class that gains only a few never needs this.
    known: HashTable<u32>,
    hashed: usize,
    hasher: DefaultHashBuilder,
    /// The name of each standard attribute that has been written, or else zero.
    attribute_names: [PoolIndex; AttributeKind::COUNT],
}

impl PartialEq for Pool {
    fn eq(&self, other: &Self) -> bool {
        (0..self.count().max(other.count())).all(|index| self.store.get(index) == other.store.get(index))
    }
}

impl From<&ConstantPool<'_>> for Pool {
    fn from(pool: &ConstantPool<'_>) -> Self {
        let (searches, known, hashed, hasher, attribute_names) = Default::default();
        Self { store: pool.into(), searches, known, hashed, hasher, attribute_names }
    }
}

/// Reading. Each gives `None` if the index names no constant of the right kind.
impl Pool {
    /// `constant_pool_count`: one more than the highest index.
    #[inline]
    pub fn count(&self) -> usize {
        self.store.count()
    }

    /// The entry at `index`, as bytes. The first call copies the whole pool, which [`Pool::constant`] does not.
    pub fn get(&self, index: PoolIndex) -> Option<&Entry> {
        self.store.entries().get(usize::from(index))?.as_ref()
    }

    /// The constant at `index`.
    pub fn constant(&self, index: PoolIndex) -> Option<Constant<'_>> {
        match self.store.get(index.into())? {
            (Tag::Utf8, text) => Some(Constant::Utf8(Mutf8::from_bytes(text))),
            (tag, contents) => {
                (contents.len() + 1 == pool::entry_size(tag as u8)).then(|| pool::decode(contents, tag, 0))
            }
        }
    }

    /// The text of a `Utf8` constant.
    #[inline]
    pub fn text(&self, index: PoolIndex) -> Option<Mutf8<'_>> {
        let (tag, text) = self.store.get(index.into())?;
        (tag == Tag::Utf8).then_some(Mutf8::from_bytes(text))
    }

    /// The name in a `Class` constant.
    pub fn class_name(&self, index: PoolIndex) -> Option<Mutf8<'_>> {
        let Constant::Class(name) = self.constant(index)? else { return None };
        self.text(name)
    }

    /// A `Fieldref`, `Methodref` or `InterfaceMethodref` constant.
    pub fn member_ref(&self, index: PoolIndex) -> Option<MemberRef<'_>> {
        let Constant::Member { kind, class, name_and_type } = self.constant(index)? else { return None };
        let NameAndType { name, descriptor } = self.name_and_descriptor(name_and_type)?;
        Some(MemberRef { kind, class_index: class, class: self.class_name(class)?, name, descriptor })
    }

    fn name_and_descriptor(&self, index: PoolIndex) -> Option<NameAndType<'_>> {
        let Constant::NameAndType { name, descriptor } = self.constant(index)? else { return None };
        Some(NameAndType { name: self.text(name)?, descriptor: self.text(descriptor)? })
    }

    /// The descriptor of the member reference or call site at `index`.
    #[inline]
    pub(crate) fn member_descriptor(&self, index: PoolIndex) -> Option<Mutf8<'_>> {
        let second = |index: PoolIndex| {
            let (_, contents) = self.store.get(index.into())?;
            (contents.len() == 4).then(|| index_at(contents, 2))
        };
        self.text(second(second(index)?)?)
    }

    /// The `count` operand of an `invokeinterface` of that method.
    pub(crate) fn interface_call_slots(&self, method: PoolIndex) -> Option<u8> {
        u8::try_from(descriptor::slots(self.member_descriptor(method)?)?.0 + 1).ok()
    }

    pub(super) fn size(&self) -> usize {
        self.store.size()
    }

    pub(super) fn write(&self, out: &mut Output) -> Result<(), WriteError> {
        self.store.write(out)
    }
}

/// Adding and changing. A method that is named for a kind of constant adds one unless the pool has it.
impl Pool {
    /// The entry at `index`, to change it for everything that refers to it.
    pub fn get_mut(&mut self, index: PoolIndex) -> Option<&mut Entry> {
        self.known.clear();
        (self.searches, self.hashed, self.attribute_names) = Default::default();
        self.store.entries_mut().get_mut(usize::from(index))?.as_mut()
    }

    /// Appends a constant, even if the pool has an equal one.
    pub fn push(&mut self, constant: impl Into<Entry>) -> PoolIndex {
        let Entry { tag, contents } = constant.into();
        self.append((tag, &contents))
    }

    fn append(&mut self, constant: Stored<'_>) -> PoolIndex {
        let index = PoolIndex(self.count() as u16);
        self.store.push(constant);
        index
    }

    /// The index of a constant, which is appended if the pool lacks it.
    pub fn add(&mut self, constant: Constant<'_>) -> PoolIndex {
        encoded(constant, |constant| match self.find(constant) {
            Some(index) => PoolIndex(index as u16),
            None => self.append(constant),
        })
    }

    fn find(&mut self, wanted: Stored<'_>) -> Option<usize> {
        let Self { store, known, hasher, .. } = self;
        if self.searches < SEARCHES_BEFORE_HASHING {
            self.searches += 1;
            return store.search(wanted);
        }
        let at = |index: &u32| store.get(*index as usize);
        known.reserve(store.count() - self.hashed, |index| hasher.hash_one(at(index)));
        for index in self.hashed as u32..store.count() as u32 {
            let constant = at(&index);
            let entry = known.entry(
                hasher.hash_one(constant),
                |other| at(other) == constant,
                |other| hasher.hash_one(at(other)),
            );
            entry.or_insert(index);
        }
        self.hashed = store.count();
        known.find(hasher.hash_one(Some(wanted)), |index| at(index) == Some(wanted)).map(|&index| index as usize)
    }

    /// The `Utf8` constant of a standard attribute's name.
    #[inline]
    pub fn attribute_name(&mut self, kind: AttributeKind) -> PoolIndex {
        self.attribute_names[kind as usize].nonzero().unwrap_or_else(|| {
            self.attribute_names[kind as usize] = self.utf8(kind.name());
            self.attribute_names[kind as usize]
        })
    }

    /// A `Utf8` constant.
    pub fn utf8(&mut self, text: &str) -> PoolIndex {
        self.add(Constant::Utf8(Mutf8::from_bytes(&mutf8::encode(text))))
    }

    /// An `Integer` constant.
    pub fn integer(&mut self, value: i32) -> PoolIndex {
        self.add(Constant::Integer(value))
    }

    /// A `Long` constant.
    pub fn long(&mut self, value: i64) -> PoolIndex {
        self.add(Constant::Long(value))
    }

    /// A `Float` constant.
    pub fn float(&mut self, value: f32) -> PoolIndex {
        self.add(Constant::Float(value))
    }

    /// A `Double` constant.
    pub fn double(&mut self, value: f64) -> PoolIndex {
        self.add(Constant::Double(value))
    }

    fn with_text(&mut self, text: &str, constant: fn(PoolIndex) -> Constant<'static>) -> PoolIndex {
        let text = self.utf8(text);
        self.add(constant(text))
    }

    /// A `Class` constant.
    pub fn class(&mut self, name: &str) -> PoolIndex {
        self.with_text(name, Constant::Class)
    }

    /// A `String` constant.
    pub fn string(&mut self, text: &str) -> PoolIndex {
        self.with_text(text, Constant::String)
    }

    /// A `MethodType` constant.
    pub fn method_type(&mut self, descriptor: &str) -> PoolIndex {
        self.with_text(descriptor, Constant::MethodType)
    }

    /// A `Module` constant. The name has dots.
    pub fn module(&mut self, name: &str) -> PoolIndex {
        self.with_text(name, Constant::Module)
    }

    /// A `Package` constant. The name has slashes.
    pub fn package(&mut self, name: &str) -> PoolIndex {
        self.with_text(name, Constant::Package)
    }

    /// A `NameAndType` constant.
    pub fn name_and_type(&mut self, name: &str, descriptor: &str) -> PoolIndex {
        let (name, descriptor) = (self.utf8(name), self.utf8(descriptor));
        self.add(Constant::NameAndType { name, descriptor })
    }

    /// A `Fieldref`, `Methodref` or `InterfaceMethodref` constant.
    pub fn member(&mut self, kind: MemberKind, class: &str, name: &str, descriptor: &str) -> PoolIndex {
        let (class, name_and_type) = (self.class(class), self.name_and_type(name, descriptor));
        self.add(Constant::Member { kind, class, name_and_type })
    }

    /// A `MethodHandle` constant.
    pub fn method_handle(&mut self, kind: ReferenceKind, reference: PoolIndex) -> PoolIndex {
        self.add(Constant::MethodHandle { reference_kind: kind as u8, reference })
    }

    /// An `InvokeDynamic` constant. [`Class::bootstrap_method`](super::Class::bootstrap_method) gives the first argument.
    pub fn invoke_dynamic(&mut self, bootstrap_method: u16, name: &str, descriptor: &str) -> PoolIndex {
        let name_and_type = self.name_and_type(name, descriptor);
        self.add(Constant::InvokeDynamic { bootstrap_method, name_and_type })
    }

    /// A `Dynamic` constant. [`Class::bootstrap_method`](super::Class::bootstrap_method) gives the first argument.
    pub fn dynamic(&mut self, bootstrap_method: u16, name: &str, descriptor: &str) -> PoolIndex {
        let name_and_type = self.name_and_type(name, descriptor);
        self.add(Constant::Dynamic { bootstrap_method, name_and_type })
    }

    /// A copy in which `replace` has been able to change each constant.
    pub(crate) fn map(&self, mut replace: impl FnMut(PoolIndex) -> Option<Entry>) -> Self {
        let mut copy = Self::default();
        for (index, constant) in (0..self.count()).filter_map(|index| Some((index, self.store.get(index)?))) {
            match replace(PoolIndex(index as u16)) {
                Some(entry) => copy.push(entry),
                None => copy.append(constant),
            };
        }
        copy
    }
}
