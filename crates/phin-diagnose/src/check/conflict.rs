//! A conflict between two artifacts in a build's terms: who asks for which version, which is there, and what to change.

use phin_classpath::compare_versions;

use super::evidence::{Artifacts, Case, Library};
use super::project::Project;
use crate::{Conflict, Evidence, Finding};

/// `None` unless the evidence names a library, and has more to say of it than its jar's name.
pub(super) fn describe(case: &Case, artifacts: &Artifacts<'_>, project: &Project) -> Option<Conflict> {
    let (library, found, found_through) = match case.library.as_ref()? {
        Library::Absent(name) => (name.clone(), None, Vec::new()),
        Library::Present(place) => {
            let artifact = artifacts.at(*place);
            artifact.group.as_ref().or(case.wanted.as_ref())?;
            (artifact.library(), Some(artifact.version.clone()?), artifacts.trail(*place))
        }
    };
    Some(Conflict {
        declared_at: project.line_naming(&library),
        library,
        wanted: case.wanted.clone(),
        wanted_by: artifacts.title(case.asker),
        wanted_through: artifacts.trail(case.asker),
        found,
        found_through,
    })
}

/// Gives the findings of one conflict one fix, which satisfies every jar that asks for the library.
pub(super) fn advise(group: &mut [Finding], project: &Project) {
    let wanted = group.iter().filter_map(|finding| finding.conflict.as_ref()?.wanted.as_ref());
    let highest = wanted.max_by(|a, b| compare_versions(a, b)).cloned();
    for finding in group.iter_mut().filter(|it| it.shadowed.is_empty() && it.evidence <= Evidence::Mismatch) {
        if let Some(fix) = finding.conflict.as_ref().and_then(|conflict| fix(conflict, highest.as_deref(), project)) {
            finding.fix = fix;
        }
    }
}

fn fix(conflict: &Conflict, highest: Option<&str>, project: &Project) -> Option<String> {
    let Conflict { library, wanted_by, .. } = conflict;
    let Some(found) = &conflict.found else {
        let artifact = highest.map_or_else(|| library.clone(), |version| format!("{library}:{version}"));
        return Some(format!("Stop excluding {library}, or add {artifact} as a dependency."));
    };
    let how = match (&conflict.declared_at, project.is_maven()) {
        (None, Some(true)) => " Set the version under <dependencyManagement>.",
        (None, Some(false)) => " Set the version with a dependency constraint.",
        _ => "",
    };
    Some(match highest.filter(|highest| compare_versions(found, highest).is_lt()) {
        Some(highest) => format!("Use {library} {highest} or later.{how}"),
        None => {
            let wanted = conflict.wanted.as_ref()?;
            format!(
                "Replace {wanted_by} with a release that was built for {library} {found}, or go back to {wanted}.{how}"
            )
        }
    })
}
