//! Arithmetic, conversions and comparisons, with constants folded in.

use phin_classfile::instruction::Kind;
use phin_ir::operators::{Binary, Unary};

use super::Walk;
use crate::ir::Op;

impl Walk {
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

    pub(super) fn unary(&mut self, operator: Unary, result: Kind) {
        if let Some(bits) = self.peek(0).constant() {
            self.pop();
            return self.push_constant(result, operator.apply(bits));
        }
        let input = self.pop_input();
        self.produce(Op::Unary(operator), result, [input]);
    }

    pub(super) fn narrow_result(&mut self) {
        if let Some(narrowing) = crate::result_narrowing(self.method) {
            self.unary(narrowing, Kind::Int);
        }
    }
}
