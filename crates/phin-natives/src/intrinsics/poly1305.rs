//! Poly1305 (RFC 8439), on the library's accumulator. No crate can resume from that.
//!
//! A number modulo 2^130 - 5 is five signed limbs of 26 bits, the least first. No step depends on their values.

use phin_runtime::prelude::*;

use super::bounded;
use crate::bulk::{part, part_mut};
use crate::{Native, Raw, Unused, native};

const LIMBS: usize = 5;
const LIMB_BITS: usize = 26;
/// What 2^130 is worth.
const WRAP: i64 = 5;

pub(super) static NATIVES: &[Native] = &[native!("processMultipleBlocks", leaf: add_blocks).descriptor("([BII[J[J)")];

fn add_blocks(env: &Env, _: Unused, input: Raw, from: i32, count: i32, sum: Raw, key: Raw) -> Option<()> {
    let (blocks, _) = bounded::<u8>(env, input, from, count)?.as_chunks::<16>();
    let key: [i64; LIMBS] = *part(env, key, 0, LIMBS as i32)?.first_chunk()?;
    let sum = part_mut::<i64>(env, sum, 0..LIMBS, &[input])?.first_chunk_mut()?;
    *sum = blocks.iter().fold(*sum, |sum, block| multiply(add(sum, block), key));
    Some(())
}

/// A block counts with one more bit above its own.
fn add(mut sum: [i64; LIMBS], block: &[u8; 16]) -> [i64; LIMBS] {
    let block = u128::from_le_bytes(*block);
    (0..LIMBS).for_each(|limb| sum[limb] += (block >> (limb * LIMB_BITS)) as i64 & ((1 << LIMB_BITS) - 1));
    sum[LIMBS - 1] += 1 << (128 - (LIMBS - 1) * LIMB_BITS);
    sum
}

fn multiply(a: [i64; LIMBS], b: [i64; LIMBS]) -> [i64; LIMBS] {
    let term = |limb: usize, i: usize| a[i] * if i <= limb { b[limb - i] } else { WRAP * b[LIMBS + limb - i] };
    let mut product: [i64; LIMBS] = std::array::from_fn(|limb| (0..LIMBS).map(|i| term(limb, i)).sum());
    for limb in [3, 4, 0, 1, 2, 3] {
        let carry = (product[limb] + (1 << (LIMB_BITS - 1))) >> LIMB_BITS;
        product[limb] -= carry << LIMB_BITS;
        product[(limb + 1) % LIMBS] += if limb == LIMBS - 1 { WRAP * carry } else { carry };
    }
    product
}
