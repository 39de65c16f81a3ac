//! The heap as agents are shown it: objects with tags, and references with kinds. The world is stopped meanwhile.

#![expect(clippy::mutable_key_type, reason = "an `Obj` is hashed by its address, not by the mutator that it borrows")]

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::rc::Rc;

use phin_classfile::BaseType;
use phin_heap::{ELEMENTS_OFFSET, Edge, Graph, Mutator, Node, REFERENCE_BYTES, Root, World};
use phin_interpreter::mirrored_class;
use phin_runtime::prelude::*;
use phin_runtime::{classes, threads};
use rustc_hash::{FxHashMap, FxHashSet};

use super::environment::Environment;
use super::ids::Location;
use crate::reachable;

/// `jvmtiHeapReferenceKind`. The kinds from `JniGlobal` on are those of roots.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub(super) enum ReferenceKind {
    Class = 1,
    Field = 2,
    Element = 3,
    Loader = 4,
    Signers = 5,
    ProtectionDomain = 6,
    Interface = 7,
    StaticField = 8,
    Superclass = 10,
    JniGlobal = 21,
    SystemClass = 22,
    Monitor = 23,
    StackLocal = 24,
    JniLocal = 25,
    Thread = 26,
    Other = 27,
}

/// `jvmtiHeapReferenceInfo`: an index, or a thread's tag and id, a depth, a method, a location and a slot.
pub(super) type Detail = [i64; 8];

/// Stands for an index, a depth or a slot that is not known.
const UNKNOWN: i64 = -1;

pub(super) struct Reference<'w> {
    pub kind: ReferenceKind,
    pub detail: Option<Detail>,
    /// A root has none.
    pub from: Option<Obj<'w>>,
    pub to: Obj<'w>,
}

/// A primitive field, with its index and the bits of its value.
pub(super) type Primitive = (ReferenceKind, i64, BaseType, u64);

pub(super) struct Walk<'w> {
    world: &'w World<'w>,
    graph: Rc<Graph<'w>>,
    tags: FxHashMap<Obj<'w>, i64>,
    retagged: FxHashSet<Obj<'w>>,
    /// For each class, its fields and those that it inherits, with the indices that the specification gives them.
    fields: FxHashMap<Class, Rc<[(i64, Field)]>>,
}

/// Stops the world for `body`, and gives the objects the tags that it has left.
pub(super) fn walk(env: &mut Env, agent: &Environment, body: impl FnOnce(&mut Walk<'_>)) {
    env.stop_the_world(|world| {
        let tags = agent.tags.lock().objects(world.mutator()).collect();
        let (retagged, fields) = Default::default();
        let mut walk = Walk { world, graph: world.graph().into(), tags, retagged, fields };
        body(&mut walk);
        walk.retagged.iter().for_each(|&object| agent.tags.lock().set(world.mutator(), object, walk.tag(object)));
    });
}

pub(super) fn index(index: i64) -> Detail {
    [index, 0, 0, 0, 0, 0, 0, 0]
}

fn mirror(observer: &Mutator, class: Class) -> Option<Obj<'_>> {
    observer.load(class.attachment().mirror_if_installed())
}

impl<'w> Walk<'w> {
    pub fn observer(&self) -> &'w Mutator {
        self.world.mutator()
    }

    pub fn tag(&self, object: Obj<'w>) -> i64 {
        self.tags.get(&object).copied().unwrap_or(0)
    }

    pub fn class_tag(&self, object: Obj<'w>) -> i64 {
        mirror(self.observer(), class_of(object)).map_or(0, |mirror| self.tag(mirror))
    }

    /// Lets `callback` see and change an object's tag.
    pub fn with_tag<T>(&mut self, object: Obj<'w>, callback: impl FnOnce(&mut Self, *mut i64) -> T) -> T {
        let before = self.tag(object);
        let mut tag = before;
        let result = callback(self, &raw mut tag);
        if tag != before {
            self.tags.insert(object, tag);
            self.retagged.insert(object);
        }
        result
    }

    /// Shows `visit` each object that can be reached, until it breaks off.
    pub fn for_each_object(&mut self, mut visit: impl FnMut(&mut Self, Obj<'w>) -> ControlFlow<()>) {
        let mut flow = ControlFlow::Continue(());
        reachable::for_each_object(&self.graph.clone(), |object| {
            if flow.is_continue() {
                flow = visit(self, object);
            }
        });
    }

    /// Shows `report` each reference from the roots on, or from `start` on, and follows those for which it says so. Then
    /// `visit` sees each object that has been reached. Either may break off.
    pub fn follow(
        &mut self,
        start: Option<Obj<'w>>,
        mut report: impl FnMut(&mut Self, &Reference<'w>) -> ControlFlow<(), bool>,
        mut visit: impl FnMut(&mut Self, Obj<'w>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut pending: VecDeque<Node<'w>> = start.map(Node::Object).into_iter().collect();
        let mut references = if start.is_some() { Vec::new() } else { self.roots(&mut pending) };
        let mut seen = FxHashSet::default();
        loop {
            for reference in references.drain(..) {
                pending.extend(report(self, &reference)?.then_some(Node::Object(reference.to)));
            }
            let Some(node) = std::iter::from_fn(|| pending.pop_front()).find(|&node| seen.insert(node)) else {
                return ControlFlow::Continue(());
            };
            let edges = self.graph.edges(node);
            // What an owner holds, such as the constants of its classes, is shown as roots once the owner is reached.
            pending
                .extend(edges.iter().map(|&(_, to)| to).filter(|to| start.is_none() && matches!(to, Node::Owner(_))));
            let held = edges
                .into_iter()
                .filter_map(|(edge, to)| if let Node::Object(to) = to { Some((edge, to)) } else { None });
            match node {
                Node::Owner(_) => references.extend(held.map(|(_, to)| {
                    let is_system = mirrored_class(to).is_some_and(|class| class.loader().is_boot());
                    root(if is_system { ReferenceKind::SystemClass } else { ReferenceKind::Other }, None, to)
                })),
                Node::Object(object) => {
                    references = self.references_from(object, held);
                    visit(self, object)?;
                }
            }
        }
    }

    fn roots(&self, owners: &mut VecDeque<Node<'w>>) -> Vec<Reference<'w>> {
        let (mut roots, mut details) = (Vec::new(), FxHashMap::default());
        for env in threads::all_stopped(self.world) {
            let thread = self.observer().load(env.platform.object);
            let (tag, id) = thread.map_or((0, 0), |it| (self.tag(it), it.get(jdk::thread::ID.offset())));
            roots.extend(thread.map(|thread| root(ReferenceKind::Thread, None, thread)));
            details.insert(env.client(), [tag, id, UNKNOWN, 0, 0, 0, 0, 0]);
            let mut innermost = FxHashMap::default();
            (0..)
                .zip(env.frames())
                .for_each(|(depth, frame)| _ = innermost.entry(frame.method).or_insert((depth, frame)));
            for (method, object) in env.frame_references(self.observer()) {
                let (depth, frame) = innermost[&method];
                let location = Location::of(frame);
                let detail = [tag, id, depth, location.method.word() as i64, location.index, UNKNOWN, 0, 0];
                roots.push(root(ReferenceKind::StackLocal, Some(detail), object));
            }
        }
        for (why, node) in self.graph.roots() {
            match (why, node) {
                (_, Node::Owner(_)) => owners.push_back(node),
                (Root::Frame(_), _) => {}
                (Root::Local(client), Node::Object(to)) => {
                    roots.push(root(ReferenceKind::JniLocal, details.get(&client).copied(), to))
                }
                (Root::Global, Node::Object(to)) => roots.push(root(ReferenceKind::JniGlobal, None, to)),
                (Root::Monitor, Node::Object(to)) => roots.push(root(ReferenceKind::Monitor, None, to)),
                (_, Node::Object(to)) => roots.push(root(ReferenceKind::Other, None, to)),
            }
        }
        roots
    }

    fn fields_of(&mut self, class: Class) -> Rc<[(i64, Field)]> {
        let number = || {
            let interfaces = class.all_interfaces().iter().filter(|&&interface| interface != class);
            let first = interfaces.map(|interface| interface.fields().len() as i64).sum();
            let lineage: Vec<Class> = class.ancestry().collect();
            (first..).zip(lineage.into_iter().rev().flat_map(Class::fields)).collect()
        };
        self.fields.entry(class).or_insert_with(number).clone()
    }

    /// The fields that `object` has, each with its index and its offset. A mirror has its class's static ones too.
    fn fields_in(&mut self, object: Obj<'w>) -> Vec<(ReferenceKind, i64, Field, u32)> {
        let own = self.fields_of(class_of(object));
        let own = own
            .iter()
            .filter(|(_, field)| !field.is_static())
            .map(|&(index, field)| (ReferenceKind::Field, index, field));
        let statics = mirrored_class(object).map(|class| (class, self.fields_of(class)));
        let statics = statics
            .iter()
            .flat_map(|(class, all)| all.iter().filter(|(_, it)| it.is_static() && it.holder() == *class));
        let all = own.chain(statics.map(|&(index, field)| (ReferenceKind::StaticField, index, field)));
        all.map(|(kind, index, field)| (kind, index, field, classes::field_offset(field))).collect()
    }

    pub fn primitives_in(&mut self, object: Obj<'w>) -> Vec<Primitive> {
        let read = |(kind, index, field, offset): (_, _, Field, _)| {
            field.base_type().map(|it| (kind, index, it, jdk::read_field(object, offset, Some(it)).to_bits()))
        };
        self.fields_in(object).into_iter().filter_map(read).collect()
    }

    fn references_from(&mut self, object: Obj<'w>, held: impl Iterator<Item = (Edge, Obj<'w>)>) -> Vec<Reference<'w>> {
        let (observer, mirrored, fields) = (self.observer(), mirrored_class(object), self.fields_in(object));
        let class_links = match mirrored {
            None => vec![(ReferenceKind::Class, class_of(object))],
            Some(class) => {
                let superclass = class.superclass().filter(|it| it.superclass().is_some());
                let interfaces = class.interfaces().iter().map(|&interface| (ReferenceKind::Interface, interface));
                superclass.map(|it| (ReferenceKind::Superclass, it)).into_iter().chain(interfaces).collect()
            }
        };
        let of_mirror = [
            (&jdk::class::LOADER, ReferenceKind::Loader),
            (&jdk::class::SIGNERS, ReferenceKind::Signers),
            (&jdk::class::PROTECTION_DOMAIN, ReferenceKind::ProtectionDomain),
        ];
        let describe = |edge| {
            let offset = if let Edge::Slot(offset) = edge { offset } else { jdk::reference::REFERENT.offset() };
            if class_of(object).is_array() {
                return (
                    ReferenceKind::Element,
                    Some(index((i64::from(offset) - ELEMENTS_OFFSET as i64) / REFERENCE_BYTES as i64)),
                );
            }
            match of_mirror.iter().find(|(field, _)| mirrored.is_some() && field.offset_if_any() == Some(offset)) {
                Some(&(_, kind)) => (kind, None),
                None => match fields.iter().find(|&&(.., own)| own == offset) {
                    Some(&(kind, number, ..)) => (kind, Some(index(number))),
                    None => (ReferenceKind::Field, Some(index(UNKNOWN))),
                },
            }
        };
        let links = class_links.into_iter().filter_map(|(kind, class)| Some(((kind, None), mirror(observer, class)?)));
        let all = links.chain(held.map(|(edge, to)| (describe(edge), to)));
        all.map(|((kind, detail), to)| Reference { kind, detail, from: Some(object), to }).collect()
    }
}

fn root(kind: ReferenceKind, detail: Option<Detail>, to: Obj<'_>) -> Reference<'_> {
    Reference { kind, detail, from: None, to }
}
