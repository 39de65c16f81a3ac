//! Run-time metadata: classes, members, loaders and modules, behind `Copy` pointers. All `unsafe` is in this module.

mod arena;
mod cache;
mod class;
mod content;
mod edition;
mod lifecycle;
mod loader;
mod member;
mod module;
mod pointer;
mod provenance;

pub use arena::{Arena, ArenaData};
pub(crate) use class::{Blueprint, Traits};
pub use class::{Class, ClassData, Shape};
pub use content::{Content, OwnedFile};
pub(crate) use content::{Span, Text, TextBuilder};
pub use lifecycle::{Phase, ThreadId};
pub use loader::{Loader, LoaderData, LoaderKind, LoaderSpec};
pub(crate) use member::{Declaration, SignatureIndex};
pub use member::{Field, MemberData, Method, Signature};
pub use module::{Audience, Module, ModuleData, ModuleError, ModuleSpec, Package, PackageData, package_of};
pub use provenance::{Cause, ClassId, Provenance, Reason};
