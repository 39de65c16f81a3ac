//! Bounds on the work that one method can cause.
//!
//! The format allows methods whose verification takes time cubic in their size. These limits lie far above what
//! compilers produce; past them a method is refused with [`Problem::TooComplex`].

use crate::fault::{Step, require};
use crate::problem::Problem;

/// The most distinct class names that one class may mention.
pub(crate) const MAX_NAMES: usize = 1 << 22;

/// The most types that a method's frames may hold together: 256 MiB.
const MAX_STORED_TYPES: usize = 1 << 26;

/// The most types that may be compared or copied for one method.
const MAX_STEPS: usize = 1 << 30;

/// What one method has used so far.
#[derive(Default)]
pub(crate) struct Budget {
    stored: usize,
    steps: usize,
}

impl Budget {
    #[inline]
    pub(crate) fn store(&mut self, types: usize) -> Step {
        self.stored += types;
        require(self.stored <= MAX_STORED_TYPES, || Problem::TooComplex)
    }

    #[inline]
    pub(crate) fn spend(&mut self, steps: usize) -> Step {
        self.steps += steps;
        require(self.steps <= MAX_STEPS, || Problem::TooComplex)
    }
}
