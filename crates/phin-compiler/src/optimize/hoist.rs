//! Moving what does not change out of loops.
//!
//! A guard that moves exits in the state in which the loop is entered, and may fail where the loop would never have
//! reached it. The loop is then compiled again without [`Op::LoopEntry`], and its guards stay.

use fixedbitset::FixedBitSet;
use phin_ir::{Access, Block, Effect, End, Flow, Graph, Op, Order, Reason, StateId, Value};

use super::tested::Tested;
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
    let mut tested = Tested::new(graph);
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
            match node.op {
                Op::Guard(expected, _) if moves => {
                    (graph[value].op, graph[value].state) = (Op::Guard(expected, Reason::Hoisted), subject.state);
                }
                Op::Guard(..) => tested.note_test(graph, node.inputs[0]),
                Op::NewArray(_) => tested.note_length(graph, node.inputs[0]),
                _ => {}
            }
            if moves {
                subject.is_inside.remove(value.index());
                graph[subject.entry].body.push(value);
            }
            !moves
        });
        graph[block].body = body;
        if let End::Branch(condition, _) | End::Switch(condition, ..) = graph[block].end {
            tested.note_test(graph, condition);
        }
    }
}
