//! Classes, loaders and modules: the operations of the lifecycle as Java code sees them, and their Java objects.

mod editions;
mod host;
mod loaders;
mod mirrors;
mod modules;
mod origin;
pub mod package_access;
mod quiet;
mod unload;

use phin_classfile::{FieldType, Mutf8, PoolIndex};
use phin_interpreter::Running;
use phin_linker::{Cause, Error, Reason};
use phin_loader::{Definition, Registry};

pub(crate) use self::editions::keep_edition;
pub use self::editions::{add_editions, hold_newest_edition};
pub use self::host::{LoaderHost, MirrorData};
pub(crate) use self::host::{bad_constant, literal};
pub(crate) use self::loaders::{keep_alive, retain};
pub use self::loaders::{known_loader, loader_object, loader_of, owner_of};
use self::mirrors::complete_class;
pub use self::mirrors::{allocate_instance, new_mirror_array, protection_domain};
pub use self::modules::{bind_module, module_object, module_of};
pub use self::origin::{fingerprint, is_from_jdk};
pub use self::quiet::resolve_quietly;
pub use self::unload::Collector;
use crate::exceptions;
use crate::listener::{Candidate, transform};
use crate::metadata::class_data;
pub use crate::metadata::{Prototype, field_offset, is_record, modifiers, native_function};
use crate::prelude::*;

/// Runs an operation of the loader crate, and throws what it fails with.
pub fn ask<T>(
    env: &mut Env,
    operation: impl FnOnce(&'static Registry<Running>, &mut LoaderHost<'_>) -> phin_linker::Result<T, Local>,
) -> JavaResult<T> {
    operation(&vm().registry, &mut LoaderHost(env)).map_err(|error| match error {
        Error::Linkage(error, cause) => exceptions::throw_linkage_error(env, &error, cause),
        Error::Thrown(exception) => env.throw(exception),
    })
}

/// Loads a class or an array class by its internal name, or throws `NoClassDefFoundError`.
pub fn load_class(env: &mut Env, loader: Loader, name: Mutf8<'_>, cause: Cause) -> JavaResult<Class> {
    ask(env, |registry, host| registry.load(host, loader, name, cause))
}

/// Defines a class from bytes that the program has supplied, once agents have seen them.
pub fn define_from(
    env: &mut Env,
    bytes: Vec<u8>,
    mut definition: Definition<'_, Running, MirrorData>,
) -> JavaResult<Class> {
    // Having a payload is what tells such a class from one that the bootstrap loader has read.
    let protection_domain = definition.payload.get_or_insert_default().protection_domain;
    let candidate = Candidate { loader: definition.loader, name: definition.name, protection_domain };
    let bytes = if definition.hidden.is_some() { bytes.into() } else { transform(env, candidate, bytes.into())? };
    ask(env, |registry, host| registry.define(host, bytes, definition))
}

pub(crate) fn load_boot(env: &mut Env, name: &str) -> JavaResult<Class> {
    ask(env, |registry, host| registry.load_boot(host, name))
}

/// The class that a descriptor in `accessor` names, where `None` stands for `void`.
pub(crate) fn load_type(
    env: &mut Env,
    accessor: Class,
    named: Option<FieldType<'_>>,
    reason: Reason,
) -> JavaResult<Class> {
    let (loader, cause) = (accessor.loader(), Cause::by(reason, accessor));
    let class = ask(env, |registry, host| registry.load_type(host, loader, named, cause))?;
    package_access::check(env, accessor, class)?;
    Ok(class)
}

/// Resolves a `Class` constant of `accessor` (JVMS 5.4.3.1).
pub fn resolve_class(env: &mut Env, accessor: Class, index: PoolIndex) -> JavaResult<Class> {
    ask(env, |registry, host| registry.resolve_class(host, accessor, index))
}

/// The class of arrays of `component`.
#[inline]
pub fn array_class(env: &mut Env, component: Class) -> JavaResult<Class> {
    component.known_array().map_or_else(|| ask(env, |registry, host| registry.array_of(host, component)), Ok)
}

/// Verifies and prepares `class` (JVMS 5.4).
pub fn link(env: &mut Env, class: Class) -> JavaResult<()> {
    ask(env, |registry, host| registry.link(host, class))
}

/// Returns at once if this thread is initializing `class` already.
#[inline]
pub fn initialize(env: &mut Env, class: Class, cause: Cause) -> JavaResult<()> {
    if class.is_initialized() {
        return Ok(());
    }
    env.scope(|env| ask(env, |registry, host| registry.initialize(host, class, cause)).map(drop))
}
