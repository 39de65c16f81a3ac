//! The checks of the constant pool (JVMS 4.4): its entries, the indices between them, and their texts.

use super::names::{INIT, is_legal_utf8};
use super::{Checked, Checker, FormatError, Violation};
use crate::pool::{Constant, ConstantPool, MemberKind, PoolIndex, ReferenceKind, Tag, text_of_entry};
use crate::reader::Reader;
use crate::version::Version;

/// Reads the pool. Also gives the first tag that only a module may have, which is an error once the flags are known.
pub(super) fn parse<'data>(
    file: &'data [u8],
    reader: &mut Reader<'data>,
    version: Version,
) -> Checked<(ConstantPool<'data>, Option<Tag>)> {
    let mut module_tag = None;
    // Since Java 11 every tag but a module's is allowed, and then only texts need a look.
    let first_doubtful = if version.since(11) { Tag::Module } else { Tag::MethodHandle };
    let pool = ConstantPool::parse_with(file, reader, |tag, offset| {
        if tag == Tag::Utf8 as u8 && !is_legal_utf8(text_of_entry(file, offset), version) {
            return Err(FormatError::new(Violation::IllegalUtf8, offset));
        }
        let Some(tag) = Tag::from_byte(tag).filter(|_| tag >= first_doubtful as u8) else { return Ok(()) };
        let violation = match tag {
            Tag::MethodHandle | Tag::MethodType | Tag::InvokeDynamic if !version.since(7) => {
                Violation::TagTooNew { tag: tag as u8 }
            }
            Tag::Dynamic if !version.since(11) => Violation::TagTooNew { tag: tag as u8 },
            Tag::Module | Tag::Package if !version.since(9) => Violation::UnknownTag { tag: tag as u8 },
            Tag::Module | Tag::Package => {
                module_tag.get_or_insert(tag);
                return Ok(());
            }
            _ => return Ok(()),
        };
        Err(FormatError::new(violation, offset))
    })?;
    Ok((pool, module_tag))
}

impl Checker<'_, '_> {
    pub(super) fn constants(&mut self) -> Checked {
        // Kind by kind the branches are predictable. Only a faulty pool needs the order of the file.
        let pool = self.pool;
        self.check_constants(pool.by_kind(&Self::REFERRING)).or_else(|_| self.check_constants(pool.iter()))
    }

    /// The kinds of constant that point to others.
    const REFERRING: [Tag; 10] = {
        use Tag::*;
        [
            Class,
            String,
            MethodType,
            NameAndType,
            Fieldref,
            Methodref,
            InterfaceMethodref,
            MethodHandle,
            Dynamic,
            InvokeDynamic,
        ]
    };

    fn check_constants<'a>(&mut self, constants: impl Iterator<Item = (PoolIndex, Constant<'a>)>) -> Checked {
        let pool = self.pool;
        let at = |index, error: FormatError| error.at(pool.offset(index).unwrap_or_default());
        // A bad index anywhere is reported before any bad text.
        let mut texts = Ok(());
        for (index, constant) in constants {
            self.indices(index, constant).map_err(|error| at(index, error))?;
            if texts.is_ok() {
                texts = self.texts(constant).map_err(|error| at(index, error));
            }
        }
        texts
    }

    #[inline(always)]
    fn indices(&mut self, index: PoolIndex, constant: Constant<'_>) -> Checked {
        let expect = |index, tag| self.expect(index, tag, |index| Violation::BadIndex { index });
        match constant {
            Constant::Class(text) | Constant::String(text) | Constant::MethodType(text) => expect(text, Tag::Utf8),
            Constant::Member { class, name_and_type, .. } => {
                expect(class, Tag::Class)?;
                expect(name_and_type, Tag::NameAndType)
            }
            Constant::NameAndType { name, descriptor } => {
                expect(name, Tag::Utf8)?;
                expect(descriptor, Tag::Utf8)
            }
            Constant::MethodHandle { reference_kind, reference } => {
                self.handle_target(index, reference_kind, reference)
            }
            Constant::Dynamic { bootstrap_method, name_and_type }
            | Constant::InvokeDynamic { bootstrap_method, name_and_type } => {
                expect(name_and_type, Tag::NameAndType)?;
                self.bootstrap_methods_needed = self.bootstrap_methods_needed.max(usize::from(bootstrap_method) + 1);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn handle_target(&self, handle: PoolIndex, kind: u8, reference: PoolIndex) -> Checked {
        use ReferenceKind as R;
        let index = reference.0;
        self.require((1..self.pool.count()).contains(&reference.into()), || Violation::BadIndex { index })?;
        let is = |tag| self.pool.is(reference, tag);
        let (fits, expected) = match R::from_byte(kind) {
            Some(R::GetField | R::GetStatic | R::PutField | R::PutStatic) => (is(Tag::Fieldref), "a field"),
            Some(R::InvokeVirtual | R::NewInvokeSpecial) => (is(Tag::Methodref), "a method"),
            Some(R::InvokeStatic | R::InvokeSpecial) => {
                (is(Tag::Methodref) || self.version.since(8) && is(Tag::InterfaceMethodref), "a method")
            }
            Some(R::InvokeInterface) => (is(Tag::InterfaceMethodref), "an interface method"),
            None => return self.fail(Violation::BadHandleKind { index: handle.0 }),
        };
        self.require(fits, || Violation::BadHandleTarget { index, expected })
    }

    /// The constant's own indices are sound, but perhaps not those of the constants that it points to.
    #[inline(always)]
    fn texts(&mut self, constant: Constant<'_>) -> Checked {
        match constant {
            Constant::Class(name) => self.class_name(name),
            Constant::NameAndType { name, descriptor } => self.name_and_type(name, descriptor),
            Constant::Member { kind: MemberKind::Field, name_and_type, .. } => self.field_use(name_and_type, "Field"),
            Constant::Dynamic { name_and_type, .. } => self.field_use(name_and_type, "CONSTANT_Dynamic"),
            Constant::Member { kind, name_and_type, .. } => self.method_use(name_and_type, kind == MemberKind::Method),
            Constant::InvokeDynamic { name_and_type, .. } => self.method_use(name_and_type, false),
            Constant::MethodHandle { reference_kind, reference } => self.handle_name(reference_kind, reference),
            Constant::MethodType(descriptor) => self.method_descriptor(None, descriptor).map(drop),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn name_and_type(&mut self, name: PoolIndex, descriptor: PoolIndex) -> Checked {
        for text in [descriptor, name] {
            self.require(!self.text(text).is_empty(), || Violation::EmptyText { index: text.0 })?;
        }
        if !self.describes_method(descriptor) {
            self.field_name(name)?;
            return self.field_descriptor(name, descriptor);
        }
        self.method_name(name)?;
        self.method_descriptor(Some(name), descriptor)?;
        // From 18 on, an initializer's result is checked only where a `Methodref` uses it.
        if self.release.0 < 18 { self.initializer_descriptor(name, descriptor) } else { Ok(()) }
    }

    #[inline(always)]
    fn describes_method(&self, descriptor: PoolIndex) -> bool {
        self.text(descriptor).as_bytes().starts_with(b"(")
    }

    /// The two indices in a constant known to be a `NameAndType`.
    #[inline(always)]
    fn parts(&self, name_and_type: PoolIndex) -> (PoolIndex, PoolIndex) {
        self.pool.pair(name_and_type)
    }

    #[inline(always)]
    fn field_use(&self, name_and_type: PoolIndex, of: &'static str) -> Checked {
        let (name, descriptor) = self.parts(name_and_type);
        self.require(!self.describes_method(descriptor), || self.illegal_descriptor(of, Some(name), descriptor))
    }

    #[inline(always)]
    fn method_use(&self, name_and_type: PoolIndex, is_methodref: bool) -> Checked {
        let (name, descriptor) = self.parts(name_and_type);
        self.require(self.describes_method(descriptor), || self.illegal_descriptor("Method", Some(name), descriptor))?;
        if is_methodref && self.text(name).as_bytes().starts_with(b"<") {
            self.require(self.text(name) == INIT, || Violation::BadMethodName { index: name.0 })?;
            if self.release.0 >= 18 {
                self.initializer_descriptor(name, descriptor)?;
            }
        }
        Ok(())
    }

    fn handle_name(&self, kind: u8, reference: PoolIndex) -> Checked {
        use ReferenceKind as R;
        let (_, name, _) = self.pool.member_indices(reference)?;
        let (index, is_constructor) = (name.0, self.text(name) == INIT);
        match R::from_byte(kind) {
            Some(R::NewInvokeSpecial) => self.require(is_constructor, || Violation::BadConstructorName { index }),
            Some(R::InvokeVirtual | R::InvokeStatic | R::InvokeSpecial) => {
                self.require(!is_constructor, || Violation::BadMethodName { index })
            }
            _ => Ok(()),
        }
    }
}
