//! The instructions that run on only one side of a branch whose outcome is in doubt.

use smallvec::SmallVec;

use super::Doubt;

/// Only the first so many such branches of a method count, which keeps the cost linear.
const MAX_FORKS: usize = 64;

pub(super) type Successors = SmallVec<[u32; 2]>;

/// An instruction, and the sides that it chooses between.
pub(super) struct Fork {
    pub at: usize,
    pub doubt: Doubt,
    pub sides: Successors,
}

/// For each instruction, the doubt that it is under.
pub(super) fn doubts(successors: &[Successors], forks: &[Fork]) -> Vec<Option<Doubt>> {
    let mut doubts = vec![None; successors.len()];
    for fork in forks.iter().take(MAX_FORKS) {
        let sides = &fork.sides[..fork.sides.len().min(MAX_FORKS)];
        let mut reached_from = vec![0; successors.len()];
        let mut last_side = vec![usize::MAX; successors.len()];
        for (side, &start) in sides.iter().enumerate() {
            let mut pending = vec![start as usize];
            while let Some(at) = pending.pop() {
                if at != fork.at && std::mem::replace(&mut last_side[at], side) != side {
                    reached_from[at] += 1;
                    pending.extend(successors[at].iter().map(|&next| next as usize));
                }
            }
        }
        for (doubt, _) in doubts.iter_mut().zip(reached_from).filter(|(_, count)| (1..sides.len()).contains(count)) {
            *doubt = (*doubt).max(Some(fork.doubt));
        }
    }
    doubts
}
