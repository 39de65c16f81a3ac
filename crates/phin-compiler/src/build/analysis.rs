//! What is found out about a method's bytecode before it is read into a graph: an order for its blocks, its loops, the
//! live local variables, and how often each loop goes round.

use phin_classfile::instruction::{Kind, StackOp};
use phin_classfile::{Bci, Code, Decoded, ExceptionHandler, Instruction};
use phin_interpreter::{Method, Observed, argument_kinds, bytecode};
use phin_ir::outline::Outline;
use smallvec::SmallVec;

/// What a loop is taken to go round if it has never been entered, and the most that it is taken to.
const USUAL_ITERATIONS: f32 = 8.0;
const MAX_ITERATIONS: f32 = 1000.0;

/// For each register, a bit for each [`Kind`] as which it may be read before it is next written.
pub(super) type Live = SmallVec<[u8; 32]>;

#[derive(Default)]
pub(super) struct BlockInfo {
    /// Its place in [`Analysis::order`].
    pub position: usize,
    pub live: Live,
    /// Under a debugger, the registers that have a value at its start.
    pub assigned: Option<Live>,
    /// For a loop's header, which registers the loop writes.
    pub written_in_loop: Option<Vec<bool>>,
    /// For a loop's header, how often it runs each time that the loop is entered.
    pub iterations: f32,
    /// The default or the taken branch first.
    pub successors: SmallVec<[usize; 2]>,
    pub handlers: SmallVec<[usize; 2]>,
}

pub(super) struct Analysis {
    pub code: &'static Code<'static>,
    pub outline: Outline,
    pub observed: Observed,
    /// As in the outline.
    pub blocks: Vec<BlockInfo>,
    /// The reachable blocks in reverse postorder.
    pub order: Vec<usize>,
}

impl Analysis {
    /// `None` if the method has no bytecode, or has subroutines or a debugger's marks.
    pub fn of(method: Method, observed: Observed, is_debuggable: bool) -> Option<Self> {
        let code = bytecode(method)?;
        let outline = Outline::of(Some(code), &argument_kinds(method));
        if outline.has_subroutines || method.attachment().is_marked() {
            return None;
        }
        let mut analysis = Self { code, outline, observed, blocks: Vec::new(), order: Vec::new() };
        analysis.blocks = (0..analysis.outline.blocks.len()).map(|block| analysis.edges_of(block)).collect();
        analysis.find_order();
        if is_debuggable {
            analysis.find_assigned_locals(method);
        }
        analysis.find_live_locals();
        analysis.find_loops();
        Some(analysis)
    }

    /// The instructions of a block that can run.
    pub fn instructions(&self, block: usize) -> &[Decoded<'static>] {
        let all = self.outline.instructions_of(block);
        &all[..all.iter().position(|it| !it.instruction.falls_through()).map_or(all.len(), |last| last + 1)]
    }

    pub fn handlers_at(&self, bci: Bci) -> impl Iterator<Item = ExceptionHandler> + use<> {
        self.code.handlers.iter().filter(move |handler| handler.covers(bci))
    }

    /// Whether the exception handler at `bci` drops its exception unseen.
    pub fn ignores_exception(&self, bci: Bci) -> bool {
        let block = self.outline.block_at(bci);
        match self.instructions(block).first().map(|first| first.instruction) {
            Some(Instruction::Stack(StackOp::Pop)) => true,
            Some(Instruction::Store(_, local)) => {
                self.live_before(block, 1)[usize::from(self.outline.register(local))] == 0
            }
            _ => false,
        }
    }

    fn edges_of(&self, block: usize) -> BlockInfo {
        let Some(last) = self.instructions(block).last() else { return BlockInfo::default() };
        let targets = last.instruction.targets().chain(last.instruction.falls_through().then_some(last.next));
        let within = |&target: &usize| target < self.outline.blocks.len();
        BlockInfo {
            successors: targets.map(|bci| self.outline.block_at(bci)).filter(within).collect(),
            handlers: self.handlers_at(last.bci).map(|handler| self.outline.block_at(handler.handler)).collect(),
            live: smallvec::smallvec![0; self.outline.local_count.into()],
            ..BlockInfo::default()
        }
    }

    fn find_order(&mut self) {
        let (mut is_visited, mut pending) = (vec![false; self.blocks.len()], vec![(0, false)]);
        while let Some((block, is_finished)) = pending.pop() {
            if is_finished {
                self.order.push(block);
            } else if !std::mem::replace(&mut is_visited[block], true) {
                pending.push((block, true));
                let BlockInfo { successors, handlers, .. } = &self.blocks[block];
                pending.extend(successors.iter().rev().chain(handlers).map(|&next| (next, false)));
            }
        }
        self.order.reverse();
        self.order.iter().enumerate().for_each(|(position, &block)| self.blocks[block].position = position);
    }

    /// What is live before the instruction at `position` in `block`, which may be its end.
    pub fn live_before(&self, block: usize, position: usize) -> Live {
        let info = &self.blocks[block];
        let add = |live: &mut Live, others: &[usize]| {
            for &other in others {
                live.iter_mut().zip(&self.blocks[other].live).for_each(|(mine, theirs)| *mine |= theirs);
            }
        };
        let mut live: Live = smallvec::smallvec![0; self.outline.local_count.into()];
        add(&mut live, &info.successors);
        for decoded in self.instructions(block)[position..].iter().rev() {
            let register = |local| usize::from(self.outline.register(local));
            match decoded.instruction {
                Instruction::Store(_, local) => live[register(local)] = 0,
                Instruction::Load(kind, local) => live[register(local)] |= 1 << kind as u8,
                Instruction::Increment(local, _) => live[register(local)] |= 1 << Kind::Int as u8,
                _ => {}
            }
        }
        add(&mut live, &info.handlers);
        if let Some(assigned) = self.assigned_before(block, position) {
            live.iter_mut().zip(assigned).for_each(|(mine, kinds)| *mine |= kinds);
        }
        live
    }

    fn find_live_locals(&mut self) {
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for position in (0..self.order.len()).rev() {
                let (block, live) = (self.order[position], self.live_before(self.order[position], 0));
                has_grown |= std::mem::replace(&mut self.blocks[block].live, live) != self.blocks[block].live;
            }
        }
    }

    fn goes_back(&self, from: usize, to: usize) -> bool {
        self.blocks[to].position <= self.blocks[from].position
    }

    fn find_loops(&mut self) {
        let edges =
            || self.order.iter().flat_map(|&from| self.blocks[from].successors.iter().map(move |&to| (from, to)));
        let back_edges: Vec<(usize, usize)> = edges().filter(|&(from, to)| self.goes_back(from, to)).collect();
        if back_edges.is_empty() {
            return;
        }
        let mut predecessors = vec![SmallVec::<[usize; 4]>::new(); self.blocks.len()];
        for &from in &self.order {
            let BlockInfo { successors, handlers, .. } = &self.blocks[from];
            successors.iter().chain(handlers).for_each(|&to| predecessors[to].push(from));
        }
        for (latch, header) in back_edges {
            let registers = self.outline.local_count.into();
            let mut written = self.blocks[header].written_in_loop.take().unwrap_or_else(|| vec![false; registers]);
            let (mut is_visited, mut pending) = (vec![false; self.blocks.len()], vec![latch, header]);
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut is_visited[block], true) {
                    continue;
                }
                for decoded in self.instructions(block) {
                    if let Instruction::Store(_, local) | Instruction::Increment(local, _) = decoded.instruction {
                        written[usize::from(self.outline.register(local))] = true;
                    }
                }
                pending.extend(predecessors[block].iter().filter(|_| block != header));
            }
            self.blocks[header].written_in_loop = Some(written);
        }
        self.count_iterations();
    }

    /// Every branch has counts, and they pass on along jumps. The second pass has those of the edges that go back.
    fn count_iterations(&mut self) {
        let mut backward = vec![0.0; self.blocks.len()];
        for _ in 0..2 {
            let mut forward = vec![0.0; self.blocks.len()];
            let earlier = std::mem::replace(&mut backward, forward.clone());
            forward[0] = self.observed.summary.calls as f32;
            for &block in &self.order {
                let (entries, total) = (forward[block], forward[block] + earlier[block]);
                let counts = self.instructions(block).last().and_then(|last| self.observed.edges(last.bci));
                for (edge, &to) in self.blocks[block].successors.iter().enumerate() {
                    let count = counts.and_then(|counts| counts.get(edge)).map_or(total, |&count| count as f32);
                    *if self.goes_back(block, to) { &mut backward[to] } else { &mut forward[to] } += count;
                }
                let iterations = if total == 0.0 { USUAL_ITERATIONS } else { total / entries.max(1.0) };
                self.blocks[block].iterations = iterations.clamp(1.0, MAX_ITERATIONS);
            }
        }
    }
}
