//! Removing the moves that carry a result out through inlined calls, by having each path write it where it ends up.

use super::{Body, Op, Var};

impl Body {
    pub(super) fn coalesce_moves(&mut self) {
        let is_last = self.last_moves();
        let mut edges = vec![Vec::new(); self.labels];
        for (index, inst) in self.insts.iter().enumerate() {
            inst.op.targets().iter().for_each(|label| edges[label.index()].push(index));
        }
        let mut is_removed = vec![false; self.insts.len()];
        // From the last, so that a chain of moves collapses into the first instruction.
        for index in (0..self.insts.len()).rev().filter(|&index| is_last[index]) {
            let (source, target) = (self.insts[index].inputs[0], self.insts[index].output);
            let mut writers = Vec::new();
            if self.find_writers(index, source, &edges, &is_removed, &mut writers, 0) {
                writers.into_iter().for_each(|writer| self.insts[writer].output = target);
                is_removed[index] = true;
            }
        }
        let mut is_removed = is_removed.into_iter();
        self.insts.retain(|_| is_removed.next() == Some(false));
    }

    /// Collects the instructions that run last before the one at `index`, leaving labels and jumps aside. Returns whether
    /// all of them write `var`. A jump on the way then holds the result under its new name, which is live there.
    fn find_writers(
        &self,
        index: usize,
        var: Var,
        edges: &[Vec<usize>],
        is_removed: &[bool],
        writers: &mut Vec<usize>,
        depth: usize,
    ) -> bool {
        let Some(before) = (0..index).rev().find(|&earlier| !is_removed[earlier]).filter(|_| depth < 8) else {
            return false;
        };
        let inst = &self.insts[before];
        let Op::Label(label) = inst.op else {
            writers.extend(inst.op.falls_through().then_some(before));
            return !inst.op.falls_through() || inst.output == Some(var);
        };
        let mut by_jump = edges[label.index()].iter().map(|&from| (from, matches!(self.insts[from].op, Op::Jump(_))));
        by_jump.all(|(from, is_jump)| is_jump && self.find_writers(from, var, edges, is_removed, writers, depth + 1))
            && self.find_writers(before, var, edges, is_removed, writers, depth + 1)
    }
}
