//! Adding nodes to a graph, with folding, value numbering and the elimination of loads and checks.
//!
//! Blocks are filled in an order in which each comes after its dominator. What was learnt or computed in a block counts
//! wherever that block dominates.

use phin_classfile::instruction::Kind;
use phin_ir::operators::{Binary, Unary};
use phin_ir::{Block, Effect, Graph, Inputs, Node, Op, Reason, Relation, StateId, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::knowledge::Fact;
use super::{Classes, Known, Memory};

/// Things that each count wherever their block dominates.
type ByBlock<T> = SmallVec<[(Block, T); 2]>;

pub(crate) struct Editor<C> {
    pub graph: Graph,
    pub classes: C,
    /// Where nodes go.
    pub block: Block,
    /// What is known of the heap at the end of that block.
    pub memory: Memory,
    /// By value: what holds of it wherever it is defined.
    pub(super) known: Vec<Known>,
    pub(super) facts: FxHashMap<Value, ByBlock<Fact>>,
    constants: FxHashMap<(Op, Kind), Value>,
    available: FxHashMap<(Op, Inputs), ByBlock<Value>>,
    /// By block: its dominator, and its depth in the tree of dominators.
    tree: Vec<(Block, usize)>,
    /// The dominators of the current block, by depth.
    path: Vec<Block>,
}

impl<C: Classes> Editor<C> {
    pub fn new(graph: Graph, classes: C) -> Self {
        let (memory, known, facts, constants, available) = Default::default();
        let (block, tree, path) = (Graph::ENTRY, vec![(Graph::ENTRY, 0)], vec![Graph::ENTRY]);
        Self { graph, classes, block, memory, known, facts, constants, available, tree, path }
    }

    /// Forgets all that depends on the place, and goes back to the entry.
    pub(super) fn restart(&mut self) {
        self.facts.clear();
        self.available.clear();
        self.memory = Memory::default();
        self.path.truncate(1);
        self.block = Graph::ENTRY;
    }

    /// Gives `block` its place under its dominator.
    pub fn place(&mut self, block: Block, dominator: Block) {
        self.tree.resize(self.tree.len().max(block.index() + 1), (Graph::ENTRY, 0));
        self.tree[block.index()] = (dominator, self.tree[dominator.index()].1 + 1);
    }

    /// A new block that `dominator` dominates.
    pub fn new_block(&mut self, dominator: Block, frequency: f32) -> Block {
        let block = self.graph.new_block(frequency);
        self.place(block, dominator);
        block
    }

    /// Goes on at the end of a block that has its place.
    pub fn enter(&mut self, block: Block) {
        self.block = block;
        self.path.resize(self.tree[block.index()].1 + 1, Graph::ENTRY);
        let mut ancestor = block;
        while std::mem::replace(&mut self.path[self.tree[ancestor.index()].1], ancestor) != ancestor {
            ancestor = self.tree[ancestor.index()].0;
        }
    }

    /// Whether `block` dominates the current one.
    #[inline]
    pub fn is_dominator(&self, block: Block) -> bool {
        self.path.get(self.tree[block.index()].1) == Some(&block)
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let deeper = if self.tree[a.index()].1 > self.tree[b.index()].1 { &mut a } else { &mut b };
            *deeper = self.tree[deeper.index()].0;
        }
        a
    }

    pub fn frequency(&self) -> f32 {
        self.graph[self.block].frequency
    }

    pub fn constant(&mut self, op: Op, kind: Kind) -> Value {
        let graph = &mut self.graph;
        let new = || graph.new_node(Node { op, kind: Some(kind), inputs: Inputs::new(), state: None });
        *self.constants.entry((op, kind)).or_insert_with(new)
    }

    /// The constant of `kind` with the bits that a value of that kind has of `bits`.
    pub fn bits(&mut self, kind: Kind, bits: u64) -> Value {
        self.constant(Op::Constant(if kind.slots() == 2 { bits } else { (bits as u32).into() }), kind)
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.bits(Kind::Int, value as u64)
    }

    pub fn unary(&mut self, operator: Unary, input: Value) -> Value {
        self.compute(Op::Unary(operator), operator.kinds().1, &[input])
    }

    pub fn binary(&mut self, operator: Binary, left: Value, right: Value) -> Value {
        self.compute(Op::Binary(operator), operator.kinds()[2], &[left, right])
    }

    pub fn test(&mut self, relation: Relation, left: Value, right: Value) -> Value {
        self.compute(Op::Test(relation), Kind::Int, &[left, right])
    }

    /// One if `value` is zero or null, and otherwise zero.
    pub fn is_zero(&mut self, value: Value) -> Value {
        let zero = self.bits(self.graph.kind(value), 0);
        self.test(Relation::Equal, value, zero)
    }

    /// The result of an operation that has no state.
    pub fn compute(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        self.add(op, Some(kind), inputs, None)
    }

    pub fn add(&mut self, op: Op, kind: Option<Kind>, inputs: &[Value], state: Option<StateId>) -> Value {
        self.insert(Node { op, kind, inputs: Inputs::from_slice(inputs), state }, None)
    }

    /// Exits unless `condition` is as expected, and learns that it is.
    pub fn guard(&mut self, condition: Value, expected: bool, reason: Reason, state: StateId) {
        let (condition, is_negated) = self.strip(condition);
        let expected = expected != is_negated;
        if self.decide(condition) != Some(expected) {
            self.add(Op::Guard(expected, reason), None, &[condition], Some(state));
            self.learn(condition, expected);
        }
    }

    /// The value of `node`, which is put at the end of the block unless that can be had otherwise. `own` is the number
    /// that the node has already, if any.
    pub(super) fn insert(&mut self, mut node: Node, own: Option<Value>) -> Value {
        if let Some(value) = self.fold(&mut node) {
            return value;
        }
        let key = matches!(node.op.effect(), Effect::Pure | Effect::Checked).then(|| (node.op, node.inputs.clone()));
        let earlier = key.as_ref().and_then(|key| self.available.get(key)).into_iter().flatten();
        if let Some(&(_, value)) = earlier.rev().find(|(block, _)| self.is_dominator(*block)) {
            return self.decided(value);
        }
        if let Some(value) = self.memory.loaded(&node) {
            return value;
        }
        let value = match own {
            Some(own) => {
                self.graph[own] = node;
                own
            }
            None => self.graph.new_node(node),
        };
        self.graph[self.block].body.push(value);
        if let Some(key) = key {
            self.available.entry(key).or_default().push((self.block, value));
        }
        self.derive(value);
        let is_kept_whole = |stored: phin_ir::Stored, value| stored.narrowing().is_none_or(|it| self.fits(value, it));
        let is_exact = matches!(self.graph[value].op, Op::Store(access) if is_kept_whole(access.stored, self.graph[value].inputs[access.place_inputs()]));
        self.memory.update(&self.graph, value, is_exact);
        value
    }

    /// A test whose outcome is known here, as a constant. Any other value is left as it is.
    fn decided(&mut self, value: Value) -> Value {
        let is_test = matches!(self.graph[value].op, Op::Test(_) | Op::IsInstance(_) | Op::CanHold);
        is_test.then(|| self.decide(value)).flatten().map_or(value, |outcome| self.int(outcome.into()))
    }
}
