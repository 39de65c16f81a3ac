//! What libraries ask about the VM and the machine.

use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStringExt;

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;
use phin_runtime::prelude::*;
use phin_runtime::system::bytes_of;

use crate::boundary::{JniEnv, given, in_library};
use crate::library::Library;
use crate::types::{Buffer, Object, Text};

/// Decodes text of the command line as the locale says, which is how the library will encode it again for a path.
fn platform_string(env: &mut Env, text: &str) -> JavaResult<Option<Local>> {
    type Decode = unsafe extern "C" fn(JniEnv, *const c_char) -> Object;
    let decoder = (!text.is_ascii()).then(|| Library::core().find(b"JNU_NewStringPlatform")).flatten();
    let Some((decoder, bytes)) = decoder.zip(CString::new(bytes_of(text).into_vec()).ok()) else {
        return env.new_string(text).map(Some);
    };
    // SAFETY: libjava's function has this type.
    let string = in_library(env, |jni| unsafe { std::mem::transmute::<usize, Decode>(decoder)(jni, bytes.as_ptr()) });
    env.check_exception()?;
    Ok(env.local(string))
}

/// Keys and values in turn.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetProperties(jni: JniEnv) -> Object {
    jni.object(|env| {
        let properties = jdk::properties::system_properties();
        let texts: Vec<&String> = properties.iter().flat_map(|(key, value)| [key, value]).collect();
        let string = env.class(&jdk::string::CLASS)?;
        env.new_array_from(string, texts, |env, text| platform_string(env, text))
    })
}

fn put_all(jni: JniEnv, table: Object, properties: Vec<(String, String)>) -> Object {
    jni.object(|env| {
        let table = given(env, table)?;
        for (key, value) in properties {
            let (key, value) = (platform_string(env, &key)?, platform_string(env, &value)?);
            env.invoke(&jdk::property_table::PUT, &[table.into(), key.into(), value.into()])?;
        }
        Ok(table)
    })
}

#[unsafe(no_mangle)]
extern "C" fn JVM_InitProperties(jni: JniEnv, table: Object) -> Object {
    put_all(jni, table, jdk::properties::system_properties())
}

#[unsafe(no_mangle)]
extern "C" fn JVM_InitAgentProperties(jni: JniEnv, table: Object) -> Object {
    let mut properties = jdk::properties::system_properties();
    properties.retain(|(key, _)| key == "sun.java.command");
    properties.push(("sun.jvm.flags".into(), String::new()));
    properties.push(("sun.jvm.args".into(), vm().options.vm_arguments.join(" ")));
    put_all(jni, table, properties)
}

/// Where tools look for a VM's files, whatever `java.io.tmpdir` says.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetTemporaryDirectory(jni: JniEnv) -> Object {
    jni.object(|env| env.new_string("/tmp"))
}

#[unsafe(no_mangle)]
extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    phin_runtime::system::since_epoch().as_millis() as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    phin_runtime::system::available_processors()
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    !vm().options.resources.ignore_container
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsForeignLinkerSupported() -> bool {
    true
}

/// A path needs no conversion here.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: Text) -> Text {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_monitor: Box<RawMutex>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> i32 {
    monitor.lock();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: The caller has entered it.
    unsafe { monitor.unlock() }
}

/// The milliseconds since the whole heap was last collected.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    vm().heap.statistics().full.latest.unwrap_or(vm().started).elapsed().as_millis() as i64
}

/// JDK 8's `jvm_version_info` starts with the version, a byte to a part. The rest claims no capability.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_GetVersionInfo(_: JniEnv, info: Buffer<u32>, bytes: usize) {
    let part = |text: &str| text.parse::<u32>().unwrap_or(0);
    let mut words = vec![0; bytes / size_of::<u32>()];
    words[0] = part(env!("CARGO_PKG_VERSION_MAJOR")) << 24 | part(env!("CARGO_PKG_VERSION_MINOR")) << 16;
    // SAFETY: The caller has given its size.
    unsafe { info.write(&words) };
}

/// The control groups are mounted read-only, or they keep processors from this process.
#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    // SAFETY: Zeroes are a valid `statvfs`, which is ours to write.
    let (is_read_only, online) = unsafe {
        let mut mount = std::mem::zeroed::<libc::statvfs>();
        libc::statvfs(c"/sys/fs/cgroup".as_ptr(), &raw mut mount);
        (mount.f_flag & libc::ST_RDONLY != 0, libc::sysconf(libc::_SC_NPROCESSORS_ONLN))
    };
    JVM_IsUseContainerSupport() && (is_read_only || i64::from(JVM_ActiveProcessorCount()) < online)
}
