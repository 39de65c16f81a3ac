//! From problems and sightings to the findings of a report.

use indexmap::IndexMap;
use phin_linker::error::Denial;
use phin_linker::{Attachments, Fault};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::guard::Guard;
use super::inputs::{Catalog, EntryId};
use super::leniency::{Leniency, is_absence};
use super::problem::Problem;
use super::program::Program;
use super::reach::{Arrival, Reach, Sighting};
use super::summary::MemberId;
use super::world::World;
use crate::advice::{Advice, Party, Subject, Surroundings};
use crate::{Finding, Location, Options, Severity, Unlinkable};

pub(super) fn findings<A: Attachments>(
    world: &World<'_, A>,
    program: &Program<A>,
    mut reach: Reach<'_, A>,
    options: &Options,
) -> Vec<Finding> {
    let mut sightings = std::mem::take(&mut reach.sightings);
    add_unreached(program, &mut sightings);
    let leniency = Leniency::new(world, program, &reach.is_library, options);
    let writer = Writer { program, reach, catalog: Catalog::new(world, world.inputs), leniency };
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
    program: &'a Program<A>,
    reach: Reach<'a, A>,
    catalog: Catalog<'a, A>,
    leniency: Leniency<'a>,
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
        if let Some(excuse) =
            self.leniency.excuse(sighting, &self.catalog).filter(|_| finding.severity == Severity::Error)
        {
            (finding.severity, finding.guard, finding.fix) = (Severity::Warning, Some(excuse.guard), excuse.fix.into());
        }
        finding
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

/// One jar's need for a missing package is one cause, and so is its mismatch with one class or member.
fn group(problem: &Problem, from: &Party) -> String {
    let Subject { error, target, member, .. } = &problem.subject;
    let whole_jar = [Finding::DUPLICATE, "UnsupportedClassVersionError"].contains(&error.as_str());
    let is_unexported =
        matches!(problem.error().map(|it| it.fault()), Some(Fault::ClassAccess { denial: Denial::NotExported, .. }));
    let what = match &target.source {
        Some(source) if whole_jar => source,
        _ if is_absence(problem) || is_unexported => target.package(),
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
