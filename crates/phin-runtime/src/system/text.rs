//! Arguments and paths as `String`s, whatever their encoding. Only the JDK knows that, so their bytes must reach it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The last 256 code points, which are for private use, each stand for one byte.
const FIRST_STAND_IN: u32 = 0x10_FF00;

fn stand_in(byte: &u8) -> char {
    char::from_u32(FIRST_STAND_IN + u32::from(*byte)).expect("it is at most the last code point")
}

/// The text, with a stand-in for each byte that is not UTF-8. [`bytes_of`] undoes it.
pub fn text_of(bytes: impl AsRef<OsStr>) -> String {
    let mut text = String::with_capacity(bytes.as_ref().len());
    for chunk in bytes.as_ref().as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            match u32::from(character) {
                ..FIRST_STAND_IN => text.push(character),
                _ => text.extend(character.encode_utf8(&mut [0; 4]).as_bytes().iter().map(stand_in)),
            }
        }
        text.extend(chunk.invalid().iter().map(stand_in));
    }
    text
}

/// The bytes that [`text_of`] was given.
pub fn bytes_of(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character).checked_sub(FIRST_STAND_IN) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    OsString::from_vec(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_and_utf8_stays_readable() {
        for bytes in [&b"caf\xE9"[..], b"\xFF\xC3", "\u{10FFE9}".as_bytes(), b""] {
            assert_eq!(bytes_of(&text_of(OsStr::from_bytes(bytes))).as_bytes(), bytes);
        }
        assert_eq!(text_of("café"), "café");
    }
}
