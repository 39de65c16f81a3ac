//! What each operator computes (JVMS 6.5). The interpreter's handlers and constant folding share these definitions.
//!
//! A value is the 64 bits of its slot. An `int`, a `float` or a reference is the low half, and readers ignore the rest.

use phin_classfile::BaseType;
use phin_classfile::instruction::{BinaryOp, Comparison, Kind};

use crate::remainder::remainder;

/// Something built once per operator, such as its handler, with the operator known at compile time.
pub trait PerOperator {
    /// What is built.
    type Output;

    /// `OPERATOR` indexes the `ALL` table of the operator's enum.
    fn build<const OPERATOR: usize>() -> Self::Output;
}

macro_rules! operators {
    ($(#[$doc:meta])* $name:ident { $($variant:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "each is named for what it computes and its operands' type")]
        pub enum $name { $($variant),* }

        impl $name {
            /// Every operator, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// What `P` builds for this operator.
            pub fn select<P: PerOperator>(self) -> P::Output {
                match self { $(Self::$variant => P::build::<{ Self::$variant as usize }>()),* }
            }
        }
    };
}

operators! {
    /// An operator with one operand. None can fail.
    Unary {
        NegateInt, NegateLong, NegateFloat, NegateDouble,
        IntToBoolean, IntToByte, IntToChar, IntToShort, IntToLong, IntToFloat, IntToDouble,
        LongToInt, LongToFloat, LongToDouble,
        FloatToInt, FloatToLong, FloatToDouble,
        DoubleToInt, DoubleToLong, DoubleToFloat,
        SqrtDouble, AbsInt, AbsDouble, LeadingZerosInt, LeadingZerosLong, TrailingZerosInt, TrailingZerosLong,
        BitCountInt, BitCountLong, ReverseBytesInt, ReverseBytesLong,
        AbsLong, AbsFloat, FloorDouble, CeilDouble, RintDouble, FloatBits, BitsToFloat, DoubleBits, BitsToDouble,
    }
}

operators! {
    /// An operator with two operands.
    Binary {
        AddInt, SubInt, MulInt, DivInt, RemInt, AndInt, OrInt, XorInt, ShlInt, ShrInt, UshrInt,
        AddLong, SubLong, MulLong, DivLong, RemLong, AndLong, OrLong, XorLong, ShlLong, ShrLong, UshrLong,
        AddFloat, SubFloat, MulFloat, DivFloat, RemFloat,
        AddDouble, SubDouble, MulDouble, DivDouble, RemDouble,
        CompareLong, CompareFloatLow, CompareFloatHigh, CompareDoubleLow, CompareDoubleHigh,
        MinInt, MaxInt, RotateLeftInt, RotateRightInt, RotateLeftLong, RotateRightLong,
        MinLong, MaxLong, MinFloat, MaxFloat, MinDouble, MaxDouble, MultiplyHigh, UnsignedMultiplyHigh,
    }
}

operators! {
    /// The condition of a branch. References compare as `int`s.
    Test {
        EqInt, NeInt, LtInt, GeInt, GtInt, LeInt,
        EqLong, NeLong, LtLong, GeLong, GtLong, LeLong,
        EqDouble, NeDouble, LtDouble, NotLtDouble, GtDouble, NotGtDouble, LeDouble, NotLeDouble, GeDouble, NotGeDouble,
    }
}

/// The slot that holds an `int`.
#[inline(always)]
pub const fn int_bits(value: i32) -> u64 {
    value as u32 as u64
}

#[inline(always)]
fn float_bits(value: f32) -> u64 {
    value.to_bits().into()
}

/// x86's conversion keeps the rest of its register, and so waits for whatever an earlier handler is still computing there.
/// The compiler clears the register only if it has seen that handler.
macro_rules! conversion {
    ($name:ident, $float:ty, $instruction:literal) => {
        #[inline(always)]
        fn $name(integer: i64) -> $float {
            #[cfg(not(target_arch = "x86_64"))]
            return integer as $float;
            #[cfg(target_arch = "x86_64")]
            // SAFETY: It only computes the result.
            unsafe {
                let result;
                std::arch::asm!("xorps {0}, {0}", $instruction, out(xmm_reg) result, in(reg) integer, options(pure, nomem, nostack));
                result
            }
        }
    };
}

conversion!(to_float, f32, "cvtsi2ss {0}, {1}");
conversion!(to_double, f64, "cvtsi2sd {0}, {1}");

/// `Math.min`: NaN wins, and the negative zero is the lesser.
#[inline(always)]
fn least(a: f64, b: f64) -> f64 {
    if a.is_nan() || !b.is_nan() && a.total_cmp(&b).is_le() { a } else { b }
}

impl Unary {
    /// Rust's casts saturate and turn NaN into zero, as Java's do.
    #[inline(always)]
    pub fn apply(self, bits: u64) -> u64 {
        let (int, long, float, double) = (bits as i32, bits as i64, f32::from_bits(bits as u32), f64::from_bits(bits));
        match self {
            Self::NegateInt => int_bits(int.wrapping_neg()),
            Self::NegateLong => long.wrapping_neg() as u64,
            Self::NegateFloat => float_bits(-float),
            Self::NegateDouble => (-double).to_bits(),
            Self::IntToBoolean => bits & 1,
            Self::IntToByte => int_bits((int as i8).into()),
            Self::IntToChar => (int as u16).into(),
            Self::IntToShort => int_bits((int as i16).into()),
            Self::IntToLong => i64::from(int) as u64,
            Self::IntToFloat => float_bits(to_float(int.into())),
            Self::IntToDouble => to_double(int.into()).to_bits(),
            Self::LongToInt => int_bits(int),
            Self::LongToFloat => float_bits(to_float(long)),
            Self::LongToDouble => to_double(long).to_bits(),
            Self::FloatToInt => int_bits(float as i32),
            Self::FloatToLong => float as i64 as u64,
            Self::FloatToDouble => f64::from(float).to_bits(),
            Self::DoubleToInt => int_bits(double as i32),
            Self::DoubleToLong => double as i64 as u64,
            Self::DoubleToFloat => float_bits(double as f32),
            Self::SqrtDouble => double.sqrt().to_bits(),
            Self::AbsInt => int_bits(int.wrapping_abs()),
            Self::AbsDouble => double.abs().to_bits(),
            Self::LeadingZerosInt => int.leading_zeros().into(),
            Self::LeadingZerosLong => long.leading_zeros().into(),
            Self::TrailingZerosInt => int.trailing_zeros().into(),
            Self::TrailingZerosLong => long.trailing_zeros().into(),
            Self::BitCountInt => int.count_ones().into(),
            Self::BitCountLong => long.count_ones().into(),
            Self::ReverseBytesInt => int_bits(int.swap_bytes()),
            Self::ReverseBytesLong => bits.swap_bytes(),
            Self::AbsLong => long.wrapping_abs() as u64,
            Self::AbsFloat => float_bits(float.abs()),
            Self::FloorDouble => double.floor().to_bits(),
            Self::CeilDouble => double.ceil().to_bits(),
            Self::RintDouble => double.round_ties_even().to_bits(),
            Self::FloatBits | Self::BitsToFloat => int_bits(int),
            Self::DoubleBits | Self::BitsToDouble => bits,
        }
    }

    /// The operator of `ineg` and its kin.
    pub fn negation(kind: Kind) -> Self {
        [Self::NegateInt, Self::NegateLong, Self::NegateFloat, Self::NegateDouble][kind as usize]
    }

    /// The operator of `i2l` and its kin, or the one that narrows an `int` as a store of the type `to` does.
    pub fn conversion(from: Kind, to: BaseType) -> Self {
        match (from, to) {
            (_, BaseType::Boolean) => Self::IntToBoolean,
            (_, BaseType::Byte) => Self::IntToByte,
            (_, BaseType::Char) => Self::IntToChar,
            (_, BaseType::Short) => Self::IntToShort,
            (Kind::Long, BaseType::Int) => Self::LongToInt,
            (Kind::Float, BaseType::Int) => Self::FloatToInt,
            (_, BaseType::Int) => Self::DoubleToInt,
            (Kind::Int, BaseType::Long) => Self::IntToLong,
            (Kind::Float, BaseType::Long) => Self::FloatToLong,
            (_, BaseType::Long) => Self::DoubleToLong,
            (Kind::Int, BaseType::Float) => Self::IntToFloat,
            (Kind::Long, BaseType::Float) => Self::LongToFloat,
            (_, BaseType::Float) => Self::DoubleToFloat,
            (Kind::Int, BaseType::Double) => Self::IntToDouble,
            (Kind::Long, BaseType::Double) => Self::LongToDouble,
            (_, BaseType::Double) => Self::FloatToDouble,
        }
    }

    /// The kinds of the operand and of the result.
    pub fn kinds(self) -> (Kind, Kind) {
        use Kind::*;
        use Unary::*;
        match self {
            NegateInt | IntToBoolean | IntToByte | IntToChar | IntToShort | AbsInt => (Int, Int),
            LeadingZerosInt | TrailingZerosInt | BitCountInt | ReverseBytesInt => (Int, Int),
            NegateLong | ReverseBytesLong | AbsLong => (Long, Long),
            NegateFloat | AbsFloat => (Float, Float),
            NegateDouble | SqrtDouble | AbsDouble | FloorDouble | CeilDouble | RintDouble => (Double, Double),
            IntToLong => (Int, Long),
            IntToFloat | BitsToFloat => (Int, Float),
            IntToDouble => (Int, Double),
            LongToInt | LeadingZerosLong | TrailingZerosLong | BitCountLong => (Long, Int),
            LongToFloat => (Long, Float),
            LongToDouble | BitsToDouble => (Long, Double),
            FloatToInt | FloatBits => (Float, Int),
            FloatToLong => (Float, Long),
            FloatToDouble => (Float, Double),
            DoubleToInt => (Double, Int),
            DoubleToLong | DoubleBits => (Double, Long),
            DoubleToFloat => (Double, Float),
        }
    }
}

impl Binary {
    /// `None` is an integer division by zero.
    #[inline(always)]
    pub fn apply(self, left: u64, right: u64) -> Option<u64> {
        let (i, j) = (left as i32, right as i32);
        let (l, m) = (left as i64, right as i64);
        let (f, g) = (f32::from_bits(left as u32), f32::from_bits(right as u32));
        let (d, e) = (f64::from_bits(left), f64::from_bits(right));
        let order = |less: bool, greater: bool| int_bits(i32::from(greater) - i32::from(less));
        Some(match self {
            Self::DivInt | Self::RemInt if j == 0 => return None,
            Self::DivLong | Self::RemLong if m == 0 => return None,
            Self::AddInt => int_bits(i.wrapping_add(j)),
            Self::SubInt => int_bits(i.wrapping_sub(j)),
            Self::MulInt => int_bits(i.wrapping_mul(j)),
            Self::DivInt => int_bits(i.wrapping_div(j)),
            Self::RemInt => int_bits(i.wrapping_rem(j)),
            Self::AndInt => int_bits(i & j),
            Self::OrInt => int_bits(i | j),
            Self::XorInt => int_bits(i ^ j),
            Self::ShlInt => int_bits(i.wrapping_shl(j as u32)),
            Self::ShrInt => int_bits(i.wrapping_shr(j as u32)),
            Self::UshrInt => (i as u32).wrapping_shr(j as u32).into(),
            Self::AddLong => left.wrapping_add(right),
            Self::SubLong => left.wrapping_sub(right),
            Self::MulLong => left.wrapping_mul(right),
            Self::DivLong => l.wrapping_div(m) as u64,
            Self::RemLong => l.wrapping_rem(m) as u64,
            Self::AndLong => left & right,
            Self::OrLong => left | right,
            Self::XorLong => left ^ right,
            Self::ShlLong => left.wrapping_shl(j as u32),
            Self::ShrLong => l.wrapping_shr(j as u32) as u64,
            Self::UshrLong => left.wrapping_shr(j as u32),
            Self::AddFloat => float_bits(f + g),
            Self::SubFloat => float_bits(f - g),
            Self::MulFloat => float_bits(f * g),
            Self::DivFloat => float_bits(f / g),
            Self::RemFloat => float_bits(remainder(f.into(), g.into()) as f32),
            Self::AddDouble => (d + e).to_bits(),
            Self::SubDouble => (d - e).to_bits(),
            Self::MulDouble => (d * e).to_bits(),
            Self::DivDouble => (d / e).to_bits(),
            Self::RemDouble => remainder(d, e).to_bits(),
            Self::MinInt => int_bits(i.min(j)),
            Self::MaxInt => int_bits(i.max(j)),
            Self::RotateLeftInt => int_bits(i.rotate_left(j as u32)),
            Self::RotateRightInt => int_bits(i.rotate_right(j as u32)),
            Self::RotateLeftLong => left.rotate_left(j as u32),
            Self::RotateRightLong => left.rotate_right(j as u32),
            Self::MinLong => l.min(m) as u64,
            Self::MaxLong => l.max(m) as u64,
            Self::MinFloat => float_bits(least(f.into(), g.into()) as f32),
            Self::MaxFloat => float_bits(-least((-f).into(), (-g).into()) as f32),
            Self::MinDouble => least(d, e).to_bits(),
            Self::MaxDouble => (-least(-d, -e)).to_bits(),
            Self::MultiplyHigh => ((i128::from(l) * i128::from(m)) >> 64) as u64,
            Self::UnsignedMultiplyHigh => ((u128::from(left) * u128::from(right)) >> 64) as u64,
            Self::CompareLong => order(l < m, l > m),
            Self::CompareFloatLow => f.partial_cmp(&g).map_or(int_bits(-1), |_| order(f < g, f > g)),
            Self::CompareFloatHigh => f.partial_cmp(&g).map_or(1, |_| order(f < g, f > g)),
            Self::CompareDoubleLow => d.partial_cmp(&e).map_or(int_bits(-1), |_| order(d < e, d > e)),
            Self::CompareDoubleHigh => d.partial_cmp(&e).map_or(1, |_| order(d < e, d > e)),
        })
    }

    /// The operator of `iadd` and its kin.
    pub fn arithmetic(kind: Kind, operator: BinaryOp) -> Self {
        use Binary::*;
        let by_kind: &[Self] = match operator {
            BinaryOp::Add => &[AddInt, AddLong, AddFloat, AddDouble],
            BinaryOp::Sub => &[SubInt, SubLong, SubFloat, SubDouble],
            BinaryOp::Mul => &[MulInt, MulLong, MulFloat, MulDouble],
            BinaryOp::Div => &[DivInt, DivLong, DivFloat, DivDouble],
            BinaryOp::Rem => &[RemInt, RemLong, RemFloat, RemDouble],
            BinaryOp::Shl => &[ShlInt, ShlLong],
            BinaryOp::Shr => &[ShrInt, ShrLong],
            BinaryOp::Ushr => &[UshrInt, UshrLong],
            BinaryOp::And => &[AndInt, AndLong],
            BinaryOp::Or => &[OrInt, OrLong],
            BinaryOp::Xor => &[XorInt, XorLong],
        };
        by_kind[kind as usize]
    }

    /// The operator of `lcmp` and its kin.
    pub fn comparison(comparison: Comparison) -> Self {
        match comparison {
            Comparison::Long => Self::CompareLong,
            Comparison::FloatL => Self::CompareFloatLow,
            Comparison::FloatG => Self::CompareFloatHigh,
            Comparison::DoubleL => Self::CompareDoubleLow,
            Comparison::DoubleG => Self::CompareDoubleHigh,
        }
    }

    /// The kinds of the two operands and of the result.
    pub fn kinds(self) -> [Kind; 3] {
        use Binary::*;
        use Kind::*;
        match self {
            AddInt | SubInt | MulInt | DivInt | RemInt | AndInt | OrInt | XorInt | MinInt | MaxInt => [Int; 3],
            ShlInt | ShrInt | UshrInt | RotateLeftInt | RotateRightInt => [Int; 3],
            AddLong | SubLong | MulLong | DivLong | RemLong | AndLong | OrLong | XorLong => [Long; 3],
            MinLong | MaxLong | MultiplyHigh | UnsignedMultiplyHigh => [Long; 3],
            ShlLong | ShrLong | UshrLong | RotateLeftLong | RotateRightLong => [Long, Int, Long],
            AddFloat | SubFloat | MulFloat | DivFloat | RemFloat | MinFloat | MaxFloat => [Float; 3],
            AddDouble | SubDouble | MulDouble | DivDouble | RemDouble | MinDouble | MaxDouble => [Double; 3],
            CompareLong => [Long, Long, Int],
            CompareFloatLow | CompareFloatHigh => [Float, Float, Int],
            CompareDoubleLow | CompareDoubleHigh => [Double, Double, Int],
        }
    }

    /// Whether it divides integers, and so fails on a zero.
    pub fn can_fail(self) -> bool {
        matches!(self, Self::DivInt | Self::RemInt | Self::DivLong | Self::RemLong)
    }

    /// Floating-point operators are left out: swapping their operands changes which NaN comes out.
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, AddInt | MulInt | AndInt | OrInt | XorInt | AddLong | MulLong | AndLong | OrLong | XorLong)
    }

    /// The test of this comparison's operands that holds when its result passes `test` against zero.
    pub fn fused_with(self, test: Test) -> Option<Test> {
        use Test::*;
        let by_condition = match self {
            Self::CompareLong => [EqLong, NeLong, LtLong, GeLong, GtLong, LeLong],
            Self::CompareDoubleLow => [EqDouble, NeDouble, NotGeDouble, GeDouble, GtDouble, NotGtDouble],
            Self::CompareDoubleHigh => [EqDouble, NeDouble, LtDouble, NotLtDouble, NotLeDouble, LeDouble],
            _ => return None,
        };
        by_condition.get(test as usize).copied()
    }
}

impl Test {
    /// Whether the branch is taken.
    #[inline(always)]
    #[expect(clippy::neg_cmp_op_on_partial_ord, reason = "the negated tests are the ones that NaN passes")]
    pub fn holds(self, left: u64, right: u64) -> bool {
        let (i, j) = (left as i32, right as i32);
        let (l, m) = (left as i64, right as i64);
        let (d, e) = (f64::from_bits(left), f64::from_bits(right));
        match self {
            Self::EqInt => i == j,
            Self::NeInt => i != j,
            Self::LtInt => i < j,
            Self::GeInt => i >= j,
            Self::GtInt => i > j,
            Self::LeInt => i <= j,
            Self::EqLong => l == m,
            Self::NeLong => l != m,
            Self::LtLong => l < m,
            Self::GeLong => l >= m,
            Self::GtLong => l > m,
            Self::LeLong => l <= m,
            Self::EqDouble => d == e,
            Self::NeDouble => d != e,
            Self::LtDouble => d < e,
            Self::NotLtDouble => !(d < e),
            Self::GtDouble => d > e,
            Self::NotGtDouble => !(d > e),
            Self::LeDouble => d <= e,
            Self::NotLeDouble => !(d <= e),
            Self::GeDouble => d >= e,
            Self::NotGeDouble => !(d >= e),
        }
    }

    /// Each test is declared next to its negation.
    pub fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// The same test with its operands exchanged.
    pub fn mirrored(self) -> Self {
        use Test::*;
        const PAIRS: [(Test, Test); 8] = [
            (LtInt, GtInt),
            (LeInt, GeInt),
            (LtLong, GtLong),
            (LeLong, GeLong),
            (LtDouble, GtDouble),
            (LeDouble, GeDouble),
            (NotLtDouble, NotGtDouble),
            (NotLeDouble, NotGeDouble),
        ];
        PAIRS.iter().find_map(|&(a, b)| (self == a).then_some(b).or((self == b).then_some(a))).unwrap_or(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> Vec<u64> {
        let doubles = [f64::NAN, f64::NEG_INFINITY, -1.5, -0.0, 0.0, 2.5].map(f64::to_bits);
        [1, int_bits(-1), int_bits(i32::MIN), u64::MAX, 1 << 40].into_iter().chain(doubles).collect()
    }

    fn pairs() -> impl Iterator<Item = (u64, u64)> {
        samples().into_iter().flat_map(|left| samples().into_iter().map(move |right| (left, right)))
    }

    #[test]
    fn negated_and_mirrored_tests_agree_with_the_original() {
        for &test in Test::ALL {
            for (left, right) in pairs() {
                assert_eq!(test.negated().holds(left, right), !test.holds(left, right), "{test:?}");
                assert_eq!(test.mirrored().holds(right, left), test.holds(left, right), "{test:?}");
            }
        }
    }

    #[test]
    fn a_fused_comparison_branches_as_the_two_steps_do() {
        for comparison in [Binary::CompareLong, Binary::CompareDoubleLow, Binary::CompareDoubleHigh] {
            for &test in &Test::ALL[..6] {
                let fused = comparison.fused_with(test).unwrap();
                for (left, right) in pairs() {
                    let order = comparison.apply(left, right).unwrap();
                    assert_eq!(fused.holds(left, right), test.holds(order, 0), "{comparison:?} {test:?}");
                }
            }
        }
    }

    #[test]
    fn division_overflows_silently_and_fails_only_on_zero() {
        assert_eq!(Binary::DivInt.apply(int_bits(i32::MIN), int_bits(-1)), Some(int_bits(i32::MIN)));
        assert_eq!(Binary::RemLong.apply(1 << 63, u64::MAX), Some(0));
        assert_eq!(Binary::DivInt.apply(1, 1 << 32), None);
    }
}
