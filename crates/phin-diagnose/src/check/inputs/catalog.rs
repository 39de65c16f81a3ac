//! The inputs as the surroundings of an error.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::OnceLock;

use phin_classfile::{Mutf8Buf, Release};
use phin_linker::error::ClassInfo;
use phin_linker::{Attachments, Class, ClassId};
use rustc_hash::FxHashMap;

use super::{EntryId, Inputs};
use crate::advice::{ClassCopy, Surroundings};
use crate::check::world::World;

pub(in crate::check) struct Catalog<'a, A: Attachments> {
    world: &'a World<'a, A>,
    inputs: &'a Inputs,
    classes: FxHashMap<ClassId, Class<A>>,
    places: FxHashMap<&'a str, usize>,
    /// By place.
    coordinates: Vec<OnceLock<Option<String>>>,
    names: OnceLock<Names<'a>>,
}

#[derive(Default)]
struct Names<'a> {
    by_simple_name: FxHashMap<&'a str, Vec<EntryId>>,
    /// The places that have the winning copy of a class of each package, in search order.
    packages: BTreeMap<&'a str, Vec<usize>>,
}

impl<'a, A: Attachments> Catalog<'a, A> {
    /// `inputs` are those of `world`, listed.
    pub(in crate::check) fn new(world: &'a World<'a, A>, inputs: &'a Inputs) -> Self {
        let classes = world.registry.classes().into_iter().map(|class| (class.id(), class)).collect();
        let places = inputs.places.iter().map(|place| &*place.label).zip(0..).collect();
        let coordinates = inputs.places.iter().map(|_| OnceLock::new()).collect();
        Self { world, inputs, classes, places, coordinates, names: OnceLock::new() }
    }

    /// The place with that label. The JDK's classes have none.
    pub(in crate::check) fn place_of(&self, source: &str) -> Option<usize> {
        self.places.get(source).copied()
    }

    pub(in crate::check) fn places_of_package(&self, package: &str) -> &[usize] {
        self.names().packages.get(package).map_or(&[], Vec::as_slice)
    }

    /// Whether `package` lies below the package that all of a place's have in common.
    pub(in crate::check) fn is_under_root_of(&self, place: usize, package: &str) -> bool {
        let mut own = self.names().packages.iter().filter(|(_, places)| places.contains(&place)).map(|it| it.0);
        let Some((first, last)) = own.next().map(|first| (first, own.next_back().unwrap_or(first))) else {
            return false;
        };
        let root = first.split('/').zip(last.split('/')).take_while(|(first, last)| first == last);
        root.map(|it| Some(it.0)).zip(package.split('/').map(Some).chain([None])).all(|(ours, theirs)| ours == theirs)
    }

    /// The places that have `package`, or one below it.
    pub(in crate::check) fn places_under(&self, package: &str) -> Vec<usize> {
        let after = self.names().packages.range::<str, _>((Bound::Included(package), Bound::Unbounded));
        let rests = after.map_while(|(name, places)| Some((name.strip_prefix(package)?, places)));
        let below = rests.filter(|(rest, _)| rest.is_empty() || rest.starts_with('/')).flat_map(|(_, places)| places);
        below.copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn names(&self) -> &Names<'a> {
        self.names.get_or_init(|| {
            let (inputs, mut names, mut last) = (self.inputs, Names::default(), None);
            for entry in inputs.checked_realms().flat_map(|realm| inputs.entries_of(realm)) {
                let name = inputs.name(entry);
                let (package, simple_name) = name.rsplit_once('/').unwrap_or(("", name));
                names.by_simple_name.entry(simple_name).or_default().push(entry);
                let place = inputs.entry(entry).place;
                if last.replace((package, place)) != Some((package, place)) {
                    let places = names.packages.entry(package).or_default();
                    places.extend((places.last() != Some(&place)).then_some(place));
                }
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
        let place = self.place_of(source)?;
        self.coordinates[place]
            .get_or_init(|| Some(self.inputs.places[place].source.coordinates()?.to_string()))
            .clone()
    }

    fn namesakes(&self, simple_name: &str) -> Vec<(String, String)> {
        let (inputs, entries) = (self.inputs, self.names().by_simple_name.get(simple_name).into_iter().flatten());
        entries.map(|&entry| (inputs.name(entry).to_owned(), inputs.place(entry).label.to_string())).collect()
    }

    fn source_of_package(&self, package: &str) -> Option<String> {
        self.places_of_package(package).first().map(|&place| self.inputs.places[place].label.to_string())
    }

    fn jdk_module_of_package(&self, package: &str) -> Option<(String, bool)> {
        let module = self.inputs.boot.image()?.module_of_package(package)?;
        let is_resolved = self.world.registry.boot().module_of_package(Mutf8Buf::from(package).as_mutf8()).is_named();
        Some((module.to_owned(), is_resolved))
    }
}
