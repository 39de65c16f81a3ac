//! All that the VM knows about the class library's internals: the names of the classes, fields and methods that it
//! uses, and what differs between releases. Each name is looked up when it is first used.

pub(crate) mod annotations;
mod boxing;
pub(crate) mod inspect;
mod invoke;
mod jni;
mod lang;
mod legacy;
mod lookup;
mod management;
pub(crate) mod properties;
mod reflect;
pub(crate) mod releases;
mod stacks;
pub(crate) mod startup;

pub(crate) use self::boxing::{read_field, write_field};
pub(crate) use self::invoke::*;
pub(crate) use self::jni::*;
pub(crate) use self::lang::*;
pub(crate) use self::legacy::*;
pub(crate) use self::lookup::{JdkClass, JdkField, JdkMethod};
pub(crate) use self::management::*;
pub(crate) use self::reflect::*;
pub(crate) use self::stacks::*;

/// Declares a module for each class, with `CLASS` and a static for each member.
///
/// A second class name is the one that JDK 8 has. A method's descriptor is left out where its name is enough, and then
/// may differ between releases.
macro_rules! library {
    ($($module:ident = $name:literal $(or $legacy:literal)? {
        $(fields { $($field:ident = $field_name:literal),* $(,)? })?
        $(methods { $($method:ident = $method_name:literal $($descriptor:literal)?),* $(,)? })?
    })*) => {$(
        pub(crate) mod $module {
            pub static CLASS: $crate::jdk::JdkClass = $crate::jdk::JdkClass::new(&[$name $(, $legacy)?]);
            $($(pub static $field: $crate::jdk::JdkField = $crate::jdk::JdkField::new(&CLASS, $field_name);)*)?
            $($(pub static $method: $crate::jdk::JdkMethod =
                $crate::jdk::JdkMethod::new(&CLASS, $method_name, concat!($($descriptor)?));)*)?
        }
    )*};
}

use library;
