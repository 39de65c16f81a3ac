//! Counts where two sets of verdicts agree, and keeps examples of where they do not.

use std::collections::BTreeMap;
use std::fmt;

use crate::{Mutant, Verdict};

/// The share of mutants that must get HotSpot's error class. A few cannot: of several faulty methods, HotSpot reports
/// the one whose name lies lowest in its memory.
const REQUIRED_AGREEMENT: f64 = 0.998;

const EXAMPLES_OF_EACH_KIND: usize = 10;

/// How a verdict differs from HotSpot's, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Difference {
    Crashed,
    WronglyAccepted,
    WronglyRefused,
    OtherClass,
    OtherMessage,
}

impl Difference {
    fn between(expected: &Verdict, found: &Verdict) -> Option<Self> {
        Some(match (expected, found) {
            (_, Verdict::Crashed(_)) => Self::Crashed,
            _ if expected == found => return None,
            (_, Verdict::Accepted) => Self::WronglyAccepted,
            (Verdict::Accepted, _) => Self::WronglyRefused,
            _ if expected.class() != found.class() => Self::OtherClass,
            _ => Self::OtherMessage,
        })
    }

    fn label(self) -> &'static str {
        match self {
            Self::Crashed => "crashed the VM",
            Self::WronglyAccepted => "accepted, but refused by HotSpot",
            Self::WronglyRefused => "refused, but accepted by HotSpot",
            Self::OtherClass => "refused with another error class",
            Self::OtherMessage => "refused with the same error class and another message",
        }
    }
}

/// The result of a comparison. It displays as a report.
#[derive(Default)]
pub struct Tally {
    /// HotSpot's verdicts, by class.
    expected: BTreeMap<String, usize>,
    differences: BTreeMap<Difference, Vec<String>>,
}

impl Tally {
    /// Compares the verdicts on some more mutants.
    pub fn add(&mut self, mutants: &[Mutant], hotspot: &[Verdict], found: &[Verdict]) {
        for ((Mutant { number, name, mutation, .. }, expected), found) in mutants.iter().zip(hotspot).zip(found) {
            *self.expected.entry(expected.class().into()).or_default() += 1;
            if let Some(difference) = Difference::between(expected, found) {
                let example =
                    format!("  {number}, {mutation} of {name}\n    HotSpot: {expected}\n    phin:    {found}");
                self.differences.entry(difference).or_default().push(example);
            }
        }
    }

    /// The share of mutants whose verdict differs by less than `difference`.
    fn share_better_than(&self, difference: Difference) -> f64 {
        let worse: usize = self.differences.range(..=difference).map(|(_, examples)| examples.len()).sum();
        1.0 - worse as f64 / self.expected.values().sum::<usize>() as f64
    }

    /// The share of mutants with HotSpot's verdict, down to the first line of the message.
    pub fn same_message(&self) -> f64 {
        self.share_better_than(Difference::OtherMessage)
    }

    /// Whether none crashed, all and only those that HotSpot accepts were accepted, and enough got its error class.
    pub fn passes(&self) -> bool {
        self.differences.range(..=Difference::WronglyRefused).next().is_none()
            && self.share_better_than(Difference::OtherClass) >= REQUIRED_AGREEMENT
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (difference, examples) in self.differences.iter().rev() {
            writeln!(f, "{} {}:", examples.len(), difference.label())?;
            examples.iter().take(EXAMPLES_OF_EACH_KIND).try_for_each(|example| writeln!(f, "{example}"))?;
        }
        writeln!(f, "HotSpot's verdicts on {} mutants:", self.expected.values().sum::<usize>())?;
        self.expected.iter().try_for_each(|(class, count)| writeln!(f, "{count:8} {class}"))?;
        let (class, message) = (self.share_better_than(Difference::OtherClass), self.same_message());
        write!(f, "Same error class: {:.3}%. Same message too: {:.3}%.", 100.0 * class, 100.0 * message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally_with(expected: Verdict, found: Verdict) -> Tally {
        let mutant = || Mutant { number: 0, name: "A".into(), mutation: "text", bytes: Vec::new() };
        let mut tally = Tally::default();
        (0..999).for_each(|_| tally.add(&[mutant()], &[Verdict::Accepted], &[Verdict::Accepted]));
        tally.add(&[mutant()], &[expected], &[found]);
        tally
    }

    #[test]
    fn one_wrong_acceptance_or_crash_fails_but_one_other_error_in_a_thousand_passes() {
        let refused = |class| Verdict::refused(class, "why");
        assert!(!tally_with(refused("A"), Verdict::Accepted).passes());
        assert!(!tally_with(refused("A"), Verdict::Crashed("signal".into())).passes());
        assert!(tally_with(refused("A"), refused("B")).passes());
    }
}
