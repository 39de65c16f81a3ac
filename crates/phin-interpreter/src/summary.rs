//! A copy of a method's profile, which can be added to another and kept for a later process.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Class;

/// The classes that a call counts one by one.
const RECEIVER_ROWS: usize = 4;
/// A summary with so many samples of something needs no older one to say how often that happens.
const ENOUGH: u32 = 32;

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
    /// Adds to the share of `class`, or of the others if that is `None` or there is no row left.
    pub(crate) fn add(&mut self, class: Option<C>, count: u32) {
        match (self.classes.iter().position(|row| Some(row.0) == class), class) {
            (Some(row), _) => self.classes[row].1 = self.classes[row].1.saturating_add(count),
            (None, Some(class)) if self.classes.len() < RECEIVER_ROWS => self.classes.push((class, count)),
            _ => self.others = self.others.saturating_add(count),
        }
    }
}

impl<C: Copy + PartialEq> Summary<C> {
    /// The same with each receiver as `name` gives it, and without those for which it gives nothing.
    pub fn map<D>(&self, mut name: impl FnMut(C) -> Option<D>) -> Summary<D> {
        let rename = |(&bci, counts): (_, &ReceiverCounts<C>)| {
            let classes = counts.classes.iter().filter_map(|&(class, count)| Some((name(class)?, count))).collect();
            (bci, ReceiverCounts { classes, others: counts.others })
        };
        let (linked, edges, events) = (self.linked.clone(), self.edges.clone(), self.events.clone());
        Summary { calls: self.calls, linked, edges, events, receivers: self.receivers.iter().map(rename).collect() }
    }

    /// Takes in all that an older summary of the same bytecode has seen. That may be of other work, so where this one has
    /// samples of its own, the older only says what can happen, and not how often.
    pub fn inherit(&mut self, older: Self) {
        if self.calls < ENOUGH.into() {
            self.calls = self.calls.max(older.calls);
        }
        self.linked.extend(older.linked);
        self.linked.sort_unstable();
        self.linked.dedup();
        for (bci, theirs) in older.edges {
            let ours = self.edges.entry(bci).or_insert_with(|| theirs.clone());
            let is_known = ours.iter().fold(0, |sum: u32, &count| sum.saturating_add(count)) >= ENOUGH;
            let weight = |count: u32| if is_known { count.min(1) } else { count };
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours = weight(theirs).max(*ours));
        }
        older.events.into_iter().for_each(|(bci, events)| *self.events.entry(bci).or_default() |= events);
        for (bci, theirs) in older.receivers {
            let Some(ours) = self.receivers.get_mut(&bci) else {
                self.receivers.insert(bci, theirs);
                continue;
            };
            // One call in about so many is sampled.
            let counts = ours.classes.iter_mut().map(|row| &mut row.1).chain([&mut ours.others]);
            counts.for_each(|count| *count = count.saturating_mul(ENOUGH));
            theirs.classes.into_iter().for_each(|(class, _)| ours.add(Some(class), 1));
            ours.add(None, theirs.others.min(1));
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
    fn an_older_summary_decides_only_where_there_are_too_few_samples() {
        let older = summary(2000, 400, &[('b', 300), ('x', 8), ('c', 200)]).map(|it| (it != 'x').then_some(it));
        let inherited = |mut ours: Summary<char>| {
            ours.inherit(older.clone());
            (ours.calls, ours.edges[&3].clone(), ours.receivers[&7].classes.clone(), ours.events[&3], ours.linked)
        };
        let well_known = Summary { edges: [(3, vec![0, 90])].into_iter().collect(), ..summary(33, 0, &[('a', 1)]) };
        let receivers = vec![('a', 32), ('b', 1), ('c', 1)];
        assert_eq!(inherited(well_known), (33, vec![1, 90], receivers, 33 | 2000_u32 as u8, vec![33, 2000]));
        let barely_run = Summary { receivers: FxHashMap::default(), ..summary(1, 0, &[]) };
        let (calls, edges, receivers, ..) = inherited(barely_run);
        assert_eq!((calls, edges, receivers), (2000, vec![400, 5], vec![('b', 300), ('c', 200)]));
    }
}
