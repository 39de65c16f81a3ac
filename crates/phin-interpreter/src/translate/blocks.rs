//! Control flow: the order in which blocks are translated, the state that an edge carries, and exception handlers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use phin_classfile::instruction::{Condition, Kind, Relation};
use phin_classfile::{Bci, Decoded, ExceptionHandler, Instruction};
use smallvec::SmallVec;

use super::facts::{Fact, Facts, Place};
use super::outline::Block;
use super::stack::Value;
use super::{Walk, var};
use crate::attachments::profile;
use crate::ir::operators::Test;
use crate::ir::{Body, Handler, Inst, Label, Op, Reg, Switch, Var};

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
        stack: Vec<Option<Value>>,
        facts: Facts,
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

impl Walk<'_, '_> {
    /// Translates the blocks that can be reached. Others may never have been verified.
    pub(super) fn translate_blocks(&mut self) {
        let Some(code) = self.code else { return };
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
        let State::Reached { stack, facts, edges } =
            std::mem::replace(&mut self.blocks.states[block], State::Translated)
        else {
            unreachable!("only reached blocks are pending")
        };
        let outline = self.outline.blocks[block];
        let label = self.blocks.label(block);
        (self.stack, self.output.facts, self.reach) = (stack, facts, 0);
        self.origin.bci = outline.start.0 as u16;
        let may_gain_edges = outline.is_loop_header
            || self.outline.has_subroutines
            || (outline.is_in_loop && edges < outline.predecessors);
        if may_gain_edges {
            self.output.facts.generalize(self.base);
        }
        if !self.remove_jump_to(label) || edges > 1 || may_gain_edges {
            self.emit(Op::Label(label), None, []);
        }
        if outline.is_loop_header && self.inlined.is_none() {
            if self.is_optimizing() {
                self.emit(Op::LoopEntry, None, []);
            }
            if !self.is_optimizing() || !profile(self.method).has_entered_loop(outline.start) {
                self.emit(Op::CountLoop, None, []);
            }
        }
    }

    /// Drops the last instruction if it is a jump to `label`, which comes next.
    pub(super) fn remove_jump_to(&mut self, label: Label) -> bool {
        self.output.body.insts.pop_if(|last| matches!(last.op, Op::Jump(target) if target == label)).is_some()
    }

    /// Records an edge to the block at `target`. The stack must have been settled.
    pub(super) fn edge_to(&mut self, target: Bci) -> Label {
        let block = self.outline.block_at(target);
        match &mut self.blocks.states[block] {
            state @ State::Unreached => {
                *state = State::Reached { stack: self.stack.clone(), facts: self.output.facts.clone(), edges: 1 };
                self.blocks.pending.push(Reverse(block));
            }
            State::Reached { facts, edges, .. } => {
                facts.meet(&self.output.facts);
                *edges += 1;
            }
            State::Translated => {}
        }
        self.blocks.label(block)
    }

    pub(super) fn jump(&mut self, target: Bci) {
        // `return a ? b : c` need not merge its paths first. With handlers, the return's own range would matter.
        if !self.stack.is_empty()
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
        if let Some(is_taken) = self.decide(test) {
            self.pop();
            self.pop();
            return self.jump(if is_taken { target } else { next });
        }
        let (test, constant, inputs) = self.pop_comparison(test);
        self.settle_all();
        let taken = self.edge_to(target);
        self.emit(Op::Branch(test, constant, taken), None, inputs);
        self.jump(next);
    }

    /// The outcome of `test` on the top two values, if it is known.
    fn decide(&self, test: Test) -> Option<bool> {
        match (self.peek(1).place, self.peek(0).place) {
            (Place::Constant(left), Place::Constant(right)) => Some(test.holds(left, right)),
            (Place::Object { object: left, .. }, Place::Object { object: right, .. }) => {
                Some((left == right) == (test == Test::EqInt))
            }
            (other, Place::Constant(_)) | (Place::Constant(_), other) if self.is_not_null(other) => {
                Some(test == Test::NeInt)
            }
            _ => None,
        }
    }

    pub(super) fn is_not_null(&self, place: Place) -> bool {
        match place {
            Place::Object { .. } => true,
            Place::Reg(reg) => {
                self.output.this == Some(reg)
                    || matches!(self.output.facts.about(reg), Some(Fact::NotNull | Fact::Exactly(_)))
            }
            _ => false,
        }
    }

    fn pop_comparison(&mut self, test: Test) -> (Test, Option<i64>, SmallVec<[Var; 4]>) {
        let (left, right) = (self.peek(1), self.peek(0));
        if right.constant().is_some() {
            self.pop();
            let input = self.pop_input();
            let fused = (right.constant() == Some(0)).then(|| self.take_three_way_comparison(input.reg, test));
            fused.flatten().unwrap_or_else(|| (test, right.immediate(), [input].into_iter().collect()))
        } else if left.constant().is_some() {
            let input = self.pop_input();
            self.pop();
            (test.mirrored(), left.immediate(), [input].into_iter().collect())
        } else {
            (test, None, self.pop_inputs::<2>().into_iter().collect())
        }
    }

    /// Takes back the `lcmp` or `dcmp` that just wrote `result`, if the branch alone reads that.
    fn take_three_way_comparison(
        &mut self,
        result: Reg,
        test: Test,
    ) -> Option<(Test, Option<i64>, SmallVec<[Var; 4]>)> {
        let is_consumed = result == self.temporary(self.stack.len());
        let &Inst { op: Op::Binary(comparison, constant), output, .. } = self.output.body.insts.last()? else {
            return None;
        };
        let fused = comparison.fused_with(test).filter(|_| is_consumed && output == Some(var(result, Kind::Int)))?;
        Some((fused, constant, self.output.body.insts.pop()?.inputs))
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

    /// The exception may come from anywhere in the covered range, so nothing is known at the handler.
    fn reach_handler(&mut self, handler: ExceptionHandler) -> ExceptionHandler {
        let exception = Value { kind: Kind::Reference, place: Place::Reg(self.temporary(0)) };
        let stack = std::mem::replace(&mut self.stack, vec![Some(exception)]);
        let facts = self.output.facts.clone();
        self.output.facts.generalize(self.base);
        self.edge_to(handler.handler);
        (self.stack, self.output.facts) = (stack, facts);
        handler
    }

    fn emit_landings(&mut self, mut handlers: Vec<ExceptionHandler>) {
        handlers.sort_unstable_by_key(|handler| handler.handler);
        for sharing in handlers.chunk_by(|a, b| a.handler == b.handler) {
            let (landing, target) = (self.output.body.new_label(), sharing[0].handler);
            self.origin.bci = target.0 as u16;
            let exception = var(self.temporary(0), Kind::Reference);
            self.emit(Op::Label(landing), None, []);
            self.emit(Op::Catch, Some(exception), []);
            self.emit(Op::Jump(self.blocks.label(self.outline.block_at(target))), None, []);
            let entry = |handler: &ExceptionHandler| Handler {
                covered: handler.start.0 as u16..handler.end.0 as u16,
                target,
                landing,
            };
            self.output.body.handlers.extend(sharing.iter().map(entry));
        }
    }
}
