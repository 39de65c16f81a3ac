//! `Unsafe`'s access to memory, in the heap and outside it.
//!
//! A place is an object and an offset in it, or null and an address. The Java caller vouches for it, as on any VM; that
//! is the safety reason for every block here. The processor allows unaligned access, and orders loads as volatile ones.

use std::sync::atomic::Ordering::SeqCst;

use phin_classfile::BaseType;
use phin_heap::{Primitive, Ref};
use phin_interpreter::Intrinsic;
use phin_runtime::prelude::*;

use crate::{Native, Raw, Unused, native};

macro_rules! load {
    ($method:expr, $name:ident, $rust:ty, $stored:ty) => {
        native!($method, leaf: get::<$rust, $stored>).intrinsic(Intrinsic::RawLoad(Some(BaseType::$name)))
    };
}

macro_rules! accessors {
    ($($name:ident: $rust:ty as $stored:ty),*; $($rest:expr),* $(,)?) => {
        &[$(
            load!(concat!("get", stringify!($name)), $name, $rust, $stored),
            load!(concat!("get", stringify!($name), "Volatile"), $name, $rust, $stored),
            native!(concat!("put", stringify!($name)), leaf: put::<$rust, $stored, false>).intrinsic(Intrinsic::RawStore(BaseType::$name)),
            native!(concat!("put", stringify!($name), "Volatile"), leaf: put::<$rust, $stored, true>),
        )* $($rest),*]
    };
}

pub(super) static NATIVES: &[Native] = accessors! {
    Int: i32 as i32, Long: i64 as i64, Byte: i8 as i8, Boolean: bool as i8, Char: u16 as u16,
    Short: i16 as i16, Float: f32 as f32, Double: f64 as f64;
    native!("getReference", leaf: get_reference).intrinsic(Intrinsic::RawLoad(None)),
    native!("getReferenceVolatile", leaf: get_reference).intrinsic(Intrinsic::RawLoad(None)),
    native!("putReference", leaf: put_reference::<false>),
    native!("putReferenceVolatile", leaf: put_reference::<true>),
    native!("compareAndSetInt", leaf: compare_and_set::<i32>),
    native!("compareAndSetLong", leaf: compare_and_set::<i64>),
    native!("compareAndSetReference", leaf: compare_and_set_reference),
    native!("compareAndExchangeInt", leaf: exchange::<i32>),
    native!("compareAndExchangeLong", leaf: exchange::<i64>),
    native!("compareAndExchangeReference", leaf: exchange_reference),
    // The library builds these from the ones above, with more work than the processor needs.
    native!("putIntRelease", leaf: put::<i32, i32, false>),
    native!("putLongRelease", leaf: put::<i64, i64, false>),
    native!("putReferenceRelease", leaf: put_reference::<false>),
    native!("putReferenceOpaque", leaf: put_reference::<false>),
    load!("getIntUnaligned", Int, i32, i32).descriptor("(Ljava/lang/Object;J)"),
    load!("getLongUnaligned", Long, i64, i64).descriptor("(Ljava/lang/Object;J)"),
    load!("getCharUnaligned", Char, u16, u16).descriptor("(Ljava/lang/Object;J)"),
    load!("getShortUnaligned", Short, i16, i16).descriptor("(Ljava/lang/Object;J)"),
    native!("putIntUnaligned", leaf: put::<i32, i32, false>).intrinsic(Intrinsic::RawStore(BaseType::Int)).descriptor("(Ljava/lang/Object;JI)"),
    native!("putLongUnaligned", leaf: put::<i64, i64, false>).intrinsic(Intrinsic::RawStore(BaseType::Long)).descriptor("(Ljava/lang/Object;JJ)"),
    native!("putCharUnaligned", leaf: put::<u16, u16, false>).intrinsic(Intrinsic::RawStore(BaseType::Char)).descriptor("(Ljava/lang/Object;JC)"),
    native!("putShortUnaligned", leaf: put::<i16, i16, false>).intrinsic(Intrinsic::RawStore(BaseType::Short)).descriptor("(Ljava/lang/Object;JS)"),
    native!("fullFence", leaf: |_: &Env| {
        std::sync::atomic::fence(SeqCst);
        Some(())
    }),
    native!("loadFence", leaf: |_: &Env| Some(())).intrinsic(Intrinsic::WeakFence),
    native!("storeFence", leaf: |_: &Env| Some(())).intrinsic(Intrinsic::WeakFence),
    // SAFETY: See the module's comment.
    native!("allocateMemory0", |_: &mut Env, _: Unused, bytes: i64| unsafe { libc::malloc(bytes as usize) } as i64),
    native!("reallocateMemory0", |_: &mut Env, _: Unused, address: i64, bytes: i64| {
        // SAFETY: See the module's comment.
        (unsafe { libc::realloc(address as _, bytes as usize) }) as i64
    }),
    // SAFETY: See the module's comment.
    native!("freeMemory0", |_: &mut Env, _: Unused, address: i64| unsafe { libc::free(address as _) }),
    native!("setMemory0", leaf: fill),
    native!("copyMemory0", leaf: copy),
    native!("copySwapMemory0", leaf: copy_swapping),
};

/// A Java type, as memory holds it.
pub(super) trait Held<Stored>: Copy {
    fn loaded(stored: Stored) -> Self;
    fn stored(self) -> Stored;
}

impl<T: Primitive> Held<T> for T {
    fn loaded(stored: T) -> T {
        stored
    }

    fn stored(self) -> T {
        self
    }
}

impl Held<i8> for bool {
    fn loaded(stored: i8) -> bool {
        stored != 0
    }

    fn stored(self) -> i8 {
        self.into()
    }
}

#[inline(always)]
fn address(base: Raw, offset: i64) -> usize {
    base.bits().address().wrapping_add(offset as usize)
}

pub(super) fn get<T: Held<S>, S: Primitive>(_: &Env, _: Unused, base: Raw, offset: i64) -> Option<T> {
    // SAFETY: See the module's comment.
    Some(T::loaded(unsafe { (address(base, offset) as *const S).read_unaligned() }))
}

pub(super) fn put<T: Held<S>, S: Primitive, const VOLATILE: bool>(
    _: &Env,
    _: Unused,
    base: Raw,
    offset: i64,
    value: T,
) -> Option<()> {
    // SAFETY: See the module's comment.
    unsafe { (address(base, offset) as *mut S).write_unaligned(value.stored()) };
    if VOLATILE {
        std::sync::atomic::fence(SeqCst);
    }
    Some(())
}

fn exchange<T: Primitive>(_: &Env, _: Unused, base: Raw, offset: i64, expected: T, new: T) -> Option<T> {
    // SAFETY: See the module's comment.
    Some(unsafe { T::compare_exchange(address(base, offset), expected, new) })
}

fn compare_and_set<T: Primitive + PartialEq>(
    env: &Env,
    this: Unused,
    base: Raw,
    offset: i64,
    expected: T,
    new: T,
) -> Option<bool> {
    exchange(env, this, base, offset, expected, new).map(|found| found == expected)
}

fn get_reference(env: &Env, _: Unused, base: Raw, offset: i64) -> Option<Raw> {
    // SAFETY: See the module's comment.
    Some(Raw::of(unsafe { env.adopt(base.bits().get_ref_volatile(offset as usize)) }))
}

fn put_reference<const VOLATILE: bool>(env: &Env, _: Unused, base: Raw, offset: i64, value: Raw) -> Option<()> {
    let set = if VOLATILE { Ref::set_ref_volatile } else { Ref::set_ref };
    // SAFETY: See the module's comment.
    unsafe { set(base.bits(), offset as usize, value.bits(), env) };
    Some(())
}

fn exchange_reference(env: &Env, _: Unused, base: Raw, offset: i64, expected: Raw, new: Raw) -> Option<Raw> {
    // SAFETY: See the module's comment.
    Some(Raw::of(unsafe {
        env.adopt(base.bits().compare_exchange_ref(offset as usize, expected.bits(), new.bits(), env))
    }))
}

fn compare_and_set_reference(env: &Env, this: Unused, base: Raw, offset: i64, expected: Raw, new: Raw) -> Option<bool> {
    exchange_reference(env, this, base, offset, expected, new).map(|found| found == expected)
}

fn fill(_: &Env, _: Unused, base: Raw, offset: i64, bytes: i64, value: i8) -> Option<()> {
    // SAFETY: See the module's comment.
    unsafe { (address(base, offset) as *mut u8).write_bytes(value as u8, bytes as usize) };
    Some(())
}

fn copy(_: &Env, _: Unused, source: Raw, from: i64, target: Raw, to: i64, bytes: i64) -> Option<()> {
    // SAFETY: See the module's comment.
    unsafe { (address(target, to) as *mut u8).copy_from(address(source, from) as *const u8, bytes as usize) };
    Some(())
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
pub(super) fn copy_swapping(
    env: &Env,
    this: Unused,
    source: Raw,
    from: i64,
    target: Raw,
    to: i64,
    bytes: i64,
    width: i64,
) -> Option<()> {
    copy(env, this, source, from, target, to, bytes)?;
    // SAFETY: See the module's comment.
    let copied = unsafe { std::slice::from_raw_parts_mut(address(target, to) as *mut u8, bytes as usize) };
    copied.chunks_exact_mut(width as usize).for_each(<[u8]>::reverse);
    Some(())
}
