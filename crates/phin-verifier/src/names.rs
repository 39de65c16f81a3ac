//! The class names that one class mentions, interned so that equal names are equal numbers.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};
use phin_classfile::{BaseType, Mutf8};

use crate::fault::{Step, require};
use crate::limits::MAX_NAMES;
use crate::problem::Problem;

/// A class's name, or as an array's element a primitive type, which is numbered by its descriptor character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Name(pub(crate) u32);

const FIRST_CLASS: u32 = 128;

/// The names that the rules mention, in the order of their constants.
const WELL_KNOWN: [&str; 8] = [
    "java/lang/Object",
    "java/lang/Throwable",
    "java/lang/String",
    "java/lang/Class",
    "java/lang/Cloneable",
    "java/io/Serializable",
    "java/lang/invoke/MethodHandle",
    "java/lang/invoke/MethodType",
];

impl Name {
    pub(crate) const OBJECT: Self = Self(FIRST_CLASS);
    pub(crate) const THROWABLE: Self = Self(FIRST_CLASS + 1);
    pub(crate) const STRING: Self = Self(FIRST_CLASS + 2);
    pub(crate) const CLASS: Self = Self(FIRST_CLASS + 3);
    const CLONEABLE: Self = Self(FIRST_CLASS + 4);
    const SERIALIZABLE: Self = Self(FIRST_CLASS + 5);
    pub(crate) const METHOD_HANDLE: Self = Self(FIRST_CLASS + 6);
    pub(crate) const METHOD_TYPE: Self = Self(FIRST_CLASS + 7);

    pub(crate) const fn primitive(base: BaseType) -> Self {
        Self(base as u32)
    }

    #[inline]
    pub(crate) fn is_primitive(self) -> bool {
        self.0 < FIRST_CLASS
    }

    /// Whether it is one of the two interfaces that arrays implement.
    pub(crate) fn is_array_interface(self) -> bool {
        self == Self::CLONEABLE || self == Self::SERIALIZABLE
    }

    /// A class name's position among the class names.
    #[inline]
    pub(crate) fn position(self) -> usize {
        (self.0 - FIRST_CLASS) as usize
    }
}

/// The texts are copied, so that the buffers can outlive the class.
#[derive(Default)]
pub(crate) struct Names {
    texts: Vec<u8>,
    spans: Vec<Range<usize>>,
    index: HashTable<(u64, Name)>,
    hasher: DefaultHashBuilder,
}

impl Names {
    /// Forgets all but the well-known names.
    pub(crate) fn reset(&mut self) -> Step {
        self.texts.clear();
        self.spans.clear();
        self.index.clear();
        WELL_KNOWN.iter().try_for_each(|name| self.intern(Mutf8::from_bytes(name.as_bytes())).map(drop))
    }

    #[inline]
    pub(crate) fn text(&self, name: Name) -> Mutf8<'_> {
        Mutf8::from_bytes(&self.texts[self.spans[name.position()].clone()])
    }

    #[inline]
    fn hash(&self, text: Mutf8<'_>) -> u64 {
        self.hasher.hash_one(text.as_bytes())
    }

    #[inline]
    fn find_hashed(&self, hash: u64, text: Mutf8<'_>) -> Option<Name> {
        self.index.find(hash, |&(known, name)| known == hash && self.text(name) == text).map(|&(_, name)| name)
    }

    pub(crate) fn find(&self, text: Mutf8<'_>) -> Option<Name> {
        self.find_hashed(self.hash(text), text)
    }

    pub(crate) fn intern(&mut self, text: Mutf8<'_>) -> Step<Name> {
        let hash = self.hash(text);
        if let Some(name) = self.find_hashed(hash, text) {
            return Ok(name);
        }
        let name = self.add_distinct(text)?;
        self.index.insert_unique(hash, (hash, name), |&(hash, _)| hash);
        Ok(name)
    }

    /// A name that equals no other, whatever its text.
    #[inline]
    pub(crate) fn add_distinct(&mut self, text: Mutf8<'_>) -> Step<Name> {
        require(self.spans.len() < MAX_NAMES, || Problem::TooComplex)?;
        let name = Name(FIRST_CLASS + self.spans.len() as u32);
        self.spans.push(self.texts.len()..self.texts.len() + text.len());
        self.texts.extend_from_slice(text.as_bytes());
        Ok(name)
    }
}
