//! Arithmetic, conversions and comparisons, with constants folded in.

use phin_classfile::instruction::{BinaryOp, Comparison, Kind};
use phin_classfile::{BaseType, FieldType};

use super::Walk;
use super::facts::{Fact, Place};
use crate::ir::Op;
use crate::ir::operators::{Binary, Unary};

impl Walk<'_, '_> {
    pub(super) fn arithmetic(&mut self, kind: Kind, operator: BinaryOp) {
        use Binary::*;
        let by_kind: &[Binary] = match operator {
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
        self.binary(by_kind[kind as usize], kind);
    }

    pub(super) fn compare(&mut self, comparison: Comparison) {
        let operator = match comparison {
            Comparison::Long => Binary::CompareLong,
            Comparison::FloatL => Binary::CompareFloatLow,
            Comparison::FloatG => Binary::CompareFloatHigh,
            Comparison::DoubleL => Binary::CompareDoubleLow,
            Comparison::DoubleG => Binary::CompareDoubleHigh,
        };
        self.binary(operator, Kind::Int);
    }

    pub(super) fn binary(&mut self, operator: Binary, result: Kind) {
        let (left, right) = (self.peek(1), self.peek(0));
        if let Some(folded) = left.constant().zip(right.constant()).and_then(|(a, b)| operator.apply(a, b)) {
            self.pop();
            self.pop();
            self.push_constant(result, folded);
        } else if right.constant().is_some() {
            self.pop();
            let input = self.pop_input();
            self.produce(Op::Binary(operator, right.immediate()), result, [input]);
        } else if left.constant().is_some() && operator.commutes() {
            let input = self.pop_input();
            self.pop();
            self.produce(Op::Binary(operator, left.immediate()), result, [input]);
        } else {
            let inputs = self.pop_inputs::<2>();
            self.produce(Op::Binary(operator, None), result, inputs);
        }
    }

    pub(super) fn negate(&mut self, kind: Kind) {
        self.unary([Unary::NegateInt, Unary::NegateLong, Unary::NegateFloat, Unary::NegateDouble][kind as usize], kind);
    }

    pub(super) fn convert(&mut self, from: Kind, to: BaseType) {
        if let Place::Reg(reg) = self.peek(0).place
            && matches!(self.output.facts.about(reg), Some(Fact::Fits(known)) if known == to || known == BaseType::Boolean && to.kind() == Kind::Int)
        {
            return;
        }
        let operator = match (from, to) {
            (_, BaseType::Boolean) => Unary::IntToBoolean,
            (_, BaseType::Byte) => Unary::IntToByte,
            (_, BaseType::Char) => Unary::IntToChar,
            (_, BaseType::Short) => Unary::IntToShort,
            (Kind::Long, BaseType::Int) => Unary::LongToInt,
            (Kind::Float, BaseType::Int) => Unary::FloatToInt,
            (_, BaseType::Int) => Unary::DoubleToInt,
            (Kind::Int, BaseType::Long) => Unary::IntToLong,
            (Kind::Float, BaseType::Long) => Unary::FloatToLong,
            (_, BaseType::Long) => Unary::DoubleToLong,
            (Kind::Int, BaseType::Float) => Unary::IntToFloat,
            (Kind::Long, BaseType::Float) => Unary::LongToFloat,
            (_, BaseType::Float) => Unary::DoubleToFloat,
            (Kind::Int, BaseType::Double) => Unary::IntToDouble,
            (Kind::Long, BaseType::Double) => Unary::LongToDouble,
            (_, BaseType::Double) => Unary::FloatToDouble,
        };
        self.unary(operator, to.kind());
        self.note_fits(to);
    }

    /// The value on top is one of that type, so narrowing it to that would change nothing.
    pub(super) fn note_fits(&mut self, base_type: BaseType) {
        if self.is_optimizing()
            && matches!(base_type, BaseType::Boolean | BaseType::Byte | BaseType::Char | BaseType::Short)
            && let Place::Reg(reg) = self.peek(0).place
        {
            self.output.facts.learn(reg, Fact::Fits(base_type));
        }
    }

    pub(super) fn unary(&mut self, operator: Unary, result: Kind) {
        if let Some(bits) = self.peek(0).constant() {
            self.pop();
            return self.push_constant(result, operator.apply(bits));
        }
        let input = self.pop_input();
        self.produce(Op::Unary(operator), result, [input]);
    }

    /// `ireturn` keeps only the bits of the declared type (JVMS 6.5). The JDK's own code has no others to drop.
    pub(super) fn narrow_result(&mut self) {
        if !self.method.holder().loader().is_boot()
            && let Some(FieldType::Base(narrow)) = self.method.return_type()
            && narrow != BaseType::Int
        {
            self.convert(Kind::Int, narrow);
        }
    }
}
