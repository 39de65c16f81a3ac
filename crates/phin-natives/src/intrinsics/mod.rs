//! Shortcuts for cryptography, large integers and the coding of text. `docs/intrinsics.md` lists them.
//!
//! Each is a leaf function that gives what the method's bytecode would. It declines, before it has changed any state,
//! when the bytecode would throw, when a field is missing, and when the work is too long to go without a safepoint.

mod ciphers;
mod digests;
mod integers;
mod poly1305;
mod text;

use phin_runtime::prelude::*;

use crate::bulk::part;
use crate::{Native, Raw};

/// The most input that one call takes, since a collection has to wait for it.
const MOST_BYTES: usize = 1 << 20;

/// The shortcuts for the class of this internal name.
pub(crate) fn natives_of(class: &[u8]) -> &'static [Native] {
    let natives = match class {
        b"com/sun/crypto/provider/AESCrypt" => ciphers::AES,
        b"com/sun/crypto/provider/CipherBlockChaining" => ciphers::CHAINING,
        b"com/sun/crypto/provider/CounterMode" => ciphers::COUNTER_MODE,
        b"com/sun/crypto/provider/ChaCha20Cipher" => ciphers::CHACHA20,
        b"com/sun/crypto/provider/GHASH" => digests::GHASH,
        b"com/sun/crypto/provider/Poly1305" => poly1305::NATIVES,
        b"sun/security/provider/DigestBase" => digests::MANY_BLOCKS,
        b"sun/security/provider/MD5"
        | b"sun/security/provider/SHA"
        | b"sun/security/provider/SHA2"
        | b"sun/security/provider/SHA5" => digests::ONE_BLOCK,
        b"java/util/zip/Adler32" => digests::ADLER32,
        b"java/math/BigInteger" => integers::BIG_INTEGER,
        b"java/util/Base64$Encoder" | b"java/util/Base64$Decoder" => text::BASE64,
        b"java/lang/StringCoding" | b"sun/nio/cs/ISO_8859_1$Encoder" => text::ENCODERS,
        b"java/lang/StringUTF16" => text::STRING_UTF16,
        _ => return &[],
    };
    if jdk::Feature::KnownIntrinsics.is_present() { natives } else { &[] }
}

/// Part of an array, unless it is too long for one call.
fn bounded<T: phin_heap::Primitive>(env: &Env, array: Raw, from: i32, count: i32) -> Option<&[T]> {
    part(env, array, from, count).filter(|elements| size_of_val(*elements) <= MOST_BYTES)
}

/// A reference field of `object`, whose class has that field unless this release lacks it.
fn field(env: &Env, object: Raw, field: &jdk::JdkField) -> Option<Raw> {
    Some(Raw::of(object.obj(env)?.get_ref(field.offset_if_any()?)))
}
