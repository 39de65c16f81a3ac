//! The heap as a graph, for asking why something is alive.

use super::roots::{self, Root, RootSink};
use crate::object::owner::Keepers;
use crate::object::shape::{EVERYWHERE, SlotVisitor};
use crate::{Mutator, Obj, Owner, Ref, Strength, World};

/// Something that the collector keeps or frees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node<'w> {
    /// An object.
    Object(Obj<'w>),
    /// An owner.
    Owner(Owner),
}

/// How one node holds another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// An object's field or element at this offset.
    Slot(u32),
    /// A `Reference`'s referent. This is the only edge that is not strong.
    Referent(Strength),
    /// From an object to the owner of its shape.
    Shape,
    /// From a keeper to its owner, or back.
    Keeper,
    /// From an owner to the object in one of its cells.
    Cell,
}

/// A view of the heap while the world is stopped.
pub struct Graph<'w> {
    world: &'w World<'w>,
    pub(super) owners: Vec<Owner>,
    keepers: Keepers,
}

impl World<'_> {
    /// The heap's roots and edges as they are now.
    pub fn graph(&self) -> Graph<'_> {
        let owners = self.mutator().heap().owners.lock().all.clone();
        Graph { world: self, keepers: Keepers::of(&owners), owners }
    }
}

impl<'w> Graph<'w> {
    /// Every root.
    pub fn roots(&self) -> Vec<(Root, Node<'w>)> {
        let mut roots = Found { mutator: self.world.mutator(), nodes: Vec::new() };
        roots::visit_all(self.world, &self.owners, &mut roots);
        roots.nodes
    }

    /// Everything that `node` holds.
    pub fn edges(&self, node: Node<'w>) -> Vec<(Edge, Node<'w>)> {
        let mut edges = Found { mutator: self.world.mutator(), nodes: Vec::with_capacity(8) };
        match node {
            Node::Object(object) => {
                let (raw, shape) = (object.raw(), object.shape());
                // SAFETY: an `Obj` is current, and the world is stopped.
                unsafe { shape.visit_slots(raw, EVERYWHERE, &mut Slots { holder: raw, edges: &mut edges }) };
                edges.nodes.push((Edge::Shape, Node::Owner(shape.owner())));
                edges.nodes.extend(self.keepers.kept_by(raw).map(|owner| (Edge::Keeper, Node::Owner(owner))));
            }
            Node::Owner(owner) => {
                edges.add(Edge::Keeper, owner.group().keeper.get());
                owner.group().cells.lock().iter().for_each(|cell| edges.add(Edge::Cell, cell.get()));
            }
        }
        edges.nodes
    }
}

struct Found<'w, Label> {
    mutator: &'w Mutator,
    nodes: Vec<(Label, Node<'w>)>,
}

impl<Label> Found<'_, Label> {
    fn add(&mut self, label: Label, object: Ref) {
        // SAFETY: it comes from a root or a current object.
        self.nodes.extend(unsafe { self.mutator.adopt(object) }.map(|object| (label, Node::Object(object))));
    }
}

impl RootSink for Found<'_, Root> {
    fn object(&mut self, root: Root, object: Ref) -> Ref {
        self.add(root, object);
        object
    }

    fn owner(&mut self, root: Root, owner: Owner) {
        self.nodes.push((root, Node::Owner(owner)));
    }
}

struct Slots<'a, 'w> {
    holder: Ref,
    edges: &'a mut Found<'w, Edge>,
}

impl SlotVisitor for Slots<'_, '_> {
    unsafe fn strong(&mut self, slot: *mut Ref) {
        // SAFETY: the caller's contract.
        self.edges.add(Edge::Slot((slot as usize - self.holder.address()) as u32), unsafe { *slot });
    }

    unsafe fn reference(&mut self, reference: Ref, strength: Strength) {
        let offset = self.edges.mutator.heap().reference_fields().referent;
        // SAFETY: the caller's contract.
        self.edges.add(Edge::Referent(strength), unsafe { reference.get_ref(offset as usize) });
    }
}
