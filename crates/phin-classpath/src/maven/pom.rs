//! A POM's dependencies once its parents, properties and imported BOMs have had their say.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::Coordinates;
use super::document::{Document, Listed};
use super::repository::{Repository, pom_beside};
use crate::Source;
use crate::limits::{MAX_ENTRY_BYTES, MAX_POM_DEPTH, MAX_POM_VALUE_BYTES};

/// How much an artifact needs a dependency when it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The scope `compile` or `runtime`.
    Required,
    /// Optional, or left to the environment by the scope `provided` or `system`.
    Optional,
}

/// A dependency outside the scope `test`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependency {
    /// The `groupId`.
    pub group: String,
    /// The `artifactId`.
    pub artifact: String,
    /// The version, or the lower end of its range. `None` if it is in a POM that is not at hand.
    pub version: Option<String>,
    /// How much it is needed.
    pub need: Need,
    /// Whether the need is certain. It is not if a POM that is not at hand may manage the scope.
    pub is_certain: bool,
    /// The `artifactId` of each of its own dependencies that is left out, or `*`.
    pub exclusions: Vec<String>,
}

/// What an artifact declares.
#[derive(Debug)]
pub struct Pom {
    /// The artifact.
    pub coordinates: Coordinates,
    /// Its own dependencies, then its parents'.
    pub dependencies: Vec<Dependency>,
    /// Its `dependencyManagement`, nearest first: the part that it inherits, then each imported BOM.
    managed: Vec<Arc<Managed>>,
    repository: Option<Repository>,
}

/// By group and artifact. `None` stands for the scope `test`.
type Managed = HashMap<(String, String), Option<Dependency>>;

impl Pom {
    /// The version that the artifact's own build gave to one that it needs indirectly.
    pub fn managed_version(&self, group: &str, artifact: &str) -> Option<&str> {
        self.management(group, artifact)?.as_ref()?.version.as_deref()
    }

    /// Whether it was found in a repository, which has its parents and its dependencies' POMs too.
    pub fn is_in_repository(&self) -> bool {
        self.repository.is_some()
    }

    fn management(&self, group: &str, artifact: &str) -> Option<&Option<Dependency>> {
        let key = (group.to_owned(), artifact.to_owned());
        self.managed.iter().find_map(|managed| managed.get(&key))
    }
}

/// Reads POMs from disk, each once. It downloads nothing.
#[derive(Default)]
pub struct PomReader {
    documents: Cache<Document>,
    poms: Cache<Pom>,
}

impl PomReader {
    /// As [`Source::coordinates`].
    pub fn coordinates(&self, source: &Source) -> Option<Coordinates> {
        let beside = source.own_file().and_then(pom_beside).and_then(|path| self.document(&path));
        let is_plain = |it: &Coordinates| !it.to_string().contains("${");
        beside.map(|document| document.coordinates.clone()).filter(is_plain).or_else(|| source.embedded_coordinates())
    }

    /// The POM beside a jar, or else the one inside it, whose parents are not at hand.
    pub fn of(&self, source: &Source) -> Option<Arc<Pom>> {
        let inside = || {
            let Coordinates { group, artifact, .. } = source.embedded_coordinates()?;
            let bytes = source.read(&format!("META-INF/maven/{group}/{artifact}/pom.xml")).ok()??;
            Some(Arc::new(self.complete(Arc::new(Document::parse(&bytes)?), None, &[])))
        };
        source.own_file().and_then(pom_beside).and_then(|path| self.at(&path, &[])).or_else(inside)
    }

    /// The POM of the very version that `pom` asks for, if the same repository has it.
    pub fn of_dependency(&self, pom: &Pom, dependency: &Dependency) -> Option<Arc<Pom>> {
        self.at(&pom.repository.as_ref()?.pom_of(&dependency.coordinates()?)?, &[])
    }

    fn document(&self, path: &Path) -> Option<Arc<Document>> {
        self.documents.get(path, || {
            fs::metadata(path).ok().filter(|file| file.len() <= MAX_ENTRY_BYTES)?;
            Document::parse(&fs::read(path).ok()?)
        })
    }

    /// `importers` are the POMs that wait for this one, which may import them in turn.
    fn at(&self, path: &Path, importers: &[&Path]) -> Option<Arc<Pom>> {
        if importers.len() > MAX_POM_DEPTH || importers.contains(&path) {
            return None;
        }
        self.poms.get(path, || {
            let document = self.document(path)?;
            let repository = Repository::around(path, &document.coordinates);
            Some(self.complete(document, repository, &[importers, &[path]].concat()))
        })
    }

    fn complete(&self, document: Arc<Document>, repository: Option<Repository>, importers: &[&Path]) -> Pom {
        let locate = |artifact: &Coordinates| repository.as_ref()?.pom_of(artifact);
        let parent_of = |child: &Arc<Document>| self.document(&locate(child.parent.as_ref()?)?);
        let lineage: Vec<_> = std::iter::successors(Some(document), parent_of).take(MAX_POM_DEPTH).collect();
        let mut is_whole = lineage.last().is_some_and(|root| root.parent.is_none());
        let properties = Properties::of(&lineage);

        let (mut inherited, mut imported) = (Managed::new(), Vec::<Arc<Managed>>::new());
        for listed in lineage.iter().flat_map(|document| &document.managed) {
            if listed.scope != "import" {
                inherited.entry(properties.key(listed)).or_insert_with(|| properties.dependency(listed));
                continue;
            }
            let bom = properties.dependency(listed).and_then(|bom| self.at(&locate(&bom.coordinates()?)?, importers));
            is_whole &= bom.is_some();
            for part in bom.iter().flat_map(|bom| &bom.managed) {
                if !imported.iter().any(|known| Arc::ptr_eq(known, part)) {
                    imported.push(part.clone());
                }
            }
        }
        imported.insert(0, Arc::new(inherited));
        let coordinates = lineage[0].coordinates.clone();
        let mut pom = Pom { coordinates, dependencies: Vec::new(), managed: imported, repository };

        let dependency = |listed: &Listed| {
            let mut own = properties.dependency(listed)?;
            match pom.management(&own.group, &own.artifact) {
                Some(Some(managed)) => {
                    own.version = own.version.or_else(|| managed.version.clone().filter(|_| listed.version.is_empty()));
                    own.exclusions.extend_from_slice(&managed.exclusions);
                    if listed.scope.is_empty() && managed.need == Need::Optional {
                        own.need = Need::Optional;
                    }
                }
                Some(None) if listed.scope.is_empty() => return None,
                Some(None) => {}
                None => own.is_certain &= is_whole || !listed.scope.is_empty() || !listed.version.is_empty(),
            }
            Some(own)
        };
        pom.dependencies = lineage.iter().flat_map(|document| &document.dependencies).filter_map(dependency).collect();
        pom
    }
}

impl Dependency {
    fn coordinates(&self) -> Option<Coordinates> {
        Some(Coordinates { group: self.group.clone(), artifact: self.artifact.clone(), version: self.version.clone()? })
    }
}

struct Properties<'a>(HashMap<&'a str, &'a str>);

impl<'a> Properties<'a> {
    fn of(lineage: &'a [Arc<Document>]) -> Self {
        let declared = lineage.iter().rev().flat_map(|document| &document.properties);
        let mut all: HashMap<_, _> = declared.map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let own = &lineage[0].coordinates;
        all.extend(["project.version", "pom.version", "version"].map(|name| (name, own.version.as_str())));
        all.extend(["project.groupId", "pom.groupId"].map(|name| (name, own.group.as_str())));
        all.insert("project.artifactId", &own.artifact);
        if let Some(parent) = &lineage[0].parent {
            all.extend([("project.parent.version", &*parent.version), ("project.parent.groupId", &parent.group)]);
        }
        Self(all)
    }

    /// `text` with each `${name}` replaced, if all are known.
    fn expand(&self, text: &str) -> Option<String> {
        let mut text = text.to_owned();
        for _ in 0..MAX_POM_DEPTH {
            let Some((before, rest)) = text.split_once("${") else { return Some(text) };
            let (name, after) = rest.split_once('}')?;
            text = [before, self.0.get(name).filter(|value| value.len() <= MAX_POM_VALUE_BYTES)?, after].concat();
        }
        None
    }

    fn key(&self, listed: &Listed) -> (String, String) {
        [&listed.group, &listed.artifact].map(|name| self.expand(name).unwrap_or_else(|| name.clone())).into()
    }

    fn dependency(&self, listed: &Listed) -> Option<Dependency> {
        let ((group, artifact), scope) = (self.key(listed), self.expand(&listed.scope));
        let is_optional = self.expand(&listed.optional).is_none_or(|optional| optional == "true");
        let need = match scope.as_deref() {
            Some("test") => return None,
            _ if listed.kind == "test-jar" => return None,
            Some("" | "compile" | "runtime") if !is_optional => Need::Required,
            _ => Need::Optional,
        };
        let lowest = |range: String| range.trim_matches(['[', ']', '(']).split(',').next().map(|it| it.trim().into());
        let version = self.expand(&listed.version).and_then(lowest).filter(|version: &String| !version.is_empty());
        // A dependency of the type `pom` has no jar that could be missed.
        let is_certain = listed.kind != "pom";
        Some(Dependency { group, artifact, version, need, is_certain, exclusions: listed.exclusions.clone() })
    }
}

/// What was made of each file, if anything.
struct Cache<T>(Mutex<HashMap<PathBuf, Option<Arc<T>>>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Cache<T> {
    fn get(&self, path: &Path, make: impl FnOnce() -> Option<T>) -> Option<Arc<T>> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lock().get(path) {
            return known.clone();
        }
        let made = make().map(Arc::new);
        lock().entry(path.into()).or_insert(made).clone()
    }
}
