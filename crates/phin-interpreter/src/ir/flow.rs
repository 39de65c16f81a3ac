//! Dataflow over a [`Body`]: which variables are live, and which registers the collector must see.
//!
//! A register is a root if it is live as a reference, or if it is a local variable that holds a
//! reference on every path. The second rule keeps an object alive for as long as HotSpot's interpreter would.

use super::bits::VarSet;
use super::{Body, Inst, Label, Op, Reg, Var};

/// The roots at one instruction that can stop.
pub(crate) struct Roots<'a> {
    /// Before the instruction has read its inputs.
    pub before: &'a [Reg],
    /// While it waits for a callee, which has its own copy of the arguments.
    pub during_call: &'a [Reg],
}

impl Body {
    /// Reports the roots at each of the instructions `stops`, which are indices in rising order, from last to first.
    pub fn roots(&self, stops: &[u32], mut report: impl FnMut(Roots<'_>)) {
        let mut held = self.held_locals(stops);
        let mut live_at = self.live_at_labels();
        let at_labels = live_at.clone();
        let mut stops = stops.iter().rev().peekable();
        self.walk_live(&mut live_at, |index, inst, after| {
            if stops.next_if(|&&stop| stop as usize == index).is_none() {
                return;
            }
            let mut roots = after.clone();
            self.step_over_effects(inst, &mut roots, &at_labels);
            for reg in held.pop().unwrap_or_default() {
                roots.insert(Var { reg, is_reference: true });
            }
            let during_call: Vec<Reg> = roots.references().collect();
            inst.inputs.iter().for_each(|&input| roots.insert(input));
            report(Roots { before: &roots.references().collect::<Vec<_>>(), during_call: &during_call });
        });
    }

    fn is_dead(&self, inst: &Inst, live: &VarSet) -> bool {
        inst.op.is_pure() && inst.output.is_some_and(|output| !self.is_local(output.reg) && !live.contains(output))
    }

    fn is_local(&self, reg: Reg) -> bool {
        usize::from(reg.0) < self.locals
    }

    fn live_at_labels(&self) -> Vec<VarSet> {
        let mut live_at = vec![VarSet::empty(self.registers); self.labels];
        while self.walk_live(&mut live_at, |_, _, _| {}) {}
        live_at
    }

    /// One backward pass. `visit` sees what is live where each instruction falls through. Returns whether any label's
    /// set grew.
    fn walk_live(&self, live_at: &mut [VarSet], mut visit: impl FnMut(usize, &Inst, &VarSet)) -> bool {
        let mut live = VarSet::empty(self.registers);
        let mut grew = false;
        for (index, inst) in self.insts.iter().enumerate().rev() {
            if !inst.op.falls_through() {
                live = VarSet::empty(self.registers);
            }
            visit(index, inst, &live);
            if let Op::Label(label) = inst.op {
                grew |= live_at[label.index()].union(&live);
            } else if !self.is_dead(inst, &live) {
                self.step_over_effects(inst, &mut live, live_at);
                inst.inputs.iter().for_each(|&input| live.insert(input));
            }
        }
        grew
    }

    /// Moves `live` back over the write and the jumps of `inst`, but not over its reads.
    fn step_over_effects(&self, inst: &Inst, live: &mut VarSet, live_at: &[VarSet]) {
        if let Some(output) = inst.output {
            live.remove(output.reg);
        }
        for label in self.successors(inst) {
            live.union(&live_at[label.index()]);
        }
    }

    /// Where `inst` can go other than to the next instruction. It goes there without having written its output.
    fn successors(&self, inst: &Inst) -> impl Iterator<Item = Label> {
        // Another thread can make this one throw wherever it polls.
        let polls = !inst.op.targets().is_empty();
        let catches = if inst.op.can_throw() || polls { &self.catches[..] } else { &[] };
        let covering = catches.iter().filter(move |catch| catch.covered.contains(&inst.bci));
        inst.op.targets().iter().copied().chain(covering.map(|catch| catch.landing))
    }

    /// For each of `stops`, the method's local variables that hold a reference on every path to it.
    fn held_locals(&self, stops: &[u32]) -> Vec<Vec<Reg>> {
        let mut held_at = vec![None; self.labels];
        while self.walk_held(&mut held_at, |_, _| {}) {}
        let mut found = Vec::with_capacity(stops.len());
        self.walk_held(&mut held_at, |index, held| {
            if stops.get(found.len()) == Some(&(index as u32)) {
                found.push(held.map(|held| held.references().collect()).unwrap_or_default());
            }
        });
        found
    }

    /// One forward pass, in which `None` stands for code not reached. Returns whether any label's set changed.
    fn walk_held(&self, held_at: &mut [Option<VarSet>], mut visit: impl FnMut(usize, Option<&VarSet>)) -> bool {
        let mut entry = VarSet::empty(self.locals);
        self.parameters.iter().for_each(|&parameter| entry.insert(parameter));
        let mut held = Some(entry);
        let mut changed = false;
        let mut flow_into = |known: &mut Option<VarSet>, held: &VarSet| match known {
            Some(known) => changed |= known.intersect(held),
            None => (*known, changed) = (Some(held.clone()), true),
        };
        for (index, inst) in self.insts.iter().enumerate() {
            if let Op::Label(label) = inst.op {
                held.inspect(|held| flow_into(&mut held_at[label.index()], held));
                held = held_at[label.index()].clone();
            }
            visit(index, held.as_ref());
            let Some(current) = &mut held else { continue };
            self.successors(inst).for_each(|label| flow_into(&mut held_at[label.index()], current));
            if let Some(output) = inst.output.filter(|output| self.is_local(output.reg)) {
                current.remove(output.reg);
                current.insert(output);
            }
            if !inst.op.falls_through() {
                held = None;
            }
        }
        changed
    }

    /// The indices of the instructions at which a frame can stop. A jump can if it goes backward, so every cycle does.
    /// All branches are listed, since that is also how their counts are found.
    pub fn stops(&self) -> Vec<u32> {
        let mut is_behind = smallvec::SmallVec::<[bool; 64]>::from_elem(false, self.labels);
        let can_stop = |&(_, inst): &(u32, &Inst)| match inst.op {
            Op::Label(label) => {
                is_behind[label.index()] = true;
                false
            }
            Op::LockMethod | Op::CountCall | Op::CountLoop | Op::Branch(..) | Op::Switch(_) => true,
            ref op => op.can_throw() || op.targets().iter().any(|label| is_behind[label.index()]),
        };
        let mut stops = Vec::with_capacity(self.insts.len());
        stops.extend((0..).zip(&self.insts).filter(can_stop).map(|(index, _)| index));
        stops
    }
}
