//! The operand stack and the local variables, as notes of where each value is.
//!
//! An entry is a constant, a local variable's register, or a temporary at or below its own position. A temporary that
//! an entry names is also named by the entry at that temporary's position, so pushing never overwrites one in use.

use phin_classfile::instruction::{Kind, StackOp};
use phin_classfile::{Bci, Local};
use phin_ir::operators::Binary;
use smallvec::SmallVec;

use super::{MAX_REGISTERS, Walk, var};
use crate::ir::{Inst, Op, Reg, Var};

/// Deeper entries are kept in their own temporaries, so that no instruction has to look at the whole stack.
const WINDOW: usize = 32;

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Holding {
    Reg(Reg),
    /// A primitive, or `null`.
    Constant(u64),
    /// What `jsr` pushes.
    ReturnAddress {
        subroutine: Bci,
        resume_at: Bci,
    },
}

/// An entry of the operand stack.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Note {
    pub kind: Kind,
    pub place: Holding,
}

impl Note {
    pub fn constant(self) -> Option<u64> {
        if let Holding::Constant(bits) = self.place { Some(bits) } else { None }
    }

    /// As an instruction carries it: a 32-bit value is sign-extended.
    pub fn immediate(self) -> Option<i64> {
        self.constant().map(|bits| if self.kind.slots() == 2 { bits as i64 } else { (bits as i32).into() })
    }
}

impl Walk {
    /// The register for a slot of the operand stack.
    pub(super) fn temporary(&mut self, slot: usize) -> Reg {
        let index = self.body.locals + slot;
        self.body.registers = self.body.registers.max(index + 1);
        Reg(index.min(MAX_REGISTERS) as u16)
    }

    pub(super) fn emit(&mut self, op: Op, output: Option<Var>, inputs: impl AsRef<[Var]>) {
        if let Some(output) = output {
            self.return_addresses.set(output.reg, None);
        }
        let top = self.temporary(self.reach.max(self.stack.len()));
        self.body.insts.push(Inst { op, output, inputs: SmallVec::from_slice(inputs.as_ref()), bci: self.bci, top });
    }

    /// Emits an instruction and pushes its result.
    pub(super) fn produce(&mut self, op: Op, kind: Kind, inputs: impl AsRef<[Var]>) {
        let reg = self.temporary(self.stack.len());
        self.emit(op, Some(var(reg, kind)), inputs);
        self.push(Note { kind, place: Holding::Reg(reg) });
    }

    /// Emits an instruction that pops `N` values and pushes its result.
    pub(super) fn replace<const N: usize>(&mut self, op: Op, kind: Kind) {
        let inputs = self.pop_inputs::<N>();
        self.produce(op, kind, inputs);
    }

    /// Emits an instruction that pops `N` values and has no result.
    pub(super) fn consume<const N: usize>(&mut self, op: Op) {
        let inputs = self.pop_inputs::<N>();
        self.emit(op, None, inputs);
    }

    pub(super) fn push(&mut self, value: Note) {
        self.push_slot(Some(value));
        if value.kind.slots() == 2 {
            self.push_slot(None);
        }
    }

    fn push_slot(&mut self, entry: Option<Note>) {
        let slot = self.stack.len();
        self.stack.push(entry);
        if matches!(entry, Some(Note { place: Holding::Reg(reg), .. }) if reg > self.temporary(slot)) {
            self.settle(slot);
        }
        if let Some(leaving) = slot.checked_sub(WINDOW) {
            self.settle(leaving);
        }
    }

    pub(super) fn push_constant(&mut self, kind: Kind, bits: u64) {
        let bits = if kind.slots() == 2 { bits } else { u64::from(bits as u32) };
        self.push(Note { kind, place: Holding::Constant(bits) });
    }

    /// The value `depth` values below the top.
    #[inline]
    pub(super) fn peek(&self, depth: usize) -> Note {
        let mut values = self.stack.iter().rev().filter_map(|&entry| entry);
        values.nth(depth).expect("verified code does not underflow its stack")
    }

    pub(super) fn pop(&mut self) -> Note {
        let value = self.peek(0);
        self.stack.truncate(self.stack.len() - value.kind.slots());
        value
    }

    /// Pops a value into a register.
    pub(super) fn pop_input(&mut self) -> Var {
        let value = self.pop();
        let reg = if let Holding::Reg(reg) = value.place {
            reg
        } else {
            let reg = self.temporary(self.stack.len());
            self.copy(reg, value);
            reg
        };
        var(reg, value.kind)
    }

    /// Pops `N` values into registers, given in the order in which they were pushed.
    pub(super) fn pop_inputs<const N: usize>(&mut self) -> [Var; N] {
        let mut inputs = std::array::from_fn(|_| self.pop_input());
        inputs.reverse();
        inputs
    }

    /// Puts the entry at `slot` in its own temporary.
    fn settle(&mut self, slot: usize) {
        let own = self.temporary(slot);
        if let Some(value) = self.stack[slot].filter(|value| value.place != Holding::Reg(own)) {
            self.copy(own, value);
            self.stack[slot] = Some(Note { place: Holding::Reg(own), ..value });
        }
    }

    /// Puts every entry in its own temporary, which is where another block expects it.
    pub(super) fn settle_all(&mut self) {
        (self.stack.len().saturating_sub(WINDOW)..self.stack.len()).for_each(|slot| self.settle(slot));
    }

    /// Emits the instruction that writes `value` to `target`.
    pub(super) fn copy(&mut self, target: Reg, value: Note) {
        let output = Some(var(target, value.kind));
        match value.place {
            Holding::Reg(source) if source == target => {}
            Holding::Reg(source) => {
                self.emit(Op::Move, output, [var(source, value.kind)]);
                self.return_addresses.set(target, self.return_addresses.subroutine_of(source));
            }
            Holding::Constant(bits) => self.emit(Op::Constant(bits), output, []),
            Holding::ReturnAddress { subroutine, resume_at } => {
                self.emit(Op::Constant(resume_at.0.into()), output, []);
                self.return_addresses.set(target, Some(subroutine));
            }
        }
    }

    /// Like [`copy`](Self::copy), but has the instruction that just computed `value` write to `target` if it can.
    pub(super) fn assign(&mut self, target: Reg, value: Note) {
        let last_output = self.body.insts.last_mut().and_then(|last| last.output.as_mut());
        let Some(output) = last_output
            .filter(|last| value.place == Holding::Reg(last.reg) && usize::from(last.reg.0) >= self.body.locals)
        else {
            return self.copy(target, value);
        };
        let source = std::mem::replace(&mut output.reg, target);
        self.return_addresses.set(target, self.return_addresses.subroutine_of(source));
        self.return_addresses.set(source, None);
        let copies = self.stack.iter_mut().rev().take(WINDOW).flatten().filter(|entry| entry.place == value.place);
        copies.for_each(|entry| entry.place = Holding::Reg(target));
    }

    pub(super) fn local(&self, kind: Kind, local: Local) -> Reg {
        let is_apart = self.outline.has_subroutines && kind == Kind::Reference;
        Reg(self.outline.register(local) + if is_apart { self.outline.local_count } else { 0 })
    }

    pub(super) fn load(&mut self, kind: Kind, local: Local) {
        self.push(Note { kind, place: Holding::Reg(self.local(kind, local)) });
    }

    pub(super) fn store(&mut self, local: Local) {
        let value = self.pop();
        let target = self.local(value.kind, local);
        self.release(target);
        if self.stack.len() < WINDOW { self.assign(target, value) } else { self.copy(target, value) }
    }

    pub(super) fn increment(&mut self, local: Local, amount: i16) {
        let target = var(self.local(Kind::Int, local), Kind::Int);
        self.release(target.reg);
        self.emit(Op::Binary(Binary::AddInt, Some(amount.into())), Some(target), [target]);
    }

    /// Copies out the entries that stand for a local variable which is about to change.
    fn release(&mut self, local: Reg) {
        for slot in self.stack.len().saturating_sub(WINDOW)..self.stack.len() {
            if self.stack[slot].is_some_and(|value| value.place == Holding::Reg(local)) {
                self.settle(slot);
            }
        }
    }

    pub(super) fn shuffle(&mut self, operation: StackOp) {
        let depth = self.stack.len();
        match operation {
            StackOp::Pop => self.stack.truncate(depth - 1),
            StackOp::Pop2 => self.stack.truncate(depth - 2),
            StackOp::Dup => self.duplicate(1),
            StackOp::Dup2 => self.duplicate(2),
            StackOp::DupX1 => self.tuck(1, 1),
            StackOp::DupX2 => self.tuck(1, 2),
            StackOp::Dup2X1 => self.tuck(2, 1),
            StackOp::Dup2X2 => self.tuck(2, 2),
            StackOp::Swap => {
                self.tuck(1, 1);
                self.stack.truncate(depth);
            }
        }
    }

    fn duplicate(&mut self, slots: usize) {
        (0..slots).for_each(|_| self.push_slot(self.stack[self.stack.len() - slots]));
    }

    /// Inserts a copy of the top `slots` slots below the `under` slots beneath them.
    fn tuck(&mut self, slots: usize, under: usize) {
        let depth = self.stack.len();
        let bottom = depth - slots - under;
        (0..slots).for_each(|_| self.push_slot(None));
        let lowest_moved = self.temporary(bottom);
        let upward = (bottom..depth).rev().map(|from| (from, from + slots));
        for (from, to) in upward.chain((0..slots).map(|slot| (depth + slot, bottom + slot))) {
            self.stack[to] = self.stack[from];
            if matches!(self.stack[to], Some(Note { place: Holding::Reg(reg), .. }) if reg >= lowest_moved) {
                self.settle(to);
            }
        }
    }
}
