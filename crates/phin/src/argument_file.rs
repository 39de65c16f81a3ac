//! `@FILE` on the command line, in the syntax of the `java` manual page.

use std::fs::File;
use std::io::Read;
use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// The arguments in the file at `path`, whose bytes `decode` turns into text.
pub fn read(path: &Path, decode: impl FnOnce(&[u8]) -> String) -> Result<Vec<String>, String> {
    let refuse = |cause: String| format!("could not open `{}': {cause}", path.display());
    let mut bytes = Vec::new();
    let contents = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if contents.map_err(|cause| refuse(cause.to_string()))? as u64 > MAX_FILE_BYTES {
        return Err(refuse(format!("an argument file may hold at most {} MiB", MAX_FILE_BYTES >> 20)));
    }
    if bytes.contains(&0) {
        return Err(refuse("it holds NUL bytes, as UTF-16 does: save it as UTF-8".into()));
    }
    Ok(split(decode(&bytes).trim_start_matches('\u{feff}')))
}

fn split(text: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut chars = text.chars().peekable();
    let mut argument: Option<String> = None;
    // How much of `argument` ends in a closing quote. A comment that touches an argument takes the rest with it.
    let mut quoted = None;
    while let Some(c) = chars.next() {
        match c {
            '"' | '\'' => {
                let argument = argument.get_or_insert_default();
                read_quoted(&mut chars, c, argument);
                quoted = Some(argument.len());
            }
            '#' => {
                while chars.next_if(|&c| !is_line_end(c)).is_some() {}
                argument = argument.zip(quoted).map(|(argument, length)| argument[..length].to_owned());
                if argument.is_some() {
                    while chars.next_if(char::is_ascii_whitespace).is_some() {}
                }
            }
            _ if c.is_ascii_whitespace() => {
                arguments.extend(argument.take());
                quoted = None;
            }
            _ => argument.get_or_insert_default().push(c),
        }
    }
    arguments.extend(argument);
    arguments
}

/// Reads up to the closing quote, or to the end of the line if there is none.
fn read_quoted(chars: &mut Peekable<Chars<'_>>, quote: char, argument: &mut String) {
    while let Some(c) = chars.next_if(|&c| !is_line_end(c)).filter(|&c| c != quote) {
        if c != '\\' {
            argument.push(c);
            continue;
        }
        match chars.next() {
            Some('\n' | '\r') => while chars.next_if(char::is_ascii_whitespace).is_some() {},
            Some('n') => argument.push('\n'),
            Some('r') => argument.push('\r'),
            Some('t') => argument.push('\t'),
            Some('f') => argument.push('\x0C'),
            other => argument.extend(other),
        }
    }
}

fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r')
}

#[cfg(test)]
mod tests {
    use super::split;

    /// Each expected value is what `java` makes of the text.
    #[test]
    fn splits_as_java_does() {
        let cases: [(&str, &[&str]); 7] = [
            ("-cp\ta\n# all a comment\nb # the rest\n", &["-cp", "a", "b"]),
            (r#"x"a b"y '"' "" "a#b" c:\dir"#, &["xa by", "\"", "", "a#b", r"c:\dir"]),
            (r#""\q\t\\""#, &["q\t\\"]),
            ("\"a\\\n   b\"", &["ab"]),
            ("\"open\nnext \"end", &["open", "next", "end"]),
            ("a#b\nc", &["c"]),
            ("\"d\"#e\nf", &["df"]),
        ];
        for (text, expected) in cases {
            for ending in ["\n", "\r\n", "\r"] {
                assert_eq!(split(&text.replace('\n', ending)), expected, "{text:?}");
            }
        }
    }
}
