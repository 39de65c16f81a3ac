//! Which registers hold the return addresses of subroutines, at one point of a translation.

use phin_classfile::Bci;

use crate::ir::Reg;

/// Each register is listed with the start of its subroutine.
#[derive(Clone, Default)]
pub(super) struct ReturnAddresses(Vec<(Reg, Bci)>);

impl ReturnAddresses {
    #[inline]
    pub fn subroutine_of(&self, reg: Reg) -> Option<Bci> {
        self.0.iter().find_map(|&(holder, subroutine)| (holder == reg).then_some(subroutine))
    }

    /// `reg` is being written, with the return address of a subroutine or with something else.
    #[inline]
    pub fn set(&mut self, reg: Reg, subroutine: Option<Bci>) {
        if !self.0.is_empty() {
            self.0.retain(|&(holder, _)| holder != reg);
        }
        self.0.extend(subroutine.map(|subroutine| (reg, subroutine)));
    }

    /// Adds what `other` knows about registers of which this knows nothing.
    pub fn add(&mut self, other: &Self) {
        for &(reg, subroutine) in &other.0 {
            if self.subroutine_of(reg).is_none() {
                self.0.push((reg, subroutine));
            }
        }
    }
}
