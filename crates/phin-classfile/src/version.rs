//! Class file versions and the Java releases that define them (JVMS 4.1).

use std::fmt;

/// A class file's `major_version` and `minor_version`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// 45 for Java 1.1, and one more for each release since.
    pub major: u16,
    /// Zero since Java 12, unless the class uses preview features.
    pub minor: u16,
}

impl Version {
    /// The minor version that marks a class as depending on preview features.
    pub const PREVIEW_MINOR: u16 = u16::MAX;

    /// The version `major.minor`.
    pub const fn new(major: u16, minor: u16) -> Self {
        Self { major, minor }
    }

    /// The release that introduced this major version.
    pub const fn release(self) -> Release {
        Release(self.major.saturating_sub(Release::MAJOR_OFFSET))
    }

    /// Whether the class is of Java `feature`'s format or a later one: `since(7)` means major 51 and up.
    #[inline]
    pub const fn since(self, feature: u16) -> bool {
        self.major >= feature + Release::MAJOR_OFFSET
    }

    /// Whether the class depends on its release's preview features.
    pub const fn is_preview(self) -> bool {
        self.since(12) && self.minor == Self::PREVIEW_MINOR
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A Java feature release, such as `Release(17)`. It selects the rules that differ between JVMs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(pub u16);

impl Release {
    /// The newest release whose rules this crate knows.
    pub const LATEST: Self = Self(25);

    const MAJOR_OFFSET: u16 = 44;

    /// The newest class file version that this release runs.
    pub const fn class_version(self) -> Version {
        Version::new(self.0.saturating_add(Self::MAJOR_OFFSET), 0)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
