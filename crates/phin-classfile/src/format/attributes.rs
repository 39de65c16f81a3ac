//! What the checks of all attributes share: names, lengths and repetition (JVMS 4.7).

use super::{Checked, Checker, Owner, Violation};
use crate::attribute::AttributeKind;
use crate::pool::{PoolIndex, Tag};
use crate::reader::{index_at, u32_at};

/// The start of an attribute that its owner recognizes. Its length has not been compared with anything yet.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) owner: Owner,
    pub(super) kind: AttributeKind,
    pub(super) length: u32,
}

/// The kinds of attribute that an owner has shown so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen(u32);

impl Seen {
    pub(super) fn contains(self, kind: AttributeKind) -> bool {
        self.0 >> kind as u32 & 1 != 0
    }
}

/// Whether an attribute means anything where it stands. Anywhere else it is skipped like an unknown one.
#[inline(always)]
fn belongs(kind: AttributeKind, owner: Owner) -> bool {
    use AttributeKind::*;
    match kind {
        ConstantValue => owner == Owner::Field,
        Code
        | Exceptions
        | MethodParameters
        | AnnotationDefault
        | RuntimeVisibleParameterAnnotations
        | RuntimeInvisibleParameterAnnotations => owner == Owner::Method,
        LineNumberTable | LocalVariableTable | LocalVariableTypeTable | StackMapTable => owner == Owner::Code,
        SourceFile | SourceDebugExtension | InnerClasses | EnclosingMethod | BootstrapMethods | NestHost
        | NestMembers | Record | PermittedSubclasses => owner == Owner::Class,
        Synthetic | Deprecated => matches!(owner, Owner::Class | Owner::Field | Owner::Method),
        Signature
        | RuntimeVisibleAnnotations
        | RuntimeInvisibleAnnotations
        | RuntimeVisibleTypeAnnotations
        | RuntimeInvisibleTypeAnnotations => owner != Owner::Code,
        Module | ModulePackages | ModuleMainClass => false,
    }
}

impl Checker<'_, '_> {
    /// Reads a counted run of attributes. `check` gets each that `owner` recognizes, and must read its contents.
    #[inline(always)]
    pub(super) fn attributes(
        &mut self,
        owner: Owner,
        mut check: impl FnMut(&mut Self, Header, &mut Seen) -> Checked,
    ) -> Checked<Seen> {
        let mut seen = Seen::default();
        for _ in 0..self.reader.u16()? {
            let header = self.reader.bytes(6)?;
            let (name, length) = (index_at(header, 0), u32_at(header, 2));
            self.expect(name, Tag::Utf8, |index| Violation::BadAttributeName { owner, index })?;
            match self.attribute_kind(name).filter(|&kind| belongs(kind, owner)) {
                Some(kind) => check(self, Header { owner, kind, length }, &mut seen)?,
                None => self.skip(length)?,
            }
        }
        Ok(seen)
    }

    #[inline(always)]
    fn attribute_kind(&mut self, name: PoolIndex) -> Option<AttributeKind> {
        let known = self.findings(name).attribute;
        if known.is_some() { known } else { self.look_up_attribute(name) }
    }

    fn look_up_attribute(&mut self, name: PoolIndex) -> Option<AttributeKind> {
        let kind = AttributeKind::from_name(self.text(name)).filter(|kind| self.version.since(kind.since()));
        self.findings(name).attribute = kind;
        kind
    }

    #[inline(always)]
    pub(super) fn skip(&mut self, length: u32) -> Checked {
        Ok(self.reader.bytes(length as usize).map(drop)?)
    }

    /// Requires the attribute to be the first of its kind.
    #[inline(always)]
    pub(super) fn once(&self, Header { owner, kind, .. }: Header, seen: &mut Seen) -> Checked {
        self.require(!seen.contains(kind), || Violation::RepeatedAttribute { owner, kind })?;
        seen.0 |= 1 << kind as u32;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn length_is(&self, Header { owner, kind, length }: Header, expected: usize) -> Checked {
        self.require(length as usize == expected, || Violation::AttributeLength { owner, kind, length })
    }

    /// Reads the contents with `check`, then requires that the header gave their length.
    #[inline(always)]
    pub(super) fn measured(&mut self, header: Header, check: impl FnOnce(&mut Self) -> Checked) -> Checked {
        let start = self.reader.offset();
        check(self)?;
        self.length_is(header, self.reader.offset() - start)
    }

    /// Reads a counted run of `Class` constants.
    pub(super) fn class_list(&mut self, violation: impl Fn(u16) -> Violation) -> Checked {
        self.reader.table()?.iter().try_for_each(|class| self.expect(class, Tag::Class, &violation))
    }

    /// Checks an attribute that has no rule of its owner's: a marker, a signature, or one read only by reflection.
    pub(super) fn common_attribute(&mut self, header: Header, seen: &mut Seen) -> Checked {
        let Header { owner, kind, length } = header;
        if matches!(kind, AttributeKind::Synthetic | AttributeKind::Deprecated) {
            return self.length_is(header, 0);
        }
        self.once(header, seen)?;
        if kind != AttributeKind::Signature {
            return self.skip(length);
        }
        self.length_is(header, 2)?;
        let violation = |index| match owner {
            Owner::Class => Violation::BadClassSignature { index },
            _ => Violation::BadTextAttribute { kind, index },
        };
        self.read_index(Tag::Utf8, violation).map(drop)
    }
}
