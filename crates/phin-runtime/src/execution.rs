//! What the interpreter asks of the VM.

use phin_classfile::{Bci, Instruction, PoolIndex};
use phin_interpreter::{
    Action, CodeStore, Constancy, Fault, Inlining, Linked, NativeFn, Runtime, Substitute, Target, Thread, VirtualCall,
};
use phin_linker::{Cause, Dispatch, FieldUse, InvokeKind, Reason, check_instantiable};

use crate::jdk::annotations::{self, Marks};
use crate::prelude::*;

pub(crate) struct Execution;

impl Runtime for Execution {
    fn link(&self, thread: &mut Thread, method: Method, bci: Bci, instruction: Instruction<'_>) -> JavaResult<Action> {
        let (env, class) = (Env::of(thread), method.holder());
        let mut field = |index, usage| env.ask(|registry, host| registry.resolve_field(host, method, index, usage));
        match instruction {
            Instruction::GetField(index) => field(index, FieldUse::GetField).map(Action::GetField),
            Instruction::PutField(index) => field(index, FieldUse::PutField).map(Action::PutField),
            Instruction::GetStatic(index) => field(index, FieldUse::GetStatic).map(Action::GetStatic),
            Instruction::PutStatic(index) => field(index, FieldUse::PutStatic).map(Action::PutStatic),
            Instruction::Invoke(kind, index) => env.link_call(class, kind, index).map(Action::Call),
            Instruction::InvokeDynamic(index) => env.link_call_site(method, bci, index),
            Instruction::Ldc(index) | Instruction::Ldc2(index) => env.link_constant(class, index),
            Instruction::New(index) => {
                let created = env.resolve_class(class, index)?;
                check_instantiable(created)
                    .map(|()| Action::New(created))
                    .or_else(|error| env.fail(Fault::Linkage(error)))
            }
            Instruction::NewArray(base_type) => {
                env.array_class(vm().registry.primitive(Some(base_type))).map(Action::NewArray)
            }
            Instruction::NewReferenceArray(index) => {
                env.resolve_class(class, index).and_then(|component| env.array_class(component)).map(Action::NewArray)
            }
            Instruction::NewMultiArray(index, _) => env.resolve_class(class, index).map(Action::NewMultiArray),
            Instruction::CheckCast(index) => env.resolve_class(class, index).map(Action::CheckCast),
            Instruction::InstanceOf(index) => env.resolve_class(class, index).map(Action::InstanceOf),
            other => unreachable!("{other:?} has nothing to link"),
        }
    }

    fn initialize(&self, thread: &mut Thread, class: Class, method: Method, action: &Action) -> JavaResult<()> {
        if let &Action::GetStatic(field) = action {
            crate::observe::reading_static(Env::of(thread), method, field);
        }
        let reason = match action {
            Action::New(_) => Reason::New,
            Action::GetStatic(_) => Reason::GetStatic,
            Action::PutStatic(_) => Reason::PutStatic,
            _ => Reason::InvokeStatic,
        };
        Env::of(thread).initialize(class, Cause::by_method(reason, method))
    }

    fn catch_class(&self, thread: &mut Thread, holder: Class, index: PoolIndex) -> JavaResult<Class> {
        holder.resolved_class(index).map_or_else(|| Env::of(thread).resolve_class(holder, index), Ok)
    }

    fn raise(&self, thread: &mut Thread, fault: Fault) -> Thrown {
        Env::of(thread).raise(fault)
    }

    fn bind(&self, thread: &mut Thread, method: Method) -> JavaResult<NativeFn> {
        let env = Env::of(thread);
        if method.is_abstract() {
            return env
                .throw_new("java/lang/AbstractMethodError", phin_linker::error::MemberInfo::of(method).qualified());
        }
        crate::natives::find(method)
            .and_then(|native| native.function)
            .map_or_else(|| crate::jni::bind(env, method), Ok)
    }

    fn contend(&self, thread: &mut Thread, object: Local) {
        Env::of(thread).enter_monitor_or_unmount(object);
    }

    fn substitute(&self, method: Method) -> Substitute {
        let Some(native) = crate::natives::find(method) else { return Substitute::default() };
        Substitute { leaf: native.leaf, intrinsic: native.intrinsic, is_native: native.replaces_bytecode }
    }

    fn code_store(&self, method: Method) -> Option<&dyn CodeStore> {
        crate::startup_cache::code_store(method)
    }

    fn linked(&self, link: Linked, instruction: Instruction<'_>, action: &Action) {
        crate::startup_cache::note_linked(link, instruction, action);
    }

    fn inlining(&self, method: Method) -> Inlining {
        match annotations::of_method(method) {
            marks if marks.contains(Marks::DONT_INLINE) || jdk::releases::has_arguments_read(method) => Inlining::Never,
            marks if marks.intersects(Marks::FORCE_INLINE | Marks::LAMBDA_FORM) => Inlining::Always,
            _ => Inlining::IfWorthwhile,
        }
    }

    fn constancy(&self, field: Field) -> Constancy {
        jdk::releases::constancy(field)
    }

    fn may_use_reserved_stack(&self, method: Method) -> bool {
        annotations::of_method(method).contains(Marks::RESERVED_STACK)
    }
}

impl Env {
    fn link_call(&mut self, caller: Class, kind: InvokeKind, index: PoolIndex) -> JavaResult<Target> {
        let resolved = self.ask(|registry, host| registry.resolve_method(host, caller, index, kind))?;
        let method = resolved.method;
        Ok(match kind {
            _ if method.is_signature_polymorphic() => self.link_polymorphic_call(caller, method, index)?,
            InvokeKind::Static => Target::Static(method),
            InvokeKind::Special if caller.is_interface() && !method.is_constructor() => {
                Target::Virtual(VirtualCall::new(caller, method, kind))
            }
            InvokeKind::Special | InvokeKind::Virtual if matches!(resolved.dispatch(), Dispatch::Direct) => {
                Target::Special(method)
            }
            // No subclass can select another method.
            InvokeKind::Virtual
                if resolved.class.is_final() && !method.holder().is_interface() && !method.is_abstract() =>
            {
                Target::Special(method)
            }
            _ => Target::Virtual(VirtualCall::new(resolved.class, method, kind)),
        })
    }
}
