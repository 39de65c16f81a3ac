//! `jsr` and `ret` (JVMS 4.10.2.5). A subroutine leaves alone the types of the locals that it never touches.

use phin_classfile::{Bci, Local};

use super::state::State;
use super::{Goal, Inference};
use crate::fault::{Step, require};
use crate::problem::Problem;
use crate::types::Type;

/// A subroutine that has been entered, with the local variables used since.
#[derive(Clone)]
pub(super) struct Subroutine {
    entry: Bci,
    /// One bit for each local variable.
    touched: Vec<u32>,
}

impl Subroutine {
    pub(super) fn size(&self) -> usize {
        size_of::<Self>() / size_of::<Type>() + self.touched.len()
    }

    fn has_touched(&self, local: usize) -> bool {
        self.touched.get(local / 32).is_some_and(|bits| bits >> (local % 32) & 1 != 0)
    }
}

/// Keeps the subroutines that both paths are inside, each with the locals that either has used. Tells if `old` changed.
#[inline]
pub(super) fn merge_subroutines(old: &mut Vec<Subroutine>, mut new: &[Subroutine]) -> bool {
    let (depth, mut grew) = (old.len(), false);
    old.retain_mut(|subroutine| {
        let Some(position) = new.iter().position(|other| other.entry == subroutine.entry) else { return false };
        for (bits, more) in subroutine.touched.iter_mut().zip(&new[position].touched) {
            grew |= more & !*bits != 0;
            *bits |= more;
        }
        new = &new[position + 1..];
        true
    });
    grew || old.len() != depth
}

impl State {
    #[inline]
    pub(super) fn touch(&mut self, local: usize) {
        for bits in self.subroutines.iter_mut().filter_map(|subroutine| subroutine.touched.get_mut(local / 32)) {
            *bits |= 1 << (local % 32);
        }
    }

    pub(super) fn is_inside(&self, entry: Bci) -> bool {
        self.subroutines.iter().any(|subroutine| subroutine.entry == entry)
    }

    /// Objects from `new` cannot be told apart across a subroutine's calls, so they do not survive one.
    pub(super) fn forget_new_objects(&mut self) {
        for slot in self.locals.iter_mut().chain(&mut self.stack).filter(|slot| slot.made_at().is_some()) {
            *slot = Type::TOP;
        }
    }
}

impl<G: Goal> Inference<'_, '_, '_, G> {
    pub(super) fn call_subroutine(&mut self, bci: Bci, entry: Bci, state: &mut State) -> Step {
        // The caller's state has changed, and with it what its `ret` brings back.
        self.returns.get(&bci).into_iter().for_each(|&ret| self.buffers.states.schedule(ret));
        state.subroutines.push(Subroutine { entry, touched: vec![0; usize::from(self.code.max_locals).div_ceil(32)] });
        self.merge_into(entry, state)
    }

    /// `local` is known to hold a return address.
    pub(super) fn leave_subroutine(&mut self, bci: Bci, local: Local, state: &State) -> Step {
        let entry = state.locals[usize::from(local)].subroutine().unwrap_or_default();
        for position in (0..self.callers.get(&entry).map_or(0, Vec::len)).rev() {
            let call = self.callers[&entry][position];
            require(usize::from(call.next) < self.code.bytes.len(), || Problem::FallsOffEnd)?;
            require(*self.returns.entry(call.bci).or_insert(bci) == bci, || Problem::SecondReturn)?;
            self.context.budget.spend(1)?;
            let Some(caller) = self.buffers.states.get(call.bci) else { continue };
            let depth = state.subroutines.iter().rposition(|subroutine| subroutine.entry == entry);
            let depth = depth.ok_or(Problem::ReturnOutsideSubroutine)?;
            let local_after = |local| {
                let source = if state.subroutines[depth].has_touched(local) { state } else { caller };
                source.locals.get(local).copied().unwrap_or(Type::TOP)
            };
            let locals = (0..caller.locals.len().max(state.locals.len())).map(local_after).collect();
            let after =
                State { locals, subroutines: state.subroutines[..depth].into(), stack: state.stack.clone(), ..*state };
            self.merge_into(call.next, &after)?;
        }
        Ok(())
    }
}
