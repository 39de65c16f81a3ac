//! What a method needs to be called by a native library, or to call into one.

use std::sync::atomic::AtomicUsize;

use phin_classfile::{BaseType, FieldType};

use super::method_data;
use crate::prelude::*;

/// A method's descriptor, decoded. A type of `None` is a reference.
pub struct Prototype {
    /// The types of its parameters, without a receiver.
    pub parameters: Box<[Option<BaseType>]>,
    /// The type of its result, unless that is `void`.
    pub result: Option<Option<BaseType>>,
}

impl Prototype {
    /// It is decoded once.
    #[inline]
    pub fn of(method: Method) -> &'static Self {
        method_data(method).prototype.get_or_init(|| Self {
            parameters: method.parsed_descriptor().parameters().map(base_type).collect(),
            result: method.return_type().map(base_type),
        })
    }
}

fn base_type(named: FieldType<'_>) -> Option<BaseType> {
    if let FieldType::Base(base_type) = named { Some(base_type) } else { None }
}

/// Holds the address of the C function that implements a native method, or zero while it has none. All editions of
/// the method share it, so what a library has registered outlasts a redefinition.
#[inline]
pub fn native_function(method: Method) -> &'static AtomicUsize {
    &method_data(method.original()).native_function
}
