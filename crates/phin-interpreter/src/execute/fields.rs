//! Instance and static fields. A static field is a field of the mirror, which a cell holds.

use std::marker::PhantomData;

use phin_classfile::BaseType;

use super::cursor::Stored;
use super::sources::{Cell, RegA, RegB, Source};
use super::{Cursor, Encoding, Handler, Object, finish, go, null_pointer};
use crate::{Field, Thread};

/// How a value is written.
pub(super) trait Store {
    fn write<const VOLATILE: bool>(object: Object, offset: usize, bits: u64, thread: &Thread);
}

pub(super) struct Plain<T>(PhantomData<T>);
struct Boolean;
pub(super) struct Reference;

impl<T: Stored> Store for Plain<T> {
    #[inline(always)]
    fn write<const VOLATILE: bool>(object: Object, offset: usize, bits: u64, _: &Thread) {
        object.write::<T, VOLATILE>(offset, bits);
    }
}

impl Store for Boolean {
    #[inline(always)]
    fn write<const VOLATILE: bool>(object: Object, offset: usize, bits: u64, _: &Thread) {
        object.write::<i8, VOLATILE>(offset, bits & 1);
    }
}

impl Store for Reference {
    #[inline(always)]
    fn write<const VOLATILE: bool>(object: Object, offset: usize, bits: u64, thread: &Thread) {
        object.write_reference::<VOLATILE>(offset, bits, thread);
    }
}

pub(super) extern "C" fn get<T: Stored, O: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    let Some(object) = Object::new(O::read(at, accumulator)) else { return null_pointer(at, thread) };
    finish(at, O::WORDS, object.read::<T>(at.c() as usize), thread)
}

pub(super) extern "C" fn put<T: Store, const VOLATILE: bool, O: Source, V: Source>(
    at: Cursor,
    accumulator: u64,
    thread: &mut Thread,
) -> u64 {
    let Some(object) = Object::new(O::read(at, accumulator)) else { return null_pointer(at, thread) };
    T::write::<VOLATILE>(object, at.c() as usize, V::read(at, accumulator), thread);
    go(at.skip(O::WORDS), 0, thread)
}

fn getter<O: Source>(field: Field) -> Handler {
    match field.base_type() {
        Some(BaseType::Boolean | BaseType::Byte) => get::<i8, O>,
        Some(BaseType::Char) => get::<u16, O>,
        Some(BaseType::Short) => get::<i16, O>,
        Some(BaseType::Int | BaseType::Float) | None => get::<u32, O>,
        Some(BaseType::Long | BaseType::Double) => get::<u64, O>,
    }
}

fn setter<O: Source, V: Source>(field: Field) -> Handler {
    fn ordered<T: Store, O: Source, V: Source>(field: Field) -> Handler {
        if field.is_volatile() { put::<T, true, O, V> } else { put::<T, false, O, V> }
    }

    match field.base_type() {
        None => ordered::<Reference, O, V>(field),
        Some(BaseType::Boolean) => ordered::<Boolean, O, V>(field),
        Some(BaseType::Byte) => ordered::<Plain<i8>, O, V>(field),
        Some(BaseType::Char | BaseType::Short) => ordered::<Plain<u16>, O, V>(field),
        Some(BaseType::Int | BaseType::Float) => ordered::<Plain<u32>, O, V>(field),
        Some(BaseType::Long | BaseType::Double) => ordered::<Plain<u64>, O, V>(field),
    }
}

fn locate(handler: Handler, field: Field) -> Encoding {
    if !field.is_static() {
        return Encoding::of(handler).with_c(field.offset());
    }
    let residence = field.holder().attachment().residence();
    Encoding::of(handler).with_c(residence.statics_offset + field.offset()).with_wide(residence.mirror.as_ptr() as u64)
}

pub(super) fn encode_get(field: Field) -> Encoding {
    locate(if field.is_static() { getter::<Cell>(field) } else { getter::<RegB>(field) }, field)
}

pub(super) fn encode_put(field: Field) -> Encoding {
    locate(if field.is_static() { setter::<Cell, RegA>(field) } else { setter::<RegA, RegB>(field) }, field)
}
