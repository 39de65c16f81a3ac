//! The VM's own messages. A standard stream that is closed or full must not end the program, as `println!` would.

use std::fmt::Arguments;
use std::io::{self, Write};

use crate::options::Stream;

impl Stream {
    /// Writes `text` in one piece, if the stream takes it.
    pub fn print(self, text: Arguments<'_>) {
        let text = text.to_string();
        _ = match self {
            Self::Stdout => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
            Self::Stderr => io::stderr().write_all(text.as_bytes()),
        };
    }
}

/// Tells the user of something that will not go as they have asked.
pub fn warn(text: Arguments<'_>) {
    Stream::Stderr.print(format_args!("phin: warning: {text}\n"));
}
