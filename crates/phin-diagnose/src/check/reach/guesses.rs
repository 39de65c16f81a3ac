//! The two ends of reachability: code that is sure to run, and code that reflection may run.

use phin_linker::Attachments;
use rustc_hash::FxHashSet;

use super::{Arrival, Reach, narrows};
use crate::check::guard::Guard;
use crate::check::program::slot;
use crate::check::summary::{Action, MemberId};
use crate::{Reachability, Severity};

impl<A: Attachments> Reach<'_, A> {
    /// Marks the problems that the application's calls lead to without passing any branch of a library.
    pub(super) fn mark_direct(&mut self) {
        let program = self.program;
        let is_application = |method: &MemberId| program.node(method.0).is_some_and(|it| !self.is_library[it.place]);
        let starts = self.steps.iter().filter(|step| step.arrival.step.is_none() || is_application(&step.method));
        let mut pending: Vec<_> = starts.map(|step| step.method).collect();
        let (mut seen, mut met) = (FxHashSet::default(), Vec::new());
        while let Some(method) = pending.pop() {
            let Some(node) = program.node(method.0).filter(|_| seen.insert(method)) else { continue };
            for &usage in node.summary.uses_of(method.1) {
                let guard = node.summary.guard(usage);
                if !guard.is_none() || (guard.is_chosen() && self.is_library[node.place]) {
                    continue;
                }
                match usage.action {
                    Action::Fail => met.push(&node.summary.sites[usize::from(usage.index)].problem),
                    Action::Call | Action::Dispatch | Action::Static | Action::Initialize | Action::Instantiate => {
                        let Some(used) = program.node(usage.class) else { continue };
                        met.extend(&used.failure);
                        pending.extend(used.class.class_initializer().map(MemberId::of));
                        pending.extend(matches!(usage.action, Action::Call | Action::Dispatch).then(|| usage.member()));
                    }
                    _ => {}
                }
            }
        }
        for problem in met {
            let sighting = self.sightings.get_mut(&problem.subject).filter(|it| it.severity == Severity::Error);
            sighting.into_iter().for_each(|sighting| sighting.reachability = Reachability::Direct);
        }
    }

    /// Takes reflection to create each class that a literal in reachable code names, and each provider of a service, and to call
    /// any of their methods that is not private.
    pub(super) fn follow_mentions(&mut self) {
        let program = self.program;
        let providers = program.services.providers.values().flatten().flatten();
        self.mentions.extend(providers.map(|constructor| (constructor.holder().id(), Arrival::ENTRY)));
        while let Some((class, arrival)) = self.mentions.pop() {
            let Some(node) = program.node(class) else { continue };
            if narrows(&mut self.states[slot(class)].mentioned, arrival) && !node.class.is_interface() {
                self.instantiate(node.class, arrival);
                node.class.methods().filter(|it| !it.is_private()).for_each(|method| self.enter(method, arrival));
                self.run();
            }
        }
    }

    /// Whether any class of `package` (`acme/db`) in a place is used.
    pub(in crate::check) fn uses_package(&self, place: usize, package: &str) -> bool {
        let nodes = self.program.examined.nodes.iter().filter(|node| node.place == place);
        let mut in_package = nodes.filter(|node| node.class.package().name() == package);
        in_package.any(|node| self.states[slot(node.class.id())].initialized != Guard::UNREACHED)
    }
}
