//! Classes, loaders and modules: the operations of the lifecycle as Java code sees them, and their Java objects.

mod host;
mod loaders;
mod mirrors;
mod modifiers;
mod modules;
pub(crate) mod package_access;
mod unload;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use phin_classfile::{FieldType, Mutf8, PoolIndex};
use phin_heap::OwnerCell;
use phin_interpreter::Running;
use phin_linker::{Cause, Error, Reason};
use phin_loader::{Definition, Registry};

pub(crate) use self::host::{LoaderHost, MirrorData, bad_constant};
pub(crate) use self::loaders::owner_of;
pub(crate) use self::modifiers::{is_record, modifiers};
pub(crate) use self::unload::Collector;
use crate::jvmti::{Candidate, transform};
use crate::prelude::*;

/// What the runtime keeps for a class.
#[derive(Default)]
pub(crate) struct ClassData {
    pub constants: crate::invoke::LinkedConstants,
    /// The bootstrap loader found its file, rather than Java code or a library supplying it.
    pub is_read_by_vm: AtomicBool,
    /// Why its initialization failed.
    initialization_error: OnceLock<OwnerCell>,
}

/// What the runtime keeps for a method.
#[derive(Default)]
pub(crate) struct MethodData {
    pub marks: jdk::annotations::CachedMarks,
    pub jni: crate::jni::Binding,
}

pub(crate) fn class_data(class: Class) -> &'static ClassData {
    class.attachment().extension.get()
}

pub(crate) fn method_data(method: Method) -> &'static MethodData {
    method.attachment().extension().get()
}

impl Env {
    /// Runs an operation of the loader crate, and throws what it fails with.
    pub fn ask<T>(
        &mut self,
        operation: impl FnOnce(&'static Registry<Running>, &mut LoaderHost<'_>) -> phin_linker::Result<T, Local>,
    ) -> JavaResult<T> {
        operation(&vm().registry, &mut LoaderHost(self)).map_err(|error| match error {
            Error::Linkage(error, cause) => self.throw_linkage_error(&error, cause),
            Error::Thrown(exception) => self.throw(exception),
        })
    }

    /// Loads a class or an array class by its internal name, or throws `NoClassDefFoundError`.
    pub fn load_class(&mut self, loader: Loader, name: Mutf8<'_>, cause: Cause) -> JavaResult<Class> {
        self.ask(|registry, host| registry.load(host, loader, name, cause))
    }

    /// Defines a class from bytes that the program has supplied, once agents have seen them.
    pub fn define_from(
        &mut self,
        bytes: Vec<u8>,
        mut definition: Definition<'_, Running, MirrorData>,
    ) -> JavaResult<Class> {
        // Having a payload is what tells such a class from one that the bootstrap loader has read.
        let protection_domain = definition.payload.get_or_insert_default().protection_domain;
        let candidate = Candidate { loader: definition.loader, name: definition.name, protection_domain };
        let bytes = if definition.hidden.is_some() { bytes.into() } else { transform(self, candidate, bytes.into())? };
        self.ask(|registry, host| registry.define(host, bytes, definition))
    }

    pub fn load_boot(&mut self, name: &str) -> JavaResult<Class> {
        self.ask(|registry, host| registry.load_boot(host, name))
    }

    /// The class that a descriptor in `accessor` names, where `None` stands for `void`.
    pub fn load_type(&mut self, accessor: Class, named: Option<FieldType<'_>>, reason: Reason) -> JavaResult<Class> {
        let (loader, cause) = (accessor.loader(), Cause::by(reason, accessor));
        let class = self.ask(|registry, host| registry.load_type(host, loader, named, cause))?;
        package_access::check(self, accessor, class)?;
        Ok(class)
    }

    pub fn resolve_class(&mut self, accessor: Class, index: PoolIndex) -> JavaResult<Class> {
        self.ask(|registry, host| registry.resolve_class(host, accessor, index))
    }

    #[inline]
    pub fn array_class(&mut self, component: Class) -> JavaResult<Class> {
        component.known_array().map_or_else(|| self.ask(|registry, host| registry.array_of(host, component)), Ok)
    }

    pub fn link(&mut self, class: Class) -> JavaResult<()> {
        self.ask(|registry, host| registry.link(host, class))
    }

    /// Returns at once if this thread is initializing `class` already.
    #[inline]
    pub fn initialize(&mut self, class: Class, cause: Cause) -> JavaResult<()> {
        if class.is_initialized() {
            return Ok(());
        }
        self.scope(|env| env.ask(|registry, host| registry.initialize(host, class, cause)).map(drop))
    }
}
