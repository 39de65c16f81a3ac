//! The main section of `META-INF/MANIFEST.MF` (JAR File Specification), read as strictly as Java reads it.

use crate::ErrorKind;

pub(crate) const MANIFEST_NAME: &str = "META-INF/MANIFEST.MF";
const MAX_NAME_BYTES: usize = 70;

/// A jar's main attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    attributes: Vec<(String, String)>,
    unterminated_line: Option<usize>,
}

impl Manifest {
    /// Parses a manifest, whose lines may end in LF, CRLF or CR and go on in lines that start with a space.
    pub fn parse(mut text: &[u8]) -> Result<Self, ErrorKind> {
        // Values stay bytes until they are whole, because a fold can fall inside a character.
        let mut attributes: Vec<(&[u8], Vec<u8>)> = Vec::new();
        let mut unterminated_line = None;
        for number in 1.. {
            let bad = |problem| ErrorKind::BadManifest { line: number, problem };
            match next_line(&mut text) {
                None => {
                    unterminated_line = (!text.is_empty()).then_some(number);
                    break;
                }
                Some([]) => break,
                Some([b' ', more @ ..]) => {
                    attributes.last_mut().ok_or(bad("it starts with a space, but continues nothing"))?.1.extend(more);
                }
                Some(line) => attributes.push(split_attribute(line).map_err(bad)?),
            }
        }
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let attributes = attributes.iter().map(|(name, value)| (text(name), text(value))).collect();
        Ok(Self { attributes, unterminated_line })
    }

    /// The value of an attribute. Names ignore case, and the last of two wins.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// `Main-Class`, as a binary name such as `acme.App`.
    pub fn main_class(&self) -> Option<&str> {
        self.get("Main-Class").map(str::trim)
    }

    /// The URLs in `Class-Path`, as they are written.
    pub fn class_path(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.get("Class-Path").unwrap_or_default().split_ascii_whitespace()
    }

    /// Whether the jar says `Multi-Release: true`.
    pub fn is_multi_release(&self) -> bool {
        self.get("Multi-Release").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// What Java silently drops: a last line with no line ending.
    pub(crate) fn ignored(&self) -> Option<ErrorKind> {
        let problem = "it has no line ending, so Java ignores it";
        self.unterminated_line.map(|line| ErrorKind::BadManifest { line, problem })
    }
}

fn next_line<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (line, rest) = text.split_at(text.iter().position(|&byte| matches!(byte, b'\r' | b'\n'))?);
    *text = rest.strip_prefix(b"\r\n").unwrap_or(&rest[1..]);
    Some(line)
}

fn split_attribute(line: &[u8]) -> Result<(&[u8], Vec<u8>), &'static str> {
    if line.starts_with("\u{feff}".as_bytes()) || line.starts_with(&[0xFF, 0xFE]) || line.starts_with(&[0xFE, 0xFF]) {
        return Err("it starts with a byte-order mark, which Java refuses: save it as UTF-8 without one");
    }
    let (name, rest) = line.split_at(line.iter().position(|&byte| byte == b':').unwrap_or(line.len()));
    let value = rest.strip_prefix(b": ").ok_or("expected `Name: value`, with a space after the colon")?;
    let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.iter().all(is_name_byte) {
        return Err("an attribute's name must be 1 to 70 letters, digits, `-` or `_`");
    }
    Ok((name, value.to_vec()))
}
