//! The checks of the constant pool (JVMS 4.4): its entries, the indices between them, and their texts.

use super::names::{INIT, is_legal_utf8};
use super::{Checked, Checker, FormatError, Violation};
use crate::error::Error;
use crate::pool::{Constant, ConstantPool, Found, MemberKind, PoolIndex, ReferenceKind, Tag, text_of_entry};
use crate::reader::Reader;
use crate::scan::{count_not_plain, count_not_plain_in_word};
use crate::version::Version;

/// Which kinds of constant a pool has, and where.
pub(super) struct Kinds {
    /// By tag, the last entry of that kind. No tag exceeds 31.
    last: [PoolIndex; 32],
    /// By index, the entry of the same kind before it.
    previous: Vec<PoolIndex>,
}

impl Kinds {
    /// For the pool that `reader` stands at.
    fn new(mut reader: Reader<'_>) -> Self {
        Self { last: Default::default(), previous: vec![PoolIndex(0); reader.u16().unwrap_or(0).into()] }
    }

    #[inline(always)]
    fn add(&mut self, Found { index, tag, .. }: Found) {
        self.previous[usize::from(index)] = std::mem::replace(&mut self.last[usize::from(tag % 32)], index);
    }

    /// From last to first.
    #[inline(always)]
    fn of(&self, tag: Tag) -> impl Iterator<Item = PoolIndex> {
        std::iter::successors(self.last[tag as usize].nonzero(), |&index| self.previous[usize::from(index)].nonzero())
    }

    /// The first that only a module may have, which is an error once the flags are known.
    pub(super) fn module_tag(&self) -> Option<Tag> {
        let firsts = [Tag::Module, Tag::Package].into_iter().filter_map(|tag| Some((self.of(tag).last()?, tag)));
        firsts.min_by_key(|&(index, _)| index).map(|(_, tag)| tag)
    }
}

pub(super) fn parse<'data>(
    file: &'data [u8],
    reader: &mut Reader<'data>,
    version: Version,
) -> Checked<(ConstantPool<'data>, Kinds)> {
    if let Some(plain) = parse_plain(file, reader, version) {
        return Ok(plain);
    }
    let mut kinds = Kinds::new(*reader);
    let pool = ConstantPool::parse_with(file, reader, |found| {
        kinds.add(found);
        let violation = match Tag::from_byte(found.tag) {
            Some(Tag::Utf8) if !is_legal_utf8(text_of_entry(file, found.offset), version) => {
                Some(Violation::IllegalUtf8)
            }
            tag => tag.and_then(|tag| tag_violation(tag, version)),
        };
        violation.map_or(Ok(()), |violation| Err(FormatError::new(violation, found.offset)))
    })?;
    Ok((pool, kinds))
}

/// The kinds of constant that not every class may have.
const LATER_TAGS: [Tag; 6] =
    [Tag::MethodHandle, Tag::MethodType, Tag::Dynamic, Tag::InvokeDynamic, Tag::Module, Tag::Package];

#[inline]
fn tag_violation(tag: Tag, version: Version) -> Option<Violation> {
    match tag {
        Tag::MethodHandle | Tag::MethodType | Tag::InvokeDynamic if !version.since(7) => {
            Some(Violation::TagTooNew { tag: tag as u8 })
        }
        Tag::Dynamic if !version.since(11) => Some(Violation::TagTooNew { tag: tag as u8 }),
        Tag::Module | Tag::Package if !version.since(9) => Some(Violation::UnknownTag { tag: tag as u8 }),
        _ => None,
    }
}

/// Reads a sound pool whose texts are all ASCII, as nearly all are. Which entries are texts is hard to predict, so this
/// counts the other bytes in the whole pool, and expects to find them all outside the texts.
fn parse_plain<'data>(
    file: &'data [u8],
    reader: &mut Reader<'data>,
    version: Version,
) -> Option<(ConstantPool<'data>, Kinds)> {
    let (mut rest, mut kinds, mut outside_texts) = (*reader, Kinds::new(*reader), 0);
    let inspect = |found: Found| {
        kinds.add(found);
        // A whole class has more than eight bytes after its pool.
        let body = file.get(found.offset + 1..).and_then(<[u8]>::first_chunk).ok_or(Unplain)?;
        outside_texts += count_not_plain_in_word(*body, found.size - 1);
        Ok::<(), Unplain>(())
    };
    let pool = ConstantPool::parse_with(file, &mut rest, inspect).ok()?;
    let entries = &file[reader.offset() + size_of::<u16>()..rest.offset()];
    let is_allowed = |tag| kinds.of(tag).next().is_none() || tag_violation(tag, version).is_none();
    (LATER_TAGS.into_iter().all(is_allowed) && count_not_plain(entries) == outside_texts).then(|| {
        *reader = rest;
        (pool, kinds)
    })
}

struct Unplain;

impl From<Error> for Unplain {
    fn from(_: Error) -> Self {
        Self
    }
}

impl Checker<'_, '_> {
    pub(super) fn constants(&mut self, kinds: &Kinds) -> Checked {
        // Kind by kind the branches are predictable. Only a faulty pool needs the order of the file.
        self.check_by_kind(kinds).or_else(|_| self.check_in_order())
    }

    /// Each kind comes after those that it points to, and has a loop of its own.
    fn check_by_kind(&mut self, kinds: &Kinds) -> Checked {
        macro_rules! check {
            ($($tag:ident),*) => {$(
                for index in kinds.of(Tag::$tag) {
                    let constant = self.pool.known(index, Tag::$tag);
                    self.indices(index, constant)?;
                    self.texts(constant)?;
                }
            )*};
        }
        check!(Class, String, MethodType, NameAndType, Fieldref, Methodref, InterfaceMethodref);
        check!(MethodHandle, Dynamic, InvokeDynamic);
        Ok(())
    }

    #[cold]
    fn check_in_order(&mut self) -> Checked {
        let pool = self.pool;
        let at = |index, error: FormatError| error.at(pool.offset(index).unwrap_or_default());
        // A bad index anywhere is reported before any bad text.
        let mut texts = Ok(());
        for (index, constant) in pool.iter() {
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
