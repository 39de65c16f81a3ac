//! What a jar says of itself to Maven: its coordinates, and the dependencies in the POM beside or inside it.

mod document;
mod pom;
mod repository;
mod version;

use std::fmt;

pub use pom::{Dependency, Need, Pom, PomReader};
pub use version::compare_versions;

use crate::Source;

/// A Maven artifact, shown as `group:artifact:version`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Coordinates {
    /// The `groupId`.
    pub group: String,
    /// The `artifactId`.
    pub artifact: String,
    /// The `version`.
    pub version: String,
}

impl Source {
    /// The artifact that this is, from the POM beside it or else from `META-INF/maven/**/pom.properties`.
    pub fn coordinates(&self) -> Option<Coordinates> {
        PomReader::default().coordinates(self)
    }

    /// A shaded jar has a `pom.properties` for each library in it. Then the one that the jar is named after counts.
    fn embedded_coordinates(&self) -> Option<Coordinates> {
        let names = self.names_under("META-INF/maven/").ok()?;
        let mut found: Vec<Coordinates> = (names.iter().filter(|name| name.ends_with("/pom.properties")))
            .filter_map(|name| Coordinates::of_properties(&String::from_utf8_lossy(&self.read(name).ok()??)))
            .collect();
        if found.len() > 1 {
            found.retain(|artifact| self.short_name().contains(&artifact.artifact));
        }
        found.into_iter().max_by_key(|artifact| artifact.artifact.len())
    }
}

impl Coordinates {
    /// Reads `group:artifact:version`.
    pub fn parse(text: &str) -> Option<Self> {
        let [group, artifact, version] = text.split(':').collect::<Vec<_>>()[..] else { return None };
        Some(Self { group: group.into(), artifact: artifact.into(), version: version.into() })
    }

    fn of_properties(properties: &str) -> Option<Self> {
        let pairs = || properties.lines().filter_map(|line| line.split_once('='));
        let get = |key| pairs().find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().to_owned());
        Some(Self { group: get("groupId")?, artifact: get("artifactId")?, version: get("version")? })
    }
}

impl fmt::Display for Coordinates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.group, self.artifact, self.version)
    }
}
