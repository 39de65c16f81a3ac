//! Crossing between the VM and a library's code.

use phin_heap::Pointer;
use phin_runtime::JniState;
use phin_runtime::prelude::*;
use phin_runtime::system::abi::FloatMode;

use crate::functions::TABLE;
use crate::types::{JNI_ERR, JNI_OK, Object, Outcome};

/// `JNIEnv *`, on the thread that it belongs to, while that is in a library's code.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct JniEnv(*mut JniState);

impl JniEnv {
    /// The caller is about to give it to a library.
    pub(crate) fn of(env: &mut Env) -> Self {
        env.jni.functions = (&raw const TABLE).expose_provenance();
        Self(&raw mut env.jni)
    }

    /// For a function that a library calls without passing one.
    pub fn current() -> Option<Self> {
        // SAFETY: It is this thread's, which is in a library's code and so is not using it.
        unsafe { Env::current().as_mut() }.map(Self::of)
    }

    /// As a library gets it.
    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// Runs `body` inside the VM, with the library's own handle scope and pending exception.
    #[inline]
    pub fn enter_bare<T>(self, body: impl FnOnce(&mut Env) -> T) -> T {
        // A library that keeps a `JNIEnv` and uses it on another thread gets that thread's.
        // SAFETY: It is this thread's, which is in a library's code and so is not using it.
        let Some(env) = (unsafe { Env::current().as_mut() }) else { unattached() };
        // SAFETY: The thread has entered native code, or else this panics.
        unsafe { env.leave_native() };
        let result = body(env);
        // SAFETY: The caller returns to the library.
        unsafe { env.enter_native() };
        result
    }

    /// Runs `body` inside the VM, in a handle scope of its own. An exception that was pending is so again afterwards,
    /// unless there is a new one: libraries do call on without checking.
    #[inline]
    pub fn enter<T: Outcome>(self, body: impl FnOnce(&mut Env) -> JavaResult<T>) -> T {
        self.enter_bare(|env| {
            let (scope, earlier) = (env.mark(), env.take_exception());
            let result = body(env);
            if let (Ok(_), Some(exception)) = (&result, earlier) {
                env.throw(exception);
            }
            result.unwrap_or_default().outlive(env, scope)
        })
    }

    /// As [`enter`](Self::enter), for a function that returns a local reference.
    #[inline]
    pub fn object<P: Pointer>(self, body: impl FnOnce(&mut Env) -> JavaResult<P>) -> Object {
        self.enter(|env| body(env).map(|object| env.local(object).map(Local::handle)))
    }

    /// As [`enter`](Self::enter), for a function that returns whether it failed.
    pub fn status(self, body: impl FnOnce(&mut Env) -> JavaResult<()>) -> i32 {
        if self.enter(|env| body(env).map(|()| true)) { JNI_OK } else { JNI_ERR }
    }
}

#[cold]
fn unattached() -> ! {
    panic!("a library has called a JNI function on a thread that is not attached to the VM")
}

/// Runs a library's code, which may call back in.
#[inline]
pub fn in_library<T>(env: &mut Env, code: impl FnOnce(JniEnv) -> T) -> T {
    let outer_frames = std::mem::replace(&mut env.jni.outer_frames, env.jni.frames.len());
    let jni = JniEnv::of(env);
    // SAFETY: The thread is running, and `code` can reach the VM only through the `JniEnv`.
    unsafe { env.enter_native() };
    let result = code(jni);
    FloatMode::JAVA.install();
    // SAFETY: It was entered above.
    unsafe { env.leave_native() };
    // The enclosing handle scope closes any frame that was left open.
    env.jni.frames.truncate(std::mem::replace(&mut env.jni.outer_frames, outer_frames));
    result
}

/// The object that a library has passed, which must not be null.
#[inline]
pub(crate) fn given(env: &mut Env, object: Object) -> JavaResult<Local> {
    let local = object.and_then(|handle| handle.as_local().or_else(|| env.local(handle)));
    env.require(local)
}

pub(crate) fn given_class(env: &mut Env, class: Object) -> JavaResult<Class> {
    given(env, class).map(|mirror| env.mirrored(mirror))
}
