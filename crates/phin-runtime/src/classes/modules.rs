//! Modules and their `Module` objects.

use std::sync::OnceLock;

use phin_heap::OwnerCell;

use super::{loader_of, retain};
use crate::prelude::*;

#[derive(Default)]
struct ModuleData {
    object: OnceLock<OwnerCell>,
}

/// There is none on JDK 8, nor for the bootstrap loader's first classes until the module system has started.
pub fn module_object(env: &Env, module: Module) -> Option<Local> {
    env.local(module.attachment().get::<ModuleData>().object.get().copied())
}

/// The module for a `Module`, unless that has a name and has not been defined to the VM.
pub fn module_of(env: &Env, object: Local) -> Option<Module> {
    if env.get_ref(object, &jdk::module::NAME).is_none() {
        return Some(loader_of(env, env.get_ref(object, &jdk::module::LOADER)).unnamed_module());
    }
    let address: u64 = env.get(object, &jdk::module::VM_MODULE);
    // SAFETY: Only `bind_module` writes the field, and the object keeps that module's loader alive.
    (address != 0).then(|| unsafe { Module::from_address(address as usize) })
}

/// Makes `object` stand for `module`, also in the mirrors of the classes that are in it already.
pub fn bind_module(env: &Env, module: Module, object: Local) {
    let (loader, data) = (module.loader(), module.attachment().get::<ModuleData>());
    data.object.get_or_init(|| retain(env, loader.arena(), object));
    env.set(object, &jdk::module::VM_MODULE, module.address() as u64);
    if !module.is_named() {
        module.set_identity_hash(env.obj(object).identity_hash() as u32);
    }
    if loader.is_boot() && (!module.is_named() || loader.java_base() == Some(module)) {
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        let members = loader.arena().classes().into_iter().filter(|class| class.module() == module);
        let mirrors = members.filter_map(|class| env.load(class.attachment().mirror_if_installed()));
        mirrors.for_each(|mirror| mirror.set_ref(jdk::class::MODULE.offset(), object));
    }
}
