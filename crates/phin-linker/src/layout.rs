//! Where fields go in an object and in a class's block of statics (preparation, JVMS 5.4.2).

use std::sync::Arc;

use phin_classfile::{BaseType, Mutf8};

/// The bytes at the start of every object that belong to the heap.
pub const HEADER_SIZE: u32 = phin_header::FIELDS_OFFSET;
/// The bytes that a reference takes in a field or an array.
pub const REFERENCE_SIZE: u32 = phin_header::REFERENCE_BYTES;

/// A field that the virtual machine adds to a class of the bootstrap loader. Java code cannot see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InjectedField {
    /// The internal name of the class.
    pub class: &'static str,
    /// The name by which [`FieldLayout::injected`] finds it.
    pub name: &'static str,
    /// Its primitive type; `None` for a reference.
    pub base_type: Option<BaseType>,
}

/// The bytes that a field or array element of a primitive type, or a reference for `None`, takes.
#[inline]
pub const fn size_of_value(base_type: Option<BaseType>) -> u32 {
    match base_type {
        Some(BaseType::Boolean | BaseType::Byte) => 1,
        Some(BaseType::Char | BaseType::Short) => 2,
        Some(BaseType::Int | BaseType::Float) => 4,
        Some(BaseType::Long | BaseType::Double) => 8,
        None => REFERENCE_SIZE,
    }
}

#[inline]
pub(crate) fn base_type(descriptor: Mutf8<'_>) -> Option<BaseType> {
    descriptor.as_bytes().first().copied().and_then(BaseType::from_byte)
}

/// A buddy allocator over eight-byte words. Every value is aligned to its size, and fewer than eight bytes stay free.
#[derive(Clone, Copy, Debug, Default)]
struct Block {
    end: u32,
    /// The offset of the free piece of 1, 2 and 4 bytes. No piece starts at zero, which stands for none.
    gaps: [u32; 3],
}

impl Block {
    const AFTER_HEADER: Self = Self { end: HEADER_SIZE + 4, gaps: [0, 0, HEADER_SIZE] };

    fn allocate(&mut self, size: u32) -> u32 {
        let Some(gap) = self.gaps.get_mut(size.ilog2() as usize) else {
            self.end += size;
            return self.end - size;
        };
        if *gap != 0 {
            return std::mem::take(gap);
        }
        let pair = self.allocate(size * 2);
        self.gaps[size.ilog2() as usize] = pair + size;
        pair
    }
}

/// The sizes and reference maps of a class's instances and statics. Sizes are multiples of eight.
#[derive(Clone, Debug)]
pub struct FieldLayout {
    instance: Block,
    static_size: u32,
    /// Shared with the superclass if the class adds none.
    references: Option<Arc<[u32]>>,
    static_references: Box<[u32]>,
    injected: Box<[(&'static str, u32)]>,
}

impl Default for FieldLayout {
    /// The layout of a class without fields.
    fn default() -> Self {
        let (static_references, injected) = Default::default();
        Self { instance: Block::AFTER_HEADER, static_size: 0, references: None, static_references, injected }
    }
}

impl FieldLayout {
    /// The bytes that an instance takes, header included. For an array class it means nothing.
    #[inline]
    pub fn instance_size(&self) -> u32 {
        self.instance.end
    }

    /// The offsets of an instance's references, inherited and injected ones included.
    #[inline]
    pub fn reference_offsets(&self) -> &[u32] {
        self.references.as_deref().unwrap_or_default()
    }

    /// The bytes that the block of statics takes. The block must be aligned to eight.
    #[inline]
    pub fn static_size(&self) -> u32 {
        self.static_size
    }

    /// The offsets of the references in the block of statics.
    #[inline]
    pub fn static_reference_offsets(&self) -> &[u32] {
        &self.static_references
    }

    /// The offset of a field that was injected into this very class.
    pub fn injected(&self, name: &str) -> Option<u32> {
        self.injected.iter().find(|field| field.0 == name).map(|field| field.1)
    }
}

/// Lays out one class's fields, in the order in which they are added.
pub(crate) struct LayoutBuilder<'a> {
    inherited: Option<&'a FieldLayout>,
    instance: Block,
    statics: Block,
    references: Vec<u32>,
    static_references: Vec<u32>,
    injected: Vec<(&'static str, u32)>,
}

impl<'a> LayoutBuilder<'a> {
    pub(crate) fn new(inherited: Option<&'a FieldLayout>) -> Self {
        let instance = inherited.map_or(Block::AFTER_HEADER, |layout| layout.instance);
        let (statics, references, static_references, injected) = Default::default();
        Self { inherited, instance, statics, references, static_references, injected }
    }

    /// Returns the field's offset.
    pub(crate) fn add(&mut self, base_type: Option<BaseType>, is_static: bool) -> u32 {
        let (block, references) = match is_static {
            true => (&mut self.statics, &mut self.static_references),
            false => (&mut self.instance, &mut self.references),
        };
        let offset = block.allocate(size_of_value(base_type));
        if base_type.is_none() {
            references.push(offset);
        }
        offset
    }

    pub(crate) fn inject(&mut self, field: &InjectedField) {
        let offset = self.add(field.base_type, false);
        self.injected.push((field.name, offset));
    }

    pub(crate) fn finish(self) -> FieldLayout {
        let inherited = self.inherited.and_then(|layout| layout.references.as_ref());
        let references = match self.references.is_empty() {
            true => inherited.cloned(),
            false => Some(inherited.map_or(&[][..], |all| all).iter().chain(&self.references).copied().collect()),
        };
        FieldLayout {
            instance: self.instance,
            static_size: self.statics.end,
            references,
            static_references: self.static_references.into(),
            injected: self.injected.into(),
        }
    }
}
