//! Unrolling small counted loops.
//!
//! A *wide* loop is put before the original. It holds several copies of the body, with one test and one poll for all, and
//! goes round while that many iterations are left. The original does the rest, so nothing after it changes.
//!
//! A loop that is known to go round only a few times is *flattened*: it is replaced by that many copies of its body.
//! So is one that only counts, by no copy at all.

use phin_classfile::instruction::Kind;
use phin_ir::operators::Binary;
use phin_ir::{Block, Effect, End, Flow, Graph, Inputs, Op, Relation, StateId, Value};
use rustc_hash::FxHashMap;

use super::hoist::Subject;
use super::ranges::{Appender, Counter, find_counter, step_of};
use super::{Classes, Editor};

const COPIES: usize = 4;
/// A larger body gains little, and so does a loop that goes round less often.
const MAX_NODES: usize = 24;
const MIN_ITERATIONS: f32 = 24.0;
/// The most copies for a loop that is flattened, and the most nodes in all of them.
const MAX_FLAT_COPIES: usize = 16;
const MAX_FLAT_NODES: usize = 200;

/// Returns whether it has unrolled any.
pub(super) fn unroll<C: Classes>(editor: &mut Editor<C>) -> bool {
    change_plain_loops(editor, |editor, subject, counter, nodes| {
        let graph = &editor.graph;
        let is_long = graph[subject.blocks[0]].frequency >= graph[subject.entry].frequency * MIN_ITERATIONS;
        (is_long && nodes <= MAX_NODES).then(|| add_wide_loop(editor, subject, counter))
    })
}

/// Returns whether it has flattened any. The loop around one may then be small enough in its turn.
pub(super) fn flatten<C: Classes>(editor: &mut Editor<C>) -> bool {
    change_plain_loops(editor, |editor, subject, counter, nodes| {
        (counter.tested_from.1 == 0).then_some(())?;
        let copies = iterations(&editor.graph, counter).filter(|&copies| copies * nodes <= MAX_FLAT_NODES);
        let copies = copies.or_else(|| skip_to_end(editor, subject, counter).map(|()| 0))?;
        replace_by_copies(&mut editor.graph, subject, counter, copies);
        Some(())
    })
}

/// Offers each innermost counted loop that [is plain](is_plain) to `change`, with the number of its nodes.
fn change_plain_loops<C: Classes>(
    editor: &mut Editor<C>,
    mut change: impl FnMut(&mut Editor<C>, &Subject<'_>, Counter, usize) -> Option<()>,
) -> bool {
    let (flow, mut has_changed) = (Flow::of(&editor.graph), false);
    for natural in flow.loops().iter().filter(|natural| natural.is_innermost) {
        let graph = &editor.graph;
        let Some(subject) = Subject::new(graph, &flow, &natural.blocks) else { continue };
        if let Some(counter) = find_counter(graph, &subject).filter(|counter| is_plain(graph, &subject, counter)) {
            let nodes = subject.blocks.iter().map(|&block| graph[block].body.len()).sum();
            has_changed |= change(editor, &subject, counter, nodes).is_some();
        }
    }
    has_changed
}

/// Whether the loop calls nothing, and is left only by the test of its counter or by guards.
fn is_plain(graph: &Graph, subject: &Subject<'_>, counter: &Counter) -> bool {
    let mut nodes = subject.blocks.iter().flat_map(|&block| &graph[block].body).map(|&value| graph[value].op);
    let stays = |&block: &Block| {
        let successors = graph[block].end.successors();
        counter.tested_from.1 == 0 && successors.contains(&counter.tested_from.0)
            || successors.iter().all(|next| subject.blocks.contains(next))
    };
    matches!(graph[subject.entry].end, End::Jump(..))
        && nodes.all(|op| op == Op::Poll || !op.can_stop() && op.effect() != Effect::Clobbers)
        && subject.blocks.iter().all(stays)
}

/// How often the counter passes its test, if that is known and seldom. It must not wrap on its way past the limit.
fn iterations(graph: &Graph, counter: Counter) -> Option<usize> {
    let (first, last) = (graph.integer(counter.first)?, graph.integer(counter.limit)? + counter.slack);
    let value = |turns: usize| first + counter.step * turns as i64;
    let turns = (0..=MAX_FLAT_COPIES).find(|&turns| (value(turns) - last).signum() == counter.step.signum())?;
    i32::try_from(value(turns)).is_ok().then_some(turns)
}

/// Makes a loop that does nothing but count start with the values that it would end with.
fn skip_to_end<C: Classes>(editor: &mut Editor<C>, subject: &Subject<'_>, counter: Counter) -> Option<()> {
    let graph = &editor.graph;
    let mut nodes = subject.blocks.iter().flat_map(|&block| &graph[block].body).map(|&value| graph[value].op);
    // Only such a counter is sure not to wrap.
    let ends = counter.step.abs() == 1 && counter.slack == -counter.step;
    (ends && nodes.all(|op| op == Op::Poll || op.effect() == Effect::Pure)).then_some(())?;
    let positions = 0..graph[subject.blocks[0]].parameters.len();
    let steps: Vec<i64> = positions.map(|position| step_of(graph, subject, position)).collect::<Option<_>>()?;

    let mut before = Appender { editor, block: subject.entry };
    let [low, high] = if counter.step > 0 { [counter.first, counter.limit] } else { [counter.limit, counter.first] };
    let end = before.add(Op::Binary(Binary::MaxInt), Kind::Int, &[low, high]);
    let turns = before.add(Op::Binary(Binary::SubInt), Kind::Int, &[end, low]);
    for (position, step) in steps.into_iter().enumerate() {
        let (first, step) = (before.editor.graph[subject.entry].end.inputs()[position], before.editor.int(step as i32));
        let distance = before.add(Op::Binary(Binary::MulInt), Kind::Int, &[turns, step]);
        let last = before.add(Op::Binary(Binary::AddInt), Kind::Int, &[first, distance]);
        before.editor.graph[subject.entry].end.inputs_mut()[position] = last;
    }
    Some(())
}

/// The original stays for its last pass, up to the test that then fails.
fn replace_by_copies(graph: &mut Graph, subject: &Subject<'_>, counter: Counter, copies: usize) {
    let (header, entries) = (subject.blocks[0], graph[subject.entry].frequency);
    let share = entries / graph[header].frequency.max(entries).max(f32::MIN_POSITIVE);
    let body = std::mem::take(&mut graph[subject.entry].body);
    graph[subject.entry].body = body.into_iter().filter(|&value| graph[value].op != Op::LoopEntry).collect();
    let (mut start, mut inputs) = new_head(graph, header, entries);
    graph[subject.entry].end.successors_mut()[0] = start;
    for _ in 0..copies {
        let (next, next_inputs) = new_head(graph, header, entries);
        let values = graph[header].parameters.iter().copied().zip(inputs).collect();
        let mut copy = Body { graph, values, states: FxHashMap::default(), share };
        copy.iteration(subject, counter, [start, next], false);
        (start, inputs) = (next, next_inputs);
    }
    graph[start].end = End::Jump(header, inputs);
    for &block in subject.blocks {
        graph[block].frequency *= share;
        let body = std::mem::take(&mut graph[block].body);
        graph[block].body = body.into_iter().filter(|&value| graph[value].op != Op::Poll).collect();
        if let End::Branch(_, sides) = graph[block].end
            && let Some(passed) = sides.iter().position(|&side| side == counter.tested_from.0)
        {
            graph[block].end = End::Jump(sides[1 - passed], Inputs::new());
        }
    }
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
        let mut copy = Body { graph, values, states: FxHashMap::default(), share: 1.0 / COPIES as f32 };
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
    /// How often it runs, beside the original.
    share: f32,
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
            let (copy, parameters) = new_head(self.graph, block, self.graph[block].frequency * self.share);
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
