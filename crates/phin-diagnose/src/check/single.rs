//! One class, loaded as [`check`](super::check) would load it, for tools that look at it closely.

use phin_classfile::{ClassFile, Release};
use phin_classpath::Jdk;
use phin_linker::{Attachments, Class};
use phin_loader::{Config, Host, Registry, scoped};

use super::inputs::{APPLICATION, Catalog, Inputs, define_modules};
use super::problem::Problem;
use super::world::World;
use crate::advice::Party;
use crate::{CheckError, Options, Stage};

/// What [`with_class`] does with the class.
pub trait ClassVisitor {
    /// The result, which cannot hold on to any class.
    type Output;

    /// `class` is loaded but not linked, and `file` is what it was defined from. `host` loads more classes.
    fn visit<A: Attachments, H: Host<A>>(
        self,
        registry: &Registry<A>,
        host: &mut H,
        class: Class<A>,
        file: &ClassFile<'_>,
    ) -> Self::Output;
}

/// Loads the class `name` (`acme.App`) from the JDK, or from the inputs and class path of `options`.
///
/// Only the classes that it needs are looked for, so a class path may be a large folder such as `.`.
pub fn with_class<V: ClassVisitor>(
    jdk: &Jdk,
    options: &Options,
    name: &str,
    visitor: V,
) -> Result<V::Output, CheckError> {
    let inputs = Inputs::open(jdk, options)?;
    scoped(Config::new(Release(jdk.feature() as u16)), |registry| {
        let world = World::new(&inputs, registry);
        define_modules(&inputs, &world.loaders, options)?;
        let (mut session, internal) = (world.session(), name.replace('.', "/"));
        let holder = (APPLICATION..inputs.realms.len()).find(|&realm| inputs.find_unlisted(realm, &internal).is_some());
        let loaded = match session.load(world.loaders[holder.unwrap_or(APPLICATION)], &internal) {
            Ok(loaded) => loaded,
            Err(error) => {
                let problem = Problem::met(error, Stage::Load, || Party { name: name.to_owned(), source: None });
                let cause = problem.advice(&Catalog::new(&world, &Inputs::open(jdk, options)?.listed())).cause;
                return Err(CheckError::Class(format!("{}: {cause}", problem.subject.error)));
            }
        };
        let absent = || {
            CheckError::Class(
                [&[format!("there is no class {name}")], &inputs.unreadable[..], &inputs.skipped].concat().join("\n"),
            )
        };
        let class = loaded.ok_or_else(absent)?;
        let place =
            || inputs.find_unlisted(world.loaders.iter().position(|&loader| loader == class.loader())?, &internal);
        let reread =
            if class.file().is_none() { place().and_then(|place| world.reread(place, &internal)) } else { None };
        let file = class.file().or(reread.as_ref().map(|file| file.get())).ok_or_else(absent)?;
        Ok(visitor.visit(registry, &mut session, class, file))
    })
}
