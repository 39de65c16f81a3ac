//! `jsr` and `ret` (JVMS 4.10.2.5). A return address is an `int`, and `ret` switches on it.
//!
//! A subroutine may be called with a reference in a local variable from one place and a primitive from another. So that
//! the collector need not know which, a method with subroutines keeps its references in registers of their own.

use std::collections::BTreeMap;

use phin_classfile::instruction::Kind;
use phin_classfile::{Bci, Local};

use super::addresses::ReturnAddresses;
use super::stack::{Holding, Note};
use super::{Walk, var};
use crate::ir::{Label, Op, Reg, Switch, Var};

#[derive(Default)]
pub(super) struct Subroutines(BTreeMap<Bci, Subroutine>);

#[derive(Default)]
struct Subroutine {
    /// Where each caller resumes, and what it knew. They wait here until the subroutine is seen to return.
    callers: Vec<(Bci, ReturnAddresses)>,
    resumed: BTreeMap<Bci, Label>,
    exit: Option<Exit>,
}

#[derive(Clone)]
struct Exit {
    /// The switch over the callers.
    label: Label,
    address: Var,
    stack: Vec<Option<Note>>,
    known: ReturnAddresses,
}

impl Walk {
    /// Moves the reference parameters to their own registers, and clears the other reference registers.
    pub(super) fn separate_references(&mut self) {
        for index in 0..self.outline.local_count {
            let is_passed = self.body.parameters.get(usize::from(index)).is_some_and(|var| var.is_reference);
            let place = if is_passed { Holding::Reg(Reg(index)) } else { Holding::Constant(0) };
            self.copy(Reg(self.outline.local_count + index), Note { kind: Kind::Reference, place });
        }
    }

    pub(super) fn call_subroutine(&mut self, subroutine: Bci, resume_at: Bci) {
        self.subroutines.0.entry(subroutine).or_default().callers.push((resume_at, self.return_addresses.clone()));
        self.push(Note { kind: Kind::Int, place: Holding::ReturnAddress { subroutine, resume_at } });
        self.jump(subroutine);
        self.resume_callers(subroutine);
    }

    pub(super) fn leave_subroutine(&mut self, local: Local) {
        let held_in = self.local(Kind::Int, local);
        let Some(subroutine) = self.return_addresses.subroutine_of(held_in) else {
            return self.emit(Op::StrayReturn, None, []);
        };
        self.settle_all();
        let address = var(self.temporary(self.stack.len()), Kind::Int);
        self.emit(Op::Move, Some(address), [var(held_in, Kind::Int)]);
        let (stack, known) = (self.stack.clone(), self.return_addresses.clone());
        let new_exit = || Exit { label: self.body.new_label(), address, stack, known };
        let label = self.subroutines.0.entry(subroutine).or_default().exit.get_or_insert_with(new_exit).label;
        self.emit(Op::Jump(label), None, []);
        self.resume_callers(subroutine);
    }

    fn resume_callers(&mut self, start: Bci) {
        let subroutine = self.subroutines.0.entry(start).or_default();
        let Some(exit) = subroutine.exit.clone() else { return };
        self.stack = exit.stack;
        for (resume_at, known) in std::mem::take(&mut subroutine.callers) {
            self.return_addresses = known;
            self.return_addresses.add(&exit.known);
            let label = self.edge_to(resume_at);
            self.subroutines.0.entry(start).or_default().resumed.insert(resume_at, label);
        }
    }

    pub(super) fn finish_subroutines(&mut self) {
        for subroutine in std::mem::take(&mut self.subroutines.0).into_values() {
            let Some(exit) = subroutine.exit else { continue };
            let keys = subroutine.resumed.keys().map(|bci| bci.0 as i32).collect();
            let stray = self.body.new_label();
            let targets = subroutine.resumed.values().copied().chain([stray]).collect();
            self.emit(Op::Label(exit.label), None, []);
            self.emit(Op::Switch(Box::new(Switch { keys, targets })), None, [exit.address]);
            self.emit(Op::Label(stray), None, []);
            self.emit(Op::StrayReturn, None, []);
        }
    }
}
