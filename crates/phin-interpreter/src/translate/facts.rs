//! What is known about registers at one point of a translation.

use phin_classfile::{BaseType, Bci};
use phin_heap::Ref;

use crate::Class;
use crate::ir::Reg;

/// Only the newest facts are kept, so that carrying them from block to block stays cheap.
const CAPACITY: usize = 48;

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    Reg(Reg),
    /// A primitive, or `null`.
    Constant(u64),
    /// The elements of a stable array are constants too, once they are set.
    Object {
        object: Ref,
        is_stable_array: bool,
    },
    /// What `jsr` pushes.
    ReturnAddress {
        subroutine: Bci,
        resume_at: Bci,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fact {
    /// The same value is there too. If that is a register it is a lower one, which no callee's frame overwrites first.
    Equals(Place),
    /// It is an instance of exactly this class.
    Exactly(Class),
    NotNull,
    /// It is an `int` in the range of this narrower type.
    Fits(BaseType),
    /// It holds a return address of the subroutine that starts there.
    ReturnsFrom(Bci),
}

#[derive(Clone, Default)]
pub(super) struct Facts(Vec<(Reg, Fact)>);

impl Facts {
    pub fn about(&self, reg: Reg) -> Option<Fact> {
        self.0.iter().find_map(|&(subject, fact)| (subject == reg).then_some(fact))
    }

    pub fn learn(&mut self, reg: Reg, fact: Fact) {
        self.0.retain(|&(subject, _)| subject != reg);
        if self.0.len() >= CAPACITY && !matches!(fact, Fact::ReturnsFrom(_)) {
            let Some(oldest) = self.0.iter().position(|(_, fact)| !matches!(fact, Fact::ReturnsFrom(_))) else {
                return;
            };
            self.0.remove(oldest);
        }
        self.0.push((reg, fact));
    }

    /// `reg` is being written.
    #[inline]
    pub fn forget(&mut self, reg: Reg) {
        if !self.0.is_empty() {
            self.0.retain(|&(subject, fact)| subject != reg && fact != Fact::Equals(Place::Reg(reg)));
        }
    }

    /// Keeps what holds on a second path too. The verifier has shown that a return address is the same on all paths
    /// that use it.
    pub fn meet(&mut self, other: &Self) {
        self.0.retain(|known| matches!(known.1, Fact::ReturnsFrom(_)) || other.0.contains(known));
    }

    /// Adds the return addresses that `other` knows in registers where this knows none.
    pub fn add_return_addresses(&mut self, other: &Self) {
        for &(reg, fact) in other.0.iter().filter(|(_, fact)| matches!(fact, Fact::ReturnsFrom(_))) {
            if !matches!(self.about(reg), Some(Fact::ReturnsFrom(_))) {
                self.learn(reg, fact);
            }
        }
    }

    /// Keeps what holds on paths not yet seen, which write only to `first_written` and above.
    pub fn generalize(&mut self, first_written: Reg) {
        self.0.retain(|&(subject, fact)| subject < first_written || matches!(fact, Fact::ReturnsFrom(_)));
    }
}
