//! Run-time classes and the rules that link them (JVMS 5.3.5 and 5.4), with HotSpot's errors in HotSpot's order.
//!
//! A [`Class`], [`Method`], [`Field`], [`Loader`] or [`Module`] is a one-word `Copy` pointer into an [`Arena`], valid
//! until that arena is freed. An upper crate stores its own data in them through [`Attachments`], and supplies
//! loading through an [`Environment`]. This crate does not know where bytes come from.
//!
//! | JVMS | Module |
//! | --- | --- |
//! | 5.3.3 array classes | `array` |
//! | 5.3.4 what imposes loader constraints | `constraints` |
//! | 5.3.5 deriving a class | `derive`, `hierarchy` |
//! | 5.3.6 modules | `model::module` |
//! | 5.4.2 preparation | `layout`, `vtable` |
//! | 5.4.3 resolution | `resolve`, `lookup` |
//! | 5.4.4 access control | `access`, `nest` |
//! | 5.4.5, 5.4.6 overriding and selection | `vtable`, `select` |
//!
//! ```
//! use phin_linker::{Class, Dispatch, LinkageError, Method, ResolvedMethod};
//!
//! /// What an interpreter does when a call meets a class for the first time.
//! fn target(call: ResolvedMethod<()>, receiver: Class<()>) -> Result<Method<()>, LinkageError> {
//!     match call.dispatch() {
//!         Dispatch::Direct => Ok(call.method),
//!         Dispatch::Virtual(_) | Dispatch::Interface => call.select(receiver),
//!     }
//! }
//! ```

mod access;
mod array;
mod attachments;
mod constraints;
mod derive;
mod environment;
pub mod error;
mod hierarchy;
mod layout;
mod lookup;
mod model;
mod nest;
mod redefine;
mod resolve;
mod select;
mod vtable;

pub use access::check_class_access;
pub use array::MAX_DIMENSIONS;
pub use attachments::{Attachments, Scoped};
pub use constraints::impose_overriding_constraints;
pub use derive::{Derivation, Hidden, derive, derive_edition};
pub use environment::{Environment, ExceptionKind};
pub use error::{Error, LinkageError, LinkageFault, Result};
pub use hierarchy::Supertypes;
pub use layout::{FieldLayout, HEADER_SIZE, InjectedField, REFERENCE_SIZE, size_of_value};
pub use model::{
    Arena, ArenaData, Audience, Cause, Class, ClassData, ClassId, Content, Field, Loader, LoaderData, LoaderKind,
    LoaderSpec, MemberData, Method, Module, ModuleData, ModuleError, ModuleSpec, OwnedFile, Package, PackageData,
    Phase, Provenance, Reason, Shape, Signature, ThreadId, package_of,
};
pub use nest::{are_nestmates, nest_host};
pub use phin_classfile::instruction::InvokeKind;
pub use redefine::{ForbiddenChange, forbidden_change};
pub use resolve::{
    FieldUse, HandleTarget, Lookup, check_field_use, check_instantiable, find_class, find_field, find_handle_target,
    find_method, resolve_class, resolve_field, resolve_method,
};
pub use select::{Dispatch, ResolvedMethod, check_special_receiver};
pub use vtable::VtableIndex;
