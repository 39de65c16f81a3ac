//! Attributes (JVMS 4.7).

mod class;
mod code;
mod raw;

pub use class::BootstrapMethod;
pub use code::{Code, ExceptionHandler, LineNumber};
pub use raw::{Attributes, RawAttribute};
