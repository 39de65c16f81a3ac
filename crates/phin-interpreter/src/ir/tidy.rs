//! Control-flow clean-ups for optimized code. Each saves a dispatch on some path.

use super::{Body, Inst, Label, Op};

/// The most instructions that are copied to turn a loop's jump and test into one branch.
const MAX_COPIED: usize = 4;

impl Body {
    pub fn tidy(&mut self) {
        self.coalesce_moves();
        self.thread_jumps();
        self.remove_unreachable_code();
        self.remove_dead_code();
        self.copy_tests_into_jumps();
        self.remove_unreachable_code();
    }

    fn label_positions(&self) -> Vec<usize> {
        let mut positions = vec![usize::MAX; self.labels];
        for (index, inst) in self.insts.iter().enumerate() {
            if let Op::Label(label) = inst.op {
                positions[label.index()] = index;
            }
        }
        positions
    }

    /// The first instruction from `index` on that does something, following a few jumps.
    fn destination(&self, mut index: usize, positions: &[usize]) -> usize {
        for _ in 0..8 {
            match self.insts[index].op {
                Op::Label(_) => index += 1,
                Op::Jump(label) => index = positions[label.index()],
                _ => break,
            }
        }
        index
    }

    /// Sends a path that sets a register to a constant, only to branch on it, straight to where that branch goes. An
    /// inlined predicate leaves this shape behind.
    fn thread_jumps(&mut self) {
        let positions = self.label_positions();
        let mut additions = Vec::new();
        for index in 0..self.insts.len() {
            let Inst { op: Op::Constant(value), output: Some(output), .. } = self.insts[index] else { continue };
            let tested_at = self.destination(index + 1, &positions);
            let test = &self.insts[tested_at];
            let Op::Branch(condition, Some(constant), taken) = test.op else { continue };
            if test.inputs[0] != output {
                continue;
            }
            let target = if condition.holds(value, constant as u64) {
                taken
            } else {
                let label = self.new_label();
                additions.push((tested_at, self.insts[tested_at].control(Op::Label(label))));
                label
            };
            additions.push((index, self.insts[index].control(Op::Jump(target))));
        }
        self.insert_after(additions);
    }

    /// Replaces a jump to a short run that ends in a branch or a return with a copy of that run.
    fn copy_tests_into_jumps(&mut self) {
        let positions = self.label_positions();
        let (mut additions, mut replaced) = (Vec::new(), Vec::new());
        for index in 0..self.insts.len() {
            let Op::Jump(label) = self.insts[index].op else { continue };
            let start = self.destination(positions[label.index()], &positions);
            let start = start + usize::from(matches!(self.insts[start].op, Op::LoopEntry));
            let is_plain = |inst: &&Inst| {
                !matches!(inst.op, Op::Label(_) | Op::CountLoop | Op::Unlinked(_))
                    && inst.op.targets().is_empty()
                    && inst.op.falls_through()
            };
            let end = start + self.insts[start..].iter().take(MAX_COPIED).take_while(is_plain).count();
            let mut copy = self.insts[start..=end].to_vec();
            match self.insts[end].op {
                Op::Return => {}
                Op::Branch(test, constant, exit) if start <= index => {
                    let body = self.new_label();
                    additions.push((end, self.insts[end].control(Op::Label(body))));
                    copy[end - start].op = Op::Branch(test.negated(), constant, body);
                    copy.push(self.insts[end].control(Op::Jump(exit)));
                }
                _ => continue,
            }
            replaced.push(index);
            additions.extend(copy.into_iter().map(|inst| (index, inst)));
        }
        for index in replaced {
            self.insts[index].op = Op::Label(self.new_label());
        }
        self.insert_after(additions);
    }

    /// Puts each instruction after the one at its index.
    fn insert_after(&mut self, mut additions: Vec<(usize, Inst)>) {
        additions.sort_by_key(|&(index, _)| index);
        let mut additions = additions.into_iter().peekable();
        for (index, inst) in std::mem::take(&mut self.insts).into_iter().enumerate() {
            self.insts.push(inst);
            self.insts.extend(std::iter::from_fn(|| additions.next_if(|&(at, _)| at == index).map(|(_, inst)| inst)));
        }
    }

    /// Also drops jumps to the next instruction, and labels that nothing leads to, which would cost the accumulator.
    fn remove_unreachable_code(&mut self) {
        let positions = self.label_positions();
        let mut is_reached = vec![false; self.insts.len()];
        let mut pending: Vec<usize> = self.handlers.iter().map(|handler| positions[handler.landing.index()]).collect();
        pending.push(0);
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_reached[index], true) {
                let op = &self.insts[index].op;
                pending.extend(op.targets().iter().map(|label| positions[label.index()]));
                pending.extend(op.falls_through().then_some(index + 1));
            }
        }
        let mut is_reached = is_reached.into_iter();
        self.insts.retain(|_| is_reached.next() == Some(true));
        self.shorten_jumps();

        let mut is_used = vec![false; self.labels];
        let landings = self.handlers.iter().map(|handler| &handler.landing);
        self.insts.iter().flat_map(|inst| inst.op.targets()).chain(landings).for_each(|to| is_used[to.index()] = true);
        self.insts.retain(|inst| !matches!(inst.op, Op::Label(label) if !is_used[label.index()]));
    }

    fn shorten_jumps(&mut self) {
        let positions = self.label_positions();
        let forwarded = |label: Label| {
            let after = self.insts[positions[label.index()]..].iter().find(|inst| !matches!(inst.op, Op::Label(_)));
            if let Some(Inst { op: Op::Jump(next), .. }) = after { *next } else { label }
        };
        let forward: Vec<Label> = (0..self.labels as u32)
            .map(Label)
            .map(|label| if positions[label.index()] == usize::MAX { label } else { forwarded(label) })
            .collect();
        let mut kept: Vec<Inst> = Vec::with_capacity(self.insts.len());
        // The labels at the end of `kept` start here.
        let mut labels_from = 0;
        for mut inst in std::mem::take(&mut self.insts) {
            inst.op.targets_mut().iter_mut().for_each(|label| *label = forward[label.index()]);
            let Op::Label(here) = inst.op else {
                kept.push(inst);
                labels_from = kept.len();
                continue;
            };
            let drop_jump = match &mut kept[..labels_from] {
                [.., Inst { op: Op::Jump(label), .. }] if *label == here => true,
                [.., Inst { op: Op::Branch(test, _, taken), .. }, Inst { op: Op::Jump(other), .. }]
                    if *taken == here =>
                {
                    (*test, *taken) = (test.negated(), *other);
                    true
                }
                _ => false,
            };
            if drop_jump {
                labels_from -= 1;
                kept.remove(labels_from);
            }
            kept.push(inst);
        }
        self.insts = kept;
    }
}

impl Inst {
    /// A label or a jump that stands for the same bytecode.
    fn control(&self, op: Op) -> Self {
        Self { op, output: None, inputs: Default::default(), origin: self.origin, top: self.top }
    }
}
