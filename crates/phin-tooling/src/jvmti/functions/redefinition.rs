//! Changing classes, and where they are sought.

use phin_jni::{Buffer, Object, Out, Text};
use phin_runtime::prelude::*;

use super::{answer, class_in, in_scope, listed};
use crate::jvmti::agents::{Phase, agents, extend_class_path};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};

pub(super) extern "C" fn add_to_boot_path(_: &Environment, path: Text) -> Status {
    let path = path.get().ok_or(Error::NULL_POINTER)?.to_str_lossy();
    ensure(!Phase::has_started() || phin_classpath::Source::probe(&*path).is_ok(), Error::ILLEGAL_ARGUMENT)?;
    vm().boot_path.append(&*path);
    Ok(())
}

pub(super) extern "C" fn add_to_class_path(_: &Environment, jar: Text) -> Status {
    let jar = jar.get().ok_or(Error::NULL_POINTER)?.to_str_lossy();
    if !Phase::has_started() {
        agents().early_jars.lock().push(jar.into_owned());
        return Ok(());
    }
    ensure(phin_classpath::Source::probe(&*jar).is_ok(), Error::ILLEGAL_ARGUMENT)?;
    in_scope(|env| {
        let extended = extend_class_path(env, &jar).map_err(|thrown| env.catch(thrown));
        ensure(extended.is_ok(), Error::CLASS_LOADER_UNSUPPORTED)
    })
}

pub(super) extern "C" fn is_modifiable(_: &Environment, class: Object, out: Out<bool>) -> Status {
    in_scope(|env| answer(out, crate::jvmti::redefine::is_modifiable(class_in(env, class)?)))
}

/// `jvmtiClassDefinition`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ClassDefinition {
    class: Object,
    length: i32,
    bytes: Buffer<u8>,
}

pub(super) unsafe extern "C" fn redefine(
    agent: &Environment,
    count: i32,
    definitions: Buffer<ClassDefinition>,
) -> Status {
    agent.require(Can::REDEFINE)?;
    // SAFETY: The agent passes that many definitions, each with as many bytes as it says.
    let requests =
        unsafe { listed(count, definitions)?.into_iter().map(|it| Ok((it.class, Some(listed(it.length, it.bytes)?)))) };
    change_classes(agent, requests.collect::<Result<_, Error>>()?)
}

pub(super) unsafe extern "C" fn retransform(agent: &Environment, count: i32, classes: Buffer<Object>) -> Status {
    agent.require(Can::RETRANSFORM)?;
    // SAFETY: The agent passes that many classes.
    change_classes(agent, unsafe { listed(count, classes) }?.into_iter().map(|class| (class, None)).collect())
}

fn change_classes(agent: &Environment, requests: Vec<(Object, Option<Vec<u8>>)>) -> Status {
    in_scope(|env| {
        let requests = requests.into_iter().map(|(mirror, bytes)| Ok((class_in(env, mirror)?, bytes)));
        let requests = requests.collect::<Result<_, Error>>()?;
        crate::jvmti::redefine::redefine(env, &agent.name, requests)
    })
}
