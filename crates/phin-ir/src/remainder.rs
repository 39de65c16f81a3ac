//! Java's `%` on floating-point numbers. The general routine divides bit by bit.

/// Below this, rounding a quotient can raise its whole part by one at most.
const EXACT_QUOTIENTS: f64 = (1u64 << 52) as f64;

/// `dividend % divisor`. Two `float`s widen to it and the result narrows, both exactly.
#[inline(never)]
pub(crate) fn remainder(dividend: f64, divisor: f64) -> f64 {
    let (whole, part) = (dividend.abs(), divisor.abs());
    let quotient = whole / part;
    if !(quotient < EXACT_QUOTIENTS && part.is_finite()) {
        return dividend % divisor;
    }
    // What is left is a multiple of `part`'s last place and no larger than `part`, so neither step rounds.
    let left = (-(quotient as i64 as f64)).mul_add(part, whole);
    (if left < 0.0 { left + part } else { left }).copysign(dividend)
}

#[cfg(test)]
mod tests {
    use super::remainder;

    fn assert_exact(dividend: f64, divisor: f64) {
        let (found, expected) = (remainder(dividend, divisor), dividend % divisor);
        let is_same = found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan();
        assert!(is_same, "{dividend:e} % {divisor:e} is {expected:e}, not {found:e}");
    }

    #[test]
    fn special_values_give_what_the_general_routine_does() {
        let sizes = [0.0, 5e-324, f64::MIN_POSITIVE, 0.1, 1.0, 3.0, 4.5e15, f64::MAX, f64::INFINITY, f64::NAN];
        let values = sizes.into_iter().flat_map(|size| [size, -size]);
        values.clone().for_each(|dividend| values.clone().for_each(|divisor| assert_exact(dividend, divisor)));
    }

    #[test]
    fn dividends_next_to_a_multiple_give_what_the_general_routine_does() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200_000 {
            let divisor = f64::from_bits(random.u64(..) >> (11 * random.u32(..2)));
            let multiple = divisor * (random.u64(..) >> random.u32(8..64)) as f64;
            for dividend in [multiple.next_down(), multiple, multiple.next_up(), -multiple * random.f64()] {
                assert_exact(dividend, divisor);
            }
        }
    }
}
