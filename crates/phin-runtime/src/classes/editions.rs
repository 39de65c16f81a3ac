//! Giving classes new [editions](Class::original), when an agent redefines them.
//!
//! A later edition is an owner of its own to the collector. Its class keeps it while it is the newest, and after that only
//! frames, stack traces and compiled code do.

use phin_linker::OwnedFile;

use super::mirrors::charge_for_file;
use super::{class_data, keep_alive, owner_of, retain};
use crate::prelude::*;

/// Makes each file the newest edition of its class, all at one moment. The registry has checked them, and no other thread
/// is changing those classes.
pub fn add_editions(env: &mut Env, files: Vec<(Class, OwnedFile)>) -> JavaResult<()> {
    let editions = files.into_iter().map(|(class, file)| new_edition(env, class, file));
    let editions: Vec<Class> = editions.collect::<JavaResult<_>>()?;
    if editions.is_empty() {
        return Ok(());
    }
    // An edition counts toward a collection from the time when one could free it. The first goes only with its class.
    editions.iter().for_each(|edition| charge_for_file(edition.newest_edition()));
    env.publish_editions(&editions);
    for edition in editions {
        let class = edition.original();
        let cell = class_data(class).newest_keeper.get_or_init(|| owner_of(class.arena()).new_cell());
        env.set_cell(*cell, edition.attachment().keeper());
        // The class library drops what it has cached for reflection when this count changes.
        let mirror = env.mirror(class).local();
        env.set(mirror, &jdk::class::REDEFINITIONS, env.get::<i32>(mirror, &jdk::class::REDEFINITIONS).wrapping_add(1));
    }
    Ok(())
}

/// It stays for the current handle scope.
fn new_edition(env: &mut Env, class: Class, file: OwnedFile) -> JavaResult<Class> {
    let keeper = env.new_array_with(&jdk::object::CLASS, &[class.attachment().mirror()])?;
    let edition = vm().registry.new_edition(class, file);
    let owner = owner_of(edition.arena());
    env.set_keeper(owner, keeper);
    edition.attachment().install_edition(owner, retain(env, edition.arena(), keeper));
    // SAFETY: The handle keeps it until its class does.
    unsafe { owner.unpin() };
    Ok(edition)
}

/// Keeps the newest edition of `class` for the current handle scope, and gives it. Otherwise another thread could replace
/// it, and a collection free it, while the caller reads its attributes.
pub fn hold_newest_edition(env: &Env, class: Class) -> Class {
    let edition = class.newest_edition();
    if edition != class {
        env.local(edition.attachment().keeper());
    }
    edition
}

/// Keeps `edition` for as long as its class.
pub(crate) fn keep_edition(env: &Env, edition: Class) {
    keep_alive(env, edition.original().arena(), edition.arena());
}
