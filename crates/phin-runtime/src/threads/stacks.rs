//! How much room a thread's two stacks get.

use crate::prelude::*;
use crate::system;

const DEFAULT_STACK_BYTES: u64 = 1 << 20;
const MIN_STACK_BYTES: u64 = 128 << 10;
/// Java frames are on a stack of their own, so the native one is only for the VM and for libraries. It gets this much
/// more than that one, since loading and reflection recurse on both.
const NATIVE_STACK_BYTES: usize = 4 << 20;
/// What is left of the native stack when Java code is last entered, for a library's frames and for throwing.
const NATIVE_STACK_MARGIN: usize = 192 << 10;

/// The room for Java frames of a thread that asks for `requested` bytes, or zero for the default. It is doubled because a
/// program's depth may rest on HotSpot's compiled frames, which are smaller.
pub(super) fn java_stack_bytes(requested: u64) -> usize {
    let configured = vm().options.resources.thread_stack.filter(|&bytes| bytes > 0).unwrap_or(DEFAULT_STACK_BYTES);
    if requested == 0 { configured } else { requested }.clamp(MIN_STACK_BYTES, 1 << 34) as usize
        * if are_addresses_short() { 1 } else { 2 }
}

/// Stacks that are never touched cost only addresses, which `ulimit -v` rations. So once the threads have a sixteenth of
/// that limit, further ones get no more room than HotSpot would give their Java frames.
fn are_addresses_short() -> bool {
    let generous_bytes = NATIVE_STACK_BYTES + 4 * DEFAULT_STACK_BYTES as usize;
    vm().threads.census().alive * generous_bytes > phin_heap::address_space_limit() / 16
}

/// The size of the native stack that goes with that much room for Java frames.
pub(super) fn native_stack_bytes(java_stack_bytes: usize) -> usize {
    match are_addresses_short() {
        true => java_stack_bytes.max(2 * NATIVE_STACK_MARGIN) * 3 / 4,
        false => NATIVE_STACK_BYTES + java_stack_bytes,
    }
}

/// The address below which the calling thread's native stack is too full to enter Java code.
pub(crate) fn native_stack_limit() -> usize {
    let stack = system::threads::own_stack();
    stack.start + NATIVE_STACK_MARGIN.min(stack.len() / 2)
}
