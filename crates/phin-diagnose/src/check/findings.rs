//! From problems and sightings to the findings of a report.

use std::cmp::Reverse;

use indexmap::IndexMap;
use phin_linker::error::Denial;
use phin_linker::{Attachments, LinkageFault};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::conflict;
use super::evidence::{Artifacts, Case, Examiner, Library};
use super::inputs::{Catalog, EntryId, SECURITY_EXCEPTION};
use super::lines::Locator;
use super::problem::Problem;
use super::program::Program;
use super::project::Project;
use super::reach::{Reach, Sighting};
use super::summary::MemberId;
use super::verdict::{Judge, Verdict};
use super::world::World;
use crate::advice::{Advice, Party, Subject};
use crate::{Evidence, Finding, Location, Options, Reachability, Severity, SourceLine, Unlinkable};

pub(super) fn findings<A: Attachments>(
    world: &World<'_, A>,
    program: &Program<A>,
    mut reach: Reach<'_, A>,
    options: &Options,
) -> Vec<Finding> {
    let (inputs, mut sightings) = (world.inputs, std::mem::take(&mut reach.sightings));
    add_unreached(program, &mut sightings);
    for fault in &inputs.modules.faults {
        let unreached = Sighting::unreached(fault.clone(), None);
        let sighting = Sighting { severity: Severity::Error, reachability: Reachability::Direct, ..unreached };
        sightings.insert(fault.subject.clone(), sighting);
    }
    let (catalog, artifacts) = (&Catalog::new(world, inputs), &Artifacts::new(inputs, &options.resolved));
    let project = &Project::find(inputs, options);
    let writer = Writer {
        program,
        reach: &reach,
        catalog,
        examiner: Examiner::new(artifacts, catalog, project, &reach.is_library),
        judge: Judge::new(artifacts, catalog, program, &reach, options),
        locator: Locator { world, program, artifacts, project },
        finds_lines: options.finds_lines,
    };
    let wanted: Vec<_> = sightings.values().filter(|sighting| sighting.problem.stage <= options.through).collect();
    let timed = |sighting: &Sighting| {
        let (finding, is_chosen) = (writer.finding(sighting), sighting.arrival.guard.is_chosen());
        let way = (finding.path.len(), sighting.arrival.step, sighting.arrival.position);
        ((finding.reachability, reach.departure(sighting.arrival), is_chosen, way), finding)
    };
    let mut findings: Vec<_> = wanted.into_par_iter().map(timed).collect();
    // Within a group, the finding that the program is surest and soonest to meet comes first.
    findings.sort_by(|(first, a), (second, b)| {
        (a.severity, &a.group, first, identity(a)).cmp(&(b.severity, &b.group, second, identity(b)))
    });
    let mut groups = Vec::<Vec<Finding>>::new();
    for (_, finding) in findings {
        match groups.last_mut().filter(|group| group[0].is_grouped_with(&finding)) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups.iter_mut().for_each(|group| conflict::advise(group, project));
    groups.sort_by_key(|group| urgency(group));
    groups.into_iter().flatten().collect()
}

fn identity(it: &Finding) -> impl Ord {
    (it.evidence, &it.error, &it.from, &it.target, &it.member, &it.target_source)
}

/// What keeps the program from starting comes first. Then a conflict that the jars' declarations bear out, in code that runs, is likelier to be real than one or the other.
fn urgency(group: &[Finding]) -> impl Ord + use<> {
    let (first, evidence) = (&group[0], group.iter().map(|finding| finding.evidence).min());
    let is_borne_out = first.reachability <= Reachability::Configured && evidence <= Some(Evidence::Required);
    let is_direct = first.reachability == Reachability::Direct;
    (
        first.severity,
        !(is_direct && first.path.is_empty()),
        !is_direct,
        !is_borne_out,
        first.reachability,
        evidence,
        Reverse(group.len()),
    )
}

fn add_unreached<A: Attachments>(program: &Program<A>, sightings: &mut IndexMap<Subject, Sighting, FxBuildHasher>) {
    let mut note = |problem: &std::sync::Arc<Problem>, place| {
        if !sightings.contains_key(&problem.subject) {
            sightings.insert(problem.subject.clone(), Sighting::unreached(problem.clone(), place));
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
        sightings.insert(problem.subject.clone(), Sighting::unreached(problem, None));
    }
}

struct Writer<'a, A: Attachments> {
    program: &'a Program<A>,
    reach: &'a Reach<'a, A>,
    catalog: &'a Catalog<'a, A>,
    examiner: Examiner<'a, A>,
    judge: Judge<'a, A>,
    locator: Locator<'a, A>,
    finds_lines: bool,
}

impl<A: Attachments> Writer<'_, A> {
    fn finding(&self, sighting: &Sighting) -> Finding {
        let (problem, subject) = (&sighting.problem, &sighting.problem.subject);
        let (from, target) = (subject.from.as_ref().unwrap_or(&subject.target), &subject.target);
        let Advice { cause, fix, nearest, shadowed } = problem.advice(self.catalog);
        let place_of = |party: &Party| self.catalog.place_of(party.source.as_ref()?);
        let source = |party: &Party| party.source.as_deref().map(str::to_owned);
        let coordinates = |party: &Party| self.examiner.artifacts.at(place_of(party)?).coordinates();
        let path = self.reach.path(sighting.arrival);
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
            path: path.iter().map(|&method| self.method_name(method)).collect(),
            reachability: sighting.reachability,
            evidence: Evidence::None,
            conflict: None,
            lines: Vec::new(),
            guard: (sighting.severity == Severity::Warning).then(|| sighting.arrival.guard.description()),
            message: problem.error().and_then(|error| error.message()),
            cause,
            fix,
            group: group(problem, from),
        };
        let place = place_of(from);
        if let Some(place) = place.filter(|_| subject.error != Finding::DUPLICATE) {
            self.weigh(&mut finding, sighting, place);
        }
        if self.finds_lines {
            finding.lines = self.lines(&finding, sighting, &path, place);
        }
        finding
    }

    /// Gives the finding its severity, and the conflict that it belongs to. `from` is the place that has it.
    fn weigh(&self, finding: &mut Finding, sighting: &Sighting, from: usize) {
        let case = match sighting.problem.is_between_versions() {
            true => self.examiner.case(&sighting.problem, from, !finding.shadowed.is_empty()),
            false => Case::plain(Evidence::None, from),
        };
        finding.evidence = case.evidence;
        (finding.severity, finding.guard) = match self.judge.verdict(sighting, from, &case) {
            Verdict::Error => (Severity::Error, None),
            Verdict::Note => (Severity::Note, None),
            Verdict::Warning(excuse) => {
                excuse.fix.into_iter().for_each(|fix| finding.fix = fix.into());
                (Severity::Warning, Some(excuse.guard))
            }
        };
        if finding.severity == Severity::Note {
            return;
        }
        finding.conflict = self.examiner.conflict(&case);
        match case.library.filter(|_| finding.conflict.is_some() || case.evidence.is_skew()) {
            Some(Library::Present(place)) => {
                finding.group = self.examiner.artifacts.inputs.places[place].label.to_string()
            }
            Some(Library::Absent(name)) => finding.group = name,
            None => {}
        }
    }

    fn lines(&self, finding: &Finding, sighting: &Sighting, path: &[MemberId], from: Option<usize>) -> Vec<SourceLine> {
        let locator = &self.locator;
        let last_line = sighting.place.filter(|place| path.last() == Some(&place.0)).and_then(|place| place.1);
        let declared = finding.conflict.as_ref().and_then(|conflict| conflict.declared_at.clone());
        let in_source = || sighting.place.and_then(|(method, line)| locator.in_source(method, None, line));
        let to_change = declared.or_else(in_source).or_else(|| Some(locator.of_place(from?)));
        locator.steps(path, last_line).into_iter().chain(to_change.or_else(|| locator.project.start())).collect()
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
    let is_unexported = matches!(
        problem.error().map(|it| it.fault()),
        Some(LinkageFault::ClassAccess { denial: Denial::NotExported, .. })
    );
    let what = match &target.source {
        Some(source) if error == SECURITY_EXCEPTION => return format!("{error} {source}"),
        Some(source) if whole_jar => source,
        _ if problem.is_absence() || is_unexported => target.package(),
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
