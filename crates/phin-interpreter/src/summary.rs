//! A copy of a method's profile, which can be added to another and kept for a later process.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Class;

/// The classes that a call counts one by one.
const RECEIVER_ROWS: usize = 4;

/// A sample of the receivers of a virtual call. `C` stands for a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReceiverCounts<C = Class> {
    /// Classes that outlive the calling method, each with its share of the sample.
    pub classes: Vec<(C, u32)>,
    /// The share of all others.
    pub others: u32,
}

/// What a method's code has done, by bytecode index. `C` stands for a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary<C = Class> {
    /// How often the method has been entered in the interpreter.
    pub calls: u64,
    /// The instructions that have been linked, in order.
    pub linked: Vec<u32>,
    pub(crate) edges: FxHashMap<u32, Vec<u32>>,
    /// A bit for each [`Event`](crate::Event).
    pub(crate) events: FxHashMap<u32, u8>,
    pub(crate) receivers: FxHashMap<u32, ReceiverCounts<C>>,
}

impl<C> Default for ReceiverCounts<C> {
    fn default() -> Self {
        Self { classes: Vec::new(), others: 0 }
    }
}

impl<C> Default for Summary<C> {
    fn default() -> Self {
        let (calls, linked, edges, events, receivers) = Default::default();
        Self { calls, linked, edges, events, receivers }
    }
}

impl<C: Copy + PartialEq> ReceiverCounts<C> {
    /// Joins `count` to the share of `class`, or of the others if that is `None` or there is no row left.
    pub(crate) fn add(&mut self, class: Option<C>, count: u32, join: fn(u32, u32) -> u32) {
        match (self.classes.iter().position(|row| Some(row.0) == class), class) {
            (Some(row), _) => self.classes[row].1 = join(self.classes[row].1, count),
            (None, Some(class)) if self.classes.len() < RECEIVER_ROWS => self.classes.push((class, count)),
            _ => self.others = join(self.others, count),
        }
    }
}

impl<C: Copy + PartialEq> Summary<C> {
    /// Takes in what `other`, a summary of the same bytecode, has seen, without the receivers for which `class` has no
    /// answer. Each count becomes the greater of the two, so counts do not grow with the number of runs.
    pub fn merge<D: Copy>(&mut self, other: &Summary<D>, mut class: impl FnMut(D) -> Option<C>) {
        self.calls = self.calls.max(other.calls);
        self.linked.extend(&other.linked);
        self.linked.sort_unstable();
        self.linked.dedup();
        for (&bci, theirs) in &other.edges {
            let ours = self.edges.entry(bci).or_insert_with(|| theirs.clone());
            ours.iter_mut().zip(theirs).for_each(|(ours, &theirs)| *ours = theirs.max(*ours));
        }
        other.events.iter().for_each(|(&bci, events)| *self.events.entry(bci).or_default() |= events);
        for (&bci, theirs) in &other.receivers {
            let ours = self.receivers.entry(bci).or_default();
            ours.add(None, theirs.others, u32::max);
            for (class, count) in theirs.classes.iter().filter_map(|&(it, count)| Some((class(it)?, count))) {
                ours.add(Some(class), count, u32::max);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(calls: u64, taken: u32, classes: &[(char, u32)]) -> Summary<char> {
        Summary {
            calls,
            linked: vec![calls as u32],
            edges: [(3, vec![taken, 5])].into_iter().collect(),
            events: [(3, calls as u8)].into_iter().collect(),
            receivers: [(7, ReceiverCounts { classes: classes.to_vec(), others: 0 })].into_iter().collect(),
        }
    }

    #[test]
    fn merging_keeps_all_that_either_has_seen_and_adds_nothing_a_second_time() {
        let (mut ours, theirs) = (summary(1, 0, &[('a', 9), ('b', 1)]), summary(2, 4, &[('b', 3), ('x', 8), ('c', 2)]));
        let known = |class| (class != 'x').then_some(class);
        ours.merge(&theirs, known);
        let expected = summary(2, 4, &[('a', 9), ('b', 3), ('c', 2)]);
        assert_eq!(ours, Summary { linked: vec![1, 2], events: [(3, 3)].into_iter().collect(), ..expected });
        let once = ours.clone();
        ours.merge(&theirs, known);
        assert_eq!(ours, once);
    }
}
