//! The checks of the `ClassFile` structure itself (JVMS 4.1), which set the order of all the others.

use super::pool::Kinds;
use super::{Checked, Checker, Violation, first_repeat};
use crate::flags::ClassFlags;
use crate::mutf8::Mutf8;
use crate::pool::{PoolIndex, Tag};

const OBJECT: Mutf8<'_> = Mutf8::from_ascii("java/lang/Object");

impl<'data> Checker<'_, 'data> {
    pub(super) fn class(&mut self, expected_name: Option<Mutf8<'_>>, kinds: &Kinds) -> Checked {
        let module_tag = kinds.module_tag();
        if module_tag.is_none() {
            self.constants(kinds)?;
        }
        self.need(8)?;
        let flags = ClassFlags::from_bits_retain(self.reader.u16()?);
        self.flags = self.class_flags(flags, false)?;
        if let Some(tag) = module_tag {
            return self.fail(Violation::UnknownTag { tag: tag as u8 });
        }

        let name = self.read_class(|index| Violation::BadThisClass { index }, Violation::ThisClassIsArray)?;
        let as_expected = expected_name.is_none_or(|expected| expected == name);
        self.require(as_expected, || Violation::WrongName { found: name.into() })?;
        self.name = Some(name);
        let superclass = if name == OBJECT && self.reader.rest().starts_with(&[0, 0]) {
            self.reader.index().map(|_| None)?
        } else {
            Some(self.read_class(|index| Violation::BadSuperclass { index }, Violation::SuperclassIsArray)?)
        };
        let interface_count = self.interfaces()?;
        self.fields_and_methods()?;
        self.class_attributes()?;
        self.reader.finish()?;

        self.require(name != OBJECT || interface_count == 0, || Violation::ObjectWithInterface)?;
        let extends_object = superclass.is_none_or(|superclass| superclass == OBJECT);
        self.require(extends_object || !self.is_interface(), || Violation::InterfaceWithSuperclass)
    }

    /// Reads the index of a class that must not be an array, and gives its name.
    fn read_class(&mut self, bad_index: impl FnOnce(u16) -> Violation, is_array: Violation) -> Checked<Mutf8<'data>> {
        let class = self.read_index(Tag::Class, bad_index)?;
        self.require(!self.is_array(class), || is_array)?;
        Ok(self.pool.class_name(class)?)
    }

    pub(super) fn is_array(&self, class: PoolIndex) -> bool {
        self.pool.class_name(class).is_ok_and(|name| name.as_bytes().starts_with(b"["))
    }

    fn interfaces(&mut self) -> Checked<usize> {
        let mut start = self.reader;
        for _ in 0..self.reader.u16()? {
            self.read_class(|index| Violation::BadInterface { index }, Violation::InterfaceIsArray)?;
        }
        let mut names = start.table()?.iter().map(|class| self.pool.class_name(class).unwrap_or_default());
        match first_repeat(names.clone()).and_then(|position| names.nth(position)) {
            Some(name) => self.fail(Violation::DuplicateInterface { name: name.into() }),
            None => Ok(names.len()),
        }
    }
}
