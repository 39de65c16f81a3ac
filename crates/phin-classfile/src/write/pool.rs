//! A constant pool that grows, and shares the constants that it already has.

use std::collections::HashMap;

use super::WriteError;
use super::output::Output;
use crate::mutf8::{Mutf8, Mutf8Buf};
use crate::pool::{Constant, ConstantPool, MemberKind, PoolIndex, ReferenceKind, Tag};

/// A constant, owned: its tag and its contents as the file holds them, a `Utf8`'s without their length.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// The kind of constant.
    pub tag: Tag,
    /// What follows the tag.
    pub contents: Vec<u8>,
}

impl From<Constant<'_>> for Entry {
    fn from(constant: Constant<'_>) -> Self {
        let mut out = Output::default();
        match constant {
            Constant::Utf8(text) => out.bytes(text.as_bytes()),
            Constant::Integer(value) => out.bytes(&value.to_be_bytes()),
            Constant::Float(value) => out.bytes(&value.to_be_bytes()),
            Constant::Long(value) => out.bytes(&value.to_be_bytes()),
            Constant::Double(value) => out.bytes(&value.to_be_bytes()),
            Constant::Class(text)
            | Constant::String(text)
            | Constant::MethodType(text)
            | Constant::Module(text)
            | Constant::Package(text) => out.index(text),
            Constant::Member { class, name_and_type, .. } => out.index(class).index(name_and_type),
            Constant::NameAndType { name, descriptor } => out.index(name).index(descriptor),
            Constant::MethodHandle { reference_kind, reference } => out.u8(reference_kind).index(reference),
            Constant::Dynamic { bootstrap_method, name_and_type }
            | Constant::InvokeDynamic { bootstrap_method, name_and_type } => {
                out.u16(bootstrap_method).index(name_and_type)
            }
        };
        Self { tag: constant.tag(), contents: out.0 }
    }
}

/// The constants of a [`Class`](super::Class). A pool that outgrows the format is reported when the class is written.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    /// The entries from index one on. `None` follows a `long` or `double`.
    entries: Vec<Option<Entry>>,
    /// Where to find each of the first `indexed` entries. A class that is only copied never needs this.
    known: HashMap<Entry, PoolIndex>,
    indexed: usize,
}

impl PartialEq for Pool {
    fn eq(&self, other: &Self) -> bool {
        self.entries == other.entries
    }
}

impl Pool {
    /// `constant_pool_count`: one more than the highest index.
    pub fn count(&self) -> usize {
        self.entries.len() + 1
    }

    /// The entry at `index`.
    pub fn get(&self, index: PoolIndex) -> Option<&Entry> {
        self.entries.get(usize::from(index).checked_sub(1)?)?.as_ref()
    }

    /// The entry at `index`, to change it for everything that refers to it.
    pub fn get_mut(&mut self, index: PoolIndex) -> Option<&mut Entry> {
        self.known.clear();
        self.indexed = 0;
        self.entries.get_mut(usize::from(index).checked_sub(1)?)?.as_mut()
    }

    /// Appends a constant, even if the pool has an equal one.
    pub fn push(&mut self, constant: impl Into<Entry>) -> PoolIndex {
        let (index, entry) = (PoolIndex(self.count() as u16), constant.into());
        let is_wide = matches!(entry.tag, Tag::Long | Tag::Double);
        self.entries.push(Some(entry));
        self.entries.extend(is_wide.then_some(None));
        index
    }

    /// The index of a constant, which is appended if the pool lacks it.
    pub fn add(&mut self, constant: Constant<'_>) -> PoolIndex {
        for (position, entry) in self.entries.iter().enumerate().skip(self.indexed) {
            if let Some(entry) = entry {
                self.known.entry(entry.clone()).or_insert(PoolIndex((position + 1) as u16));
            }
        }
        self.indexed = self.entries.len();
        let entry = Entry::from(constant);
        self.known.get(&entry).copied().unwrap_or_else(|| self.push(entry))
    }

    /// A `Utf8` constant.
    pub fn utf8(&mut self, text: &str) -> PoolIndex {
        self.add(Constant::Utf8(Mutf8Buf::from(text).as_mutf8()))
    }

    /// A `Class` constant.
    pub fn class(&mut self, name: &str) -> PoolIndex {
        let name = self.utf8(name);
        self.add(Constant::Class(name))
    }

    /// A `String` constant.
    pub fn string(&mut self, text: &str) -> PoolIndex {
        let text = self.utf8(text);
        self.add(Constant::String(text))
    }

    /// A `MethodType` constant.
    pub fn method_type(&mut self, descriptor: &str) -> PoolIndex {
        let descriptor = self.utf8(descriptor);
        self.add(Constant::MethodType(descriptor))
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

    /// The descriptor of the member reference at `index`.
    pub(super) fn member_descriptor(&self, index: PoolIndex) -> Option<Mutf8<'_>> {
        let second = |index| Some(PoolIndex(u16::from_be_bytes(self.get(index)?.contents.get(2..)?.try_into().ok()?)));
        Some(Mutf8::from_bytes(&self.get(second(second(index)?)?)?.contents))
    }

    pub(super) fn write(&self, out: &mut Output) -> Result<(), WriteError> {
        out.count("constants", self.count())?;
        for Entry { tag, contents } in self.entries.iter().flatten() {
            out.u8(*tag as u8);
            if *tag == Tag::Utf8 {
                out.count("bytes in a text", contents.len())?;
            }
            out.bytes(contents);
        }
        Ok(())
    }
}

impl From<&ConstantPool<'_>> for Pool {
    fn from(pool: &ConstantPool<'_>) -> Self {
        let mut copy = Self { entries: Vec::with_capacity(pool.count()), ..Self::default() };
        for (_, constant) in pool.iter() {
            copy.push(constant);
        }
        copy
    }
}
