//! The checks of texts: their encoding (JVMS 4.4.7), names (JVMS 4.2) and descriptors (JVMS 4.3).

use unicode_properties::{GeneralCategory as Category, GeneralCategoryGroup, UnicodeGeneralCategory};

use super::{Checked, Checker, Violation};
use crate::attribute::AttributeKind;
use crate::mutf8::{Mutf8, first_unit};
use crate::pool::PoolIndex;
use crate::scan::{Block, Text};
use crate::version::Version;

pub(super) const INIT: Mutf8<'_> = Mutf8::from_ascii("<init>");
pub(super) const CLINIT: Mutf8<'_> = Mutf8::from_ascii("<clinit>");

const MAX_DIMENSIONS: usize = 255;

#[derive(Clone, Copy)]
enum Role {
    ClassName = 1,
    FieldName = 2,
    MethodName = 4,
    FieldDescriptor = 8,
}

/// What a `Utf8` constant is already known to be.
#[derive(Clone, Copy, Default)]
pub(super) struct Findings {
    /// The [`Role`]s that it has passed for.
    roles: u8,
    /// The slots that its parameters take, up to the limit of the type.
    method_descriptor: Option<u16>,
    pub(super) attribute: Option<AttributeKind>,
}

#[inline(always)]
pub(super) fn is_legal_utf8(text: Text<'_>, version: Version) -> bool {
    !text.has(Block::not_plain) || is_legal_beyond_ascii(text.bytes(), version)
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

/// The length of the unqualified names, joined by slashes, that `text` starts with. Zero if one of them is empty.
#[inline(always)]
fn binary_name_length(text: Text<'_>) -> usize {
    // Whether the previous byte is a slash. A name may no more start with one than repeat one.
    let mut after_slash = 1;
    let length = text.find(|block| {
        let slashes = block.any_of(b"/");
        let repeated = slashes & (slashes << 1 | std::mem::replace(&mut after_slash, slashes >> 15));
        block.any_of(b".;[") | repeated
    });
    if text.bytes()[..length].ends_with(b"/") { 0 } else { length }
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

    /// Runs `check`, unless the text has passed for that role before. A long text may be named by thousands of rows.
    #[inline(always)]
    fn check_once(&mut self, text: PoolIndex, role: Role, check: impl FnOnce(&Self) -> Checked) -> Checked {
        if self.findings(text).roles & role as u8 == 0 {
            check(self)?;
            self.findings(text).roles |= role as u8;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn class_name(&mut self, index: PoolIndex) -> Checked {
        self.check_once(index, Role::ClassName, |this| {
            let text = this.pool.text_to_scan(index);
            let legal = match text.bytes() {
                [] => false,
                [b'[', ..] => this.is_field_type(text)?,
                name if this.version.since(5) => binary_name_length(text) == name.len(),
                name => is_identifier(name, true) && (this.release.0 < 18 || !name.ends_with(b"/")),
            };
            this.require(legal, || Violation::IllegalClassName { name: this.text(index).into() })
        })
    }

    #[inline(always)]
    fn is_member_name(&self, index: PoolIndex, forbidden: impl Fn(Block) -> u32) -> bool {
        let text = self.pool.text_to_scan(index);
        match text.bytes() {
            [] => false,
            _ if self.version.since(5) => !text.has(forbidden),
            name => is_identifier(name, false),
        }
    }

    #[inline(always)]
    pub(super) fn field_name(&mut self, index: PoolIndex) -> Checked {
        self.check_once(index, Role::FieldName, |this| {
            let legal = this.is_member_name(index, |block| block.any_of(b".;[/"));
            this.require(legal, || Violation::IllegalFieldName { name: this.text(index).into() })
        })
    }

    #[inline(always)]
    pub(super) fn method_name(&mut self, index: PoolIndex) -> Checked {
        self.check_once(index, Role::MethodName, |this| {
            let is_plain = this.is_member_name(index, |block| block.any_of(b".;[/<>"));
            let name = || this.text(index);
            this.require(is_plain || [INIT, CLINIT].contains(&name()), || Violation::IllegalMethodName {
                name: name().into(),
            })
        })
    }

    /// What follows the field type that `text` starts with, if it starts with one.
    #[inline(always)]
    fn skip_field_type<'a>(&self, text: Text<'a>) -> Checked<Option<Text<'a>>> {
        let dimensions = text.bytes().iter().take_while(|&&byte| byte == b'[').count();
        self.require(dimensions <= MAX_DIMENSIONS, || Violation::TooManyDimensions)?;
        match text.bytes().get(dimensions) {
            Some(b'L') => self.skip_class_name(text.skip(dimensions + 1)),
            Some(b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z') => Ok(Some(text.skip(dimensions + 1))),
            _ => Ok(None),
        }
    }

    /// What follows the class name and semicolon that `text` starts with, if it starts with them.
    #[inline(always)]
    fn skip_class_name<'a>(&self, text: Text<'a>) -> Checked<Option<Text<'a>>> {
        let length = binary_name_length(text);
        if self.version.since(5) && length > 0 && text.bytes().get(length) == Some(&b';') {
            return Ok(Some(text.skip(length + 1)));
        }
        let Some(end) = text.bytes().iter().position(|&byte| byte == b';') else { return Ok(None) };
        self.require(!self.version.since(5), || Violation::IllegalNameInDescriptor)?;
        Ok(is_identifier(&text.bytes()[..end], true).then(|| text.skip(end + 1)))
    }

    fn is_field_type(&self, text: Text<'_>) -> Checked<bool> {
        Ok(self.skip_field_type(text)?.is_some_and(|rest| rest.bytes().is_empty()))
    }

    #[cold]
    pub(super) fn illegal_descriptor(&self, of: &'static str, name: Option<PoolIndex>, text: PoolIndex) -> Violation {
        let name = name.map_or(Mutf8::from_ascii("type"), |name| self.text(name));
        Violation::IllegalDescriptor { of, name: name.into(), descriptor: self.text(text).into() }
    }

    #[inline(always)]
    pub(super) fn field_descriptor(&mut self, name: PoolIndex, descriptor: PoolIndex) -> Checked {
        self.check_once(descriptor, Role::FieldDescriptor, |this| {
            let legal = this.is_field_type(this.pool.text_to_scan(descriptor))?;
            this.require(legal, || this.illegal_descriptor("Field", Some(name), descriptor))
        })
    }

    /// Checks the descriptor of a method, or without a name that of a method type. Gives its parameters' slots.
    #[inline(always)]
    pub(super) fn method_descriptor(&mut self, name: Option<PoolIndex>, descriptor: PoolIndex) -> Checked<u16> {
        if let Some(slots) = self.findings(descriptor).method_descriptor {
            return Ok(slots);
        }
        let slots = self.parameter_slots(self.pool.text_to_scan(descriptor))?;
        self.findings(descriptor).method_descriptor = slots;
        slots.map_or_else(|| self.fail(self.illegal_descriptor("Method", name, descriptor)), Ok)
    }

    fn parameter_slots(&self, descriptor: Text<'_>) -> Checked<Option<u16>> {
        if !descriptor.bytes().starts_with(b"(") {
            return Ok(None);
        }
        let (mut rest, mut slots) = (descriptor.skip(1), 0_u16);
        while let Some(after) = self.skip_field_type(rest)? {
            slots = slots.saturating_add(1 + u16::from(matches!(rest.bytes()[0], b'J' | b'D')));
            rest = after;
        }
        let legal = match rest.bytes() {
            b")V" => true,
            [b')', ..] => self.is_field_type(rest.skip(1))?,
            _ => false,
        };
        Ok(legal.then_some(slots))
    }

    /// Initializers return nothing, and from Java 7 on a class's takes nothing. The descriptor is well formed.
    #[inline(always)]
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
