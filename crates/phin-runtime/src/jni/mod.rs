//! JNI and the `JVM_*` functions: the interface to native libraries.

use phin_interpreter::NativeFn;

use crate::prelude::*;

/// What JNI keeps for a thread.
#[derive(Default)]
pub(crate) struct ThreadState {}

/// What JNI keeps for a native method.
#[derive(Default)]
pub(crate) struct Binding {}

/// Opens the JDK's own libraries, before any Java code runs.
pub(crate) fn open_core_libraries(_env: &mut Env) -> Result<(), String> {
    Ok(())
}

/// Finds the function for a native method that the VM does not implement itself.
pub(crate) fn bind(env: &mut Env, method: Method) -> JavaResult<NativeFn> {
    env.not_implemented(format_args!("JNI, which {method:?} needs"))
}

/// A direct `ByteBuffer` over memory that outlives it.
pub(crate) fn new_direct_buffer(env: &mut Env, _address: usize, _capacity: usize) -> JavaResult<Local> {
    env.not_implemented("JNI")
}

/// The native methods of a class of the bootstrap loader that have to do with libraries.
pub(crate) fn natives_of(_class: &[u8]) -> &'static [crate::natives::Native] {
    &[]
}
