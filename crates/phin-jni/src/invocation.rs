//! The invocation interface: the `JavaVM`, and threads that libraries start.

use std::sync::OnceLock;

use phin_classfile::Mutf8;
use phin_runtime::exit;
use phin_runtime::prelude::*;
use phin_runtime::threads;

use crate::boundary::JniEnv;
use crate::types::{Entry, JNI_ERR, JNI_OK, Object, Out, RESERVED, Text, entries};

const JNI_EDETACHED: i32 = -2;
const JNI_EVERSION: i32 = -3;
const JNI_ENOMEM: i32 = -4;
const JNI_EEXIST: i32 = -5;
const VERSION_1_1: i32 = 0x0001_0001;

/// What a `JavaVM *` points to.
#[repr(C)]
pub struct JavaVm(&'static [Entry; 8]);

/// The process's one `JavaVM`.
pub static JAVA_VM: JavaVm =
    JavaVm(&entries![RESERVED, RESERVED, RESERVED, destroy, attach::<false>, detach, get_env, attach::<true>]);

/// `JavaVMAttachArgs`.
#[repr(C)]
struct AttachArguments {
    version: i32,
    name: Text,
    group: Object,
}

#[derive(Default)]
struct OtherInterfaces(OnceLock<fn(i32) -> Option<usize>>);

/// Has `GetEnv` ask `open` for the address to return when a version is not one of JNI's, as JVMTI's are not.
pub fn serve_other_interfaces(open: fn(i32) -> Option<usize>) {
    vm().state::<OtherInterfaces>().0.get_or_init(|| open);
}

pub(super) fn is_supported(version: i32) -> bool {
    let is_known = matches!((version >> 16, version & 0xffff), (1, 1 | 2 | 4 | 6 | 8) | (9 | 10 | 19..=21 | 24, 0));
    is_known && version <= jdk::jni_version()
}

/// The launcher made the VM, and only it may end it.
extern "C" fn destroy(_: &JavaVm) -> i32 {
    JNI_ERR
}

extern "C" fn get_env(_: &JavaVm, out: Out<usize>, version: i32) -> i32 {
    let found = match JniEnv::current().filter(|_| !exit::has_ended()) {
        None => Err(JNI_EDETACHED),
        Some(jni) if is_supported(version) => Ok(jni.address()),
        Some(_) => vm().state::<OtherInterfaces>().0.get().and_then(|open| open(version)).ok_or(JNI_EVERSION),
    };
    out.set(found.unwrap_or(0));
    found.err().unwrap_or(JNI_OK)
}

extern "C" fn attach<const DAEMON: bool>(_: &JavaVm, out: Out<JniEnv>, arguments: Option<&AttachArguments>) -> i32 {
    if exit::has_ended() {
        return JNI_ERR;
    }
    // Version 1.1 had other fields.
    let arguments = arguments.filter(|it| it.version != VERSION_1_1 && is_supported(it.version));
    let attached = JniEnv::current().map_or_else(|| attach_new(arguments, DAEMON), Ok);
    attached.map(|jni| out.set(jni)).err().unwrap_or(JNI_OK)
}

/// Attaches the calling thread as a daemon, until it ends.
pub(crate) fn attach_for_good() -> Option<JniEnv> {
    struct Detacher;

    impl Drop for Detacher {
        fn drop(&mut self) {
            detach(&JAVA_VM);
        }
    }

    thread_local!(static DETACHER: Detacher = const { Detacher });
    DETACHER.try_with(|_| attach_new(None, true).ok()).ok()?
}

fn attach_new(arguments: Option<&AttachArguments>, is_daemon: bool) -> Result<JniEnv, i32> {
    // SAFETY: The caller has found no `Env`, and this one is leaked in its box until the thread detaches.
    let mut env = unsafe { threads::attach_current() }.map_err(|_| JNI_ENOMEM)?;
    env.jni.is_foreign = true;
    let adopted = env.scope(|env| {
        let name = arguments.and_then(|it| it.name.get()).map(Mutf8::to_str_lossy);
        let group = env.local(arguments.and_then(|it| it.group));
        threads::adopt_thread(env, name.as_deref(), group, is_daemon).map(drop)
    });
    adopted.map_err(|_| JNI_ERR)?;
    // SAFETY: The thread returns to the library.
    unsafe { env.enter_native() };
    Ok(JniEnv::of(Box::leak(env)))
}

extern "C" fn detach(_: &JavaVm) -> i32 {
    let Some(jni) = JniEnv::current().filter(|_| !exit::has_ended()) else { return JNI_OK };
    if !jni.enter_bare(|env| env.jni.is_foreign && env.frames().next().is_none()) {
        return JNI_ERR;
    }
    // SAFETY: `attach_new` leaked it, and with no Java frame nothing else on this thread is using it.
    let mut env = unsafe { Box::from_raw(Env::current()) };
    // SAFETY: The thread has come from the library.
    unsafe { env.leave_native() };
    for held in std::mem::take(&mut env.jni.monitors) {
        _ = env.load(held).map(|object| env.monitor_exit(object));
        vm().heap.delete_global(held);
    }
    threads::end_thread(&mut env);
    JNI_OK
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(buffer: Out<&JavaVm>, capacity: i32, count: Out<i32>) -> i32 {
    count.set(1);
    if capacity > 0 {
        buffer.set(&JAVA_VM);
    }
    JNI_OK
}

/// No library runs before the process has its one VM.
#[unsafe(no_mangle)]
extern "C" fn JNI_CreateJavaVM() -> i32 {
    JNI_EEXIST
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetDefaultJavaVMInitArgs(version: &i32) -> i32 {
    if *version != VERSION_1_1 && is_supported(*version) { JNI_OK } else { JNI_ERR }
}
