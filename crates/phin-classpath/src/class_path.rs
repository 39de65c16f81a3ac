//! A class path in the order that the JDK's application loader searches it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::manifest::MANIFEST_NAME;
use crate::{Error, Source, expand_wildcards};

/// The sources of one loader. What cannot be opened is recorded, and the rest is still there.
#[derive(Debug, Default)]
pub struct ClassPath {
    /// In search order.
    pub sources: Vec<Source>,
    /// Entries that were asked for and are absent or damaged.
    pub errors: Vec<Error>,
    /// What real jars often have and Java passes over in silence, such as an absent `Class-Path` entry.
    pub ignored: Vec<Error>,
    /// The real paths of the files opened so far.
    seen: HashSet<PathBuf>,
}

impl ClassPath {
    /// Opens a class path written as for `java -cp`, for Java `release`.
    pub fn parse(class_path: impl AsRef<OsStr>, release: u32) -> Self {
        Self::open(expand_wildcards(class_path), release)
    }

    /// Opens each of `entries`. An empty one is the working folder.
    pub fn open(entries: impl IntoIterator<Item = impl Into<PathBuf>>, release: u32) -> Self {
        let mut class_path = Self::default();
        entries.into_iter().for_each(|entry| class_path.add(entry, release));
        class_path
    }

    /// Appends a folder or jar, and after it, depth first, what its manifest's `Class-Path` names.
    pub fn add(&mut self, entry: impl Into<PathBuf>, release: u32) {
        let entry = Some(entry.into()).filter(|entry| !entry.as_os_str().is_empty()).unwrap_or_else(|| ".".into());
        match entry.canonicalize() {
            Ok(real) if self.seen.contains(&real) => {}
            _ => match Source::open(entry, release) {
                Ok(source) => self.add_source(source, release),
                Err(error) => self.errors.push(error),
            },
        }
    }

    /// As [`add`](Self::add), for a file that is already open.
    pub(crate) fn add_source(&mut self, source: Source, release: u32) {
        let real = source.path().canonicalize().unwrap_or_else(|_| source.path().into());
        self.seen.insert(real.clone());
        let mut pending = references(&source, &real);
        self.push(source);
        while let Some(reference) = pending.pop() {
            if !self.seen.insert(reference.path.canonicalize().unwrap_or_else(|_| reference.path.clone())) {
                continue;
            }
            match reference.open(release) {
                Ok(source) => {
                    pending.extend(references(&source, &reference.path));
                    self.push(source);
                }
                Err(error) if error.is_absent() => self.ignored.push(error),
                Err(error) => self.errors.push(error),
            }
        }
    }

    /// Appends one source, and nothing that it refers to.
    pub fn push(&mut self, source: Source) {
        let ignored = source.manifest().and_then(|manifest| manifest.ignored());
        self.ignored.extend(ignored.map(|kind| Error::new(source.name(), kind).in_entry(MANIFEST_NAME)));
        self.sources.push(source);
    }

    /// The first copy of the class `name` (`acme/App`), and its source. This asks each source in turn; to look up
    /// many classes, index [`Source::class_names`].
    #[allow(clippy::type_complexity)]
    pub fn find_class(&self, name: &str) -> Result<Option<(&Source, Cow<'_, [u8]>)>, Error> {
        let read = |source| Source::read_class(source, name).map(|bytes| Some((source, bytes?))).transpose();
        self.sources.iter().find_map(read).transpose()
    }
}

/// One URL of a manifest's `Class-Path`.
struct Reference {
    path: PathBuf,
    /// A URL is a folder if it ends in `/`, and otherwise a jar, whatever is on disk.
    is_folder: bool,
}

impl Reference {
    /// `None` for a URL of a scheme other than `file`, which Java does not follow.
    fn resolve(url: &str, jar: &Path) -> Option<Self> {
        let path = match url.split_once(':') {
            Some((scheme, path)) if scheme.eq_ignore_ascii_case("file") => path,
            Some((scheme, _)) if !scheme.contains('/') => return None,
            _ => url,
        };
        let path = path.split('#').next()?;
        let path = path.strip_prefix("//localhost").filter(|rest| rest.starts_with('/')).unwrap_or(path);
        let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        let is_folder = matches!(path.rsplit('/').next(), Some("" | "." | ".."));
        // In a URL `..` cancels the name before it, whether or not there is such a folder.
        let mut resolved = jar.parent()?.to_owned();
        for part in Path::new(&*path).components() {
            match part {
                Component::ParentDir => _ = resolved.pop(),
                _ => resolved.push(part),
            }
        }
        Some(Self { path: resolved, is_folder })
    }

    fn open(&self, release: u32) -> Result<Source, Error> {
        if self.path.exists() && self.path.is_dir() != self.is_folder {
            let cause =
                io::Error::new(io::ErrorKind::NotFound, "in Class-Path a final `/` marks a folder, and only that");
            return Err(Error::new(self.path.display(), cause));
        }
        Source::open(&self.path, release)
    }
}

/// What the `Class-Path` of `source`, found at `location`, names: last first, as a stack wants it.
fn references(source: &Source, location: &Path) -> Vec<Reference> {
    let urls = source.manifest().into_iter().flat_map(|manifest| manifest.class_path());
    urls.rev().filter_map(|url| Reference::resolve(url, location)).collect()
}
