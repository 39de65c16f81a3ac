//! `jsr` and `ret` (JVMS 4.10.2.5). A return address is an `int`, and `ret` switches on it.
//!
//! A subroutine may be called with a reference in a local variable from one place and a primitive from another. So that
//! the collector need not know which, a method with subroutines keeps its references in registers of their own.

use std::collections::BTreeMap;

use phin_classfile::instruction::Kind;
use phin_classfile::{Bci, Local};

use super::facts::{Fact, Facts, Place};
use super::stack::Value;
use super::{Walk, var};
use crate::ir::{Label, Op, Reg, Switch, Var};

#[derive(Default)]
pub(super) struct Subroutines(BTreeMap<Bci, Subroutine>);

#[derive(Default)]
struct Subroutine {
    /// Where each caller resumes, and what it knew. They wait here until the subroutine is seen to return.
    callers: Vec<(Bci, Facts)>,
    resumed: BTreeMap<Bci, Label>,
    exit: Option<Exit>,
}

#[derive(Clone)]
struct Exit {
    /// The switch over the callers.
    label: Label,
    address: Var,
    stack: Vec<Option<Value>>,
    facts: Facts,
}

impl Walk<'_, '_> {
    /// Moves the reference parameters to their own registers, and clears the other reference registers.
    pub(super) fn separate_references(&mut self) {
        for index in 0..self.outline.local_count {
            let is_passed = self.output.body.parameters.get(usize::from(index)).is_some_and(|var| var.is_reference);
            let place = if is_passed { Place::Reg(Reg(index)) } else { Place::Constant(0) };
            self.copy(Reg(self.outline.local_count + index), Value { kind: Kind::Reference, place });
        }
        self.output.this = None;
    }

    pub(super) fn call_subroutine(&mut self, subroutine: Bci, resume_at: Bci) {
        self.subroutines.0.entry(subroutine).or_default().callers.push((resume_at, self.output.facts.clone()));
        self.push(Value { kind: Kind::Int, place: Place::ReturnAddress { subroutine, resume_at } });
        self.jump(subroutine);
        self.resume_callers(subroutine);
    }

    pub(super) fn leave_subroutine(&mut self, local: Local) {
        let held_in = self.local(Kind::Int, local);
        let Some(Fact::ReturnsFrom(subroutine)) = self.output.facts.about(held_in) else {
            return self.emit(Op::StrayReturn, None, []);
        };
        self.settle_all();
        let address = var(self.temporary(self.stack.len()), Kind::Int);
        self.emit(Op::Move, Some(address), [var(held_in, Kind::Int)]);
        let (stack, facts) = (self.stack.clone(), self.output.facts.clone());
        let new_exit = || Exit { label: self.output.body.new_label(), address, stack, facts };
        let label = self.subroutines.0.entry(subroutine).or_default().exit.get_or_insert_with(new_exit).label;
        self.emit(Op::Jump(label), None, []);
        self.resume_callers(subroutine);
    }

    fn resume_callers(&mut self, start: Bci) {
        let subroutine = self.subroutines.0.entry(start).or_default();
        let Some(exit) = subroutine.exit.clone() else { return };
        self.stack = exit.stack;
        for (resume_at, facts) in std::mem::take(&mut subroutine.callers) {
            self.output.facts = facts;
            self.output.facts.add_return_addresses(&exit.facts);
            let label = self.edge_to(resume_at);
            self.subroutines.0.entry(start).or_default().resumed.insert(resume_at, label);
        }
    }

    pub(super) fn finish_subroutines(&mut self) {
        for subroutine in std::mem::take(&mut self.subroutines.0).into_values() {
            let Some(exit) = subroutine.exit else { continue };
            let keys = subroutine.resumed.keys().map(|bci| bci.0 as i32).collect();
            let stray = self.output.body.new_label();
            let targets = subroutine.resumed.values().copied().chain([stray]).collect();
            self.emit(Op::Label(exit.label), None, []);
            self.emit(Op::Switch(Box::new(Switch { keys, targets })), None, [exit.address]);
            self.emit(Op::Label(stray), None, []);
            self.emit(Op::StrayReturn, None, []);
        }
    }
}
