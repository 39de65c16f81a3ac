//! Array elements and lengths.

use phin_classfile::instruction::ArrayKind;
use phin_heap::Ref;

use super::cursor::Stored;
use super::sources::{Acc, RegB, RegC, Source};
use super::{Cursor, Handler, Object, Resume, detour, finish, go, null_pointer};
use crate::{JavaResult, Thread, Trap};

/// The array, and the offset of the element, if there is one.
#[inline(always)]
fn element<T>(array: u64, index: u64) -> Option<(Object, usize)> {
    let array = Object::new(array)?;
    ((index as u32) < array.length()).then(|| (array, Ref::element_offset::<T>(index as u32)))
}

fn check_index(thread: &mut Thread, array: u64, index: u64) -> JavaResult<Object> {
    let Some(array) = Object::new(array) else { return thread.refuse(Trap::NullPointer) };
    if index as u32 >= array.length() {
        return thread.refuse(Trap::ArrayIndex { index: index as i32, length: array.length() });
    }
    Ok(array)
}

pub(super) extern "C" fn length<A: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    let Some(array) = Object::new(A::read(at, accumulator)) else { return null_pointer(at, thread) };
    finish(at, 2, array.length().into(), thread)
}

pub(super) extern "C" fn load<T: Stored, A: Source, I: Source>(
    at: Cursor,
    accumulator: u64,
    thread: &mut Thread,
) -> u64 {
    match element::<T>(A::read(at, accumulator), I::read(at, accumulator)) {
        Some((array, offset)) => finish(at, 2, array.read::<T>(offset), thread),
        None => detour(at, refuse_load, thread),
    }
}

fn refuse_load(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
    check_index(thread, at.get(at.b()), at.get(at.c())).map(|_| unreachable!("the handler found no element"))
}

pub(super) extern "C" fn store<T: Stored, I: Source, V: Source>(
    at: Cursor,
    accumulator: u64,
    thread: &mut Thread,
) -> u64 {
    let Some((array, offset)) = element::<T>(at.get(at.a()), I::read(at, accumulator)) else {
        return detour(at, store_with_search, thread);
    };
    let value = V::read(at, accumulator);
    array.write::<T, false>(offset, if size_of::<T>() == 1 { value & array.type_info().byte_mask() } else { value });
    go(at.skip(2), 0, thread)
}

extern "C" fn store_reference<I: Source, V: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    let value = V::read(at, accumulator);
    if let Some((array, offset)) = element::<Ref>(at.get(at.a()), I::read(at, accumulator))
        && Object::new(value).is_none_or(|value| array.type_info().surely_holds(value.type_info()))
    {
        array.write_reference::<false>(offset, value, thread);
        return go(at.skip(2), 0, thread);
    }
    detour(at, store_with_search, thread)
}

/// Throws for any array, or stores a reference whose class was not in the tables.
fn store_with_search(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
    let (index, bits) = (at.get(at.b()), at.get(at.c()));
    let array = check_index(thread, at.get(at.a()), index)?;
    let value = Object::known(bits).type_info();
    if !array.type_info().class().component().is_some_and(|component| value.is_subtype_of(component)) {
        return thread.refuse(Trap::ArrayStore(value.class()));
    }
    array.write_reference::<false>(Ref::element_offset::<Ref>(index as u32), bits, thread);
    Ok(Resume::at(at.skip(2)))
}

pub(super) fn loader(kind: ArrayKind, cached: Option<usize>) -> Handler {
    fn from<A: Source, I: Source>(kind: ArrayKind) -> Handler {
        match kind {
            ArrayKind::Byte => load::<i8, A, I>,
            ArrayKind::Char => load::<u16, A, I>,
            ArrayKind::Short => load::<i16, A, I>,
            ArrayKind::Int | ArrayKind::Float | ArrayKind::Reference => load::<u32, A, I>,
            ArrayKind::Long | ArrayKind::Double => load::<u64, A, I>,
        }
    }

    match cached {
        None => from::<RegB, RegC>(kind),
        Some(0) => from::<Acc, RegC>(kind),
        Some(_) => from::<RegB, Acc>(kind),
    }
}

pub(super) fn storer(kind: ArrayKind, cached: Option<usize>) -> Handler {
    fn from<I: Source, V: Source>(kind: ArrayKind) -> Handler {
        match kind {
            ArrayKind::Byte => store::<i8, I, V>,
            ArrayKind::Char | ArrayKind::Short => store::<u16, I, V>,
            ArrayKind::Int | ArrayKind::Float => store::<u32, I, V>,
            ArrayKind::Long | ArrayKind::Double => store::<u64, I, V>,
            ArrayKind::Reference => store_reference::<I, V>,
        }
    }

    match cached {
        Some(1) => from::<Acc, RegC>(kind),
        Some(2) => from::<RegB, Acc>(kind),
        _ => from::<RegB, RegC>(kind),
    }
}
