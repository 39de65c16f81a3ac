//! What the class library has told the VM of the boot layer's modules, so that a later run need not be told.

use phin_classfile::Mutf8;
use phin_interpreter::Running;
use phin_linker::{Audience, ModuleSpec};
use phin_runtime::classes;
use phin_runtime::prelude::*;
use serde::{Deserialize, Serialize};

use super::objects::{Captured, Number, Restored};

/// An [`Audience`], with a module as the number of its object.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Grant {
    All,
    AllUnnamed,
    Only(Number),
}

#[derive(Serialize, Deserialize)]
struct Definition<'a> {
    object: Number,
    name: &'a str,
    version: Option<&'a str>,
    location: Option<&'a str>,
    open: bool,
    reads: Vec<Grant>,
    /// Each with those that it is exported to.
    packages: Vec<(&'a [u8], Vec<Grant>)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Modules<'a>(#[serde(borrow)] Vec<Definition<'a>>);

impl Modules<'static> {
    /// Describes the named modules whose objects are in `graph`. `None` if one of them names a module that is not.
    pub fn capture<'e>(env: &'e Env, graph: &Captured<'e>) -> Option<Self> {
        let number_of = |module: Module| graph.number_of(env.obj(classes::module_object(env, module)?));
        let grants = |audiences: Vec<Audience<Running>>| {
            let grant = |audience| match audience {
                Audience::All => Some(Grant::All),
                Audience::AllUnnamed => Some(Grant::AllUnnamed),
                Audience::Only(module) => number_of(module).map(Grant::Only),
            };
            audiences.into_iter().map(grant).collect::<Option<Vec<Grant>>>()
        };
        let describe = |module: Module| {
            let ModuleSpec { name, version, location, open } = module.spec()?;
            let packages =
                module.packages().into_iter().map(|it| Some((it.name().as_bytes(), grants(it.audiences())?)));
            Some(Definition {
                object: number_of(module)?,
                name,
                version: version.as_deref(),
                location: location.as_deref(),
                open: *open,
                reads: grants(module.readings())?,
                packages: packages.collect::<Option<_>>()?,
            })
        };
        let objects = graph.instances(jdk::module::CLASS.loaded()?).map(Obj::local);
        let named = objects.filter(|&object| env.get_ref(object, &jdk::module::NAME).is_some());
        named.map(|object| describe(classes::module_of(env, object)?)).collect::<Option<_>>().map(Self)
    }
}

impl Modules<'_> {
    /// The VM has no named module yet, so what it has accepted before it accepts again.
    pub fn define(&self, env: &Env, graph: &Restored) {
        let define = |definition: &Definition<'_>| {
            let &Definition { object, name, version, location, open, .. } = definition;
            let (version, location) = (version.map(Into::into), location.map(Into::into));
            let packages: Vec<Mutf8<'_>> = definition.packages.iter().map(|it| Mutf8::from_bytes(it.0)).collect();
            let loader = classes::loader_of(env, env.get_ref(graph.object(object), &jdk::module::LOADER));
            let module = loader.define_module(ModuleSpec { name: name.into(), version, location, open }, &packages);
            module.inspect(|&module| classes::bind_module(env, module, graph.object(object))).expect("it is new")
        };
        let modules: Vec<Module> = self.0.iter().map(define).collect();
        let audience = |grant: &Grant| match *grant {
            Grant::All => Audience::All,
            Grant::AllUnnamed => Audience::AllUnnamed,
            Grant::Only(object) => {
                Audience::Only(classes::module_of(env, graph.object(object)).expect("it is defined"))
            }
        };
        for (module, definition) in modules.into_iter().zip(&self.0) {
            definition.reads.iter().for_each(|grant| module.add_reads(audience(grant)));
            for (package, grant) in
                definition.packages.iter().flat_map(|(name, all)| all.iter().map(move |it| (name, it)))
            {
                module.add_exports(Mutf8::from_bytes(package), audience(grant)).expect("the module has the package");
            }
        }
    }
}
