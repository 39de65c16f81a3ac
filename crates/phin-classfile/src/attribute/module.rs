//! The `Module` attribute (JVMS 4.7.25).

use nom::Parser;

use crate::flags::{ModuleFlags, PackageFlags, RequiresFlags};
use crate::grammar::{Parsed, Structure, flags, index, optional_index, table, u2};
use crate::list::List;
use crate::pool::PoolIndex;
use crate::reader::{Reader, index_at, u16_at};
use crate::table::{Row, Table};

/// A module's declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Module<'data> {
    /// Its `Module` constant.
    pub name: PoolIndex,
    /// Its flags.
    pub flags: ModuleFlags,
    /// The `Utf8` constant of its version.
    pub version: Option<PoolIndex>,
    /// The modules that it depends on.
    pub requires: Table<'data, Requires>,
    /// The packages whose public types others may use.
    pub exports: List<'data, PackageAccess<'data>>,
    /// The packages open to deep reflection.
    pub opens: List<'data, PackageAccess<'data>>,
    /// The `Class` constants of the services that it looks up.
    pub uses: Table<'data, PoolIndex>,
    /// The services that it implements.
    pub provides: List<'data, Provides<'data>>,
}

impl<'data> Structure<'data> for Module<'data> {
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        (index, flags, optional_index, table(u2), List::parse, List::parse, table(u2), List::parse)
            .map(|(name, flags, version, requires, exports, opens, uses, provides)| Self {
                name,
                flags,
                version,
                requires,
                exports,
                opens,
                uses,
                provides,
            })
            .parse(input)
    }
}

/// A `requires` directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Requires {
    /// The `Module` constant of the dependence.
    pub module: PoolIndex,
    /// Its flags.
    pub flags: RequiresFlags,
    /// The `Utf8` constant of the version compiled against.
    pub version: Option<PoolIndex>,
}

impl Row for Requires {
    const SIZE: usize = 6;

    fn decode(bytes: &[u8]) -> Self {
        let flags = RequiresFlags::from_bits_retain(u16_at(bytes, 2));
        Self { module: index_at(bytes, 0), flags, version: index_at(bytes, 4).nonzero() }
    }
}

/// An `exports` or `opens` directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackageAccess<'data> {
    /// The `Package` constant.
    pub package: PoolIndex,
    /// Its flags.
    pub flags: PackageFlags,
    /// The `Module` constants of those given access; empty for everyone.
    pub to: Table<'data, PoolIndex>,
}

impl<'data> Structure<'data> for PackageAccess<'data> {
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        (index, flags, table(u2)).map(|(package, flags, to)| Self { package, flags, to }).parse(input)
    }
}

/// A `provides` directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Provides<'data> {
    /// The `Class` constant of the service.
    pub service: PoolIndex,
    /// The `Class` constants of its implementations.
    pub with: Table<'data, PoolIndex>,
}

impl<'data> Structure<'data> for Provides<'data> {
    fn parse(input: Reader<'data>) -> Parsed<'data, Self> {
        (index, table(u2)).map(|(service, with)| Self { service, with }).parse(input)
    }
}
