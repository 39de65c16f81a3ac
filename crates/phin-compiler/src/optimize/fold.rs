//! Rules that give a node's value without it, or give the node a standard form.

use phin_classfile::instruction::Kind;
use phin_ir::operators::{Binary, Unary};
use phin_ir::{Node, Op, Relation, Value};

use super::{Classes, Editor};

impl<C: Classes> Editor<C> {
    /// In the standard form, an operator whose operands can change places has its constant last.
    pub(super) fn fold(&mut self, node: &mut Node) -> Option<Value> {
        let commutes = matches!(node.op, Op::Binary(it) if it.commutes()) || node.op == Op::Test(Relation::Equal);
        let rank = |value: Value| (self.graph.bits(value).is_some(), self.graph[value].op.is_constant());
        if commutes && rank(node.inputs[0]) > rank(node.inputs[1]) {
            node.inputs.swap(0, 1);
        }
        if let Some(outcome) = self.outcome(node.op, &node.inputs) {
            return Some(self.int(outcome.into()));
        }
        match (node.op, &node.inputs[..]) {
            (Op::Unary(operator), &[input]) => self.fold_unary(operator, input),
            (Op::Binary(operator), &[left, right]) => self.fold_binary(operator, left, right),
            (Op::Test(relation), &[left, right]) => self.fold_test(relation, left, right),
            (Op::Select, &[_, first, second]) if first == second => Some(first),
            (Op::Select, &[condition, first, second]) => {
                self.decide(condition).map(|it| if it { first } else { second })
            }
            (Op::ShapeOf, &[object]) => {
                let known = self.known(object);
                let class = known.class.filter(|&class| known.is_exact && self.classes.has_one_shape(class))?;
                Some(self.constant(Op::Shape(class), Kind::Int))
            }
            (Op::IsInstance(class), &[object]) if self.classes.is_final(class) && self.classes.has_one_shape(class) => {
                let shape = self.compute(Op::ShapeOf, Kind::Int, &[object]);
                let wanted = self.constant(Op::Shape(class), Kind::Int);
                Some(self.test(Relation::Equal, shape, wanted))
            }
            (Op::Length, &[array]) => match self.graph[array].op {
                Op::NewArray(_) => {
                    let length = self.graph[array].inputs[0];
                    self.assert(length, super::Known::between(0, i32::MAX.into()));
                    Some(length)
                }
                Op::Object(object) => self.classes.object(object).1.map(|length| self.int(length as i32)),
                _ => None,
            },
            _ => None,
        }
    }

    fn fold_unary(&mut self, operator: Unary, input: Value) -> Option<Value> {
        use Unary::*;
        if let Some(bits) = self.graph.bits(input) {
            return Some(self.bits(operator.kinds().1, operator.apply(bits)));
        }
        let inner = &self.graph[input];
        match (operator, inner.op) {
            (LongToInt, Op::Unary(IntToLong))
            | (FloatBits, Op::Unary(BitsToFloat))
            | (BitsToFloat, Op::Unary(FloatBits))
            | (DoubleBits, Op::Unary(BitsToDouble))
            | (BitsToDouble, Op::Unary(DoubleBits)) => Some(inner.inputs[0]),
            _ => self.fits(input, operator).then_some(input),
        }
    }

    fn fold_binary(&mut self, operator: Binary, left: Value, right: Value) -> Option<Value> {
        use Binary::*;
        let [_, right_kind, kind] = operator.kinds();
        if let Some((a, b)) = self.graph.bits(left).zip(self.graph.bits(right)) {
            return operator.apply(a, b).map(|bits| self.bits(kind, bits));
        }
        let constant = matches!(right_kind, Kind::Int | Kind::Long).then(|| self.graph.integer(right))??;
        let inner = &self.graph[left];
        match (operator, constant) {
            (AddInt | OrInt | XorInt | ShlInt | ShrInt | UshrInt, 0) | (MulInt | DivInt, 1) | (AndInt, -1) => {
                Some(left)
            }
            (AddLong | OrLong | XorLong | ShlLong | ShrLong | UshrLong, 0) => Some(left),
            (MulLong | DivLong, 1) | (AndLong, -1) => Some(left),
            (MulInt | MulLong | AndInt | AndLong, 0) => Some(right),
            (SubInt | SubLong, _) => {
                let negated = self.bits(kind, constant.wrapping_neg() as u64);
                Some(self.binary(if kind == Kind::Int { AddInt } else { AddLong }, left, negated))
            }
            (AddInt | AddLong | MulInt | AndInt, _) if inner.op == Op::Binary(operator) => {
                let (first, both) =
                    (inner.inputs[0], operator.apply(self.graph.bits(inner.inputs[1])?, constant as u64)?);
                let both = self.bits(kind, both);
                Some(self.binary(operator, first, both))
            }
            (DivInt | RemInt, 1..) if constant.count_ones() == 1 && self.known(left).least >= 0 => {
                let (operator, right) =
                    if operator == DivInt { (ShrInt, constant.ilog2() as i32) } else { (AndInt, constant as i32 - 1) };
                let right = self.int(right);
                Some(self.binary(operator, left, right))
            }
            (AndInt, 1..) if (constant + 1).count_ones() == 1 => {
                let known = self.known(left);
                (known.least >= 0 && i64::from(known.most) <= constant).then_some(left)
            }
            _ => None,
        }
    }

    fn fold_test(&mut self, relation: Relation, left: Value, right: Value) -> Option<Value> {
        let is_zero = |value| self.graph.bits(value) == Some(0) && self.graph.kind(value) == Kind::Int;
        match (relation, self.graph[left].op, self.graph[right].op) {
            (Relation::Equal | Relation::Less, Op::Binary(operator), _) if is_zero(right) => {
                self.fold_three_way(operator, left, (relation == Relation::Less).then_some(true))
            }
            (Relation::Less, _, Op::Binary(operator)) if is_zero(left) => {
                self.fold_three_way(operator, right, Some(false))
            }
            (Relation::Equal, Op::Test(_) | Op::IsInstance(_), Op::Constant(1)) => Some(left),
            // A loop's own test is often the bounds check of its index.
            (Relation::Below, ..) if self.graph.kind(left) == Kind::Int && self.known(left).least >= 0 => {
                let is_less = self.test(Relation::Less, left, right);
                (self.decide(is_less) == Some(true)).then(|| self.int(1))
            }
            _ => None,
        }
    }

    /// Whether the result of a three-way comparison is negative, is positive, or with `None` is zero.
    fn fold_three_way(&mut self, operator: Binary, result: Value, is_negative: Option<bool>) -> Option<Value> {
        use Binary::*;
        let nan_is_negative = match operator {
            CompareLong => None,
            CompareFloatLow | CompareDoubleLow => Some(true),
            CompareFloatHigh | CompareDoubleHigh => Some(false),
            _ => return None,
        };
        let (a, b) = (self.graph[result].inputs[0], self.graph[result].inputs[1]);
        let Some(is_negative) = is_negative else { return Some(self.test(Relation::Equal, a, b)) };
        let (lower, higher) = if is_negative { (a, b) } else { (b, a) };
        if nan_is_negative != Some(is_negative) {
            return Some(self.test(Relation::Less, lower, higher));
        }
        let opposite = self.test(Relation::AtMost, higher, lower);
        Some(self.is_zero(opposite))
    }
}
