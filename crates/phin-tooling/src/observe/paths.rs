//! A path through the heap, in the names of its threads, classes and fields.

use phin_diagnose::story::{Hop, Link, Object, ObjectKind, Path};
use phin_heap::{Edge, Node, Strength};
use phin_interpreter::mirrored_class;
use phin_runtime::jdk::inspect::{collection, map, thread_local_entry};
use phin_runtime::prelude::*;

use super::retention::{Arrival, VisitId, Walk};
use super::sites;

/// Whether the edge is a static field, or a thread's value of a `ThreadLocal`.
pub(super) fn is_anchor(holder: Node<'_>, edge: Edge) -> bool {
    let (Node::Object(holder), Edge::Slot(offset)) = (holder, edge) else { return false };
    match mirrored_class(holder) {
        Some(class) => offset >= class.attachment().residence().statics_offset,
        None => thread_local_entry::CLASS.is(class_of(holder)),
    }
}

/// The reference field at that offset, unless it is one that the VM has added.
fn field_at(holder: Obj<'_>, offset: u32) -> Option<Field> {
    let statics = mirrored_class(holder).and_then(|class| {
        let offset = offset.checked_sub(class.attachment().residence().statics_offset)?;
        class.fields().find(|field| field.is_static() && field.offset() == offset)
    });
    let mut fields = class_of(holder).ancestry().flat_map(|class| class.fields());
    statics.or_else(|| fields.find(|field| !field.is_static() && field.offset() == offset))
}

impl<'w> Walk<'w> {
    pub fn path(&self, end: VisitId, count: usize) -> Path {
        let (mut visit, mut hops) = (&self.visits[end as usize], Vec::new());
        loop {
            match visit.arrival {
                Arrival::From(from, edge) => {
                    let holder = &self.visits[from as usize];
                    hops.push(Hop { link: self.link(holder.node, edge), target: self.object(visit.node) });
                    visit = holder;
                }
                Arrival::Root(ref origin) => {
                    hops.reverse();
                    return Path { origin: (**origin).clone(), first: self.object(visit.node), hops, count };
                }
            }
        }
    }

    fn link(&self, holder: Node<'w>, edge: Edge) -> Link {
        let (holder, offset) = match (holder, edge) {
            (_, Edge::Referent(Strength::Final)) => return Link::Finalization,
            (_, Edge::Referent(_)) => return Link::Soft,
            (Node::Object(holder), Edge::Slot(_)) if holder.shape().is_array() => return Link::Element,
            (Node::Object(holder), Edge::Slot(offset)) => (holder, offset),
            _ => return Link::Metadata,
        };
        if thread_local_entry::CLASS.is(class_of(holder)) {
            let Some(key) = holder.get_ref(jdk::reference::REFERENT.offset()) else { return Link::StaleThreadLocal };
            let field = self.thread_locals.get(&key).and_then(|&(holder, offset)| field_at(holder, offset));
            return Link::ThreadLocal(field.map(|field| format!("{}.{}", field.holder().java_name(), field.name())));
        }
        match field_at(holder, offset) {
            Some(field) if field.is_static() => Link::Static(field.name().to_string()),
            Some(field) => Link::Field { class: field.holder().java_name(), name: field.name().to_string() },
            None => Link::Metadata,
        }
    }

    fn object(&self, node: Node<'w>) -> Object {
        let of_loader = |loader: Option<&Loader>| Object {
            name: loader.map_or("of the virtual machine", |loader| loader.name()).to_owned(),
            kind: ObjectKind::Loader,
        };
        let object = match node {
            Node::Owner(owner) => return of_loader(self.loaders_by_owner.get(&owner)),
            Node::Object(object) if self.loaders_by_object.contains_key(&object) => {
                return of_loader(self.loaders_by_object.get(&object));
            }
            Node::Object(object) => object,
        };
        let class = class_of(object);
        let is_collection = || collection::CLASS.is_supertype_of(class) || map::CLASS.is_supertype_of(class);
        let (name, kind) = match mirrored_class(object) {
            Some(mirrored) => (mirrored.java_name(), ObjectKind::Class),
            None if jdk::thread::CLASS.is_supertype_of(class) => {
                (sites::name_of_thread(object).unwrap_or_else(|| "without a name".into()), ObjectKind::Thread)
            }
            None if class.is_array() => (class.java_name(), ObjectKind::Array),
            None if class.loader().is_boot() && is_collection() => (class.java_name(), ObjectKind::Collection),
            None => (class.java_name(), ObjectKind::Instance),
        };
        Object { name, kind }
    }
}
