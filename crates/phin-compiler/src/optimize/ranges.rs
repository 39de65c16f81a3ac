//! Replacing the bounds checks of a counted loop by checks, before it, of the first and the last index.

use phin_classfile::instruction::Kind;
use phin_ir::operators::{Binary, Unary};
use phin_ir::{Block, End, Graph, Inputs, Node, Op, Reason, Relation, Value};

use super::hoist::Subject;
use super::{Classes, Editor};

/// A shorter loop would spend more on the checks before it than it saves.
const MIN_ITERATIONS: f32 = 6.0;
/// These keep an index's 64-bit form from overflowing.
const MAX_DEPTH: u32 = 3;
const MAX_FACTOR: i64 = 1 << 8;

/// A parameter of the header that moves by a constant toward a limit.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub value: Value,
    pub first: Value,
    pub step: i64,
    pub limit: Value,
    /// What is added to the limit to give the last value that passes the test.
    pub slack: i64,
    /// The block from which on the test has passed, and the position in it.
    pub tested_from: (Block, usize),
}

pub(super) fn replace_bounds_checks<C: Classes>(editor: &mut Editor<C>, subject: &Subject<'_>) {
    let graph = &editor.graph;
    let is_long = graph[subject.blocks[0]].frequency >= graph[subject.entry].frequency * MIN_ITERATIONS;
    let Some((counter, state)) = find_counter(graph, subject).filter(|_| is_long).zip(subject.state) else { return };
    let mut checks = Vec::new();
    for &block in subject.blocks.iter().filter(|&&it| subject.flow.dominates(counter.tested_from.0, it)) {
        let untested = if block == counter.tested_from.0 { counter.tested_from.1 } else { 0 };
        for &value in graph[block].body[untested..].iter().filter(|_| subject.is_frequent(graph, block)) {
            if let Op::Guard(true, _) = graph[value].op
                && let Node { op: Op::Test(Relation::Below), inputs, .. } = &graph[graph[value].inputs[0]]
                && graph.kind(inputs[0]) == Kind::Int
                && subject.is_invariant(inputs[1])
                && is_linear(graph, subject, counter.value, inputs[0], 0)
            {
                checks.push((block, value, inputs[0], inputs[1]));
            }
        }
    }
    if checks.is_empty() {
        return;
    }

    let mut before = Appender { editor, block: subject.entry };
    let (first, limit) = (before.long(counter.first), before.long(counter.limit));
    let last = before.plus(limit, counter.slack);
    let ends = if counter.step > 0 { [last, first] } else { [first, last] };
    let is_empty = before.add(Op::Test(Relation::Less), Kind::Int, &ends);
    // The counter must not wrap on its way past the last value.
    let after = before.plus(last, counter.step - i64::from(i32::MIN));
    let span = before.editor.bits(Kind::Long, 1 << 32);
    let mut is_fine = before.add(Op::Test(Relation::Below), Kind::Int, &[after, span]);
    for (block, guard, index, length) in checks {
        before.editor.graph[block].body.retain(|&value| value != guard);
        let (length, zero) = (before.long(length), before.editor.bits(Kind::Long, 0));
        let length = before.add(Op::Binary(Binary::MaxLong), Kind::Long, &[length, zero]);
        for end in [first, last] {
            let index = before.widened(subject, index, (counter.value, end));
            let is_inside = before.add(Op::Test(Relation::Below), Kind::Int, &[index, length]);
            is_fine = before.add(Op::Binary(Binary::AndInt), Kind::Int, &[is_fine, is_inside]);
        }
    }
    let inputs = [before.add(Op::Binary(Binary::OrInt), Kind::Int, &[is_fine, is_empty])].into_iter().collect();
    let guard =
        editor.graph.new_node(Node { op: Op::Guard(true, Reason::Hoisted), kind: None, inputs, state: Some(state) });
    editor.graph[subject.entry].body.push(guard);
}

/// The constant that each iteration adds to the header's parameter at `position`, if that is all that it does to it.
pub(super) fn step_of(graph: &Graph, subject: &Subject<'_>, position: usize) -> Option<i64> {
    let (header, latches) = (subject.blocks[0], subject.flow.entries_and_latches(subject.blocks[0]).1);
    let step = |&latch: &Block| {
        let next = &graph[graph[latch].end.inputs()[position]];
        let is_step = next.op == Op::Binary(Binary::AddInt) && next.inputs[0] == graph[header].parameters[position];
        is_step.then(|| graph.integer(next.inputs[1]))?
    };
    step(&latches[0]).filter(|&first| latches.iter().all(|latch| step(latch) == Some(first)))
}

pub(super) fn find_counter(graph: &Graph, subject: &Subject<'_>) -> Option<Counter> {
    let (header, latches) = (subject.blocks[0], subject.flow.entries_and_latches(subject.blocks[0]).1);
    let counter = |(test, outcome, tested_from): (Value, bool, (Block, usize))| {
        let Node { op: Op::Test(Relation::Less), inputs, .. } = &graph[test] else { return None };
        let side = inputs.iter().position(|it| graph[header].parameters.contains(it))?;
        let (value, limit) = (inputs[side], inputs[1 - side]);
        let position = graph[header].parameters.iter().position(|&it| it == value)?;
        let (step, is_upper_limit) = (step_of(graph, subject, position)?, (side == 0) == outcome);
        let (first, slack) = (graph[subject.entry].end.inputs()[position], if outcome { -step.signum() } else { 0 });
        let is_counter = subject.is_invariant(limit) && is_upper_limit == (step > 0);
        is_counter.then_some(Counter { value, first, step, limit, slack, tested_from })
    };
    let tests_in = |&block: &Block| {
        let guards = graph[block].body.iter().enumerate().filter_map(move |(position, &value)| match graph[value].op {
            Op::Guard(expected, _) => Some((graph[value].inputs[0], expected, (block, position + 1))),
            _ => None,
        });
        let branch = if let End::Branch(test, targets) = graph[block].end { Some((test, targets)) } else { None };
        guards.chain(
            branch.into_iter().flat_map(|(test, [taken, other])| [(test, true, (taken, 0)), (test, false, (other, 0))]),
        )
    };
    let is_always_passed =
        |test: &(Value, bool, (Block, usize))| latches.iter().all(|&it| subject.flow.dominates(test.2.0, it));
    subject.blocks.iter().flat_map(tests_in).filter(is_always_passed).find_map(counter)
}

/// Whether `index` is the counter times a constant, plus something that does not change.
fn is_linear(graph: &Graph, subject: &Subject<'_>, counter: Value, index: Value, depth: u32) -> bool {
    let Node { op: Op::Binary(operator), inputs, .. } = &graph[index] else { return index == counter };
    let (constant, is_inner) = (graph.integer(inputs[1]), |it| is_linear(graph, subject, counter, it, depth + 1));
    depth < MAX_DEPTH
        && match operator {
            Binary::AddInt | Binary::SubInt => {
                (0..2).any(|side| subject.is_invariant(inputs[side]) && is_inner(inputs[1 - side]))
            }
            Binary::MulInt => constant.is_some_and(|it| it.abs() <= MAX_FACTOR) && is_inner(inputs[0]),
            Binary::ShlInt => {
                constant.is_some_and(|it| (0..=MAX_FACTOR.ilog2().into()).contains(&it)) && is_inner(inputs[0])
            }
            _ => false,
        }
}

/// Adds nodes to a block as they are. The next pass folds them.
pub(super) struct Appender<'e, C> {
    pub editor: &'e mut Editor<C>,
    pub block: Block,
}

impl<C: Classes> Appender<'_, C> {
    pub fn add(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        let value =
            self.editor.graph.new_node(Node { op, kind: Some(kind), inputs: Inputs::from_slice(inputs), state: None });
        self.editor.graph[self.block].body.push(value);
        value
    }

    pub fn long(&mut self, int: Value) -> Value {
        self.add(Op::Unary(Unary::IntToLong), Kind::Long, &[int])
    }

    pub fn plus(&mut self, long: Value, constant: i64) -> Value {
        let constant = self.editor.bits(Kind::Long, constant as u64);
        self.add(Op::Binary(Binary::AddLong), Kind::Long, &[long, constant])
    }

    /// A linear index in 64 bits, with a `long` in the counter's place. If that is in bounds, the `int` is the same.
    fn widened(&mut self, subject: &Subject<'_>, index: Value, counter: (Value, Value)) -> Value {
        let node = self.editor.graph[index].clone();
        let operator = match node.op {
            _ if index == counter.0 => return counter.1,
            _ if subject.is_invariant(index) => return self.long(index),
            Op::Binary(Binary::AddInt) => Binary::AddLong,
            Op::Binary(Binary::SubInt) => Binary::SubLong,
            Op::Binary(Binary::MulInt) => Binary::MulLong,
            _ => Binary::ShlLong,
        };
        let left = self.widened(subject, node.inputs[0], counter);
        let right =
            if operator == Binary::ShlLong { node.inputs[1] } else { self.widened(subject, node.inputs[1], counter) };
        self.add(Op::Binary(operator), Kind::Long, &[left, right])
    }
}
