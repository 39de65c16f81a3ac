//! What an agent asks about a class.

use phin_classfile::{ClassFile, ClassFlags};
use phin_jni::{Block, Object, Out};
use phin_linker::Phase;
use phin_runtime::classes;
use phin_runtime::prelude::*;

use super::{answer, answer_list, block, class_in, in_vm, reference, text};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::ids::{FieldId, MethodId};

/// The bits of a class's status.
const VERIFIED_AND_PREPARED: i32 = 1 | 2;
const INITIALIZED: i32 = 4;
const ERRONEOUS: i32 = 8;
const ARRAY: i32 = 16;
const PRIMITIVE: i32 = 32;

fn on_class(class: Object, body: impl FnOnce(&mut Env, Class) -> Status) -> Status {
    in_vm(|env| class_in(env, class).and_then(|class| body(env, class)))
}

/// As [`on_class`], for what a class has only once it is prepared.
fn on_prepared(class: Object, body: impl FnOnce(&mut Env, Class) -> Status) -> Status {
    on_class(class, |env, class| ensure(class.is_linked(), Error::CLASS_NOT_PREPARED).and_then(|()| body(env, class)))
}

fn on_file(class: Object, body: impl FnOnce(&ClassFile<'_>) -> Status) -> Status {
    on_class(class, |_, class| body(class.newest_edition().file().ok_or(Error::ABSENT_INFORMATION)?))
}

fn list(env: &Env, classes: impl IntoIterator<Item = Class>, count: Out<i32>, out: Out<Block<Object>>) -> Status {
    let loaded = classes.into_iter().filter(|class| !class.is_primitive() && class.phase() >= Phase::Loaded);
    answer_list(count, out, &loaded.map(|class| reference(env, env.mirror(class))).collect::<Vec<_>>())
}

pub(super) extern "C" fn loaded(_: &Environment, count: Out<i32>, out: Out<Block<Object>>) -> Status {
    in_vm(|env| list(env, vm().registry.classes(), count, out))
}

/// A loader knows the arrays of each class that it knows, and those of primitives.
pub(super) extern "C" fn initiated(
    _: &Environment,
    loader: Object,
    count: Out<i32>,
    out: Out<Block<Object>>,
) -> Status {
    in_vm(|env| {
        let elements = classes::loader_of(env, env.local(loader)).initiated().into_iter().filter(|it| !it.is_array());
        let elements = elements.chain(vm().registry.primitives().iter().copied());
        list(env, elements.flat_map(|it| std::iter::successors(Some(it), |it| it.known_array())), count, out)
    })
}

pub(super) extern "C" fn signature(
    _: &Environment,
    class: Object,
    plain: Out<Block<u8>>,
    generic: Out<Block<u8>>,
) -> Status {
    on_class(class, |_, class| {
        let mut descriptor = class.descriptor().as_bytes().to_vec();
        // A hidden class's suffix follows a dot, which no other name has.
        if let Some(at) = descriptor.iter().rposition(|&byte| byte == b'+').filter(|_| class.element().is_hidden()) {
            descriptor[at] = b'.';
        }
        plain.set(block(&descriptor)?);
        generic.set(text(class.newest_edition().file().and_then(ClassFile::signature))?);
        Ok(())
    })
}

pub(super) extern "C" fn status(_: &Environment, class: Object, out: Out<i32>) -> Status {
    on_class(class, |_, class| {
        let status = match class.phase() {
            _ if class.is_array() => ARRAY,
            _ if class.is_primitive() => PRIMITIVE,
            Phase::Created | Phase::Loaded => 0,
            Phase::Linked | Phase::Initializing => VERIFIED_AND_PREPARED,
            Phase::Initialized => VERIFIED_AND_PREPARED | INITIALIZED,
            Phase::Erroneous => VERIFIED_AND_PREPARED | ERRONEOUS,
        };
        answer(out, status)
    })
}

pub(super) extern "C" fn source_file(agent: &Environment, class: Object, out: Out<Block<u8>>) -> Status {
    agent.require(Can::SOURCE_FILE)?;
    on_file(class, |file| answer(out, block(file.source_file().ok_or(Error::ABSENT_INFORMATION)?.as_bytes())?))
}

pub(super) extern "C" fn debug_extension(agent: &Environment, class: Object, out: Out<Block<u8>>) -> Status {
    agent.require(Can::DEBUG_EXTENSION)?;
    on_file(class, |file| {
        answer(out, block(file.attribute("SourceDebugExtension").ok_or(Error::ABSENT_INFORMATION)?.bytes())?)
    })
}

pub(super) extern "C" fn version(_: &Environment, class: Object, minor: Out<i32>, major: Out<i32>) -> Status {
    on_file(class, |file| answer(minor, file.version().minor.into()).and(answer(major, file.version().major.into())))
}

pub(super) extern "C" fn constant_pool(
    agent: &Environment,
    class: Object,
    count: Out<i32>,
    length: Out<i32>,
    out: Out<Block<u8>>,
) -> Status {
    agent.require(Can::CONSTANT_POOL)?;
    on_file(class, |file| answer(count, file.pool().count() as i32).and(answer_list(length, out, file.pool().bytes())))
}

pub(super) extern "C" fn modifiers(_: &Environment, class: Object, out: Out<i32>) -> Status {
    on_class(class, |_, class| {
        answer(out, (classes::modifiers(class) | (class.flags() & ClassFlags::SUPER).bits()).into())
    })
}

pub(super) extern "C" fn methods(_: &Environment, class: Object, count: Out<i32>, out: Out<Block<MethodId>>) -> Status {
    on_prepared(class, |_, class| {
        answer_list(count, out, &class.newest_edition().methods().map(MethodId::of).collect::<Vec<_>>())
    })
}

pub(super) extern "C" fn fields(_: &Environment, class: Object, count: Out<i32>, out: Out<Block<FieldId>>) -> Status {
    on_prepared(class, |_, class| answer_list(count, out, &class.fields().map(FieldId::of).collect::<Vec<_>>()))
}

pub(super) extern "C" fn interfaces(
    _: &Environment,
    class: Object,
    count: Out<i32>,
    out: Out<Block<Object>>,
) -> Status {
    on_prepared(class, |env, class| {
        list(env, class.interfaces().iter().copied().filter(|_| !class.is_array()), count, out)
    })
}

pub(super) extern "C" fn is_interface(_: &Environment, class: Object, out: Out<bool>) -> Status {
    on_class(class, |_, class| answer(out, class.is_interface()))
}

pub(super) extern "C" fn is_array(_: &Environment, class: Object, out: Out<bool>) -> Status {
    on_class(class, |_, class| answer(out, class.is_array()))
}

pub(super) extern "C" fn loader(_: &Environment, class: Object, out: Out<Object>) -> Status {
    on_class(class, |env, class| answer(out, classes::loader_object(env, class.loader()).map(Local::handle)))
}
