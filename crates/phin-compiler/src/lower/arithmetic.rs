//! Operators and tests.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, MemFlagsData, types};
use phin_classfile::instruction::Kind;
use phin_interpreter::Stubs;
use phin_ir::operators::{Binary, Unary};
use phin_ir::{Relation, Value};

use super::{Lowering, type_of};

impl Lowering<'_> {
    pub(super) fn unary(&mut self, operator: Unary, input: Value) -> ir::Value {
        use Unary::*;
        let (x, (from, to)) = (self.get(input), operator.kinds());
        let result = type_of(to);
        match operator {
            NegateInt | NegateLong => self.ins().ineg(x),
            NegateFloat | NegateDouble => self.ins().fneg(x),
            IntToBoolean => self.ins().band_imm_u(x, 1),
            IntToChar => self.ins().band_imm_u(x, 0xFFFF),
            IntToByte | IntToShort => {
                let narrow = self.ins().ireduce(if operator == IntToByte { types::I8 } else { types::I16 }, x);
                self.ins().sextend(result, narrow)
            }
            IntToLong => self.ins().sextend(result, x),
            LongToInt => self.ins().ireduce(result, x),
            IntToFloat | IntToDouble | LongToFloat | LongToDouble => self.ins().fcvt_from_sint(result, x),
            FloatToInt | FloatToLong | DoubleToInt | DoubleToLong => self.ins().fcvt_to_sint_sat(result, x),
            FloatToDouble => self.ins().fpromote(result, x),
            DoubleToFloat => self.ins().fdemote(result, x),
            SqrtDouble => self.ins().sqrt(x),
            AbsInt | AbsLong => self.ins().iabs(x),
            AbsFloat | AbsDouble => self.ins().fabs(x),
            LeadingZerosInt | LeadingZerosLong | TrailingZerosInt | TrailingZerosLong | BitCountInt | BitCountLong => {
                let count = match operator {
                    LeadingZerosInt | LeadingZerosLong => self.ins().clz(x),
                    TrailingZerosInt | TrailingZerosLong => self.ins().ctz(x),
                    _ => self.ins().popcnt(x),
                };
                if from == Kind::Long { self.ins().ireduce(result, count) } else { count }
            }
            ReverseBytesInt | ReverseBytesLong => self.ins().bswap(x),
            FloorDouble | CeilDouble | RintDouble if !self.isa.has_round() => {
                self.compute_in_rust(Stubs::unary(), operator as usize, &[(x, from)], to)
            }
            FloorDouble => self.ins().floor(x),
            CeilDouble => self.ins().ceil(x),
            RintDouble => self.ins().nearest(x),
            FloatBits | BitsToFloat | DoubleBits | BitsToDouble => self.ins().bitcast(result, MemFlagsData::new(), x),
        }
    }

    pub(super) fn binary(&mut self, operator: Binary, left: Value, right: Value) -> ir::Value {
        use Binary::*;
        let (x, y, [kind, _, result]) = (self.get(left), self.get(right), operator.kinds());
        match operator {
            AddInt | AddLong => self.ins().iadd(x, y),
            SubInt | SubLong => self.ins().isub(x, y),
            MulInt | MulLong => {
                match self.graph.integer(right).filter(|&factor| factor > 0 && factor.count_ones() == 1) {
                    Some(factor) => self.ins().ishl_imm_u(x, i64::from(factor.ilog2())),
                    None => self.ins().imul(x, y),
                }
            }
            DivInt | DivLong | RemInt | RemLong
                if let Some(divisor) = self.graph.integer(right).filter(|&it| it != 0) =>
            {
                let quotient = self.divide(x, divisor, kind);
                if matches!(operator, DivInt | DivLong) {
                    return quotient;
                }
                let product = self.ins().imul(quotient, y);
                self.ins().isub(x, product)
            }
            DivInt | DivLong => {
                // The least number divided by minus one overflows, which the processor traps and Java does not.
                let (negates, one) = (self.ins().icmp_imm_s(IntCC::Equal, y, -1), self.ins().iconst(type_of(kind), 1));
                let divisor = self.ins().select(negates, one, y);
                let (quotient, negated) = (self.ins().sdiv(x, divisor), self.ins().ineg(x));
                self.ins().select(negates, negated, quotient)
            }
            RemInt | RemLong => self.ins().srem(x, y),
            AndInt | AndLong => self.ins().band(x, y),
            OrInt | OrLong => self.ins().bor(x, y),
            XorInt | XorLong => self.ins().bxor(x, y),
            ShlInt | ShlLong => self.ins().ishl(x, y),
            ShrInt | ShrLong => self.ins().sshr(x, y),
            UshrInt | UshrLong => self.ins().ushr(x, y),
            RotateLeftInt | RotateLeftLong => self.ins().rotl(x, y),
            RotateRightInt | RotateRightLong => self.ins().rotr(x, y),
            MinInt | MinLong => self.ins().smin(x, y),
            MaxInt | MaxLong => self.ins().smax(x, y),
            MultiplyHigh => self.ins().smulhi(x, y),
            UnsignedMultiplyHigh => self.ins().umulhi(x, y),
            AddFloat | AddDouble => self.ins().fadd(x, y),
            SubFloat | SubDouble => self.ins().fsub(x, y),
            MulFloat | MulDouble => self.ins().fmul(x, y),
            DivFloat | DivDouble => self.ins().fdiv(x, y),
            MinFloat | MinDouble => self.ins().fmin(x, y),
            MaxFloat | MaxDouble => self.ins().fmax(x, y),
            RemFloat | RemDouble => {
                self.compute_in_rust(Stubs::binary(), operator as usize, &[(x, kind), (y, kind)], result)
            }
            CompareLong | CompareFloatLow | CompareFloatHigh | CompareDoubleLow | CompareDoubleHigh => {
                let sides = match operator {
                    CompareLong => {
                        [IntCC::SignedGreaterThan, IntCC::SignedLessThan].map(|it| self.ins().icmp(it, x, y))
                    }
                    CompareFloatLow | CompareDoubleLow => {
                        [FloatCC::GreaterThan, FloatCC::UnorderedOrLessThan].map(|it| self.ins().fcmp(it, x, y))
                    }
                    _ => [FloatCC::UnorderedOrGreaterThan, FloatCC::LessThan].map(|it| self.ins().fcmp(it, x, y)),
                };
                let order = self.ins().isub(sides[0], sides[1]);
                self.ins().sextend(types::I32, order)
            }
        }
    }

    /// Division by a constant, as a multiplication by its reciprocal rounded up. That gives the floor, which for a
    /// negative dividend is one too little (Granlund and Montgomery, 1994).
    fn divide(&mut self, x: ir::Value, divisor: i64, kind: Kind) -> ir::Value {
        let (magnitude, top_bit) = (u128::from(divisor.unsigned_abs()), type_of(kind).bits() - 1);
        let width = magnitude.next_power_of_two().ilog2().max(1);
        let reciprocal = self.ins().iconst(types::I64, ((1 << (top_bit + width)) / magnitude + 1) as i64);
        let floor = match (magnitude, kind) {
            (1, _) => return if divisor < 0 { self.ins().ineg(x) } else { x },
            (_, Kind::Int) => {
                let wide = self.ins().sextend(types::I64, x);
                let product = self.ins().imul(wide, reciprocal);
                let shifted = self.ins().sshr_imm_u(product, i64::from(top_bit + width));
                self.ins().ireduce(types::I32, shifted)
            }
            _ => {
                // The reciprocal has its top bit set, so as a signed number it is 2 to the 64th too small.
                let high = self.ins().smulhi(x, reciprocal);
                let corrected = self.ins().iadd(high, x);
                self.ins().sshr_imm_u(corrected, i64::from(width - 1))
            }
        };
        let sign = self.ins().sshr_imm_u(x, i64::from(top_bit));
        if divisor < 0 { self.ins().isub(sign, floor) } else { self.ins().isub(floor, sign) }
    }

    /// Calls the function that the interpreter has for an operator.
    fn compute_in_rust(
        &mut self,
        stub: usize,
        operator: usize,
        inputs: &[(ir::Value, Kind)],
        result: Kind,
    ) -> ir::Value {
        let mut arguments = vec![self.word(operator)];
        arguments.extend(inputs.iter().map(|&(input, kind)| self.widen(input, kind)));
        let call = self.call_stub(self.isa.default_call_conv(), stub, &arguments, 1);
        let bits = self.cursor.func.dfg.first_result(call);
        self.narrow(bits, result)
    }

    pub(super) fn test(&mut self, relation: Relation, left: Value, right: Value) -> ir::Value {
        let (x, y) = (self.get(left), self.get(right));
        let (for_integers, for_floats) = match relation {
            Relation::Equal => (IntCC::Equal, FloatCC::Equal),
            Relation::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
            Relation::AtMost => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Relation::Below => (IntCC::UnsignedLessThan, FloatCC::LessThan),
        };
        let holds = match self.graph.kind(left) {
            Kind::Float | Kind::Double => self.ins().fcmp(for_floats, x, y),
            _ => self.ins().icmp(for_integers, x, y),
        };
        self.ins().uextend(types::I32, holds)
    }

    /// A condition with the opposite outcome. A comparison is made again, so that it fuses with its branch.
    pub(super) fn negated(&mut self, condition: ir::Value) -> ir::Value {
        let graph = &self.cursor.func.dfg;
        match graph.value_def(condition).inst().map(|inst| graph.insts[inst]) {
            Some(InstructionData::Unary { opcode: ir::Opcode::Uextend, arg }) => self.negated(arg),
            Some(InstructionData::IntCompare { cond, args, .. }) => {
                self.ins().icmp(cond.complement(), args[0], args[1])
            }
            Some(InstructionData::FloatCompare { cond, args, .. }) => {
                self.ins().fcmp(cond.complement(), args[0], args[1])
            }
            _ => self.ins().icmp_imm_u(IntCC::Equal, condition, 0),
        }
    }
}
