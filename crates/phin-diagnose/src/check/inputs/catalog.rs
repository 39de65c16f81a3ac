//! The inputs as the surroundings of an error.

use std::sync::OnceLock;

use phin_classfile::{Mutf8Buf, Release};
use phin_linker::error::ClassInfo;
use phin_linker::{Attachments, Class, ClassId};
use rustc_hash::FxHashMap;

use super::{EntryId, Inputs, Place};
use crate::advice::{ClassCopy, Surroundings};
use crate::check::world::World;

pub(in crate::check) struct Catalog<'a, A: Attachments> {
    world: &'a World<'a, A>,
    inputs: &'a Inputs,
    classes: FxHashMap<ClassId, Class<A>>,
    places: FxHashMap<&'a str, &'a Place>,
    names: OnceLock<Names<'a>>,
}

#[derive(Default)]
struct Names<'a> {
    by_simple_name: FxHashMap<&'a str, Vec<EntryId>>,
    first_in_package: FxHashMap<&'a str, EntryId>,
}

impl<'a, A: Attachments> Catalog<'a, A> {
    /// `inputs` are those of `world`, listed.
    pub(in crate::check) fn new(world: &'a World<'a, A>, inputs: &'a Inputs) -> Self {
        let classes = world.registry.classes().into_iter().map(|class| (class.id(), class)).collect();
        let places = inputs.places.iter().map(|place| (&*place.label, place)).collect();
        Self { world, inputs, classes, places, names: OnceLock::new() }
    }

    fn names(&self) -> &Names<'a> {
        self.names.get_or_init(|| {
            let (inputs, mut names) = (self.inputs, Names::default());
            for entry in inputs.checked_realms().flat_map(|realm| inputs.entries_of(realm)) {
                let name = inputs.name(entry);
                let (package, simple_name) = name.rsplit_once('/').unwrap_or(("", name));
                names.by_simple_name.entry(simple_name).or_default().push(entry);
                names.first_in_package.entry(package).or_insert(entry);
            }
            names
        })
    }
}

impl<A: Attachments> Surroundings<A> for Catalog<'_, A> {
    fn release(&self) -> Release {
        self.world.registry.config().release
    }

    fn class(&self, info: &ClassInfo) -> Option<Class<A>> {
        self.classes.get(&info.id?).copied()
    }

    fn copies(&self, name: &str) -> Vec<ClassCopy> {
        let inputs = self.inputs;
        let entries =
            inputs.checked_realms().filter_map(|realm| inputs.find(realm, name)).map(|entry| inputs.entry(entry));
        let places = entries
            .flat_map(|entry| std::iter::once(&entry.place).chain(&entry.shadowed))
            .map(|&place| &inputs.places[place]);
        places
            .filter_map(|place| {
                Some(ClassCopy { source: place.label.to_string(), bytes: place.read_class(name).ok()? })
            })
            .collect()
    }

    fn coordinates(&self, source: &str) -> Option<String> {
        self.places.get(source)?.coordinates()
    }

    fn namesakes(&self, simple_name: &str) -> Vec<(String, String)> {
        let (inputs, entries) = (self.inputs, self.names().by_simple_name.get(simple_name).into_iter().flatten());
        entries.map(|&entry| (inputs.name(entry).to_owned(), inputs.place(entry).label.to_string())).collect()
    }

    fn source_of_package(&self, package: &str) -> Option<String> {
        self.names().first_in_package.get(package).map(|&entry| self.inputs.place(entry).label.to_string())
    }

    fn jdk_module_of_package(&self, package: &str) -> Option<(String, bool)> {
        let module = self.inputs.boot.image()?.module_of_package(package)?;
        let is_resolved = self.world.registry.boot().module_of_package(Mutf8Buf::from(package).as_mutf8()).is_named();
        Some((module.to_owned(), is_resolved))
    }
}
