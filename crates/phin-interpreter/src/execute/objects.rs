//! Allocation, type checks and `athrow`.

use std::sync::atomic::Ordering::Relaxed;

use phin_heap::{Local, Pointer};

use super::calls::{argument, argument_count, end_of_call};
use super::{Cursor, Object, Resume, detour, finish, go, null_pointer};
use crate::types::TypeInfo;
use crate::{Class, JavaResult, Thread, Trap};

pub(super) extern "C" fn new_instance(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    // SAFETY: A handler's thread is running, and the shape is that of a class that `new` may instantiate.
    match unsafe { thread.try_new_instance(at.shape()) } {
        Some(object) => finish(at, 2, object.0.into(), thread),
        None => detour(at, |thread, at| thread.new_object(named_class(at)).map(|it| allocated(at, it)), thread),
    }
}

pub(super) extern "C" fn new_array(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn collect_and_allocate(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        thread.new_array_of(named_class(at), at.get(at.b()) as i32).map(|array| allocated(at, array))
    }

    // SAFETY: A handler's thread is running, and the shape is that of an array class.
    match unsafe { thread.try_new_array(at.shape(), at.get(at.b()) as u32) } {
        Some(array) => finish(at, 2, array.0.into(), thread),
        None => detour(at, collect_and_allocate, thread),
    }
}

/// It has the form of a call, whose argument count is in `a`.
pub(super) extern "C" fn new_multi_array(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    fn allocate(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        let count = argument_count(at.a().into());
        let lengths: Vec<i32> = (0..at.a().into()).map(|index| at.get(argument(at, count, index)) as i32).collect();
        let array = thread.new_multi_array(named_class(at), &lengths)?.raw().0.into();
        let next = end_of_call(at, count);
        next.set(next.result_register(), array);
        Ok(Resume::with(next, array))
    }

    detour(at, allocate, thread)
}

fn named_class(at: Cursor) -> Class {
    TypeInfo::with_id(at.c()).class()
}

fn allocated(at: Cursor, object: Local) -> Resume {
    Resume::after(at, 2, object.raw().0.into())
}

/// A test of a type keeps in its wide operand whether it has been given null.
#[inline(always)]
pub(super) fn note_null(at: Cursor) {
    if !has_met_null(at) {
        at.word(2).store(1, Relaxed);
    }
}

#[inline(always)]
pub(crate) fn has_met_null(at: Cursor) -> bool {
    at.word(2).load(Relaxed) != 0
}

pub(super) extern "C" fn check_cast(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    let bits = at.get(at.a());
    match Object::new(bits) {
        None => note_null(at),
        Some(object) if object.type_info().quick_subtype_test(at.c()) == Some(true) => {}
        Some(_) => return cast_with_search(at, bits, thread),
    }
    go(at.skip(3), bits, thread)
}

#[inline(never)]
extern "C" fn cast_with_search(at: Cursor, bits: u64, thread: &mut Thread) -> u64 {
    fn refuse(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        thread.refuse(Trap::ClassCast { from: Object::known(at.get(at.a())).type_info().class(), to: named_class(at) })
    }

    match Object::known(bits).type_info().search_supertypes(named_class(at)) {
        true => go(at.skip(3), bits, thread),
        false => detour(at, refuse, thread),
    }
}

pub(super) extern "C" fn instance_of(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    let bits = at.get(at.b());
    let Some(object) = Object::new(bits) else {
        note_null(at);
        return finish(at, 3, 0, thread);
    };
    match object.type_info().quick_subtype_test(at.c()) {
        Some(is_instance) => finish(at, 3, is_instance.into(), thread),
        None => test_with_search(at, bits, thread),
    }
}

#[inline(never)]
extern "C" fn test_with_search(at: Cursor, bits: u64, thread: &mut Thread) -> u64 {
    finish(at, 3, Object::known(bits).type_info().search_supertypes(named_class(at)).into(), thread)
}

pub(super) extern "C" fn throw(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    if Object::new(at.get(at.a())).is_none() {
        return null_pointer(at, thread);
    }
    detour(at, |thread, at| Err(thread.throw(Object::known(at.get(at.a())).local(thread))), thread)
}

pub(super) extern "C" fn overflow(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    detour(at, |thread, _| thread.fail(Trap::StackOverflow), thread)
}

pub(super) extern "C" fn stray_return(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    detour(at, |thread, _| thread.fail(Trap::StrayReturn), thread)
}
