//! Moving what does not change out of loops.
//!
//! A guard that moves exits in the state in which the loop is entered, and may fail where the loop would never have
//! reached it. The loop is then compiled again without [`Op::LoopEntry`], and its guards stay.

use fixedbitset::FixedBitSet;
use phin_ir::{Access, Block, Effect, End, Flow, Graph, Location, Node, Op, Order, Reason, Relation, StateId, Value};

use super::{Classes, Editor, ranges};

/// A block that runs less often than this part of its loop's iterations keeps its nodes.
const MIN_SHARE: f32 = 0.2;

/// One loop, while it is being worked on.
pub(super) struct Subject<'f> {
    pub flow: &'f Flow,
    pub blocks: &'f [Block],
    /// The block that jumps into it.
    pub entry: Block,
    /// The state for guards that are moved there, if they may be.
    pub state: Option<StateId>,
    is_inside: FixedBitSet,
}

impl<'f> Subject<'f> {
    /// `None` if several blocks lead into the loop.
    pub fn new(graph: &Graph, flow: &'f Flow, blocks: &'f [Block]) -> Option<Self> {
        let &[entry] = flow.entries_and_latches(blocks[0]).0 else { return None };
        let mut is_inside = FixedBitSet::with_capacity(graph.nodes.len());
        let defined = blocks.iter().flat_map(|&block| graph[block].parameters.iter().chain(&graph[block].body));
        is_inside.extend(defined.map(|value| value.index()));
        Some(Self { flow, blocks, entry, state: None, is_inside })
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        !self.is_inside.contains(value.index())
    }

    pub fn is_frequent(&self, graph: &Graph, block: Block) -> bool {
        graph[block].frequency >= graph[self.entry].frequency.max(graph[self.blocks[0]].frequency * MIN_SHARE)
    }
}

pub(super) fn hoist<C: Classes>(editor: &mut Editor<C>) {
    let flow = Flow::of(&editor.graph);
    for natural in flow.loops() {
        let graph = &mut editor.graph;
        let Some(mut subject) = Subject::new(graph, &flow, &natural.blocks) else { continue };
        let marker = graph[subject.entry].body.last().copied().filter(|&last| graph[last].op == Op::LoopEntry);
        graph[subject.entry].body.retain(|&value| Some(value) != marker);
        subject.state = marker.and_then(|it| graph[it].state);
        move_invariants(graph, &mut subject);
        ranges::replace_bounds_checks(editor, &subject);
    }
}

fn move_invariants(graph: &mut Graph, subject: &mut Subject<'_>) {
    let effects = || subject.blocks.iter().flat_map(|&block| &graph[block].body).map(|&value| graph[value].op.effect());
    let clobbers = effects().any(|effect| effect == Effect::Clobbers);
    let stores: Vec<Access> =
        effects().filter_map(|it| if let Effect::Writes(it) = it { Some(it) } else { None }).collect();
    let is_unchanged = |load: Access| {
        load.is_repeatable()
            && (load.order == Order::Final || !clobbers)
            && !stores.iter().any(|it| it.may_overwrite(load))
    };
    let none = FixedBitSet::with_capacity(graph.nodes.len());
    let mut tested = Tested { objects: none.clone(), numbers: none, everything: false };
    for &block in subject.blocks {
        let is_frequent = subject.is_frequent(graph, block);
        let mut body = std::mem::take(&mut graph[block].body);
        body.retain(|&value| {
            let node = &graph[value];
            let is_safe = || !tested.protects(graph, node);
            let moves = is_frequent
                && node.inputs.iter().all(|&input| subject.is_invariant(input))
                && match node.op.effect() {
                    Effect::Pure => true,
                    Effect::Checked => is_safe(),
                    Effect::Reads(access) => is_unchanged(access) && is_safe(),
                    Effect::Exits => matches!(node.op, Op::Guard(..)) && subject.state.is_some(),
                    _ => false,
                };
            if let Op::Guard(expected, _) = node.op {
                if moves {
                    (graph[value].op, graph[value].state) = (Op::Guard(expected, Reason::Hoisted), subject.state);
                } else {
                    note_test(graph, node.inputs[0], &mut tested);
                }
            }
            if moves {
                subject.is_inside.remove(value.index());
                graph[subject.entry].body.push(value);
            }
            !moves
        });
        graph[block].body = body;
        if let End::Branch(condition, _) | End::Switch(condition, ..) = graph[block].end {
            note_test(graph, condition, &mut tested);
        }
    }
}

/// Adds what a test that stays in the loop says something about. Whatever that makes safe must stay behind it.
fn note_test(graph: &Graph, condition: Value, tested: &mut Tested) {
    tested.everything |= sources(graph, condition).next().is_none();
    for value in sources(graph, condition) {
        if matches!(graph[value].op, Op::IsInstance(_) | Op::ShapeOf | Op::Test(Relation::Equal)) {
            tested.objects.extend(graph[value].inputs.iter().map(|it| it.index()));
        }
        tested.numbers.insert(value.index());
    }
}

/// The values about which the loop's remaining tests say something.
struct Tested {
    /// References, as to their class or their being null.
    objects: FixedBitSet,
    /// Anything that goes into a test, and so may bound an index, a length or a divisor.
    numbers: FixedBitSet,
    /// A test has been folded to a constant, which no longer shows what it was about.
    everything: bool,
}

impl Tested {
    fn protects(&self, graph: &Graph, node: &Node) -> bool {
        let is_bounded = |value: Value| sources(graph, value).any(|it| self.numbers[it.index()]);
        let is_indexed = matches!(node.op, Op::Load(Access { location: Location::Element, .. }) | Op::Binary(_));
        let is_tested = |value: Value| !graph[value].op.is_constant() && self.objects[value.index()];
        self.everything || node.inputs.iter().any(|&it| is_tested(it) || is_indexed && is_bounded(it))
    }
}

/// A value and those from which it is computed without a load, apart from constants. A new array counts as computed from
/// its length, which stands for it in bounds checks.
fn sources(graph: &Graph, value: Value) -> impl Iterator<Item = Value> {
    let mut pending: smallvec::SmallVec<[(Value, u8); 8]> = smallvec::smallvec![(value, 0)];
    std::iter::from_fn(move || {
        let (value, depth) = pending.pop()?;
        let op = graph[value].op;
        if depth < 4 && (matches!(op.effect(), Effect::Pure | Effect::Checked) || matches!(op, Op::NewArray(_))) {
            pending.extend(graph[value].inputs.iter().map(|&input| (input, depth + 1)));
        }
        Some(value)
    })
    .filter(|&value| !graph[value].op.is_constant())
}
