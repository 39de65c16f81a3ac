//! What is known of a value: its class, whether it is null, its range, and the outcome of tests that have been made.

use phin_classfile::instruction::Kind;
use phin_ir::operators::{Binary, Unary};
use phin_ir::{ClassId, Location, Op, Relation, Value};

use super::{Classes, Editor};

/// The first three describe a reference, and the last two an `int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Known {
    /// If it is not null, it is an instance of this.
    pub class: Option<ClassId>,
    /// It is of no subclass.
    pub is_exact: bool,
    pub is_not_null: bool,
    pub least: i32,
    pub most: i32,
}

impl Known {
    pub const NOTHING: Self =
        Self { class: None, is_exact: false, is_not_null: false, least: i32::MIN, most: i32::MAX };
    pub const NOT_NULL: Self = Self { is_not_null: true, ..Self::NOTHING };

    pub fn instance(class: ClassId) -> Self {
        Self { class: Some(class), ..Self::NOTHING }
    }

    pub fn exactly(class: ClassId) -> Self {
        Self { class: Some(class), is_exact: true, ..Self::NOT_NULL }
    }

    /// Nothing is known if the bounds are those of a computation that can overflow.
    pub fn between(least: i64, most: i64) -> Self {
        let bounds = i32::try_from(least).ok().zip(i32::try_from(most).ok());
        bounds.map_or(Self::NOTHING, |(least, most)| Self { least, most, ..Self::NOTHING })
    }

    /// The results of an operator that narrows an `int`.
    pub fn narrowed(operator: Unary) -> Self {
        match operator {
            Unary::IntToBoolean => Self::between(0, 1),
            Unary::IntToByte => Self::between(i8::MIN.into(), i8::MAX.into()),
            Unary::IntToChar => Self::between(0, u16::MAX.into()),
            Unary::IntToShort => Self::between(i16::MIN.into(), i16::MAX.into()),
            _ => Self::NOTHING,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Fact {
    /// Whether it is other than zero.
    Outcome(bool),
    Is(Known),
}

impl<C: Classes> Editor<C> {
    fn facts_about(&self, value: Value) -> impl Iterator<Item = Fact> {
        self.facts.get(&value).into_iter().flatten().filter(|it| self.is_dominator(it.0)).map(|it| it.1)
    }

    /// All that is known of `value` here.
    pub fn known(&self, value: Value) -> Known {
        let defined = match self.graph[value].op {
            Op::Constant(bits) if self.graph.kind(value) == Kind::Int => {
                return Known::between((bits as i32).into(), (bits as i32).into());
            }
            Op::Object(object) => return Known::exactly(self.classes.object(object).0),
            _ => self.known.get(value.index()).copied().unwrap_or(Known::NOTHING),
        };
        let all = self.facts_about(value).fold(defined, |known, fact| match fact {
            Fact::Is(more) => self.both(known, more),
            Fact::Outcome(_) => known,
        });
        Known { is_exact: all.is_exact || all.class.is_some_and(|class| self.classes.is_final(class)), ..all }
    }

    fn both(&self, a: Known, b: Known) -> Known {
        let is_wider = |old: ClassId, new: ClassId| self.classes.is_subtype(old, new);
        let keeps_class =
            a.is_exact || !b.is_exact && b.class.is_none_or(|new| a.class.is_some_and(|old| is_wider(old, new)));
        Known {
            is_not_null: a.is_not_null || b.is_not_null,
            least: a.least.max(b.least),
            most: a.most.min(b.most),
            ..if keeps_class { a } else { b }
        }
    }

    /// What holds of a value of which one of the two holds.
    pub fn either(&self, a: Known, b: Known) -> Known {
        let class = a.class.zip(b.class).and_then(|(a, b)| {
            self.classes.is_subtype(a, b).then_some(b).or(self.classes.is_subtype(b, a).then_some(a))
        });
        Known {
            class,
            is_exact: a.is_exact && b.is_exact && a.class == b.class,
            is_not_null: a.is_not_null && b.is_not_null,
            least: a.least.min(b.least),
            most: a.most.max(b.most),
        }
    }

    /// Says what holds of `value` wherever it is defined.
    pub fn declare(&mut self, value: Value, known: Known) {
        self.known.resize(self.known.len().max(value.index() + 1), Known::NOTHING);
        self.known[value.index()] = self.both(self.known[value.index()], known);
    }

    /// Says what holds of `value` from here on.
    pub fn assert(&mut self, value: Value, known: Known) {
        if !self.graph[value].op.is_constant() {
            self.facts.entry(value).or_default().push((self.block, Fact::Is(known)));
        }
    }

    /// Whether the operator that narrows an `int` would leave `value` as it is.
    pub(super) fn fits(&self, value: Value, narrowing: Unary) -> bool {
        let (known, allowed) = (self.known(value), Known::narrowed(narrowing));
        allowed != Known::NOTHING && known.least >= allowed.least && known.most <= allowed.most
    }

    /// Declares what follows from a new node's operation. Its inputs count only for what holds of them everywhere,
    /// since the node may be moved.
    pub(super) fn derive(&mut self, value: Value) {
        let node = &self.graph[value];
        let input = |position: usize| match node.inputs[position] {
            constant if self.graph[constant].op.is_constant() => self.known(constant),
            other => self.known.get(other.index()).copied().unwrap_or(Known::NOTHING),
        };
        let known = match node.op {
            Op::New(class) | Op::NewArray(class) => Known::exactly(class),
            Op::Caught | Op::MirrorOf | Op::CurrentThread => Known::NOT_NULL,
            Op::Length => Known::between(0, i32::MAX.into()),
            Op::Test(_) | Op::IsInstance(_) | Op::CanHold | Op::SameBytes | Op::LeafFinished => Known::between(0, 1),
            Op::Select => self.either(input(1), input(2)),
            Op::Load(access) if access.stored.kind() == Kind::Reference && access.location == Location::Element => {
                let array = self.known(node.inputs[0]).class;
                array.and_then(|array| self.classes.component(array)).map_or(Known::NOTHING, Known::instance)
            }
            Op::Load(access) => access.stored.narrowing().map_or(Known::NOTHING, Known::narrowed),
            Op::Unary(operator) => match operator {
                Unary::LeadingZerosInt | Unary::TrailingZerosInt | Unary::BitCountInt => Known::between(0, 32),
                Unary::LeadingZerosLong | Unary::TrailingZerosLong | Unary::BitCountLong => Known::between(0, 64),
                _ => Known::narrowed(operator),
            },
            Op::Binary(operator) if operator.kinds()[0] == Kind::Int => range_of(operator, input(0), input(1)),
            _ => return,
        };
        // A range that was derived from other inputs may have relied on a test that the node can now be moved before.
        if let Some(earlier) = self.known.get_mut(value.index()) {
            (earlier.least, earlier.most) = (i32::MIN, i32::MAX);
        }
        self.declare(value, known);
    }

    /// The test that `condition` is made of, and whether `condition` is its opposite.
    pub fn strip(&self, mut condition: Value) -> (Value, bool) {
        let mut is_negated = false;
        while let (Op::Test(Relation::Equal), &[inner, zero]) =
            (self.graph[condition].op, &self.graph[condition].inputs[..])
            && self.graph.kind(inner) == Kind::Int
            && self.graph.bits(zero) == Some(0)
        {
            (condition, is_negated) = (inner, !is_negated);
        }
        (condition, is_negated)
    }

    /// Whether an `int` is other than zero here, if that is known.
    pub fn decide(&self, condition: Value) -> Option<bool> {
        let (condition, is_negated) = self.strip(condition);
        let learnt =
            self.facts_about(condition).find_map(|it| if let Fact::Outcome(it) = it { Some(it) } else { None });
        let node = &self.graph[condition];
        let by_range = || {
            let Known { least, most, .. } = self.known(condition);
            (least > 0 || most < 0).then_some(true).or((least == 0 && most == 0).then_some(false))
        };
        learnt.or_else(|| self.outcome(node.op, &node.inputs)).or_else(by_range).map(|outcome| outcome != is_negated)
    }

    /// Records whether an `int` is other than zero from here on, and what follows from that.
    pub fn learn(&mut self, condition: Value, outcome: bool) {
        let (condition, is_negated) = self.strip(condition);
        let outcome = outcome != is_negated;
        if self.graph[condition].op.is_constant() {
            return;
        }
        self.facts.entry(condition).or_default().push((self.block, Fact::Outcome(outcome)));
        let node = self.graph[condition].clone();
        match (node.op, &node.inputs[..]) {
            (Op::IsInstance(class), &[object]) if outcome => self.assert(object, Known::instance(class)),
            (Op::Test(relation), &[left, right]) => match (self.graph.kind(left), self.graph[right].op) {
                (Kind::Reference, Op::Constant(_)) if !outcome => self.assert(left, Known::NOT_NULL),
                (Kind::Reference, Op::Object(_)) if outcome => self.assert(left, self.known(right)),
                (Kind::Int, Op::Shape(class)) if outcome && self.graph[left].op == Op::ShapeOf => {
                    self.assert(self.graph[left].inputs[0], Known::exactly(class));
                }
                (Kind::Int, _) => self.learn_ranges(relation, outcome, left, right),
                _ => {}
            },
            _ => {}
        }
    }

    fn learn_ranges(&mut self, relation: Relation, outcome: bool, left: Value, right: Value) {
        let (a, b) = (self.known(left), self.known(right));
        let (least, most) = (i64::from(i32::MIN), i64::from(i32::MAX));
        let (for_left, for_right) = match (relation, outcome) {
            (Relation::Equal, true) => (b, a),
            (Relation::Less, true) => {
                (Known::between(least, i64::from(b.most) - 1), Known::between(i64::from(a.least) + 1, most))
            }
            (Relation::Less, false) => (Known::between(b.least.into(), most), Known::between(least, a.most.into())),
            (Relation::Below, true) if b.least >= 0 => {
                (Known::between(0, i64::from(b.most) - 1), Known::between(i64::from(a.least.max(0)) + 1, most))
            }
            _ => return,
        };
        self.assert(left, for_left);
        self.assert(right, for_right);
    }

    /// The outcome of a test, if what is known of its inputs settles it.
    pub(super) fn outcome(&self, op: Op, inputs: &[Value]) -> Option<bool> {
        match (op, inputs) {
            (Op::IsInstance(class), &[object]) => self.is_instance(object, class),
            (Op::CanHold, &[_, value]) if self.graph.bits(value).is_some() => Some(true),
            (Op::CanHold, &[array, value]) => {
                let source = &self.graph[value];
                let is_own_element =
                    matches!(source.op, Op::Load(it) if it.location == Location::Element) && source.inputs[0] == array;
                let array = self.known(array);
                let component = array.class.filter(|_| array.is_exact).and_then(|it| self.classes.component(it));
                (is_own_element || component.and_then(|it| self.is_instance(value, it)) == Some(true)).then_some(true)
            }
            (Op::Test(relation), &[left, right]) => self.compare(relation, left, right),
            _ => None,
        }
    }

    /// Whether `object`, if it is not null, is known to be an instance of `class` or known not to be.
    pub fn is_instance(&self, object: Value, class: ClassId) -> Option<bool> {
        if self.classes.is_root(class) {
            return Some(true);
        }
        let known = self.known(object);
        let own = known.class?;
        if self.classes.is_subtype(own, class) {
            return Some(true);
        }
        (known.is_exact || self.classes.are_disjoint(own, class)).then_some(false)
    }

    fn compare(&self, relation: Relation, left: Value, right: Value) -> Option<bool> {
        let (kind, a, b) = (self.graph.kind(left), self.graph[left].op, self.graph[right].op);
        let is_new = |op| matches!(op, Op::New(_) | Op::NewArray(_));
        match (kind, a, b) {
            (_, Op::Constant(a), Op::Constant(b)) => Some(relation.holds(kind, a, b)),
            (Kind::Float | Kind::Double, ..) => None,
            _ if left == right => Some(relation == Relation::Equal),
            (_, Op::Shape(a), Op::Shape(b)) => Some(a == b),
            (_, Op::Method(a), Op::Method(b)) => Some(a == b),
            (_, Op::Object(a), Op::Object(b)) => Some(a == b),
            (_, Op::ShapeOf, Op::Shape(class)) => {
                let own = self.known(self.graph[left].inputs[0]).class?;
                self.classes.are_disjoint(own, class).then_some(false)
            }
            (Kind::Reference, _, Op::Constant(_)) => self.known(left).is_not_null.then_some(false),
            (Kind::Reference, ..) => (is_new(a) && (is_new(b) || b.is_constant())).then_some(false),
            (Kind::Long, ..) => None,
            (Kind::Int, ..) => self.compare_ints(relation, left, right),
        }
    }

    fn compare_ints(&self, relation: Relation, left: Value, right: Value) -> Option<bool> {
        let (a, b) = (self.known(left), self.known(right));
        match relation {
            Relation::Equal => (a.most < b.least || b.most < a.least).then_some(false),
            Relation::Below if a.least < 0 || b.least < 0 => self.is_masked_below(left, right).then_some(true),
            _ => (a.most < b.least).then_some(true).or((a.least >= b.most).then_some(false)),
        }
    }

    /// Whether `index` is `(length - 1) & x` and `length` is positive, as in a hash table.
    fn is_masked_below(&self, index: Value, length: Value) -> bool {
        let is_last = |&mask: &Value| {
            let node = &self.graph[mask];
            node.op == Op::Binary(Binary::AddInt)
                && node.inputs[0] == length
                && self.graph.integer(node.inputs[1]) == Some(-1)
        };
        let node = &self.graph[index];
        node.op == Op::Binary(Binary::AndInt) && node.inputs.iter().any(is_last) && self.known(length).least > 0
    }
}

fn range_of(operator: Binary, a: Known, b: Known) -> Known {
    let (low, high, other_low, other_high) =
        (i64::from(a.least), i64::from(a.most), i64::from(b.least), i64::from(b.most));
    let (is_constant, shift) = (other_low == other_high, other_low & 31);
    match operator {
        Binary::AddInt => Known::between(low + other_low, high + other_high),
        Binary::SubInt => Known::between(low - other_high, high - other_low),
        Binary::MulInt if low >= 0 && other_low >= 0 => Known::between(low * other_low, high * other_high),
        Binary::AndInt if low >= 0 && other_low >= 0 => Known::between(0, high.min(other_high)),
        Binary::AndInt if low >= 0 => Known::between(0, high),
        Binary::AndInt if other_low >= 0 => Known::between(0, other_high),
        Binary::OrInt | Binary::XorInt if low >= 0 && other_low >= 0 => {
            Known::between(0, (high.max(other_high) as u64 + 1).next_power_of_two() as i64 - 1)
        }
        Binary::ShlInt if is_constant => Known::between(low << shift, high << shift),
        Binary::ShrInt if is_constant => Known::between(low >> shift, high >> shift),
        Binary::UshrInt if is_constant && low >= 0 => Known::between(low >> shift, high >> shift),
        Binary::UshrInt if is_constant => Known::between(0, i64::from(u32::MAX) >> shift),
        Binary::RemInt if other_low > 0 => Known::between(if low >= 0 { 0 } else { 1 - other_high }, other_high - 1),
        Binary::MinInt => Known::between(low.min(other_low), high.min(other_high)),
        Binary::MaxInt => Known::between(low.max(other_low), high.max(other_high)),
        _ => Known::NOTHING,
    }
}
