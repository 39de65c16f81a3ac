//! The functions behind a `JNIEnv`, in the order of the JNI specification's table.

mod arrays;
mod calls;
mod classes;
mod exceptions;
mod fields;
mod objects;
mod references;
mod strings;

use phin_runtime::system::abi::VaList;

use super::types::{Entry, Object, RESERVED, entries};

/// An entry, or a group of them, for each primitive type; with `fields` for `jobject` first; with `results` also for
/// `void` last.
macro_rules! for_each {
    (elements, $t:ident => $body:expr) => { for_each!([u8, i8, u16, i16, i32, i64, f32, f64], $t => $body) };
    (fields, $t:ident => $body:expr) => { for_each!([Object, u8, i8, u16, i16, i32, i64, f32, f64], $t => $body) };
    (results, $t:ident => $body:expr) => { for_each!([Object, u8, i8, u16, i16, i32, i64, f32, f64, ()], $t => $body) };
    ([$($each:ty),*], $t:ident => $body:expr) => { [$({ type $t = $each; $body }),*] };
}

/// `JNINativeInterface_`.
#[repr(C)]
pub(super) struct Table {
    reserved: [Entry; 4],
    general: [Entry; 30],
    virtual_calls: [[Entry; 3]; 10],
    nonvirtual_calls: [[Entry; 3]; 10],
    field_id: [Entry; 1],
    fields: [[[Entry; 1]; 9]; 2],
    static_method_id: [Entry; 1],
    static_calls: [[Entry; 3]; 10],
    static_field_id: [Entry; 1],
    static_fields: [[[Entry; 1]; 9]; 2],
    strings_and_object_arrays: [Entry; 12],
    primitive_arrays: [[[Entry; 1]; 8]; 5],
    later_additions: [Entry; 21],
}

// An id tells whether its member is static, so one function serves both kinds.
const CALLS: [[Entry; 3]; 10] = for_each!(results, T => entries![
    calls::virtual_variadic::<T>,
    calls::call_virtual::<T, VaList>,
    calls::call_virtual::<T, calls::Values>,
]);
const FIELDS: [[[Entry; 1]; 9]; 2] =
    [for_each!(fields, T => entries![fields::get::<T>]), for_each!(fields, T => entries![fields::set::<T>])];

pub(super) static TABLE: Table = Table {
    reserved: [Entry(RESERVED); 4],
    general: entries![
        objects::version,
        classes::define,
        classes::find,
        classes::from_reflected_method,
        classes::from_reflected_field,
        classes::to_reflected_method,
        classes::superclass,
        classes::is_assignable,
        classes::to_reflected_field,
        exceptions::throw,
        exceptions::throw_new,
        exceptions::occurred,
        exceptions::describe,
        exceptions::clear,
        exceptions::fatal_error,
        references::push_frame,
        references::pop_frame,
        references::new_global,
        references::delete_global,
        references::delete_local,
        references::is_same,
        references::new_local,
        references::ensure_capacity,
        objects::allocate,
        calls::construct_variadic,
        calls::construct::<VaList>,
        calls::construct::<calls::Values>,
        objects::class_of,
        objects::is_instance,
        classes::method_id::<false>,
    ],
    virtual_calls: CALLS,
    nonvirtual_calls: for_each!(results, T => entries![
        calls::nonvirtual_variadic::<T>,
        calls::call_nonvirtual::<T, VaList>,
        calls::call_nonvirtual::<T, calls::Values>,
    ]),
    field_id: entries![classes::field_id::<false>],
    fields: FIELDS,
    static_method_id: entries![classes::method_id::<true>],
    static_calls: CALLS,
    static_field_id: entries![classes::field_id::<true>],
    static_fields: FIELDS,
    strings_and_object_arrays: entries![
        strings::new,
        strings::length,
        strings::chars,
        strings::release,
        strings::new_utf,
        strings::utf_length,
        strings::utf_chars,
        strings::release,
        arrays::length,
        arrays::new_of_objects,
        arrays::get_object,
        arrays::set_object,
    ],
    primitive_arrays: [
        for_each!(elements, T => entries![arrays::new::<T>]),
        for_each!(elements, T => entries![arrays::elements::<T>]),
        for_each!(elements, T => entries![arrays::release_elements::<T>]),
        for_each!(elements, T => entries![arrays::get_region::<T>]),
        for_each!(elements, T => entries![arrays::set_region::<T>]),
    ],
    later_additions: entries![
        classes::register_natives,
        classes::unregister_natives,
        objects::monitor_enter,
        objects::monitor_exit,
        objects::java_vm,
        strings::region,
        strings::utf_region,
        arrays::enter_critical,
        arrays::leave_critical,
        strings::chars,
        strings::release,
        references::new_weak,
        references::delete_weak,
        exceptions::check,
        objects::new_buffer,
        objects::buffer_address,
        objects::buffer_capacity,
        references::kind,
        classes::module,
        objects::is_virtual_thread,
        strings::utf_length_as_long,
    ],
};
