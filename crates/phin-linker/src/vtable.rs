//! Overriding (JVMS 5.4.5), worked out as a table with a position for each method and all that override it.
//!
//! A table is built on first use, without loading anything. Selection reads it, and running code caches what that gives.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::access::is_in_reach;
use crate::lookup::{Methods, preferred, sole_default};
use crate::model::SignatureIndex;
use crate::{Attachments, Class, Method, Signature};

/// A position in a [vtable](Class::vtable). It means the same in every subclass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VtableIndex(pub u32);

pub(crate) struct Tables<A: Attachments> {
    vtable: Box<[Option<Method<A>>]>,
    /// What stands behind each empty vtable entry, in order of position.
    uncallable: Box<[(u32, Method<A>)]>,
    index: SignatureIndex,
}

impl<A: Attachments> Tables<A> {
    /// The method that the position belongs to, callable or not.
    pub(crate) fn occupant(&self, at: usize) -> Method<A> {
        let behind = || self.uncallable[self.uncallable.partition_point(|entry| (entry.0 as usize) < at)].1;
        self.vtable[at].unwrap_or_else(behind)
    }
}

impl<'a, A: Attachments + 'a> Class<A> {
    /// The method that `invokevirtual` runs on an instance, by [`VtableIndex`]. An entry is `None` where selection
    /// fails, and [`ResolvedMethod::select`](crate::ResolvedMethod::select) then says how.
    #[inline]
    pub fn vtable(self) -> &'a [Option<Method<A>>] {
        &self.tables().vtable
    }

    #[inline]
    pub(crate) fn tables(self) -> &'a Tables<A> {
        self.data().tables.get().unwrap_or_else(|| self.build_tables())
    }

    /// Builds from the top down, so that a deep hierarchy does not recurse.
    #[cold]
    fn build_tables(self) -> &'a Tables<A> {
        let unbuilt: Vec<_> = self.ancestry().skip(1).take_while(|class| class.tables.get().is_none()).collect();
        let build = |class: Self| class.data().tables.get_or_init(|| Builder::build(class));
        unbuilt.into_iter().rev().for_each(|class| _ = build(class));
        build(self)
    }

    /// The virtual methods, its own and inherited, that have no target on an instance: abstract ones, and defaults
    /// that conflict.
    pub fn unimplemented_methods(self) -> impl Iterator<Item = Method<A>> + 'a {
        self.tables().uncallable.iter().map(|entry| entry.1)
    }

    /// The position of an interface method that the class inherits without any class declaring it.
    pub(crate) fn interface_method_slot(self, signature: Signature<'_>) -> Option<VtableIndex> {
        let tables = self.tables();
        let accept = |at| {
            let occupant = tables.occupant(at);
            occupant.has_signature(signature) && occupant.holder().is_interface()
        };
        let found =
            tables.index.find(tables.vtable.len(), signature, |at| tables.occupant(at).signature_hash(), accept);
        found.map(|at| VtableIndex(at as u32))
    }
}

impl<A: Attachments> Method<A> {
    /// Its position in the vtables of its holder and the subclasses. An interface's methods have none, nor has a
    /// method that neither overrides nor can be overridden.
    pub fn vtable_index(self) -> Option<VtableIndex> {
        self.holder().tables();
        self.vtable_slot().map(VtableIndex)
    }

    /// Whether a subclass could override it.
    #[inline]
    pub fn is_overridable(self) -> bool {
        self.is_virtual() && !self.is_final() && !self.holder().is_final()
    }
}

struct Slot<A: Attachments> {
    method: Method<A>,
    callable: bool,
}

impl<A: Attachments> Slot<A> {
    fn of(method: Method<A>) -> Self {
        Self { method, callable: !method.is_abstract() }
    }

    /// The slot for an interface method, which `class` inherits from several interfaces.
    fn chosen(class: Class<A>, method: Method<A>) -> Self {
        let candidates: Methods<A> = class.maximally_specific(method.signature());
        Self { method: preferred(&candidates).unwrap_or(method), callable: sole_default(&candidates).is_some() }
    }
}

struct Builder<A: Attachments> {
    class: Class<A>,
    slots: Vec<Slot<A>>,
}

impl<A: Attachments> Builder<A> {
    fn build(class: Class<A>) -> Tables<A> {
        let mut builder = Self { class, slots: Vec::new() };
        if !class.is_interface() {
            builder.inherit_and_override();
            builder.add_own_methods();
            builder.add_interface_methods();
        }
        let slots = builder.slots;
        let uncallable = slots.iter().enumerate().filter(|(_, slot)| !slot.callable);
        Tables {
            vtable: slots.iter().map(|slot| slot.callable.then_some(slot.method)).collect(),
            uncallable: uncallable.map(|(at, slot)| (at as u32, slot.method)).collect(),
            index: SignatureIndex::default(),
        }
    }

    fn inherit_and_override(&mut self) {
        let Some(inherited) = self.class.superclass().map(Class::tables) else { return };
        self.slots.reserve(inherited.vtable.len() + self.class.methods().len());
        for at in 0..inherited.vtable.len() {
            let occupant = inherited.occupant(at);
            let own = self.class.declared_method(occupant.signature());
            let Some(own) = own.filter(|own| own.is_virtual() && overridden_at(self.class, at).is_some()) else {
                self.slots.push(Slot { method: occupant, callable: inherited.vtable[at].is_some() });
                continue;
            };
            // Whatever overrides the slot from here on overrides `own` too, unless `own` is package-private.
            if !own.is_package_private() || !own.is_overridable() {
                own.set_vtable_slot(at);
            }
            self.slots.push(Slot::of(own));
        }
    }

    fn add_own_methods(&mut self) {
        let needs_slot = |method: &Method<A>| method.is_overridable() || method.is_abstract();
        for method in self.class.methods().filter(needs_slot).filter(|method| method.vtable_slot().is_none()) {
            method.set_vtable_slot(self.slots.len());
            self.slots.push(Slot::of(method));
        }
    }

    /// Gives a slot to each method that only interfaces declare, and chooses again where a new interface has a say.
    fn add_interface_methods(&mut self) {
        let class = self.class;
        let mut added: Vec<Option<Slot<A>>> = Vec::new();
        let mut positions = FxHashMap::default();
        let mut contested = FxHashSet::default();
        for method in class.added_interfaces().iter().flat_map(|interface| interface.methods()) {
            let signature = method.signature();
            // A class's method needs no slot of the interface's, nor any at all if it is final.
            if !method.is_virtual() || class.instance_method(signature).is_some() {
                continue;
            }
            let at = *positions.entry(signature).or_insert(added.len());
            if at == added.len() {
                added.push(Some(Slot::of(method)));
            } else {
                contested.insert(at);
            }
        }
        if added.is_empty() {
            return;
        }
        for slot in &mut self.slots {
            let Some(&at) = positions.get(&slot.method.signature()) else { continue };
            added[at] = None;
            if slot.method.holder().is_interface() {
                *slot = Slot::chosen(class, slot.method);
            }
        }
        for (at, slot) in added.into_iter().enumerate() {
            self.slots
                .extend(slot.map(|slot| if contested.contains(&at) { Slot::chosen(class, slot.method) } else { slot }));
        }
    }
}

/// The method that one of `class`'s, with the same signature, overrides at an inherited position. A package-private
/// method out of reach may itself override one that is in reach, and overriding is transitive.
pub(crate) fn overridden_at<A: Attachments>(class: Class<A>, at: usize) -> Option<Method<A>> {
    let above = class.ancestry().skip(1).map(Class::tables).take_while(|tables| at < tables.vtable.len());
    above.map(|tables| tables.occupant(at)).find(|&occupant| is_in_reach(occupant, class))
}
