//! The native methods that set up the foreign function API's calls, which `phin-jni` makes.

use phin_natives::{Native, Unused, native};
use phin_runtime::prelude::*;

static NATIVES: &[Native] = &[
    native!("registerNatives", |_: &mut Env| ()),
    native!("makeDowncallStub", new_downcall),
    native!("freeDowncallStub0", |_: &mut Env, plan: i64| {
        // SAFETY: The class library passes what it was given, once the entry point is unreachable.
        unsafe { phin_jni::free_downcall(plan as usize) };
        true
    }),
    native!("makeUpcallStub", |env: &mut Env, handle: Local, _: Unused, registers: Local| {
        phin_jni::new_upcall(env, handle, registers).map(|thunk| thunk as i64)
    }),
    // SAFETY: The program has closed the thunk's arena, and so promises not to use it.
    native!("freeUpcallStub0", |_: &mut Env, thunk: i64| unsafe { phin_jni::free_upcall(thunk as usize) }),
];

pub(crate) fn find_native(method: Method) -> Option<&'static Native> {
    let class = phin_natives::boot_holder(method)?.strip_prefix(b"jdk/internal/foreign/abi/")?;
    let has_natives = matches!(class, b"NativeEntryPoint" | b"UpcallLinker" | b"UpcallStubs");
    phin_natives::find_in(has_natives.then_some(NATIVES), method)
}

#[expect(clippy::too_many_arguments, reason = "they are the native method's")]
fn new_downcall(
    env: &mut Env,
    method_type: Local,
    _convention: Unused,
    arguments: Local,
    results: Local,
    _needs_result_buffer: bool,
    _captured_state: i32,
    needs_transition: bool,
) -> JavaResult<i64> {
    phin_jni::new_downcall(env, method_type, [arguments, results], !needs_transition).map(|plan| plan as i64)
}
