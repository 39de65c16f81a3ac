//! Objects, their monitors, and direct buffers.

use phin_runtime::prelude::*;
use phin_runtime::{classes, threads};

use crate::boundary::{JniEnv, given, given_class};
use crate::invocation::{JAVA_VM, JavaVm};
use crate::types::{JNI_OK, Object, Out};

pub(super) extern "C" fn version(_: JniEnv) -> i32 {
    jdk::jni_version()
}

pub(super) extern "C" fn java_vm(_: JniEnv, out: Out<&JavaVm>) -> i32 {
    out.set(&JAVA_VM);
    JNI_OK
}

/// An instance on which no constructor has run.
pub(super) fn instantiate(env: &mut Env, class: Object) -> JavaResult<Local> {
    given_class(env, class).and_then(|class| classes::allocate_instance(env, class))
}

pub(super) extern "C" fn allocate(jni: JniEnv, class: Object) -> Object {
    jni.object(|env| instantiate(env, class))
}

pub(super) extern "C" fn class_of(jni: JniEnv, object: Object) -> Object {
    jni.object(|env| given(env, object).map(|object| env.class_of(object).attachment().mirror()))
}

/// Null is an instance of every class.
pub(super) extern "C" fn is_instance(jni: JniEnv, object: Object, class: Object) -> bool {
    jni.enter(|env| {
        let class = given_class(env, class)?;
        Ok(env.local(object).is_none_or(|object| env.class_of(object).is_subtype_of(class)))
    })
}

/// The object, if it is an instance of a class of the JDK.
fn narrow(env: &Env, object: Object, class: &jdk::JdkClass) -> Option<Local> {
    env.local(object).filter(|&object| class.is_supertype_of(env.class_of(object)))
}

pub(super) extern "C" fn is_virtual_thread(jni: JniEnv, thread: Object) -> bool {
    jni.enter(|env| Ok(narrow(env, thread, &jdk::any_virtual_thread::CLASS).is_some()))
}

pub(super) extern "C" fn monitor_enter(jni: JniEnv, object: Object) -> i32 {
    jni.status(|env| {
        let object = given(env, object)?;
        threads::enter_monitor(env, object);
        let held = env.new_global(object);
        env.jni.monitors.push(held);
        Ok(())
    })
}

pub(super) extern "C" fn monitor_exit(jni: JniEnv, object: Object) -> i32 {
    jni.status(|env| {
        let object = given(env, object)?;
        env.monitor_exit(env.obj(object)).or_else(|_| threads::not_the_owner(env))?;
        if let Some(index) = env.jni.monitors.iter().rposition(|&held| env.same_object(held, object)) {
            vm().heap.delete_global(env.jni.monitors.remove(index));
        }
        Ok(())
    })
}

pub(super) extern "C" fn new_buffer(jni: JniEnv, address: usize, capacity: usize) -> Object {
    jni.object(|env| jdk::new_direct_buffer(env, address, capacity))
}

pub(super) extern "C" fn buffer_address(jni: JniEnv, buffer: Object) -> i64 {
    jni.enter(|env| {
        Ok(narrow(env, buffer, &jdk::direct_buffer::CLASS).map_or(0, |it| env.get(it, &jdk::buffer::ADDRESS)))
    })
}

pub(super) extern "C" fn buffer_capacity(jni: JniEnv, buffer: Object) -> i64 {
    jni.enter(|env| {
        let buffer = narrow(env, buffer, &jdk::direct_buffer::CLASS);
        Ok(buffer.map_or(-1, |buffer| env.get::<i32>(buffer, &jdk::buffer::CAPACITY).into()))
    })
}
