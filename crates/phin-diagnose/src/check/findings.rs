//! From problems and sightings to the findings of a report.

use indexmap::IndexMap;
use phin_classpath::Layout;
use phin_linker::{Attachments, Fault};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::guard::Guard;
use super::inputs::{Catalog, EntryId};
use super::problem::Problem;
use super::program::Program;
use super::reach::{Arrival, Reach, Sighting};
use super::summary::MemberId;
use super::world::{World, is_container_api};
use crate::advice::{Advice, Party, Subject, Surroundings};
use crate::{Finding, Location, Options, Severity, Unlinkable};

/// Packages that a platform supplies, and that nobody adds to a class path.
const OTHER_PLATFORMS: [&str; 6] =
    ["android.", "dalvik.", "com.oracle.svm.", "org.graalvm.nativeimage.", "org.jboss.vfs.", "org.osgi."];

pub(super) fn findings<A: Attachments>(
    world: &World<'_, A>,
    program: &Program<A>,
    mut reach: Reach<'_, A>,
    options: &Options,
) -> Vec<Finding> {
    let mut sightings = std::mem::take(&mut reach.sightings);
    add_unreached(program, &mut sightings);
    let writer =
        Writer { world, program, reach, catalog: Catalog::new(world), has_container: options.class_path.is_some() };
    let wanted: Vec<_> = sightings.values().filter(|sighting| sighting.problem.stage <= options.through).collect();
    let mut findings: Vec<_> = wanted.into_par_iter().map(|sighting| writer.finding(sighting)).collect();
    findings.sort_by(|a, b| order(a).cmp(&order(b)));
    findings
}

/// Within a group, the finding with the shortest path comes first.
fn order(it: &Finding) -> impl Ord {
    (it.severity, &it.group, it.path.len(), &it.from, &it.target, &it.member, &it.target_source)
}

fn add_unreached<A: Attachments>(program: &Program<A>, sightings: &mut IndexMap<Subject, Sighting, FxBuildHasher>) {
    let mut note = |problem: &std::sync::Arc<Problem>, place| {
        if !sightings.contains_key(&problem.subject) {
            let arrival = Arrival { guard: Guard::NONE, step: None };
            sightings.insert(
                problem.subject.clone(),
                Sighting { problem: problem.clone(), severity: Severity::Note, arrival, place },
            );
        }
    };
    let is_own = |problem: &Problem, method: MemberId| {
        problem.subject.from.as_ref().map(|it| &it.name) == program.class(method.0).map(|it| it.java_name()).as_ref()
    };
    let (blamed, alone): (Vec<_>, Vec<_>) = program.problems().partition(|(problem, _)| problem.subject.from.is_some());
    blamed.into_iter().for_each(|(problem, place)| note(problem, place.filter(|place| is_own(problem, place.0))));
    // A class that fails by itself is listed once, unless the classes that need it already are.
    let listed: FxHashSet<_> =
        sightings.keys().map(|subject| (subject.error.clone(), subject.target.clone())).collect();
    for (problem, _) in
        alone.into_iter().filter(|(it, _)| !listed.contains(&(it.subject.error.clone(), it.subject.target.clone())))
    {
        let problem = problem.clone().blamed_on(|| problem.subject.target.clone());
        let arrival = Arrival { guard: Guard::NONE, step: None };
        sightings.insert(problem.subject.clone(), Sighting { problem, severity: Severity::Note, arrival, place: None });
    }
}

struct Writer<'a, A: Attachments> {
    world: &'a World<'a, A>,
    program: &'a Program<A>,
    reach: Reach<'a, A>,
    catalog: Catalog<'a, A>,
    /// Whether the user has said what a container provides.
    has_container: bool,
}

impl<A: Attachments> Writer<'_, A> {
    fn finding(&self, sighting: &Sighting) -> Finding {
        let subject = &sighting.problem.subject;
        let (from, target) = (subject.from.as_ref().unwrap_or(&subject.target), &subject.target);
        let Advice { cause, fix, nearest, shadowed } = sighting.problem.advice(&self.catalog);
        let source = |party: &Party| party.source.as_deref().map(str::to_owned);
        let coordinates = |party: &Party| self.catalog.coordinates(party.source.as_ref()?);
        let mut finding = Finding {
            severity: sighting.severity,
            error: subject.error.clone(),
            from: from.name.clone(),
            from_source: source(from),
            from_coordinates: coordinates(from),
            target: target.name.clone(),
            target_source: source(target),
            target_coordinates: coordinates(target),
            member: subject.member.clone(),
            nearest,
            shadowed,
            location: sighting.place.map(|(method, line)| self.location(method, line)),
            path: self.reach.path(sighting.arrival).into_iter().map(|method| self.method_name(method)).collect(),
            guard: (sighting.severity == Severity::Warning).then(|| sighting.arrival.guard.description()),
            message: sighting.problem.error().and_then(|error| error.message()),
            cause,
            fix,
            group: group(&sighting.problem, from),
        };
        if finding.severity == Severity::Error && self.is_provided(&sighting.problem) {
            (finding.severity, finding.guard) = (Severity::Warning, Some("the container is expected to provide it"));
            finding.fix =
                "Give the container's jars with -cp, so that the classes that need them are checked too.".into();
        }
        if finding.severity == Severity::Error && self.is_for_other_platform(sighting, from) {
            (finding.severity, finding.guard) =
                (Severity::Warning, Some("libraries use this class only on the platform that supplies it"));
            finding.fix = "Nothing, unless the program is meant to run on that platform.".into();
        }
        finding
    }

    /// Whether a library, as opposed to the code of the entry point, needs a class of Android, OSGi and the like.
    /// Libraries detect those in too many ways to follow.
    fn is_for_other_platform(&self, sighting: &Sighting, from: &Party) -> bool {
        let start = || self.program.class(self.reach.path(sighting.arrival).first()?.0);
        is_absence(&sighting.problem)
            && OTHER_PLATFORMS.iter().any(|prefix| sighting.problem.subject.target.name.starts_with(prefix))
            && start().is_some_and(|start| start.provenance().source != from.source)
    }

    /// Whether the problem is only that a war or an ear is checked without its container.
    fn is_provided(&self, problem: &Problem) -> bool {
        let (name, target) = (problem.subject.target.internal_name(), &problem.subject.target);
        let has = |layout| self.world.inputs.realms.iter().any(|realm| realm.layout == layout);
        let is_enterprise = name.starts_with("javax/") || name.starts_with("jakarta/");
        let is_annotation = name.starts_with("javax/annotation/") || name.starts_with("jakarta/annotation/");
        !self.has_container
            && is_absence(problem)
            && ((has(Layout::War) && (is_container_api(&name) || is_annotation)) || (has(Layout::Ear) && is_enterprise))
            && self.catalog.source_of_package(&target.package().replace('.', "/")).is_none()
    }

    fn method_name(&self, method: MemberId) -> String {
        self.program
            .method(method)
            .map(|method| format!("{}.{}", method.holder().java_name(), method.name()))
            .unwrap_or_default()
    }

    fn location(&self, method: MemberId, line: Option<u16>) -> Location {
        let file = self.program.node(method.0).and_then(|node| node.summary.source_file.as_deref()).map(str::to_owned);
        Location { method: self.method_name(method), file, line }
    }
}

fn is_absence(problem: &Problem) -> bool {
    problem.error().is_some_and(|error| matches!(error.fault(), Fault::NotFound { .. }))
}

/// One jar's need for a missing package is one cause, and so is its mismatch with one class or member.
fn group(problem: &Problem, from: &Party) -> String {
    let Subject { error, target, member, .. } = &problem.subject;
    let whole_jar = [Finding::DUPLICATE, "UnsupportedClassVersionError"].contains(&error.as_str());
    let what = match &target.source {
        Some(source) if whole_jar => source,
        _ if is_absence(problem) => target.package(),
        _ => &target.name,
    };
    [from.source.as_deref().unwrap_or_default(), error, what, member.as_deref().unwrap_or_default()].join(" ")
}

pub(super) fn unlinkable<A: Attachments>(world: &World<'_, A>, program: &Program<A>) -> Vec<Unlinkable> {
    let describe = |(entry, error): (EntryId, &str)| Unlinkable {
        class: world.inputs.name(entry).replace('/', "."),
        error: error.to_owned(),
        source: world.inputs.place(entry).label.to_string(),
    };
    let examined = &program.examined;
    let unlinked = examined.nodes.iter().filter_map(|node| Some((node.entry, node.failure.as_ref()?)));
    let failed = unlinked.chain(examined.unloadable.iter().map(|(entry, problem)| (*entry, problem)));
    let unfindable = examined.unfindable.iter().map(|&entry| (entry, "NoClassDefFoundError"));
    let mut all: Vec<_> = failed
        .map(|(entry, problem)| (entry, problem.subject.error.as_str()))
        .chain(unfindable)
        .map(describe)
        .collect();
    all.sort();
    all
}
