//! Instance and static fields. A static field is a field of the mirror, which a cell holds.

use std::marker::PhantomData;

use phin_classfile::BaseType;

use super::cursor::Stored;
use super::sources::{Acc, Cell, RegA, RegB, Source};
use super::steps::{Next, Step, alone};
use super::{Cursor, Encoding, Handler, Object, finish, null_pointer};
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

pub(super) struct Get<T, O>(PhantomData<(T, O)>);

impl<T: Stored, O: Source> Step for Get<T, O> {
    #[inline(always)]
    fn run<N: Next>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
        let Some(object) = Object::new(O::read(at, accumulator)) else { return null_pointer(at, thread) };
        finish::<N>(at, O::WORDS, object.read::<T>(at.c() as usize), thread)
    }
}

pub(super) struct Put<T, const VOLATILE: bool, O, V>(PhantomData<(T, O, V)>);

impl<T: Store, const VOLATILE: bool, O: Source, V: Source> Step for Put<T, VOLATILE, O, V> {
    #[inline(always)]
    fn run<N: Next>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
        let Some(object) = Object::new(O::read(at, accumulator)) else { return null_pointer(at, thread) };
        T::write::<VOLATILE>(object, at.c() as usize, V::read(at, accumulator), thread);
        N::go(at.skip(O::WORDS), 0, thread)
    }
}

fn getter<O: Source>(field: Field) -> Handler {
    match field.base_type() {
        Some(BaseType::Boolean | BaseType::Byte) => alone::<Get<i8, O>>,
        Some(BaseType::Char) => alone::<Get<u16, O>>,
        Some(BaseType::Short) => alone::<Get<i16, O>>,
        Some(BaseType::Int | BaseType::Float) | None => alone::<Get<u32, O>>,
        Some(BaseType::Long | BaseType::Double) => alone::<Get<u64, O>>,
    }
}

fn setter<O: Source, V: Source>(field: Field) -> Handler {
    fn ordered<T: Store, O: Source, V: Source>(field: Field) -> Handler {
        if field.is_volatile() { alone::<Put<T, true, O, V>> } else { alone::<Put<T, false, O, V>> }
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

pub(super) fn encode_get(field: Field, cached: Option<usize>) -> Encoding {
    let handler = match (field.is_static(), cached) {
        (true, _) => getter::<Cell>(field),
        (false, Some(_)) => getter::<Acc>(field),
        (false, None) => getter::<RegB>(field),
    };
    locate(handler, field)
}

pub(super) fn encode_put(field: Field, cached: Option<usize>) -> Encoding {
    let handler = match (field.is_static(), cached) {
        (true, Some(_)) => setter::<Cell, Acc>(field),
        (true, None) => setter::<Cell, RegA>(field),
        (false, Some(1)) => setter::<RegA, Acc>(field),
        (false, _) => setter::<RegA, RegB>(field),
    };
    locate(handler, field)
}
