//! Format checking (JVMS 4.8), with the static rules of JVMS 4.1 to 4.7 that HotSpot applies when it parses a class.
//!
//! The checks walk the file from front to back and trust no length that they have not reached, so that of several
//! faults they report the one that HotSpot does. They need no other class. As in HotSpot, they leave the code and the
//! stack maps to the verifier, and the contents of annotations and generic signatures to reflection.

mod attributes;
mod class;
mod class_attributes;
mod code;
mod error;
mod flags;
mod members;
mod names;
mod pool;

pub use error::{FormatError, Owner, Violation};

use smallvec::SmallVec;

use crate::class::{ClassFile, parse_version};
use crate::flags::ClassFlags;
use crate::member::Located;
use crate::mutf8::Mutf8;
use crate::pool::{ConstantPool, PoolIndex, Tag};
use crate::reader::Reader;
use crate::version::{Release, Version};

type Checked<T = ()> = Result<T, FormatError>;

/// The JVM whose verdict is wanted, and what it was asked to define.
#[derive(Clone, Copy, Debug)]
pub struct FormatOptions<'a> {
    /// The JVM's release.
    pub release: Release,
    /// Whether preview features are enabled.
    pub preview: bool,
    /// The name that the class must have; `None` accepts any.
    pub name: Option<Mutf8<'a>>,
}

impl Default for FormatOptions<'_> {
    /// The latest release, without preview features, expecting no particular name.
    fn default() -> Self {
        Self { release: Release::LATEST, preview: false, name: None }
    }
}

impl<'data> ClassFile<'data> {
    /// Reads a class file and applies the format checks, as a JVM does before it defines a class.
    pub fn parse_checked(bytes: &'data [u8], options: &FormatOptions<'_>) -> Result<Self, FormatError> {
        let named = |error: FormatError| error.in_class(options.name);
        let mut reader = Reader::new(bytes, 0);
        let version = parse_version(&mut reader).map_err(|error| named(error.into()))?;
        check_version(version, options).map_err(|violation| named(FormatError::new(violation, 4)))?;
        let (pool, kinds) = pool::parse(bytes, &mut reader, version).map_err(named)?;
        let mut checker = Checker::new(&pool, reader, version, options.release);
        checker.class(options.name, &kinds).map_err(|error| error.in_class(options.name.or(checker.name)))?;
        let located = Some(checker.located);
        Self::parse_body(bytes, version, pool, reader, located).map_err(|error| named(error.into()))
    }
}

fn check_version(version: Version, options: &FormatOptions<'_>) -> Result<(), Violation> {
    let (release, newest) = (options.release, options.release.class_version().major);
    let violation = match version {
        Version { major: ..45, .. } => Violation::VersionTooOld { version },
        Version { major, .. } if major > newest => Violation::VersionTooNew { version, release },
        // Before Java 12 gave the minor version a meaning, it only counted in the comparison with the newest.
        Version { major, minor: 1..=0xFFFE } if major == newest && !version.since(12) => {
            Violation::VersionTooNew { version, release }
        }
        Version { minor, .. } if minor == 0 || !version.since(12) => return Ok(()),
        _ if !version.is_preview() => Violation::MinorVersion { version },
        Version { major, .. } if major != newest => Violation::OtherPreview { version, release },
        _ if !options.preview => Violation::PreviewDisabled { version },
        _ => return Ok(()),
    };
    Err(violation)
}

/// The state of one walk over a class file. Each sibling module adds the checks for one part of it.
struct Checker<'pool, 'data> {
    pool: &'pool ConstantPool<'data>,
    reader: Reader<'data>,
    version: Version,
    release: Release,
    /// The class's name, once the walk has passed it.
    name: Option<Mutf8<'data>>,
    flags: ClassFlags,
    /// What each `Utf8` constant has been found good for, since most are used many times.
    texts: Vec<names::Findings>,
    /// How many bootstrap methods the pool needs.
    bootstrap_methods_needed: usize,
    /// The keys of the current method's local variables, then of their generic types.
    variables: [SmallVec<[u64; 32]>; 2],
    located: Located<'data>,
}

impl<'pool, 'data> Checker<'pool, 'data> {
    fn new(pool: &'pool ConstantPool<'data>, reader: Reader<'data>, version: Version, release: Release) -> Self {
        Self {
            pool,
            reader,
            version,
            release,
            name: None,
            flags: ClassFlags::empty(),
            texts: vec![names::Findings::default(); pool.count()],
            bootstrap_methods_needed: 0,
            variables: Default::default(),
            located: Located::default(),
        }
    }

    #[cold]
    fn fail<T>(&self, violation: Violation) -> Checked<T> {
        Err(FormatError::new(violation, self.reader.offset()))
    }

    #[inline(always)]
    fn require(&self, holds: bool, violation: impl FnOnce() -> Violation) -> Checked {
        if holds { Ok(()) } else { self.fail(violation()) }
    }

    /// Requires the constant at `index` to be a `tag`.
    #[inline(always)]
    fn expect(&self, index: PoolIndex, tag: Tag, violation: impl FnOnce(u16) -> Violation) -> Checked {
        self.require(self.pool.is(index, tag), || violation(index.0))
    }

    /// Reads an index that must name a `tag`.
    #[inline(always)]
    fn read_index(&mut self, tag: Tag, violation: impl FnOnce(u16) -> Violation) -> Checked<PoolIndex> {
        let index = self.reader.index()?;
        self.expect(index, tag, violation).map(|()| index)
    }

    /// The text of a constant known to be a `Utf8`.
    #[inline(always)]
    fn text(&self, index: PoolIndex) -> Mutf8<'data> {
        self.pool.utf8(index).unwrap_or_default()
    }

    /// Requires `length` more bytes without reading them.
    #[inline(always)]
    fn need(&self, length: usize) -> Checked {
        self.require(self.reader.rest().len() >= length, || Violation::Truncated)
    }
}

/// The position of the first key that equals an earlier one.
fn first_repeat<K: Ord + std::hash::Hash>(keys: impl ExactSizeIterator<Item = K> + Clone) -> Option<usize> {
    use std::hash::BuildHasher;
    /// Keys that are chosen to crowd the table must not make this quadratic.
    const MAX_PROBES: usize = 16;
    if keys.len() < 2 {
        return None;
    }
    // A table of hashes settles nearly every class quickly. The keys themselves are sorted only if two collide.
    let mut table = SmallVec::<[u32; 128]>::from_elem(0, (4 * keys.len()).next_power_of_two());
    let is_new = |key: K| {
        let (hash, mask) = (rustc_hash::FxBuildHasher.hash_one(key), table.len() - 1);
        let mark = (hash >> 32) as u32 | 1;
        let free = (0..MAX_PROBES)
            .map(|step| (hash as usize).wrapping_add(step) & mask)
            .find(|&at| [0, mark].contains(&table[at]));
        free.is_some_and(|at| std::mem::replace(&mut table[at], mark) == 0)
    };
    if keys.clone().all(is_new) {
        return None;
    }
    let mut sorted: Vec<_> = keys.zip(0..).collect();
    sorted.sort_unstable();
    sorted.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[1].1).min()
}
