//! What must stay behind the tests that stay in a loop.
//!
//! A node does not name the checks that make it safe, and a check that an earlier test settles is gone. So a node stays if
//! it is computed from anything that such a test is about. Whatever adds to the editor's facts counts as a test here.

use fixedbitset::FixedBitSet;
use phin_ir::{Access, Effect, Graph, Location, Node, Op, Relation, Value};
use smallvec::{SmallVec, smallvec};

/// How many values are looked at behind one test or one input.
const MAX_SOURCES: usize = 32;

/// The values about which the tests so far say something.
pub(super) struct Tested {
    /// References, as to their class or their being null.
    objects: FixedBitSet,
    /// Anything that goes into a test, and so may bound an index, a length or a divisor.
    numbers: FixedBitSet,
    /// A check is sure to fail, and no longer shows what it was about.
    everything: bool,
}

impl Tested {
    pub fn new(graph: &Graph) -> Self {
        let none = FixedBitSet::with_capacity(graph.nodes.len());
        Self { objects: none.clone(), numbers: none, everything: false }
    }

    pub fn note_test(&mut self, graph: &Graph, condition: Value) {
        self.everything |= graph[condition].op.is_constant();
        for value in sources(graph, condition).take(MAX_SOURCES) {
            if matches!(graph[value].op, Op::IsInstance(_) | Op::CanHold | Op::ShapeOf | Op::Test(Relation::Equal)) {
                self.objects.extend(graph[value].inputs.iter().map(|it| it.index()));
            }
            self.numbers.insert(value.index());
        }
    }

    /// Making an array tests that its length is not negative.
    pub fn note_length(&mut self, graph: &Graph, length: Value) {
        if graph.integer(length).is_none_or(|it| it < 0) {
            self.note_test(graph, length);
        }
    }

    pub fn protects(&self, graph: &Graph, node: &Node) -> bool {
        let is_bounded = |value: Value| {
            sources(graph, value).enumerate().any(|(seen, it)| seen == MAX_SOURCES || self.numbers[it.index()])
        };
        let is_indexed = matches!(node.op, Op::Load(Access { location: Location::Element, .. }) | Op::Binary(_));
        let is_tested = |value: Value| !graph[value].op.is_constant() && self.objects[value.index()];
        self.everything || node.inputs.iter().any(|&it| is_tested(it) || is_indexed && is_bounded(it))
    }
}

/// A value and those from which it is computed without a load, nearest first and apart from constants. A new array counts
/// as computed from its length, which stands for it in bounds checks.
fn sources(graph: &Graph, value: Value) -> impl Iterator<Item = Value> {
    let mut found: SmallVec<[Value; 16]> = smallvec![value];
    let all = (0..).map_while(move |position| {
        let value = *found.get(position)?;
        let node = &graph[value];
        if matches!(node.op.effect(), Effect::Pure | Effect::Checked) || matches!(node.op, Op::NewArray(_)) {
            found.extend(node.inputs.iter().copied());
        }
        Some(value)
    });
    all.filter(|&value| !graph[value].op.is_constant())
}
