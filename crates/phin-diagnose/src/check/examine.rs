//! One class's turn: load it, verify it, resolve its references, and compare it with the copies that it shadows.

use std::sync::Arc;

use phin_linker::{Attachments, Class, Error, Method};

use super::inputs::EntryId;
use super::probe::Facts;
use super::problem::Problem;
use super::scan::{Knowledge, scan};
use super::summary::Summary;
use super::world::Session;
use crate::advice::{Advice, Party, Subject};
use crate::{Finding, Stage};

/// A class that loads.
pub(super) struct Node<A: Attachments> {
    pub class: Class<A>,
    pub entry: EntryId,
    pub place: usize,
    /// Why it does not link.
    pub failure: Option<Arc<Problem>>,
    pub summary: Summary,
    /// The methods of its supertypes that cannot be called on an instance.
    pub gaps: Box<[(Method<A>, Arc<Problem>)]>,
}

/// What the turns of some classes have given, in their order.
pub(super) struct Examined<A: Attachments> {
    pub nodes: Vec<Node<A>>,
    pub unloadable: Vec<(EntryId, Arc<Problem>)>,
    /// Those that no loader finds, because the JDK owns their package and has no such class.
    pub unfindable: Vec<EntryId>,
    pub duplicates: Vec<Arc<Problem>>,
    pub facts: Facts,
}

impl<A: Attachments> Examined<A> {
    pub(super) fn new() -> Self {
        let (nodes, unloadable, unfindable, duplicates, facts) = Default::default();
        Self { nodes, unloadable, unfindable, duplicates, facts }
    }

    pub(super) fn append(&mut self, other: Self) {
        self.nodes.extend(other.nodes);
        self.unloadable.extend(other.unloadable);
        self.unfindable.extend(other.unfindable);
        self.duplicates.extend(other.duplicates);
        self.facts.merge(other.facts);
    }

    pub(super) fn examine(
        &mut self,
        session: &mut Session<'_, A>,
        entry: EntryId,
        through: Stage,
        knowledge: &Knowledge<'_, A>,
    ) {
        let world = session.world;
        let party = || Party {
            name: world.inputs.name(entry).replace('/', "."),
            source: Some(world.inputs.place(entry).label.clone()),
        };
        let class = match session.load_entry(entry) {
            Ok(Some(class)) if class.loader() == world.loaders[entry.realm] => class,
            Ok(Some(winner)) => return self.compare_with_parent(session, entry, winner),
            Ok(None) => return self.unfindable.push(entry),
            Err(Error::Thrown(problem)) => return self.unloadable.push((entry, problem)),
            Err(error) => return self.unloadable.push((entry, Problem::met(error, Stage::Load, party))),
        };
        let Some(file) = world.file(entry) else { return };
        self.compare_with_shadowed(session, entry, file.get().bytes(), party);
        let linked =
            if through >= Stage::Verify { world.registry.link_outline(session, class, file.get()) } else { Ok(()) };
        let failure = linked.err().map(|error| Problem::met(error, Stage::Verify, party));
        let (summary, facts) =
            if failure.is_none() { scan(session, class, file.get(), knowledge) } else { Default::default() };
        self.facts.merge(facts);
        self.nodes.push(Node {
            class,
            entry,
            place: world.inputs.entry(entry).place,
            failure,
            summary,
            gaps: gaps(class),
        });
    }

    fn compare_with_shadowed(
        &mut self,
        session: &Session<'_, A>,
        entry: EntryId,
        bytes: &[u8],
        winner: impl FnOnce() -> Party,
    ) {
        let (world, inputs) = (session.world, session.world.inputs);
        let differs = |place: &&usize| world.read(**place, inputs.name(entry)).is_ok_and(|copy| copy != bytes);
        let losers: Vec<_> = inputs
            .entry(entry)
            .shadowed
            .iter()
            .filter(differs)
            .map(|&place| inputs.places[place].label.clone())
            .collect();
        if !losers.is_empty() {
            self.duplicates.push(duplicate(winner(), &losers));
        }
    }

    fn compare_with_parent(&mut self, session: &Session<'_, A>, entry: EntryId, winner: Class<A>) {
        let (world, inputs, name) = (session.world, session.world.inputs, session.world.inputs.name(entry));
        let read = |entry| world.read(inputs.entry(entry).place, name).ok();
        let owner = world
            .loaders
            .iter()
            .position(|&loader| loader == winner.loader())
            .and_then(|realm| inputs.find(realm, name));
        if read(entry) != owner.map_or_else(|| winner.file().map(|file| file.bytes().to_vec()), read) {
            self.duplicates.push(duplicate(Party::of(winner), &[inputs.place(entry).label.clone()]));
        }
    }
}

fn duplicate(winner: Party, losers: &[Arc<str>]) -> Arc<Problem> {
    let (source, others) = (winner.source.as_deref().unwrap_or_default(), losers.join(" and "));
    let advice = Advice {
        cause: format!("{} in {source} shadows a different copy in {others}.", winner.name),
        fix: format!("Keep one copy, so that the order of {source} and {others} does not matter."),
        nearest: None,
        shadowed: losers.iter().map(|loser| loser.to_string()).collect(),
    };
    let from = Party { source: losers.first().cloned(), ..winner.clone() };
    Problem::given(
        Subject { error: Finding::DUPLICATE.into(), from: Some(from), target: winner, member: None },
        Stage::Load,
        advice,
    )
}

fn gaps<A: Attachments>(class: Class<A>) -> Box<[(Method<A>, Arc<Problem>)]> {
    if class.is_abstract() {
        return Box::default();
    }
    class.failing_calls().into_iter().map(|(method, error)| (method, Problem::linkage(error, Stage::Resolve))).collect()
}
