//! The `compact-cp` compressor, which moves a class's UTF-8 constants into the image's string table.

use super::index::Index;

const UTF8: u8 = 1;
const LONG: u8 = 5;
const DOUBLE: u8 = 6;
/// In place of a UTF-8 constant: the offset of the string.
const SHARED_STRING: u8 = 23;
/// In place of a descriptor: its outline (`(L;I)V`), then the package and simple name of each class in it.
const SHARED_DESCRIPTOR: u8 = 25;

/// Rebuilds the class file, which should come to `size` bytes.
pub(super) fn expand(mut input: &[u8], size: usize, index: Index<'_>) -> Option<Vec<u8>> {
    let mut class = Vec::with_capacity(size);
    let prefix = input.split_off(..10)?;
    class.extend(prefix);
    let mut slots = i32::from(u16::from_be_bytes([prefix[8], prefix[9]])) - 1;
    while slots > 0 && class.len() <= size {
        let tag = *input.split_off_first()?;
        match tag {
            SHARED_STRING => push_utf8(&mut class, shared_string(&mut input, index)?)?,
            SHARED_DESCRIPTOR => push_utf8(&mut class, &shared_descriptor(&mut input, index)?)?,
            _ => {
                let length = constant_length(tag, input)?;
                class.push(tag);
                class.extend(input.split_off(..length)?);
            }
        }
        slots -= if matches!(tag, LONG | DOUBLE) { 2 } else { 1 };
    }
    class.extend(input);
    Some(class)
}

/// The bytes that follow the tag of an ordinary constant (JVMS 4.4).
fn constant_length(tag: u8, body: &[u8]) -> Option<usize> {
    Some(match tag {
        UTF8 => 2 + usize::from(u16::from_be_bytes(*body.first_chunk()?)),
        7 | 8 | 16 | 19 | 20 => 2,
        15 => 3,
        3 | 4 | 9..=12 | 17 | 18 => 4,
        LONG | DOUBLE => 8,
        _ => return None,
    })
}

fn push_utf8(class: &mut Vec<u8>, text: &[u8]) -> Option<()> {
    class.push(UTF8);
    class.extend(u16::try_from(text.len()).ok()?.to_be_bytes());
    class.extend(text);
    Some(())
}

fn shared_string<'image>(input: &mut &[u8], index: Index<'image>) -> Option<&'image [u8]> {
    index.string(packed_integer(input)?.into())
}

fn shared_descriptor(input: &mut &[u8], index: Index<'_>) -> Option<Vec<u8>> {
    let outline = shared_string(input, index)?;
    let length = packed_integer(input)? as usize;
    let mut names = input.split_off(..length)?;
    let mut descriptor = Vec::new();
    for &byte in outline {
        descriptor.push(byte);
        if byte == b'L' && length > 0 {
            let package = shared_string(&mut names, index)?;
            descriptor.extend(package);
            descriptor.extend((!package.is_empty()).then_some(b'/'));
            descriptor.extend(shared_string(&mut names, index)?);
        }
        u16::try_from(descriptor.len()).ok()?;
    }
    Some(descriptor)
}

/// Four big-endian bytes; or, when the top bit is set, two bits of length and then the value.
fn packed_integer(input: &mut &[u8]) -> Option<u32> {
    let first = *input.split_off_first()?;
    let (length, high) = if first & 0x80 == 0 { (4, first) } else { (usize::from(first >> 5 & 3), first & 0x1F) };
    let rest = input.split_off(..length.checked_sub(1)?)?;
    Some(rest.iter().fold(high.into(), |value, &byte| value << 8 | u32::from(byte)))
}
