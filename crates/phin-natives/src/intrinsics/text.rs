//! Base64, the encoders for ASCII and ISO 8859-1, and comparing and searching strings of UTF-16.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::Simd;
use base64::engine::general_purpose::NO_PAD;
use phin_runtime::prelude::*;

use super::{MOST_BYTES, bounded};
use crate::bulk::{all, first_difference, part, part_mut, range};
use crate::{Native, Raw, Unused, native};

pub(super) static BASE64: &[Native] = &[
    native!("encodeBlock", leaf: encode_base64).descriptor("([BII[BIZ)"),
    native!("decodeBlock", leaf: decode_base64).descriptor("([BII[BIZZ)"),
];

pub(super) static ENCODERS: &[Native] =
    &[native!("implEncodeISOArray", leaf: narrow::<0xFF>), native!("implEncodeAsciiArray", leaf: narrow::<0x7F>)];

pub(super) static STRING_UTF16: &[Native] = &[
    native!("compareTo", leaf: compare).descriptor("([B[B)"),
    native!("indexOfChar", leaf: index_of_unit).descriptor("([BIII)"),
    native!("indexOfUnsafe", leaf: index_of_units).descriptor("([BI[BII)"),
];

fn engine(is_url: bool) -> &'static Simd {
    static ENGINES: LazyLock<[Simd; 2]> = LazyLock::new(|| [Simd::standard(NO_PAD), Simd::url_safe(NO_PAD)]);
    &ENGINES[usize::from(is_url)]
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn encode_base64(env: &Env, _: Unused, input: Raw, from: i32, end: i32, output: Raw, to: i32, url: bool) -> Option<()> {
    let bytes = bounded::<u8>(env, input, from, end.checked_sub(from).filter(|count| count % 3 == 0)?)?;
    let text = part_mut::<u8>(env, output, range(to, bytes.len() as i32 / 3 * 4)?, &[input])?;
    engine(url).encode_slice(bytes, text).ok().map(drop)
}

/// Decodes whole groups of four characters, and returns how many bytes they made. The caller goes on from there.
#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn decode_base64(
    env: &Env,
    _: Unused,
    input: Raw,
    from: i32,
    end: i32,
    output: Raw,
    to: i32,
    is_url: bool,
    is_mime: bool,
) -> Option<i32> {
    // The crate refuses the line breaks of MIME.
    let count = end.checked_sub(from).filter(|_| !is_mime)?.min(MOST_BYTES as i32) & !3;
    let text = part::<u8>(env, input, from, count)?;
    let text = if text.ends_with(b"=") { &text[..text.len() - 4] } else { text };
    let bytes = part_mut::<u8>(env, output, range(to, text.len() as i32 / 4 * 3)?, &[input])?;
    engine(is_url).decode_slice(text, bytes).ok().map(|written| written as i32)
}

/// As `Iterator::position`, but tests a group at a time, which becomes vector code.
fn position(units: &[u16], test: impl Fn(u16) -> bool) -> Option<usize> {
    const GROUP: usize = 16;
    let groups = units.as_chunks::<GROUP>().0.iter();
    let passed = groups.take_while(|group| !group.iter().fold(false, |any, &unit| any | test(unit))).count() * GROUP;
    units[passed..].iter().position(|&unit| test(unit)).map(|at| passed + at)
}

/// Copies characters until one is above `LAST`, and returns how many. The input is a `char[]`, or a `byte[]` of them.
fn narrow<const LAST: u16>(env: &Env, input: Raw, from: i32, output: Raw, to: i32, count: i32) -> Option<i32> {
    let units = bounded::<u16>(env, input, from, count)?;
    let bytes = part_mut::<u8>(env, output, range(to, count)?, &[input])?;
    let fitting = position(units, |unit| unit > LAST).unwrap_or(units.len());
    bytes.iter_mut().zip(&units[..fitting]).for_each(|(byte, &unit)| *byte = unit as u8);
    Some(fitting as i32)
}

fn compare(env: &Env, a: Raw, b: Raw) -> Option<i32> {
    let (left, right) = (all::<u16>(env, a)?, all::<u16>(env, b)?);
    let bytes = 2 * left.len().min(right.len()) as i32;
    Some(match first_difference(bounded(env, a, 0, bytes)?, bounded(env, b, 0, bytes)?) {
        Some(at) => i32::from(left[at / 2]) - i32::from(right[at / 2]),
        None => left.len() as i32 - right.len() as i32,
    })
}

fn index_of_unit(env: &Env, text: Raw, wanted: i32, from: i32, end: i32) -> Option<i32> {
    let wanted = u16::try_from(wanted).ok()?;
    let found = position(bounded(env, text, from, end.checked_sub(from)?)?, |unit| unit == wanted);
    Some(found.map_or(-1, |at| from + at as i32))
}

fn index_of_units(env: &Env, text: Raw, length: i32, wanted: Raw, wanted_length: i32, from: i32) -> Option<i32> {
    let bytes =
        |array: Raw, from: i32, count: i32| bounded::<u8>(env, array, from.checked_mul(2)?, count.checked_mul(2)?);
    let wanted = bytes(wanted, 0, wanted_length).filter(|wanted| !wanted.is_empty())?;
    match memchr::memmem::find(bytes(text, from, length.checked_sub(from)?)?, wanted) {
        None => Some(-1),
        // A match that starts in the middle of a character is none, and the library searches on.
        Some(at) => (at & 1 == 0).then_some(from + at as i32 / 2),
    }
}
