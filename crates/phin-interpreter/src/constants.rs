//! Reading the objects that a translation knows as constants.
//!
//! Each `Ref` here was read from a cell or from another such object during the same translation, by a running thread
//! that reaches no safepoint until the code is lowered. So it is current.

use phin_classfile::BaseType;
use phin_heap::Ref;

use crate::types::TypeInfo;
use crate::{Class, Field, HandleLayout, Method};

pub(crate) fn type_of<'a>(object: Ref) -> &'a TypeInfo {
    // SAFETY: The reference is current.
    TypeInfo::of(unsafe { object.shape() })
}

pub(crate) fn class_of(object: Ref) -> Class {
    type_of(object).class()
}

/// The bits of a static field of an initialized class.
pub(crate) fn static_field(field: Field) -> u64 {
    let residence = field.holder().attachment().residence();
    // SAFETY: An initialized class has its mirror, with the field there.
    unsafe { read(residence.mirror.get(), (residence.statics_offset + field.offset()) as usize, field.base_type()) }
}

/// The bits of an instance field, if the object has it.
pub(crate) fn instance_field(object: Ref, field: Field) -> Option<u64> {
    // SAFETY: The reference is current, and its class has the field.
    type_of(object)
        .is_subtype_of(field.holder())
        .then(|| unsafe { read(object, field.offset() as usize, field.base_type()) })
}

pub(crate) fn array_length(array: Ref) -> Option<u32> {
    // SAFETY: The reference is current, and to an array.
    class_of(array).is_array().then(|| unsafe { array.length() })
}

/// An element of a reference array, if that is what `array` is and the index is in bounds.
pub(crate) fn reference_element(array: Ref, index: u32) -> Option<Ref> {
    let is_there = !class_of(array).component()?.is_primitive() && index < array_length(array)?;
    // SAFETY: The reference is current, and the element is there.
    is_there.then(|| unsafe { array.element_ref(index) })
}

/// # Safety
/// `object` is current, and has a field of that type at `offset`.
unsafe fn read(object: Ref, offset: usize, base_type: Option<BaseType>) -> u64 {
    // SAFETY: The caller's.
    unsafe {
        match base_type {
            None => object.get_ref(offset).0.into(),
            Some(BaseType::Boolean | BaseType::Byte) => i32::from(object.get::<i8>(offset)) as u32 as u64,
            Some(BaseType::Short) => i32::from(object.get::<i16>(offset)) as u32 as u64,
            Some(BaseType::Char) => object.get::<u16>(offset).into(),
            Some(BaseType::Int | BaseType::Float) => object.get::<u32>(offset).into(),
            Some(BaseType::Long | BaseType::Double) => object.get::<u64>(offset),
        }
    }
}

impl HandleLayout {
    /// The method that runs when `handle` is invoked, unless its form has not been prepared.
    ///
    /// # Safety
    /// `handle` is a current reference to a method handle.
    #[inline(always)]
    pub(crate) unsafe fn code_of(self, handle: Ref) -> Option<Method> {
        // SAFETY: A method handle always has a form, and the offsets are those of its fields.
        unsafe { self.method_of(handle.get_ref(self.form.into()).get_ref(self.entry.into())) }
    }

    /// The method that `member` was resolved to, if it is not null and was.
    ///
    /// # Safety
    /// `member` is null, or a current reference to a member.
    #[inline(always)]
    pub(crate) unsafe fn method_of(self, member: Ref) -> Option<Method> {
        // SAFETY: The runtime stores only the address of a method there, and the member keeps its class alive.
        unsafe {
            let address = if member.is_null() { 0 } else { member.get::<u64>(self.target.into()) };
            (address != 0).then(|| Method::from_address(address as usize))
        }
    }
}
