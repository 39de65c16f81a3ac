//! Giving classes new [editions](Class::original), when an agent redefines them.

use phin_linker::OwnedFile;

use super::mirrors::charge_for_file;
use crate::prelude::*;

/// Makes each file the newest edition of its class, all at one moment. The registry has checked them.
pub fn add_editions(env: &mut Env, editions: Vec<(Class, OwnedFile)>) {
    if editions.is_empty() {
        return;
    }
    let classes: Vec<Class> = editions.iter().map(|&(class, _)| class).collect();
    env.redefine_classes(editions);
    for class in classes {
        charge_for_file(class.newest_edition());
        // The class library drops what it has cached for reflection when this count changes.
        let mirror = env.mirror(class).local();
        env.set(mirror, &jdk::class::REDEFINITIONS, env.get::<i32>(mirror, &jdk::class::REDEFINITIONS).wrapping_add(1));
    }
}
