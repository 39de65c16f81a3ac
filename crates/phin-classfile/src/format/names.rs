//! The checks of texts: their encoding (JVMS 4.4.7), names (JVMS 4.2) and descriptors (JVMS 4.3).

use unicode_properties::{GeneralCategory as Category, GeneralCategoryGroup, UnicodeGeneralCategory};

use super::{Checked, Checker, Violation};
use crate::attribute::AttributeKind;
use crate::mutf8::{Mutf8, first_unit};
use crate::pool::PoolIndex;
use crate::version::Version;

pub(super) const INIT: Mutf8<'_> = Mutf8::from_ascii("<init>");
pub(super) const CLINIT: Mutf8<'_> = Mutf8::from_ascii("<clinit>");

const MAX_DIMENSIONS: usize = 255;

/// What a `Utf8` constant is already known to be.
#[derive(Clone, Copy, Default)]
pub(super) struct Findings {
    field_name: bool,
    method_name: bool,
    field_descriptor: bool,
    /// The slots that its parameters take, up to the limit of the type.
    method_descriptor: Option<u16>,
    pub(super) attribute: Option<AttributeKind>,
}

#[inline]
pub(super) fn is_legal_utf8(bytes: &[u8], version: Version) -> bool {
    // Without an early exit, the compiler checks many bytes at once.
    bytes.iter().fold(true, |plain, &byte| plain & (byte as i8 > 0)) || is_legal_beyond_ascii(bytes, version)
}

#[cold]
fn is_legal_beyond_ascii(mut bytes: &[u8], version: Version) -> bool {
    while let Some((unit, length)) = first_unit(bytes) {
        let shortest = match unit {
            1..=0x7f => 1,
            0 | 0x80..=0x7ff => 2,
            _ => 3,
        };
        // Compilers before Java 1.4 wrote longer forms than needed.
        if length < shortest || length > shortest && version.since(4) {
            return false;
        }
        bytes = &bytes[length..];
    }
    bytes.is_empty()
}

#[inline]
fn is_unqualified_name(name: &[u8], forbid_angles: bool) -> bool {
    let forbidden = |byte| matches!(byte, b'.' | b';' | b'[' | b'/') | forbid_angles & matches!(byte, b'<' | b'>');
    !name.is_empty() && !name.iter().fold(false, |found, &byte| found | forbidden(byte))
}

/// Whether `name` is unqualified names joined by slashes.
#[inline]
fn is_binary_name(name: &[u8]) -> bool {
    let (Some(&first), Some(&last)) = (name.first(), name.last()) else { return false };
    let forbidden = |byte| matches!(byte, b'.' | b';' | b'[');
    let pairs = name.iter().zip(&name[1..]);
    let broken = pairs.fold(false, |found, (&a, &b)| found | forbidden(a) | (a == b'/') & (b == b'/'));
    !broken && first != b'/' && last != b'/' && !forbidden(last)
}

/// Before Java 5, names had to be Java identifiers. Only a name's very first character must be able to start one.
fn is_identifier(name: &[u8], allow_slashes: bool) -> bool {
    let mut previous = None;
    for character in char::decode_utf16(Mutf8::from_bytes(name).utf16()) {
        let legal = match character {
            Ok('/') => allow_slashes && previous != Some('/'),
            Ok('\0') => previous.is_some(),
            Ok(ascii @ ..='\x7f') => {
                ascii.is_ascii_alphabetic()
                    || matches!(ascii, '_' | '$')
                    || previous.is_some() && ascii.is_ascii_digit()
            }
            Ok(other) => starts_identifier(other) || previous.is_some() && continues_identifier(other),
            Err(_) => false,
        };
        if !legal {
            return false;
        }
        previous = character.ok();
    }
    previous.is_some()
}

fn starts_identifier(character: char) -> bool {
    use Category::{ConnectorPunctuation, CurrencySymbol, LetterNumber};
    character.general_category_group() == GeneralCategoryGroup::Letter
        || matches!(character.general_category(), LetterNumber | CurrencySymbol | ConnectorPunctuation)
}

fn continues_identifier(character: char) -> bool {
    use Category::{Control, DecimalNumber, Format, NonspacingMark, SpacingMark};
    matches!(character.general_category(), DecimalNumber | SpacingMark | NonspacingMark | Format | Control)
}

impl Checker<'_, '_> {
    #[inline(always)]
    pub(super) fn findings(&mut self, text: PoolIndex) -> &mut Findings {
        &mut self.texts[usize::from(text)]
    }

    pub(super) fn class_name(&self, index: PoolIndex) -> Checked {
        let name = self.text(index);
        let legal = match name.as_bytes() {
            array @ [b'[', ..] => self.skip_field_type(array)?.is_some_and(<[u8]>::is_empty),
            name if self.version.since(5) => is_binary_name(name),
            name => is_identifier(name, true) && (self.release.0 < 18 || !name.ends_with(b"/")),
        };
        self.require(legal, || Violation::IllegalClassName { name: name.into() })
    }

    #[inline]
    fn is_member_name(&self, name: Mutf8<'_>, of_method: bool) -> bool {
        let name = name.as_bytes();
        if self.version.since(5) { is_unqualified_name(name, of_method) } else { is_identifier(name, false) }
    }

    #[inline]
    pub(super) fn field_name(&mut self, index: PoolIndex) -> Checked {
        if !self.findings(index).field_name {
            let name = self.text(index);
            self.require(self.is_member_name(name, false), || Violation::IllegalFieldName { name: name.into() })?;
            self.findings(index).field_name = true;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn method_name(&mut self, index: PoolIndex) -> Checked {
        if !self.findings(index).method_name {
            let name = self.text(index);
            let legal = name == INIT || name == CLINIT || self.is_member_name(name, true);
            self.require(legal, || Violation::IllegalMethodName { name: name.into() })?;
            self.findings(index).method_name = true;
        }
        Ok(())
    }

    /// What follows the field type that `bytes` start with, if they start with one.
    #[inline]
    fn skip_field_type<'a>(&self, bytes: &'a [u8]) -> Checked<Option<&'a [u8]>> {
        let dimensions = bytes.iter().take_while(|&&byte| byte == b'[').count();
        self.require(dimensions <= MAX_DIMENSIONS, || Violation::TooManyDimensions)?;
        Ok(match &bytes[dimensions..] {
            [b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z', rest @ ..] => Some(rest),
            [b'L', rest @ ..] => match memchr::memchr(b';', rest) {
                Some(end) if self.version.since(5) => {
                    self.require(is_binary_name(&rest[..end]), || Violation::IllegalNameInDescriptor)?;
                    Some(&rest[end + 1..])
                }
                Some(end) if is_identifier(&rest[..end], true) => Some(&rest[end + 1..]),
                _ => None,
            },
            _ => None,
        })
    }

    #[cold]
    pub(super) fn illegal_descriptor(&self, of: &'static str, name: Option<PoolIndex>, text: PoolIndex) -> Violation {
        let name = name.map_or(Mutf8::from_ascii("type"), |name| self.text(name));
        Violation::IllegalDescriptor { of, name: name.into(), descriptor: self.text(text).into() }
    }

    #[inline]
    pub(super) fn field_descriptor(&mut self, name: PoolIndex, descriptor: PoolIndex) -> Checked {
        if !self.findings(descriptor).field_descriptor {
            let legal = self.skip_field_type(self.text(descriptor).as_bytes())?.is_some_and(<[u8]>::is_empty);
            self.require(legal, || self.illegal_descriptor("Field", Some(name), descriptor))?;
            self.findings(descriptor).field_descriptor = true;
        }
        Ok(())
    }

    /// Checks the descriptor of a method, or without a name that of a method type. Gives its parameters' slots.
    #[inline]
    pub(super) fn method_descriptor(&mut self, name: Option<PoolIndex>, descriptor: PoolIndex) -> Checked<u16> {
        if let Some(slots) = self.findings(descriptor).method_descriptor {
            return Ok(slots);
        }
        let slots = self.parameter_slots(self.text(descriptor).as_bytes())?;
        self.findings(descriptor).method_descriptor = slots;
        slots.map_or_else(|| self.fail(self.illegal_descriptor("Method", name, descriptor)), Ok)
    }

    fn parameter_slots(&self, descriptor: &[u8]) -> Checked<Option<u16>> {
        let Some(mut rest) = descriptor.strip_prefix(b"(") else { return Ok(None) };
        let mut slots = 0_u16;
        while let Some(after) = self.skip_field_type(rest)? {
            slots = slots.saturating_add(if matches!(rest[0], b'J' | b'D') { 2 } else { 1 });
            rest = after;
        }
        let legal = match rest {
            b")V" => true,
            [b')', result @ ..] => self.skip_field_type(result)?.is_some_and(<[u8]>::is_empty),
            _ => false,
        };
        Ok(legal.then_some(slots))
    }

    /// Initializers return nothing, and from Java 7 on a class's takes nothing. The descriptor is well formed.
    #[inline]
    pub(super) fn initializer_descriptor(&self, name: PoolIndex, descriptor: PoolIndex) -> Checked {
        let text = || self.text(descriptor).as_bytes();
        let legal = match self.text(name).as_bytes() {
            b"<clinit>" if self.version.since(7) => text() == b"()V",
            [b'<', ..] => text().ends_with(b")V"),
            _ => true,
        };
        self.require(legal, || self.illegal_descriptor("Method", Some(name), descriptor))
    }
}
