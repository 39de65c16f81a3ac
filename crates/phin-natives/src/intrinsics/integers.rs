//! `BigInteger`'s squaring and Montgomery multiplication, on 64-bit limbs.
//!
//! The library's digits have 32 bits, and the highest comes first. Here the lowest limb comes first.

use phin_runtime::prelude::*;
use smallvec::{SmallVec, smallvec};

use crate::bulk::{part, part_mut};
use crate::{Native, Raw, native};

pub(super) static BIG_INTEGER: &[Native] = &[
    native!("implSquareToLen", leaf: square),
    native!("implMontgomeryMultiply", leaf: montgomery),
    native!("implMontgomerySquare", leaf: |env: &Env, a: Raw, modulus: Raw, length: i32, inverse: i64, result: Raw| {
        montgomery(env, a, a, modulus, length, inverse, result)
    }),
];

/// The work is quadratic, and takes well under a millisecond at this length.
const MOST_DIGITS: i32 = 1024;

type Limbs = SmallVec<[u64; 64]>;

fn read(env: &Env, array: Raw, length: i32) -> Option<Limbs> {
    let digits = part::<u32>(env, array, 0, length).filter(|_| (1..=MOST_DIGITS).contains(&length))?;
    Some(digits.rchunks(2).map(|pair| pair.iter().fold(0, |high, &digit| high << 32 | u64::from(digit))).collect())
}

/// Writes the lowest `length` digits, an even number, to the start of `array`.
fn write(env: &Env, limbs: &[u64], array: Raw, length: i32) -> Option<Raw> {
    for (pair, &limb) in part_mut::<u32>(env, array, 0..length as usize, &[])?.rchunks_exact_mut(2).zip(limbs) {
        pair.copy_from_slice(&[(limb >> 32) as u32, limb as u32]);
    }
    Some(array)
}

/// Adds `limbs` times `factor` to the start of `sum`, and returns the carry.
fn add_product(sum: &mut [u64], limbs: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(limbs).fold(0, |carry, (sum, &limb)| {
        let total = u128::from(limb) * u128::from(factor) + u128::from(*sum) + u128::from(carry);
        *sum = total as u64;
        (total >> 64) as u64
    })
}

fn multiply(a: &[u64], b: &[u64]) -> Limbs {
    let mut limbs: Limbs = smallvec![0; a.len() + b.len()];
    let product = limbs.as_mut_slice();
    for (position, &factor) in a.iter().enumerate() {
        product[position + b.len()] = add_product(&mut product[position..], b, factor);
    }
    limbs
}

fn square(env: &Env, x: Raw, length: i32, result: Raw, result_length: i32) -> Option<Raw> {
    let x = read(env, x, length)?;
    // The library's own loops count from the end of the array, so a longer one means something else to them.
    if result_length != 2 * length || result.obj(env)?.length() as i32 != result_length {
        return None;
    }
    write(env, &multiply(&x, &x), result, result_length)
}

/// `a` times `b`, divided by 2 to the power of their bits, modulo `modulus`, which both are below. `inverse` times the
/// modulus is -1 modulo 2^64.
fn montgomery(env: &Env, a: Raw, b: Raw, modulus: Raw, length: i32, inverse: i64, result: Raw) -> Option<Raw> {
    let modulus = read(env, modulus, length).filter(|_| length % 2 == 0)?;
    let mut product = multiply(&read(env, a, length)?, &read(env, b, length)?);
    let (product, modulus) = (product.as_mut_slice(), modulus.as_slice());
    let mut overflow = 0;
    for position in 0..modulus.len() {
        let factor = product[position].wrapping_mul(inverse as u64);
        let carry = add_product(&mut product[position..], modulus, factor);
        let top = &mut product[position + modulus.len()];
        let total = u128::from(*top) + u128::from(carry) + overflow;
        (*top, overflow) = (total as u64, total >> 64);
    }
    let reduced = &mut product[modulus.len()..];
    if overflow != 0 || reduced.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = 0;
        for (limb, &taken) in reduced.iter_mut().zip(modulus) {
            let difference = i128::from(*limb) - i128::from(taken) + borrow;
            (*limb, borrow) = (difference as u64, difference >> 64);
        }
    }
    write(env, reduced, result, length)
}
