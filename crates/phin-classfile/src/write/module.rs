//! The `Module` attribute, owned (JVMS 4.7.25). Each type is made from its namesake in [`attribute`] with `From`.

use super::output::{Encode, Output, Written};
use crate::attribute::{self, Requires};
use crate::flags::{ModuleFlags, PackageFlags};
use crate::pool::PoolIndex;

/// A module's declaration. The fields hold what those of [`attribute::Module`] do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the borrowed type documents them")]
pub struct Module {
    pub name: PoolIndex,
    pub flags: ModuleFlags,
    pub version: Option<PoolIndex>,
    pub requires: Vec<Requires>,
    pub exports: Vec<PackageAccess>,
    pub opens: Vec<PackageAccess>,
    pub uses: Vec<PoolIndex>,
    pub provides: Vec<Provides>,
}

/// An `exports` or `opens` directive. The fields hold what those of [`attribute::PackageAccess`] do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the borrowed type documents them")]
pub struct PackageAccess {
    pub package: PoolIndex,
    pub flags: PackageFlags,
    pub to: Vec<PoolIndex>,
}

/// A `provides` directive. The fields hold what those of [`attribute::Provides`] do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the borrowed type documents them")]
pub struct Provides {
    pub service: PoolIndex,
    pub with: Vec<PoolIndex>,
}

impl From<attribute::Module<'_>> for Module {
    fn from(module: attribute::Module<'_>) -> Self {
        Self {
            name: module.name,
            flags: module.flags,
            version: module.version,
            requires: module.requires.iter().collect(),
            exports: module.exports.map(PackageAccess::from).collect(),
            opens: module.opens.map(PackageAccess::from).collect(),
            uses: module.uses.iter().collect(),
            provides: module.provides.map(Provides::from).collect(),
        }
    }
}

impl From<attribute::PackageAccess<'_>> for PackageAccess {
    fn from(access: attribute::PackageAccess<'_>) -> Self {
        Self { package: access.package, flags: access.flags, to: access.to.iter().collect() }
    }
}

impl From<attribute::Provides<'_>> for Provides {
    fn from(provides: attribute::Provides<'_>) -> Self {
        Self { service: provides.service, with: provides.with.iter().collect() }
    }
}

impl Encode for Module {
    fn encode(&self, out: &mut Output) -> Written {
        out.index(self.name).u16(self.flags.bits()).optional(self.version);
        out.list("required modules", &self.requires)?;
        out.list("exported packages", &self.exports)?;
        out.list("open packages", &self.opens)?;
        out.list("used services", &self.uses)?;
        out.list("provided services", &self.provides)
    }
}

impl Encode for Requires {
    fn encode(&self, out: &mut Output) -> Written {
        out.index(self.module).u16(self.flags.bits()).optional(self.version).done()
    }
}

impl Encode for PackageAccess {
    fn encode(&self, out: &mut Output) -> Written {
        out.index(self.package).u16(self.flags.bits()).list("modules given access", &self.to)
    }
}

impl Encode for Provides {
    fn encode(&self, out: &mut Output) -> Written {
        out.index(self.service).list("implementations of a service", &self.with)
    }
}
