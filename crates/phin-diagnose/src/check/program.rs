//! Every class's turn, in parallel, and then again for those whose guards depend on other classes' probes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use phin_linker::{Attachments, Class, ClassId, Method};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::examine::{Examined, Node};
use super::inputs::{APPLICATION, EntryId};
use super::probe::Facts;
use super::problem::Problem;
use super::scan::{Knowledge, scan};
use super::services::Services;
use super::summary::{Action, MemberId, Summary};
use super::world::World;
use crate::Stage;

/// Neighbours in a jar need each other, so a thread takes this many in a row.
const BATCH: usize = 64;
/// Mapped jars are dropped from memory after this many classes.
const EVICTION_PERIOD: usize = 8192;
/// A probe's result is followed through this many fields and methods.
const MAX_PROBE_ROUNDS: usize = 8;

pub(super) struct Program<A: Attachments> {
    pub examined: Examined<A>,
    pub services: Services<A>,
    /// By serial number: every loaded class, and the position of its node if it is not the JDK's.
    index: Vec<Option<(Class<A>, Option<u32>)>>,
}

impl<A: Attachments> Program<A> {
    pub(super) fn examine(world: &World<'_, A>, through: Stage, progress: &(dyn Fn(usize, usize) + Sync)) -> Self {
        load_contested(world);
        let (inputs, services, facts) = (world.inputs, Services::read(world), Facts::default());
        let total = inputs.checked_realms().map(|realm| inputs.realms[realm].classes.len()).sum();
        let done = AtomicUsize::new(0);
        let examine = |batch: &[EntryId]| {
            let (mut session, mut examined) = (world.session(), Examined::new());
            batch.iter().for_each(|&entry| {
                examined.examine(&mut session, entry, through, &Knowledge { services: &services, facts: &facts })
            });
            let before = done.fetch_add(batch.len(), Ordering::Relaxed);
            if before / EVICTION_PERIOD != (before + batch.len()) / EVICTION_PERIOD {
                inputs.places.iter().for_each(|place| place.source.evict());
            }
            progress(before + batch.len(), total);
            examined
        };
        // One loader at a time, so that a constraint that two of them violate is always blamed on the same one.
        let mut examined = Examined::new();
        for realm in inputs.checked_realms() {
            let entries: Vec<_> = inputs.entries_of(realm).collect();
            entries
                .par_chunks(BATCH)
                .map(examine)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|batch| examined.append(batch));
        }
        let mut program = Self { examined, services, index: Vec::new() };
        program.index(world);
        program.inherit_failures();
        program
    }

    fn index(&mut self, world: &World<'_, A>) {
        let classes = world.registry.classes();
        self.index = vec![None; classes.iter().map(|&class| slot(class.id()) + 1).max().unwrap_or(0)];
        classes.into_iter().for_each(|class| self.index[slot(class.id())] = Some((class, None)));
        for (node, position) in self.examined.nodes.iter().zip(0..) {
            self.index[slot(node.class.id())] = Some((node.class, Some(position)));
        }
    }

    /// A class links after its supertypes, which are older than it is.
    fn inherit_failures(&mut self) {
        for (class, position) in self.index.iter().flatten().filter_map(|&(class, position)| Some((class, position?))) {
            let mut supertypes = class.superclass().into_iter().chain(class.interfaces().iter().copied());
            let inherited =
                supertypes.find_map(|supertype| self.examined.facts.unlinkable.get(&supertype.id()).cloned());
            let node = &mut self.examined.nodes[position as usize];
            if let Some(problem) = inherited.or(node.failure.take()) {
                self.examined.facts.unlinkable.insert(class.id(), problem.clone());
                (node.failure, node.summary, node.gaps) = (Some(problem), Summary::default(), Box::default());
            }
        }
    }

    /// Scans again each class that uses what another's probes have decided, until nothing new is decided.
    pub(super) fn settle_probes(&mut self, world: &World<'_, A>) {
        let facts = &self.examined.facts;
        let mut fields: FxHashSet<_> = facts.fields.keys().copied().collect();
        let mut methods: FxHashSet<_> = facts.methods.keys().copied().collect();
        for round in 0..MAX_PROBE_ROUNDS {
            let knowledge = &Knowledge { services: &self.services, facts: &self.examined.facts };
            let mut has_news = vec![false; self.index.len()];
            fields
                .iter()
                .chain(&methods)
                .filter_map(|member| Some(slot(member.0)).filter(|&slot| slot < self.index.len()))
                .for_each(|slot| has_news[slot] = true);
            let is_stale = |summary: &Summary| {
                summary.uses.iter().any(|usage| match usage.action {
                    _ if round == 0
                        && !summary.guard(*usage).is_none()
                        && knowledge.facts.unlinkable.contains_key(&usage.class) =>
                    {
                        true
                    }
                    _ if has_news.get(slot(usage.class)) != Some(&true) => false,
                    Action::Static => fields.contains(&usage.member()),
                    Action::Call | Action::Dispatch => methods.contains(&usage.member()),
                    _ => false,
                })
            };
            let rescan = |node: &mut Node<A>| {
                let facts;
                (node.summary, facts) =
                    scan(&mut world.session(), node.class, world.file(node.entry)?.get(), knowledge);
                Some(facts)
            };
            let learned: Vec<_> =
                self.examined.nodes.par_iter_mut().filter(|node| is_stale(&node.summary)).filter_map(rescan).collect();
            let mut all = Facts::default();
            learned.into_iter().for_each(|facts| all.merge(facts));
            let known = &mut self.examined.facts;
            known.absent.append(&mut all.absent);
            fields = all
                .fields
                .into_iter()
                .filter(|&(id, it)| known.fields.insert(id, it) != Some(it))
                .map(|it| it.0)
                .collect();
            methods = all
                .methods
                .into_iter()
                .filter(|&(id, it)| known.methods.insert(id, it) != Some(it))
                .map(|it| it.0)
                .collect();
            if fields.is_empty() && methods.is_empty() {
                break;
            }
        }
        self.index(world);
    }

    /// One more than the highest serial number.
    pub(super) fn class_slots(&self) -> usize {
        self.index.len()
    }

    /// How many methods each class has, by serial number.
    pub(super) fn method_counts(&self) -> impl Iterator<Item = usize> {
        self.index.iter().map(|entry| entry.map_or(0, |(class, _)| class.methods().len()))
    }

    pub(super) fn class(&self, id: ClassId) -> Option<Class<A>> {
        Some(self.index.get(slot(id))?.as_ref()?.0)
    }

    pub(super) fn method(&self, id: MemberId) -> Option<Method<A>> {
        self.class(id.0)?.method_at(id.1)
    }

    /// `None` for a class of the JDK.
    pub(super) fn node(&self, id: ClassId) -> Option<&Node<A>> {
        Some(&self.examined.nodes[self.index.get(slot(id))?.as_ref()?.1? as usize])
    }

    /// Every problem, reachable or not, with the method and line of the instruction that has it.
    pub(super) fn problems(&self) -> impl Iterator<Item = (&Arc<Problem>, Option<(MemberId, Option<u16>)>)> {
        let sites = self.examined.nodes.iter().filter(|node| !node.summary.sites.is_empty()).flat_map(|node| {
            let uses = node
                .class
                .methods()
                .flat_map(|method| node.summary.uses_of(method.index()).iter().map(move |usage| (method, usage)));
            uses.filter(|(_, usage)| usage.action == Action::Fail).map(|(method, usage)| {
                let site = &node.summary.sites[usize::from(usage.index)];
                (&site.problem, Some((MemberId::of(method), site.line)))
            })
        });
        let of_classes =
            self.examined.nodes.iter().flat_map(|node| node.failure.iter().chain(node.gaps.iter().map(|gap| &gap.1)));
        let of_services = self.services.providers.values().flatten().filter_map(|provider| provider.as_ref().err());
        let unloadable = self.examined.unloadable.iter().map(|(_, problem)| problem);
        sites.chain(
            of_classes
                .chain(of_services)
                .chain(unloadable)
                .chain(&self.examined.duplicates)
                .map(|problem| (problem, None)),
        )
    }
}

pub(super) fn slot(id: ClassId) -> usize {
    id.0.get() as usize
}

/// Loads each name that several loaders have, in all of them. A constraint on it then fails where it is imposed,
/// rather than in whichever load comes last.
fn load_contested<A: Attachments>(world: &World<'_, A>) {
    let inputs = world.inputs;
    let is_contested =
        |entry: &EntryId| (APPLICATION..entry.realm).any(|other| inputs.find(other, inputs.name(*entry)).is_some());
    let entries: Vec<_> =
        inputs.checked_realms().flat_map(|realm| inputs.entries_of(realm)).filter(is_contested).collect();
    entries.par_iter().for_each(|&entry| {
        let mut session = world.session();
        world.loaders[APPLICATION..].iter().for_each(|&loader| _ = session.load(loader, inputs.name(entry)));
    });
}
