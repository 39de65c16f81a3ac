//! `java.lang.reflect`: listing a class's members and attributes, and using members.

mod accessors;
mod arrays;
mod attributes;
mod constant_pool;
mod conversion;
mod members;
mod nesting;
mod order;

use phin_runtime::prelude::*;

use crate::{Native, native};

static CLASS: &[Native] = &[
    native!("getDeclaredFields0", members::declared_fields),
    native!("getDeclaredMethods0", members::declared_methods),
    native!("getDeclaredConstructors0", members::declared_constructors),
    native!("getRecordComponents0", members::record_components),
    native!("getDeclaredClasses0", nesting::member_classes),
    native!("getDeclaringClass0", nesting::declaring_class),
    native!("getEnclosingMethod0", nesting::enclosing_method),
    native!("getSimpleBinaryName0", nesting::simple_name),
    native!("getNestHost0", nesting::nest_host),
    native!("getNestMembers0", nesting::nest_members),
    native!("getPermittedSubclasses0", nesting::permitted_subclasses),
    native!("getGenericSignature0", attributes::class_signature),
    native!("getRawAnnotations", attributes::class_annotations),
    native!("getRawTypeAnnotations", attributes::class_type_annotations),
    native!("getConstantPool", constant_pool::of_class),
];

static EXECUTABLE: &[Native] = &[
    native!("getParameters0", attributes::parameters),
    native!("getTypeAnnotationBytes0", attributes::method_type_annotations),
];

static FIELD: &[Native] = &[native!("getTypeAnnotationBytes0", attributes::field_type_annotations)];

/// JDK 8 only.
static PROXY: &[Native] = &[native!("defineClass0", define_proxy)];

/// The native methods of a class of the bootstrap loader that have to do with reflection.
pub(crate) fn natives_of(class: &[u8]) -> &'static [Native] {
    let internal = class.strip_prefix(b"jdk/internal/reflect/").or_else(|| class.strip_prefix(b"sun/reflect/"));
    match internal.unwrap_or(class) {
        b"java/lang/Class" => CLASS,
        b"java/lang/reflect/Executable" => EXECUTABLE,
        b"java/lang/reflect/Field" => FIELD,
        b"java/lang/reflect/Proxy" => PROXY,
        b"java/lang/reflect/Array" => arrays::NATIVES,
        b"ConstantPool" => constant_pool::NATIVES,
        b"NativeMethodAccessorImpl"
        | b"NativeConstructorAccessorImpl"
        | b"DirectMethodHandleAccessor$NativeAccessor"
        | b"DirectConstructorHandleAccessor$NativeAccessor" => accessors::NATIVES,
        _ => &[],
    }
}

fn define_proxy(
    env: &mut Env,
    loader: Option<Local>,
    name: Option<Local>,
    bytes: Local,
    offset: i32,
    length: i32,
) -> JavaResult<Class> {
    crate::define_class(env, loader, name, bytes, offset, length, None, None)
}
