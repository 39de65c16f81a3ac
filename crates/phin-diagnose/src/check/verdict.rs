//! A problem's severity, from how it is reached and what the jars declare. The stronger the evidence of a conflict,
//! the less has to be known of how the code is reached.

use phin_classpath::Packaging;
use phin_linker::Attachments;
use rustc_hash::FxHashMap;

use super::evidence::{Artifacts, Case, Shelters};
use super::frameworks::{OTHER_PLATFORMS, is_container_api};
use super::inputs::{Catalog, Inputs, SECURITY_EXCEPTION};
use super::problem::Problem;
use super::program::Program;
use super::reach::{Reach, Sighting};
use crate::advice::{self, Party};
use crate::{Evidence, Options, Reachability, Severity};

/// Packages that share this many segments, such as `org.apache.commons.io`, are taken for one library's.
const LIBRARY_SEGMENTS: usize = 4;

/// Why a problem is only a warning, and what to do about it if that is not the usual fix.
#[derive(Clone, Copy)]
pub(super) struct Excuse {
    pub guard: &'static str,
    pub fix: Option<&'static str>,
}

const CONTAINER: Excuse = Excuse {
    guard: "the container is expected to provide it",
    fix: Some("Give the container's jars with -cp, so that the classes that need them are checked too."),
};
const PLATFORM: Excuse = Excuse {
    guard: "libraries use this class only on the platform that supplies it",
    fix: Some("Nothing, unless the program is meant to run on that platform."),
};
const OPTIONAL: Excuse = Excuse {
    guard: "the library treats the package as optional, and a branch of its own comes first",
    fix: Some("Add the package's jar if the program uses this feature of the library."),
};
const AS_BUILT: Excuse = Excuse {
    guard: "the library was released like this, and a branch of its own comes first",
    fix: Some("Nothing, unless the program uses this feature of the library."),
};
const SHELTERED: Excuse = Excuse { guard: "the library's own code expects the error", fix: None };
const UNUSED: Excuse = Excuse { guard: "no code that is known to run comes to it", fix: None };

pub(super) enum Verdict {
    Error,
    Warning(Excuse),
    Note,
}

pub(super) struct Judge<'a, A: Attachments> {
    inputs: &'a Inputs,
    artifacts: &'a Artifacts<'a>,
    catalog: &'a Catalog<'a, A>,
    reach: &'a Reach<'a, A>,
    shelters: Shelters<'a, A>,
    /// By place, the absent packages that it probes for.
    probed: FxHashMap<usize, Vec<String>>,
    /// The packagings whose container has not been given.
    containers: Vec<Packaging>,
}

impl<'a, A: Attachments> Judge<'a, A> {
    pub(super) fn new(
        artifacts: &'a Artifacts<'a>,
        catalog: &'a Catalog<'a, A>,
        program: &'a Program<A>,
        reach: &'a Reach<'a, A>,
        options: &Options,
    ) -> Self {
        let inputs = artifacts.inputs;
        let mut probed = FxHashMap::<_, Vec<_>>::default();
        for (class, name) in &program.examined.facts.absent {
            let package = name.rsplit_once('/').map(|(package, _)| package.replace('/', "."));
            program
                .node(*class)
                .into_iter()
                .for_each(|node| probed.entry(node.place).or_default().extend(package.clone()));
        }
        let containers =
            inputs.realms.iter().map(|realm| realm.layout).filter(|_| options.class_path.is_none()).collect();
        let shelters = Shelters::new(program, inputs.places.len());
        Self { inputs, artifacts, catalog, reach, shelters, probed, containers }
    }

    /// `from` is the place that has the problem.
    pub(super) fn verdict(&self, sighting: &Sighting, from: usize, case: &Case) -> Verdict {
        let Sighting { problem, reachability, arrival, .. } = sighting;
        let is_reached = *reachability <= Reachability::Configured;
        let is_application = self.reach.has_entry_points && !self.reach.is_library[from];
        let is_open = sighting.severity == Severity::Error;
        let lesser = |excuse| if is_reached { Verdict::Warning(excuse) } else { Verdict::Note };
        let guarded = Excuse { guard: arrival.guard.description(), fix: None };
        if let Some(excuse) = self.excuse(problem, from, case) {
            return lesser(if is_open { excuse } else { guarded });
        }
        if is_application && is_reached {
            return if is_open { Verdict::Error } else { lesser(guarded) };
        }
        let furthest = self.furthest(problem, case.evidence);
        let is_conflict = case.evidence <= Evidence::Mismatch;
        match case.evidence {
            _ if *reachability > furthest => match case.evidence {
                _ if is_reached && !is_open => lesser(guarded),
                Evidence::Optional => lesser(OPTIONAL),
                Evidence::AsBuilt => lesser(AS_BUILT),
                evidence if evidence <= Evidence::OtherVersion => Verdict::Warning(UNUSED),
                _ => lesser(UNUSED),
            },
            Evidence::Mismatch if arrival.guard.is_in_table() && self.reach.is_library[from] => lesser(OPTIONAL),
            Evidence::None if is_open && self.is_optional_feature(sighting, from) => lesser(OPTIONAL),
            _ if is_open && (*reachability <= Reachability::Called || !is_conflict) => Verdict::Error,
            _ if !is_conflict => lesser(guarded),
            _ if furthest < Reachability::Unreached && arrival.guard.expects(problem) => Verdict::Warning(guarded),
            _ if self.shelters.covers(problem, from) => Verdict::Warning(SHELTERED),
            _ => Verdict::Error,
        }
    }

    /// The least reachability at which the problem is still an error.
    fn furthest(&self, problem: &Problem, evidence: Evidence) -> Reachability {
        // Quarkus's build removes what it finds unused, and a missing implementation matters only if it is called.
        let is_pruned = self.inputs.realms.iter().any(|realm| realm.layout == Packaging::Quarkus);
        match (problem.subject.error.as_str(), evidence) {
            ("UnsupportedClassVersionError" | SECURITY_EXCEPTION, _) => Reachability::Configured,
            ("ServiceConfigurationError", _) => Reachability::Configured,
            ("AbstractMethodError", Evidence::OlderVersion | Evidence::NewerMajorVersion) => Reachability::Mentioned,
            (_, Evidence::LikelyRequired) if is_pruned => Reachability::Direct,
            (_, Evidence::OlderVersion | Evidence::Required | Evidence::NewerMajorVersion) => Reachability::Unreached,
            (_, Evidence::OtherVersion) => Reachability::Mentioned,
            (_, Evidence::LikelyRequired | Evidence::Mismatch) => Reachability::Configured,
            (_, Evidence::None) => Reachability::Called,
            (_, Evidence::AsBuilt | Evidence::Optional) => Reachability::Direct,
        }
    }

    /// What excuses the problem however it is reached.
    fn excuse(&self, problem: &Problem, from: usize, case: &Case) -> Option<Excuse> {
        let target = &problem.subject.target;
        if problem.subject.error == SECURITY_EXCEPTION {
            let rival = self.inputs.clash(&target.internal_name())?.rival;
            return (!self.reach.uses_package(rival, &target.package().replace('.', "/"))).then_some(UNUSED);
        }
        // With part of the package present, the versions are at fault.
        if !problem.is_absence() || case.evidence.is_skew() {
            return None;
        }
        if self.is_provided(target) {
            return Some(CONTAINER);
        }
        let is_foreign = OTHER_PLATFORMS.iter().any(|prefix| target.name.starts_with(prefix));
        (is_foreign && self.reach.is_library[from] && case.evidence != Evidence::Required).then_some(PLATFORM)
    }

    fn is_absence_outside_jdk(&self, problem: &Problem) -> bool {
        problem.is_absence() && !advice::was_in_jdk(problem.subject.target.package(), self.catalog)
    }

    /// Whether a library that declares nothing has a branch before this use, and either probes for the package
    /// elsewhere or is a release, which was tested without the libraries that it does not bring along.
    fn is_optional_feature(&self, sighting: &Sighting, from: usize) -> bool {
        let package = sighting.problem.subject.target.package();
        let is_probed = || self.probed.get(&from).into_iter().flatten().any(|other| is_same_library(package, other));
        let is_release = || self.artifacts.at(from).version.is_some() && self.is_absence_outside_jdk(&sighting.problem);
        let is_chosen = self.reach.is_library[from] && sighting.arrival.guard.is_chosen();
        sighting.problem.is_absence() && is_chosen && (is_probed() || is_release())
    }

    fn is_provided(&self, target: &Party) -> bool {
        let Some(rest) = target.name.strip_prefix("javax.").or(target.name.strip_prefix("jakarta.")) else {
            return false;
        };
        let is_web = rest.starts_with("annotation.") || is_container_api(&target.internal_name());
        self.containers.contains(&Packaging::Ear) || (is_web && self.containers.contains(&Packaging::War))
    }
}

fn is_same_library(first: &str, second: &str) -> bool {
    first.split('.').zip(second.split('.')).take(LIBRARY_SEGMENTS).all(|(ours, theirs)| ours == theirs)
        && !first.is_empty()
}
