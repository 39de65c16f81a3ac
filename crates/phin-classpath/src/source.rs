//! One place that classes come from: a folder, a jar, a jmod, or a part of a larger archive.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use crate::archive::Archive;
use crate::error::within_limit;
use crate::limits::MAX_ENTRY_BYTES;
use crate::manifest::MANIFEST_NAME;
use crate::{Error, ErrorKind, Manifest};

const JMOD_MAGIC: &[u8] = b"JM\x01\x00";
const VERSIONS: &str = "META-INF/versions/";
/// Folders whose class files are not this source's own classes.
const RESERVED_FOLDERS: [&str; 3] = ["META-INF/", "WEB-INF/", "BOOT-INF/"];

/// One entry of a class path, as a given Java release sees it.
#[derive(Debug)]
pub struct Source {
    name: String,
    path: PathBuf,
    store: Store,
    manifest: Option<Manifest>,
    /// The folders of a multi-release jar that apply, newest first.
    versions: Vec<String>,
}

#[derive(Debug)]
enum Store {
    Folder,
    Archive { archive: Arc<Archive>, prefix: String },
    Single { name: String, bytes: Vec<u8> },
}

impl Source {
    /// Opens a folder, jar or jmod. `release` (8, 17...) selects among the variants in a multi-release jar.
    pub fn open(path: impl Into<PathBuf>, release: u32) -> Result<Self, Error> {
        Self::open_plain(path)?.with_manifest(release)
    }

    /// Checks, in constant time, that the file at `path` ends as a zip archive does, and says why if it does not.
    pub fn probe(path: impl AsRef<Path>) -> Result<(), Error> {
        Archive::probe(path.as_ref()).map_err(|kind| Error::new(path.as_ref().display(), kind))
    }

    /// Opens a folder or jar as the bootstrap loader does, with no regard for its manifest.
    pub(crate) fn open_plain(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        let name = path.display().to_string();
        let store = if path.is_dir() {
            Store::Folder
        } else {
            let archive = Archive::open(&path).map_err(|kind| Error::new(&name, kind))?;
            let prefix = if archive.starts_with(JMOD_MAGIC) { "classes/" } else { "" };
            Store::Archive { archive: Arc::new(archive), prefix: prefix.into() }
        };
        Ok(Self::new(name, path, store))
    }

    /// A source for a lone class file, whose `bytes` the caller has read from `path` and found to be `class_name`.
    pub fn of_class(path: impl Into<PathBuf>, class_name: &str, bytes: Vec<u8>) -> Self {
        let path = path.into();
        Self::new(path.display().to_string(), path, Store::Single { name: format!("{class_name}.class"), bytes })
    }

    fn new(name: String, path: PathBuf, store: Store) -> Self {
        Self { name, path, store, manifest: None, versions: Vec::new() }
    }

    /// Where it is, for messages: `lib/a.jar`, or `shop.war!/WEB-INF/lib/a.jar`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The last part of [`name`](Self::name), such as `a.jar`.
    pub fn short_name(&self) -> &str {
        self.name.rsplit(std::path::is_separator).find(|part| !part.is_empty()).unwrap_or(&self.name)
    }

    /// The file or folder on disk: the outermost archive, for a nested one.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file on disk that this is, unless it is a folder or lies inside another archive.
    pub fn own_file(&self) -> Option<&Path> {
        (!self.is_folder() && Path::new(&self.name) == self.path).then_some(&self.path)
    }

    /// Whether this is a folder on disk.
    pub fn is_folder(&self) -> bool {
        matches!(self.store, Store::Folder)
    }

    /// Whether this is a jmod.
    pub fn is_jmod(&self) -> bool {
        matches!(&self.store, Store::Archive { archive, .. } if archive.starts_with(JMOD_MAGIC))
    }

    /// The jar's manifest. Java gives the one in a folder no meaning, so a folder has none.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// The class `name` (`java/lang/Object`), or `None` if it is not here.
    pub fn read_class(&self, name: &str) -> Result<Option<Cow<'_, [u8]>>, Error> {
        self.read(&[name, ".class"].concat())
    }

    /// Whether the class `name` is here. Nothing is read.
    pub fn has_class(&self, name: &str) -> bool {
        let name = [name, ".class"].concat();
        match &self.store {
            Store::Folder => self.file(&name).is_some_and(|file| file.is_file()),
            Store::Archive { archive, prefix } => archive.contains(&[prefix, &*self.stored_name(&name)].concat()),
            Store::Single { name: only, .. } => *only == name,
        }
    }

    /// The resource `name` (`META-INF/services/acme.Plugin`), or `None` if it is not here.
    pub fn read(&self, name: &str) -> Result<Option<Cow<'_, [u8]>>, Error> {
        let contents = match &self.store {
            Store::Folder => self.file(name).map_or(Ok(None), |file| read_file(&file)),
            Store::Archive { archive, prefix } if prefix.is_empty() => archive.read(&self.stored_name(name)),
            Store::Archive { archive, prefix } => archive.read(&[prefix, name].concat()),
            Store::Single { name: only, bytes } => Ok((name == only).then_some(Cow::Borrowed(&bytes[..]))),
        };
        contents.map_err(|kind| Error::new(&self.name, kind).in_entry(name))
    }

    /// The entry that serves `name`: one under `META-INF/versions` if a multi-release jar overrides it.
    pub fn stored_name<'name>(&self, name: &'name str) -> Cow<'name, str> {
        let Store::Archive { archive, .. } = &self.store else { return name.into() };
        let mut variants =
            self.versions.iter().filter(|_| !name.starts_with("META-INF/")).map(|at| [at, name].concat());
        variants.find(|variant| archive.contains(variant)).map_or(name.into(), Cow::Owned)
    }

    /// The names (`acme/App`) of the classes that a loader can find here, each once. `module-info` is not a class.
    pub fn class_names(&self) -> Result<Vec<String>, Error> {
        let mut names = self.names_under("")?;
        if !self.versions.is_empty() {
            let variant = |name: &String| self.versions.iter().find_map(|at| name.strip_prefix(at)).map(str::to_owned);
            let variants: Vec<String> = names.iter().filter_map(variant).collect();
            let mut seen = HashSet::new();
            names.extend(variants);
            names.retain(|name| seen.insert(name.clone()));
        }
        names.retain(|name| name.ends_with(".class") && name != "module-info.class");
        names.retain(|name| !RESERVED_FOLDERS.iter().any(|folder| name.starts_with(folder)));
        names.iter_mut().for_each(|name| name.truncate(name.len() - ".class".len()));
        Ok(names)
    }

    /// The full names of the files below `folder` (`META-INF/services/`, or `""` for all), in a stable order.
    pub fn names_under(&self, folder: &str) -> Result<Vec<String>, Error> {
        let select = |name: &str| name.starts_with(folder).then(|| name.to_owned());
        match &self.store {
            Store::Folder => walk(&self.path, folder).map_err(|cause| Error::new(&self.name, cause)),
            Store::Archive { archive, prefix } => {
                Ok(archive.names().filter_map(|name| select(name.strip_prefix(prefix)?)).collect())
            }
            Store::Single { name, .. } => Ok(select(name).into_iter().collect()),
        }
    }

    /// Whether there is any file below `folder`.
    pub(crate) fn has_folder(&self, folder: &str) -> bool {
        match self.store {
            Store::Folder => self.path.join(folder).is_dir(),
            _ => self.names_under(folder).is_ok_and(|names| !names.is_empty()),
        }
    }

    /// The folder `name` (`WEB-INF/classes/`) as a source of its own.
    pub(crate) fn subfolder(&self, name: &str) -> Self {
        match &self.store {
            Store::Archive { archive, prefix } => {
                let store = Store::Archive { archive: Arc::clone(archive), prefix: [prefix, name].concat() };
                Self::new(self.inner_name(name), self.path.clone(), store)
            }
            _ => Self::new(self.inner_name(name), self.path.join(name), Store::Folder),
        }
    }

    /// Opens the archive `name` (`WEB-INF/lib/a.jar`) inside this source.
    pub fn open_nested(&self, name: &str, release: u32) -> Result<Self, Error> {
        let fail = |kind| Error::new(&self.name, kind).in_entry(name);
        let Store::Archive { archive, prefix } = &self.store else {
            return Self::open(self.file(name).ok_or_else(|| fail(io::Error::from(NotFound).into()))?, release);
        };
        let archive = Arc::new(archive.nested(&[prefix, name].concat()).map_err(fail)?);
        let store = Store::Archive { archive, prefix: String::new() };
        Self::new(self.inner_name(name), self.path.clone(), store).with_manifest(release)
    }

    /// Gives back the resident memory that reading has cost. The source stays usable.
    pub fn evict(&self) {
        if let Store::Archive { archive, .. } = &self.store {
            archive.evict();
        }
    }

    fn inner_name(&self, name: &str) -> String {
        let separator = if self.is_folder() { "/" } else { "!/" };
        [self.name.trim_end_matches('/'), separator, name.trim_end_matches('/')].concat()
    }

    /// The file for `name` in a folder. Names come from class files, so one that would leave the folder has none.
    fn file(&self, name: &str) -> Option<PathBuf> {
        Path::new(name).components().all(|part| matches!(part, Component::Normal(_))).then(|| self.path.join(name))
    }

    /// Reads the manifest, whose name Java matches in any case.
    pub(crate) fn read_manifest(&self) -> Result<Option<Manifest>, Error> {
        let name = match &self.store {
            Store::Archive { archive, .. } => archive.names().find(|name| name.eq_ignore_ascii_case(MANIFEST_NAME)),
            _ => Some(MANIFEST_NAME),
        };
        let Some(text) = name.map(|name| self.read(name)).transpose()?.flatten() else { return Ok(None) };
        Manifest::parse(&text).map(Some).map_err(|kind| Error::new(&self.name, kind).in_entry(MANIFEST_NAME))
    }

    fn with_manifest(mut self, release: u32) -> Result<Self, Error> {
        let Store::Archive { archive, .. } = &self.store else { return Ok(self) };
        self.manifest = self.read_manifest()?;
        if release >= 9 && self.manifest.as_ref().is_some_and(Manifest::is_multi_release) {
            let version_of = |name: &str| name.strip_prefix(VERSIONS)?.split_once('/')?.0.parse().ok();
            let present: BTreeSet<u32> = archive.names().filter_map(version_of).collect();
            self.versions = present.range(8..=release).rev().map(|version| format!("{VERSIONS}{version}/")).collect();
        }
        Ok(self)
    }
}

fn read_file(file: &Path) -> Result<Option<Cow<'static, [u8]>>, ErrorKind> {
    match fs::metadata(file) {
        Ok(metadata) if metadata.is_file() => {
            within_limit(metadata.len(), MAX_ENTRY_BYTES)?;
            Ok(Some(fs::read(file)?.into()))
        }
        Err(cause) if !matches!(cause.kind(), NotFound | NotADirectory | InvalidFilename | InvalidInput) => {
            Err(cause.into())
        }
        _ => Ok(None),
    }
}

/// The files below `root/folder`, named from `root`. Links that dangle or loop lead to no file.
fn walk(root: &Path, folder: &str) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in walkdir::WalkDir::new(root.join(folder)).follow_links(true).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let name = entry.path().strip_prefix(root).ok().and_then(Path::to_str);
                names.extend(name.map(|name| name.replace(std::path::MAIN_SEPARATOR, "/")));
            }
            Err(cause) if cause.io_error().is_some_and(|cause| cause.kind() != NotFound) => return Err(cause.into()),
            _ => {}
        }
    }
    Ok(names)
}
