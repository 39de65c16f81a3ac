//! Modules. The class library makes each change.

use phin_jni::{Block, Object, Out, Text};
use phin_runtime::classes;
use phin_runtime::prelude::*;

use super::{answer, answer_list, class_in, in_scope, in_vm, instance_in, reference};
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status};

pub(super) extern "C" fn all(_: &Environment, count: Out<i32>, out: Out<Block<Object>>) -> Status {
    in_vm(|env| {
        let loaders = vm().registry.loaders().into_iter();
        let modules = loaders.flat_map(|loader| loader.named_modules().into_iter().chain([loader.unnamed_module()]));
        let objects = modules.filter_map(|module| classes::module_object(env, module));
        answer_list(count, out, &objects.map(|object| Some(object.handle())).collect::<Vec<_>>())
    })
}

pub(super) extern "C" fn named(_: &Environment, loader: Object, package: Text, out: Out<Object>) -> Status {
    in_vm(|env| {
        let given = |_| instance_in(env, loader, &jdk::class_loader::CLASS, Error::ILLEGAL_ARGUMENT);
        let loader = classes::loader_of(env, loader.map(given).transpose()?);
        let module = loader.module_of_package(package.get().ok_or(Error::NULL_POINTER)?);
        answer(out, reference(env, classes::module_object(env, module).filter(|_| module.is_named())))
    })
}

fn module_in(env: &Env, module: Object) -> Result<Value, Error> {
    module.ok_or(Error::NULL_POINTER)?;
    instance_in(env, module, &jdk::module::CLASS, Error::INVALID_MODULE).map(Value::from)
}

fn mirror_in(env: &Env, class: Object) -> Result<Value, Error> {
    class_in(env, class).map(|class| env.mirror(class).local().into())
}

/// Calls `method` with the module and what `rest` gives. The library refuses a package that the module does not have.
fn change(module: Object, method: &jdk::JdkMethod, rest: impl FnOnce(&mut Env) -> Result<Vec<Value>, Error>) -> Status {
    in_scope(|env| {
        let arguments = [vec![module_in(env, module)?], rest(env)?].concat();
        let outcome = env.invoke(method, &arguments).map_err(|thrown| env.catch(thrown));
        outcome.map(drop).map_err(|_| Error::ILLEGAL_ARGUMENT)
    })
}

fn share_package(module: Object, method: &jdk::JdkMethod, package: Text, to: Object) -> Status {
    change(module, method, |env| {
        let name = env.new_string_from(package.get().ok_or(Error::NULL_POINTER)?).map_err(|thrown| env.catch(thrown));
        Ok(vec![name.map_err(|_| Error::OUT_OF_MEMORY)?.into(), module_in(env, to)?])
    })
}

pub(super) extern "C" fn add_reads(_: &Environment, module: Object, to: Object) -> Status {
    change(module, &jdk::modules::ADD_READS, |env| Ok(vec![module_in(env, to)?]))
}

pub(super) extern "C" fn add_exports(_: &Environment, module: Object, package: Text, to: Object) -> Status {
    share_package(module, &jdk::modules::ADD_EXPORTS, package, to)
}

pub(super) extern "C" fn add_opens(_: &Environment, module: Object, package: Text, to: Object) -> Status {
    share_package(module, &jdk::modules::ADD_OPENS, package, to)
}

pub(super) extern "C" fn add_uses(_: &Environment, module: Object, service: Object) -> Status {
    change(module, &jdk::modules::ADD_USES, |env| Ok(vec![mirror_in(env, service)?]))
}

pub(super) extern "C" fn add_provides(_: &Environment, module: Object, service: Object, provider: Object) -> Status {
    change(module, &jdk::modules::ADD_PROVIDES, |env| Ok(vec![mirror_in(env, service)?, mirror_in(env, provider)?]))
}

/// Every module is.
pub(super) extern "C" fn is_modifiable(_: &Environment, module: Object, out: Out<bool>) -> Status {
    in_scope(|env| module_in(env, module).and_then(|_| answer(out, true)))
}
