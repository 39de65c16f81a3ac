//! Each jar as a release of a library: its name and version, and what it declares that it needs.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use phin_classfile::RequiresFlags;
use phin_classpath::{Coordinates, Dependency, Import, Need, Pom, PomReader, Source, compare_versions};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Resolved;
use crate::check::inputs::{Descriptor, Inputs};

/// A place, as a build knows it.
pub(in crate::check) struct Artifact {
    /// The `artifactId`, or the file's name without its version.
    pub name: String,
    pub group: Option<String>,
    pub version: Option<String>,
    /// From a direct dependency to this one, if the build has said.
    trail: Option<Vec<String>>,
    declarations: OnceLock<Declarations>,
    wishes: OnceLock<Vec<Wish>>,
}

pub(super) struct Declarations {
    pub pom: Option<Arc<Pom>>,
    pub imports: Vec<Import>,
    /// The modules that its descriptor requires, if it has one.
    pub requires: Option<Vec<(String, Need)>>,
}

/// A dependency that an artifact was built with, directly or through others.
pub(super) struct Wish {
    pub dependency: Dependency,
    pub is_direct: bool,
    /// The place that has that artifact, in any version.
    pub place: Option<usize>,
}

pub(in crate::check) struct Artifacts<'a> {
    pub inputs: &'a Inputs,
    /// By place.
    all: Vec<Artifact>,
    by_name: FxHashMap<String, Vec<usize>>,
    reader: PomReader,
}

impl Artifact {
    fn of(source: &Source, reader: &PomReader, resolved: Option<&Resolved>) -> Self {
        let from_build = resolved.and_then(|it| Coordinates::parse(it.trail.last()?));
        let (name, group, version) = match from_build.or_else(|| reader.coordinates(source)) {
            Some(Coordinates { group, artifact, version }) => (artifact, Some(group), Some(version)),
            None => {
                let stem = source.short_name().trim_end_matches(".jar");
                let is_version = |&(at, _): &(usize, &str)| stem[at + 1..].starts_with(|c: char| c.is_ascii_digit());
                let split = stem.match_indices('-').find(is_version).map(|(at, _)| (&stem[..at], &stem[at + 1..]));
                let declared = || source.manifest()?.get("Implementation-Version");
                (split.map_or(stem, |it| it.0).into(), None, split.map(|it| it.1).or_else(declared).map(Into::into))
            }
        };
        let (declarations, wishes) = Default::default();
        Self { name, group, version, trail: resolved.map(|it| it.trail.clone()), declarations, wishes }
    }

    /// `group:artifact`, as far as that is known.
    pub(in crate::check) fn library(&self) -> String {
        self.group.as_ref().map_or_else(|| self.name.clone(), |group| format!("{group}:{}", self.name))
    }

    /// `group:artifact:version`, if all are known.
    pub(in crate::check) fn coordinates(&self) -> Option<String> {
        Some(format!("{}:{}:{}", self.group.as_ref()?, self.name, self.version.as_ref()?))
    }

    /// Whether it is that artifact. Without a group, a name that Quarkus has prefixed with the group counts too.
    fn is(&self, dependency: &Dependency) -> bool {
        self.group.as_ref().is_none_or(|group| *group == dependency.group)
    }
}

impl<'a> Artifacts<'a> {
    pub(in crate::check) fn new(inputs: &'a Inputs, resolved: &[Resolved]) -> Self {
        let real = |path: &PathBuf| path.canonicalize().ok();
        let resolved: FxHashMap<_, _> = resolved.iter().filter_map(|it| Some((real(&it.file)?, it))).collect();
        let resolved_as = |source: &Source| {
            let file =
                source.own_file().or(source.is_folder().then(|| source.path())).filter(|_| !resolved.is_empty())?;
            resolved.get(&real(&file.into())?).copied()
        };
        let reader = PomReader::default();
        let all: Vec<_> =
            inputs.places.par_iter().map(|it| Artifact::of(&it.source, &reader, resolved_as(&it.source))).collect();
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        all.iter().zip(0..).for_each(|(artifact, place)| by_name.entry(artifact.name.clone()).or_default().push(place));
        Self { inputs, all, by_name, reader }
    }

    pub(in crate::check) fn at(&self, place: usize) -> &Artifact {
        &self.all[place]
    }

    /// Its coordinates, or else its file's name.
    pub(in crate::check) fn title(&self, place: usize) -> String {
        self.all[place].coordinates().unwrap_or_else(|| self.inputs.places[place].label.to_string())
    }

    fn place_of(&self, dependency: &Dependency) -> Option<usize> {
        let names = [dependency.artifact.clone(), format!("{}.{}", dependency.group, dependency.artifact)];
        names
            .iter()
            .filter_map(|name| self.by_name.get(name))
            .flatten()
            .copied()
            .find(|&it| self.all[it].is(dependency))
    }

    pub(super) fn declarations(&self, place: usize) -> &Declarations {
        self.all[place].declarations.get_or_init(|| {
            let source = &self.inputs.places[place].source;
            let need = |flags: RequiresFlags| match flags.contains(RequiresFlags::STATIC_PHASE) {
                true => Need::Optional,
                false => Need::Required,
            };
            let requires = |module: Descriptor| module.requires.into_iter().map(|it| (it.0, need(it.1))).collect();
            Declarations {
                pom: self.reader.of(source),
                imports: source.manifest().map(|manifest| manifest.packages("Import-Package")).unwrap_or_default(),
                requires: Descriptor::declared_in(source).map(requires),
            }
        })
    }

    /// The dependency graph of the place's own build, nearest first, as far as the class path has its artifacts.
    pub(super) fn wishes(&self, place: usize) -> &[Wish] {
        self.all[place].wishes.get_or_init(|| {
            let Some(root) = &self.declarations(place).pom else { return Vec::new() };
            let (mut wishes, mut seen) = (Vec::new(), FxHashSet::default());
            // Each POM comes with the dependency that led to it, and whether it is of the version asked for.
            let mut pending = VecDeque::from([(root.clone(), None::<Dependency>, true)]);
            while let Some((pom, parent, is_as_asked)) = pending.pop_front() {
                for listed in &pom.dependencies {
                    let dependency = match &parent {
                        None => listed.clone(),
                        Some(parent) if listed.need == Need::Optional || excludes(parent, &listed.artifact) => continue,
                        Some(parent) => inherited(root, parent, listed, is_as_asked),
                    };
                    if !seen.insert((dependency.group.clone(), dependency.artifact.clone())) {
                        continue;
                    }
                    let found = self.place_of(&dependency);
                    let next = found.and_then(|found| self.pom_for(&pom, &dependency, found));
                    pending.extend(next.map(|(pom, is_as_asked)| (pom, Some(dependency.clone()), is_as_asked)));
                    wishes.push(Wish { dependency, is_direct: parent.is_none(), place: found });
                }
            }
            wishes
        })
    }

    /// The POM of the version that `asker` asks for, or else of the one `found`, with whether it is the former.
    fn pom_for(&self, asker: &Pom, dependency: &Dependency, found: usize) -> Option<(Arc<Pom>, bool)> {
        let versions = dependency.version.as_ref().zip(self.all[found].version.as_ref());
        let is_same = versions.is_some_and(|(asked, found)| compare_versions(asked, found).is_eq());
        let asked = (!is_same).then(|| self.reader.of_dependency(asker, dependency)).flatten();
        asked.map(|pom| (pom, true)).or_else(|| Some((self.declarations(found).pom.clone()?, is_same)))
    }

    /// Whether a library leaves `artifact` out of what it takes from `place`, and so vouches that it can do without.
    pub(super) fn is_excluded_by_library(&self, place: usize, artifact: &str, is_library: &[bool]) -> bool {
        let leads_to_place = |it: usize| it == place || self.wishes(it).iter().any(|wish| wish.place == Some(place));
        let poms = (0..self.all.len()).filter(|&it| is_library[it]).filter_map(|it| self.declarations(it).pom.as_ref());
        let mut excluding =
            poms.flat_map(|pom| &pom.dependencies).filter(|it| it.need == Need::Required && excludes(it, artifact));
        excluding.any(|dependency| self.place_of(dependency).is_some_and(leads_to_place))
    }

    /// Whether some library was itself built with both of these in the very versions that are on the class path.
    pub(super) fn are_released_together(&self, both: [usize; 2], is_library: &[bool]) -> bool {
        let asks_for = |library: usize, place: usize| {
            let mut wishes = self.wishes(library).iter().filter(|wish| wish.place == Some(place));
            wishes.any(|wish| wish.dependency.version.is_some() && wish.dependency.version == self.all[place].version)
        };
        (0..self.all.len()).filter(|&it| is_library[it]).any(|library| both.iter().all(|&it| asks_for(library, it)))
    }

    /// The artifacts from a direct dependency down to `place`.
    ///
    /// Unless the build has said, each is taken to come from the nearest jar before it that needs it, because build
    /// tools put a dependency after the one that brought it in.
    pub(in crate::check) fn trail(&self, place: usize) -> Vec<String> {
        let needs = |parent: usize, child: usize| {
            let dependencies = self.declarations(parent).pom.iter().flat_map(|pom| &pom.dependencies);
            dependencies.filter(|it| it.need == Need::Required).any(|it| self.place_of(it) == Some(child))
        };
        let parent = |&child: &usize| (0..child).rev().find(|&it| !self.inputs.places[it].is_own && needs(it, child));
        self.all[place].trail.clone().unwrap_or_else(|| {
            let upward: Vec<_> = std::iter::successors(Some(place), parent).collect();
            upward.into_iter().rev().map(|place| self.title(place)).collect()
        })
    }
}

fn excludes(dependency: &Dependency, artifact: &str) -> bool {
    dependency.exclusions.iter().any(|excluded| excluded == artifact || excluded == "*")
}

/// A dependency that `root` has through `parent`, whose POM has `listed` it.
fn inherited(root: &Pom, parent: &Dependency, listed: &Dependency, is_as_asked: bool) -> Dependency {
    let managed = root.managed_version(&listed.group, &listed.artifact).map(str::to_owned);
    Dependency {
        version: managed.or_else(|| listed.version.clone().filter(|_| is_as_asked)),
        need: parent.need,
        is_certain: parent.is_certain && listed.is_certain,
        exclusions: [&parent.exclusions[..], &listed.exclusions].concat(),
        ..listed.clone()
    }
}
