//! What the bootstrap loader sees, on any JDK.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::{Error, Jdk, Jimage, Source};

/// JDK 8's boot class path, from `java.home`. Any other jar in `lib` is not on it.
const JDK_8_ENTRIES: [&str; 8] = [
    "lib/resources.jar",
    "lib/rt.jar",
    "lib/sunrsasign.jar",
    "lib/jsse.jar",
    "lib/jce.jar",
    "lib/charsets.jar",
    "lib/jfr.jar",
    "classes",
];

/// What the command line changes about the boot classes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BootOverrides {
    /// `-Xbootclasspath:`, on JDK 8: in place of the JDK's jars.
    pub replace: Option<Vec<PathBuf>>,
    /// `-Xbootclasspath/p:`, on JDK 8: searched first.
    pub prepend: Vec<PathBuf>,
    /// `-Xbootclasspath/a:`: searched last.
    pub append: Vec<PathBuf>,
    /// `--patch-module`: a module, and what is searched before its classes.
    pub patches: Vec<(String, Vec<PathBuf>)>,
}

/// A class that the bootstrap loader found.
#[derive(Debug)]
pub struct BootClass<'boot> {
    /// The class file.
    pub bytes: Cow<'boot, [u8]>,
    /// Where it was.
    pub origin: Origin<'boot>,
}

/// Where a [`BootClass`] was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin<'boot> {
    /// In this module of the runtime image.
    Image(&'boot str),
    /// In this jar or folder.
    Path(&'boot Path),
}

/// A JDK's runtime image or boot jars, with the command line's changes.
#[derive(Debug)]
pub struct BootClassPath {
    image: Option<Jimage>,
    patches: Vec<(String, SearchPath)>,
    /// All of JDK 8's boot class path, or the appended entries of a later release.
    unnamed: SearchPath,
}

impl BootClassPath {
    /// Maps the JDK's image. Jars are opened when first searched.
    pub fn open(jdk: &Jdk, overrides: &BootOverrides) -> Result<Self, Error> {
        let image = jdk.jimage_path().map(Jimage::open).transpose()?;
        let mut entries = Vec::new();
        if image.is_none() {
            let defaults = || JDK_8_ENTRIES.iter().map(|entry| jdk.home().join(entry)).collect();
            entries = [overrides.prepend.clone(), overrides.replace.clone().unwrap_or_else(defaults)].concat();
        }
        entries.extend_from_slice(&overrides.append);
        let patches =
            overrides.patches.iter().map(|(module, paths)| (module.clone(), SearchPath::new(paths))).collect();
        Ok(Self { image, patches, unnamed: SearchPath::new(&entries) })
    }

    /// The runtime image, which JDK 8 does not have.
    pub fn image(&self) -> Option<&Jimage> {
        self.image.as_ref()
    }

    /// The entries that [`find_unnamed`](Self::find_unnamed) searches: JDK 8's `sun.boot.class.path`.
    pub fn unnamed_entries(&self) -> impl Iterator<Item = &Path> {
        self.unnamed.entries().map(|entry| entry.path.as_path())
    }

    /// Adds a jar or folder at the end, as an agent's `Boot-Class-Path` does while the VM runs.
    pub fn append(&self, path: impl Into<PathBuf>) {
        self.unnamed.push(path.into());
    }

    /// The class `name` (`java/lang/Object`) of `module`: from its patches, else from the image.
    pub fn find_in_module(&self, module: &str, name: &[u8]) -> Result<Option<BootClass<'_>>, Error> {
        for (_, patch) in self.patches.iter().filter(|(patched, _)| patched == module) {
            if let Some(class) = patch.find(name)? {
                return Ok(Some(class));
            }
        }
        let Some(class) = self.image().and_then(|image| image.find_class_in(module, name)) else { return Ok(None) };
        Ok(Some(BootClass { bytes: class.read()?, origin: Origin::Image(class.module()) }))
    }

    /// The class `name`, whose package is in no module: from JDK 8's boot jars, or from the appended entries.
    pub fn find_unnamed(&self, name: &[u8]) -> Result<Option<BootClass<'_>>, Error> {
        self.unnamed.find(name)
    }

    /// The class `name`, in the image's module that has its package, or else outside modules. This does not know which
    /// modules belong to other loaders; a caller that does picks one of the two searches itself.
    pub fn find(&self, name: &[u8]) -> Result<Option<BootClass<'_>>, Error> {
        match self.image().and_then(|image| image.module_of_class(name)) {
            Some(module) => self.find_in_module(module, name),
            None => self.find_unnamed(name),
        }
    }
}

/// A list of jars and folders that grows behind a shared reference, so that classes can borrow from it.
#[derive(Debug, Default)]
struct SearchPath(OnceLock<Box<Entry>>);

#[derive(Debug)]
struct Entry {
    path: PathBuf,
    /// `None` once it has failed to open. The bootstrap loader passes over such an entry in silence.
    source: OnceLock<Option<Source>>,
    rest: SearchPath,
}

impl SearchPath {
    fn new(paths: &[PathBuf]) -> Self {
        let link = |rest, path: &PathBuf| Self(OnceLock::from(Entry::new(path.clone(), rest)));
        paths.iter().rfold(Self::default(), link)
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        std::iter::successors(self.0.get(), |entry| entry.rest.0.get()).map(Box::as_ref)
    }

    fn push(&self, path: PathBuf) {
        let mut entry = Entry::new(path, Self::default());
        while let Err(refused) = self.entries().last().map_or(self, |last| &last.rest).0.set(entry) {
            entry = refused;
        }
    }

    fn find(&self, name: &[u8]) -> Result<Option<BootClass<'_>>, Error> {
        let Ok(name) = str::from_utf8(name) else { return Ok(None) };
        for entry in self.entries() {
            if let Some(source) = entry.source.get_or_init(|| Source::open_plain(&entry.path).ok())
                && let Some(bytes) = source.read_class(name)?
            {
                return Ok(Some(BootClass { bytes, origin: Origin::Path(&entry.path) }));
            }
        }
        Ok(None)
    }
}

impl Entry {
    fn new(path: PathBuf, rest: SearchPath) -> Box<Self> {
        Box::new(Self { path, source: OnceLock::new(), rest })
    }
}
