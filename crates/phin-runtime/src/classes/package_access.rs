//! A security manager's say in which packages a class may name. JDK 24 removed it.

use std::sync::OnceLock;

use parking_lot::Mutex;
use phin_classfile::PoolIndex;
use phin_linker::ClassId;
use rustc_hash::FxHashSet;

use super::{loader_object, protection_domain};
use crate::prelude::*;

/// What has happened since a security manager was installed. Nothing is recorded before, so other programs pay nothing.
#[derive(Default)]
struct UnderManager {
    first_defined: OnceLock<ClassId>,
    /// The classes that the VM has got from a loader, each with the address of that loader's arena.
    asked_for: Mutex<FxHashSet<(usize, ClassId)>>,
}

/// The VM has asked `loader` for `class` for the first time.
pub(super) fn note_asked(env: &Env, loader: Loader, class: Class) {
    if has_security_manager(env) {
        vm().state::<UnderManager>().asked_for.lock().insert((loader.arena().address(), class.id()));
    }
}

/// Asks the security manager, if there is one, whether `accessor` may use `class`, which its own loader has found.
pub(crate) fn check(env: &mut Env, accessor: Class, class: Class) -> JavaResult<()> {
    check_through(env, accessor.loader(), accessor, class)
}

/// As [`check`], for a class that `accessor` has asked another loader for.
pub fn check_through(env: &mut Env, loader: Loader, accessor: Class, class: Class) -> JavaResult<()> {
    if loader.is_boot() || !has_security_manager(env) {
        return Ok(());
    }
    let Some(domain) = protection_domain(env, accessor) else { return Ok(()) };
    check_domain(env, loader, domain, class)
}

/// Checks the direct supertypes of a class that is being defined in `domain`.
pub(super) fn check_supertypes(env: &mut Env, class: Class, domain: Option<Local>) -> JavaResult<()> {
    let Some(domain) = domain.filter(|_| !class.loader().is_boot() && has_security_manager(env)) else { return Ok(()) };
    vm().state::<UnderManager>().first_defined.get_or_init(|| class.id());
    let mut supertypes = class.superclass().into_iter().chain(class.interfaces().iter().copied());
    supertypes.try_for_each(|supertype| check_domain(env, class.loader(), domain, supertype))
}

pub(super) fn has_security_manager(env: &Env) -> bool {
    let Some(system) = jdk::system::CLASS.loaded() else { return false };
    let field = jdk::system::SECURITY_MANAGER.offset_if_any();
    field.is_some_and(|offset| env.mirror(system).get_ref_volatile(offset).is_some())
}

fn check_domain(env: &mut Env, loader: Loader, domain: Local, class: Class) -> JavaResult<()> {
    let class = class.element();
    // The manager's own code resolves classes too.
    if class.is_primitive() || env.is_checking_package {
        return Ok(());
    }
    let Some(check) = env.method_if_any(&jdk::class_loader::CHECK_PACKAGE_ACCESS)? else { return Ok(()) };
    let arguments = [loader_object(env, loader).into(), env.mirror(class).local().into(), domain.into()];
    env.is_checking_package = true;
    let outcome = env.call(check, &arguments);
    env.is_checking_package = false;
    match outcome {
        Err(thrown) if has_resolved(env, loader, domain, class) => _ = env.catch(thrown),
        other => _ = other?,
    }
    Ok(())
}

/// HotSpot asks once for each domain and class, so a domain keeps what it had before the manager was installed. That is
/// what its constants have resolved to, and what was loaded then for its descriptors, by verification or reflection.
fn has_resolved(env: &Env, loader: Loader, domain: Local, class: Class) -> bool {
    let is_in_domain = |peer: &Class| {
        let mirror = env.load(peer.attachment().mirror_if_installed());
        mirror.is_some_and(|it| env.same_object(it.get_ref(jdk::class::PROTECTION_DOMAIN.offset()), domain))
    };
    let (later, name) = (vm().state::<UnderManager>(), class.name().as_bytes());
    let is_early =
        class.loader() != loader && !later.asked_for.lock().contains(&(loader.arena().address(), class.id()));
    let mentioned_it = |peer: Class| {
        later.first_defined.get().is_none_or(|&first| peer.id() < first)
            && peer.file().is_some_and(|file| file.bytes().windows(name.len()).any(|bytes| bytes == name))
    };
    let names_it = |peer: Class| {
        (1..peer.pool().count()).any(|index| peer.resolved_class(PoolIndex(index as u16)) == Some(class))
            || is_early && mentioned_it(peer)
    };
    loader.arena().classes().into_iter().filter(|peer| peer.file().is_some()).filter(is_in_domain).any(names_it)
}
