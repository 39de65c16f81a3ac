//! The library's `ConstantPool`, through which it reads annotations. Each native takes the pool's class second.

use phin_classfile::{Constant, ConstantPool, MemberKind, MemberRef, Mutf8, PoolIndex};
use phin_linker::Signature;
use phin_runtime::exceptions::ILLEGAL_ARGUMENT;
use phin_runtime::prelude::*;
use phin_runtime::{classes, reflect};

use crate::binding::Unused;
use crate::{Native, native};

pub(super) const OUT_OF_BOUNDS: &str = "Constant pool index out of bounds";
pub(super) const WRONG_TYPE: &str = "Wrong type at constant pool index";

/// A native that returns part of a constant of one kind.
macro_rules! plain {
    ($name:literal, $kind:pat => $value:expr) => {
        native!($name, |env: &mut Env, _: Unused, class: Class, index: i32| {
            read(env, class, index, |pool, index| if let Ok($kind) = pool.get(index) { Some($value) } else { None })
        })
    };
}

pub(super) static NATIVES: &[Native] = &[
    native!("getSize0", |_: &mut Env, _: Unused, class: Class| class.pool().count() as i32),
    native!("getTagAt0", tag),
    plain!("getIntAt0", Constant::Integer(value) => value),
    plain!("getLongAt0", Constant::Long(value) => value),
    plain!("getFloatAt0", Constant::Float(value) => value),
    plain!("getDoubleAt0", Constant::Double(value) => value),
    plain!("getClassRefIndexAt0", Constant::Member { class, .. } => i32::from(class.0)),
    plain!(
        "getNameAndTypeRefIndexAt0",
        Constant::Member { name_and_type, .. } | Constant::InvokeDynamic { name_and_type, .. } => i32::from(name_and_type.0)
    ),
    native!("getUTF8At0", utf8),
    native!("getStringAt0", string),
    native!("getMemberRefInfoAt0", member_names),
    native!("getNameAndTypeRefInfoAt0", name_and_type),
    native!("getClassAt0", class_at::<true>),
    native!("getClassAtIfLoaded0", class_at::<false>),
    native!("getFieldAt0", field_at::<true>),
    native!("getFieldAtIfLoaded0", field_at::<false>),
    native!("getMethodAt0", method_at::<true>),
    native!("getMethodAtIfLoaded0", method_at::<false>),
];

pub(super) fn of_class(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    if class.file().is_none() {
        return Ok(None);
    }
    let pool = env.allocate(&jdk::constant_pool::CLASS)?;
    env.set_ref(pool, &jdk::constant_pool::OWNER, env.mirror(class));
    Ok(Some(pool))
}

/// `part` gives `None` for a constant of the wrong kind.
fn read<'a, T>(
    env: &mut Env,
    class: Class,
    index: i32,
    part: impl FnOnce(&'a ConstantPool<'a>, PoolIndex) -> Option<T>,
) -> JavaResult<T> {
    let Some((edition, index)) = reflect::constant_source(class, index as usize) else {
        return env.throw_new(ILLEGAL_ARGUMENT, OUT_OF_BOUNDS);
    };
    part(edition.pool(), index).map_or_else(|| env.throw_new(ILLEGAL_ARGUMENT, WRONG_TYPE), Ok)
}

/// Zero for the second half of a `long` or a `double`.
fn tag(env: &mut Env, _: Unused, class: Class, index: i32) -> JavaResult<i8> {
    read(env, class, index, |pool, index| Some(pool.tag(index).map_or(0, |tag| tag as i8)))
}

fn utf8(env: &mut Env, _: Unused, class: Class, index: i32) -> JavaResult<Local> {
    read(env, class, index, |pool, index| pool.utf8(index).ok()).and_then(|text| env.new_string_from(text))
}

fn string(env: &mut Env, _: Unused, class: Class, index: i32) -> JavaResult<Local> {
    read(env, class, index, |pool, index| pool.string(index).ok()).and_then(|text| env.new_interned(text))
}

fn strings(env: &mut Env, texts: &[Mutf8<'_>]) -> JavaResult<Local> {
    let class = env.class(&jdk::string::CLASS)?;
    env.new_array_from(class, texts, |env, &text| env.new_string_from(text))
}

fn member_names(env: &mut Env, _: Unused, class: Class, index: i32) -> JavaResult<Local> {
    let member = read(env, class, index, |pool, index| pool.member_ref(index).ok())?;
    strings(env, &[member.class, member.name, member.descriptor])
}

fn name_and_type(env: &mut Env, _: Unused, class: Class, index: i32) -> JavaResult<Local> {
    let member = read(env, class, index, |pool, index| pool.name_and_type(index).ok())?;
    strings(env, &[member.name, member.descriptor])
}

fn class_at<const LOADS: bool>(env: &mut Env, _: Unused, class: Class, index: i32) -> JavaResult<Option<Class>> {
    let (index, name) = read(env, class, index, |pool, index| Some((index, pool.class_name(index).ok()?)))?;
    if LOADS {
        return classes::resolve_class(env, class, index).map(Some);
    }
    let is_accessible =
        |&found: &Class| classes::resolve_class(env, class, index).map_err(|it| env.catch(it)).ok() == Some(found);
    Ok(class.resolved_class(index).or_else(|| class.loader().find_loaded(name).filter(is_accessible)))
}

/// The member that a constant names, in its class or any supertype.
fn member_at<const LOADS: bool, M>(
    env: &mut Env,
    (class, index): (Class, i32),
    sort: &str,
    declared: fn(Class, Signature<'_>) -> Option<M>,
) -> JavaResult<Option<M>> {
    let is_of_sort = |member: &MemberRef<'_>| (member.kind == MemberKind::Field) == (sort == "field");
    let member = read(env, class, index, |pool, index| pool.member_ref(index).ok().filter(is_of_sort))?;
    let Some(named) = class_at::<LOADS>(env, Unused, class, member.class_index.0.into())? else { return Ok(None) };
    let mut searched = named.ancestry().chain(named.all_interfaces().iter().copied());
    match searched.find_map(|holder| declared(holder, Signature::new(member.name, member.descriptor))) {
        None => env.throw_new("java/lang/RuntimeException", format_args!("Unable to look up {sort} in target class")),
        found => Ok(found),
    }
}

fn field_at<const LOADS: bool>(env: &mut Env, _: Unused, class: Class, index: i32) -> JavaResult<Option<Local>> {
    let field = member_at::<LOADS, _>(env, (class, index), "field", |class, it| class.declared_field(it))?;
    field.map(|field| reflect::reflect_field(env, field)).transpose()
}

fn method_at<const LOADS: bool>(env: &mut Env, _: Unused, class: Class, index: i32) -> JavaResult<Option<Local>> {
    let method = member_at::<LOADS, _>(env, (class, index), "method", |class, it| class.declared_method(it))?;
    method.map(|method| reflect::reflect_method(env, method)).transpose()
}
