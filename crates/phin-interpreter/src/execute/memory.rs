//! Unchecked access to an object and an offset in it, or to null and an address.

use phin_classfile::BaseType;

use super::cursor::Stored;
use super::steps::Any;
use super::{Cursor, Handler, finish, go};
use crate::Thread;

/// In a debug build `read_unaligned` takes a local variable's address, which would cost the handler its tail call.
#[repr(C, packed)]
struct Unaligned<T>(T);

#[inline(always)]
fn place<T>(base: u64, offset: u64) -> *mut Unaligned<T> {
    phin_heap::Ref(base as u32).address().wrapping_add(offset as usize) as *mut Unaligned<T>
}

extern "C" fn load<T: Stored>(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    // SAFETY: The runtime has said that this method's callers vouch for the place.
    let value = unsafe { (*place::<T>(at.get(at.b()), at.get(at.c()))).0 };
    finish::<Any>(at, 2, value.to_bits(), thread)
}

extern "C" fn store<T: Stored>(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    // SAFETY: As for `load`.
    unsafe { (*place::<T>(at.get(at.a()), at.get(at.b()))).0 = T::from_bits(at.get(at.c())) };
    go(at.skip(2), 0, thread)
}

/// The handlers that load and store a value of that type, where `None` is a reference.
pub(super) fn accessors(base_type: Option<BaseType>) -> [Handler; 2] {
    match base_type {
        Some(BaseType::Boolean | BaseType::Byte) => [load::<i8>, store::<i8>],
        Some(BaseType::Char) => [load::<u16>, store::<u16>],
        Some(BaseType::Short) => [load::<i16>, store::<i16>],
        Some(BaseType::Int | BaseType::Float) | None => [load::<u32>, store::<u32>],
        Some(BaseType::Long | BaseType::Double) => [load::<u64>, store::<u64>],
    }
}
