//! `Object` and `String`, and the methods of method handles that the interpreter knows.

use std::time::Duration;

use phin_interpreter::{Intrinsic, Trap, has_finalizer};
use phin_runtime::exceptions::ILLEGAL_ARGUMENT;
use phin_runtime::prelude::*;
use phin_runtime::{continuations, threads};

use crate::{Native, Raw, native};

pub(super) static OBJECT: &[Native] = &[
    native!("<init>", register_finalizer, leaf: |env: &Env, this: Raw| (!has_finalizer(this.obj(env)?)).then_some(()))
        .intrinsic(Intrinsic::ObjectInit)
        .replacing_bytecode(),
    native!("getClass", leaf: |env: &Env, this: Raw| this.obj(env).map(class_of)).intrinsic(Intrinsic::GetClass),
    native!("hashCode", leaf: |env: &Env, this: Raw| this.obj(env).map(Obj::identity_hash)).intrinsic(Intrinsic::Pure),
    native!("clone", clone, leaf: clone_small_array),
    native!("notify", |env: &mut Env, this: Local| env.notify(env.obj(this)).or_else(|_| threads::not_the_owner(env))),
    native!("notifyAll", |env: &mut Env, this: Local| env
        .notify_all(env.obj(this))
        .or_else(|_| threads::not_the_owner(env))),
    native!("wait", wait),
    native!("wait0", wait),
];

pub(super) static STRING: &[Native] = &[native!("intern", |env: &mut Env, this: Local| env.intern(this))];

pub(super) static STRING_UTF16: &[Native] = &[native!("isBigEndian", |_: &mut Env| cfg!(target_endian = "big"))];

pub(super) static METHOD_HANDLE: &[Native] = &[
    Native::named("invokeBasic").intrinsic(Intrinsic::InvokeBasic),
    native!("invoke", |env: &mut Env| refuse_reflective_call(env, "invoke")),
    native!("invokeExact", |env: &mut Env| refuse_reflective_call(env, "invokeExact")),
];

pub(super) static METHOD_HANDLE_IMPL: &[Native] =
    &[Native::named("isCompileConstant").intrinsic(Intrinsic::IsConstant)];

/// An object becomes finalizable when `Object`'s constructor completes (JLS 12.6.1).
fn register_finalizer(env: &mut Env, object: Local) -> JavaResult<()> {
    if has_finalizer(env.obj(object)) {
        env.invoke(&jdk::finalizer::REGISTER, &[object.into()])?;
    }
    Ok(())
}

fn clone_small_array(env: &Env, this: Raw) -> Option<Raw> {
    let array = this.obj(env).filter(|object| object.shape().is_array())?;
    // SAFETY: The thread is running, and the copy is a current array of the same shape and length.
    unsafe {
        let copy = env.try_new_array(array.shape(), array.length())?;
        env.copy_elements(array.raw(), 0, copy, 0, array.length());
        Some(Raw::of(env.adopt(copy)))
    }
}

fn clone(env: &mut Env, this: Local) -> JavaResult<Local> {
    let class = env.class_of(this);
    if !class.is_array() && !jdk::cloneable::CLASS.is_supertype_of(class) {
        return env.throw_new("java/lang/CloneNotSupportedException", class.java_name());
    }
    let copy = env.clone_object(this).or_else(|_| env.fail(Trap::OutOfMemory))?;
    register_finalizer(env, copy).map(|()| copy)
}

fn wait(env: &mut Env, this: Local, milliseconds: i64) -> JavaResult<()> {
    let Ok(milliseconds) = u64::try_from(milliseconds) else {
        return env.throw_new(ILLEGAL_ARGUMENT, "timeout value is negative");
    };
    continuations::wait_or_unmount(env, this, (milliseconds > 0).then(|| Duration::from_millis(milliseconds)))
}

fn refuse_reflective_call(env: &mut Env, name: &str) -> JavaResult<Local> {
    env.throw_new(phin_runtime::exceptions::UNSUPPORTED, format_args!("cannot reflectively invoke MethodHandle.{name}"))
}
