//! The checks of fields (JVMS 4.5) and methods (JVMS 4.6).

use smallvec::SmallVec;

use super::attributes::{Header, Seen};
use super::names::{CLINIT, INIT};
use super::{Checked, Checker, Owner, Violation, first_repeat};
use crate::attribute::AttributeKind;
use crate::flags::{FieldFlags, MethodFlags};
use crate::pool::{PoolIndex, Tag};

/// The most local variables that a method's parameters may take, `this` included.
const MAX_PARAMETER_SLOTS: u16 = 255;

/// The constants of a member's name and descriptor.
type Identity = (PoolIndex, PoolIndex);

impl Checker<'_, '_> {
    pub(super) fn fields_and_methods(&mut self) -> Checked {
        self.members("field", Self::field)?;
        self.located.field_count = self.located.offsets.len();
        self.members("method", Self::method)?;
        self.located.end = self.reader;
        Ok(())
    }

    #[inline(always)]
    fn members(&mut self, kind: &'static str, mut check: impl FnMut(&mut Self) -> Checked<Identity>) -> Checked {
        let count = self.reader.u16()?;
        let mut identities = SmallVec::<[Identity; 64]>::with_capacity(count.into());
        self.located.offsets.reserve_exact(count.into());
        for _ in 0..count {
            self.need(8)?;
            self.located.offsets.push(self.reader.offset() as u32);
            identities.push(check(self)?);
        }
        let mut texts = identities.iter().map(|&(name, descriptor)| (self.text(name), self.text(descriptor)));
        match first_repeat(texts.clone()).and_then(|position| texts.nth(position)) {
            Some((name, descriptor)) => {
                self.fail(Violation::DuplicateMember { kind, name: name.into(), descriptor: descriptor.into() })
            }
            None => Ok(()),
        }
    }

    fn field(&mut self) -> Checked<Identity> {
        let flags = FieldFlags::from_bits_truncate(self.reader.u16()?);
        self.field_flags(flags)?;
        let name = self.read_index(Tag::Utf8, |index| Violation::BadFieldPart { part: "name", index })?;
        self.field_name(name)?;
        let descriptor = self.read_index(Tag::Utf8, |index| Violation::BadFieldPart { part: "signature", index })?;
        self.field_descriptor(name, descriptor)?;
        self.attributes(Owner::Field, |this, header, seen| match header.kind {
            AttributeKind::ConstantValue if flags.contains(FieldFlags::STATIC) => {
                this.once(header, seen)?;
                this.length_is(header, 2)?;
                this.constant_value(descriptor)
            }
            AttributeKind::ConstantValue => this.skip(header.length),
            _ => this.common_attribute(header, seen),
        })?;
        Ok((name, descriptor))
    }

    fn constant_value(&mut self, descriptor: PoolIndex) -> Checked {
        let value = self.reader.index()?;
        self.require((1..self.pool.count()).contains(&value.into()), || Violation::BadConstantValue {
            index: value.0,
        })?;
        let tag = match self.text(descriptor).as_bytes() {
            b"J" => Tag::Long,
            b"F" => Tag::Float,
            b"D" => Tag::Double,
            [_] => Tag::Integer,
            b"Ljava/lang/String;" => return self.expect(value, Tag::String, |_| Violation::BadStringValue),
            [b'L', ..] => return self.fail(Violation::BadStringValue),
            _ => return self.fail(Violation::ConstantValueOfArray { index: value.0 }),
        };
        self.expect(value, tag, |_| Violation::InconsistentConstantValue)
    }

    fn method(&mut self) -> Checked<Identity> {
        let mut flags = MethodFlags::from_bits_retain(self.reader.u16()?);
        let name = self.read_index(Tag::Utf8, |index| Violation::BadMethodPart { part: "name", index })?;
        self.method_name(name)?;
        let descriptor = self.read_index(Tag::Utf8, |index| Violation::BadMethodPart { part: "signature", index })?;
        if self.text(name) == CLINIT {
            // All of a class initializer's other flags are ignored, and before Java 7 this one too.
            self.require(flags.contains(MethodFlags::STATIC) || !self.version.since(7), || {
                Violation::InitializerNotStatic
            })?;
            flags = MethodFlags::STATIC;
        } else {
            self.method_flags(flags, self.text(name))?;
        }
        self.require(!self.is_interface() || self.text(name) != INIT, || Violation::InterfaceConstructor)?;
        let receiver = u16::from(!flags.contains(MethodFlags::STATIC));
        let slots = self.method_descriptor(Some(name), descriptor)?.saturating_add(receiver);
        self.initializer_descriptor(name, descriptor)?;
        self.require(slots <= MAX_PARAMETER_SLOTS, || Violation::TooManyArguments)?;

        let needs_code = !flags.intersects(MethodFlags::NATIVE | MethodFlags::ABSTRACT);
        let seen = self.attributes(Owner::Method, |this, header, seen| match header.kind {
            AttributeKind::Code => {
                this.require(needs_code, || Violation::UnexpectedCode)?;
                this.once(header, seen)?;
                this.measured(header, |this| this.code(slots))
            }
            _ => this.method_attribute(header, seen),
        })?;
        self.require(!needs_code || seen.contains(AttributeKind::Code), || Violation::AbsentCode)?;
        self.match_variables()?;
        Ok((name, descriptor))
    }

    fn method_attribute(&mut self, header: Header, seen: &mut Seen) -> Checked {
        match header.kind {
            AttributeKind::Exceptions => {
                self.once(header, seen)?;
                self.measured(header, |this| this.class_list(|index| Violation::BadException { index }))
            }
            AttributeKind::MethodParameters => {
                self.once(header, seen)?;
                let (rows, length) = (4 * u32::from(self.reader.u8()?), header.length);
                self.require(length == rows + 1, || Violation::MethodParametersLength { length })?;
                self.skip(rows)
            }
            _ => self.common_attribute(header, seen),
        }
    }
}
