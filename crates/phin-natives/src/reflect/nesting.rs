//! How a class relates to those declared with it: nested classes (JVMS 4.7.6, 4.7.7), nests and sealed hierarchies.

use phin_classfile::attribute::InnerClass;
use phin_classfile::{PoolIndex, Table};
use phin_linker::ExceptionKind;
use phin_runtime::prelude::*;
use phin_runtime::{classes, exceptions};

fn rows(class: Class) -> impl Iterator<Item = InnerClass> {
    class.file().map(|file| file.inner_classes()).unwrap_or_default().iter()
}

/// Whether a constant of `holder` is `class`. It is resolved only if it has the name, so that nothing else is loaded.
fn names(env: &mut Env, holder: Class, index: PoolIndex, class: Class) -> JavaResult<bool> {
    if holder == class && holder.file().is_some_and(|file| file.this_class() == index) {
        return Ok(true);
    }
    Ok(holder.pool().class_name(index).is_ok_and(|name| name == class.name())
        && classes::resolve_class(env, holder, index)? == class)
}

/// The row of `holder` that describes `inner`.
fn row_of(env: &mut Env, holder: Class, inner: Class) -> JavaResult<Option<InnerClass>> {
    for row in rows(holder) {
        if names(env, holder, row.inner, inner)? {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

pub(super) fn member_classes(env: &mut Env, class: Class) -> JavaResult<Local> {
    let mut members = Vec::new();
    for row in rows(class) {
        if row.outer.map_or(Ok(false), |outer| names(env, class, outer, class))? {
            members.push(classes::resolve_class(env, class, row.inner)?);
        }
    }
    classes::new_mirror_array(env, &members)
}

/// The class of which `class` is a member. Whatever encloses it must say the same of it.
pub(super) fn declaring_class(env: &mut Env, class: Class) -> JavaResult<Option<Class>> {
    let Some(row) = row_of(env, class, class)? else { return Ok(None) };
    let around_method = || class.file()?.enclosing_method().map(|enclosing| enclosing.class);
    let Some(outer) = row.outer.or_else(around_method) else { return Ok(None) };
    let (outer, is_member) = (classes::resolve_class(env, class, outer)?, row.outer.is_some());
    let agrees = match row_of(env, outer, class)?.map(|row| row.outer) {
        Some(Some(claimed)) => is_member && names(env, outer, claimed, outer)?,
        Some(None) => !is_member,
        None => false,
    };
    if !agrees {
        let message = format!("{} and {} disagree on InnerClasses attribute", outer.java_name(), class.java_name());
        return env.throw_new("java/lang/IncompatibleClassChangeError", message);
    }
    Ok(is_member.then_some(outer))
}

pub(super) fn simple_name(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    let name = row_of(env, class, class)?.and_then(|row| class.pool().utf8(row.name?).ok());
    name.map(|name| env.new_interned(name)).transpose()
}

/// The class, the name and the descriptor of the method in which `class` is declared.
pub(super) fn enclosing_method(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    let Some(enclosing) = class.file().and_then(|file| file.enclosing_method()) else { return Ok(None) };
    let holder = classes::resolve_class(env, class, enclosing.class)?;
    let mut parts = [Some(env.mirror(holder).local()), None, None];
    if let Some(method) = enclosing.method.and_then(|index| class.pool().name_and_type(index).ok()) {
        parts[1] = Some(env.new_string_from(method.name)?);
        parts[2] = Some(env.new_string_from(method.descriptor)?);
    }
    env.new_array_with(&jdk::object::CLASS, &parts).map(Some)
}

pub(super) fn nest_host(env: &mut Env, class: Class) -> JavaResult<Class> {
    classes::ask(env, |registry, host| registry.nest_host(host, class))
}

/// The host, and those of its members that accept it.
pub(super) fn nest_members(env: &mut Env, class: Class) -> JavaResult<Local> {
    let host = nest_host(env, class)?;
    let mut members = vec![host];
    for member in resolvable(env, host, host.file().map(|file| file.nest_members()).unwrap_or_default())? {
        if nest_host(env, member)? == host {
            members.push(member);
        }
    }
    classes::new_mirror_array(env, &members)
}

pub(super) fn permitted_subclasses(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    let Some(permitted) = class.file().and_then(|file| file.permitted_subclasses()) else { return Ok(None) };
    let permitted = resolvable(env, class, permitted)?;
    classes::new_mirror_array(env, &permitted).map(Some)
}

/// The classes and interfaces among `constants` that can be resolved.
fn resolvable(env: &mut Env, holder: Class, constants: Table<'_, PoolIndex>) -> JavaResult<Vec<Class>> {
    let mut classes = Vec::new();
    for index in constants.iter() {
        match classes::resolve_class(env, holder, index).map_err(|thrown| env.catch(thrown)) {
            Ok(class) if !class.is_array() => classes.push(class),
            Err(error) if exceptions::exception_kind(env, error) == ExceptionKind::VirtualMachine => {
                return Err(env.throw(error));
            }
            _ => {}
        }
    }
    Ok(classes)
}
