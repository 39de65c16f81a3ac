//! Local, global and weak references.

use phin_heap::{Handle, HandleKind};
use phin_runtime::prelude::*;
use phin_runtime::{exit, threads};

use crate::boundary::JniEnv;
use crate::types::{JNI_ERR, JNI_OK, Object};

/// The most that a library may ask room for, as in HotSpot. It can have more, since the handle stack grows.
const MAX_CAPACITY: i32 = 1 << 16;

pub(super) extern "C" fn ensure_capacity(_: JniEnv, capacity: i32) -> i32 {
    if (0..=MAX_CAPACITY).contains(&capacity) { JNI_OK } else { JNI_ERR }
}

pub(super) extern "C" fn push_frame(jni: JniEnv, capacity: i32) -> i32 {
    let status = ensure_capacity(jni, capacity);
    if status == JNI_OK {
        jni.enter_bare(|env| {
            let scope = env.mark();
            env.jni.frames.push(scope);
        });
    }
    status
}

pub(super) extern "C" fn pop_frame(jni: JniEnv, result: Object) -> Object {
    jni.enter_bare(|env| {
        let is_own = env.jni.frames.len() > env.jni.outer_frames;
        let scope = env.jni.frames.pop_if(|_| is_own);
        scope.map_or(result, |scope| env.release_keeping(scope, result).map(Local::handle))
    })
}

pub(super) extern "C" fn new_local(jni: JniEnv, object: Object) -> Object {
    jni.enter_bare(|env| env.local(object).map(Local::handle))
}

pub(super) extern "C" fn new_global(jni: JniEnv, object: Object) -> Object {
    jni.enter_bare(|env| env.load(object).map(|object| env.new_global(object).handle()))
}

pub(super) extern "C" fn new_weak(jni: JniEnv, object: Object) -> Object {
    jni.enter_bare(|env| env.load(object).map(|object| env.new_weak(object).handle()))
}

pub(super) extern "C" fn delete_local(jni: JniEnv, object: Object) {
    jni.enter_bare(|env| _ = object.and_then(Handle::as_local).map(|local| env.delete_local(local)));
}

/// The destructors of C++ objects delete references as the process ends, and on threads that were never attached, with a
/// `JNIEnv` that they have kept. HotSpot survives both.
fn from_any_destructor(delete: impl FnOnce()) {
    if exit::has_ended() {
        return;
    }
    if let Some(jni) = JniEnv::current() {
        return jni.enter_bare(|_| delete());
    }
    // SAFETY: The thread has no `Env`, and drops this one in its box.
    if let Ok(_running) = unsafe { threads::attach_current() } {
        delete();
    }
}

pub(super) extern "C" fn delete_global(_: JniEnv, object: Object) {
    if let Some(global) = object.and_then(Handle::as_global) {
        from_any_destructor(|| vm().heap.delete_global(global));
    }
}

pub(super) extern "C" fn delete_weak(_: JniEnv, object: Object) {
    if let Some(weak) = object.and_then(Handle::as_weak) {
        from_any_destructor(|| vm().heap.delete_weak(weak));
    }
}

pub(super) extern "C" fn is_same(jni: JniEnv, one: Object, other: Object) -> bool {
    jni.enter_bare(|env| env.same_object(one, other))
}

pub(super) extern "C" fn kind(_: JniEnv, object: Object) -> i32 {
    object.map_or(HandleKind::Invalid, Handle::kind) as i32
}
