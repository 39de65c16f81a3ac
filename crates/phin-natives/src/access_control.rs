//! The stack inspection behind `AccessController` and `SecurityManager`, which JDK 24 removed.

use phin_interpreter::Frame;
use phin_linker::{Reason, Signature};
use phin_runtime::jdk::releases::{is_call_plumbing, is_privileged_action_runner};
use phin_runtime::prelude::*;
use phin_runtime::{classes, continuations};

use crate::{Native, native};

pub(super) static ACCESS_CONTROLLER: &[Native] = &[
    native!("getStackAccessControlContext", stack_context),
    native!("getInheritedAccessControlContext", |env: &mut Env| {
        env.get_ref(env.local(env.current_thread)?, &jdk::thread::INHERITED_CONTEXT)
    }),
    native!("getProtectionDomain", |env: &mut Env, class: Class| classes::protection_domain(env, class)),
    native!("ensureMaterializedForStackWalk", leaf: |_: &Env| Some(())),
    native!("doPrivileged", run_action).descriptor("(Ljava/security/PrivilegedAction;"),
    native!("doPrivileged", run_action_wrapping_exceptions),
];

pub(super) static SECURITY_MANAGER: &[Native] = &[native!("getClassContext", |env: &mut Env| {
    let callers = continuations::own_frames(env)
        .map(|frame| frame.method)
        .filter(|&method| !method.is_native() && !is_call_plumbing(method));
    let classes: Vec<Class> = callers.map(Method::holder).collect();
    classes::new_mirror_array(env, &classes)
})];

/// The protection domains of the callers, back to the one that last asked for its privileges.
fn stack_context(env: &mut Env) -> JavaResult<Option<Local>> {
    let frames: Vec<Frame> = continuations::own_frames(env).collect();
    let runner = frames.iter().position(|frame| is_privileged_action_runner(frame.method));
    let context = runner.and_then(|position| env.reference_argument(position, 1)).map(Obj::local);
    let privileged = runner.and_then(|position| match frames[position].method.is_native() {
        true => frames[position + 1..].iter().find(|it| !is_call_plumbing(it.method)).map(|it| it.method.holder()),
        false => env.reference_argument(position, 2).and_then(phin_interpreter::mirrored_class),
    });
    let classes = frames[..runner.unwrap_or(frames.len())].iter().map(|frame| frame.method.holder()).chain(privileged);
    let mut domains: Vec<Local> = Vec::new();
    for domain in classes.filter_map(|class| classes::protection_domain(env, class)) {
        if !domains.iter().any(|&known| env.same_object(known, domain)) {
            domains.push(domain);
        }
    }
    if domains.is_empty() && runner.is_some() && context.is_none() {
        return Ok(None);
    }
    use jdk::access_control_context as fields;
    let domains =
        (!domains.is_empty()).then(|| env.new_array_with(&jdk::protection_domain::CLASS, &domains)).transpose()?;
    let result = env.allocate(&fields::CLASS)?;
    env.set_ref(result, &fields::CONTEXT, domains);
    env.set_ref(result, &fields::PRIVILEGED_CONTEXT, context);
    env.set(result, &fields::IS_PRIVILEGED, u8::from(runner.is_some()));
    env.set(result, &fields::IS_AUTHORIZED, 1_u8);
    Ok(Some(result))
}

fn run_action(env: &mut Env, action: Local) -> JavaResult<Option<Local>> {
    match env
        .class_of(action)
        .lookup_method(Signature::of("run", "()Ljava/lang/Object;"))
        .filter(|run| !run.is_static())
    {
        Some(run) => env.invoke_method(run, &[action.into()], Reason::Vm.into()).map(Value::object),
        None => env.throw_new(phin_runtime::exceptions::INTERNAL_ERROR, "No run method"),
    }
}

fn run_action_wrapping_exceptions(env: &mut Env, action: Local) -> JavaResult<Option<Local>> {
    run_action(env, action).or_else(|thrown| {
        let exception = env.catch(thrown);
        let class = env.class_of(exception);
        let is_checked =
            jdk::exception::CLASS.is_supertype_of(class) && !jdk::runtime_exception::CLASS.is_supertype_of(class);
        let thrown = if is_checked {
            env.construct(&jdk::privileged_action_exception::NEW, &[exception.into()])?
        } else {
            exception
        };
        Err(env.throw(thrown))
    })
}
