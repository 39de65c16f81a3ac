//! The local variables that have a value. A debugger may look at any of them, so under one they all count as live.

use phin_classfile::{Decoded, Instruction};
use phin_interpreter::{Method, argument_kinds};

use super::analysis::{Analysis, Live};

impl Analysis {
    /// Finds, for the start of each block, the registers that hold a value of one kind on every path there.
    pub(super) fn find_assigned_locals(&mut self, method: Method) {
        let mut entry: Live = smallvec::smallvec![0; self.outline.local_count.into()];
        entry.iter_mut().zip(argument_kinds(method)).for_each(|(kinds, kind)| *kinds = 1 << kind as u8);
        self.blocks[0].assigned = Some(entry);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for block in self.order.clone() {
                let Some(mut assigned) = self.blocks[block].assigned.clone() else { continue };
                let mut throughout = assigned.clone();
                for decoded in self.instructions(block) {
                    self.assign(&mut assigned, decoded);
                    intersect(&mut throughout, &assigned);
                }
                let info = &self.blocks[block];
                let (successors, handlers) = (info.successors.clone(), info.handlers.clone());
                let edges = successors.into_iter().map(|to| (to, &assigned));
                for (to, carried) in edges.chain(handlers.into_iter().map(|to| (to, &throughout))) {
                    has_changed |= match &mut self.blocks[to].assigned {
                        Some(known) => intersect(known, carried),
                        unknown => unknown.replace(carried.clone()).is_none(),
                    };
                }
            }
        }
    }

    /// What has a value before the instruction at `position` in `block`, if that has been found out.
    pub(super) fn assigned_before(&self, block: usize, position: usize) -> Option<Live> {
        let mut assigned = self.blocks[block].assigned.clone()?;
        self.instructions(block)[..position].iter().for_each(|decoded| self.assign(&mut assigned, decoded));
        Some(assigned)
    }

    fn assign(&self, assigned: &mut Live, decoded: &Decoded<'_>) {
        if let Instruction::Store(kind, local) = decoded.instruction {
            assigned[usize::from(self.outline.register(local))] = 1 << kind as u8;
        }
    }
}

/// Returns whether `known` shrank.
fn intersect(known: &mut Live, other: &Live) -> bool {
    let shrinks = known.iter().zip(other).any(|(mine, theirs)| mine & !theirs != 0);
    known.iter_mut().zip(other).for_each(|(mine, theirs)| *mine &= theirs);
    shrinks
}
