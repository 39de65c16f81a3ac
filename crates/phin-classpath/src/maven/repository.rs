//! Where POMs lie on disk: in Maven's local repository, or in Gradle's cache.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Coordinates;

/// The folder that a jar was downloaded into, which has the POMs of its parents and dependencies too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Repository {
    /// `group/in/folders/artifact/version/artifact-version.pom`
    Maven(PathBuf),
    /// `group/artifact/version/checksum/artifact-version.pom`
    Gradle(PathBuf),
}

impl Repository {
    /// The repository in which `pom` describes `artifact`.
    pub(super) fn around(pom: &Path, artifact: &Coordinates) -> Option<Self> {
        let maven = pom.ancestors().nth(3 + artifact.group.split('.').count()).map(|root| Self::Maven(root.into()));
        let gradle = pom.ancestors().nth(5).map(|root| Self::Gradle(root.into()));
        maven.into_iter().chain(gradle).find(|repository| repository.pom_of(artifact).as_deref() == Some(pom))
    }

    pub(super) fn pom_of(&self, Coordinates { group, artifact, version }: &Coordinates) -> Option<PathBuf> {
        // The names come from a POM, and must not lead out of the repository.
        let is_name = |name: &&String| Path::new(name).components().eq([Component::Normal(name.as_ref())]);
        if ![group, artifact, version].iter().all(is_name) || group.starts_with('.') {
            return None;
        }
        let file = format!("{artifact}-{version}.pom");
        match self {
            Self::Maven(root) => Some(root.join(group.replace('.', "/")).join(artifact).join(version).join(file))
                .filter(|it| it.is_file()),
            Self::Gradle(root) => in_subfolder(&root.join(group).join(artifact).join(version), &file),
        }
    }
}

/// The POM that was downloaded or copied with `jar`.
pub(super) fn pom_beside(jar: &Path) -> Option<PathBuf> {
    let name_in = |version: &Path| {
        let name = format!("{}-{}", version.parent()?.file_name()?.to_str()?, version.file_name()?.to_str()?);
        jar.file_name()?.to_str()?.starts_with(&name).then(|| format!("{name}.pom"))
    };
    let folder = jar.parent()?;
    let mut in_folder = name_in(folder).map(|name| folder.join(name)).into_iter().chain([jar.with_extension("pom")]);
    in_folder.find(|pom| pom.is_file()).or_else(|| in_subfolder(folder.parent()?, &name_in(folder.parent()?)?))
}

fn in_subfolder(folder: &Path, file: &str) -> Option<PathBuf> {
    fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path().join(file)).filter(|path| path.is_file()).min()
}
