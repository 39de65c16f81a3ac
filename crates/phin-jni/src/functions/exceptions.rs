//! The pending exception.

use phin_linker::Reason;
use phin_runtime::options::Stream;
use phin_runtime::prelude::*;
use phin_runtime::{classes, exceptions, threads};

use crate::boundary::{JniEnv, given, given_class};
use crate::types::{JNI_ERR, JNI_OK, Object, Text};

/// Throws what `make` gives, in place of any pending exception.
fn throw_made(jni: JniEnv, make: impl FnOnce(&mut Env) -> JavaResult<Local>) -> i32 {
    let mut status = JNI_ERR;
    jni.enter::<()>(|env| {
        let exception = make(env)?;
        status = JNI_OK;
        Err(env.throw(exception))
    });
    status
}

pub(super) extern "C" fn throw(jni: JniEnv, exception: Object) -> i32 {
    throw_made(jni, |env| given(env, exception))
}

pub(super) extern "C" fn throw_new(jni: JniEnv, class: Object, message: Text) -> i32 {
    throw_made(jni, |env| {
        let class = given_class(env, class)?;
        classes::initialize(env, class, Reason::Native.into())?;
        exceptions::new_exception(env, class, message.get().map(|message| message.to_str_lossy()).as_deref(), None)
    })
}

pub(super) extern "C" fn occurred(jni: JniEnv) -> Object {
    jni.enter_bare(|env| env.exception().map(Local::handle))
}

pub(super) extern "C" fn check(jni: JniEnv) -> bool {
    jni.enter_bare(|env| env.check_exception().is_err())
}

pub(super) extern "C" fn clear(jni: JniEnv) {
    jni.enter_bare(|env| env.scope(|env| _ = env.take_exception()));
}

pub(super) extern "C" fn describe(jni: JniEnv) {
    let describe = |env: &mut Env| {
        let Some(exception) = env.take_exception() else { return };
        Stream::Stderr
            .print(format_args!("Exception in thread \"{}\" ", threads::thread_name(env, env.platform.object)));
        if let Err(thrown) = env.invoke(&jdk::throwable::PRINT_STACK_TRACE, &[exception.into()]) {
            env.catch(thrown);
        }
    };
    jni.enter_bare(|env| env.scope(describe));
}

pub(super) extern "C" fn fatal_error(jni: JniEnv, message: Text) {
    Stream::Stdout.print(format_args!("FATAL ERROR in native method: {}\n", message.or_empty()));
    jni.enter_bare(|env| {
        env.frames().for_each(|frame| {
            Stream::Stdout.print(format_args!("\tat {}.{}\n", frame.method.holder().java_name(), frame.method.name()))
        });
    });
    phin_runtime::exit::abort()
}
