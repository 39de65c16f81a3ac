//! A dense set of variables, for dataflow.

use smallvec::{SmallVec, smallvec};

use super::{Reg, Var};

/// Two bits a register: it may be in the set as a primitive or as a reference.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct VarSet(SmallVec<[u64; 4]>);

impl VarSet {
    pub fn empty(registers: usize) -> Self {
        Self(smallvec![0; registers.div_ceil(32)])
    }

    fn position(var: Var) -> (usize, u64) {
        let bit = usize::from(var.reg.0) * 2 + usize::from(var.is_reference);
        (bit / 64, 1 << (bit % 64))
    }

    pub fn insert(&mut self, var: Var) {
        let (word, mask) = Self::position(var);
        self.0[word] |= mask;
    }

    pub fn contains(&self, var: Var) -> bool {
        let (word, mask) = Self::position(var);
        self.0[word] & mask != 0
    }

    /// Removes the register under both of its types.
    pub fn remove(&mut self, reg: Reg) {
        let (word, mask) = Self::position(Var { reg, is_reference: false });
        self.0[word] &= !(mask * 3);
    }

    /// Returns whether the set grew.
    pub fn union(&mut self, other: &Self) -> bool {
        self.merge(other, |mine, theirs| mine | theirs)
    }

    /// Returns whether the set shrank.
    pub fn intersect(&mut self, other: &Self) -> bool {
        self.merge(other, |mine, theirs| mine & theirs)
    }

    fn merge(&mut self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> bool {
        let mut changed = false;
        for (mine, &theirs) in self.0.iter_mut().zip(&other.0) {
            let merged = combine(*mine, theirs);
            changed |= std::mem::replace(mine, merged) != merged;
        }
        changed
    }

    /// The registers that are in the set as references, in order.
    pub fn references(&self) -> impl Iterator<Item = Reg> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let nonzero = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(nonzero(word & 0xAAAA_AAAA_AAAA_AAAA), move |bits| nonzero(bits & (bits - 1)))
                .map(move |bits| Reg((index * 32) as u16 + bits.trailing_zeros() as u16 / 2))
        })
    }
}
