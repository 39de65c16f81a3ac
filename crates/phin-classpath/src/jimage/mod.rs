//! The runtime image (`lib/modules`) of JDK 9 and later.
//!
//! The file is an index, then the resources' contents. It is mapped, and opening it reads the header alone.

mod compression;
mod index;
mod location;
mod string_sharing;

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use crate::{Error, ErrorKind, mapping};
use index::{Index, Sections};
use location::Location;

/// A mapped runtime image. Names are bytes, because the image, like a class file, holds modified UTF-8.
#[derive(Debug)]
pub struct Jimage {
    path: PathBuf,
    map: Mmap,
    sections: Sections,
}

impl Jimage {
    /// Maps the image at `path`.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        let map = mapping::map(&path).map_err(|cause| Error::new(path.display(), cause))?;
        let sections = Sections::read(&map).map_err(|kind| Error::new(path.display(), kind))?;
        Ok(Self { path, map, sections })
    }

    /// The file that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The whole file, for the JDK's own reader (`NativeImageBuffer`).
    pub fn as_bytes(&self) -> &[u8] {
        &self.map
    }

    /// The resource `name` (`java/lang/Object.class`) of `module`.
    pub fn find(&self, module: &str, name: impl AsRef<[u8]>) -> Option<Resource<'_>> {
        self.lookup(&[b"/", module.as_bytes(), b"/", name.as_ref()])
    }

    /// The class `name` (`java/lang/Object`) of `module`.
    pub fn find_class_in(&self, module: &str, name: impl AsRef<[u8]>) -> Option<Resource<'_>> {
        self.lookup(&[b"/", module.as_bytes(), b"/", name.as_ref(), b".class"])
    }

    /// The class `name` (`java/lang/Object`), in whichever module has its package.
    pub fn find_class(&self, name: impl AsRef<[u8]>) -> Option<Resource<'_>> {
        self.find_class_in(self.module_of_class(name.as_ref())?, name)
    }

    /// The module that has the package of the class `name`, whether or not the class exists.
    pub(crate) fn module_of_class(&self, name: &[u8]) -> Option<&str> {
        self.module_of_package(&name[..name.iter().rposition(|&byte| byte == b'/')?])
    }

    /// The module with classes in `package` (`java/lang` or `java.lang`).
    pub fn module_of_package(&self, package: impl AsRef<[u8]>) -> Option<&str> {
        let dotted: Vec<u8> = package.as_ref().iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        // One pair for each module with a folder of that name: whether it holds only subfolders, and the module.
        let pairs = self.lookup(&[b"/packages/", &dotted])?.stored().ok()?;
        let pair = pairs.chunks_exact(8).find(|pair| index::word(pair, 0) == Some(0))?;
        str::from_utf8(self.index().string(index::word(pair, 1)?.into())?).ok()
    }

    /// Every class and other resource of every module, in no particular order.
    pub fn resources(&self) -> impl Iterator<Item = Resource<'_>> {
        let index = self.index();
        (0..index.len())
            .filter_map(move |slot| Some(Resource { image: self, location: index.location(slot)? }))
            // These three hold the folder tree of the `jrt` file system.
            .filter(|resource| !matches!(resource.module(), "" | "modules" | "packages"))
    }

    /// Every class file of every module, `module-info` included, in no particular order.
    pub fn classes(&self) -> impl Iterator<Item = Resource<'_>> {
        self.resources().filter(|resource| resource.location.extension == b"class")
    }

    /// The names of the modules, sorted.
    pub fn modules(&self) -> Vec<String> {
        // A folder of the `jrt` file system holds the offsets of its children's locations.
        let children = self.lookup(&[b"/modules"]).and_then(|folder| folder.stored().ok()).unwrap_or_default();
        let locations = children.chunks_exact(4).filter_map(|child| self.index().location_at(index::word(child, 0)?));
        let mut modules: Vec<String> = locations.map(|location| Resource { image: self, location }.name()).collect();
        modules.sort_unstable();
        modules
    }

    fn index(&self) -> Index<'_> {
        self.sections.index(&self.map)
    }

    fn lookup(&self, name: &[&[u8]]) -> Option<Resource<'_>> {
        Some(Resource { image: self, location: self.index().find(name)? })
    }
}

/// A class file or other resource in a [`Jimage`].
#[derive(Clone, Copy)]
pub struct Resource<'image> {
    image: &'image Jimage,
    location: Location<'image>,
}

impl<'image> Resource<'image> {
    /// The module that it belongs to.
    pub fn module(&self) -> &'image str {
        str::from_utf8(self.location.module).unwrap_or_default()
    }

    /// Its name within the module, such as `java/lang/Object.class`.
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.location.path().concat()).into_owned()
    }

    /// For a class file, the name of the class, such as `java/lang/Object`.
    pub fn class_name(&self) -> Option<String> {
        let [parent, slash, base, _, extension] = self.location.path();
        (extension == b"class").then(|| String::from_utf8_lossy(&[parent, slash, base].concat()).into_owned())
    }

    /// The size of its contents.
    pub fn size(&self) -> u64 {
        self.location.size
    }

    /// Its contents: borrowed from the mapping, unless the image is compressed.
    pub fn read(&self) -> Result<Cow<'image, [u8]>, Error> {
        let contents = self.stored().and_then(|stored| match self.location.compressed_size {
            0 => Ok(Cow::Borrowed(stored)),
            _ => compression::expand(stored, self.image.index()).map(Cow::Owned),
        });
        contents.map_err(|kind| Error::new(self.image.path.display(), kind).in_entry(format!("{self:?}")))
    }

    fn stored(&self) -> Result<&'image [u8], ErrorKind> {
        let Location { offset, compressed_size, size, .. } = self.location;
        let length = if compressed_size == 0 { size } else { compressed_size };
        let contents = self.image.sections.contents(&self.image.map);
        let slice = || contents.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(length).ok()?);
        slice().ok_or(ErrorKind::CorruptImage("the resource lies past the end of the file"))
    }
}

impl fmt::Debug for Resource<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/{}", self.module(), self.name())
    }
}
