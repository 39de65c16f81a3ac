//! What a check finds. Its serialized form is the JSON of `phin check`.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It is expected to end the program.
    Error,
    /// It is guarded, or in a feature that the program may not use.
    Warning,
    /// Unreachable, or a duplicate class.
    Note,
}

/// How surely the code with a problem runs, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reachability {
    /// The application calls it, and no library has a branch on the way.
    Direct,
    /// Calls lead to it from an entry point.
    Called,
    /// Calls lead to it from a class that a framework's configuration names.
    Configured,
    /// Calls lead to it from a class that a class literal in reachable code or a service file names, and that reflection may create.
    Mentioned,
    /// Nothing is known to lead to it.
    Unreached,
}

/// What the referring jar declares about the library concerned. The strongest sign of a conflict comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// It needs the library, and was built for a newer version than the one that is there.
    OlderVersion,
    /// It needs the library, which is absent.
    Required,
    /// It needs the library, and was built for an earlier major version than the one that is there.
    NewerMajorVersion,
    /// It needs the library in another version, or can use it in a newer one.
    OtherVersion,
    /// The library is absent, and seems to be one that it needs.
    LikelyRequired,
    /// The library is there and does not fit, and the jar does not say that it needs it.
    Mismatch,
    /// Nothing is declared, or the JDK is concerned.
    None,
    /// The library is the very version that it was built for.
    AsBuilt,
    /// The library is absent, and is optional, provided, undeclared, or excluded by another library.
    Optional,
}

impl Evidence {
    pub(crate) fn is_skew(self) -> bool {
        matches!(self, Self::OlderVersion | Self::NewerMajorVersion | Self::OtherVersion | Self::Mismatch)
    }
}

/// A line in one of the project's files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SourceLine {
    /// The file.
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    /// Counted from 1.
    pub line: usize,
}

fn lossy<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// A library that is absent, or not in the version that another was built for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Conflict {
    /// As `group:artifact`, where those are known.
    pub library: String,
    /// The version that is asked for, if that is known.
    pub wanted: Option<String>,
    /// The artifact that asks.
    pub wanted_by: String,
    /// The artifacts from a direct dependency down to the one that asks.
    pub wanted_through: Vec<String>,
    /// The version on the class path. `None` if the library is absent.
    pub found: Option<String>,
    /// The artifacts from a direct dependency down to that version.
    pub found_through: Vec<String>,
    /// The line of the build that names the library.
    pub declared_at: Option<SourceLine>,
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
    /// How surely the code runs.
    pub reachability: Reachability,
    /// What the jars declare.
    pub evidence: Evidence,
    /// The artifacts and versions behind an error or warning, if the jars name them.
    pub conflict: Option<Conflict>,
    /// If [`finds_lines`](crate::Options::finds_lines) is set, a line for each step of `path`, then the line to change.
    #[serde(skip)]
    pub lines: Vec<SourceLine>,
    /// What makes it a warning.
    pub guard: Option<&'static str>,
    /// The message that the virtual machine gives.
    pub message: Option<String>,
    /// What is wrong.
    pub cause: String,
    /// What to do.
    pub fix: String,
    /// Equal for the findings that one change mends, such as all of a jar's uses of a missing package.
    pub group: String,
}

impl Finding {
    /// The [`error`](Self::error) of a class that is on the path twice, with different contents.
    pub const DUPLICATE: &str = "DuplicateClass";

    /// The conflict in one sentence, if the jars' declarations show one.
    pub fn headline(&self) -> Option<String> {
        let Conflict { library, wanted, wanted_by, found, .. } = self.conflict.as_ref()?;
        Some(match (wanted, found) {
            _ if self.evidence > Evidence::Mismatch || !self.shadowed.is_empty() => return None,
            (_, None) => format!("{wanted_by} needs {library}, which is not on the class path."),
            (Some(wanted), Some(found)) => {
                format!("{wanted_by} was built for {library} {wanted}, but {found} is on the class path.")
            }
            (None, Some(found)) => format!("{wanted_by} was built for another version of {library} than {found}."),
        })
    }

    /// Whether one change mends both, and they are equally severe.
    pub(crate) fn is_grouped_with(&self, other: &Self) -> bool {
        (self.severity, &self.group) == (other.severity, &other.group)
    }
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
    /// The entries of that baseline that are no errors any more, each with its line number.
    pub stale: Vec<(usize, String)>,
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
    /// The findings that one change mends, worst first. In each group the one that the program is surest to meet leads.
    pub fn groups(&self) -> impl Iterator<Item = &[Finding]> {
        self.findings.chunk_by(Finding::is_grouped_with)
    }

    /// The findings of one severity.
    pub fn with_severity(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.severity == severity)
    }
}
