//! Unrolling small counted loops.
//!
//! A *wide* loop is put before the original. It holds several copies of the body, with one test and one poll for all, and
//! goes round while that many iterations are left. The original does the rest, so nothing after it changes.

use phin_classfile::instruction::Kind;
use phin_ir::{Block, Effect, End, Flow, Graph, Inputs, Op, Relation, StateId, Value};
use rustc_hash::FxHashMap;

use super::hoist::Subject;
use super::ranges::{Appender, Counter, find_counter};
use super::{Classes, Editor};

const COPIES: usize = 4;
/// A larger body gains little, and so does a loop that goes round less often.
const MAX_NODES: usize = 24;
const MIN_ITERATIONS: f32 = 24.0;

/// Returns whether it has unrolled any.
pub(super) fn unroll<C: Classes>(editor: &mut Editor<C>) -> bool {
    let (flow, mut has_unrolled) = (Flow::of(&editor.graph), false);
    for natural in flow.loops().iter().filter(|natural| natural.is_innermost) {
        let graph = &editor.graph;
        let Some(subject) = Subject::new(graph, &flow, &natural.blocks) else { continue };
        if let Some(counter) = find_counter(graph, &subject).filter(|counter| is_worthwhile(graph, &subject, counter)) {
            add_wide_loop(editor, &subject, counter);
            has_unrolled = true;
        }
    }
    has_unrolled
}

/// Whether the loop is small and long, calls nothing, and is left only by the test of its counter or by guards.
fn is_worthwhile(graph: &Graph, subject: &Subject<'_>, counter: &Counter) -> bool {
    let nodes = || subject.blocks.iter().flat_map(|&block| &graph[block].body).map(|&value| graph[value].op);
    let is_plain = |op: Op| op == Op::Poll || !op.can_stop() && op.effect() != Effect::Clobbers;
    let stays = |&block: &Block| {
        let successors = graph[block].end.successors();
        counter.tested_from.1 == 0 && successors.contains(&counter.tested_from.0)
            || successors.iter().all(|next| subject.blocks.contains(next))
    };
    graph[subject.blocks[0]].frequency >= graph[subject.entry].frequency * MIN_ITERATIONS
        && matches!(graph[subject.entry].end, End::Jump(..))
        && nodes().count() <= MAX_NODES
        && nodes().all(is_plain)
        && subject.blocks.iter().all(stays)
}

fn add_wide_loop<C: Classes>(editor: &mut Editor<C>, subject: &Subject<'_>, counter: Counter) {
    let (header, graph) = (subject.blocks[0], &mut editor.graph);
    let (entries, turns) = (graph[subject.entry].frequency, graph[header].frequency / COPIES as f32);
    let (wide, parameters) = new_head(graph, header, turns);
    let (first, rest) = (graph.new_block(turns), graph.new_block(entries));
    graph[subject.entry].end.successors_mut()[0] = wide;
    graph[rest].end = End::Jump(header, parameters.clone());

    // In 64 bits nothing wraps: the last copy's counter is within the limit if the first copy's is short of `bound`.
    let mut before = Appender { editor, block: subject.entry };
    let limit = before.long(counter.limit);
    let bound = before.plus(limit, counter.slack - counter.step * (COPIES as i64 - 1) + counter.step.signum());
    let mut inside = Appender { editor, block: wide };
    let position = inside.editor.graph[header].parameters.iter().position(|&it| it == counter.value);
    let count = inside.long(parameters[position.expect("a counter is a parameter")]);
    let sides = if counter.step > 0 { [count, bound] } else { [bound, count] };
    let has_room = inside.add(Op::Test(Relation::Less), Kind::Int, &sides);
    let graph = &mut editor.graph;
    graph[wide].end = End::Branch(has_room, [first, rest]);

    let (mut start, mut inputs) = (first, parameters);
    for number in 1..=COPIES {
        let (next, next_inputs) = if number < COPIES { new_head(graph, header, turns) } else { (wide, Inputs::new()) };
        let values = graph[header].parameters.iter().copied().zip(inputs).collect();
        let mut copy = Body { graph, values, states: FxHashMap::default() };
        copy.iteration(subject, counter, [start, next], number == 1);
        (start, inputs) = (next, next_inputs);
    }
    let share = entries * COPIES as f32 / 2.0 / graph[header].frequency;
    subject.blocks.iter().for_each(|&block| graph[block].frequency *= share);
}

/// An empty block with parameters like those of `model`.
fn new_head(graph: &mut Graph, model: Block, frequency: f32) -> (Block, Inputs) {
    let block = graph.new_block(frequency);
    (block, graph[model].parameters.clone().into_iter().map(|it| graph.new_parameter(block, graph.kind(it))).collect())
}

/// One copy of the body, with what stands in it for each of the original's values and states.
struct Body<'g> {
    graph: &'g mut Graph,
    values: FxHashMap<Value, Value>,
    states: FxHashMap<StateId, StateId>,
}

impl Body<'_> {
    fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    fn state(&mut self, original: StateId) -> StateId {
        if let Some(&copy) = self.states.get(&original) {
            return copy;
        }
        let mut state = self.graph[original].clone();
        state.caller = state.caller.map(|caller| self.state(caller));
        state.inputs_mut().for_each(|input| *input = self.value(*input));
        let copy = if state == self.graph[original] { original } else { self.graph.new_state(state) };
        *self.states.entry(original).or_insert(copy)
    }

    /// Fills `start` as the header, and goes to `next` where the original goes round.
    fn iteration(&mut self, subject: &Subject<'_>, counter: Counter, [start, next]: [Block; 2], polls: bool) {
        let (header, (passed, position)) = (subject.blocks[0], counter.tested_from);
        let mut blocks = FxHashMap::from_iter([(header, next)]);
        for &block in &subject.blocks[1..] {
            let (copy, parameters) = new_head(self.graph, block, self.graph[block].frequency / COPIES as f32);
            self.values.extend(self.graph[block].parameters.iter().copied().zip(parameters));
            blocks.insert(block, copy);
        }
        let guard = position.checked_sub(1).map(|position| self.graph[passed].body[position]);
        for &block in subject.blocks {
            let copy = if block == header { start } else { blocks[&block] };
            for value in self.graph[block].body.clone() {
                let mut node = self.graph[value].clone();
                if Some(value) != guard && (polls || node.op != Op::Poll) {
                    node.inputs.iter_mut().for_each(|input| *input = self.value(*input));
                    node.state = node.state.map(|state| self.state(state));
                    let new = self.graph.new_node(node);
                    self.graph[copy].body.push(new);
                    self.values.insert(value, new);
                }
            }
            let mut end = self.graph[block].end.clone();
            if guard.is_none() && matches!(end, End::Branch(_, sides) if sides.contains(&passed)) {
                end = End::Jump(passed, Inputs::new());
            }
            end.inputs_mut().iter_mut().for_each(|input| *input = self.value(*input));
            end.successors_mut().iter_mut().for_each(|target| *target = blocks[target]);
            self.graph[copy].end = end;
        }
    }
}
