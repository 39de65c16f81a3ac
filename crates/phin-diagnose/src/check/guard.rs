//! What stands between an error and the end of the program: handlers, and probes for a class or the Java version.

use std::ops::{BitAnd, BitOr};

use super::problem::Problem;

/// The errors that handlers tell apart, each with the position of its superclass if that is here too. Any other
/// counts as the last.
const ERRORS: [(&str, Option<usize>); 13] = [
    ("LinkageError", None),
    ("IncompatibleClassChangeError", Some(0)),
    ("ClassFormatError", Some(0)),
    ("UnsupportedClassVersionError", Some(2)),
    ("NoClassDefFoundError", Some(0)),
    ("VerifyError", Some(0)),
    ("ClassCircularityError", Some(0)),
    ("NoSuchMethodError", Some(1)),
    ("NoSuchFieldError", Some(1)),
    ("AbstractMethodError", Some(1)),
    ("IllegalAccessError", Some(1)),
    ("InstantiationError", Some(1)),
    ("ServiceConfigurationError", None),
];
const TOO_NEW: u32 = 1 << 3;
const SERVICE: u32 = 1 << 12;

// A mask has a bit for each error with a target outside the JDK, then one for each with a target in it.
const OUTSIDE_JDK: u32 = (1 << ERRORS.len()) - 1;
const IN_JDK: u32 = OUTSIDE_JDK << ERRORS.len();
const BY_HANDLER: u32 = 1 << 30;
const BY_PROBE: u32 = 1 << 29;
const BY_CHOICE: u32 = 1 << 28;
const BY_TABLE: u32 = 1 << 27;

/// A set of errors that are guarded against. Guards on one path add up (`|`), and only what all paths share holds (`&`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Guard {
    now: u32,
    /// The part that also covers later uses of an object or lambda made here. A handler for `Throwable` says nothing
    /// about those, but a probe, or a handler for linkage errors, shows that the code knows they may be absent.
    lasting: u32,
}

impl Guard {
    pub(super) const NONE: Self = Self { now: 0, lasting: 0 };
    /// Stronger than any guard: the state of code that nothing reaches.
    pub(super) const UNREACHED: Self = Self::lasting(u32::MAX);
    /// Behind a probe for a class that is absent, or on the side of any probe that is not taken.
    pub(super) const PROBE: Self = Self::lasting(OUTSIDE_JDK | IN_JDK | BY_PROBE | BY_CHOICE);
    /// Behind a test of the Java version whose outcome is not known. It covers what differs between JDKs.
    pub(super) const VERSION: Self = Self::lasting(TOO_NEW | IN_JDK | BY_PROBE);

    /// Behind any branch. It covers no error, but tells a library's optional feature from its only path.
    pub(super) const CHOICE: Self = Self::lasting(BY_CHOICE);

    /// On a class literal that fails behind a branch, as in a table of the implementations that a library can use.
    pub(super) const TABLE: Self = Self { now: BY_TABLE, lasting: 0 };

    const fn lasting(mask: u32) -> Self {
        Self { now: mask, lasting: mask }
    }

    /// What a handler for the class of that internal name catches. Without one it catches everything.
    pub(super) fn catching(class: Option<&[u8]>) -> Self {
        let in_both = |errors: u32| errors | errors << ERRORS.len() | BY_HANDLER;
        let Some(class) = class.filter(|&class| class != b"java/lang/Throwable" && class != b"java/lang/Error") else {
            return Self { now: in_both(OUTSIDE_JDK), lasting: 0 };
        };
        let simple_name = class.strip_prefix(b"java/lang/").or(class.strip_prefix(b"java/util/"));
        let Some(caught) = ERRORS.iter().position(|error| Some(error.0.as_bytes()) == simple_name) else {
            return Self::NONE;
        };
        let is_caught =
            |&error: &usize| std::iter::successors(Some(error), |&error| ERRORS[error].1).any(|above| above == caught);
        Self::lasting(in_both((0..ERRORS.len()).filter(is_caught).fold(0, |mask, error| mask | 1 << error)))
    }

    pub(super) fn is_none(self) -> bool {
        self.now & (OUTSIDE_JDK | IN_JDK) == 0
    }

    pub(super) fn is_chosen(self) -> bool {
        self.now & BY_CHOICE != 0
    }

    pub(super) fn is_in_table(self) -> bool {
        self.now & BY_TABLE != 0
    }

    pub(super) fn unchosen(self) -> Self {
        Self { now: self.now & !BY_CHOICE, lasting: self.lasting & !BY_CHOICE }
    }

    /// The errors of this guard that `other` does not have.
    pub(super) fn without(self, other: Self) -> Self {
        let taken = other.now & (OUTSIDE_JDK | IN_JDK);
        Self { now: self.now & !taken, lasting: self.lasting & !taken }
    }

    /// What remains for code that runs later.
    pub(super) fn later(self) -> Self {
        Self::lasting(self.lasting)
    }

    /// The guard on a service provider's constructor, whose errors are wrapped in a `ServiceConfigurationError`.
    pub(super) fn around_provider(self) -> Self {
        if self.now & SERVICE == 0 { self } else { self | Self::catching(None) }
    }

    /// The same guard, taken to hold for later uses too.
    pub(super) fn for_good(self) -> Self {
        Self::lasting(self.now)
    }

    pub(super) fn covers(self, problem: &Problem) -> bool {
        let name = if problem.subject.error == "BootstrapMethodError" { ERRORS[0].0 } else { &problem.subject.error };
        let error = ERRORS.iter().position(|error| error.0 == name).unwrap_or(ERRORS.len() - 1);
        self.now & 1 << (error + if problem.subject.target.has_jdk_name() { ERRORS.len() } else { 0 }) != 0
    }

    /// Whether the code shows that it knows of such a problem, by a probe or by a handler for linkage errors.
    pub(super) fn expects(self, problem: &Problem) -> bool {
        self.later().covers(problem) || self.now & BY_PROBE != 0
    }

    pub(super) fn description(self) -> &'static str {
        match self.now & BY_PROBE {
            0 => "a handler catches the error and carries on",
            _ => "a probe for a class or for the Java version comes first",
        }
    }
}

impl BitOr for Guard {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { now: self.now | other.now, lasting: self.lasting | other.lasting }
    }
}

impl BitAnd for Guard {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self { now: self.now & other.now, lasting: self.lasting & other.lasting }
    }
}
