//! Finds class bytes by name, and knows nothing of what is in them.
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

mod error;
mod jdk;
mod jimage;
pub mod limits;
mod mapping;

pub use error::{Error, ErrorKind};
pub use jdk::{Jdk, JdkError};
pub use jimage::{Jimage, Resource};
