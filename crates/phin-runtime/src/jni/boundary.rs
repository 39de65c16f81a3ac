//! Crossing between the VM and a library's code.

use std::mem::offset_of;

use phin_heap::{Global, Mark, Pointer};

use super::functions::{TABLE, Table};
use super::types::{JNI_ERR, JNI_OK, Object, Outcome};
use crate::prelude::*;

/// What JNI keeps for a thread. Its address is the thread's `JNIEnv *`.
#[repr(C)]
pub(crate) struct ThreadState {
    table: &'static Table,
    /// The scopes that `PushLocalFrame` has opened. The first `outer_frames` are those of outer native methods.
    pub(super) frames: Vec<Mark>,
    pub(super) outer_frames: usize,
    /// An object for each `MonitorEnter` that has had no `MonitorExit`.
    pub(super) monitors: Vec<Global>,
    /// A library has attached the thread, and owns its [`Env`].
    pub(super) is_foreign: bool,
}

impl Default for ThreadState {
    fn default() -> Self {
        Self { table: &TABLE, frames: Vec::new(), outer_frames: 0, monitors: Vec::new(), is_foreign: false }
    }
}

/// `JNIEnv *`, on the thread that it belongs to, while that is in a library's code.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct JniEnv(*mut ThreadState);

impl JniEnv {
    pub fn of(env: *mut Env) -> Self {
        Self(env.wrapping_byte_add(offset_of!(Env, jni)).cast())
    }

    /// For a function that a library calls without passing one.
    pub fn current() -> Option<Self> {
        Some(Env::current()).filter(|env| !env.is_null()).map(Self::of)
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// Runs `body` inside the VM, with the library's own handle scope and pending exception.
    #[inline]
    pub fn enter_bare<T>(self, body: impl FnOnce(&mut Env) -> T) -> T {
        // SAFETY: It points into the `Env` of this thread, which is in native code.
        let env = unsafe { &mut *self.0.byte_sub(offset_of!(Env, jni)).cast::<Env>() };
        // SAFETY: As above.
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
            let result = body(env).inspect(|_| _ = earlier.map(|exception| env.throw(exception)));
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

impl Env {
    /// Runs a library's code, which may call back in.
    #[inline]
    pub(crate) fn in_library<T>(&mut self, code: impl FnOnce(JniEnv) -> T) -> T {
        let outer_frames = std::mem::replace(&mut self.jni.outer_frames, self.jni.frames.len());
        // SAFETY: The thread is running, and `code` can reach the VM only through the `JniEnv`.
        unsafe { self.enter_native() };
        let result = code(JniEnv::of(self));
        super::FloatMode::JAVA.install();
        // SAFETY: It was entered above.
        unsafe { self.leave_native() };
        // The enclosing handle scope closes any frame that was left open.
        self.jni.frames.truncate(std::mem::replace(&mut self.jni.outer_frames, outer_frames));
        result
    }

    /// The object that a library has passed, which must not be null.
    #[inline]
    pub(super) fn given(&mut self, object: Object) -> JavaResult<Local> {
        let local = object.and_then(|handle| handle.as_local().or_else(|| self.local(handle)));
        self.require(local)
    }

    pub(super) fn given_class(&mut self, class: Object) -> JavaResult<Class> {
        self.given(class).map(|mirror| self.mirrored(mirror))
    }
}
