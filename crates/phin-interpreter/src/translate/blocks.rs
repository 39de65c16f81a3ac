//! Control flow: the order in which blocks are translated, the state that an edge carries, and exception handlers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use phin_classfile::instruction::{Condition, Kind, Relation};
use phin_classfile::{Bci, Code, Decoded, ExceptionHandler, Instruction};
use phin_ir::operators::Test;
use phin_ir::outline::Block;
use smallvec::SmallVec;

use super::addresses::ReturnAddresses;
use super::stack::{Holding, Note};
use super::{Walk, var};
use crate::ir::{Body, Catch, Inst, Label, Op, Reg, Switch, Var};

/// Whether the next instruction of a block can run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Continues,
    Ends,
}

#[derive(Default)]
enum State {
    #[default]
    Unreached,
    /// Every entry of the stack is in its own temporary.
    Reached {
        stack: Vec<Option<Note>>,
        return_addresses: ReturnAddresses,
        edges: u32,
    },
    Translated,
}

pub(super) struct Blocks {
    first_label: Label,
    states: Vec<State>,
    /// The reached blocks, earliest first.
    pending: BinaryHeap<Reverse<usize>>,
}

impl Blocks {
    pub fn new(body: &mut Body, count: usize) -> Self {
        let first_label = Label(body.labels as u32);
        body.labels += count;
        Self { first_label, states: (0..count).map(|_| State::Unreached).collect(), pending: BinaryHeap::new() }
    }

    fn label(&self, block: usize) -> Label {
        Label(self.first_label.0 + block as u32)
    }
}

impl Walk {
    /// Translates the blocks that can be reached. Others may never have been verified.
    pub(super) fn translate_blocks(&mut self, code: &Code<'static>) {
        let mut unreached: Vec<ExceptionHandler> = code.handlers.iter().collect();
        let mut reached = Vec::new();
        self.jump(Bci(0));
        while let Some(Reverse(block)) = self.blocks.pending.pop() {
            let Block { start, first, .. } = self.outline.blocks[block];
            let end = self.outline.blocks.get(block + 1).map(|next| next.start);
            self.begin_block(block);
            for handler in unreached.extract_if(.., |handler| handler.covers(start)) {
                reached.push(self.reach_handler(handler));
            }
            for position in first as usize.. {
                let decoded = self.outline.instructions[position];
                if self.instruction(decoded) == Flow::Ends {
                    break;
                }
                if Some(decoded.next) == end {
                    self.jump(decoded.next);
                    break;
                }
            }
        }
        self.finish_subroutines();
        self.emit_landings(reached);
    }

    fn begin_block(&mut self, block: usize) {
        let State::Reached { stack, return_addresses, edges } =
            std::mem::replace(&mut self.blocks.states[block], State::Translated)
        else {
            unreachable!("only reached blocks are pending")
        };
        let outline = self.outline.blocks[block];
        let label = self.blocks.label(block);
        (self.stack, self.return_addresses, self.reach) = (stack, return_addresses, 0);
        self.bci = outline.start.0 as u16;
        let may_gain_edges = outline.is_loop_header
            || self.outline.has_subroutines
            || (outline.is_in_loop && edges < outline.predecessors);
        if !self.remove_jump_to(label) || edges > 1 || may_gain_edges {
            self.emit(Op::Label(label), None, []);
        }
        if outline.is_loop_header {
            self.emit(Op::CountLoop, None, []);
        }
    }

    /// Drops the last instruction if it is a jump to `label`, which comes next.
    fn remove_jump_to(&mut self, label: Label) -> bool {
        self.body.insts.pop_if(|last| matches!(last.op, Op::Jump(target) if target == label)).is_some()
    }

    /// Records an edge to the block at `target`. The stack must have been settled.
    pub(super) fn edge_to(&mut self, target: Bci) -> Label {
        let block = self.outline.block_at(target);
        match &mut self.blocks.states[block] {
            state @ State::Unreached => {
                *state = State::Reached {
                    stack: self.stack.clone(),
                    return_addresses: self.return_addresses.clone(),
                    edges: 1,
                };
                self.blocks.pending.push(Reverse(block));
            }
            State::Reached { edges, .. } => *edges += 1,
            State::Translated => {}
        }
        self.blocks.label(block)
    }

    pub(super) fn jump(&mut self, target: Bci) {
        // `return a ? b : c` need not merge its paths first. With handlers, the return's own range would matter.
        if !self.stack.is_empty()
            && !self.has_probes
            && self.code.is_some_and(|code| code.handlers.is_empty())
            && let decoded @ Decoded { instruction: Instruction::Return(_), .. } = self.outline.first_at(target)
        {
            self.instruction(decoded);
            return;
        }
        self.settle_all();
        let label = self.edge_to(target);
        self.emit(Op::Jump(label), None, []);
    }

    pub(super) fn branch(&mut self, condition: Condition, target: Bci, next: Bci) {
        let (relation, against) = match condition {
            Condition::Zero(relation) => (relation, Some(Kind::Int)),
            Condition::Ints(relation) => (relation, None),
            Condition::Same => (Relation::Eq, None),
            Condition::NotSame => (Relation::Ne, None),
            Condition::Null => (Relation::Eq, Some(Kind::Reference)),
            Condition::NonNull => (Relation::Ne, Some(Kind::Reference)),
        };
        if let Some(kind) = against {
            self.push_constant(kind, 0);
        }
        let test = Test::ALL[relation as usize];
        if let (Some(left), Some(right)) = (self.peek(1).constant(), self.peek(0).constant()) {
            self.pop();
            self.pop();
            return self.jump(if test.holds(left, right) { target } else { next });
        }
        let (test, constant, inputs) = self.pop_comparison(test);
        self.settle_all();
        let taken = self.edge_to(target);
        self.emit(Op::Branch(test, constant, taken), None, inputs);
        self.jump(next);
    }

    fn pop_comparison(&mut self, test: Test) -> (Test, Option<i16>, SmallVec<[Var; 4]>) {
        let small = |note: Note| i16::try_from(note.immediate()?).ok();
        if let Some(right) = small(self.peek(0)) {
            self.pop();
            let input = self.pop_input();
            let fused = (right == 0).then(|| self.take_three_way_comparison(input.reg, test));
            fused.flatten().unwrap_or_else(|| (test, Some(right), [input].into_iter().collect()))
        } else if let Some(left) = small(self.peek(1)) {
            let input = self.pop_input();
            self.pop();
            (test.mirrored(), Some(left), [input].into_iter().collect())
        } else {
            (test, None, self.pop_inputs::<2>().into_iter().collect())
        }
    }

    /// Takes back the `lcmp` or `dcmp` that just wrote `result`, if the branch alone reads that.
    fn take_three_way_comparison(
        &mut self,
        result: Reg,
        test: Test,
    ) -> Option<(Test, Option<i16>, SmallVec<[Var; 4]>)> {
        let is_consumed = result == self.temporary(self.stack.len());
        let &Inst { op: Op::Binary(comparison, constant), output, .. } = self.body.insts.last()? else {
            return None;
        };
        let fused = comparison.fused_with(test).filter(|_| is_consumed && output == Some(var(result, Kind::Int)))?;
        let constant = constant.map(i16::try_from).transpose().ok()?;
        Some((fused, constant, self.body.insts.pop()?.inputs))
    }

    pub(super) fn switch(&mut self, mut cases: impl Iterator<Item = (i32, Bci)>, default: Bci) {
        if let Some(key) = self.peek(0).constant() {
            self.pop();
            return self.jump(cases.find(|&(case, _)| case == key as i32).map_or(default, |(_, target)| target));
        }
        let key = self.pop_input();
        self.settle_all();
        let (keys, mut targets): (Vec<i32>, Vec<Label>) = cases.map(|(case, to)| (case, self.edge_to(to))).unzip();
        targets.push(self.edge_to(default));
        self.emit(Op::Switch(Box::new(Switch { keys, targets })), None, [key]);
    }

    fn reach_handler(&mut self, handler: ExceptionHandler) -> ExceptionHandler {
        let exception = Note { kind: Kind::Reference, place: Holding::Reg(self.temporary(0)) };
        let stack = std::mem::replace(&mut self.stack, vec![Some(exception)]);
        self.edge_to(handler.handler);
        self.stack = stack;
        handler
    }

    fn emit_landings(&mut self, mut handlers: Vec<ExceptionHandler>) {
        handlers.sort_unstable_by_key(|handler| handler.handler);
        for sharing in handlers.chunk_by(|a, b| a.handler == b.handler) {
            let (landing, target) = (self.body.new_label(), sharing[0].handler);
            self.bci = target.0 as u16;
            let exception = var(self.temporary(0), Kind::Reference);
            self.emit(Op::Label(landing), None, []);
            self.emit(Op::Catch, Some(exception), []);
            self.emit(Op::Jump(self.blocks.label(self.outline.block_at(target))), None, []);
            let entry = |handler: &ExceptionHandler| Catch {
                covered: handler.start.0 as u16..handler.end.0 as u16,
                target,
                landing,
            };
            self.body.catches.extend(sharing.iter().map(entry));
        }
    }
}
