//! AES, by the block and in two modes, and ChaCha20.

use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, KeyInit, KeyIvInit, StreamCipher,
    StreamCipherSeek,
};
use aes::{Aes128Dec, Aes128Enc, Aes192Dec, Aes192Enc, Aes256Dec, Aes256Enc, Block};
use phin_runtime::jdk::crypto::{aes_crypt, cipher_block_chaining, counter_mode, feedback_cipher};
use phin_runtime::prelude::*;

use super::{bounded, field};
use crate::bulk::{all, part, part_mut, range};
use crate::{Native, Raw, native};

pub(super) static AES: &[Native] =
    &[native!("implEncryptBlock", leaf: encrypt_block), native!("implDecryptBlock", leaf: decrypt_block)];

pub(super) static CHAINING: &[Native] =
    &[native!("implEncrypt", leaf: encrypt_chained), native!("implDecrypt", leaf: decrypt_chained)];

pub(super) static COUNTER_MODE: &[Native] = &[native!("implCrypt", leaf: apply_counter)];

pub(super) static CHACHA20: &[Native] = &[native!("implChaCha20Block", leaf: chacha20_key_stream).descriptor("([I[B)")];

const BLOCK: usize = 16;

/// Numbered as `AESCrypt` orders its two key schedules.
#[derive(Clone, Copy)]
enum Direction {
    Encrypt,
    Decrypt,
}

/// Evaluates `$body` with `$cipher` as the type for the direction and the key's length, which `key_of` has checked.
macro_rules! with_aes {
    (Encrypt, $($rest:tt)*) => { with_aes!([Aes128Enc, Aes192Enc, Aes256Enc], $($rest)*) };
    (Decrypt, $($rest:tt)*) => { with_aes!([Aes128Dec, Aes192Dec, Aes256Dec], $($rest)*) };
    ([$short:ty, $medium:ty, $long:ty], $key:expr, $cipher:ident => $body:expr) => {
        match $key.len() {
            16 => { type $cipher = $short; $body }
            24 => { type $cipher = $medium; $body }
            _ => { type $cipher = $long; $body }
        }
    };
}

/// The key of `cipher`, if that is AES and is set up for this direction. It is expanded anew for each call, so that no
/// cache outside the heap holds keys.
fn key_of(env: &Env, cipher: Raw, direction: Direction) -> Option<&[u8]> {
    if !aes_crypt::CLASS.is(class_of(cipher.obj(env)?)) {
        return None;
    }
    let schedules = field(env, cipher, &aes_crypt::SCHEDULES)?.obj(env).filter(|array| array.length() == 2)?;
    let wanted = schedules.element_ref(direction as u32);
    let is_set_up = field(env, cipher, &aes_crypt::SCHEDULE)? == Raw::of(wanted);
    all::<u8>(env, field(env, cipher, &aes_crypt::KEY)?).filter(|key| is_set_up && matches!(key.len(), 16 | 24 | 32))
}

/// A field of a mode that holds one block, in an array that only the mode knows.
fn block_field<'e>(env: &'e Env, mode: Raw, name: &jdk::JdkField) -> Option<&'e mut [u8]> {
    part_mut(env, field(env, mode, name)?, 0..BLOCK, &[])
}

/// Copies the input to the output, and returns that to be transformed in place. The library reads and writes forwards,
/// which is the same unless the output starts within the input.
fn staged(env: &Env, input: Raw, from: i32, count: i32, output: Raw, to: i32) -> Option<&mut [u8]> {
    let (source, target) = (range(from, count)?, range(to, count)?);
    bounded::<u8>(env, input, from, count)?;
    if input != output {
        let target = part_mut(env, output, target, &[])?;
        target.copy_from_slice(part::<u8>(env, input, from, count)?);
        return Some(target);
    }
    if to > from && target.start < source.end {
        return None;
    }
    let both = part_mut(env, output, 0..source.end.max(target.end), &[])?;
    both.copy_within(source, target.start);
    Some(&mut both[target])
}

fn blocks(bytes: &mut [u8]) -> &mut [Block] {
    Block::slice_as_chunks_mut(bytes).0
}

fn encrypt_block(env: &Env, this: Raw, input: Raw, from: i32, output: Raw, to: i32) -> Option<()> {
    let key = key_of(env, this, Direction::Encrypt)?;
    let block = &mut blocks(staged(env, input, from, BLOCK as i32, output, to)?)[0];
    with_aes!(Encrypt, key, Aes => Aes::new_from_slice(key).ok()?.encrypt_block(block));
    Some(())
}

fn decrypt_block(env: &Env, this: Raw, input: Raw, from: i32, output: Raw, to: i32) -> Option<()> {
    let key = key_of(env, this, Direction::Decrypt)?;
    let block = &mut blocks(staged(env, input, from, BLOCK as i32, output, to)?)[0];
    with_aes!(Decrypt, key, Aes => Aes::new_from_slice(key).ok()?.decrypt_block(block));
    Some(())
}

/// The key and the previous block of cipher text, if `count` bytes are one or more whole blocks.
fn chain(env: &Env, mode: Raw, direction: Direction, count: i32) -> Option<(&[u8], &mut [u8])> {
    let key = key_of(env, field(env, mode, &feedback_cipher::CIPHER)?, direction)?;
    let previous = block_field(env, mode, &cipher_block_chaining::PREVIOUS)?;
    (count > 0 && count % BLOCK as i32 == 0).then_some((key, previous))
}

fn encrypt_chained(env: &Env, this: Raw, input: Raw, from: i32, count: i32, output: Raw, to: i32) -> Option<i32> {
    let (key, previous) = chain(env, this, Direction::Encrypt, count)?;
    let text = blocks(staged(env, input, from, count, output, to)?);
    with_aes!(Encrypt, key, Aes => cbc::Encryptor::<Aes>::new_from_slices(key, previous).ok()?.encrypt_blocks(text));
    previous.copy_from_slice(text.last()?);
    Some(count)
}

fn decrypt_chained(env: &Env, this: Raw, input: Raw, from: i32, count: i32, output: Raw, to: i32) -> Option<i32> {
    // The library reads each block of input again after it has written that block's output.
    if input == output && from.abs_diff(to) < count.unsigned_abs() {
        return None;
    }
    let (key, previous) = chain(env, this, Direction::Decrypt, count)?;
    let text = blocks(staged(env, input, from, count, output, to)?);
    let last = *text.last()?;
    with_aes!(Decrypt, key, Aes => cbc::Decryptor::<Aes>::new_from_slices(key, previous).ok()?.decrypt_blocks(text));
    previous.copy_from_slice(&last);
    Some(count)
}

/// The mode keeps the next counter, the last block of key stream, and how many bytes of that are used.
fn apply_counter(env: &Env, this: Raw, input: Raw, from: i32, count: i32, output: Raw, to: i32) -> Option<i32> {
    let key = key_of(env, field(env, this, &feedback_cipher::CIPHER)?, Direction::Encrypt)?;
    let counter = block_field(env, this, &counter_mode::COUNTER)?;
    let key_stream = block_field(env, this, &counter_mode::KEY_STREAM)?;
    let (mode, used_offset) = (this.obj(env)?, counter_mode::USED.offset_if_any()?);
    let used = usize::try_from(mode.get::<i32>(used_offset)).ok().filter(|&used| used <= BLOCK)?;
    let first = u128::from_be_bytes((&*counter).try_into().ok()?);
    let mix = |text: &mut [u8], stream: &[u8]| text.iter_mut().zip(stream).for_each(|(byte, mask)| *byte ^= mask);

    let text = staged(env, input, from, count, output, to)?;
    let (head, rest) = text.split_at_mut((count as usize).min(BLOCK - used));
    mix(head, &key_stream[used..]);
    if rest.is_empty() {
        mode.set(used_offset, (used + head.len()) as i32);
        return Some(count);
    }
    let new_blocks = rest.len().div_ceil(BLOCK);
    let (body, tail) = rest.split_at_mut((new_blocks - 1) * BLOCK);
    key_stream.fill(0);
    with_aes!(Encrypt, key, Aes => {
        let mut stream = ctr::Ctr128BE::<Aes>::new_from_slices(key, counter).ok()?;
        stream.apply_keystream(body);
        stream.apply_keystream(key_stream);
    });
    mix(tail, key_stream);
    counter.copy_from_slice(&first.wrapping_add(new_blocks as u128).to_be_bytes());
    mode.set(used_offset, tail.len() as i32);
    Some(count)
}

/// `state` has the sixteen words of RFC 8439, section 2.3. The caller takes as many blocks as the result says.
fn chacha20_key_stream(env: &Env, state: Raw, output: Raw) -> Option<i32> {
    const BLOCK_BYTES: usize = 64;
    const BLOCKS: usize = 8;
    let (key, nonce) = (part::<u8>(env, state, 16, 32)?, part::<u8>(env, state, 52, 12)?);
    let counter = part::<u32>(env, state, 12, 1)?[0];
    // The crate does not let the counter wrap.
    counter.checked_add(BLOCKS as u32 + 1)?;
    let mut cipher = chacha20::ChaCha20::new_from_slices(key, nonce).ok()?;
    cipher.try_seek(u64::from(counter) * BLOCK_BYTES as u64).ok()?;
    let stream = part_mut::<u8>(env, output, 0..BLOCKS * BLOCK_BYTES, &[state])?;
    stream.fill(0);
    cipher.apply_keystream(stream);
    Some(stream.len() as i32)
}
