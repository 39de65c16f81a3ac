//! Message digests, GHASH and Adler-32.

use ghash::universal_hash::UniversalHash;
use phin_heap::Primitive;
use phin_runtime::jdk::crypto;
use phin_runtime::prelude::*;

use super::{bounded, field};
use crate::bulk::{part, part_mut};
use crate::{Native, Raw, native};

pub(super) static ONE_BLOCK: &[Native] =
    &[native!("implCompress0", leaf: |env: &Env, this: Raw, input: Raw, from: i32| {
        compress(env, this, input, from, from).map(drop)
    })];

pub(super) static MANY_BLOCKS: &[Native] = &[native!("implCompressMultiBlock0", leaf: compress)];

pub(super) static GHASH: &[Native] = &[
    native!("processBlocks", leaf: ghash_blocks).descriptor("([BII[J[J)"),
    native!("processBlock", leaf: |env: &Env, input: Raw, from: i32, state: Raw, key: Raw| {
        ghash_blocks(env, input, from, 1, state, key)
    })
    .descriptor("([BI[J[J)"),
];

pub(super) static ADLER32: &[Native] =
    &[native!("updateBytes", leaf: |env: &Env, sum: i32, input: Raw, from: i32, count: i32| {
        Some(zlib_rs::adler32::adler32(sum as u32, bounded(env, input, from, count)?) as i32)
    })];

/// The blocks of `array` that start from `first` to `last`.
struct Input {
    array: Raw,
    first: i32,
    last: i32,
}

/// Adds the blocks that start from `first` to `last` to a digest's state, and returns where they end.
fn compress(env: &Env, this: Raw, array: Raw, first: i32, last: i32) -> Option<i32> {
    let class = class_of(this.obj(env)?);
    let is = |family: &jdk::JdkClass| family.is(class) || class.superclass().is_some_and(|parent| family.is(parent));
    let input = Input { array, first, last };
    if is(&crypto::sha256::CLASS) {
        absorb(env, field(env, this, &crypto::sha256::STATE)?, &input, sha2::block_api::compress256)
    } else if is(&crypto::sha512::CLASS) {
        absorb(env, field(env, this, &crypto::sha512::STATE)?, &input, sha2::block_api::compress512)
    } else if is(&crypto::sha1::CLASS) {
        absorb(env, field(env, this, &crypto::sha1::STATE)?, &input, sha1::block_api::compress)
    } else if is(&crypto::md5::CLASS) {
        absorb(env, field(env, this, &crypto::md5::STATE)?, &input, md5::block_api::compress)
    } else {
        None
    }
}

fn absorb<Word: Primitive, const WORDS: usize, const BLOCK: usize>(
    env: &Env,
    state: Raw,
    input: &Input,
    compress: impl Fn(&mut [Word; WORDS], &[[u8; BLOCK]]),
) -> Option<i32> {
    let span = input.last.checked_sub(input.first).filter(|&span| span >= 0)?;
    let count = (span - span % BLOCK as i32).checked_add(BLOCK as i32)?;
    let (blocks, _) = bounded::<u8>(env, input.array, input.first, count)?.as_chunks::<BLOCK>();
    compress(part_mut::<Word>(env, state, 0..WORDS, &[input.array])?.first_chunk_mut()?, blocks);
    Some(input.first + count)
}

/// The state and the key are two longs each, the high one first.
fn ghash_blocks(env: &Env, input: Raw, from: i32, count: i32, state: Raw, key: Raw) -> Option<()> {
    let joined = |halves: &[i64]| u128::from(halves[0] as u64) << 64 | u128::from(halves[1] as u64);
    let (first, rest) = bounded::<u8>(env, input, from, count.checked_mul(16)?)?.split_first_chunk::<16>()?;
    let mut hash = ghash::GHash::new(&joined(part(env, key, 0, 2)?).to_be_bytes().into());
    let state = part_mut::<i64>(env, state, 0..2, &[input, key])?;
    // The crate starts from zero. Each step adds a block to the state, so adding the state to the first one resumes it.
    hash.update(&[(joined(state) ^ u128::from_be_bytes(*first)).to_be_bytes().into()]);
    hash.update(ghash::Block::slice_as_chunks(rest).0);
    let sum = u128::from_be_bytes(hash.finalize().into());
    state.copy_from_slice(&[(sum >> 64) as i64, sum as i64]);
    Some(())
}
