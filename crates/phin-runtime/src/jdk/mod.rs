//! All that the VM knows about the class library's internals: the names of the classes, fields and methods that it
//! uses, and what differs between releases. Each name is looked up when it is first used.

pub mod annotations;
mod archives;
mod boxing;
mod buffers;
pub mod crypto;
pub(crate) mod errors;
mod features;
mod foreign;
pub mod inspect;
mod invoke;
mod jni;
mod lang;
mod legacy;
mod lookup;
mod management;
pub mod properties;
mod reflect;
pub mod releases;
mod stacks;
mod tools;

pub use self::archives::*;
pub use self::boxing::{boxed, read_field, unboxed, write_field};
pub use self::buffers::new_direct_buffer;
pub use self::features::Feature;
pub use self::foreign::*;
pub use self::invoke::*;
pub use self::jni::*;
pub use self::lang::*;
pub use self::legacy::*;
pub use self::lookup::{JdkClass, JdkField, JdkMethod};
pub use self::management::*;
pub use self::reflect::*;
pub use self::stacks::*;
pub use self::tools::*;

/// Declares a module for each class, with `CLASS` and a static for each member.
///
/// A second class name is the one that JDK 8 has. A method's descriptor is left out where its name is enough, and then
/// may differ between releases.
macro_rules! library {
    ($($module:ident = $name:literal $(or $legacy:literal)? {
        $(fields { $($field:ident = $field_name:literal),* $(,)? })?
        $(methods { $($method:ident = $method_name:literal $($descriptor:literal)?),* $(,)? })?
    })*) => {$(
        #[doc = concat!("`", $name, "`.")]
        pub mod $module {
            /// The class itself.
            pub static CLASS: $crate::jdk::JdkClass = $crate::jdk::JdkClass::new(&[$name $(, $legacy)?]);
            $($(#[doc = concat!("The field `", $field_name, "`.")]
                pub static $field: $crate::jdk::JdkField = $crate::jdk::JdkField::new(&CLASS, $field_name);)*)?
            $($(#[doc = concat!("The method `", $method_name, "`.")]
                pub static $method: $crate::jdk::JdkMethod =
                $crate::jdk::JdkMethod::new(&CLASS, $method_name, concat!($($descriptor)?));)*)?
        }
    )*};
}

use library;
