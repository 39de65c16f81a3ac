//! `Unsafe`'s access to memory, in the heap and outside it.
//!
//! A place is an object and an offset in it, or null and an address. The offset is [`Vouched`] for by the Java caller. The
//! processor allows unaligned access, and orders loads as volatile ones.

use std::sync::atomic::Ordering::SeqCst;

use phin_classfile::BaseType;
use phin_heap::{Primitive, Ref, copy_untorn};
use phin_interpreter::{Intrinsic, Order};
use phin_runtime::prelude::*;

use crate::binding::Vouched;
use crate::{Native, Raw, Unused, native};

const FILL_SEED_BYTES: usize = 512;
/// It stays in the nearest cache.
const FILL_STEP_BYTES: usize = 8 << 10;

macro_rules! load {
    ($method:expr, $name:ident, $rust:ty, $stored:ty, $order:ident) => {
        native!($method, leaf: get::<$rust, $stored>).intrinsic(Intrinsic::RawLoad(Some(BaseType::$name), Order::$order))
    };
}

macro_rules! store {
    ($method:expr, $name:ident, $rust:ty, $stored:ty, $order:ident) => {
        native!($method, leaf: put::<$rust, $stored, { matches!(Order::$order, Order::Volatile) }>)
            .intrinsic(Intrinsic::RawStore(Some(BaseType::$name), Order::$order))
    };
}

macro_rules! accessors {
    ($($name:ident: $rust:ty as $stored:ty),*; $($rest:expr),* $(,)?) => {
        &[$(
            load!(concat!("get", stringify!($name)), $name, $rust, $stored, Plain),
            load!(concat!("get", stringify!($name), "Volatile"), $name, $rust, $stored, Volatile),
            store!(concat!("put", stringify!($name)), $name, $rust, $stored, Plain),
            store!(concat!("put", stringify!($name), "Volatile"), $name, $rust, $stored, Volatile),
        )* $($rest),*]
    };
}

const INT: Option<BaseType> = Some(BaseType::Int);
const LONG: Option<BaseType> = Some(BaseType::Long);

pub(super) static NATIVES: &[Native] = accessors! {
    Int: i32 as i32, Long: i64 as i64, Byte: i8 as i8, Boolean: bool as i8, Char: u16 as u16,
    Short: i16 as i16, Float: f32 as f32, Double: f64 as f64;
    native!("getReference", leaf: get_reference).intrinsic(Intrinsic::RawLoad(None, Order::Plain)),
    native!("getReferenceVolatile", leaf: get_reference).intrinsic(Intrinsic::RawLoad(None, Order::Volatile)),
    native!("putReference", leaf: put_reference::<false>).intrinsic(Intrinsic::RawStore(None, Order::Plain)),
    native!("putReferenceVolatile", leaf: put_reference::<true>).intrinsic(Intrinsic::RawStore(None, Order::Volatile)),
    native!("compareAndSetInt", leaf: compare_and_set::<i32>).intrinsic(Intrinsic::CompareAndSet(INT)),
    native!("compareAndSetLong", leaf: compare_and_set::<i64>).intrinsic(Intrinsic::CompareAndSet(LONG)),
    native!("compareAndSetReference", leaf: compare_and_set_reference).intrinsic(Intrinsic::CompareAndSet(None)),
    native!("compareAndExchangeInt", leaf: exchange::<i32>).intrinsic(Intrinsic::CompareAndExchange(INT)),
    native!("compareAndExchangeLong", leaf: exchange::<i64>).intrinsic(Intrinsic::CompareAndExchange(LONG)),
    native!("compareAndExchangeReference", leaf: exchange_reference).intrinsic(Intrinsic::CompareAndExchange(None)),
    // The library builds these from the ones above, with more work than the processor needs.
    Native::named("getAndAddInt").intrinsic(Intrinsic::GetAndAdd(INT)),
    Native::named("getAndAddLong").intrinsic(Intrinsic::GetAndAdd(LONG)),
    Native::named("getAndSetInt").intrinsic(Intrinsic::GetAndSet(INT)),
    Native::named("getAndSetLong").intrinsic(Intrinsic::GetAndSet(LONG)),
    Native::named("getAndSetReference").intrinsic(Intrinsic::GetAndSet(None)),
    store!("putIntRelease", Int, i32, i32, Release),
    store!("putLongRelease", Long, i64, i64, Release),
    store!("putIntOpaque", Int, i32, i32, Opaque),
    store!("putLongOpaque", Long, i64, i64, Opaque),
    native!("putReferenceRelease", leaf: put_reference::<false>).intrinsic(Intrinsic::RawStore(None, Order::Release)),
    native!("putReferenceOpaque", leaf: put_reference::<false>).intrinsic(Intrinsic::RawStore(None, Order::Opaque)),
    load!("getIntUnaligned", Int, i32, i32, Plain).descriptor("(Ljava/lang/Object;J)"),
    load!("getLongUnaligned", Long, i64, i64, Plain).descriptor("(Ljava/lang/Object;J)"),
    load!("getCharUnaligned", Char, u16, u16, Plain).descriptor("(Ljava/lang/Object;J)"),
    load!("getShortUnaligned", Short, i16, i16, Plain).descriptor("(Ljava/lang/Object;J)"),
    store!("putIntUnaligned", Int, i32, i32, Plain).descriptor("(Ljava/lang/Object;JI)"),
    store!("putLongUnaligned", Long, i64, i64, Plain).descriptor("(Ljava/lang/Object;JJ)"),
    store!("putCharUnaligned", Char, u16, u16, Plain).descriptor("(Ljava/lang/Object;JC)"),
    store!("putShortUnaligned", Short, i16, i16, Plain).descriptor("(Ljava/lang/Object;JS)"),
    native!("fullFence", leaf: |_: &Env| {
        std::sync::atomic::fence(SeqCst);
        Some(())
    })
    .intrinsic(Intrinsic::Fence(Order::Volatile)),
    native!("loadFence", leaf: |_: &Env| Some(())).intrinsic(Intrinsic::Fence(Order::Acquire)),
    native!("storeFence", leaf: |_: &Env| Some(())).intrinsic(Intrinsic::Fence(Order::Release)),
    // SAFETY: Allocating has no precondition.
    native!("allocateMemory0", |_: &mut Env, _: Unused, bytes: i64| unsafe { libc::malloc(bytes as usize) } as i64),
    native!("reallocateMemory0", |_: &mut Env, _: Unused, address: Vouched, bytes: i64| {
        // SAFETY: The caller vouches that the block is from `malloc`, or null.
        (unsafe { libc::realloc(address.get() as _, bytes as usize) }) as i64
    }),
    // SAFETY: The caller vouches that the block is from `malloc`, or null.
    native!("freeMemory0", |_: &mut Env, _: Unused, address: Vouched| unsafe { libc::free(address.get() as _) }),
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
fn address(base: Raw, offset: Vouched) -> usize {
    base.bits().address().wrapping_add(offset.get())
}

pub(super) fn get<T: Held<S>, S: Primitive>(_: &Env, _: Unused, base: Raw, offset: Vouched) -> Option<T> {
    // SAFETY: The caller vouches for a value of this type at that place.
    Some(T::loaded(unsafe { (address(base, offset) as *const S).read_unaligned() }))
}

pub(super) fn put<T: Held<S>, S: Primitive, const VOLATILE: bool>(
    _: &Env,
    _: Unused,
    base: Raw,
    offset: Vouched,
    value: T,
) -> Option<()> {
    // SAFETY: The caller vouches for a value of this type at that place.
    unsafe { (address(base, offset) as *mut S).write_unaligned(value.stored()) };
    if VOLATILE {
        std::sync::atomic::fence(SeqCst);
    }
    Some(())
}

fn exchange<T: Primitive>(_: &Env, _: Unused, base: Raw, offset: Vouched, expected: T, new: T) -> Option<T> {
    // SAFETY: The caller vouches for a value of this type at that place.
    Some(unsafe { T::compare_exchange(address(base, offset), expected, new) })
}

fn compare_and_set<T: Primitive + PartialEq>(
    env: &Env,
    this: Unused,
    base: Raw,
    offset: Vouched,
    expected: T,
    new: T,
) -> Option<bool> {
    exchange(env, this, base, offset, expected, new).map(|found| found == expected)
}

fn get_reference(env: &Env, _: Unused, base: Raw, offset: Vouched) -> Option<Raw> {
    // SAFETY: The caller vouches for a value of this type at that place.
    Some(Raw::of(unsafe { env.adopt(base.bits().get_ref_volatile(offset.get())) }))
}

fn put_reference<const VOLATILE: bool>(env: &Env, _: Unused, base: Raw, offset: Vouched, value: Raw) -> Option<()> {
    let set = if VOLATILE { Ref::set_ref_volatile } else { Ref::set_ref };
    // SAFETY: The caller vouches for a value of this type at that place.
    unsafe { set(base.bits(), offset.get(), value.bits(), env) };
    Some(())
}

fn exchange_reference(env: &Env, _: Unused, base: Raw, offset: Vouched, expected: Raw, new: Raw) -> Option<Raw> {
    // SAFETY: The caller vouches for a value of this type at that place.
    Some(Raw::of(unsafe {
        env.adopt(base.bits().compare_exchange_ref(offset.get(), expected.bits(), new.bits(), env))
    }))
}

fn compare_and_set_reference(
    env: &Env,
    this: Unused,
    base: Raw,
    offset: Vouched,
    expected: Raw,
    new: Raw,
) -> Option<bool> {
    exchange_reference(env, this, base, offset, expected, new).map(|found| found == expected)
}

/// The widest unit, of at most eight bytes, that all of these are multiples of. Other threads never see half of one.
fn unit_bytes(addresses_and_length: &[usize]) -> usize {
    1 << addresses_and_length.iter().fold(8, |bits, number| bits | number).trailing_zeros()
}

fn fill(_: &Env, _: Unused, base: Raw, offset: Vouched, bytes: Vouched, value: i8) -> Option<()> {
    /// Fills a little unit by unit, and the rest with copies of that, which are wider and no more torn.
    unsafe fn fill_with<Unit: Primitive>(start: usize, bytes: usize, unit: Unit) {
        let mut filled = bytes.min(FILL_SEED_BYTES);
        // SAFETY: All is within the range, which is aligned for the unit.
        unsafe {
            (0..filled / size_of::<Unit>()).for_each(|index| (start as *mut Unit).add(index).write_volatile(unit));
            while filled < bytes {
                let step = filled.min(bytes - filled).min(FILL_STEP_BYTES);
                copy_untorn::<Unit>(start, start + filled, step);
                filled += step;
            }
        }
    }

    let (start, bytes, value) = (address(base, offset), bytes.get(), value as u8);
    // SAFETY: The caller vouches for the range.
    unsafe {
        match unit_bytes(&[start, bytes]) {
            8 => fill_with(start, bytes, u64::from_ne_bytes([value; 8])),
            4 => fill_with(start, bytes, u32::from_ne_bytes([value; 4])),
            2 => fill_with(start, bytes, u16::from_ne_bytes([value; 2])),
            _ => (start as *mut u8).write_bytes(value, bytes),
        }
    }
    Some(())
}

fn copy(_: &Env, _: Unused, source: Raw, from: Vouched, target: Raw, to: Vouched, bytes: Vouched) -> Option<()> {
    let (from, to, bytes) = (address(source, from), address(target, to), bytes.get());
    // SAFETY: The caller vouches for both ranges, and they are aligned for the unit.
    unsafe {
        match unit_bytes(&[from, to, bytes]) {
            8 => copy_untorn::<u64>(from, to, bytes),
            4 => copy_untorn::<u32>(from, to, bytes),
            2 => copy_untorn::<u16>(from, to, bytes),
            _ => (to as *mut u8).copy_from(from as *const u8, bytes),
        }
    }
    Some(())
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
pub(super) fn copy_swapping(
    _: &Env,
    _: Unused,
    source: Raw,
    from: Vouched,
    target: Raw,
    to: Vouched,
    bytes: Vouched,
    width: i64,
) -> Option<()> {
    /// An element of the target is written once, and so never holds bytes in the wrong order.
    unsafe fn copy_with<T: Copy>(from: usize, to: usize, bytes: usize, swap: fn(T) -> T) {
        // SAFETY: The element is within both ranges.
        let element = |index| unsafe {
            (to as *mut T).add(index).write_unaligned(swap((from as *const T).add(index).read_unaligned()))
        };
        let indices = 0..bytes / size_of::<T>();
        if to.wrapping_sub(from) < bytes { indices.rev().for_each(element) } else { indices.for_each(element) }
    }

    let (from, to, bytes) = (address(source, from), address(target, to), bytes.get());
    // SAFETY: The caller vouches for both ranges.
    unsafe {
        match width {
            2 => copy_with(from, to, bytes, u16::swap_bytes),
            4 => copy_with(from, to, bytes, u32::swap_bytes),
            _ => copy_with(from, to, bytes, u64::swap_bytes),
        }
    }
    Some(())
}
