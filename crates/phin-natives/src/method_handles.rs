//! `MethodHandleNatives`: what the library's half of `java.lang.invoke` asks of the VM's.

use phin_classfile::ReferenceKind;
use phin_runtime::invoke::{IS_METHOD, init_member_from, member_field, member_kind, resolve_member};
use phin_runtime::jdk::member_name::{CLASS_OBJECT, NAME, TYPE};
use phin_runtime::prelude::*;
use phin_runtime::{classes, invoke};

use crate::{Native, native};

pub(crate) static NATIVES: &[Native] = &[
    native!("init", init_member_from),
    native!("expand", expand),
    native!("getMembers", list_methods),
    native!("resolve", resolve_member).descriptor("(Ljava/lang/invoke/MemberName;Ljava/lang/Class;IZ)"),
    native!("resolve", |env: &mut Env, member: Local, caller: Option<Class>, is_speculative: bool| {
        resolve_member(env, member, caller, 0, is_speculative)
    }),
    native!("resolve", |env: &mut Env, member: Local, caller: Option<Class>| resolve_member(
        env, member, caller, 0, false
    )),
    native!("objectFieldOffset", field_offset),
    native!("staticFieldOffset", field_offset),
    native!("staticFieldBase", |env: &mut Env, member: Local| member_field(env, member).map(Field::holder)),
    native!("setCallSiteTargetNormal", set_target),
    native!("setCallSiteTargetVolatile", set_target),
    native!("getMemberVMInfo", vm_info),
    // The VM has no constants of its own to check against the JDK's, and keeps no code that depends on a call site.
    native!("getNamedCon", |_: &mut Env| 0),
    native!("clearCallSiteContext", |_: &mut Env| ()),
];

fn field_offset(env: &mut Env, member: Local) -> JavaResult<i64> {
    member_field(env, member).map(crate::field_offset)
}

/// JDK 8 lists a class's own methods this way. Returns how many there are after `skipped`, even beyond `members`.
#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn list_methods(
    env: &mut Env,
    class: Class,
    name: Option<Local>,
    descriptor: Option<Local>,
    sorts: i32,
    _caller: Option<Class>,
    skipped: i32,
    members: Local,
) -> JavaResult<i32> {
    if sorts != IS_METHOD || name.is_some() || descriptor.is_some() {
        return env.not_implemented("searches with MethodHandleNatives.getMembers");
    }
    classes::link(env, class)?;
    let methods = class.methods().filter(|method| !method.name().as_bytes().starts_with(b"<")).skip(skipped as usize);
    methods
        .clone()
        .zip(env.elements(members).into_iter().flatten())
        .for_each(|(it, member)| invoke::init_member(env, member, it));
    Ok(methods.count() as i32)
}

/// Fills in the name and the type of a member that has only its target.
fn expand(env: &mut Env, member: Local) -> JavaResult<()> {
    let signature = match invoke::member_method(env, member) {
        Some(method) => method.signature(),
        None => member_field(env, member)?.signature(),
    };
    for (field, text) in [(&NAME, signature.name()), (&TYPE, signature.descriptor())] {
        if env.get_ref(member, field).is_none() {
            let text = env.new_interned(text)?;
            env.set_ref(member, field, text);
        }
    }
    Ok(())
}

fn set_target(env: &mut Env, site: Local, target: Option<Local>) {
    env.obj(site).set_ref_volatile(jdk::call_site::TARGET.offset(), target);
}

/// What the JDK's assertions check: an index that is negative for a direct call, and the target.
fn vm_info(env: &mut Env, member: Local) -> JavaResult<Local> {
    let kind = member_kind(env, member);
    let (index, target) = match (invoke::member_method(env, member), kind) {
        (Some(method), Some(ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface)) => {
            (method.index().into(), Some(member))
        }
        (Some(_), _) => (-2, Some(member)),
        (None, _) => (field_offset(env, member)?, env.get_ref(member, &CLASS_OBJECT)),
    };
    let index = jdk::boxed(env, phin_classfile::BaseType::Long, Value::Long(index))?;
    env.new_array_with(&jdk::object::CLASS, &[Some(index), target])
}
