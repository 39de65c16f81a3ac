//! Why bytes could not be read.

use std::{fmt, io};

/// A failure to read a file or one entry of it.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    file: String,
    entry: Option<String>,
    kind: ErrorKind,
}

/// The cause of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is not a jimage that this reader understands.
    #[error("corrupt runtime image: {0}")]
    CorruptImage(&'static str),
    /// The file is not a zip archive, or its directory is damaged.
    #[error("not a readable jar: {0}")]
    CorruptArchive(String),
    /// One entry of an archive is damaged.
    #[error("corrupt entry: {0}")]
    CorruptEntry(&'static str),
    /// The manifest breaks the JAR specification.
    #[error("line {line}: {problem}")]
    BadManifest {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// An ear's deployment descriptor is not XML.
    #[error("not well-formed XML: {0}")]
    BadDescriptor(String),
    /// Archives are inside one another past [`MAX_NESTING`](crate::limits::MAX_NESTING).
    #[error("archives are nested more than {} deep", crate::limits::MAX_NESTING)]
    TooDeep,
    /// The contents are past one of the [`limits`](crate::limits).
    #[error("{size} bytes is over the limit of {} MiB", limit >> 20)]
    TooLarge {
        /// The size that the input declares.
        size: u64,
        /// The limit, in bytes.
        limit: u64,
    },
}

impl Error {
    #[cold]
    pub(crate) fn new(file: impl fmt::Display, kind: impl Into<ErrorKind>) -> Self {
        Self(Box::new(Details { file: file.to_string(), entry: None, kind: kind.into() }))
    }

    pub(crate) fn in_entry(mut self, entry: impl Into<String>) -> Self {
        self.0.entry = Some(entry.into());
        self
    }

    /// The file that could not be read.
    pub fn file(&self) -> &str {
        &self.0.file
    }

    /// The entry that could not be read, when the rest of the file may be sound.
    pub fn entry(&self) -> Option<&str> {
        self.0.entry.as_deref()
    }

    /// Whether the file is simply not there, which `java` passes over on a class path.
    pub fn is_absent(&self) -> bool {
        matches!(self.kind(), ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::NotFound)
    }

    /// Whether the file is no jar and is not named as one, such as a POM or a native library that a build tool has put
    /// on a class path. `java` passes over those too.
    pub fn is_foreign(&self) -> bool {
        matches!(self.kind(), ErrorKind::CorruptArchive(_)) && !self.file().to_ascii_lowercase().ends_with(".jar")
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.file())?;
        if let Some(entry) = self.entry() {
            // Entry names come from the input, and may hold terminal escapes.
            write!(f, "{}: ", entry.escape_debug())?;
        }
        self.kind().fmt(f)
    }
}

impl std::error::Error for Error {}

/// Turns a size that the input declares into one that is safe to allocate.
pub(crate) fn within_limit(size: u64, limit: u64) -> Result<usize, ErrorKind> {
    usize::try_from(size).ok().filter(|_| size <= limit).ok_or(ErrorKind::TooLarge { size, limit })
}
