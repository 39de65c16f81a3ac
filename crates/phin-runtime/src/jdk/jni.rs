//! The classes that load native libraries and agents, and those that JNI itself names.

use phin_linker::Signature;

use crate::prelude::*;

super::library! {
    native_lookup = "java/lang/ClassLoader" {
        methods { FIND = "findNative" }
    }
    library_loading = "jdk/internal/loader/NativeLibraries" {
        methods { REQUESTER = "getFromClass" }
    }
    legacy_library_loading = "java/lang/ClassLoader$NativeLibrary" {
        methods { REQUESTER = "getFromClass" }
    }
    buffer = "java/nio/Buffer" {
        fields { ADDRESS = "address", CAPACITY = "capacity" }
    }
    direct_buffer = "sun/nio/ch/DirectBuffer" {}
    direct_byte_buffer = "java/nio/DirectByteBuffer" {
        methods { NEW = "<init>" "(JJ)V", NEW_LEGACY = "<init>" "(JI)V" }
    }
    any_virtual_thread = "java/lang/BaseVirtualThread" {}
    modules = "jdk/internal/module/Modules" {
        methods {
            TRANSFORMED_BY_AGENT = "transformedByAgent", LOAD = "loadModule", ADD_READS = "addReads",
            ADD_EXPORTS = "addExports" "(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V",
            ADD_OPENS = "addOpens" "(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V",
            ADD_USES = "addUses", ADD_PROVIDES = "addProvides",
        }
    }
    property_table = "java/util/Hashtable" {
        methods { PUT = "put" }
    }
}

/// The method by which a system class loader takes an agent's jar.
pub fn class_path_extension() -> Signature<'static> {
    Signature::of("appendToClassPathForInstrumentation", "(Ljava/lang/String;)V")
}

/// The newest version of JNI that this release's libraries know.
pub fn jni_version() -> i32 {
    match vm().release() {
        ..=8 => 0x0001_0008,
        9 => 9 << 16,
        10..=18 => 10 << 16,
        release @ 19..=20 => (release as i32) << 16,
        21..=23 => 21 << 16,
        _ => 24 << 16,
    }
}

/// The version of JVMTI that goes with this release, which its `libjdwp` insists on.
pub fn jvmti_version() -> i32 {
    match vm().release() {
        ..=8 => 0x3001_0203,
        release => 0x3000_0000 | (release as i32) << 16,
    }
}

/// Whether `JVM_LoadLibrary` has the second argument that says if a failure is to throw.
pub fn may_load_library_quietly() -> bool {
    vm().release() >= 17
}

/// The version of the `JVM_*` functions, which libraries check up to JDK 11.
pub fn jvm_interface_version() -> i32 {
    match vm().release() {
        ..=8 => 4,
        9 => 5,
        _ => 6,
    }
}

/// The address of `symbol` in the libraries of `loader`, which has defined `method`, or zero.
pub fn find_in_loaded_libraries(
    env: &mut Env,
    loader: Option<Local>,
    method: Method,
    symbol: &str,
) -> JavaResult<usize> {
    let (class, find) = (method.holder(), env.method(&native_lookup::FIND)?);
    let (loader, symbol) = (loader.into(), env.new_string(symbol)?.into());
    let address = if find.argument_count() == 2 {
        env.invoke(&native_lookup::FIND, &[loader, symbol])
    } else {
        let name = env.new_string_from(method.name())?;
        env.invoke(&native_lookup::FIND, &[loader, env.mirror(class).local().into(), symbol, name.into()])
    };
    address.map(|address| address.to_bits() as usize)
}

/// The class on whose behalf a native method of `class` runs: the one that asked for the library, inside
/// `JNI_OnLoad`. There is none inside `JNI_OnUnload`.
pub fn principal_of_native(env: &mut Env, class: Class) -> JavaResult<Option<Class>> {
    let requester = match class {
        _ if library_loading::CLASS.is(class) => &library_loading::REQUESTER,
        _ if legacy_library_loading::CLASS.is(class) => &legacy_library_loading::REQUESTER,
        _ => return Ok(Some(class)),
    };
    Ok(env.invoke(requester, &[])?.object().map(|mirror| env.mirrored(mirror)))
}
