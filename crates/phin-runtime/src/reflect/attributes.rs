//! The attributes that the library interprets itself, as it wants them.
//!
//! A `holder` here is the [edition](Class::original) whose file has the attributes.

use phin_classfile::attribute::{Attribute, Attributes};

use super::renumber::renumbered;
use crate::prelude::*;

/// The attribute with a declaration's annotations.
pub const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";

/// The attribute with the annotations on the types in a declaration.
pub const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

/// Signatures and annotations in an older class file are ignored.
const JAVA_5: u16 = 5;

/// A class's attributes. An array class or a primitive type has none.
pub fn of_class<'a>(class: Class) -> Attributes<'a> {
    class.file().map(|file| file.attributes()).unwrap_or_default()
}

/// A field's attributes.
pub fn of_field<'a>(field: Field) -> Attributes<'a> {
    field.info().map(|info| info.attributes()).unwrap_or_default()
}

/// A method's attributes.
pub fn of_method<'a>(method: Method) -> Attributes<'a> {
    method.info().map(|info| info.attributes()).unwrap_or_default()
}

/// The contents of an annotation attribute as a `byte[]`, if there is one of that name.
pub fn bytes(env: &mut Env, holder: Class, among: Attributes<'_>, name: &str) -> JavaResult<Option<Local>> {
    let file = holder.file().filter(|file| file.version().since(JAVA_5));
    let attribute = file.and_then(|file| among.named(file.pool(), name).next());
    match attribute.map(|attribute| attribute.bytes()) {
        Some(contents) if holder != holder.original() => match renumbered(env, holder, name, contents) {
            Some(contents) => env.new_bytes(&contents).map(Some),
            None => env
                .throw_new("java/lang/annotation/AnnotationFormatError", "cannot read a redefined class's annotations"),
        },
        contents => contents.map(|contents| env.new_bytes(contents)).transpose(),
    }
}

/// The first attribute of that name, if it is well formed.
pub fn decoded<'a>(holder: Class, among: Attributes<'a>, name: &str) -> Option<Attribute<'a>> {
    let pool = holder.file()?.pool();
    among.named(pool, name).next()?.decode(pool).ok()
}

/// The generic signature as a `String`, if there is one.
pub fn signature(env: &mut Env, holder: Class, among: Attributes<'_>) -> JavaResult<Option<Local>> {
    match decoded(holder, among, "Signature").filter(|_| holder.version().since(JAVA_5)) {
        Some(Attribute::Signature(index)) => {
            holder.pool().utf8(index).ok().map(|it| env.new_string_from(it)).transpose()
        }
        _ => Ok(None),
    }
}
