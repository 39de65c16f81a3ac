//! What is known at each place where paths can meet, and which of those are still to be followed.

use phin_classfile::Bci;

use super::State;
use crate::types::Type;

/// A set of offsets in the code.
#[derive(Default)]
struct Offsets(Vec<u64>);

impl Offsets {
    fn reset(&mut self, length: usize) {
        self.0.clear();
        self.0.resize(length / 64 + 1, 0);
    }

    #[inline]
    fn contains(&self, at: usize) -> bool {
        self.0.get(at / 64).is_some_and(|word| word >> (at % 64) & 1 != 0)
    }

    #[inline]
    fn insert(&mut self, at: usize) {
        self.0[at / 64] |= 1 << (at % 64);
    }

    #[inline]
    fn remove(&mut self, at: usize) {
        self.0[at / 64] &= !(1 << (at % 64));
    }

    #[inline]
    fn first_from(&self, start: usize) -> Option<usize> {
        let (mut position, mut word) = (start / 64, self.0.get(start / 64)? & !0 << (start % 64));
        while word == 0 {
            position += 1;
            word = *self.0.get(position)?;
        }
        Some(64 * position + word.trailing_zeros() as usize)
    }
}

/// The most types that are kept allocated for the next method.
const MAX_SPARE_TYPES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct States {
    reached: Offsets,
    /// Those whose state has changed since they were last followed.
    pending: Offsets,
    /// For each offset that has been reached, its state's position. The rest is stale.
    positions: Vec<u32>,
    /// The first `used` are this method's. The others keep their allocations for later ones.
    all: Vec<State>,
    used: usize,
    /// How many types have been allocated for `all`.
    allocated: usize,
}

impl States {
    /// Starts on code of that length.
    pub(super) fn reset(&mut self, length: usize) {
        if self.allocated > MAX_SPARE_TYPES {
            *self = Self::default();
        }
        self.reached.reset(length);
        self.pending.reset(length);
        self.positions.resize(self.positions.len().max(length), 0);
        self.used = 0;
    }

    #[inline]
    fn position(&self, bci: Bci) -> Option<usize> {
        self.reached.contains(bci.into()).then(|| self.positions[usize::from(bci)] as usize)
    }

    #[inline]
    pub(super) fn get(&self, bci: Bci) -> Option<&State> {
        self.position(bci).map(|position| &self.all[position])
    }

    #[inline]
    pub(super) fn get_mut(&mut self, bci: Bci) -> Option<&mut State> {
        self.position(bci).map(|position| &mut self.all[position])
    }

    /// Stores the first state for an instruction: `state`, with that stack.
    #[inline]
    pub(super) fn insert(&mut self, bci: Bci, state: &State, stack: &[Type]) {
        if self.used == self.all.len() {
            self.all.push(State::default());
        }
        let stored = &mut self.all[self.used];
        let capacity = |state: &State| state.locals.capacity() + state.stack.capacity();
        self.allocated -= capacity(stored);
        stored.copy_from(state, stack);
        self.allocated += capacity(stored);
        self.positions[usize::from(bci)] = self.used as u32;
        self.reached.insert(bci.into());
        self.used += 1;
    }

    /// Has an instruction that has a state followed, or followed again.
    #[inline]
    pub(super) fn schedule(&mut self, bci: Bci) {
        self.pending.insert(bci.into());
    }

    /// Takes the first pending place from `start` on, or else the first of all, and copies its state into `state`.
    #[inline]
    pub(super) fn take_pending(&mut self, start: Bci, state: &mut State) -> Option<Bci> {
        let at = self.pending.first_from(start.into()).or_else(|| self.pending.first_from(0))?;
        self.pending.remove(at);
        let stored = &self.all[self.positions[at] as usize];
        state.copy_from(stored, &stored.stack);
        Some(Bci(at as u32))
    }

    /// The states in the order of their instructions.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Bci, &State)> {
        let offsets = std::iter::successors(self.reached.first_from(0), |at| self.reached.first_from(at + 1));
        offsets.map(|at| (Bci(at as u32), &self.all[self.positions[at] as usize]))
    }
}
