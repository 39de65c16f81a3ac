//! Loading libraries. The class library keeps each loader's list, and `libjava` calls `JNI_OnLoad`.

use std::ffi::CStr;

use phin_runtime::prelude::*;

use crate::binding::UNSATISFIED_LINK;
use crate::boundary::JniEnv;
use crate::invocation::is_supported;
use crate::library::Library;
use crate::types::Text;

fn throw_unsatisfied(message: &str) {
    if let Some(jni) = JniEnv::current() {
        jni.enter::<()>(|env| env.throw_new(UNSATISFIED_LINK, message));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: Text, should_throw: u8) -> Option<Library> {
    // SAFETY: The caller passes a path.
    let path = unsafe { CStr::from_ptr(path.as_ptr()) };
    let report = |problem: &String| {
        if !jdk::may_load_library_quietly() || should_throw != 0 {
            throw_unsatisfied(&format!("{}: {problem}", path.to_string_lossy()));
        }
    };
    Library::open(path).inspect_err(report).ok()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_LoadZipLibrary() -> Option<Library> {
    Library::open_bundled("zip").inspect_err(|problem| throw_unsatisfied(problem)).ok()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(library: Library) {
    // SAFETY: The class library does this once the library's loader is unreachable.
    unsafe { library.close() }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_FindLibraryEntry(library: Option<Library>, symbol: Text) -> usize {
    library.and_then(|library| library.find(symbol.or_empty().as_bytes())).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    is_supported(version)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetInterfaceVersion() -> i32 {
    jdk::jvm_interface_version()
}
