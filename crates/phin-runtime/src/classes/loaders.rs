//! Loaders and their `ClassLoader` objects. Each arena is one owner to the collector, with that object as its keeper.

use std::sync::OnceLock;

use parking_lot::Mutex;
use phin_heap::{Owner, Pointer};
use phin_linker::LoaderSpec;
use rustc_hash::FxHashSet;

use super::bind_module;
use crate::prelude::*;

#[derive(Default)]
struct ArenaData {
    owner: OnceLock<Owner>,
    /// The arenas that a cell of this one's owner keeps.
    kept: Mutex<FxHashSet<Arena>>,
}

#[derive(Default)]
struct Registration(Mutex<()>);

/// The owner of a new arena that can die starts pinned.
pub fn owner_of(arena: Arena) -> Owner {
    let new = if arena.is_permanent() { phin_heap::Heap::new_permanent_owner } else { phin_heap::Heap::new_owner };
    *arena.attachment().get::<ArenaData>().owner.get_or_init(|| new(&vm().heap, arena.address()))
}

/// The `ClassLoader`, which the bootstrap loader does not have.
pub fn loader_object(env: &Env, loader: Loader) -> Option<Local> {
    if loader.is_boot() { None } else { env.local(owner_of(loader.arena()).keeper()) }
}

/// The loader for a `ClassLoader` or `null`. It lives as long as the object.
pub fn loader_of(env: &Env, object: Option<Local>) -> Loader {
    let Some(object) = object else { return vm().registry.boot() };
    if let Some(loader) = known_loader(env, object) {
        return loader;
    }
    // Parents come first, and a chain of them may be long.
    let lineage = std::iter::successors(Some(object), |&child| env.get_ref(child, &jdk::class_loader::PARENT));
    let unknown: Vec<Local> = lineage.take_while(|&object| known_loader(env, object).is_none()).collect();
    unknown.into_iter().rev().for_each(|object| register_loader(env, object));
    known_loader(env, object).expect("it has just been registered")
}

/// The loader for a `ClassLoader`, if the VM has met that before.
pub fn known_loader(env: &Env, object: Local) -> Option<Loader> {
    let address: u64 = env.get(object, &jdk::class_loader::VM_LOADER);
    // SAFETY: Only `register_loader` writes the field, and the object keeps that loader alive.
    (address != 0).then(|| unsafe { Loader::from_address(address as usize) })
}

fn register_loader(env: &Env, object: Local) {
    let _one_at_a_time = vm().state::<Registration>().0.lock();
    if known_loader(env, object).is_some() {
        return;
    }
    let field = |field: &jdk::JdkField| field.exists().then(|| env.get_ref(object, field)).flatten();
    let class = env.class_of(object);
    let name = field(&jdk::class_loader::NAME_AND_ID).map_or_else(|| class.java_name(), |name| env.text(name));
    let loader = vm().registry.new_loader(LoaderSpec {
        kind: jdk::releases::loader_kind(class),
        name,
        parent: field(&jdk::class_loader::PARENT).and_then(|parent| known_loader(env, parent)),
        parallel_capable: field(&jdk::class_loader::PARALLEL_LOCKS).is_some(),
    });
    let owner = owner_of(loader.arena());
    env.set_keeper(owner, object);
    if !owner.is_permanent() {
        // SAFETY: The loader is reached only through its object or its classes, and each of those keeps the owner.
        unsafe { owner.unpin() };
    }
    if let Some(module) = field(&jdk::class_loader::UNNAMED_MODULE) {
        bind_module(env, loader.unnamed_module(), module);
    }
    env.obj(object).set_volatile(jdk::class_loader::VM_LOADER.offset(), loader.address() as u64);
}

/// Makes `needed` live as long as `holder`.
pub(crate) fn keep_alive(env: &Env, holder: Arena, needed: Arena) {
    if !needed.is_permanent() && holder != needed && holder.attachment().get::<ArenaData>().kept.lock().insert(needed) {
        retain(env, holder, owner_of(needed).keeper());
    }
}

/// A cell that holds `object` for as long as `arena` lives.
pub fn retain(env: &Env, arena: Arena, object: impl Pointer) -> phin_heap::OwnerCell {
    let cell = owner_of(arena).new_cell();
    env.set_cell(cell, object);
    cell
}
