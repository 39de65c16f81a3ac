//! Checks the invariants that collection relies on, reading no address before it is known to be good.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::graph::{Edge, Graph, Node};
use crate::handle::cell::Cell;
use crate::memory::cards::CARD_BYTES;
use crate::memory::generations::Generations;
use crate::memory::{gap, large};
use crate::{ELEMENTS_OFFSET, Heap, Mutator, Owner, Ref, World};

/// A broken invariant of the heap.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}: {address:#x}, found through {holder}")]
pub struct Corruption {
    /// What is wrong.
    pub problem: Problem,
    /// The address that is at fault.
    pub address: usize,
    /// Where the address was found.
    pub holder: String,
}

/// The ways in which a heap can be broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    /// Usually a raw reference that was kept across a safepoint.
    #[error("no object starts at this address")]
    NotAnObject,
    /// A store was made without its barrier.
    #[error("the next minor collection would miss this young object")]
    NotRemembered,
    /// A frame reports an owner that has died.
    #[error("this owner is dead")]
    DeadOwner,
    /// The table of object starts is wrong.
    #[error("a card does not lead to this object")]
    WrongStart,
}

impl Mutator {
    /// Stops the world and checks the heap.
    pub fn verify_heap(&mut self) -> Result<(), Corruption> {
        self.stop_the_world(|world| verify(world, &world.mutator().heap().storage.lock().generations))
    }
}

struct Verifier<'a> {
    heap: &'a Heap,
    spaces: &'a Generations,
    shapes: FxHashSet<u32>,
    owners: FxHashSet<Owner>,
    /// The objects that are not in eden's buffers, which cannot be walked.
    walked: FxHashSet<Ref>,
}

pub fn verify(world: &World<'_>, spaces: &Generations) -> Result<(), Corruption> {
    let graph = world.graph();
    let mut shapes = FxHashSet::default();
    for owner in &graph.owners {
        shapes.extend(owner.group().shapes.lock().iter().map(|shape| shape.id()));
    }
    let (heap, owners) = (world.mutator().heap(), graph.owners.iter().copied().collect());
    let mut verifier = Verifier { heap, spaces, shapes, owners, walked: FxHashSet::default() };
    verifier.walk(spaces.old.objects())?;
    verifier.walk(spaces.survivor.objects())?;
    for island in spaces.in_order().into_iter().flat_map(|space| &space.islands) {
        verifier.admit(Ref::at(island.start), island)?;
    }
    spaces.large.objects().try_for_each(|object| verifier.admit(object, &heap.geometry.large).map(drop))?;
    verifier.check_cells()?;
    verifier.trace(&graph)
}

fn blame(holder: impl Fn() -> String, address: usize) -> impl FnOnce(Problem) -> Corruption {
    move |problem| Corruption { problem, address, holder: holder() }
}

fn require(holds: bool, problem: Problem) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(problem) }
}

impl Verifier<'_> {
    /// The object's size, if it has a shape and lies within `space`.
    fn measure(&self, object: Ref, space: &Range<usize>) -> Result<usize, Problem> {
        let fits = |bytes| space.contains(&object.address()) && object.address() + bytes <= space.end;
        // SAFETY: each read follows the check that makes it valid.
        unsafe {
            let has_shape = fits(ELEMENTS_OFFSET as usize) && self.shapes.contains(&object.shape_id());
            require(has_shape && fits(object.size()), Problem::NotAnObject).map(|()| object.size())
        }
    }

    /// Notes that an object must start here, and gives its size.
    fn admit(&mut self, object: Ref, space: &Range<usize>) -> Result<usize, Corruption> {
        self.walked.insert(object);
        self.measure(object, space).map_err(blame(|| "a walk of its space".to_owned(), object.address()))
    }

    fn walk(&mut self, space: Range<usize>) -> Result<(), Corruption> {
        let mut address = space.start;
        while address < space.end {
            let object = Ref::at(address);
            // SAFETY: the word is in the used part of the space.
            let end = address + unsafe { gap::length_at(object) }.map_or_else(|| self.admit(object, &space), Ok)?;
            let mut cards = (address.next_multiple_of(CARD_BYTES)..end.min(space.end)).step_by(CARD_BYTES);
            // SAFETY: the cards are in the used part of the old space.
            let leads_here = |card| unsafe { self.heap.geometry.starts.covering(card) } == object;
            require(self.heap.geometry.is_in_nursery(object) || cards.all(leads_here), Problem::WrongStart)
                .map_err(blame(|| "a walk of its space".to_owned(), address))?;
            address = end;
        }
        Ok(())
    }

    fn check_object(&self, object: Ref) -> Result<(), Problem> {
        if self.walked.contains(&object) { Ok(()) } else { self.measure(object, &self.spaces.eden.objects()).map(drop) }
    }

    fn check_cells(&self) -> Result<(), Corruption> {
        let mut result = Ok(());
        let mut check = |holder: &str, (object, is_remembered): (Ref, bool)| {
            if result.is_ok() && !object.is_null() {
                let remembered =
                    require(!self.heap.geometry.may_be_young(object) || is_remembered, Problem::NotRemembered);
                result =
                    self.check_object(object).and(remembered).map_err(blame(|| holder.to_owned(), object.address()));
            }
        };
        let state = |cell: &Cell| (cell.get(), cell.is_remembered());
        self.heap.globals.lock().cells.iter().for_each(|cell| check("a global handle", state(cell)));
        self.heap.weaks.lock().cells.iter().for_each(|cell| check("a weak handle", state(cell)));
        self.owners.iter().for_each(|owner| owner.for_each_cell(|cell| check("an owner's cell", state(cell))));
        for shard in &self.heap.interned.0 {
            shard.lock().objects().for_each(|entry| check("the interned objects", entry));
        }
        result
    }

    fn check_node(&self, node: Node<'_>, holder: impl Fn() -> String) -> Result<(), Corruption> {
        match node {
            Node::Object(object) => self.check_object(object.raw()).map_err(blame(holder, object.raw().address())),
            Node::Owner(owner) => {
                require(self.owners.contains(&owner), Problem::DeadOwner).map_err(blame(holder, owner.address()))
            }
        }
    }

    fn check_edge(&self, from: Node<'_>, edge: Edge, to: Node<'_>) -> Result<(), Corruption> {
        let holder = || format!("{edge:?} of {from:?}");
        self.check_node(to, holder)?;
        let (Node::Object(from), Node::Object(to)) = (from, to) else { return Ok(()) };
        let offset = if let Edge::Slot(offset) = edge { offset } else { self.heap.reference_fields().referent };
        let geometry = &self.heap.geometry;
        // SAFETY: the object has been checked.
        let is_tenured = || geometry.large.contains(&to.raw().address()) && unsafe { large::is_tenured(to.raw()) };
        let needs_card = geometry.may_be_young(to.raw()) && !is_tenured() && !geometry.is_in_nursery(from.raw());
        // SAFETY: the slot is in a checked object, and the world is stopped.
        let has_card = || unsafe { geometry.cards.is_dirty(from.raw().address() + offset as usize) };
        require(!needs_card || has_card(), Problem::NotRemembered).map_err(blame(holder, to.raw().address()))
    }

    fn trace(&self, graph: &Graph<'_>) -> Result<(), Corruption> {
        let (mut seen, mut unscanned) = (FxHashSet::default(), Vec::new());
        for (root, node) in graph.roots() {
            self.check_node(node, || format!("the root {root:?}"))?;
            unscanned.extend(seen.insert(node).then_some(node));
        }
        while let Some(from) = unscanned.pop() {
            for (edge, to) in graph.edges(from) {
                self.check_edge(from, edge, to)?;
                unscanned.extend(seen.insert(to).then_some(to));
            }
        }
        Ok(())
    }
}
