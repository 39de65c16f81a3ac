//! What the runtime keeps beside each class and method, and what follows from a class's file alone.

mod modifiers;
mod native_methods;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use indexmap::IndexMap;
use parking_lot::Mutex;
use phin_classfile::{Bci, PoolIndex};
use phin_heap::OwnerCell;
use phin_interpreter::Action;
use phin_linker::LinkageError;
use rustc_hash::FxHashMap;

pub use self::modifiers::{is_record, modifiers};
pub use self::native_methods::{Prototype, native_function};
use crate::prelude::*;

/// Something in a class that is resolved once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ConstantKey {
    Constant(PoolIndex),
    /// Each `invokedynamic` is a call site of its own. The method is given by its index.
    CallSite(u16, Bci),
}

/// Whether a constant is text, and that text or a description of its number.
type ConstantValue = (bool, Vec<u8>);

/// What the runtime keeps for a class.
#[derive(Default)]
pub(crate) struct ClassData {
    /// The outcome of each resolution that needs Java code. The first to finish stands, success or failure.
    pub constants: Mutex<FxHashMap<ConstantKey, Result<Action, LinkageError>>>,
    /// The constants that the annotations of its later editions use: by value, each with a place that has it.
    pub later_constants: Mutex<IndexMap<ConstantValue, (Class, PoolIndex)>>,
    /// Holds the keeper of its newest edition, once it has been redefined.
    pub newest_keeper: OnceLock<OwnerCell>,
    pub is_from_jdk: AtomicBool,
    pub fingerprint: OnceLock<u64>,
    /// Why its initialization failed.
    pub initialization_error: OnceLock<OwnerCell>,
}

/// What the runtime keeps for a method.
#[derive(Default)]
pub(crate) struct MethodData {
    /// The bits of the annotations with which the class library instructs the VM.
    pub marks: OnceLock<u16>,
    /// The address of a native method's C function, or zero.
    native_function: AtomicUsize,
    prototype: OnceLock<Prototype>,
}

pub(crate) fn class_data(class: Class) -> &'static ClassData {
    class.attachment().extension.get()
}

pub(crate) fn method_data(method: Method) -> &'static MethodData {
    method.attachment().extension().get()
}

/// Where a field is: in an instance or, if it is static, in its holder's mirror.
#[inline]
pub fn field_offset(field: Field) -> u32 {
    let base = if field.is_static() { field.holder().attachment().residence().statics_offset } else { 0 };
    base + field.offset()
}
