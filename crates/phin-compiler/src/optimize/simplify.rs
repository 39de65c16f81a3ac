//! Putting a whole graph through the editor again. Other passes leave new chances, and the loops are now known.

use phin_ir::operators::Binary;
use phin_ir::{Block, End, Flow, Graph, Op, Relation, Value};

use super::{Classes, Editor, Known, Memory};

struct Pass<'e, C> {
    editor: &'e mut Editor<C>,
    flow: Flow,
    /// By value: the one that stands for it.
    replacements: Vec<Value>,
    /// By block: what is known of the heap at its end, if it has been reached.
    memories: Vec<Option<Memory>>,
}

pub(super) fn simplify<C: Classes>(editor: &mut Editor<C>) {
    let (flow, graph) = (Flow::of(&editor.graph), &editor.graph);
    let (replacements, memories) = ((0..graph.nodes.len() as u32).map(Value).collect(), vec![None; graph.blocks.len()]);
    let loops = flow.loops();
    editor.restart();
    let mut pass = Pass { editor, flow, replacements, memories };
    for position in 0..pass.flow.order.len() {
        let block = pass.flow.order[position];
        let body = loops.iter().find(|it| it.blocks[0] == block).map(|it| &it.blocks[..]);
        if block == Graph::ENTRY || pass.enter(block, body) {
            pass.rewrite(block);
        }
    }
    let replacements = pass.replacements;
    editor.graph.replace_uses(|value| replacements.get(value.index()).copied().unwrap_or(value));
}

impl<C: Classes> Pass<'_, C> {
    fn resolve(&self, value: Value) -> Value {
        self.replacements.get(value.index()).copied().unwrap_or(value)
    }

    /// Returns whether the block can still be reached. `loop_body` is that of the loop that it starts.
    fn enter(&mut self, block: Block, loop_body: Option<&[Block]>) -> bool {
        let graph = &self.editor.graph;
        let leads_here =
            |from: &Block| self.memories[from.index()].is_some() && graph[*from].end.successors().contains(&block);
        let entries: Vec<Block> = self.flow.entries_and_latches(block).0.iter().copied().filter(leads_here).collect();
        let mut memories = entries.iter().filter_map(|from| self.memories[from.index()].as_ref());
        let Some(mut memory) = memories.next().cloned() else { return false };
        memories.for_each(|other| memory.meet(other));
        for &value in loop_body.into_iter().flatten().flat_map(|&inner| &graph[inner].body) {
            memory.forget_written(graph, &graph[value], false);
        }
        let dominator = entries.iter().copied().reduce(|a, b| self.editor.common_dominator(a, b));
        self.editor.place(block, dominator.unwrap_or(Graph::ENTRY));
        self.editor.enter(block);
        self.editor.memory = memory;

        let graph = &self.editor.graph;
        match (&entries[..], loop_body, &graph[entries[0]].end) {
            (&[_], None, &End::Branch(condition, [taken, _])) => self.editor.learn(condition, block == taken),
            (&[entry], Some(_), _) => self.bound_counters(block, entry),
            (_, None, End::Jump(_, first)) => {
                for (position, (&parameter, &value)) in graph[block].parameters.iter().zip(first).enumerate() {
                    if entries.iter().all(|&from| graph[from].end.inputs()[position] == value) {
                        self.replacements[parameter.index()] = value;
                    }
                }
            }
            _ => {}
        }
        true
    }

    /// A parameter that goes up by one while it is less than something never wraps, so it stays above its first value.
    fn bound_counters(&mut self, header: Block, entry: Block) {
        let graph = &self.editor.graph;
        let (End::Branch(test, [stays, _]), latches) = (&graph[header].end, self.flow.entries_and_latches(header).1)
        else {
            return;
        };
        let counter = graph[*test].inputs.first().filter(|_| graph[*test].op == Op::Test(Relation::Less));
        let Some(position) = graph[header].parameters.iter().position(|it| Some(it) == counter) else { return };
        let counter = graph[header].parameters[position];
        let counts_up = |&latch: &Block| {
            let next = &graph[graph[latch].end.inputs()[position]];
            let is_increment = next.op == Op::Binary(Binary::AddInt) && graph.integer(next.inputs[1]) == Some(1);
            is_increment && next.inputs[0] == counter && self.flow.dominates(*stays, latch)
        };
        if latches.iter().all(counts_up) {
            let first = self.editor.known(graph[entry].end.inputs()[position]);
            self.editor.assert(counter, Known::between(first.least.into(), i32::MAX.into()));
        }
    }

    fn rewrite(&mut self, block: Block) {
        for value in std::mem::take(&mut self.editor.graph[block].body) {
            let mut node = self.editor.graph[value].clone();
            node.inputs.iter_mut().for_each(|input| *input = self.resolve(*input));
            match (node.op, node.state) {
                (Op::Guard(expected, reason), Some(state)) => {
                    self.editor.guard(node.inputs[0], expected, reason, state)
                }
                _ => self.replacements[value.index()] = self.editor.insert(node, Some(value)),
            }
        }
        let mut end = std::mem::take(&mut self.editor.graph[block].end);
        end.inputs_mut().iter_mut().for_each(|input| *input = self.resolve(*input));
        self.editor.graph[block].end = match end {
            End::Branch(condition, [taken, other]) => {
                match (self.editor.decide(condition), self.editor.strip(condition)) {
                    (Some(outcome), _) => End::Jump(if outcome { taken } else { other }, Default::default()),
                    (None, (test, true)) => End::Branch(test, [other, taken]),
                    (None, (test, false)) => End::Branch(test, [taken, other]),
                }
            }
            End::Switch(key, keys, targets) => match self.editor.graph.integer(key) {
                Some(key) => {
                    End::Jump(targets[keys.binary_search(&(key as i32)).unwrap_or(keys.len())], Default::default())
                }
                None => End::Switch(key, keys, targets),
            },
            other => other,
        };
        self.memories[block.index()] = Some(std::mem::take(&mut self.editor.memory));
    }
}
