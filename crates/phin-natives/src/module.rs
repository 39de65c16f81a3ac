//! `Module`: the JDK resolves modules, and tells the VM what it must enforce.

use phin_classfile::{Mutf8, Mutf8Buf};
use phin_interpreter::Running;
use phin_linker::{Audience, ModuleError, ModuleSpec};
use phin_runtime::classes;
use phin_runtime::exceptions::ILLEGAL_ARGUMENT;
use phin_runtime::prelude::*;

use crate::{Native, native};

pub(super) static NATIVES: &[Native] = &[
    native!("defineModule0", define),
    native!("addReads0", |env: &mut Env, from: Local, to: Option<Local>| {
        let (from, audience) =
            (defined(env, from)?, to.map_or(Ok(Audience::AllUnnamed), |to| defined(env, to).map(Audience::Only))?);
        from.add_reads(audience);
        JavaResult::Ok(())
    }),
    native!("addExports0", |env: &mut Env, from: Local, package: Local, to: Local| {
        defined(env, to).and_then(|to| export(env, from, package, Audience::Only(to)))
    }),
    native!("addExportsToAll0", |env: &mut Env, from: Local, package: Local| export(env, from, package, Audience::All)),
    native!("addExportsToAllUnnamed0", |env: &mut Env, from: Local, package: Local| export(
        env,
        from,
        package,
        Audience::AllUnnamed
    )),
];

fn defined(env: &mut Env, object: Local) -> JavaResult<Module> {
    classes::module_of(env, object).map_or_else(|| env.throw_new(ILLEGAL_ARGUMENT, "module is invalid"), Ok)
}

fn refuse<T>(env: &mut Env, error: &ModuleError) -> JavaResult<T> {
    env.throw_new(error.java_class(), error)
}

fn define(
    env: &mut Env,
    object: Local,
    open: bool,
    version: Option<Local>,
    location: Option<Local>,
    packages: Option<Local>,
) -> JavaResult<()> {
    let Some(name) = env.get_ref(object, &jdk::module::NAME) else {
        return env.throw_new(ILLEGAL_ARGUMENT, "Module name cannot be null");
    };
    let text = |string| env.text(string);
    let spec = ModuleSpec { name: text(name), version: version.map(text), location: location.map(text), open };
    let packages = packages.into_iter().flat_map(|packages| env.elements(packages)).flatten();
    let packages: Vec<Mutf8Buf> = packages.map(|package| env.internal_name(package)).collect();
    let packages: Vec<Mutf8<'_>> = packages.iter().map(Mutf8Buf::as_mutf8).collect();
    match classes::loader_of(env, env.get_ref(object, &jdk::module::LOADER)).define_module(spec, &packages) {
        Ok(module) => classes::bind_module(env, module, object),
        Err(error) => return refuse(env, &error),
    }
    Ok(())
}

fn export(env: &mut Env, from: Local, package: Local, audience: Audience<Running>) -> JavaResult<()> {
    let (from, package) = (defined(env, from)?, env.internal_name(package));
    from.add_exports(package.as_mutf8(), audience).or_else(|error| refuse(env, &error))
}
