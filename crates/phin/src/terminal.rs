//! What the subcommands share in talking to their user.

use std::ffi::OsString;

/// The text with an escape for each character that could move the cursor, or reorder what a terminal shows.
pub fn inert(text: &str) -> String {
    let is_active = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    text.chars().fold(String::with_capacity(text.len()), |mut all, c| {
        if is_active(c) {
            all.extend(c.escape_unicode())
        } else {
            all.push(c)
        }
        all
    })
}

/// A subcommand's command line as `clap` takes it, with `java`'s spellings of `--class-path` replaced.
pub fn for_clap(command: &str, arguments: &[OsString]) -> impl Iterator<Item = OsString> {
    let spelled = |argument: &OsString| match argument.to_str() {
        Some("-cp" | "-classpath") => "--class-path".into(),
        _ => argument.clone(),
    };
    std::iter::once(command.into()).chain(arguments.iter().map(spelled))
}
