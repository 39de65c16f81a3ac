//! `META-INF/MANIFEST.MF` (JAR File Specification), read as strictly as Java reads it.

use std::ops::Range;

use crate::ErrorKind;

pub(crate) const MANIFEST_NAME: &str = "META-INF/MANIFEST.MF";
const MAX_NAME_BYTES: usize = 70;
/// The specification allows 72 bytes, and Java reads this many.
const MAX_LINE_BYTES: usize = 511;

/// A jar's main attributes, and those of single entries.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    pub(crate) main: Section,
    pub(crate) sections: Vec<Section>,
    unterminated_line: Option<usize>,
}

/// The attributes up to an empty line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Section {
    attributes: Vec<(String, String)>,
    /// Where it is in the file, with the empty line.
    pub range: Range<usize>,
}

/// A package in an OSGi header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// Its name, with dots.
    pub package: String,
    /// Its version, or the lower end of its range.
    pub version: Option<String>,
    /// Whether it has `resolution:=optional`.
    pub is_optional: bool,
}

impl Section {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The entry that it is about.
    pub(crate) fn name(&self) -> &str {
        self.attributes.first().map_or("", |(_, name)| name)
    }
}

/// A manifest's text, a line at a time.
struct Lines<'a> {
    text: &'a [u8],
    offset: usize,
    /// The number of the line that was read last.
    number: usize,
}

impl<'a> Lines<'a> {
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = &self.text[self.offset..];
        let length = rest.iter().position(|&byte| matches!(byte, b'\r' | b'\n'))?;
        self.offset += length + if rest[length..].starts_with(b"\r\n") { 2 } else { 1 };
        self.number += 1;
        Some(&rest[..length])
    }

    fn section(&mut self, is_main: bool) -> Result<Section, &'static str> {
        // Values stay bytes until they are whole, because a fold can fall inside a character.
        let (start, mut attributes) = (self.offset, Vec::<(&[u8], Vec<u8>)>::new());
        while let Some(line) = self.next() {
            match line {
                [] => break,
                _ if line.len() > MAX_LINE_BYTES => return Err("it is too long: fold it into lines of 72 bytes"),
                [b' ', more @ ..] => {
                    attributes.last_mut().ok_or("it starts with a space, but continues nothing")?.1.extend(more);
                }
                _ => attributes.push(split_attribute(line)?),
            }
            if !is_main && !attributes[0].0.eq_ignore_ascii_case(b"Name") {
                return Err("after an empty line Java expects `Name: ENTRY`; remove the empty line");
            }
        }
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let attributes = attributes.iter().map(|(name, value)| (text(name), text(value))).collect();
        Ok(Section { attributes, range: start..self.offset })
    }
}

impl Manifest {
    /// Parses a manifest, whose lines may end in LF, CRLF or CR and go on in lines that start with a space.
    pub fn parse(text: &[u8]) -> Result<Self, ErrorKind> {
        let mut lines = Lines { text, offset: 0, number: 0 };
        let mut read =
            |is_main| lines.section(is_main).map_err(|problem| ErrorKind::BadManifest { line: lines.number, problem });
        let (main, mut sections) = (read(true)?, Vec::new());
        loop {
            match read(false)? {
                section if section.range.is_empty() => break,
                section if section.attributes.is_empty() => {}
                section => sections.push(section),
            }
        }
        Ok(Self { main, sections, unterminated_line: (lines.offset < text.len()).then_some(lines.number + 1) })
    }

    /// The value of a main attribute. Names ignore case, and the last of two wins.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.main.get(name)
    }

    /// Whether any package may be sealed.
    pub fn mentions_sealing(&self) -> bool {
        self.sections.iter().chain([&self.main]).any(|section| section.get("Sealed").is_some())
    }

    /// Whether all classes of `package` (`acme/db`) must come from this jar.
    pub fn seals(&self, package: &str) -> bool {
        let own = self.sections.iter().filter(|section| section.name().strip_suffix('/') == Some(package));
        let sealed = own.filter_map(|section| section.get("Sealed")).next_back().or(self.get("Sealed"));
        !package.is_empty() && sealed.is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The packages in an OSGi header: `Import-Package` or `Export-Package`.
    pub fn packages(&self, header: &str) -> Vec<Import> {
        let mut packages = Vec::new();
        for clause in split_unquoted(self.get(header).unwrap_or_default(), ',') {
            let parts = || split_unquoted(clause, ';').map(str::trim);
            let value = |key: &str| {
                let (_, value) = parts().filter_map(|part| part.split_once('=')).find(|pair| pair.0.trim() == key)?;
                value.trim().trim_matches(['"', '[', '(']).split(',').next()
            };
            let (version, is_optional) = (value("version"), value("resolution:") == Some("optional"));
            let import = |name: &str| Import { package: name.into(), version: version.map(Into::into), is_optional };
            packages.extend(parts().filter(|part| !part.is_empty() && !part.contains('=')).map(import));
        }
        packages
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

fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    text.split(move |c| {
        is_quoted ^= c == '"';
        c == separator && !is_quoted
    })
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
