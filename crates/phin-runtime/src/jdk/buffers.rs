//! Direct buffers, whose constructor differs by release.

use crate::jdk::errors::ILLEGAL_ARGUMENT;
use crate::prelude::*;

/// A direct `ByteBuffer` over memory that outlives it.
pub fn new_direct_buffer(env: &mut Env, address: usize, capacity: usize) -> JavaResult<Local> {
    let (address, capacity) = (Value::Long(address as i64), capacity as i64);
    if env.method_if_any(&jdk::direct_byte_buffer::NEW)?.is_some() {
        return env.construct(&jdk::direct_byte_buffer::NEW, &[address, capacity.into()]);
    }
    let Ok(capacity) = i32::try_from(capacity) else {
        return env.throw_new(ILLEGAL_ARGUMENT, format_args!("JNI NewDirectByteBuffer passed capacity {capacity}"));
    };
    env.construct(&jdk::direct_byte_buffer::NEW_LEGACY, &[address, capacity.into()])
}
