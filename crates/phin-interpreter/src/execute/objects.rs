//! Allocation, type checks and `athrow`.

use std::marker::PhantomData;

use phin_heap::{Local, Pointer};

use super::calls::{argument, argument_count, end_of_call};
use super::sources::{RegA, Source};
use super::steps::{Any, Next, Step};
use super::{Cursor, Object, Resume, detour, finish, go, null_pointer};
use crate::types::TypeInfo;
use crate::{Class, Fault, JavaResult, Thread};

pub(super) struct NewInstance;

impl Step for NewInstance {
    #[inline(always)]
    fn run<N: Next>(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
        // SAFETY: A handler's thread is running, and the shape is that of a class that `new` may instantiate.
        match unsafe { thread.try_new_instance(at.shape()) } {
            Some(object) => finish::<N>(at, 2, object.0.into(), thread),
            None => detour(at, |thread, at| thread.new_object(named_class(at)).map(|it| allocated(at, it)), thread),
        }
    }
}

pub(super) extern "C" fn new_array<L: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    fn collect_and_allocate(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        thread.new_array_of(named_class(at), at.get(at.b()) as i32).map(|array| allocated(at, array))
    }

    // SAFETY: A handler's thread is running, and the shape is that of an array class.
    match unsafe { thread.try_new_array(at.shape(), L::read(at, accumulator) as u32) } {
        Some(array) => finish::<Any>(at, 2, array.0.into(), thread),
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

pub(super) struct CheckCast<S>(PhantomData<S>);

impl<S: Source> Step for CheckCast<S> {
    #[inline(always)]
    fn run<N: Next>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
        let bits = S::read(at, accumulator);
        if Object::new(bits).is_some_and(|object| object.type_info().quick_subtype_test(at.c()) != Some(true)) {
            return cast_with_search(at, bits, thread);
        }
        N::go(at.skip(2), bits, thread)
    }
}

#[inline(never)]
extern "C" fn cast_with_search(at: Cursor, bits: u64, thread: &mut Thread) -> u64 {
    fn refuse(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
        thread.fail(Fault::ClassCast { from: Object::known(at.get(at.a())).type_info().class(), to: named_class(at) })
    }

    match Object::known(bits).type_info().search_supertypes(named_class(at)) {
        true => go(at.skip(2), bits, thread),
        false => detour(at, refuse, thread),
    }
}

pub(super) struct InstanceOf<S>(PhantomData<S>);

impl<S: Source> Step for InstanceOf<S> {
    #[inline(always)]
    fn run<N: Next>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
        let bits = S::read(at, accumulator);
        match Object::new(bits).map_or(Some(false), |object| object.type_info().quick_subtype_test(at.c())) {
            Some(is_instance) => finish::<N>(at, 2, is_instance.into(), thread),
            None => test_with_search(at, bits, thread),
        }
    }
}

#[inline(never)]
extern "C" fn test_with_search(at: Cursor, bits: u64, thread: &mut Thread) -> u64 {
    finish::<Any>(at, 2, Object::known(bits).type_info().search_supertypes(named_class(at)).into(), thread)
}

pub(super) extern "C" fn null_check<S: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    let bits = S::read(at, accumulator);
    if Object::new(bits).is_none() {
        return null_pointer(at, thread);
    }
    go(at.skip(2), bits, thread)
}

pub(super) extern "C" fn throw(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    if Object::new(RegA::read(at, 0)).is_none() {
        return null_pointer(at, thread);
    }
    detour(at, |thread, at| Err(thread.throw(Object::known(RegA::read(at, 0)).local(thread))), thread)
}

pub(super) extern "C" fn overflow(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    detour(at, |thread, _| thread.fail(Fault::StackOverflow), thread)
}

pub(super) extern "C" fn stray_return(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    detour(at, |thread, _| thread.fail(Fault::StrayReturn), thread)
}
