//! Finds class bytes by name, and knows nothing of what is in them.
//!
//! | Type | What it reads |
//! | --- | --- |
//! | [`Jdk`] | An installed JDK: finding one, its version, its folders |
//! | [`Jimage`] | The runtime image of JDK 9 and later |
//! | [`BootClassPath`] | What the bootstrap loader of any JDK sees |
//! | [`Source`] | One class path entry: a folder, a jar, a jmod, or a part of a larger archive |
//! | [`ClassPath`] | Sources in the order of `java`'s search, with wildcards and manifest `Class-Path` |
//! | [`Application`] | A jar, war, ear, Spring Boot or Quarkus application, as the loaders that it implies |
//! | [`PomReader`] | The dependencies that a jar declares |
//! | [`Signatures`] | Who signed a jar, and whether it has changed since |
//!
//! Everything can be read from many threads at once. Damaged input is an [`Error`], never a panic.
//!
//! ```
//! use phin_classpath::{Jdk, Jimage};
//!
//! for jdk in Jdk::installed() {
//!     let Some(path) = jdk.jimage_path() else { continue };
//!     let image = Jimage::open(path)?;
//!     let object = image.find_class("java/lang/Object").expect("every JDK has it");
//!     assert_eq!(object.module(), "java.base");
//!     assert!(object.read()?.starts_with(&[0xCA, 0xFE, 0xBA, 0xBE]));
//! }
//! # Ok::<(), phin_classpath::Error>(())
//! ```

mod application;
mod archive;
mod boot;
mod class_path;
mod error;
mod jdk;
mod jimage;
pub mod limits;
mod manifest;
mod mapping;
mod maven;
mod signature;
mod source;
mod wildcard;

pub use application::{Application, Delegation, LoaderPlan, Packaging};
pub use boot::{BootClass, BootClassPath, BootOverrides, Origin};
pub use class_path::ClassPath;
pub use error::{Error, ErrorKind};
pub use jdk::{Jdk, JdkError};
pub use jimage::{Jimage, Resource};
pub use manifest::{Import, Manifest};
pub use maven::{Coordinates, Dependency, Need, Pom, PomReader, compare_versions};
pub use signature::{Signatures, Signers};
pub use source::Source;
pub use wildcard::expand_wildcards;
