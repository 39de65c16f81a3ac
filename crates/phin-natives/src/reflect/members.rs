//! Listing the members that a class declares.
//!
//! Fields are listed in file order, and methods in [another](super::order).

use phin_runtime::classes::hold_newest_edition;
use phin_runtime::jdk::JdkClass;
use phin_runtime::prelude::*;
use phin_runtime::{classes, reflect};

use super::order::methods_as_listed;

/// An array of the objects for some of the members of `holder`, which is linked first.
fn declared<M>(
    env: &mut Env,
    holder: Class,
    kind: &JdkClass,
    members: impl Iterator<Item = M>,
    describe: fn(&mut Env, M) -> JavaResult<Local>,
) -> JavaResult<Local> {
    if holder.file().is_some() {
        classes::link(env, holder)?;
    }
    let kind = env.class(kind)?;
    env.new_array_from(kind, members.collect::<Vec<_>>(), describe)
}

pub(super) fn declared_fields(env: &mut Env, class: Class, only_public: bool) -> JavaResult<Local> {
    let fields = class.fields().filter(|field| field.is_public() || !only_public);
    declared(env, class, &jdk::field::CLASS, fields, reflect::reflect_field)
}

pub(super) fn declared_methods(env: &mut Env, class: Class, only_public: bool) -> JavaResult<Local> {
    let is_listed = |it: &Method| (it.is_public() || !only_public) && !it.is_constructor() && it.name() != "<clinit>";
    declared(
        env,
        class,
        &jdk::reflect_method::CLASS,
        methods_as_listed(class).filter(is_listed),
        reflect::reflect_method,
    )
}

pub(super) fn declared_constructors(env: &mut Env, class: Class, only_public: bool) -> JavaResult<Local> {
    let constructors =
        methods_as_listed(class).filter(|method| method.is_constructor() && (method.is_public() || !only_public));
    declared(env, class, &jdk::constructor::CLASS, constructors, reflect::reflect_method)
}

pub(super) fn record_components(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    let class = hold_newest_edition(env, class);
    let Some(components) = class.file().and_then(|file| file.record_components()) else { return Ok(None) };
    let kind = env.class(&jdk::record_component::CLASS)?;
    env.new_array_from(kind, components, |env, component| reflect::new_record_component(env, class, component))
        .map(Some)
}
