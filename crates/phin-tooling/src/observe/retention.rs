//! One walk of the heap, which finds each way into each user-defined loader.
//!
//! A loader's realm is the loader, its classes and their instances, any of which keeps all of it alive. The walk goes
//! breadth first and enters no realm until all outside has been seen, so no path to a loader leads through that loader.

use std::collections::VecDeque;

use indexmap::IndexMap;
use phin_diagnose::story::{Origin, Survivor};
use phin_heap::{Edge, Graph, Mutator, Node, Owner, Root, Strength, World};
use phin_interpreter::{is_instance, mirrored_class};
use phin_linker::LoaderKind;
use phin_runtime::classes::owner_of;
use phin_runtime::prelude::*;
use phin_runtime::threads;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{observer, paths, sites};

/// How many different ways into one loader are kept.
const MAX_WAYS: usize = 64;
/// How many of the realms on a path are looked at, to see whether it comes back to one.
const MAX_REALMS: usize = 16;

/// A position in [`Walk::visits`].
pub(super) type VisitId = u32;

pub(super) enum Arrival {
    Root(Box<Origin>),
    From(VisitId, Edge),
}

pub(super) struct Visit<'w> {
    pub node: Node<'w>,
    pub arrival: Arrival,
    /// The last root, static field or thread-local value on its path: what a person would call the path's start.
    anchor: VisitId,
    /// The last realm that its path has entered, by its position in [`Walk::entered`].
    realm: Option<u32>,
}

/// What references have in common when one path can stand for them all.
#[derive(PartialEq, Eq, Hash)]
enum Way {
    Root(VisitId),
    /// An anchor, the class of the holder, and the offset of its field or zero for any element.
    Field(VisitId, Option<Class>, u32),
    /// Any number of references from a child loader's realm, or from another loader's metadata.
    Loader(Option<Loader>),
}

#[derive(Default)]
struct Ways {
    /// With the visit that ends the first such path, and the number of references.
    found: IndexMap<Way, (VisitId, usize)>,
    are_firm: bool,
}

pub(super) struct Walk<'w> {
    graph: &'w Graph<'w>,
    pub mutator: &'w Mutator,
    pub loaders_by_owner: FxHashMap<Owner, Loader>,
    pub loaders_by_object: FxHashMap<Obj<'w>, Loader>,
    pub visits: Vec<Visit<'w>>,
    /// For each `ThreadLocal`, an object and the offset of its field that holds it.
    pub thread_locals: FxHashMap<Obj<'w>, (Obj<'w>, u32)>,
    /// A bit for each reference, 64 to an entry, so that neighbours in the heap share one.
    seen_objects: FxHashMap<u32, u64>,
    seen_owners: FxHashSet<Owner>,
    /// Each with the one that its path had entered before.
    entered: Vec<(Loader, Option<u32>)>,
    outside: VecDeque<VisitId>,
    inside: VecDeque<VisitId>,
    /// The soft and final references that have been met.
    loose: Vec<(VisitId, Edge, Node<'w>)>,
    /// What is found now counts only for a loader that nothing firmer keeps.
    is_last_resort: bool,
    ways: FxHashMap<Loader, Ways>,
}

/// The user-defined loaders that outlive a full collection, in the order of their numbers.
pub(super) fn survivors(env: &mut Env) -> Vec<Survivor> {
    let user_loaders = || vm().registry.loaders().into_iter().filter(|loader| loader.kind() == LoaderKind::User);
    if user_loaders().next().is_none() {
        return Vec::new();
    }
    env.collect_full();
    let mut survivors: Vec<Survivor> = env.stop_the_world(|world| {
        let graph = world.graph();
        let mut walk = Walk::new(&graph, world.mutator());
        walk.run(world);
        user_loaders().map(|loader| walk.survivor(loader)).collect()
    });
    // Other threads ran between the collection and the walk, and may have let go of one.
    survivors.retain(|survivor| !survivor.paths.is_empty());
    survivors.sort_by_key(|survivor| survivor.loader.id);
    survivors
}

/// Keeps the map of the shutdown hooks once `class` has made it. They have run by the time that the survivors are
/// looked for, and until then they kept their loaders.
pub(super) fn remember_hooks(env: &Env, class: Class) {
    let Some((statics, offset)) = jdk::inspect::shutdown_hooks(class).map(|field| env.static_field(field)) else {
        return;
    };
    statics.get_ref(offset).into_iter().for_each(|map| _ = observer().shutdown_hooks.set(env.new_global(map)));
}

/// Whether no path to a loader leads through the node, as is so of most objects. What permanent owners hold is walked
/// from the roots.
fn is_dead_end(node: Node<'_>) -> bool {
    match node {
        Node::Owner(owner) => owner.is_permanent(),
        Node::Object(object) => {
            let shape = object.shape();
            shape.owner().is_permanent() && (!shape.has_references() || jdk::string::CLASS.is(class_of(object)))
        }
    }
}

impl<'w> Walk<'w> {
    fn new(graph: &'w Graph<'w>, mutator: &'w Mutator) -> Self {
        let (arenas, loaders) = (vm().registry.arenas().into_iter(), vm().registry.loaders().into_iter());
        let loaders_by_owner: FxHashMap<_, _> = arenas.map(|arena| (owner_of(arena), arena.loader())).collect();
        Self {
            graph,
            mutator,
            loaders_by_object: loaders.filter_map(|it| Some((sites::loader_object(mutator, it)?, it))).collect(),
            seen_owners: FxHashSet::default(),
            loaders_by_owner,
            visits: Vec::new(),
            thread_locals: FxHashMap::default(),
            seen_objects: FxHashMap::default(),
            entered: Vec::new(),
            outside: VecDeque::new(),
            inside: VecDeque::new(),
            loose: Vec::new(),
            is_last_resort: false,
            ways: FxHashMap::default(),
        }
    }

    /// The roots that mean most to a person go first, so that a path starts at one if it can.
    fn run(&mut self, world: &'w World<'w>) {
        let (mutator, threads) = (self.mutator, threads::all_stopped(world));
        let permanent = vm().registry.classes().into_iter().filter(|class| class.arena().is_permanent());
        let mirrors = permanent.filter_map(|class| mutator.load(class.attachment().mirror()));
        let objects = threads.iter().flat_map(|env| [env.platform.object, env.current_thread]);
        let objects: indexmap::IndexSet<Obj<'w>> = objects.filter_map(|thread| mutator.load(thread)).collect();
        mirrors.chain(objects.iter().copied()).for_each(|object| self.start(Origin::Itself, Node::Object(object)));
        self.drain(false);
        let hooks = observer().shutdown_hooks.get().and_then(|&hooks| mutator.load(hooks));
        hooks.into_iter().for_each(|hooks| self.start(Origin::ShutdownHooks, Node::Object(hooks)));
        self.drain(false);
        threads.iter().for_each(|thread| self.start_at_frames(thread));
        self.drain(false);

        let (mut others, graph) = (Vec::new(), self.graph);
        for (root, node) in graph.roots() {
            match (root, node) {
                (Root::Global, Node::Object(object)) if objects.contains(&object) => {}
                (Root::Global, Node::Object(object)) if hooks == Some(object) => {}
                (Root::Global, _) => self.start(Origin::Native, node),
                (Root::Pinned, Node::Owner(owner)) if owner.is_permanent() => {
                    graph.edges(node).into_iter().for_each(|(_, held)| self.start(Origin::Constant, held));
                }
                // An uncaught exception, which the VM holds only because the program is ending with it.
                (_, Node::Object(object)) if jdk::throwable::CLASS.is_supertype_of(class_of(object)) => {}
                _ => others.push(node),
            }
        }
        self.drain(true);
        self.is_last_resort = true;
        others.into_iter().for_each(|node| self.start(Origin::Vm, node));
        self.drain(true);
        while let Some((from, edge, node)) = self.loose.pop() {
            self.arrive(Arrival::From(from, edge), node);
            self.drain(true);
        }
    }

    fn start_at_frames(&mut self, env: &Env) {
        let (mutator, thread) = (self.mutator, sites::thread_name(self.mutator, env));
        let name = |method: Method| format!("{}.{}", method.holder().java_name(), method.name());
        let mut running = FxHashSet::default();
        for method in env.frames().map(|frame| frame.method).filter(|method| running.insert(method.holder().loader())) {
            let mirror = mutator.load(method.holder().attachment().mirror()).map(Node::Object);
            let origin = Origin::Code { method: name(method), thread: thread.clone() };
            mirror.into_iter().for_each(|mirror| self.start(origin.clone(), mirror));
        }
        for (method, object) in env.frame_references(mutator) {
            let is_told = self.realm(Node::Object(object)).is_some_and(|loader| running.contains(&loader));
            if !is_told {
                self.start(Origin::Variable { method: name(method), thread: thread.clone() }, Node::Object(object));
            }
        }
    }

    fn start(&mut self, origin: Origin, node: Node<'w>) {
        self.arrive(Arrival::Root(origin.into()), node);
    }

    fn realm(&self, node: Node<'w>) -> Option<Loader> {
        let loader = match node {
            Node::Owner(owner) => *self.loaders_by_owner.get(&owner)?,
            Node::Object(object) => match self.loaders_by_object.get(&object) {
                Some(&loader) if loader.kind() == LoaderKind::User => loader,
                _ => mirrored_class(object).unwrap_or_else(|| class_of(object)).loader(),
            },
        };
        (loader.kind() == LoaderKind::User).then_some(loader)
    }

    /// The realms that a path has entered, last first.
    fn realms(&self, last: Option<u32>) -> impl Iterator<Item = Loader> {
        let positions = std::iter::successors(last, |&position| self.entered[position as usize].1);
        positions.map(|position| self.entered[position as usize].0).take(MAX_REALMS)
    }

    fn arrive(&mut self, arrival: Arrival, node: Node<'w>) {
        if is_dead_end(node) {
            return;
        }
        let id = self.visits.len() as VisitId;
        let (anchor, mut realm) = match arrival {
            Arrival::Root(_) => (id, None),
            Arrival::From(from, edge) => {
                let holder = &self.visits[from as usize];
                (if paths::is_anchor(holder.node, edge) { id } else { holder.anchor }, holder.realm)
            }
        };
        let is_new = match node {
            Node::Object(object) => {
                let (bits, bit) =
                    (self.seen_objects.entry(object.raw().0 / 64).or_default(), 1 << (object.raw().0 % 64));
                std::mem::replace(bits, *bits | bit) & bit == 0
            }
            Node::Owner(owner) => self.seen_owners.insert(owner),
        };
        let entry = self.realm(node).filter(|&loader| self.realms(realm).all(|earlier| earlier != loader));
        let is_first_of_way = entry.is_some_and(|loader| self.record(loader, self.way(loader, &arrival, anchor), id));
        if let Some(loader) = entry.filter(|_| is_new) {
            self.entered.push((loader, realm));
            realm = Some(self.entered.len() as u32 - 1);
        }
        if is_new {
            if entry.is_some() { &mut self.inside } else { &mut self.outside }.push_back(id);
        }
        if is_new || is_first_of_way {
            self.visits.push(Visit { node, arrival, anchor, realm });
        }
    }

    fn way(&self, loader: Loader, arrival: &Arrival, anchor: VisitId) -> Way {
        let &Arrival::From(from, edge) = arrival else { return Way::Root(anchor) };
        let holder = &self.visits[from as usize];
        let through = self.realms(holder.realm).next();
        let mut lineage = std::iter::successors(through, |loader| loader.parent()).take(MAX_REALMS);
        match (holder.node, edge) {
            _ if lineage.any(|ancestor| ancestor == loader) => Way::Loader(through),
            (Node::Object(object), Edge::Slot(offset)) => {
                Way::Field(anchor, Some(class_of(object)), if object.shape().is_array() { 0 } else { offset })
            }
            (_, Edge::Referent(_)) => Way::Field(anchor, None, 0),
            _ => Way::Loader(through),
        }
    }

    /// Returns whether the visit `id` is to stand for that way.
    fn record(&mut self, loader: Loader, way: Way, id: VisitId) -> bool {
        let ways = self.ways.entry(loader).or_default();
        ways.are_firm |= !self.is_last_resort;
        if let Some((_, count)) = ways.found.get_mut(&way) {
            *count += usize::from(!matches!(way, Way::Loader(_)));
            return false;
        }
        let is_wanted = ways.found.len() < MAX_WAYS && !(self.is_last_resort && ways.are_firm);
        is_wanted && ways.found.insert(way, (id, 1)).is_none()
    }

    fn drain(&mut self, enters_realms: bool) {
        let thread_local = jdk::inspect::thread_local::CLASS.loaded();
        while let Some(id) = self.outside.pop_front().or_else(|| enters_realms.then(|| self.inside.pop_front())?) {
            let holder = self.visits[id as usize].node;
            for (edge, node) in self.graph.edges(holder) {
                match edge {
                    Edge::Referent(Strength::Soft | Strength::Final) => self.loose.push((id, edge, node)),
                    Edge::Referent(_) => {}
                    _ => self.arrive(Arrival::From(id, edge), node),
                }
                if let (Node::Object(holder), Edge::Slot(offset), Node::Object(object)) = (holder, edge, node)
                    && thread_local.is_some_and(|class| is_instance(object, class))
                    && !holder.shape().is_array()
                    && (mirrored_class(holder).is_some() || !self.thread_locals.contains_key(&object))
                {
                    self.thread_locals.insert(object, (holder, offset));
                }
            }
        }
    }

    fn survivor(&self, loader: Loader) -> Survivor {
        let ways = self.ways.get(&loader).into_iter().flat_map(|ways| ways.found.values());
        Survivor {
            loader: sites::fresh_profile(self.mutator, loader),
            is_closed: sites::loader_object(self.mutator, loader).is_some_and(jdk::inspect::is_closed_loader),
            classes: loader.arena().classes().into_iter().filter(|class| !class.is_array()).count(),
            paths: ways.map(|&(end, count)| self.path(end, count)).collect(),
        }
    }
}
