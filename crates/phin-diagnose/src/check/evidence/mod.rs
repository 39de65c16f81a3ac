//! What the jars themselves say about a problem: whether the referring jar needs the library, and in which version.

mod absence;
mod artifact;
mod likeness;
mod shelter;
mod skew;

use std::hash::Hash;

pub(super) use artifact::Artifacts;
use parking_lot::Mutex;
use phin_linker::Attachments;
use rustc_hash::FxHashMap;
pub(super) use shelter::Shelters;

use super::conflict;
use super::inputs::Catalog;
use super::problem::Problem;
use super::project::Project;
use crate::{Conflict, Evidence};

/// The evidence, with the library that it is about.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Case {
    pub evidence: Evidence,
    /// The place that asks for the library.
    pub asker: usize,
    pub library: Option<Library>,
    /// The version that it asks for.
    pub wanted: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Library {
    Present(usize),
    /// As `group:artifact`, or by the name of its module or package.
    Absent(String),
}

impl Case {
    pub(super) fn plain(evidence: Evidence, asker: usize) -> Self {
        Self { evidence, asker, library: None, wanted: None }
    }
}

/// Answers that many findings share.
struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: K, answer: impl FnOnce() -> V) -> V {
        let known = self.0.lock().get(&key).cloned();
        known.unwrap_or_else(|| {
            let answer = answer();
            self.0.lock().entry(key).or_insert(answer).clone()
        })
    }
}

pub(super) struct Examiner<'a, A: Attachments> {
    pub artifacts: &'a Artifacts<'a>,
    catalog: &'a Catalog<'a, A>,
    project: &'a Project,
    is_library: &'a [bool],
    /// The cases of absent packages, by the place that needs each. A package's classes have one case.
    absences: Memo<(usize, String), Case>,
    skews: Memo<(usize, usize, String), Case>,
    conflicts: Memo<Case, Option<Conflict>>,
}

impl<'a, A: Attachments> Examiner<'a, A> {
    pub(super) fn new(
        artifacts: &'a Artifacts<'a>,
        catalog: &'a Catalog<'a, A>,
        project: &'a Project,
        is_library: &'a [bool],
    ) -> Self {
        Self {
            artifacts,
            catalog,
            project,
            is_library,
            absences: Memo::new(),
            skews: Memo::new(),
            conflicts: Memo::new(),
        }
    }

    /// `from` is the place that has the problem. `is_shadowed` says that a copy that loses would link.
    pub(super) fn case(&self, problem: &Problem, from: usize, is_shadowed: bool) -> Case {
        if !problem.is_absence() {
            return self.mismatch(problem, from, is_shadowed);
        }
        let package = problem.subject.target.package();
        self.absences.get((from, package.to_owned()), || self.absence(from, package))
    }

    /// The case in a build's terms.
    pub(super) fn conflict(&self, case: &Case) -> Option<Conflict> {
        self.conflicts.get(case.clone(), || conflict::describe(case, self.artifacts, self.project))
    }

    fn declares_anything(&self, place: usize) -> bool {
        let declarations = self.artifacts.declarations(place);
        declarations.pom.is_some() || declarations.requires.is_some() || !declarations.imports.is_empty()
    }
}
