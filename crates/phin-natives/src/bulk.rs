//! Shortcuts for the library's innermost loops over arrays: comparing, searching, hashing, summing, filling and multiplying.
//!
//! Each gives what the bytecode would. Arguments that would make that throw are left to it.

use std::ops::Range;

use phin_heap::{ELEMENTS_OFFSET, Primitive};
use phin_interpreter::Intrinsic;
use phin_runtime::prelude::*;

use crate::{Native, Raw, native};

pub(super) static STRING_LATIN1: &[Native] = &[
    native!("equals", leaf: |env: &Env, a: Raw, b: Raw| Some(all::<u8>(env, a)? == all::<u8>(env, b)?))
        .intrinsic(Intrinsic::SameBytes),
    native!("compareTo", leaf: compare).intrinsic(Intrinsic::Pure).descriptor("([B[B)"),
    native!("hashCode", leaf: |env: &Env, bytes: Raw| Some(hash(0, all::<u8>(env, bytes)?))).intrinsic(Intrinsic::Pure),
    native!("indexOfChar", leaf: index_of_byte).intrinsic(Intrinsic::Pure),
    native!("indexOf", leaf: index_of_bytes).intrinsic(Intrinsic::Pure).descriptor("([BI[BII)"),
    native!("inflate", leaf: inflate),
];

pub(super) static STRING_UTF16: &[Native] = &[native!("compress", leaf: compress)];

pub(super) static STRING_CODING: &[Native] = &[
    native!("hasNegatives", leaf: |env: &Env, bytes: Raw, from: i32, count: i32| Some(!part::<u8>(env, bytes, from, count)?.is_ascii())).intrinsic(Intrinsic::Pure),
    native!("countPositives", leaf: |env: &Env, bytes: Raw, from: i32, count: i32| {
        let bytes = part::<u8>(env, bytes, from, count)?;
        Some(if bytes.is_ascii() { count } else { bytes.iter().take_while(|byte| byte.is_ascii()).count() as i32 })
    }).intrinsic(Intrinsic::Pure),
];

pub(super) static ARRAYS_SUPPORT: &[Native] = &[
    native!("vectorizedMismatch", leaf: mismatch).intrinsic(Intrinsic::Pure),
    native!("vectorizedHashCode", leaf: hash_elements).intrinsic(Intrinsic::Pure),
];

pub(super) static ARRAYS: &[Native] = &[
    native!("fill", leaf: fill::<i8>).descriptor("([BB)"),
    native!("fill", leaf: fill::<i8>).descriptor("([ZZ)"),
    native!("fill", leaf: fill::<i16>).descriptor("([SS)"),
    native!("fill", leaf: fill::<f32>).descriptor("([FF)"),
    native!("fill", leaf: fill::<u16>).descriptor("([CC)"),
    native!("fill", leaf: fill::<i32>).descriptor("([II)"),
    native!("fill", leaf: fill::<i64>).descriptor("([JJ)"),
    native!("fill", leaf: fill::<f64>).descriptor("([DD)"),
    native!("fill", leaf: fill_range::<i8>).descriptor("([BIIB)"),
    native!("fill", leaf: fill_range::<u16>).descriptor("([CIIC)"),
    native!("fill", leaf: fill_range::<i32>).descriptor("([IIII)"),
];

pub(super) static BIG_INTEGER: &[Native] =
    &[native!("implMulAdd", leaf: multiply_and_add), native!("implMultiplyToLen", leaf: multiply)];

pub(super) static CRC32: &[Native] = &[
    native!("update", leaf: |_: &Env, sum: i32, byte: i8| Some(crc32(sum, &[byte as u8]))).descriptor("(II)"),
    native!("updateBytes0", leaf: |env: &Env, sum: i32, bytes: Raw, from: i32, count: i32| Some(crc32(sum, part(env, bytes, from, count)?))),
];

/// The library keeps this sum inverted.
pub(super) static CRC32C: &[Native] =
    &[native!("updateBytes", leaf: |env: &Env, sum: i32, bytes: Raw, from: i32, to: i32| {
        Some(!crc32c::crc32c_append(!sum as u32, part(env, bytes, from, to.checked_sub(from)?)?) as i32)
    })];

fn crc32(sum: i32, bytes: &[u8]) -> i32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(sum as u32);
    hasher.update(bytes);
    hasher.finalize() as i32
}

/// The storage of a primitive array as `T`s, which need not be its own element type.
#[inline(always)]
fn storage<T: Primitive>(env: &Env, array: Raw) -> Option<*mut [T]> {
    let object = array.obj(env)?;
    let bytes = (object.length() as usize) << object.shape().element_shift();
    let first = array.bits().address() + ELEMENTS_OFFSET as usize;
    Some(std::ptr::slice_from_raw_parts_mut(first as *mut T, bytes / size_of::<T>()))
}

#[inline(always)]
pub(crate) fn all<T: Primitive>(env: &Env, array: Raw) -> Option<&[T]> {
    // SAFETY: The array does not move during a leaf function, and any bits are a `T`.
    storage(env, array).map(|elements| unsafe { &*elements })
}

#[inline(always)]
pub(crate) fn range(from: i32, count: i32) -> Option<Range<usize>> {
    ((from | count) >= 0).then(|| from as usize..from as usize + count as usize)
}

#[inline(always)]
pub(crate) fn part<T: Primitive>(env: &Env, array: Raw, from: i32, count: i32) -> Option<&[T]> {
    all(env, array)?.get(range(from, count)?)
}

/// Part of `array` for writing, unless it is one of the arrays that are being `read`.
#[inline(always)]
#[expect(clippy::mut_from_ref, reason = "the elements are the heap's, not the thread's")]
pub(crate) fn part_mut<'e, T: Primitive>(
    env: &'e Env,
    array: Raw,
    within: Range<usize>,
    read: &[Raw],
) -> Option<&'e mut [T]> {
    // SAFETY: As for `all`, and this thread has no other reference to the elements.
    unsafe { &mut *storage(env, array).filter(|_| !read.contains(&array))? }.get_mut(within)
}

/// The position of the first difference between slices of one length.
pub(crate) fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    let equal = a.chunks_exact(8).zip(b.chunks_exact(8)).take_while(|(a, b)| a == b).count() * 8;
    a[equal..].iter().zip(&b[equal..]).position(|(a, b)| a != b).map(|position| equal + position)
}

fn compare(env: &Env, a: Raw, b: Raw) -> Option<i32> {
    let (a, b) = (all::<u8>(env, a)?, all::<u8>(env, b)?);
    Some(first_difference(a, b).map_or(a.len() as i32 - b.len() as i32, |at| i32::from(a[at]) - i32::from(b[at])))
}

/// The places are as `Unsafe` has them. The result is an element's index, or -1 for no difference.
fn mismatch(_: &Env, a: Raw, a_offset: i64, b: Raw, b_offset: i64, count: i32, shift: i32) -> Option<i32> {
    let length = usize::try_from(count).ok().filter(|&count| count > 0)? << shift;
    let bytes = |base: Raw, offset: i64| {
        // SAFETY: The library has checked the range, as it must for its own unchecked reads.
        unsafe { std::slice::from_raw_parts(base.bits().address().wrapping_add(offset as usize) as *const u8, length) }
    };
    Some(first_difference(bytes(a, a_offset), bytes(b, b_offset)).map_or(-1, |at| (at >> shift) as i32))
}

fn hash<T: Copy + Into<i32>>(initial: i32, elements: &[T]) -> i32 {
    elements.iter().fold(initial, |hash, &element| hash.wrapping_mul(31).wrapping_add(element.into()))
}

/// `sort` is the code that `newarray` has for the elements' type, where `boolean` stands for unsigned bytes.
fn hash_elements(env: &Env, array: Raw, from: i32, count: i32, initial: i32, sort: i32) -> Option<i32> {
    class_of(array.obj(env)?).component()?.base_type()?;
    match sort {
        4 => part::<u8>(env, array, from, count).map(|elements| hash(initial, elements)),
        5 => part::<u16>(env, array, from, count).map(|elements| hash(initial, elements)),
        8 => part::<i8>(env, array, from, count).map(|elements| hash(initial, elements)),
        10 => part::<i32>(env, array, from, count).map(|elements| hash(initial, elements)),
        _ => None,
    }
}

fn index_of_byte(env: &Env, bytes: Raw, wanted: i32, from: i32, to: i32) -> Option<i32> {
    let found = memchr::memchr(u8::try_from(wanted).ok()?, part(env, bytes, from, to.checked_sub(from)?)?);
    Some(found.map_or(-1, |at| from + at as i32))
}

fn index_of_bytes(env: &Env, bytes: Raw, length: i32, wanted: Raw, wanted_length: i32, from: i32) -> Option<i32> {
    let wanted = part(env, wanted, 0, wanted_length).filter(|wanted| !wanted.is_empty())?;
    Some(
        memchr::memmem::find(part(env, bytes, from, length.checked_sub(from)?)?, wanted)
            .map_or(-1, |at| from + at as i32),
    )
}

/// The target is a `char[]`, or a `byte[]` that holds them.
fn inflate(env: &Env, source: Raw, from: i32, target: Raw, to: i32, count: i32) -> Option<()> {
    let (narrow, wide) =
        (part::<u8>(env, source, from, count)?, part_mut::<u16>(env, target, range(to, count)?, &[source])?);
    wide.iter_mut().zip(narrow).for_each(|(unit, &byte)| *unit = byte.into());
    Some(())
}

/// Releases differ in what they return for a character that does not fit, so that is left to them.
fn compress(env: &Env, source: Raw, from: i32, target: Raw, to: i32, count: i32) -> Option<i32> {
    let (wide, narrow) =
        (part::<u16>(env, source, from, count)?, part_mut::<u8>(env, target, range(to, count)?, &[source])?);
    (wide.iter().fold(0, |bits, unit| bits | unit) <= 0xFF).then(|| {
        narrow.iter_mut().zip(wide).for_each(|(byte, &unit)| *byte = unit as u8);
        count
    })
}

fn fill<T: Primitive>(env: &Env, array: Raw, value: T) -> Option<()> {
    fill_range(env, array, 0, array.obj(env)?.length() as i32, value)
}

fn fill_range<T: Primitive>(env: &Env, array: Raw, from: i32, to: i32, value: T) -> Option<()> {
    part_mut(env, array, range(from, to.checked_sub(from)?)?, &[]).map(|elements| elements.fill(value))
}

/// Adds `digits` times `factor` to `sum`, which is as long, and returns the carry. The last digit is the lowest.
fn add_product(sum: &mut [u32], digits: &[u32], factor: u32) -> u32 {
    sum.iter_mut().zip(digits).rev().fold(0, |carry, (sum, &digit)| {
        let total = u64::from(digit) * u64::from(factor) + u64::from(*sum) + u64::from(carry);
        *sum = total as u32;
        (total >> 32) as u32
    })
}

/// `shift` counts the digits of `sum` that are below the product's lowest.
fn multiply_and_add(env: &Env, sum: Raw, digits: Raw, shift: i32, count: i32, factor: i32) -> Option<i32> {
    let first = (sum.obj(env)?.length() as i32).checked_sub(shift)?.checked_sub(count)?;
    Some(add_product(part_mut(env, sum, range(first, count)?, &[digits])?, part(env, digits, 0, count)?, factor as u32)
        as i32)
}

fn multiply(env: &Env, x: Raw, x_length: i32, y: Raw, y_length: i32, product: Raw) -> Option<Raw> {
    let (rows, digits) = (part::<u32>(env, x, 0, x_length)?, part::<u32>(env, y, 0, y_length)?);
    let sum = part_mut(env, product, 0..rows.len() + digits.len(), &[x, y]).filter(|_| !rows.is_empty())?;
    sum.fill(0);
    for (position, &factor) in rows.iter().enumerate().rev() {
        sum[position] = add_product(&mut sum[position + 1..][..digits.len()], digits, factor);
    }
    Some(product)
}
