//! The first look at a method's bytecode: where its blocks start, and which local variables it uses.

use phin_classfile::instruction::Kind;
use phin_classfile::{Bci, Code, Decoded, Instruction, Local};
use smallvec::SmallVec;

/// A list that most methods need no allocation for.
type Few<T> = SmallVec<[T; 16]>;

/// A run of bytecode that is entered only at its start.
#[derive(Clone, Copy)]
pub struct Block {
    /// The index of its first instruction.
    pub start: Bci,
    /// The position of its first instruction in [`Outline::instructions`].
    pub first: u32,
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

/// The shape of one method's bytecode.
pub struct Outline {
    /// In bytecode order.
    pub blocks: Few<Block>,
    /// Decoded once, in order.
    pub instructions: Vec<Decoded<'static>>,
    locals: Few<Usage>,
    /// The registers that local variables need: the parameters first, one each.
    pub local_count: u16,
    /// It has `monitorenter` or `monitorexit`.
    pub has_monitors: bool,
    /// It has `jsr`.
    pub has_subroutines: bool,
}

impl Outline {
    /// The code has passed verification, or is trusted to be able to.
    pub fn of(code: Option<&Code<'static>>, parameters: &[Kind]) -> Self {
        let mut outline = Self {
            blocks: Few::new(),
            instructions: Vec::new(),
            locals: Few::new(),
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
        edges.starts.push(Bci(0));
        let mut instructions = Vec::with_capacity(code.bytes.len() / 2 + 1);
        for decoded in code.instructions().map_while(Result::ok) {
            instructions.push(decoded);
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
        outline.blocks = edges.into_blocks(&instructions);
        outline.instructions = instructions;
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
        self.register_if_any(local).expect("the outline has seen every local")
    }

    /// As [`register`](Self::register), for an index that the method may not use.
    pub fn register_if_any(&self, local: Local) -> Option<u16> {
        self.locals.get(usize::from(local))?.register
    }

    /// Whether any instruction stores to `local`.
    pub fn is_written(&self, local: Local) -> bool {
        self.locals[usize::from(local)].is_written
    }

    /// The instructions of a block. A return or a throw may end it before the last of them.
    pub fn instructions_of(&self, block: usize) -> &[Decoded<'static>] {
        let end = self.blocks.get(block + 1).map_or(self.instructions.len(), |next| next.first as usize);
        &self.instructions[self.blocks[block].first as usize..end]
    }

    /// The first instruction of the block that starts at `bci`.
    pub fn first_at(&self, bci: Bci) -> Decoded<'static> {
        self.instructions[self.blocks[self.block_at(bci)].first as usize]
    }

    /// The position in `blocks` of the block that starts at `bci`.
    pub fn block_at(&self, bci: Bci) -> usize {
        self.blocks.partition_point(|block| block.start < bci)
    }
}

#[derive(Default)]
struct Edges {
    starts: Few<Bci>,
    /// Once for each edge.
    targets: Few<Bci>,
    loop_headers: Few<Bci>,
    /// The first and last index that an edge passes backward over; empty for a forward edge.
    spans: Few<(Bci, Bci)>,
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

    fn into_blocks(mut self, instructions: &[Decoded<'_>]) -> Few<Block> {
        self.starts.sort_unstable();
        self.starts.dedup();
        self.spans.sort_unstable();
        let mut spans = self.spans.into_iter().peekable();
        let (mut spanned_to, mut first) = (None, 0);
        let block = |&start: &Bci| {
            while let Some((_, last)) = spans.next_if(|&(first, _)| first <= start) {
                spanned_to = spanned_to.max(Some(last));
            }
            first += instructions[first..].iter().take_while(|decoded| decoded.bci < start).count();
            let predecessors = (first == 0 || instructions[first - 1].instruction.falls_through()).into();
            let is_in_loop = spanned_to >= Some(start);
            Block { start, first: first as u32, predecessors, is_loop_header: false, is_in_loop }
        };
        let mut blocks: Few<Block> = self.starts.iter().map(block).collect();
        let position = |bci: Bci| self.starts.partition_point(|&start| start < bci);
        self.targets.into_iter().for_each(|target| blocks[position(target)].predecessors += 1);
        self.loop_headers.into_iter().for_each(|header| blocks[position(header)].is_loop_header = true);
        blocks
    }
}
