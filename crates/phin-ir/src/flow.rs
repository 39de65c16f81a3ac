//! The shape of a graph's control flow: an order of its blocks, their dominators, and its loops.
//!
//! A graph is reducible, so an edge that goes backward in the order goes to a block that dominates its source.

use smallvec::SmallVec;

use crate::{Block, Graph};

const UNREACHED: u32 = u32::MAX;

/// A natural loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// Its blocks in order, those of inner loops too. The first is its header.
    pub blocks: Vec<Block>,
    /// Whether no other loop is inside it.
    pub is_innermost: bool,
}

/// The control flow of a graph as it was when this was computed.
pub struct Flow {
    /// The reachable blocks in reverse postorder. The likeliest successor follows its block where it can.
    pub order: Vec<Block>,
    positions: Vec<u32>,
    predecessors: Vec<SmallVec<[Block; 4]>>,
    dominators: Vec<Block>,
}

impl Flow {
    /// Analyses `graph`.
    pub fn of(graph: &Graph) -> Self {
        let count = graph.blocks.len();
        let mut flow = Self {
            order: reverse_postorder(graph),
            positions: vec![UNREACHED; count],
            predecessors: vec![SmallVec::new(); count],
            dominators: vec![Graph::ENTRY; count],
        };
        for position in 0..flow.order.len() {
            let block = flow.order[position];
            flow.positions[block.index()] = position as u32;
            // The predecessors so far are those by forward edges, which alone decide the dominator.
            let common = flow.predecessors(block).iter().copied().reduce(|a, b| flow.common_dominator(a, b));
            flow.dominators[block.index()] = common.unwrap_or(block);
            for next in graph[block].end.successors() {
                let predecessors = &mut flow.predecessors[next.index()];
                predecessors.extend((predecessors.last() != Some(&block)).then_some(block));
            }
        }
        flow
    }

    /// The place of a block in [`order`](Self::order).
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.positions[block.index()] as usize
    }

    /// The reachable blocks that lead to `block`, in order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    /// The predecessors that come before `block`, and those that close a loop at it.
    pub fn entries_and_latches(&self, block: Block) -> (&[Block], &[Block]) {
        let all = self.predecessors(block);
        all.split_at(all.partition_point(|&from| self.position(from) < self.position(block)))
    }

    /// The nearest other block that every path to `block` passes. The entry is its own.
    #[inline]
    pub fn dominator(&self, block: Block) -> Block {
        self.dominators[block.index()]
    }

    /// Whether every path to `block` passes `dominator`, or ends there.
    pub fn dominates(&self, dominator: Block, mut block: Block) -> bool {
        while self.position(block) > self.position(dominator) {
            block = self.dominator(block);
        }
        block == dominator
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            if self.position(a) > self.position(b) { a = self.dominator(a) } else { b = self.dominator(b) }
        }
        a
    }

    /// The loops, each before any that contains it.
    pub fn loops(&self) -> Vec<Loop> {
        let is_header = |block: Block| !self.entries_and_latches(block).1.is_empty();
        let mut last_header = vec![None; self.positions.len()];
        let natural_loop = |&header: &Block| {
            let (mut blocks, mut pending) = (vec![header], self.entries_and_latches(header).1.to_vec());
            last_header[header.index()] = Some(header);
            while let Some(block) = pending.pop() {
                if last_header[block.index()].replace(header) != Some(header) {
                    blocks.push(block);
                    pending.extend(self.predecessors(block));
                }
            }
            blocks.sort_unstable_by_key(|&block| self.position(block));
            Loop { is_innermost: !blocks[1..].iter().any(|&block| is_header(block)), blocks }
        };
        self.order.iter().rev().filter(|&&block| is_header(block)).map(natural_loop).collect()
    }
}

fn reverse_postorder(graph: &Graph) -> Vec<Block> {
    let mut order = Vec::with_capacity(graph.blocks.len());
    let mut is_visited = vec![false; graph.blocks.len()];
    let mut pending = vec![(Graph::ENTRY, false)];
    while let Some((block, is_finished)) = pending.pop() {
        if is_finished {
            order.push(block);
        } else if !std::mem::replace(&mut is_visited[block.index()], true) {
            pending.push((block, true));
            // The successor that is visited last comes first in the order.
            let first = pending.len();
            pending.extend(graph[block].end.successors().iter().map(|&next| (next, false)));
            pending[first..].sort_by(|a, b| graph[b.0].frequency.total_cmp(&graph[a.0].frequency));
        }
    }
    order.reverse();
    order
}
