//! Modified UTF-8, the encoding of every name and string in a class file (JVMS 4.4.7).

use std::borrow::{Borrow, Cow};
use std::fmt;

/// A borrowed string in modified UTF-8. It compares and hashes as its bytes.
///
/// It may hold unpaired surrogates, as Java strings do, and before the format checks it may be malformed.
/// No method panics on either.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mutf8<'a>(&'a [u8]);

impl<'a> Mutf8<'a> {
    /// Views bytes that are already in modified UTF-8.
    #[inline]
    pub const fn from_bytes(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Views text that needs no encoding, such as a name written in a program. For any text, use [`Mutf8Buf`].
    ///
    /// # Panics
    /// If the text holds NUL or a character outside ASCII.
    pub const fn from_ascii(text: &'a str) -> Self {
        let bytes = text.as_bytes();
        let mut at = 0;
        while at < bytes.len() {
            assert!(matches!(bytes[at], 1..=0x7f), "the text is not ASCII without NUL");
            at += 1;
        }
        Self(bytes)
    }

    /// The encoded bytes.
    #[inline]
    pub const fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// The length in bytes.
    #[inline]
    pub const fn len(self) -> usize {
        self.0.len()
    }

    /// Whether the string is empty.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The UTF-16 code units, as a Java string holds them. A malformed byte gives U+FFFD.
    pub fn utf16(self) -> impl Iterator<Item = u16> + Clone + use<'a> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let (unit, length) = first_unit(rest).unwrap_or((0xfffd, 1));
            rest = rest.get(length..)?;
            Some(unit)
        })
    }

    /// The text, borrowed where the two encodings agree. Unpaired surrogates and malformed bytes give U+FFFD.
    pub fn to_str_lossy(self) -> Cow<'a, str> {
        match std::str::from_utf8(self.0) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => char::decode_utf16(self.utf16()).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
        }
    }
}

/// The code unit that `bytes` start with and the number of bytes that encode it.
#[inline]
pub(crate) fn first_unit(bytes: &[u8]) -> Option<(u16, usize)> {
    let bits = |byte: u8, mask: u8, shift: u32| u16::from(byte & mask) << shift;
    match *bytes {
        [a @ 0..=0x7f, ..] => Some((a.into(), 1)),
        [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => Some((bits(a, 0x1f, 6) | bits(b, 0x3f, 0), 2)),
        [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => {
            Some((bits(a, 0x0f, 12) | bits(b, 0x3f, 6) | bits(c, 0x3f, 0), 3))
        }
        _ => None,
    }
}

/// UTF-8 and modified UTF-8 differ only in NUL and in characters of four bytes.
#[inline]
fn is_encoded_alike(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, 1..0xf0))
}

/// The text in modified UTF-8.
pub(crate) fn encode(text: &str) -> Cow<'_, [u8]> {
    if is_encoded_alike(text) { text.as_bytes().into() } else { Mutf8Buf::from(text).0.into_vec().into() }
}

impl PartialEq<str> for Mutf8<'_> {
    #[inline]
    fn eq(&self, text: &str) -> bool {
        if is_encoded_alike(text) { self.0 == text.as_bytes() } else { self.utf16().eq(text.encode_utf16()) }
    }
}

impl PartialEq<&str> for Mutf8<'_> {
    #[inline]
    fn eq(&self, text: &&str) -> bool {
        self == *text
    }
}

impl AsRef<[u8]> for Mutf8<'_> {
    fn as_ref(&self) -> &[u8] {
        self.0
    }
}

impl Borrow<[u8]> for Mutf8<'_> {
    fn borrow(&self) -> &[u8] {
        self.0
    }
}

impl fmt::Display for Mutf8<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_str_lossy())
    }
}

impl fmt::Debug for Mutf8<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_str_lossy(), f)
    }
}

/// An owned string in modified UTF-8. Maps keyed by it can be searched with `&[u8]`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mutf8Buf(Box<[u8]>);

impl Mutf8Buf {
    /// Encodes UTF-16 code units, paired or not.
    pub fn from_utf16(units: impl IntoIterator<Item = u16>) -> Self {
        let units = units.into_iter();
        let mut bytes = Vec::with_capacity(units.size_hint().0);
        for unit in units {
            let tail = |shift: u32| 0x80 | (unit >> shift) as u8 & 0x3f;
            match unit {
                1..=0x7f => bytes.push(unit as u8),
                0 | 0x80..=0x7ff => bytes.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
                _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
            }
        }
        Self(bytes.into())
    }

    /// Takes bytes that are already in modified UTF-8.
    pub fn from_bytes(bytes: impl Into<Box<[u8]>>) -> Self {
        Self(bytes.into())
    }

    /// Borrows the string.
    #[inline]
    pub fn as_mutf8(&self) -> Mutf8<'_> {
        Mutf8(&self.0)
    }

    /// The encoded bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl From<&str> for Mutf8Buf {
    fn from(text: &str) -> Self {
        Self::from_utf16(text.encode_utf16())
    }
}

impl From<Mutf8<'_>> for Mutf8Buf {
    fn from(text: Mutf8<'_>) -> Self {
        Self(text.0.into())
    }
}

impl Borrow<[u8]> for Mutf8Buf {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Mutf8Buf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.as_mutf8(), f)
    }
}

impl fmt::Debug for Mutf8Buf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.as_mutf8(), f)
    }
}
