//! Loaders and their `ClassLoader` objects. Each arena is one owner to the collector, with that object as its keeper.

use std::sync::OnceLock;

use parking_lot::Mutex;
use phin_heap::{Owner, Pointer};
use phin_linker::LoaderSpec;
use rustc_hash::FxHashSet;

use crate::prelude::*;

#[derive(Default)]
struct ArenaData {
    owner: OnceLock<Owner>,
    /// The arenas that a cell of this one's owner keeps.
    kept: Mutex<FxHashSet<Arena>>,
}

/// The owner of a new arena that can die starts pinned.
pub(crate) fn owner_of(arena: Arena) -> Owner {
    let new = if arena.is_permanent() { phin_heap::Heap::new_permanent_owner } else { phin_heap::Heap::new_owner };
    *arena.attachment().get::<ArenaData>().owner.get_or_init(|| new(&vm().heap, arena.address()))
}

impl Env {
    /// The `ClassLoader`, which the bootstrap loader does not have.
    pub fn loader_object(&self, loader: Loader) -> Option<Local> {
        if loader.is_boot() { None } else { self.local(owner_of(loader.arena()).keeper()) }
    }

    /// The loader for a `ClassLoader` or `null`. It lives as long as the object.
    pub fn loader_of(&self, object: Option<Local>) -> Loader {
        let Some(object) = object else { return vm().registry.boot() };
        if let Some(loader) = self.known_loader(object) {
            return loader;
        }
        // Parents come first, and a chain of them may be long.
        let lineage = std::iter::successors(Some(object), |&child| self.get_ref(child, &jdk::class_loader::PARENT));
        let unknown: Vec<Local> = lineage.take_while(|&object| self.known_loader(object).is_none()).collect();
        unknown.into_iter().rev().for_each(|object| self.register_loader(object));
        self.known_loader(object).expect("it has just been registered")
    }

    pub fn known_loader(&self, object: Local) -> Option<Loader> {
        let address: u64 = self.get(object, &jdk::class_loader::VM_LOADER);
        // SAFETY: Only `register_loader` writes the field, and the object keeps that loader alive.
        (address != 0).then(|| unsafe { Loader::from_address(address as usize) })
    }

    fn register_loader(&self, object: Local) {
        static REGISTRATION: Mutex<()> = Mutex::new(());
        let _one_at_a_time = REGISTRATION.lock();
        if self.known_loader(object).is_some() {
            return;
        }
        let field = |field: &jdk::JdkField| field.exists().then(|| self.get_ref(object, field)).flatten();
        let class = self.class_of(object);
        let name = field(&jdk::class_loader::NAME_AND_ID).map_or_else(|| class.java_name(), |name| self.text(name));
        let loader = vm().registry.new_loader(LoaderSpec {
            kind: jdk::releases::loader_kind(class),
            name,
            parent: field(&jdk::class_loader::PARENT).and_then(|parent| self.known_loader(parent)),
            parallel_capable: field(&jdk::class_loader::PARALLEL_LOCKS).is_some(),
        });
        let owner = owner_of(loader.arena());
        self.set_keeper(owner, object);
        if !owner.is_permanent() {
            owner.unpin();
        }
        if let Some(module) = field(&jdk::class_loader::UNNAMED_MODULE) {
            self.bind_module(loader.unnamed_module(), module);
        }
        self.obj(object).set_volatile(jdk::class_loader::VM_LOADER.offset(), loader.address() as u64);
    }

    /// Makes `needed` live as long as `holder`.
    pub fn keep_alive(&self, holder: Arena, needed: Arena) {
        if !needed.is_permanent()
            && holder != needed
            && holder.attachment().get::<ArenaData>().kept.lock().insert(needed)
        {
            self.retain(holder, owner_of(needed).keeper());
        }
    }

    /// A cell that holds `object` for as long as `arena` lives.
    pub fn retain(&self, arena: Arena, object: impl Pointer) -> phin_heap::OwnerCell {
        let cell = owner_of(arena).new_cell();
        self.set_cell(cell, object);
        cell
    }
}
