//! Control flow: branches, merges and loops.
//!
//! Blocks are read in sweeps, in reverse postorder. An edge that goes back to a loop which it did not come through
//! waits for a later sweep, which reads that loop again. So a loop that is entered in its middle is peeled, and the
//! graph is reducible whatever the bytecode is.

use phin_classfile::instruction::{Condition, Kind, Relation as Comparison};
use phin_classfile::{Bci, Decoded, Instruction};
use phin_interpreter::Event;
use phin_ir::{Block, End, Inputs, Op, Position, Reason, Relation, StateId, Value};

use super::{Builder, Ended, Frame, MAX_NODES, Step};
use crate::Refusal;
use crate::optimize::{Known, Memory};

/// The least share of its block's frequency that a branch is given.
const MIN_PROBABILITY: f32 = 0.001;

/// A path that has been read up to the end of a block, which does not go anywhere yet.
#[derive(Clone)]
pub(super) struct Edge {
    block: Block,
    pub frame: Frame,
    memory: Memory,
    state: Option<StateId>,
}

/// A loop that is being read.
#[derive(Clone)]
pub(super) struct Header {
    block: Block,
    /// The frame at its start, in which what the loop changes is the block's parameters.
    frame: Frame,
}

impl Frame {
    fn values(&self) -> impl Iterator<Item = Option<Value>> {
        self.locals.iter().copied().chain(self.stack.iter().chain(&self.monitors).copied().map(Some))
    }

    fn has_shape_of(&self, other: &Self) -> bool {
        self.stack.len() == other.stack.len() && self.monitors.len() == other.monitors.len()
    }

    /// Changes the value at a position of [`values`](Self::values).
    fn set(&mut self, position: usize, value: Value) {
        match position.checked_sub(self.locals.len()) {
            None => self.locals[position] = Some(value),
            Some(position) if position < self.stack.len() => self.stack[position] = value,
            Some(position) => self.monitors[position - self.stack.len()] = value,
        }
    }
}

impl Builder<'_> {
    /// Leaves the current path, to go on with it later.
    pub(super) fn suspend(&mut self) -> Edge {
        let memory = std::mem::take(&mut self.editor.memory);
        Edge { block: self.editor.block, frame: std::mem::take(&mut self.frame), memory, state: self.state }
    }

    pub(super) fn resume(&mut self, edge: impl Into<Option<Edge>>) -> Step {
        let edge = edge.into().ok_or(Ended)?;
        self.editor.enter(edge.block);
        (self.frame, self.editor.memory, self.state) = (edge.frame, edge.memory, edge.state);
        Ok(())
    }

    /// A path like `edge` in a new block that follows its own.
    pub(super) fn successor(&mut self, edge: &Edge, probability: f32) -> Edge {
        let frequency = self.editor.graph[edge.block].frequency * probability.max(MIN_PROBABILITY);
        Edge { block: self.editor.new_block(edge.block, frequency), ..edge.clone() }
    }

    /// Ends the block of `edge` with what `end` makes of its successors' blocks.
    pub(super) fn close(&mut self, edge: &Edge, successors: &[Edge], end: impl FnOnce(Vec<Block>) -> End) {
        self.editor.graph[edge.block].end = end(successors.iter().map(|it| it.block).collect());
    }

    /// Splits the path into the one on which `condition` is as `expected`, with that probability, and the other.
    pub(super) fn fork(&mut self, condition: Value, expected: bool, probability: f32) -> [Option<Edge>; 2] {
        let (condition, is_negated) = self.editor.strip(condition);
        let (expected, outcome, edge) = (expected != is_negated, self.editor.decide(condition), self.suspend());
        if let Some(outcome) = outcome {
            return if outcome == expected { [Some(edge), None] } else { [None, Some(edge)] };
        }
        let sides = [probability, 1.0 - probability].map(|probability| self.successor(&edge, probability));
        self.close(&edge, &sides, |to| End::Branch(condition, if expected { [to[0], to[1]] } else { [to[1], to[0]] }));
        for (side, outcome) in sides.iter().zip([expected, !expected]) {
            self.editor.enter(side.block);
            self.editor.learn(condition, outcome);
        }
        sides.map(Some)
    }

    /// Goes on where the paths meet.
    pub(super) fn merge(&mut self, mut edges: Vec<Edge>) -> Step {
        if edges.len() <= 1 {
            return self.resume(edges.pop());
        }
        let (mut frame, mut memory) = (edges[0].frame.clone(), edges[0].memory.clone());
        if !edges.iter().all(|edge| edge.frame.has_shape_of(&frame)) {
            return self.refuse(Refusal::Monitors);
        }
        let dominator =
            edges.iter().fold(edges[0].block, |common, edge| self.editor.common_dominator(common, edge.block));
        let block =
            self.editor.new_block(dominator, edges.iter().map(|edge| self.editor.graph[edge.block].frequency).sum());
        let columns: Vec<Vec<Option<Value>>> = edges.iter().map(|edge| edge.frame.values().collect()).collect();
        let differs = |&position: &usize| columns.iter().any(|column| column[position] != columns[0][position]);
        let differing: Vec<usize> = (0..columns[0].len()).filter(differs).collect();
        let mut known: Vec<Option<Known>> = vec![None; differing.len()];
        for (edge, column) in edges.iter().zip(&columns) {
            let inputs: Option<Inputs> = differing.iter().map(|&position| column[position]).collect();
            let Some(inputs) = inputs else { return self.refuse(Refusal::Unverified) };
            self.editor.enter(edge.block);
            for (known, &input) in known.iter_mut().zip(&inputs) {
                let own = self.editor.known(input);
                *known = Some(known.map_or(own, |others| self.editor.either(others, own)));
            }
            memory.meet(&edge.memory);
            self.editor.graph[edge.block].end = End::Jump(block, inputs);
        }
        for (position, (&slot, known)) in differing.iter().zip(known).enumerate() {
            let kind = self.editor.graph.kind(self.editor.graph[edges[0].block].end.inputs()[position]);
            let parameter = self.editor.graph.new_parameter(block, kind);
            self.editor.declare(parameter, known.unwrap_or(Known::NOTHING));
            frame.set(slot, parameter);
        }
        // A state that all paths still have is older than their parting.
        let state = edges[0].state.filter(|_| edges.iter().all(|edge| edge.state == edges[0].state));
        self.resume(Edge { block, frame, memory, state })
    }

    /// Like [`merge`](Self::merge), before `next`. If that is a branch or a return, paths that settle it go their own way.
    pub(super) fn merge_before(&mut self, edges: Vec<Edge>, next: Option<Decoded<'static>>) -> Step {
        let Some(next) = next.filter(|_| edges.len() > 1) else { return self.merge(edges) };
        let mut undecided = Vec::new();
        for edge in edges {
            self.resume(edge)?;
            match next.instruction {
                Instruction::If(condition @ (Condition::Zero(_) | Condition::Null | Condition::NonNull), target) => {
                    let (test, is_taken_if, operands) = self.condition(condition);
                    let Some(outcome) = self.editor.decide(test) else {
                        undecided.push(self.suspend());
                        continue;
                    };
                    self.replace(operands, None);
                    self.go_to(if outcome == is_taken_if { target } else { next.next });
                }
                Instruction::Return(kind) if self.scopes.len() > 1 && self.frame.monitors.is_empty() => {
                    _ = self.return_(kind.is_some());
                }
                _ => undecided.push(self.suspend()),
            }
        }
        self.merge(undecided)
    }

    /// Ends the path with a jump to the block that starts at `target`.
    pub(super) fn go_to(&mut self, target: Bci) {
        let analysis = self.scope().analysis.clone();
        let info = &analysis.blocks[analysis.outline.block_at(target)];
        self.frame
            .locals
            .iter_mut()
            .zip(&info.live)
            .filter(|(_, live)| **live == 0)
            .for_each(|(local, _)| *local = None);
        let open = self.scope().headers[info.position].clone().filter(|header| self.editor.is_dominator(header.block));
        let edge = self.suspend();
        let Some(header) = open else { return self.scope_mut().pending[info.position].push(edge) };
        let parameters = &self.editor.graph[header.block].parameters;
        let changed = header
            .frame
            .values()
            .zip(edge.frame.values())
            .filter(|(at_start, _)| at_start.is_some_and(|it| parameters.contains(&it)));
        match changed.map(|(_, now)| now).collect::<Option<Inputs>>() {
            Some(inputs) if edge.frame.has_shape_of(&header.frame) => {
                self.editor.graph[edge.block].end = End::Jump(header.block, inputs)
            }
            _ => _ = self.refuse::<()>(Refusal::Monitors),
        }
    }

    /// Reads every block of the current method that a path leads to.
    pub(super) fn read_blocks(&mut self) {
        while let Some(first) = self.scope().pending.iter().rposition(|edges| !edges.is_empty()) {
            self.scope_mut().headers.fill(None);
            for position in first..self.scope().pending.len() {
                let edges = std::mem::take(&mut self.scope_mut().pending[position]);
                if self.editor.graph.nodes.len() + self.editor.graph.blocks.len() > MAX_NODES {
                    self.refusal = Some(Refusal::TooLarge);
                }
                if !edges.is_empty() && self.refusal.is_none() {
                    self.thread.poll();
                    _ = self.read_block(position, edges);
                }
            }
        }
    }

    fn read_block(&mut self, position: usize, edges: Vec<Edge>) -> Step {
        let analysis = self.scope().analysis.clone();
        let block = analysis.order[position];
        let instructions = analysis.instructions(block);
        (self.scope_mut().at, self.scope_mut().bci) = ((block, 0), instructions[0].bci);
        match &analysis.blocks[block].written_in_loop {
            None => self.merge_before(edges, Some(instructions[0]))?,
            Some(written) => {
                self.merge(edges)?;
                self.start_loop(position, written, analysis.blocks[block].iterations);
            }
        }
        for (index, &decoded) in instructions.iter().enumerate() {
            (self.scope_mut().at, self.scope_mut().bci) = ((block, index), decoded.bci);
            self.instruction(decoded, instructions.get(index + 1).copied())?;
        }
        self.end_with(|this| this.go_to(instructions[instructions.len() - 1].next))
    }

    fn start_loop(&mut self, position: usize, written: &[bool], iterations: f32) {
        if !self.has_seen(Event::HoistedInVain) {
            let state = self.own_state();
            self.editor.add(Op::LoopEntry, None, &[], Some(state));
        }
        let (entry, mut inputs) = (self.editor.block, Inputs::new());
        let block = self.editor.new_block(entry, self.editor.frequency() * iterations);
        let is_changed = written.iter().copied().chain(std::iter::repeat_n(true, self.frame.stack.len()));
        for (slot, (value, is_changed)) in self.frame.clone().values().zip(is_changed).enumerate() {
            if let Some(value) = value.filter(|_| is_changed) {
                inputs.push(value);
                self.frame.set(slot, self.editor.graph.new_parameter(block, self.editor.graph.kind(value)));
            }
        }
        self.editor.graph[entry].end = End::Jump(block, inputs);
        self.editor.enter(block);
        self.editor.memory.keep_final();
        if self.scopes.iter().any(|scope| scope.method.is_constructor()) {
            self.editor.memory = Memory::default();
        }
        self.scope_mut().headers[position] = Some(Header { block, frame: self.frame.clone() });
        let state = self.own_state();
        self.editor.add(Op::Poll, None, &[], Some(state));
    }

    /// The test of a branch, the outcome for which it is taken, and how many values it pops.
    fn condition(&mut self, condition: Condition) -> (Value, bool, usize) {
        let (comparison, operands) = match condition {
            Condition::Zero(comparison) => (comparison, 1),
            Condition::Ints(comparison) => (comparison, 2),
            Condition::Same => (Comparison::Eq, 2),
            Condition::NotSame => (Comparison::Ne, 2),
            Condition::Null => (Comparison::Eq, 1),
            Condition::NonNull => (Comparison::Ne, 1),
        };
        let left = self.peek(operands - 1);
        let right = if operands == 2 { self.peek(0) } else { self.editor.bits(self.editor.graph.kind(left), 0) };
        let test = match comparison {
            Comparison::Eq | Comparison::Ne => self.are_same(left, right),
            Comparison::Lt | Comparison::Ge => self.editor.test(Relation::Less, left, right),
            Comparison::Gt | Comparison::Le => self.editor.test(Relation::Less, right, left),
        };
        (test, matches!(comparison, Comparison::Eq | Comparison::Lt | Comparison::Gt), operands)
    }

    /// Whether a branch that has run that often may be taken to go only where it has gone.
    fn is_well_known(&self, counts: &[u32]) -> bool {
        !self.is_cautious()
            && counts.iter().map(|&count| u64::from(count)).sum::<u64>() >= self.options.min_samples.into()
    }

    pub(super) fn branch(&mut self, condition: Condition, target: Bci, next: Bci) -> Step {
        let (test, is_taken_if, operands) = self.condition(condition);
        let analysis = self.scope().analysis.clone();
        let counts = analysis.observed.edges(self.scope().bci).unwrap_or(&[0, 0]);
        if counts.contains(&0) && self.is_well_known(counts) && self.editor.decide(test).is_none() {
            self.guard(test, is_taken_if == (counts[0] > 0), Reason::Unreached)?;
        }
        self.replace(operands, None);
        let probability = (counts[0] as f32 + 0.5) / (counts[0] as f32 + counts[1] as f32 + 1.0);
        for (side, bci) in self.fork(test, is_taken_if, probability).into_iter().zip([target, next]) {
            if self.resume(side).is_ok() {
                self.go_to(bci);
            }
        }
        Err(Ended)
    }

    pub(super) fn switch(&mut self, cases: Vec<(i32, Bci)>, default: Bci) -> Step {
        let (key, analysis) = (self.peek(0), self.scope().analysis.clone());
        if let Some(key) = self.editor.graph.integer(key) {
            self.replace(1, None);
            let target = cases.iter().find(|case| i64::from(case.0) == key).map_or(default, |case| case.1);
            return self.end_with(|this| this.go_to(target));
        }
        let counts = analysis.observed.edges(self.scope().bci).unwrap_or_default();
        let total = counts.iter().map(|&count| count as f32).sum::<f32>() + 1.0;
        let mut shares: indexmap::IndexMap<Option<Bci>, f32> = indexmap::IndexMap::new();
        let all = || std::iter::once(default).chain(cases.iter().map(|case| case.1));
        let reached: rustc_hash::FxHashSet<Bci> = all().zip(counts).filter(|it| *it.1 > 0).map(|it| it.0).collect();
        let prunes = self.is_well_known(counts);
        let mut ways: Vec<usize> = Vec::new();
        for (position, target) in all().enumerate() {
            let share = shares.entry(Some(target).filter(|it| !prunes || reached.contains(it)));
            ways.push(share.index());
            *share.or_default() +=
                (counts.get(position).map_or(0.0, |&it| it as f32) + 1.0 / (cases.len() + 1) as f32) / total;
        }
        self.shared_state();
        self.replace(1, None);
        let edge = self.suspend();
        let successors: Vec<Edge> = shares.values().map(|&share| self.successor(&edge, share)).collect();
        let listed = || cases.iter().zip(&ways[1..]).filter(|(_, way)| **way != ways[0]);
        let keys = listed().map(|(case, _)| case.0).collect();
        self.close(&edge, &successors, |to| {
            End::Switch(key, keys, listed().map(|(_, &way)| to[way]).chain([to[0]]).collect())
        });
        for (successor, target) in successors.into_iter().zip(shares.into_keys()) {
            self.resume(successor)?;
            match target {
                Some(target) => self.go_to(target),
                None => _ = self.exit::<()>(Reason::Unreached),
            }
        }
        Err(Ended)
    }

    pub(super) fn return_(&mut self, has_result: bool) -> Step {
        let mut result = has_result.then(|| self.peek(0));
        if let Some((narrowing, value)) = phin_interpreter::result_narrowing(self.scope().method).zip(result) {
            result = Some(self.editor.unary(narrowing, value));
        }
        if !self.release_method_monitor() {
            return self.refuse(Refusal::Monitors);
        }
        if self.scopes.len() == 1 {
            self.editor.graph[self.editor.block].end = End::Return(result);
        } else {
            self.frame = Frame { stack: result.into_iter().collect(), ..Frame::default() };
            let edge = self.suspend();
            self.scope_mut().returned.push(edge);
        }
        Err(Ended)
    }

    /// Releases the monitor of a synchronized method, if the frame holds exactly the monitors that it may end with.
    pub(super) fn release_method_monitor(&mut self) -> bool {
        let is_balanced = self.frame.monitors.len() == usize::from(self.scope().method.is_synchronized());
        if is_balanced && let Some(object) = self.frame.monitors.pop() {
            self.effect(Op::Unlock, None, &[object]);
        }
        is_balanced
    }

    pub(super) fn lock(&mut self, object: Value, state: StateId) {
        self.editor.add(Op::Lock, None, &[object], Some(state));
        self.frame.monitors.push(object);
        self.state = None;
    }

    pub(super) fn enter_monitor(&mut self) -> Step {
        self.check_not_null(self.peek(0))?;
        let state = self.state_at(Position::Before, &self.frame.stack.clone());
        self.lock(self.peek(0), state);
        self.replace(1, None);
        Ok(())
    }

    pub(super) fn exit_monitor(&mut self) -> Step {
        let own = usize::from(self.scope().method.is_synchronized());
        let Some(&newest) = self.frame.monitors.get(own..).and_then(<[Value]>::last) else {
            return self.refuse(Refusal::Monitors);
        };
        let is_newest = self.editor.test(Relation::Equal, self.peek(0), newest);
        self.guard(is_newest, true, Reason::Check)?;
        self.frame.monitors.pop();
        self.effect(Op::Unlock, None, &[newest]);
        self.replace(1, None);
        Ok(())
    }

    /// Whether two values are equal. The class of an object is compared with a known one by its shape.
    fn are_same(&mut self, left: Value, right: Value) -> Value {
        for (mirror, other) in [(left, right), (right, left)] {
            if self.editor.graph[mirror].op == Op::MirrorOf
                && let Some(class) = self.mirrored(other).filter(|&class| class != self.editor.classes.mirror_class)
            {
                return self.has_class(self.editor.graph[mirror].inputs[0], class);
            }
        }
        self.editor.test(Relation::Equal, left, right)
    }

    /// Whether `object`, which is not null, is of exactly `class`, which is not that of mirrors.
    pub(super) fn has_class(&mut self, object: Value, class: phin_interpreter::Class) -> Value {
        let class = self.class_id(class);
        let (shape, wanted) =
            (self.editor.compute(Op::ShapeOf, Kind::Int, &[object]), self.editor.constant(Op::Shape(class), Kind::Int));
        self.editor.test(Relation::Equal, shape, wanted)
    }
}
