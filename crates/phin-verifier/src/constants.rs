//! Constants as verification types. Each is translated once for the whole class.

use phin_classfile::{ErrorKind, FieldType, Mutf8, PoolIndex, Tag};

use crate::context::Context;
use crate::fault::Step;
use crate::names::Name;
use crate::problem::Problem;
use crate::types::Type;

/// A descriptor. A field's counts as one without arguments.
#[derive(Clone, Copy, Default)]
pub(crate) struct Signature {
    /// Where its argument slots start in [`Constants::arguments`].
    start: u32,
    slots: u32,
    /// `TOP` for `void`.
    result: Type,
}

impl Signature {
    #[inline]
    pub(crate) fn argument_slots(self) -> usize {
        self.slots as usize
    }

    #[inline]
    pub(crate) fn result(self) -> Option<Type> {
        (self.result != Type::TOP).then_some(self.result)
    }
}

/// What a method's name says about calling it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Ordinary,
    Constructor,
    ClassInitializer,
}

/// A reference to a field, method or call site. The entries for classes and descriptors use one field of it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Member {
    pub(crate) index: PoolIndex,
    /// `TOP` for a call site.
    pub(crate) class: Type,
    pub(crate) signature: Signature,
    pub(crate) role: Role,
    /// The answer of [`Context::is_protected`], once it is known.
    pub(crate) is_protected: Option<bool>,
}

impl Member {
    #[inline]
    pub(crate) fn field_type(&self) -> Type {
        self.signature.result
    }
}

#[derive(Default)]
pub(crate) struct Constants {
    /// By pool index. An entry whose `index` is zero has not been translated.
    entries: Vec<Member>,
    arguments: Vec<Type>,
}

impl Constants {
    pub(crate) fn reset(&mut self, count: usize) {
        self.entries.clear();
        self.entries.resize(count, Member::default());
        self.arguments.clear();
    }

    /// The argument slots, first to last.
    #[inline]
    pub(crate) fn arguments(&self, signature: Signature) -> &[Type] {
        &self.arguments[signature.start as usize..][..signature.slots as usize]
    }

    #[inline(always)]
    fn known(&self, index: PoolIndex) -> Option<&Member> {
        self.entries.get(usize::from(index)).filter(|entry| entry.index.0 != 0)
    }

    #[inline]
    fn remember(&mut self, entry: Member) -> Member {
        self.entries[usize::from(entry.index)] = entry;
        entry
    }

    pub(crate) fn remember_class(&mut self, index: PoolIndex, class: Type) {
        self.remember(Member { index, class, ..Member::default() });
    }

    pub(crate) fn remember_protection(&mut self, index: PoolIndex, protected: bool) {
        self.entries[usize::from(index)].is_protected = Some(protected);
    }
}

impl Context<'_, '_> {
    #[inline]
    fn field_type(&mut self, field: FieldType<'_>, index: PoolIndex) -> Step<Type> {
        let element = match field.element() {
            FieldType::Base(base) if field.dimensions() == 0 => return Ok(Type::of(base.kind())),
            FieldType::Base(base) => Name::primitive(base),
            FieldType::Object(name) | FieldType::Array(name) => self.tables.names.intern(name)?,
        };
        let dimensions =
            field.dimensions().try_into().map_err(|_| Problem::Malformed(ErrorKind::BadDescriptor(index)))?;
        Ok(Type::array(element, dimensions))
    }

    /// The type that a `Class` constant names.
    #[inline]
    pub(crate) fn class_type(&mut self, index: PoolIndex) -> Step<Type> {
        match self.tables.constants.known(index) {
            Some(entry) if self.pool.is(index, Tag::Class) => Ok(entry.class),
            _ => self.translate_class(index),
        }
    }

    fn translate_class(&mut self, index: PoolIndex) -> Step<Type> {
        let name = self.pool.class_name(index)?;
        let class = if name.as_bytes().starts_with(b"[") {
            self.field_type(FieldType::parse(name).ok_or(Problem::Malformed(ErrorKind::BadDescriptor(index)))?, index)?
        } else {
            Type::class(self.tables.names.intern(name)?)
        };
        self.tables.constants.remember_class(index, class);
        Ok(class)
    }

    /// The types in a constant known to be a `Utf8`.
    #[inline]
    pub(crate) fn signature(&mut self, index: PoolIndex) -> Step<Signature> {
        match self.tables.constants.known(index) {
            Some(entry) => Ok(entry.signature),
            None => self.translate_signature(index),
        }
    }

    fn translate_signature(&mut self, index: PoolIndex) -> Step<Signature> {
        let start = self.tables.constants.arguments.len();
        let malformed = Problem::Malformed(ErrorKind::BadDescriptor(index));
        let mut rest = self.pool.utf8(index)?.as_bytes();
        if let [b'(', parameters @ ..] = rest {
            rest = parameters;
            while let Some((parameter, after)) = FieldType::split(rest) {
                self.field_type(parameter, index)?.push_onto(&mut self.tables.constants.arguments);
                rest = after;
            }
            rest = rest.strip_prefix(b")").ok_or(malformed)?;
        }
        let result = (rest != b"V").then(|| FieldType::parse(Mutf8::from_bytes(rest)).ok_or(malformed)).transpose()?;
        let result = result.map_or(Ok(Type::TOP), |result| self.field_type(result, index))?;
        let slots = (self.tables.constants.arguments.len() - start) as u32;
        let signature = Signature { start: start as u32, slots, result };
        Ok(self.tables.constants.remember(Member { index, signature, ..Member::default() }).signature)
    }

    /// A constant known to be a member reference, a call site or a dynamic constant.
    #[inline(always)]
    pub(crate) fn member(&mut self, index: PoolIndex) -> Step<Member> {
        match self.tables.constants.known(index) {
            Some(&member) => Ok(member),
            None => self.translate_member(index),
        }
    }

    fn translate_member(&mut self, index: PoolIndex) -> Step<Member> {
        let (class, name, descriptor) = self.pool.member_indices(index)?;
        let class = class.map_or(Ok(Type::TOP), |class| self.class_type(class))?;
        let role = match self.pool.utf8(name)?.as_bytes() {
            b"<init>" => Role::Constructor,
            [b'<', ..] => Role::ClassInitializer,
            _ => Role::Ordinary,
        };
        self.pool.utf8(descriptor)?;
        let signature = self.signature(descriptor)?;
        Ok(self.tables.constants.remember(Member { index, class, signature, role, is_protected: None }))
    }

    /// What `ldc`, or `ldc2_w` if `is_wide`, pushes. `None` if it cannot take that constant.
    #[inline]
    pub(crate) fn loadable_type(&mut self, index: PoolIndex, is_wide: bool) -> Step<Option<Type>> {
        let pushed = match self.pool.tag(index) {
            Some(Tag::Integer) => Type::INT,
            Some(Tag::Float) => Type::FLOAT,
            Some(Tag::Long) => Type::LONG,
            Some(Tag::Double) => Type::DOUBLE,
            Some(Tag::String) => Type::class(Name::STRING),
            Some(Tag::Class) if self.class.version().since(5) => Type::class(Name::CLASS),
            Some(Tag::MethodHandle) => Type::class(Name::METHOD_HANDLE),
            Some(Tag::MethodType) => Type::class(Name::METHOD_TYPE),
            Some(Tag::Dynamic) => self.member(index)?.field_type(),
            _ => return Ok(None),
        };
        Ok((pushed.second_half().is_some() == is_wide).then_some(pushed))
    }

    /// Whether the index lies inside the pool, usable or not.
    pub(crate) fn is_in_pool(&self, index: PoolIndex) -> bool {
        (1..self.pool.count()).contains(&index.into())
    }
}
