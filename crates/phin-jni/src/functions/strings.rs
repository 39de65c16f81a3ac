//! Strings. A library always gets a copy, since most are stored a byte to a character.

use std::ops::Range;

use phin_classfile::Mutf8Buf;
use phin_runtime::prelude::*;
use phin_runtime::strings::Chars;

use super::arrays::{lend, span};
use crate::boundary::{JniEnv, given};
use crate::types::{Block, Buffer, Object, Out, Text};

pub(super) unsafe extern "C" fn new(jni: JniEnv, units: Buffer<u16>, length: i32) -> Object {
    // SAFETY: The library passes that many.
    let units = unsafe { units.to_vec(length) };
    jni.object(|env| env.new_utf16(&units))
}

pub(super) extern "C" fn new_utf(jni: JniEnv, text: Text) -> Object {
    jni.object(|env| text.get().map(|text| env.new_string_from(text)).transpose())
}

fn length_of(env: &Env, string: Local) -> usize {
    match Chars::of(env.obj(string)) {
        Chars::Latin1(bytes) => bytes.len(),
        Chars::Utf16(units) => units.len(),
    }
}

fn units_of(env: &Env, string: Local, range: Range<usize>) -> Vec<u16> {
    match Chars::of(env.obj(string)) {
        Chars::Latin1(bytes) => bytes[range].iter().map(|&byte| byte.into()).collect(),
        Chars::Utf16(units) => units[range].to_vec(),
    }
}

pub(super) extern "C" fn length(jni: JniEnv, string: Object) -> i32 {
    jni.enter(|env| given(env, string).map(|string| length_of(env, string) as i32))
}

pub(super) extern "C" fn utf_length_as_long(jni: JniEnv, string: Object) -> i64 {
    jni.enter(|env| given(env, string).map(|string| env.mutf8(string).as_bytes().len() as i64))
}

pub(super) extern "C" fn utf_length(jni: JniEnv, string: Object) -> i32 {
    utf_length_as_long(jni, string).try_into().unwrap_or(i32::MAX)
}

pub(super) extern "C" fn chars(jni: JniEnv, string: Object, is_copy: Out<bool>) -> Block<u16> {
    jni.enter(|env| given(env, string).map(|string| lend(&units_of(env, string, 0..length_of(env, string)), is_copy)))
}

pub(super) extern "C" fn utf_chars(jni: JniEnv, string: Object, is_copy: Out<bool>) -> Block<u8> {
    jni.enter(|env| given(env, string).map(|string| lend(env.mutf8(string).as_bytes(), is_copy)))
}

pub(super) extern "C" fn release(_: JniEnv, _string: Object, copy: Block<u8>) {
    drop(copy);
}

fn substring(env: &mut Env, string: Object, start: i32, count: i32) -> JavaResult<Vec<u16>> {
    let string = given(env, string)?;
    match span(start, count, length_of(env, string)) {
        Some(range) => Ok(units_of(env, string, range)),
        None => env.throw_without_message("java/lang/StringIndexOutOfBoundsException"),
    }
}

pub(super) unsafe extern "C" fn region(jni: JniEnv, string: Object, start: i32, count: i32, buffer: Buffer<u16>) {
    // SAFETY: The library's buffer has room for `count` units.
    jni.enter(|env| substring(env, string, start, count).map(|units| unsafe { buffer.write(&units) }));
}

/// The specification promises no terminator, but HotSpot writes one and the JDK's libraries need it.
pub(super) unsafe extern "C" fn utf_region(jni: JniEnv, string: Object, start: i32, count: i32, buffer: Buffer<u8>) {
    jni.enter(|env| {
        let text = Mutf8Buf::from_utf16(substring(env, string, start, count)?);
        if !buffer.is_null() {
            // SAFETY: The library's buffer has room for the encoded text and a terminator.
            unsafe { buffer.write(&[text.as_bytes(), &[0]].concat()) };
        }
        Ok(())
    });
}
