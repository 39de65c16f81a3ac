//! What the interpreter asks of the VM.

use phin_classfile::{BaseType, Bci, Instruction, PoolIndex};
use phin_interpreter::{
    Action, CallTarget, CodeStore, Compiled, Constancy, ForeignCall, Inlining, Intrinsic, Linked, NativeFn, Request,
    Runtime, Substitute, Thread, Trap, VirtualCall, Withdrawal,
};
use phin_linker::{Cause, Dispatch, FieldUse, InvokeKind, Reason, check_instantiable};
use phin_runtime::jdk::annotations::{self, Marks};
use phin_runtime::prelude::*;
use phin_runtime::{classes, continuations, exceptions, invoke};

pub(crate) struct Execution;

impl Runtime for Execution {
    fn link(&self, thread: &mut Thread, method: Method, bci: Bci, instruction: Instruction<'_>) -> JavaResult<Action> {
        let (env, class) = (Env::of(thread), method.edition());
        let mut field =
            |index, usage| classes::ask(env, |registry, host| registry.resolve_field(host, method, index, usage));
        match instruction {
            Instruction::GetField(index) => field(index, FieldUse::GetField).map(Action::GetField),
            Instruction::PutField(index) => field(index, FieldUse::PutField).map(Action::PutField),
            Instruction::GetStatic(index) => field(index, FieldUse::GetStatic).map(Action::GetStatic),
            Instruction::PutStatic(index) => field(index, FieldUse::PutStatic).map(Action::PutStatic),
            Instruction::Invoke(kind, index) => link_call(env, class, kind, index).map(Action::Call),
            Instruction::InvokeDynamic(index) => invoke::link_call_site(env, method, bci, index),
            Instruction::Ldc(index) | Instruction::Ldc2(index) => invoke::link_constant(env, class, index),
            Instruction::New(index) => {
                let created = classes::resolve_class(env, class, index)?;
                check_instantiable(created)
                    .map(|()| Action::New(created))
                    .or_else(|error| env.fail(Trap::Linkage(error)))
            }
            Instruction::NewArray(base_type) => {
                classes::array_class(env, vm().registry.primitive(Some(base_type))).map(Action::NewArray)
            }
            Instruction::NewReferenceArray(index) => classes::resolve_class(env, class, index)
                .and_then(|component| classes::array_class(env, component))
                .map(Action::NewArray),
            Instruction::NewMultiArray(index, _) => {
                classes::resolve_class(env, class, index).map(Action::NewMultiArray)
            }
            Instruction::CheckCast(index) => classes::resolve_class(env, class, index).map(Action::CheckCast),
            Instruction::InstanceOf(index) => classes::resolve_class(env, class, index).map(Action::InstanceOf),
            other => unreachable!("{other:?} has nothing to link"),
        }
    }

    fn link_quietly(&self, thread: &mut Thread, method: Method, bci: Bci, code: Instruction<'_>) -> Option<Action> {
        classes::resolve_quietly(Env::of(thread), method, code)?;
        // Only interning a string can fail now.
        Env::of(thread).scope(|env| self.link(env, method, bci, code).map_err(|thrown| env.catch(thrown)).ok())
    }

    fn initialize(&self, thread: &mut Thread, class: Class, method: Method, action: &Action) -> JavaResult<()> {
        if let &Action::GetStatic(field) = action {
            phin_tooling::observe::reading_static(Env::of(thread), method, field);
        }
        let reason = match action {
            Action::New(_) => Reason::New,
            Action::GetStatic(_) => Reason::GetStatic,
            Action::PutStatic(_) => Reason::PutStatic,
            _ => Reason::InvokeStatic,
        };
        classes::initialize(Env::of(thread), class, Cause::by_method(reason, method))
    }

    fn catch_class(&self, thread: &mut Thread, holder: Class, index: PoolIndex) -> JavaResult<Class> {
        holder.resolved_class(index).map_or_else(|| classes::resolve_class(Env::of(thread), holder, index), Ok)
    }

    fn raise(&self, thread: &mut Thread, fault: Trap) -> Thrown {
        exceptions::raise(Env::of(thread), fault)
    }

    fn bind(&self, thread: &mut Thread, method: Method) -> JavaResult<NativeFn> {
        let env = Env::of(thread);
        if method.is_abstract() {
            return env
                .throw_new("java/lang/AbstractMethodError", phin_linker::error::MemberInfo::of(method).qualified());
        }
        find_native(method).and_then(|native| native.function).map_or_else(|| phin_jni::bind(env, method), Ok)
    }

    fn contend(&self, thread: &mut Thread, object: Local) {
        continuations::enter_monitor_or_unmount(Env::of(thread), object);
    }

    fn attend(&self, thread: &mut Thread) -> JavaResult<()> {
        vm().tell(|listener| listener.attend(Env::of(thread)));
        exceptions::throw_if_access_faulted(Env::of(thread))
    }

    fn substitute(&self, method: Method) -> Substitute {
        let Some(native) = find_native(method) else {
            let intrinsic = (method.is_native() && invoke::is_downcall(method)).then_some(Intrinsic::Foreign);
            return Substitute { intrinsic, ..Substitute::default() };
        };
        Substitute { leaf: native.leaf, intrinsic: native.intrinsic, is_native: native.replaces_bytecode }
    }

    fn code_store(&self, method: Method) -> Option<&dyn CodeStore> {
        crate::startup_cache::code_store(method)
    }

    fn linked(&self, link: Linked, instruction: Instruction<'_>, action: &Action) {
        crate::startup_cache::note_linked(link, instruction, action);
    }

    fn compile(&self, thread: &mut Thread, request: Request) {
        crate::compilation::submit(thread, request);
    }

    fn warming(&self, thread: &mut Thread, request: Request) {
        crate::compilation::warming(thread, request);
    }

    fn withdrawn(&self, code: &Compiled, why: Withdrawal) {
        crate::compilation::compiler().withdrawn(code, why);
    }

    fn primitive(&self, base_type: BaseType) -> Option<Class> {
        Some(vm().registry.primitive(Some(base_type)))
    }

    fn inlining(&self, method: Method) -> Inlining {
        match annotations::of_method(method) {
            _ if jdk::releases::has_arguments_read(method) => Inlining::Interpreted,
            marks if marks.contains(Marks::DONT_INLINE) => Inlining::Never,
            marks if marks.intersects(Marks::FORCE_INLINE | Marks::LAMBDA_FORM) => Inlining::Always,
            _ => Inlining::IfWorthwhile,
        }
    }

    fn constancy(&self, field: Field) -> Constancy {
        jdk::releases::constancy(field)
    }

    fn foreign_call(&self, entry_point: Obj<'_>) -> Option<ForeignCall> {
        phin_jni::compiled_downcall(entry_point)
    }

    fn may_use_reserved_stack(&self, method: Method) -> bool {
        annotations::of_method(method).contains(Marks::RESERVED_STACK)
    }
}

/// What the VM itself has for `method`, if anything.
fn find_native(method: Method) -> Option<&'static phin_natives::Native> {
    phin_natives::find(method)
        .or_else(|| phin_tooling::find_native(method))
        .or_else(|| crate::foreign::find_native(method))
        .or_else(|| crate::compilation::find_native(method))
}

fn link_call(env: &mut Env, caller: Class, kind: InvokeKind, index: PoolIndex) -> JavaResult<CallTarget> {
    let resolved = classes::ask(env, |registry, host| registry.resolve_method(host, caller, index, kind))?;
    let method = resolved.method;
    Ok(match kind {
        _ if method.is_signature_polymorphic() => invoke::link_polymorphic_call(env, caller, method, index)?,
        InvokeKind::Static => CallTarget::Static(method),
        InvokeKind::Special if caller.is_interface() && !method.is_constructor() => {
            CallTarget::Virtual(VirtualCall::new(caller.original(), method, kind))
        }
        InvokeKind::Special | InvokeKind::Virtual if matches!(resolved.dispatch(), Dispatch::Direct) => {
            CallTarget::Special(method)
        }
        // No subclass can select another method.
        InvokeKind::Virtual
            if resolved.class.is_final() && !method.holder().is_interface() && !method.is_abstract() =>
        {
            CallTarget::Special(method)
        }
        _ => CallTarget::Virtual(VirtualCall::new(resolved.class, method, kind)),
    })
}
