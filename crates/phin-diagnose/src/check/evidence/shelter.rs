//! Whether a jar's own code expects a problem, whoever calls it.
//!
//! This looks backward from the failing instruction, inside the one jar. A handler for `Throwable` counts only near the
//! instruction: further up it is a framework's way to report any failure.

use std::sync::OnceLock;

use phin_linker::{Attachments, ClassId};
use rustc_hash::FxHashMap;

use crate::advice::Subject;
use crate::check::guard::Guard;
use crate::check::problem::Problem;
use crate::check::program::Program;
use crate::check::summary::{Action, MemberId};

/// A probe or a handler for linkage errors counts this many calls above the instruction.
const MAX_DEPTH: usize = 5;
/// A handler for `Throwable` or `Error` counts this many.
const MAX_BROAD_DEPTH: usize = 1;

/// A use, by the method that makes it and the guard around it.
type Uses = Vec<(MemberId, Guard)>;

/// What one jar's classes use of each other.
#[derive(Default)]
struct Index<'a> {
    of_methods: FxHashMap<MemberId, Uses>,
    /// By other classes, that is.
    of_classes: FxHashMap<ClassId, Uses>,
    of_problems: FxHashMap<&'a Subject, Uses>,
    /// The classes that do not link, or lack a method.
    faulty: FxHashMap<&'a Subject, ClassId>,
}

pub(in crate::check) struct Shelters<'a, A: Attachments> {
    program: &'a Program<A>,
    /// By place.
    indices: Vec<OnceLock<Index<'a>>>,
}

impl<'a, A: Attachments> Shelters<'a, A> {
    pub(in crate::check) fn new(program: &'a Program<A>, places: usize) -> Self {
        Self { program, indices: (0..places).map(|_| OnceLock::new()).collect() }
    }

    /// Whether the code in `place` comes to the problem only behind its own guards.
    pub(in crate::check) fn covers(&self, problem: &Problem, place: usize) -> bool {
        let index = self.indices[place].get_or_init(|| self.index(place));
        let mut search = Search { index, problem, known: FxHashMap::default() };
        match index.faulty.get(&problem.subject) {
            Some(class) => search.all(index.of_classes.get(class), 0),
            None => search.all(index.of_problems.get(&problem.subject), 0),
        }
    }

    fn index(&self, place: usize) -> Index<'a> {
        let (program, mut index) = (self.program, Index::default());
        for node in program.examined.nodes.iter().filter(|node| node.place == place) {
            for problem in node.failure.iter().chain(node.gaps.iter().map(|gap| &gap.1)) {
                if problem.subject.from.as_ref().is_some_and(|from| from.name == node.class.java_name()) {
                    index.faulty.insert(&problem.subject, node.class.id());
                }
            }
            for method in node.class.methods() {
                for &usage in node.summary.uses_of(method.index()) {
                    let made = (MemberId::of(method), node.summary.guard(usage));
                    if usage.action == Action::Fail {
                        let problem = &node.summary.sites[usize::from(usage.index)].problem;
                        index.of_problems.entry(&problem.subject).or_default().push(made);
                    } else if usage.action != Action::Mention
                        && program.node(usage.class).is_some_and(|it| it.place == place)
                    {
                        if usage.action.is_call() {
                            index.of_methods.entry(usage.member()).or_default().push(made);
                        }
                        if usage.class != node.class.id() {
                            index.of_classes.entry(usage.class).or_default().push(made);
                        }
                    }
                }
            }
        }
        index
    }
}

struct Search<'s> {
    index: &'s Index<'s>,
    problem: &'s Problem,
    known: FxHashMap<(MemberId, usize), bool>,
}

impl Search<'_> {
    /// Whether there are uses, and each is guarded or lies in a sheltered method.
    fn all(&mut self, uses: Option<&Uses>, depth: usize) -> bool {
        uses.is_some_and(|uses| {
            uses.iter().all(|&(method, guard)| {
                guard.expects(self.problem)
                    || (depth <= MAX_BROAD_DEPTH && guard.covers(self.problem))
                    || (depth < MAX_DEPTH && self.is_sheltered(method, depth + 1))
            })
        })
    }

    fn is_sheltered(&mut self, method: MemberId, depth: usize) -> bool {
        if let Some(&known) = self.known.get(&(method, depth)) {
            return known;
        }
        let index = self.index;
        let is_sheltered =
            self.all(index.of_methods.get(&method), depth) || self.all(index.of_classes.get(&method.0), depth);
        self.known.insert((method, depth), is_sheltered);
        is_sheltered
    }
}
