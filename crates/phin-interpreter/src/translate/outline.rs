//! The first look at a method's bytecode: where its blocks start, and which local variables it uses.

use phin_classfile::instruction::Kind;
use phin_classfile::{Bci, Code, Instruction, Local};

/// A run of bytecode that is entered only at its start.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub start: Bci,
    /// How many edges of the bytecode lead here.
    pub predecessors: u32,
    /// A jump from this block or a later one leads here.
    pub is_loop_header: bool,
    /// Blocks are translated in bytecode order, so only a backward edge around this one can reach it late.
    pub is_in_loop: bool,
}

/// What one local variable index is used for.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// Numbered from the method's first register.
    register: Option<u16>,
    is_written: bool,
}

pub(super) struct Outline {
    /// In bytecode order.
    pub blocks: Vec<Block>,
    locals: Vec<Usage>,
    /// The registers that local variables need: the parameters first, one each.
    pub local_count: u16,
    pub has_monitors: bool,
    pub has_subroutines: bool,
}

impl Outline {
    /// The code has passed verification, or is trusted to be able to.
    pub fn of(code: Option<&Code<'_>>, parameters: &[Kind]) -> Self {
        let mut outline = Self {
            blocks: Vec::new(),
            locals: Vec::with_capacity(16),
            local_count: 0,
            has_monitors: false,
            has_subroutines: false,
        };
        let mut index = 0;
        for kind in parameters {
            outline.note_local(Local(index));
            index += kind.slots() as u16;
        }
        let Some(code) = code else { return outline };
        let mut edges = Edges::default();
        let mut falls_through = true;
        // Bit `n` of a word: the instruction at that index is reached from the one before it.
        let mut fallen_into = vec![0_u64; code.bytes.len() / 64 + 1];
        edges.starts.push(Bci(0));
        for decoded in code.instructions().map_while(Result::ok) {
            let at = usize::from(decoded.bci);
            fallen_into[at / 64] |= u64::from(falls_through) << (at % 64);
            falls_through = decoded.instruction.falls_through();
            match decoded.instruction {
                Instruction::Load(_, local) | Instruction::Ret(local) => _ = outline.note_local(local),
                Instruction::Store(_, local) | Instruction::Increment(local, _) => {
                    outline.note_local(local).is_written = true;
                }
                Instruction::MonitorEnter | Instruction::MonitorExit => outline.has_monitors = true,
                Instruction::If(_, target) | Instruction::Goto(target) | Instruction::Jsr(target) => {
                    outline.has_subroutines |= matches!(decoded.instruction, Instruction::Jsr(_));
                    edges.add(decoded.bci, target);
                    edges.starts.push(decoded.next);
                }
                Instruction::TableSwitch(_) | Instruction::LookupSwitch(_) => {
                    decoded.instruction.targets().for_each(|target| edges.add(decoded.bci, target));
                }
                _ => {}
            }
        }
        for handler in code.handlers {
            edges.starts.extend([handler.start, handler.end, handler.handler]);
            edges.targets.push(handler.handler);
            edges.spans.push((handler.handler, handler.end));
        }
        outline.blocks = edges.into_blocks(|at| fallen_into[at / 64] >> (at % 64) & 1 == 1);
        outline
    }

    fn note_local(&mut self, local: Local) -> &mut Usage {
        let index = usize::from(local);
        if index >= self.locals.len() {
            self.locals.resize(index + 1, Usage::default());
        }
        let usage = &mut self.locals[index];
        if usage.register.is_none() {
            usage.register = Some(self.local_count);
            self.local_count += 1;
        }
        usage
    }

    /// The register of `local`, numbered from the method's first.
    pub fn register(&self, local: Local) -> u16 {
        self.locals[usize::from(local)].register.expect("the outline has seen every local")
    }

    pub fn is_written(&self, local: Local) -> bool {
        self.locals[usize::from(local)].is_written
    }

    /// The position in `blocks` of the block that starts at `bci`.
    pub fn block_at(&self, bci: Bci) -> usize {
        self.blocks.partition_point(|block| block.start < bci)
    }
}

#[derive(Default)]
struct Edges {
    starts: Vec<Bci>,
    /// Once for each edge.
    targets: Vec<Bci>,
    loop_headers: Vec<Bci>,
    /// The first and last index that an edge passes backward over; empty for a forward edge.
    spans: Vec<(Bci, Bci)>,
}

impl Edges {
    fn add(&mut self, from: Bci, to: Bci) {
        self.starts.push(to);
        self.targets.push(to);
        if to <= from {
            self.loop_headers.push(to);
            self.spans.push((to, from));
        }
    }

    fn into_blocks(mut self, is_fallen_into: impl Fn(usize) -> bool) -> Vec<Block> {
        self.starts.sort_unstable();
        self.starts.dedup();
        self.spans.sort_unstable();
        let mut spans = self.spans.into_iter().peekable();
        let mut spanned_to = None;
        let block = |&start: &Bci| {
            while let Some((_, last)) = spans.next_if(|&(first, _)| first <= start) {
                spanned_to = spanned_to.max(Some(last));
            }
            let predecessors = is_fallen_into(start.into()).into();
            Block { start, predecessors, is_loop_header: false, is_in_loop: spanned_to >= Some(start) }
        };
        let mut blocks: Vec<Block> = self.starts.iter().map(block).collect();
        let position = |bci: Bci| self.starts.partition_point(|&start| start < bci);
        self.targets.into_iter().for_each(|target| blocks[position(target)].predecessors += 1);
        self.loop_headers.into_iter().for_each(|header| blocks[position(header)].is_loop_header = true);
        blocks
    }
}
