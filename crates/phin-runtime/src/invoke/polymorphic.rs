//! Calls of signature polymorphic methods (JVMS 2.9.3). A few are the interpreter's own primitives; for the others the
//! JDK supplies an adapter, which takes one more argument than the call has.

use phin_classfile::{PoolIndex, ReferenceKind};
use phin_interpreter::{CallTarget, HandleLayout, MemberCall};

use super::{checked, downcall_method, member_method, method_type};
use crate::classes;
use crate::exceptions::INTERNAL_ERROR;
use crate::prelude::*;

/// The target of a call of `method` through the constant `index` of `caller`.
pub fn link_polymorphic_call(env: &mut Env, caller: Class, method: Method, index: PoolIndex) -> JavaResult<CallTarget> {
    describe_handles(env)?;
    match method.name().as_bytes() {
        b"invokeBasic" => return Ok(CallTarget::InvokeBasic),
        b"linkToStatic" => return Ok(CallTarget::Member(MemberCall::Static)),
        b"linkToSpecial" => return Ok(CallTarget::Member(MemberCall::Special)),
        b"linkToVirtual" | b"linkToInterface" => return Ok(CallTarget::Member(MemberCall::Virtual)),
        _ => {}
    }
    let call = checked(env, caller, caller.pool().member_ref(index))?;
    if method.name() == "linkToNative" {
        return downcall_method(env, call.descriptor).map(CallTarget::Static);
    }
    let (call_type, name, appendix) =
        (method_type(env, caller, call.descriptor)?, env.new_interned(call.name)?, new_appendix_box(env)?);
    let [caller_mirror, holder] = [caller, method.holder()].map(|class| Value::from(env.mirror(class).local()));
    let kind = ReferenceKind::InvokeVirtual as i32;
    let arguments = [caller_mirror, kind.into(), holder, name.into(), call_type.into(), appendix.into()];
    let adapter = env.invoke(&jdk::handle_linker::METHOD, &arguments)?.object();
    adapter_target(env, caller, adapter, appendix, true)
}

/// Tells the interpreter how to get from a method handle to its code.
pub(super) fn describe_handles(env: &mut Env) -> JavaResult<()> {
    for class in [&jdk::method_handle::CLASS, &jdk::lambda_form::CLASS, &jdk::member_name::CLASS] {
        env.class(class)?;
    }
    let fields = [&jdk::method_handle::FORM, &jdk::lambda_form::ENTRY, &jdk::member_name::VM_TARGET];
    let [form, entry, target] = fields.map(|field| field.offset() as u16);
    vm().machine.set_handle_layout(HandleLayout { form, entry, target });
    Ok(())
}

/// The array in which the JDK leaves an adapter's extra argument.
pub(super) fn new_appendix_box(env: &mut Env) -> JavaResult<Local> {
    env.new_array_with(&jdk::object::CLASS, &[phin_heap::Null])
}

pub(super) fn adapter_target(
    env: &mut Env,
    caller: Class,
    adapter: Option<Local>,
    appendix_box: Local,
    has_receiver: bool,
) -> JavaResult<CallTarget> {
    let Some(method) = adapter.and_then(|adapter| member_method(env, adapter)) else {
        return env.throw_new(INTERNAL_ERROR, "bad value from MethodHandleNatives");
    };
    classes::keep_alive(env, caller.arena(), method.holder().arena());
    let appendix = classes::retain(env, caller.arena(), env.elements(appendix_box)[0]);
    Ok(CallTarget::Adapter { adapter: method, appendix, has_receiver })
}
