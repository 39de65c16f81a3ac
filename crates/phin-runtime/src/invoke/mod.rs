//! The VM's half of `java.lang.invoke`. The JDK's Java code builds every handle; the VM asks it to, and resolves the
//! members that it names.

mod constants;
mod members;
mod polymorphic;

pub(crate) use self::constants::LinkedConstants;
pub(crate) use self::members::NATIVES;
