//! The inputs, as the loaders that they imply, each with an index of its classes.

mod catalog;
mod modules;
mod security;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub(super) use catalog::Catalog;
use indexmap::IndexMap;
use modules::Graph;
pub(super) use modules::{Descriptor, define_modules};
use phin_classfile::ClassFile;
use phin_classpath::limits::MAX_ENTRY_BYTES;
use phin_classpath::{
    Application, BootClassPath, BootOverrides, ClassPath, Delegation, Jdk, Packaging, Signatures, Source,
};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use security::Clash;
pub(super) use security::SECURITY_EXCEPTION;

use crate::{CheckError, Options};

/// A jar or folder, in one loader.
pub(super) struct Input {
    pub source: Source,
    /// Its shortest name that no other place has.
    pub label: Arc<str>,
    pub realm: usize,
    /// Whether it is the application's own code, which frameworks may call anywhere: a folder, or a packaged
    /// application's classes.
    pub is_own: bool,
    /// Whether it is on the module path.
    pub is_module: bool,
    /// Read when the classes are listed.
    signatures: Signatures,
}

/// The places that have a class of one name, in one loader.
pub(super) struct Entry {
    pub place: usize,
    pub shadowed: Vec<usize>,
}

/// A loader.
pub(super) struct Realm {
    pub name: String,
    pub parent: usize,
    pub delegation: Delegation,
    pub layout: Packaging,
    pub classes: IndexMap<String, Entry, FxBuildHasher>,
}

/// A class that a loader finds in its own places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EntryId {
    pub realm: usize,
    pub index: usize,
}

/// The realm of jmods that stand in for the JDK's own modules.
pub(super) const BOOT: usize = 0;
/// The realm of JDK 8's extensions, which are not checked.
pub(super) const PLATFORM: usize = 1;
/// The realm of the class path.
pub(super) const APPLICATION: usize = 2;

pub(super) struct Inputs {
    pub boot: BootClassPath,
    pub places: Vec<Input>,
    /// Parents come first.
    pub realms: Vec<Realm>,
    /// What the first input's manifest says: the main class, and the packages that the JDK is to export.
    pub main_class: Option<String>,
    pub exports: Vec<String>,
    pub modules: Graph,
    clashes: FxHashMap<EntryId, Clash>,
    pub unreadable: Vec<String>,
    pub skipped: Vec<String>,
    /// Until then only the jmods that stand in for the JDK's have entries.
    is_listed: bool,
}

impl Inputs {
    /// Opens the places, in time that does not grow with what a folder holds.
    pub(super) fn open(jdk: &Jdk, options: &Options) -> Result<Self, CheckError> {
        let boot =
            BootClassPath::open(jdk, &BootOverrides::default()).map_err(|error| CheckError::Jdk(error.to_string()))?;
        let (places, realms, exports, modules, clashes, unreadable, skipped) = Default::default();
        let mut inputs = Self {
            boot,
            places,
            realms,
            main_class: None,
            exports,
            modules,
            clashes,
            unreadable,
            skipped,
            is_listed: false,
        };
        for (name, parent) in [("'bootstrap'", BOOT), ("'platform'", BOOT), ("'app'", PLATFORM)] {
            inputs.add_realm(name.to_owned(), parent, Delegation::ParentFirst, Packaging::Plain);
        }
        for folder in jdk.extension_dirs().into_iter().filter(|folder| folder.is_dir()) {
            inputs.add_places(ClassPath::parse(folder.join("*"), jdk.feature()), PLATFORM, 0..0);
        }
        let opened: Vec<_> = options.inputs.par_iter().map(|path| open_input(path, jdk.feature())).collect();
        for (position, input) in opened.into_iter().enumerate() {
            match input {
                Ok(application) => inputs.add_application(application, position == 0),
                Err(message) => inputs.unreadable.push(message),
            }
        }
        if let Some(class_path) = &options.class_path {
            let mut class_path = ClassPath::parse(class_path, jdk.feature());
            let passed_over = class_path.errors.extract_if(.., |error| error.is_absent() || error.is_foreign());
            inputs.skipped.extend(passed_over.map(|error| error.to_string()));
            inputs.add_places(class_path, APPLICATION, 0..0);
        }
        inputs.resolve_modules(jdk, options)?;
        inputs.label_places();
        inputs.index_classes(|realm| realm == BOOT);
        Ok(inputs)
    }

    /// Gives every class an entry.
    pub(super) fn listed(mut self) -> Self {
        self.index_classes(|realm| realm != BOOT);
        let on_class_path = self.places.par_iter_mut().filter(|place| place.realm == APPLICATION);
        on_class_path.for_each(|place| place.signatures = Signatures::of(&place.source));
        Self { is_listed: true, clashes: self.find_clashes(), ..self }
    }

    /// Resolves the modules, and puts those of the module path before the class path.
    fn resolve_modules(&mut self, jdk: &Jdk, options: &Options) -> Result<(), CheckError> {
        let Some(image) = self.boot.image() else {
            let has_modules = options.module_path.is_some() || options.main_module.is_some();
            return if has_modules { Err(CheckError::NoModules) } else { Ok(()) };
        };
        let found = options.module_path.as_ref().map(|path| modules::find(path, jdk.feature()));
        let modules::Found { modules, faults, errors } = found.unwrap_or_default();
        for error in errors {
            if error.is_absent() { &mut self.skipped } else { &mut self.unreadable }.push(error.to_string());
        }
        let (sources, on_path): (Vec<_>, Vec<_>) = modules.into_iter().unzip();
        let jmods = self.places.iter().filter_map(|place| Descriptor::of_jmod(&place.source)).collect();
        self.modules = Graph::resolve(image, jmods, on_path, options)?;
        self.modules.faults.extend(faults);
        self.main_class = self.modules.main_class.take().or(self.main_class.take());
        let resolved = sources.into_iter().filter(|source| self.module_in(source).is_some());
        let places: Vec<_> =
            resolved.map(|it| Input { is_module: true, ..Input::new(it, APPLICATION, false) }).collect();
        self.places.splice(0..0, places);
        Ok(())
    }

    /// The resolved module that a source holds.
    pub(super) fn module_in(&self, source: &Source) -> Option<&Descriptor> {
        self.modules.modules.values().find(|module| module.source.as_deref() == Some(source.name()))
    }

    fn add_realm(&mut self, name: String, parent: usize, delegation: Delegation, layout: Packaging) {
        self.realms.push(Realm { name, parent, delegation, layout, classes: IndexMap::default() });
    }

    fn add_application(&mut self, application: Application, is_first: bool) {
        if is_first {
            let manifest = application.class_path.sources.first().and_then(Source::manifest);
            let lists = ["Add-Exports", "Add-Opens"].into_iter().filter_map(|name| manifest?.get(name));
            self.exports = lists.flat_map(str::split_whitespace).map(str::to_owned).collect();
            self.main_class = application.main_class;
        }
        self.add_places(application.class_path, APPLICATION, 0..0);
        let first = self.realms.len();
        for plan in application.loaders {
            let parent = plan.parent.map_or(APPLICATION, |parent| first + parent);
            self.add_realm(format!("'{}'", plan.name), parent, plan.delegation, application.layout);
            self.add_places(plan.class_path, self.realms.len() - 1, plan.own_sources);
        }
    }

    fn add_places(&mut self, class_path: ClassPath, realm: usize, own: Range<usize>) {
        self.unreadable.extend(class_path.errors.iter().map(ToString::to_string));
        for (position, source) in class_path.sources.into_iter().enumerate() {
            let is_jdk_module = |name: String| {
                self.boot.image().is_some_and(|image| image.find_class_in(&name, "module-info").is_some())
            };
            let realm =
                if Descriptor::of_jmod(&source).is_some_and(|it| is_jdk_module(it.name)) { BOOT } else { realm };
            self.places.push(Input::new(source, realm, own.contains(&position)));
        }
    }

    /// Drops a file that a loader has twice, and shortens the labels of archives whose file name is unique.
    fn label_places(&mut self) {
        let mut seen = FxHashSet::default();
        self.places.retain(|place| {
            place.realm != APPLICATION
                || seen.insert(place.source.path().canonicalize().ok().ok_or(place.label.clone()))
        });
        let mut counts = FxHashMap::<String, usize>::default();
        self.places.iter().for_each(|place| *counts.entry(place.source.short_name().to_owned()).or_default() += 1);
        for place in &mut self.places {
            let short = place.source.short_name();
            if counts[short] == 1 && !place.source.is_folder() && short.contains('.') {
                place.label = short.into();
            }
        }
    }

    fn index_classes(&mut self, in_realm: fn(usize) -> bool) {
        let places: Vec<_> = (0..self.places.len()).filter(|&place| in_realm(self.places[place].realm)).collect();
        let listings: Vec<_> =
            places.par_iter().map(|&place| (place, self.places[place].source.class_names())).collect();
        let on_path = self.places.iter().filter(|place| place.is_module).filter_map(|it| self.module_in(&it.source));
        let in_modules: FxHashSet<String> = on_path.flat_map(|module| module.packages.iter().cloned()).collect();
        for (place, names) in listings {
            let Input { realm, is_module, .. } = self.places[place];
            let mut names = names.map_err(|error| self.unreadable.push(error.to_string())).unwrap_or_default();
            if realm == APPLICATION && !is_module && !in_modules.is_empty() {
                // A module's package is looked for in that module alone.
                names.retain(|name| name.rsplit_once('/').is_none_or(|(package, _)| !in_modules.contains(package)));
            }
            let classes = &mut self.realms[realm].classes;
            for name in names {
                classes
                    .entry(name)
                    .and_modify(|entry| entry.shadowed.push(place))
                    .or_insert(Entry { place, shadowed: Vec::new() });
            }
        }
    }

    /// The realms whose classes are checked.
    pub(super) fn checked_realms(&self) -> impl DoubleEndedIterator<Item = usize> + Clone + use<> {
        (0..self.realms.len()).filter(|&realm| realm != PLATFORM)
    }

    pub(super) fn entries_of(&self, realm: usize) -> impl Iterator<Item = EntryId> + use<> {
        (0..self.realms[realm].classes.len()).map(move |index| EntryId { realm, index })
    }

    pub(super) fn find(&self, realm: usize, name: &str) -> Option<EntryId> {
        self.realms[realm].classes.get_index_of(name).map(|index| EntryId { realm, index })
    }

    /// The class `name` of a realm, or else of its parents.
    pub(super) fn visible(&self, realm: usize, name: &str) -> Option<EntryId> {
        self.lineage(realm).find_map(|realm| self.find(realm, name))
    }

    /// Whether the classes of one place can load those of the `other`.
    pub(super) fn sees(&self, place: usize, other: usize) -> bool {
        self.lineage(self.places[place].realm).any(|realm| realm == self.places[other].realm)
    }

    fn lineage(&self, realm: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(realm), |&realm| (realm > APPLICATION).then(|| self.realms[realm].parent))
    }

    /// The first place of a realm with the class `name`, if the classes have not been listed.
    pub(super) fn find_unlisted(&self, realm: usize, name: &str) -> Option<usize> {
        let has_class = |place: &Input| place.realm == realm && !matches!(place.source.read_class(name), Ok(None));
        (!self.is_listed).then(|| self.places.iter().position(has_class)).flatten()
    }

    pub(super) fn name(&self, entry: EntryId) -> &str {
        self.realms[entry.realm].classes.as_slice().get_index(entry.index).map_or("", |(name, _)| name)
    }

    pub(super) fn entry(&self, entry: EntryId) -> &Entry {
        &self.realms[entry.realm].classes[entry.index]
    }

    /// The place whose copy wins.
    pub(super) fn place(&self, entry: EntryId) -> &Input {
        &self.places[self.entry(entry).place]
    }
}

impl Input {
    fn new(source: Source, realm: usize, is_own: bool) -> Self {
        let is_own = is_own || (realm == APPLICATION && source.is_folder() && !is_launcher(&source));
        Self { label: source.name().into(), source, realm, is_own, is_module: false, signatures: Signatures::default() }
    }

    pub(super) fn read_class(&self, name: &str) -> Result<Vec<u8>, String> {
        let bytes = self.source.read_class(name).map_err(|error| error.to_string())?;
        bytes.map(Into::into).ok_or_else(|| format!("{}: {name}.class has disappeared", self.source.name()))
    }
}

/// Whether a folder is an unpacked application, whose own classes are further in.
fn is_launcher(folder: &Source) -> bool {
    ["BOOT-INF", "WEB-INF/classes"].iter().any(|name| folder.path().join(name).is_dir())
}

fn open_input(path: &Path, release: u32) -> Result<Application, String> {
    if path.extension().is_none_or(|extension| extension != "class") || path.is_dir() {
        return Application::open(path, release).map_err(|error| error.to_string());
    }
    let named = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
    if path.metadata().map_err(|error| named(&error))?.len() > MAX_ENTRY_BYTES {
        return Err(named(&format!("it is over the limit of {} MiB", MAX_ENTRY_BYTES >> 20)));
    }
    let bytes = std::fs::read(path).map_err(|error| named(&error))?;
    let name = ClassFile::parse(&bytes).map_err(|error| named(&error))?.name().to_string();
    let mut class_path = ClassPath::default();
    class_path.push(Source::of_class(path, &name, bytes));
    Ok(Application { layout: Packaging::Plain, class_path, loaders: Vec::new(), main_class: None })
}
