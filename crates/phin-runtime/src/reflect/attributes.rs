//! The attributes that the library interprets itself: annotations, generic signatures and parameter names.

use phin_classfile::attribute::{Attribute, Attributes, MethodParameter};

use crate::exceptions::ILLEGAL_ARGUMENT;
use crate::prelude::*;

pub(super) const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";
pub(super) const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

/// Signatures and annotations in an older class file are ignored.
const JAVA_5: u16 = 5;

fn of_class<'a>(class: Class) -> Attributes<'a> {
    class.file().map(|file| file.attributes()).unwrap_or_default()
}

pub(super) fn of_field<'a>(field: Field) -> Attributes<'a> {
    field.info().map(|info| info.attributes()).unwrap_or_default()
}

pub(super) fn of_method<'a>(method: Method) -> Attributes<'a> {
    method.info().map(|info| info.attributes()).unwrap_or_default()
}

/// The contents of an annotation attribute as a `byte[]`, if there is one of that name.
pub(super) fn bytes(env: &mut Env, holder: Class, among: Attributes<'_>, name: &str) -> JavaResult<Option<Local>> {
    let file = holder.file().filter(|file| file.version().since(JAVA_5));
    let attribute = file.and_then(|file| among.named(file.pool(), name).next());
    attribute.map(|attribute| env.new_bytes(attribute.bytes())).transpose()
}

fn decoded<'a>(holder: Class, among: Attributes<'a>, name: &str) -> Option<Attribute<'a>> {
    let pool = holder.file()?.pool();
    among.named(pool, name).next()?.decode(pool).ok()
}

/// The generic signature as a `String`, if there is one.
pub(super) fn signature(env: &mut Env, holder: Class, among: Attributes<'_>) -> JavaResult<Option<Local>> {
    match decoded(holder, among, "Signature").filter(|_| holder.version().since(JAVA_5)) {
        Some(Attribute::Signature(index)) => {
            holder.pool().utf8(index).ok().map(|it| env.new_string_from(it)).transpose()
        }
        _ => Ok(None),
    }
}

pub(super) fn class_signature(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    signature(env, class, of_class(class))
}

pub(super) fn class_annotations(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    bytes(env, class, of_class(class), ANNOTATIONS)
}

pub(super) fn class_type_annotations(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    bytes(env, class, of_class(class), TYPE_ANNOTATIONS)
}

pub(super) fn field_type_annotations(env: &mut Env, field: Local) -> JavaResult<Option<Local>> {
    env.reflected_field(field).map_or(Ok(None), |field| bytes(env, field.holder(), of_field(field), TYPE_ANNOTATIONS))
}

pub(super) fn method_type_annotations(env: &mut Env, method: Local) -> JavaResult<Option<Local>> {
    env.reflected_method(method).map_or(Ok(None), |it| bytes(env, it.holder(), of_method(it), TYPE_ANNOTATIONS))
}

/// A `Parameter[]`, if the class file describes the parameters. The library judges all but the pool indices.
pub(super) fn parameters(env: &mut Env, executable: Local) -> JavaResult<Option<Local>> {
    let Some(method) = env.reflected_method(executable) else { return Ok(None) };
    let Some(Attribute::MethodParameters(table)) = decoded(method.holder(), of_method(method), "MethodParameters")
    else {
        return Ok(None);
    };
    let (class, pool) = (env.class(&jdk::parameter::CLASS)?, method.holder().pool());
    let describe = |env: &mut Env, (position, parameter): (usize, MethodParameter)| {
        let name = match parameter.name.map(|index| (usize::from(index) < pool.count(), pool.utf8(index))) {
            None => None,
            Some((_, Ok(name))) => Some(env.new_string_from(name)?),
            Some((true, Err(_))) => return env.throw_new(ILLEGAL_ARGUMENT, super::constant_pool::WRONG_TYPE),
            Some((false, Err(_))) => return env.throw_new(ILLEGAL_ARGUMENT, super::constant_pool::OUT_OF_BOUNDS),
        };
        let object = env.allocate(&jdk::parameter::CLASS)?;
        env.set_ref(object, &jdk::parameter::NAME, name);
        env.set(object, &jdk::parameter::MODIFIERS, i32::from(parameter.access_flags.bits()));
        env.set_ref(object, &jdk::parameter::EXECUTABLE, executable);
        env.set(object, &jdk::parameter::INDEX, position as i32);
        Ok(object)
    };
    env.new_array_from(class, table.iter().enumerate(), describe).map(Some)
}
