//! Known errors, so that a build fails only on new ones.
//!
//! An error is known by its class, the two classes concerned and the member. Jar names, versions, lines and the
//! numbers of anonymous classes are left out, since a rebuild changes them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use crate::{Finding, Report, Severity};

const HEADER: &str = "# phin baseline 1: error, from, target, member";

/// A set of errors. As text it has one sorted line for each. `#` starts a comment at the start of a word.
#[derive(Clone, Debug, Default)]
pub struct Baseline(BTreeMap<String, Line>);

/// Where an entry was read, and the comment after it.
#[derive(Clone, Debug, Default)]
struct Line {
    number: usize,
    comment: Option<String>,
}

impl PartialEq for Baseline {
    fn eq(&self, other: &Self) -> bool {
        self.0.keys().eq(other.0.keys())
    }
}

impl Eq for Baseline {}

/// Text that is not a baseline.
#[derive(Debug, thiserror::Error)]
#[error("line {0} is not `ERROR FROM TARGET [MEMBER]`; a baseline is written by --write-baseline")]
pub struct BaselineError(usize);

/// `Outer$1$2` as `Outer$#$#`, with no white space left in it.
fn stable(name: &str) -> String {
    let mut parts = name.split('$');
    let first = parts.next().map(str::to_owned);
    let rest = parts.map(|part| match part.trim_start_matches(|c: char| c.is_ascii_digit()) {
        tail if tail.len() < part.len() => format!("$#{tail}"),
        _ => format!("${part}"),
    });
    first.into_iter().chain(rest).collect::<String>().replace(|c: char| c.is_whitespace() || c.is_control(), "?")
}

impl Finding {
    /// What identifies it across rebuilds and new versions of its jars.
    pub fn fingerprint(&self) -> String {
        let parts = [&self.error, &self.from, &self.target].into_iter().chain(&self.member);
        parts.map(|part| stable(part)).collect::<Vec<_>>().join(" ")
    }
}

impl Baseline {
    /// The errors of a report.
    pub fn of(report: &Report) -> Self {
        Self(report.with_severity(Severity::Error).map(|finding| (finding.fingerprint(), Line::default())).collect())
    }

    /// The same errors, with the comments that `earlier` has after them.
    pub fn with_comments_of(mut self, earlier: &Self) -> Self {
        self.0
            .iter_mut()
            .for_each(|(entry, line)| line.comment = earlier.0.get(entry).and_then(|it| it.comment.clone()));
        self
    }

    /// Takes the known errors out of the report's findings, counts them there, and lists the stale entries.
    pub fn apply(&self, report: &mut Report) {
        let errors: BTreeSet<_> = report.with_severity(Severity::Error).map(Finding::fingerprint).collect();
        let stale = self.0.iter().filter(|(entry, _)| !errors.contains(*entry));
        report.stale.extend(stale.map(|(entry, line)| (line.number, entry.clone())));
        report.stale.sort();
        let before = report.findings.len();
        report
            .findings
            .retain(|finding| finding.severity != Severity::Error || !self.0.contains_key(&finding.fingerprint()));
        report.baselined += before - report.findings.len();
    }
}

impl FromStr for Baseline {
    type Err = BaselineError;

    fn from_str(text: &str) -> Result<Self, BaselineError> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let entries = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(|(line, number)| {
            let mut marks = line.match_indices('#').map(|(at, _)| line.split_at(at));
            let commented = marks.find(|(entry, _)| entry.ends_with(char::is_whitespace));
            let words: Vec<_> = commented.map_or(line, |(entry, _)| entry).split_whitespace().collect();
            let line = Line { number, comment: commented.map(|(_, comment)| comment.to_owned()) };
            let is_entry = (3..=4).contains(&words.len()) && words[0].chars().all(|c| c.is_ascii_alphabetic());
            is_entry.then(|| (words.join(" "), line)).ok_or(BaselineError(number))
        });
        entries.collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}")?;
        self.0.iter().try_for_each(|(entry, line)| match &line.comment {
            Some(comment) => writeln!(f, "{entry}  {comment}"),
            None => writeln!(f, "{entry}"),
        })
    }
}
