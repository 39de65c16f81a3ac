//! Modules and their `Module` objects.

use std::sync::OnceLock;

use phin_heap::OwnerCell;

use crate::prelude::*;

#[derive(Default)]
struct ModuleData {
    object: OnceLock<OwnerCell>,
}

impl Env {
    /// There is none on JDK 8, nor for the bootstrap loader's first classes until the module system has started.
    pub fn module_object(&self, module: Module) -> Option<Local> {
        self.local(module.attachment().get::<ModuleData>().object.get().copied())
    }

    /// The module for a `Module`, unless that has a name and has not been defined to the VM.
    pub fn module_of(&self, object: Local) -> Option<Module> {
        if self.get_ref(object, &jdk::module::NAME).is_none() {
            return Some(self.loader_of(self.get_ref(object, &jdk::module::LOADER)).unnamed_module());
        }
        let address: u64 = self.get(object, &jdk::module::VM_MODULE);
        // SAFETY: Only `bind_module` writes the field, and the object keeps that module's loader alive.
        (address != 0).then(|| unsafe { Module::from_address(address as usize) })
    }

    /// Makes `object` stand for `module`, also in the mirrors of the classes that are in it already.
    pub fn bind_module(&self, module: Module, object: Local) {
        let (loader, data) = (module.loader(), module.attachment().get::<ModuleData>());
        data.object.get_or_init(|| self.retain(loader.arena(), object));
        self.set(object, &jdk::module::VM_MODULE, module.address() as u64);
        if !module.is_named() {
            module.set_identity_hash(self.obj(object).identity_hash() as u32);
        }
        if loader.is_boot() && (!module.is_named() || loader.java_base() == Some(module)) {
            std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
            let members = loader.arena().classes().into_iter().filter(|class| class.module() == module);
            let mirrors = members.filter_map(|class| self.load(class.attachment().mirror_if_installed()));
            mirrors.for_each(|mirror| mirror.set_ref(jdk::class::MODULE.offset(), object));
        }
    }
}
