//! One numbering for the constants that annotations use, across the [editions](Class::original) of a class.
//!
//! The class library keeps an annotation's bytes, and looks up their constants by class whenever it comes to parse them. So
//! an index must mean the same for ever. The constants of later editions get the indices after the first edition's pool.

use phin_classfile::PoolIndex;

use crate::metadata::class_data;
use crate::prelude::*;

/// The edition and the index in it that a constant of `class` stands for, which is that class's own unless it is past its pool.
pub fn constant_source(class: Class, index: usize) -> Option<(Class, PoolIndex)> {
    match index.checked_sub(class.pool().count()) {
        None => (index > 0).then_some((class, PoolIndex(index as u16))),
        Some(position) => class_data(class).later_constants.lock().get_index(position).map(|(_, &source)| source),
    }
}

/// The contents of the annotation attribute `name` of `edition`, with the class's indices. `None` if they are malformed, or
/// if no index is left.
pub(super) fn renumbered(env: &Env, edition: Class, name: &str, contents: &[u8]) -> Option<Vec<u8>> {
    let (class, mut bytes) = (edition.original(), contents.to_vec());
    for at in Scanner::index_positions(name, contents)? {
        let index = PoolIndex(u16::from_be_bytes([bytes[at], bytes[at + 1]]));
        let value = match edition.pool().utf8(index) {
            Ok(text) => (true, text.as_bytes().to_vec()),
            Err(_) => (false, format!("{:?}", edition.pool().get(index)).into_bytes()),
        };
        let mut constants = class_data(class).later_constants.lock();
        let position = constants.get_index_of(&value).unwrap_or_else(|| {
            crate::classes::keep_edition(env, edition);
            constants.insert_full(value, (edition, index)).0
        });
        bytes[at..at + 2].copy_from_slice(&u16::try_from(class.pool().count() + position).ok()?.to_be_bytes());
    }
    Some(bytes)
}

/// Finds the pool indices in annotations (JVMS 4.7.16 to 4.7.22).
struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    positions: Vec<usize>,
}

impl<'a> Scanner<'a> {
    const MAX_DEPTH: usize = 256;

    fn index_positions(name: &str, bytes: &'a [u8]) -> Option<Vec<usize>> {
        let mut scanner = Self { bytes, at: 0, positions: Vec::new() };
        let annotations = |it: &mut Self| it.repeat(2, |it| it.annotation(0));
        match name {
            "AnnotationDefault" => scanner.value(0),
            "RuntimeVisibleParameterAnnotations" => scanner.repeat(1, annotations),
            "RuntimeVisibleTypeAnnotations" => scanner.repeat(2, Self::type_annotation),
            _ => annotations(&mut scanner),
        }?;
        Some(scanner.positions)
    }

    fn number(&mut self, size: usize) -> Option<usize> {
        let bytes = self.bytes.get(self.at..self.at + size)?;
        self.at += size;
        Some(bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Reads a count of `size` bytes, and then that many items.
    fn repeat(&mut self, size: usize, item: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        (0..self.number(size)?).try_for_each(|_| item(self))
    }

    fn index(&mut self) -> Option<()> {
        self.number(2).map(|_| self.positions.push(self.at - 2))
    }

    fn annotation(&mut self, depth: usize) -> Option<()> {
        self.index()?;
        self.repeat(2, |it| it.index().and_then(|()| it.value(depth + 1)))
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        match self.number(1).filter(|_| depth < Self::MAX_DEPTH)? as u8 {
            b'@' => self.annotation(depth),
            b'[' => self.repeat(2, |it| it.value(depth + 1)),
            b'e' => self.index().and_then(|()| self.index()),
            _ => self.index(),
        }
    }

    /// One on a declaration. Those in code never reach reflection.
    fn type_annotation(&mut self) -> Option<()> {
        let target_size = match self.number(1)? {
            0x13..=0x15 => 0,
            0x00 | 0x01 | 0x16 => 1,
            0x10..=0x12 | 0x17 => 2,
            _ => return None,
        };
        self.number(target_size)?;
        self.repeat(1, |it| it.number(2).map(drop))?;
        self.annotation(0)
    }
}
