//! Calls of signature polymorphic methods (JVMS 2.9.3). A few are the interpreter's own primitives; for the others the
//! JDK supplies an adapter, which takes one more argument than the call has.

use phin_classfile::{PoolIndex, ReferenceKind};
use phin_interpreter::{HandleLayout, MemberCall, Target};

use crate::exceptions::INTERNAL_ERROR;
use crate::prelude::*;

impl Env {
    pub fn link_polymorphic_call(&mut self, caller: Class, method: Method, index: PoolIndex) -> JavaResult<Target> {
        self.describe_handles()?;
        match method.name().as_bytes() {
            b"invokeBasic" => return Ok(Target::InvokeBasic),
            b"linkToStatic" => return Ok(Target::Member(MemberCall::Static)),
            b"linkToSpecial" => return Ok(Target::Member(MemberCall::Special)),
            b"linkToVirtual" | b"linkToInterface" => return Ok(Target::Member(MemberCall::Virtual)),
            b"linkToNative" => return self.not_implemented("the foreign function API"),
            _ => {}
        }
        let call = self.checked(caller, caller.pool().member_ref(index))?;
        let (call_type, name, appendix) =
            (self.method_type(caller, call.descriptor)?, self.new_interned(call.name)?, self.new_appendix_box()?);
        let [caller_mirror, holder] = [caller, method.holder()].map(|class| Value::from(self.mirror(class).local()));
        let kind = ReferenceKind::InvokeVirtual as i32;
        let arguments = [caller_mirror, kind.into(), holder, name.into(), call_type.into(), appendix.into()];
        let adapter = self.invoke(&jdk::handle_linker::METHOD, &arguments)?.object();
        self.adapter_target(caller, adapter, appendix, true)
    }

    /// Tells the interpreter how to get from a method handle to its code.
    pub(super) fn describe_handles(&mut self) -> JavaResult<()> {
        for class in [&jdk::method_handle::CLASS, &jdk::lambda_form::CLASS, &jdk::member_name::CLASS] {
            self.class(class)?;
        }
        let fields = [&jdk::method_handle::FORM, &jdk::lambda_form::ENTRY, &jdk::member_name::VM_TARGET];
        let [form, entry, target] = fields.map(|field| field.offset() as u16);
        vm().machine.set_handle_layout(HandleLayout { form, entry, target });
        Ok(())
    }

    /// The array in which the JDK leaves an adapter's extra argument.
    pub(super) fn new_appendix_box(&mut self) -> JavaResult<Local> {
        self.new_array_with(&jdk::object::CLASS, &[phin_heap::Null])
    }

    pub(super) fn adapter_target(
        &mut self,
        caller: Class,
        adapter: Option<Local>,
        appendix_box: Local,
        has_receiver: bool,
    ) -> JavaResult<Target> {
        let Some(method) = adapter.and_then(|adapter| self.member_method(adapter)) else {
            return self.throw_new(INTERNAL_ERROR, "bad value from MethodHandleNatives");
        };
        self.keep_alive(caller.arena(), method.holder().arena());
        let appendix = self.retain(caller.arena(), self.elements(appendix_box)[0]);
        Ok(Target::Adapter { adapter: method, appendix, has_receiver })
    }
}
