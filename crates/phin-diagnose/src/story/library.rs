//! The jars and folders of a running program's loaders, opened only when there is something to explain.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use phin_classfile::{Mutf8Buf, Release};
use phin_classpath::{Application, ClassPath, Jimage, Source};
use phin_linker::error::ClassInfo;
use phin_linker::{Attachments, Class, ClassId};
use phin_loader::Registry;
use rustc_hash::FxHashMap;

use super::LoaderProfile;
use crate::advice::{ClassCopy, Party, Surroundings};
use crate::words::listed;

/// The file that a class's source names: `/lib/a.jar`, or `/shop.jar!/BOOT-INF/lib/a.jar`. Any other source is as it was.
pub fn location(source: &str) -> String {
    let inner = source.strip_prefix("jar:").unwrap_or(source);
    let Some(path) = inner.strip_prefix("file:").or_else(|| inner.strip_prefix("nested:")) else {
        return source.to_owned();
    };
    let path = path.strip_prefix("//").filter(|rest| rest.starts_with('/')).unwrap_or(path);
    let path = percent_encoding::percent_decode_str(path.trim_end_matches(['!', '/'])).decode_utf8_lossy();
    if path.is_empty() { "/".into() } else { path.replace("/!", "!/") }
}

/// A jar or folder of one loader.
pub(super) struct LibrarySource {
    /// As the provenance of its classes has it.
    pub url: Arc<str>,
    pub source: Rc<Source>,
}

impl LibrarySource {
    pub fn has(&self, class: &str) -> bool {
        self.source.has_class(class)
    }
}

/// All that the loaders can see. No class may be unloaded while it is in use.
pub struct Library<'a, A: Attachments> {
    registry: &'a Registry<A>,
    image: Option<&'a Jimage>,
    classes: FxHashMap<ClassId, Class<A>>,
    /// The loaders that are alive.
    pub(super) loaders: Vec<Arc<LoaderProfile>>,
    /// The sources that a file or folder brings with it, itself first.
    opened: RefCell<FxHashMap<String, Rc<[Rc<Source>]>>>,
    shelves: RefCell<FxHashMap<u32, Rc<[LibrarySource]>>>,
}

/// What two names of one place have in common.
fn identity(location: &str) -> String {
    let (outer, inner) = location.split_once("!/").unwrap_or((location, ""));
    let real = std::fs::canonicalize(outer).map_or_else(|_| outer.to_owned(), |real| real.display().to_string());
    if inner.is_empty() { real } else { format!("{real}!/{inner}") }
}

impl<'a, A: Attachments> Library<'a, A> {
    /// `loaders` are those that are alive.
    pub fn new(registry: &'a Registry<A>, image: Option<&'a Jimage>, loaders: Vec<Arc<LoaderProfile>>) -> Self {
        let classes = registry.classes().into_iter().map(|class| (class.id(), class)).collect();
        Self { registry, image, classes, loaders, opened: RefCell::default(), shelves: RefCell::default() }
    }

    /// The name of the loader that has defined this class.
    pub(super) fn loader_of(&self, party: &Party) -> Option<String> {
        let name = Mutf8Buf::from(party.internal_name().as_str());
        let defined = self.registry.loaders().into_iter().filter_map(|loader| loader.find_loaded(name.as_mutf8()));
        let mut same = defined.filter(|class| class.provenance().source == party.source);
        same.next().map(|class| class.loader().name().to_owned())
    }

    /// A source other than `besides` from which a class of `package` has been loaded.
    pub(super) fn source_of_loaded_package(&self, package: &str, besides: &str) -> Option<Arc<str>> {
        let in_package = self.classes.values().map(|&class| Party::of(class)).filter(|it| it.package() == package);
        in_package.filter_map(|class| class.source).filter(|source| **source != *besides).min()
    }

    /// Whether the class `name` can have come from `source`. A generated class takes on the source of the class that
    /// it is made for, with its protection domain.
    pub(super) fn may_hold(&self, source: &str, name: &str) -> bool {
        let is_file = ["file:", "jar:", "nested:"].iter().any(|scheme| source.starts_with(scheme));
        let opened = is_file.then(|| self.open(&location(source)));
        opened.as_deref().and_then(<[_]>::first).is_none_or(|source| source.has_class(&name.replace('.', "/")))
    }

    /// What cannot be opened has no classes, as for Java.
    fn open(&self, location: &str) -> Rc<[Rc<Source>]> {
        let release = self.registry.config().release.0.into();
        let mut opened = self.opened.borrow_mut();
        let Some((outer, _)) = location.split_once("!/") else {
            let open = || ClassPath::open([location], release).sources.into_iter().map(Rc::new).collect();
            return opened.entry(location.to_owned()).or_insert_with(open).clone();
        };
        let parts = opened.entry(format!("{outer}!/")).or_insert_with(|| {
            let plans = Application::open(outer, release).into_iter().flat_map(|application| application.loaders);
            plans.flat_map(|plan| plan.class_path.sources).map(Rc::new).collect()
        });
        parts.iter().filter(|part| part.name() == location).cloned().collect()
    }

    /// The loader's own places, in search order.
    pub(super) fn shelf(&self, loader: &LoaderProfile) -> Rc<[LibrarySource]> {
        let mut shelves = self.shelves.borrow_mut();
        let gather = || {
            let mut places = IndexMap::<String, LibrarySource>::new();
            for url in loader.places.lock().iter() {
                for (position, source) in self.open(&location(url)).iter().enumerate() {
                    let key = identity(source.name());
                    let guess = || LibrarySource { url: format!("file:{key}").into(), source: source.clone() };
                    let place = places.entry(key.clone()).or_insert_with(guess);
                    // The last spelling is that of the classes' provenance.
                    if position == 0 {
                        place.url = url.clone();
                    }
                }
            }
            places.into_values().collect()
        };
        shelves.entry(loader.id).or_insert_with(gather).clone()
    }

    /// What the loader sees, if it asks its parent first.
    pub(super) fn view(&self, loader: &Arc<LoaderProfile>) -> View<'_, 'a, A> {
        let mut shelves: Vec<_> = loader.lineage().map(|loader| (loader.clone(), self.shelf(loader))).collect();
        shelves.reverse();
        View { library: self, shelves }
    }
}

/// The places of a loader and its ancestors.
pub(super) struct View<'l, 'a, A: Attachments> {
    library: &'l Library<'a, A>,
    pub shelves: Vec<(Arc<LoaderProfile>, Rc<[LibrarySource]>)>,
}

impl<A: Attachments> View<'_, '_, A> {
    pub fn places(&self) -> impl Iterator<Item = &LibrarySource> {
        self.shelves.iter().flat_map(|(_, shelf)| shelf.iter())
    }

    /// A line for each loader that has places of the program's, which names the first `most` of them.
    pub fn searched(&self, most: usize) -> Vec<String> {
        let line = |(loader, shelf): &(Arc<LoaderProfile>, Rc<[LibrarySource]>)| {
            let places = listed(shelf.iter().map(|place| location(&place.url)), most);
            (!shelf.is_empty() && !loader.is_of_jdk()).then(|| format!("{places}, loader {}", loader.name))
        };
        self.shelves.iter().filter_map(line).collect()
    }

    /// The text with each URL cut down to its jar's name, or to its path where that name would be ambiguous.
    pub fn shorten<'u>(&self, text: &str, others: impl IntoIterator<Item = &'u Arc<str>>) -> String {
        let mut urls: Vec<Arc<str>> = self.places().map(|place| place.url.clone()).collect();
        urls.extend(others.into_iter().cloned());
        let paths: Vec<String> = urls.iter().map(|url| location(url)).collect();
        let file = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
        let mut mentioned: Vec<_> = urls.iter().zip(&paths).filter(|(url, _)| text.contains(&***url)).collect();
        mentioned.sort_by_key(|(url, _)| std::cmp::Reverse(url.len()));
        mentioned.into_iter().fold(text.to_owned(), |text, (url, path)| {
            let is_clear = path.ends_with(".jar") && paths.iter().all(|it| it == path || file(it) != file(path));
            text.replace(&**url, &if is_clear { file(path) } else { path.clone() })
        })
    }

    /// The classes in the archives. A folder may be a whole home directory, so none is walked.
    fn archived(&self) -> impl Iterator<Item = (String, &LibrarySource)> {
        let archives = self.places().filter(|place| !place.source.is_folder());
        archives.flat_map(|place| place.source.class_names().into_iter().flatten().map(move |name| (name, place)))
    }
}

impl<A: Attachments> Surroundings<A> for View<'_, '_, A> {
    fn release(&self) -> Release {
        self.library.registry.config().release
    }

    /// JDK 8 has no image, and its classes' sources are the jars of the boot class path.
    fn is_jdk(&self, source: &str) -> bool {
        let is_from_there = |class: Class<A>| class.provenance().source.as_deref() == Some(source);
        match self.library.image {
            Some(_) => source.starts_with("jrt:"),
            None => self.library.registry.boot().arena().classes().into_iter().any(is_from_there),
        }
    }

    fn class(&self, info: &ClassInfo) -> Option<Class<A>> {
        self.library.classes.get(&info.id?).copied()
    }

    fn copies(&self, name: &str) -> Vec<ClassCopy> {
        let copy = |place: &LibrarySource| {
            Some(ClassCopy { source: place.url.to_string(), bytes: place.source.read_class(name).ok()??.into() })
        };
        self.places().filter_map(copy).collect()
    }

    fn coordinates(&self, source: &str) -> Option<String> {
        self.places().find(|place| *place.url == *source)?.source.coordinates().map(|it| it.to_string())
    }

    fn namesakes(&self, simple_name: &str) -> Vec<(String, String)> {
        let same = self.archived().filter(|(name, _)| name.rsplit('/').next() == Some(simple_name));
        same.map(|(name, place)| (name, place.url.to_string())).collect()
    }

    fn source_of_package(&self, package: &str) -> Option<String> {
        let is_member = |name: &str| name.rsplit_once('/').map_or("", |(package, _)| package) == package;
        let has_members = |place: &&LibrarySource| match place.source.is_folder() {
            true => (std::fs::read_dir(place.source.path().join(package)).into_iter().flatten().flatten())
                .any(|file| file.path().extension().is_some_and(|extension| extension == "class")),
            false => place.source.class_names().into_iter().flatten().any(|name| is_member(&name)),
        };
        self.places().find(has_members).map(|place| place.url.to_string())
    }

    fn jdk_module_of_package(&self, package: &str) -> Option<(String, bool)> {
        let (module, name) = (self.library.image?.module_of_package(package)?, Mutf8Buf::from(package));
        let mut builtin = self.library.registry.loaders().into_iter().filter(|loader| loader.kind().is_builtin());
        Some((module.to_owned(), builtin.any(|loader| loader.module_of_package(name.as_mutf8()).is_named())))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_source_url_becomes_the_path_that_a_person_would_type() {
        for (url, path) in [
            ("file:/my%20lib/a.jar", "/my lib/a.jar"),
            ("file:///lib/a.jar", "/lib/a.jar"),
            ("file:/classes/", "/classes"),
            ("jar:file:/shop.jar!/BOOT-INF/lib/a.jar!/", "/shop.jar!/BOOT-INF/lib/a.jar"),
            ("jar:nested:/shop.jar/!BOOT-INF/classes/!/", "/shop.jar!/BOOT-INF/classes"),
            ("jrt:/java.base", "jrt:/java.base"),
        ] {
            assert_eq!(super::location(url), path);
        }
    }
}
