//! Functions of numbers that the processor or the C library does better than bytecode.

use phin_interpreter::{Binary, Intrinsic, Unary};
use phin_runtime::prelude::*;

use crate::{Native, native};

macro_rules! of_double {
    ($name:literal, $function:expr) => {
        native!($name, leaf: |_: &Env, value: f64| Some($function(value))).intrinsic(Intrinsic::Pure)
    };
}

const fn unary(name: &'static str, operator: Unary) -> Native {
    Native::named(name).intrinsic(Intrinsic::Unary(operator))
}

const fn binary(name: &'static str, operator: Binary) -> Native {
    Native::named(name).intrinsic(Intrinsic::Binary(operator))
}

/// `Math` has error bounds, which the C library keeps for these. `StrictMath` has exact results.
pub(super) static MATH: &[Native] = &[
    // The C library's take twice as long, and reduce a large angle with too few bits.
    of_double!("sin", libm::sin),
    of_double!("cos", libm::cos),
    of_double!("tan", libm::tan),
    of_double!("exp", f64::exp),
    of_double!("log", f64::ln),
    of_double!("log10", f64::log10),
    of_double!("tanh", f64::tanh),
    native!("pow", leaf: |_: &Env, base: f64, exponent: f64| power(base, exponent)).intrinsic(Intrinsic::Pure),
    native!("fma", leaf: |_: &Env, a: f64, b: f64, c: f64| Some(a.mul_add(b, c))).intrinsic(Intrinsic::Pure),
    native!("fma", leaf: |_: &Env, a: f32, b: f32, c: f32| Some(a.mul_add(b, c))).intrinsic(Intrinsic::Pure),
    native!("multiplyHigh", leaf: |_: &Env, a: i64, b: i64| Some(((i128::from(a) * i128::from(b)) >> 64) as i64))
        .intrinsic(Intrinsic::Binary(Binary::MultiplyHigh)),
    binary("unsignedMultiplyHigh", Binary::UnsignedMultiplyHigh),
];

/// Squares and square roots are rounded correctly, as programs are used to. C gives 1 for a base of 1 or -1 in cases where
/// Java gives NaN, so those are left to the library.
fn power(base: f64, exponent: f64) -> Option<f64> {
    match exponent {
        2.0 => Some(base * base),
        0.5 if base > 0.0 => Some(base.sqrt()),
        _ => (base.abs() != 1.0).then(|| base.powf(exponent)),
    }
}

/// These have only one right answer.
pub(super) static EXACT: &[Native] = &[
    of_double!("sqrt", f64::sqrt).intrinsic(Intrinsic::Unary(Unary::SqrtDouble)),
    unary("abs", Unary::AbsInt).descriptor("(I)"),
    unary("abs", Unary::AbsDouble).descriptor("(D)"),
    unary("abs", Unary::AbsLong).descriptor("(J)"),
    unary("abs", Unary::AbsFloat).descriptor("(F)"),
    binary("min", Binary::MinLong).descriptor("(JJ)"),
    binary("max", Binary::MaxLong).descriptor("(JJ)"),
    binary("min", Binary::MinFloat).descriptor("(FF)"),
    binary("max", Binary::MaxFloat).descriptor("(FF)"),
    binary("min", Binary::MinDouble).descriptor("(DD)"),
    binary("max", Binary::MaxDouble).descriptor("(DD)"),
    binary("min", Binary::MinInt).descriptor("(II)"),
    binary("max", Binary::MaxInt).descriptor("(II)"),
    of_double!("floor", f64::floor).intrinsic(Intrinsic::Unary(Unary::FloorDouble)),
    of_double!("ceil", f64::ceil).intrinsic(Intrinsic::Unary(Unary::CeilDouble)),
    of_double!("rint", f64::round_ties_even).intrinsic(Intrinsic::Unary(Unary::RintDouble)),
];

pub(super) static INTEGER: &[Native] = &[
    Native::named("valueOf").intrinsic(Intrinsic::Box).descriptor("(I)"),
    unary("numberOfLeadingZeros", Unary::LeadingZerosInt),
    unary("numberOfTrailingZeros", Unary::TrailingZerosInt),
    unary("bitCount", Unary::BitCountInt),
    unary("reverseBytes", Unary::ReverseBytesInt),
    binary("rotateLeft", Binary::RotateLeftInt),
    binary("rotateRight", Binary::RotateRightInt),
];

pub(super) static LONG: &[Native] = &[
    Native::named("valueOf").intrinsic(Intrinsic::Box).descriptor("(J)"),
    unary("numberOfLeadingZeros", Unary::LeadingZerosLong),
    unary("numberOfTrailingZeros", Unary::TrailingZerosLong),
    unary("bitCount", Unary::BitCountLong),
    unary("reverseBytes", Unary::ReverseBytesLong),
    binary("rotateLeft", Binary::RotateLeftLong),
    binary("rotateRight", Binary::RotateRightLong),
];

pub(super) static PRECONDITIONS: &[Native] =
    &[Native::named("checkIndex").intrinsic(Intrinsic::CheckIndex).descriptor("(II")];

pub(super) static BITS: &[Native] = &[
    native!("floatToRawIntBits", leaf: |_: &Env, value: f32| Some(value.to_bits() as i32))
        .intrinsic(Intrinsic::Unary(Unary::FloatBits)),
    native!("intBitsToFloat", leaf: |_: &Env, bits: i32| Some(f32::from_bits(bits as u32)))
        .intrinsic(Intrinsic::Unary(Unary::BitsToFloat)),
    native!("doubleToRawLongBits", leaf: |_: &Env, value: f64| Some(value.to_bits() as i64))
        .intrinsic(Intrinsic::Unary(Unary::DoubleBits)),
    native!("longBitsToDouble", leaf: |_: &Env, bits: i64| Some(f64::from_bits(bits as u64)))
        .intrinsic(Intrinsic::Unary(Unary::BitsToDouble)),
];

/// No vector operation is compiled, so the Vector API uses its Java code.
pub(super) static VECTOR_SUPPORT: &[Native] =
    &[native!("getMaxLaneCount", |_: &mut Env| -1), native!("getCPUFeatures", |env: &mut Env| env.new_string(""))];
