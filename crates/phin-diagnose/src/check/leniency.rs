//! Absent classes that are expected, though no handler or probe stands before their use.

use phin_classpath::Layout;
use phin_linker::{Attachments, Fault};
use rustc_hash::FxHashMap;

use super::inputs::Place;
use super::problem::Problem;
use super::program::Program;
use super::reach::Sighting;
use super::world::{World, is_container_api};
use crate::Options;
use crate::advice::{Party, Surroundings};

/// Packages that a platform supplies. Libraries detect the platform in too many ways to follow.
const OTHER_PLATFORMS: [&str; 6] =
    ["android.", "dalvik.", "com.oracle.svm.", "org.graalvm.nativeimage.", "org.jboss.vfs.", "org.osgi."];
/// Packages that share this many segments, such as `org.apache.commons.io`, are taken for one library's.
const LIBRARY_SEGMENTS: usize = 4;

/// Why an error is only a warning, and what to do about it.
pub(super) struct Excuse {
    pub guard: &'static str,
    pub fix: &'static str,
}

const CONTAINER: Excuse = Excuse {
    guard: "the container is expected to provide it",
    fix: "Give the container's jars with -cp, so that the classes that need them are checked too.",
};
const PLATFORM: Excuse = Excuse {
    guard: "libraries use this class only on the platform that supplies it",
    fix: "Nothing, unless the program is meant to run on that platform.",
};
const OPTIONAL: Excuse = Excuse {
    guard: "the library treats the package as optional, and a branch of its own comes first",
    fix: "Add the package's jar if the program uses this feature of the library.",
};

pub(super) struct Leniency<'a> {
    /// The jars without entry points, each with the absent packages that it probes for or declares optional.
    libraries: FxHashMap<&'a str, Vec<String>>,
    /// The packagings whose container has not been given.
    containers: Vec<Layout>,
}

impl<'a> Leniency<'a> {
    /// `is_library` is by place.
    pub(super) fn new<A: Attachments>(
        world: &World<'a, A>,
        program: &Program<A>,
        is_library: &[bool],
        options: &Options,
    ) -> Self {
        let inputs = world.inputs;
        let places = inputs.places.iter().zip(is_library).filter(|(_, is_library)| **is_library);
        let mut libraries: FxHashMap<_, _> =
            places.map(|(place, _)| (&*place.label, optional_imports(place))).collect();
        for (class, name) in &program.examined.facts.absent {
            let packages = program.node(*class).and_then(|node| libraries.get_mut(&*inputs.place(node.entry).label));
            packages
                .into_iter()
                .for_each(|packages| packages.extend(name.rsplit_once('/').map(|it| it.0.replace('/', "."))));
        }
        let containers =
            inputs.realms.iter().map(|realm| realm.layout).filter(|_| options.class_path.is_none()).collect();
        Self { libraries, containers }
    }

    pub(super) fn excuse<A: Attachments>(
        &self,
        sighting: &Sighting,
        surroundings: &impl Surroundings<A>,
    ) -> Option<Excuse> {
        let subject = &sighting.problem.subject;
        let (target, package) = (&subject.target, subject.target.package());
        // With part of the package present, the versions are at fault.
        if !is_absence(&sighting.problem) || surroundings.source_of_package(&package.replace('.', "/")).is_some() {
            return None;
        }
        if self.is_provided(target) {
            return Some(CONTAINER);
        }
        let optional = self.libraries.get(subject.from.as_ref()?.source.as_deref()?)?;
        if OTHER_PLATFORMS.iter().any(|prefix| target.name.starts_with(prefix)) {
            return Some(PLATFORM);
        }
        (sighting.arrival.guard.is_chosen() && optional.iter().any(|other| is_same_library(package, other)))
            .then_some(OPTIONAL)
    }

    fn is_provided(&self, target: &Party) -> bool {
        let Some(rest) = target.name.strip_prefix("javax.").or(target.name.strip_prefix("jakarta.")) else {
            return false;
        };
        let is_web = rest.starts_with("annotation.") || is_container_api(&target.internal_name());
        self.containers.contains(&Layout::Ear) || (is_web && self.containers.contains(&Layout::War))
    }
}

pub(super) fn is_absence(problem: &Problem) -> bool {
    problem.error().is_some_and(|error| matches!(error.fault(), Fault::NotFound { .. }))
}

fn is_same_library(first: &str, second: &str) -> bool {
    first.split('.').zip(second.split('.')).take(LIBRARY_SEGMENTS).all(|(ours, theirs)| ours == theirs)
        && !first.is_empty()
}

/// The packages that a bundle's manifest imports with `resolution:=optional`.
pub(super) fn optional_imports(place: &Place) -> Vec<String> {
    let imports = place.source.manifest().and_then(|manifest| manifest.get("Import-Package")).unwrap_or_default();
    // Quoted values hold commas, and none of them matters but this one.
    let unquoted: String = imports.replace("\"optional\"", "optional").split('"').step_by(2).collect();
    let optional = unquoted.split(',').filter(|clause| clause.replace(' ', "").contains("resolution:=optional"));
    optional
        .flat_map(|clause| clause.split(';'))
        .filter(|part| !part.contains('='))
        .map(|name| name.trim().to_owned())
        .collect()
}
