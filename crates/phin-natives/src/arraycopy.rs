//! `System.arraycopy`.

use phin_classfile::BaseType;
use phin_interpreter::{Intrinsic, is_instance};
use phin_runtime::exceptions::{ARRAY_STORE, INDEX_OUT_OF_BOUNDS};
use phin_runtime::prelude::*;

use crate::{Native, Raw, native};

pub(super) static NATIVES: &[Native] =
    &[native!("arraycopy", checked_copy, leaf: plain_copy).intrinsic(Intrinsic::ArrayCopy)];

/// Copies if everything is in bounds and no element needs a check.
fn plain_copy(env: &Env, source: Raw, from: i32, target: Raw, to: i32, count: i32) -> Option<()> {
    let (source, target) = (source.obj(env)?, target.obj(env)?);
    let is_array = source.shape().is_array() && target.shape().is_array();
    if !is_array
        || (from | to | count) < 0
        || source.shape() != target.shape() && !is_instance(source, class_of(target))
    {
        return None;
    }
    let (from, to, count) = (from as u32, to as u32, count as u32);
    // SAFETY: They are arrays of one kind, and the ranges are in bounds.
    (from + count <= source.length() && to + count <= target.length())
        .then(|| unsafe { env.copy_elements(source.raw(), from, target.raw(), to, count) })
}

fn checked_copy(env: &mut Env, source: Local, from: i32, target: Local, to: i32, count: i32) -> JavaResult<()> {
    let components = [("source", source), ("destination", target)].map(|(role, array)| {
        let class = env.class_of(array);
        class.component().ok_or_else(|| format!("arraycopy: {role} type {} is not an array", class.java_name()))
    });
    let (given, wanted) = match components {
        [Ok(given), Ok(wanted)] => (given, wanted),
        [Err(message), _] | [_, Err(message)] => return env.throw_new(ARRAY_STORE, message),
    };
    let sort = |component: Class| component.base_type().map_or("object array", BaseType::name);
    if given.base_type() != wanted.base_type() {
        return env.throw_new(
            ARRAY_STORE,
            format_args!("arraycopy: type mismatch: can not copy {}[] into {}[]", sort(given), sort(wanted)),
        );
    }
    let ends = [("source", from, env.obj(source).length()), ("destination", to, env.obj(target).length())];
    if let Some(problem) = range_problem(ends, count, sort(given)) {
        return env.throw_new(INDEX_OUT_OF_BOUNDS, format_args!("arraycopy: {problem}"));
    }
    let (source, target) = (env.obj(source), env.obj(target));
    let copy = |index| {
        let element = source.element_ref(from as u32 + index);
        element.is_none_or(|it| is_instance(it, wanted)).then(|| target.set_element_ref(to as u32 + index, element))
    };
    if (0..count as u32).try_for_each(copy).is_some() {
        return Ok(());
    }
    let (given_name, wanted_name) = (given.java_name(), wanted.java_name());
    match wanted.is_subtype_of(given) {
        false => env.throw_new(ARRAY_STORE, format_args!("arraycopy: type mismatch: can not copy {given_name}[] into {wanted_name}[]")),
        true => env.throw_new(
            ARRAY_STORE,
            format_args!(
                "arraycopy: element type mismatch: can not cast one of the elements of {given_name}[] to the type of the \
                 destination array, {wanted_name}"
            ),
        ),
    }
}

/// Each end is its role, its first index and its array's length.
fn range_problem(ends: [(&str, i32, u32); 2], count: i32, sort: &str) -> Option<String> {
    let before_start = ends.iter().find(|(_, first, _)| *first < 0);
    let past_end = || ends.iter().find(|&&(_, first, length)| first as u32 + count as u32 > length);
    match before_start {
        Some((role, first, length)) => Some(format!("{role} index {first} out of bounds for {sort}[{length}]")),
        None if count < 0 => Some(format!("length {count} is negative")),
        None => past_end().map(|&(role, first, length)| {
            format!("last {role} index {} out of bounds for {sort}[{length}]", first as u32 + count as u32)
        }),
    }
}
