//! The attributes that the library interprets itself: annotations, generic signatures and parameter names.

use phin_classfile::attribute::{Attribute, MethodParameter};
use phin_runtime::classes::hold_newest_edition;
use phin_runtime::exceptions::ILLEGAL_ARGUMENT;
use phin_runtime::prelude::*;
use phin_runtime::reflect;
use phin_runtime::reflect::attributes::{
    ANNOTATIONS, TYPE_ANNOTATIONS, bytes, decoded, of_class, of_field, of_method, signature,
};

pub(super) fn class_signature(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    let class = hold_newest_edition(env, class);
    signature(env, class, of_class(class))
}

pub(super) fn class_annotations(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    let class = hold_newest_edition(env, class);
    bytes(env, class, of_class(class), ANNOTATIONS)
}

pub(super) fn class_type_annotations(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    let class = hold_newest_edition(env, class);
    bytes(env, class, of_class(class), TYPE_ANNOTATIONS)
}

pub(super) fn field_type_annotations(env: &mut Env, field: Local) -> JavaResult<Option<Local>> {
    let Some(field) = reflect::reflected_field(env, field) else { return Ok(None) };
    let edition = hold_newest_edition(env, field.holder());
    bytes(env, edition, of_field(field.current()), TYPE_ANNOTATIONS)
}

/// The method that a `Method` or a `Constructor` stands for, in the newest edition of its class.
fn current_method(env: &mut Env, executable: Local) -> Option<Method> {
    let method = reflect::reflected_method(env, executable)?;
    hold_newest_edition(env, method.holder());
    Some(method.current())
}

pub(super) fn method_type_annotations(env: &mut Env, method: Local) -> JavaResult<Option<Local>> {
    current_method(env, method).map_or(Ok(None), |it| bytes(env, it.edition(), of_method(it), TYPE_ANNOTATIONS))
}

/// A `Parameter[]`, if the class file describes the parameters. The library judges all but the pool indices.
pub(super) fn parameters(env: &mut Env, executable: Local) -> JavaResult<Option<Local>> {
    let Some(method) = current_method(env, executable) else { return Ok(None) };
    let Some(Attribute::MethodParameters(table)) = decoded(method.edition(), of_method(method), "MethodParameters")
    else {
        return Ok(None);
    };
    let (class, pool) = (env.class(&jdk::parameter::CLASS)?, method.pool());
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
