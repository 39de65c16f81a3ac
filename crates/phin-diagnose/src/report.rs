//! What a check finds. Its serialized form is the JSON of `phin check`.

use std::time::Duration;

use serde::Serialize;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Reachable, and not guarded.
    Error,
    /// Reachable only behind a handler or a probe.
    Warning,
    /// Unreachable, or a duplicate class.
    Note,
}

/// A place in a program's source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Location {
    /// The method, as `acme.App.main`.
    pub method: String,
    /// The source file, if the class names one.
    pub file: Option<String>,
    /// The line, if the class has line numbers.
    pub line: Option<u16>,
}

/// One root cause, as one class meets it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// The simple name of the Java error, or `DuplicateClass`.
    pub error: String,
    /// The referring class: the subclass for a bad supertype or a missing implementation, the service for a provider.
    pub from: String,
    /// The jar or folder that `from` is in.
    pub from_source: Option<String>,
    /// That jar's Maven coordinates.
    pub from_coordinates: Option<String>,
    /// The class concerned.
    pub target: String,
    /// The jar, folder or JDK module whose copy of `target` won.
    pub target_source: Option<String>,
    /// That jar's Maven coordinates.
    pub target_coordinates: Option<String>,
    /// The field as `name:descriptor`, or the method's name and descriptor.
    pub member: Option<String>,
    /// The most similar member that does exist, as Java source declares it.
    pub nearest: Option<String>,
    /// The jars whose copy of the class loses, though it would link. For a duplicate, those whose copy differs.
    pub shadowed: Vec<String>,
    /// The instruction that fails.
    pub location: Option<Location>,
    /// The calls that lead to it from an entry point. Empty if it is unreachable.
    pub path: Vec<String>,
    /// What makes it a warning.
    pub guard: Option<&'static str>,
    /// The message that the virtual machine gives.
    pub message: Option<String>,
    /// What is wrong.
    pub cause: String,
    /// What to do.
    pub fix: String,
    /// Equal for the findings that one change mends, such as all of a jar's uses of a missing package.
    #[serde(skip)]
    pub group: String,
}

impl Finding {
    /// The [`error`](Self::error) of a class that is on the path twice, with different contents.
    pub const DUPLICATE: &str = "DuplicateClass";
}

/// A class that the virtual machine would refuse to load or link.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unlinkable {
    /// Its name.
    pub class: String,
    /// The simple name of the Java error.
    pub error: String,
    /// The jar or folder that it is in.
    pub source: String,
}

/// The outcome of a check. Apart from the timings, it does not depend on the number of threads.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The version of this format.
    pub version: u32,
    /// The version of the JDK that was checked against.
    pub jdk: String,
    /// The number of classes checked. Copies that an earlier one shadows are not counted.
    pub classes: usize,
    /// The number of jars and folders that they are in.
    pub sources: usize,
    /// Where reachability starts. Empty if all code counts as reachable.
    pub entry_points: Vec<String>,
    /// The root causes, worst first.
    pub findings: Vec<Finding>,
    /// The number of errors that a [`Baseline`](crate::Baseline) took out of the findings.
    pub baselined: usize,
    /// Every class that would not load or link, reachable or not.
    pub unlinkable: Vec<Unlinkable>,
    /// The files and entries that could not be read, which make the check incomplete.
    pub unreadable: Vec<String>,
    /// What was passed over as `java` passes it over, such as an absent class path entry.
    pub skipped: Vec<String>,
    /// The time that each step took.
    #[serde(skip)]
    pub timings: Vec<(&'static str, Duration)>,
}

impl Report {
    /// The findings of one severity.
    pub fn with_severity(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.severity == severity)
    }
}
