//! Which values are live where, which need a slot in the frame, and when each is put there.
//!
//! A value needs a slot if it lives across a call or a state names it. It is stored where it is defined if that is
//! cheaper than storing it at each such place, counting the size of code that seldom runs as a small cost too.

use fixedbitset::FixedBitSet;
use phin_classfile::instruction::Kind;
use phin_ir::{Block, Flow, Graph, Op, Value};
use rustc_hash::FxHashMap;

/// What a store on a path that seldom runs is taken to cost, beside one that runs on every entry.
const COLD_STORE: f32 = 0.35;
/// A call in a loop that runs on this share of its iterations keeps the loop's values out of registers.
const FREQUENT_CALL: f32 = 0.3;

pub(super) struct Plan {
    pub flow: Flow,
    /// By block: the values that are live at its start, and those among them that a node or a jump is going to read.
    pub live: Vec<FixedBitSet>,
    pub read: Vec<FixedBitSet>,
    /// For each node that can stop: the values that live on after it, each with whether it is going to be read.
    pub across: FxHashMap<Value, Vec<(Value, bool)>>,
    /// For each loop's header: the values that are worth a register throughout the loop.
    pub held_in_loop: FxHashMap<Block, FixedBitSet>,
    pub is_stored_early: FixedBitSet,
    /// By block: how often the innermost loop around it goes round, or one.
    pub turns: Vec<f32>,
    /// By value.
    pub slots: Vec<Option<u16>>,
    pub slot_count: usize,
}

impl Plan {
    pub fn of(graph: &Graph) -> Self {
        let (flow, none) = (Flow::of(graph), FixedBitSet::with_capacity(graph.nodes.len()));
        let sets = vec![none.clone(); graph.blocks.len()];
        let (across, held_in_loop, slots) = (FxHashMap::default(), FxHashMap::default(), vec![None; graph.nodes.len()]);
        let mut plan = Self {
            flow,
            live: sets.clone(),
            read: sets,
            across,
            held_in_loop,
            is_stored_early: none,
            turns: vec![1.0; graph.blocks.len()],
            slots,
            slot_count: 0,
        };
        let loops = plan.flow.loops();
        while plan.walk_back(graph, |_, _, _, _| {}) && !loops.is_empty() {}

        let (mut costs, mut across) = (vec![0.0; graph.nodes.len()], FxHashMap::default());
        let mut last_exit = None;
        plan.walk_back(graph, |block, value, live, read| {
            let (node, frequency) = (&graph[value], graph[block].frequency);
            let Some(state) =
                node.state.filter(|_| node.op.can_stop() || last_exit.replace(node.state) != Some(node.state))
            else {
                return;
            };
            let cost = if node.op.is_call() { frequency.max(COLD_STORE) } else { COLD_STORE };
            let mut stored: Vec<Value> = graph.state_inputs(state).collect();
            if node.op.can_stop() {
                let survivors = || live.ones().map(|index| Value(index as u32));
                stored.extend(survivors().filter(|&it| node.op.is_call() || graph.kind(it) == Kind::Reference));
                across.insert(value, survivors().map(|it| (it, read[it.index()])).collect());
            }
            stored.sort_unstable();
            stored.dedup();
            stored.iter().for_each(|it| costs[it.index()] += cost);
        });
        plan.across = across;

        for natural in loops.into_iter().rev() {
            natural.blocks.iter().for_each(|block| plan.turns[block.index()] = graph[natural.blocks[0]].frequency);
            let nodes = || {
                natural.blocks.iter().flat_map(|&block| graph[block].body.iter().map(move |&it| (block, &graph[it])))
            };
            let (header, mut held) = (natural.blocks[0], FixedBitSet::with_capacity(graph.nodes.len()));
            let is_frequent = |block: Block, share: f32| graph[block].frequency >= graph[header].frequency * share;
            let calls: f32 =
                nodes().filter(|(_, node)| node.op.is_call()).map(|(block, _)| graph[block].frequency).sum();
            if calls < graph[header].frequency * FREQUENT_CALL {
                let in_ends = natural.blocks.iter().flat_map(|&block| graph[block].end.inputs());
                let in_nodes = nodes().filter(|&(block, _)| is_frequent(block, 0.1)).flat_map(|(_, node)| &node.inputs);
                held.extend(in_nodes.chain(in_ends).map(|it| it.index()));
            }
            // What is not held is in its slot for the whole loop.
            plan.live[header.index()].difference(&held).for_each(|index| costs[index] += f32::MIN_POSITIVE);
            plan.held_in_loop.insert(header, held);
        }
        plan.assign_slots(graph, &costs);
        plan
    }

    /// One backward pass. `visit` sees what is live, and what is going to be read, just after each node. Returns whether
    /// any block's sets grew.
    fn walk_back(&mut self, graph: &Graph, mut visit: impl FnMut(Block, Value, &FixedBitSet, &FixedBitSet)) -> bool {
        let (mut has_grown, mut live) = (false, FixedBitSet::with_capacity(graph.nodes.len()));
        let mut read = live.clone();
        let variable = |value: Value| (!graph[value].op.is_constant()).then_some(value.index());
        for &block in self.flow.order.iter().rev() {
            live.clear();
            read.clear();
            for next in graph[block].end.successors() {
                live.union_with(&self.live[next.index()]);
                read.union_with(&self.read[next.index()]);
            }
            for index in graph[block].end.inputs().iter().copied().filter_map(variable) {
                live.insert(index);
                read.insert(index);
            }
            for &value in graph[block].body.iter().rev() {
                live.remove(value.index());
                read.remove(value.index());
                visit(block, value, &live, &read);
                if graph[value].op != Op::LeafFinished {
                    live.extend(graph.uses(value).filter_map(variable));
                    read.extend(graph[value].inputs.iter().copied().filter_map(variable));
                }
            }
            for parameter in &graph[block].parameters {
                live.remove(parameter.index());
                read.remove(parameter.index());
            }
            if live != self.live[block.index()] || read != self.read[block.index()] {
                self.live[block.index()].clone_from(&live);
                self.read[block.index()].clone_from(&read);
                has_grown = true;
            }
        }
        has_grown
    }

    /// Two values share a slot if, in the order of the blocks, one is dead for good before the other is defined.
    fn assign_slots(&mut self, graph: &Graph, costs: &[f32]) {
        let (mut ends, mut defined, mut position) = (vec![0; graph.nodes.len()], Vec::new(), 0);
        for &block in &self.flow.order {
            position += 1;
            defined.extend(graph[block].parameters.iter().map(|&value| (value, block, position)));
            for &value in &graph[block].body {
                position += 1;
                graph.uses(value).for_each(|used| ends[used.index()] = position);
                defined.push((value, block, position));
            }
            position += 1;
            graph[block].end.inputs().iter().for_each(|used| ends[used.index()] = position);
            graph[block]
                .end
                .successors()
                .iter()
                .flat_map(|next| self.live[next.index()].ones())
                .for_each(|it| ends[it] = position);
        }
        let mut busy_until: Vec<usize> = Vec::new();
        for (value, block, start) in defined.into_iter().filter(|it| costs[it.0.index()] > 0.0) {
            self.is_stored_early.set(value.index(), costs[value.index()] >= graph[block].frequency);
            let slot = busy_until.iter().position(|&end| end < start).unwrap_or(busy_until.len());
            busy_until.resize(busy_until.len().max(slot + 1), 0);
            busy_until[slot] = ends[value.index()].max(start);
            self.slots[value.index()] = Some(slot as u16);
        }
        self.slot_count = busy_until.len();
    }
}
