//! The Maven coordinates that a jar carries.

use std::fmt;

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
    /// The artifact that this is, from `META-INF/maven/**/pom.properties`.
    ///
    /// A shaded jar has one such file for each library in it. Then the one that the jar is named after counts, if any.
    pub fn coordinates(&self) -> Option<Coordinates> {
        let names = self.names_under("META-INF/maven/").ok()?;
        let mut found: Vec<Coordinates> = (names.iter().filter(|name| name.ends_with("/pom.properties")))
            .filter_map(|name| Coordinates::parse(&String::from_utf8_lossy(&self.read(name).ok()??)))
            .collect();
        if found.len() > 1 {
            found.retain(|artifact| self.short_name().starts_with(&artifact.artifact));
        }
        found.into_iter().max_by_key(|artifact| artifact.artifact.len())
    }
}

impl Coordinates {
    fn parse(properties: &str) -> Option<Self> {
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
