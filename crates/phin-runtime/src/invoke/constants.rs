//! Loadable constants and dynamic call sites (JVMS 5.4.3.5, 5.4.3.6).

use phin_classfile::pool::{DynamicRef, MethodHandleRef};
use phin_classfile::{Bci, Constant, FieldType, MethodDescriptor, Mutf8, PoolIndex, Tag};
use phin_interpreter::{Action, Trap};
use phin_linker::{ExceptionKind, Reason, Signature};

use super::{adapter_target, new_appendix_box, resolve_handle_target};
use crate::classes::bad_constant;
use crate::exceptions::INTERNAL_ERROR;
use crate::metadata::{ConstantKey, class_data};
use crate::prelude::*;
use crate::{classes, exceptions};

impl ConstantKey {
    /// The name or the descriptor in a constant of `class`.
    fn subject<'a>(self, class: Class) -> Option<Mutf8<'a>> {
        let (Self::Constant(index), pool) = (self, class.pool()) else { return None };
        let member = || pool.method_handle(index).and_then(|handle| pool.member_ref(handle.reference));
        pool.dynamic(index)
            .map(|it| it.name)
            .or_else(|_| pool.method_type(index))
            .or_else(|_| member().map(|it| it.name))
            .ok()
    }
}

/// What [`replace_constant`] has put in the place of a string.
fn replacement(class: Class, index: PoolIndex) -> Option<Action> {
    class_data(class).constants.lock().get(&ConstantKey::Constant(index))?.clone().ok()
}

/// What `ldc` of a constant of `class` does.
pub fn link_constant(env: &mut Env, class: Class, index: PoolIndex) -> JavaResult<Action> {
    match class.pool().tag(index) {
        Some(Tag::Class) => Ok(Action::LoadCell(classes::resolve_class(env, class, index)?.attachment().mirror())),
        Some(Tag::MethodType | Tag::MethodHandle | Tag::Dynamic) => {
            link_once(env, class, ConstantKey::Constant(index), |env| {
                compute_constant(env, class, index).map(|value| constant_action(env, class, value))
            })
        }
        _ => match may_have_replacements(class).then(|| replacement(class, index)).flatten() {
            Some(action) => Ok(action),
            None => classes::literal(env, class, index).map(|value| constant_action(env, class, value)),
        },
    }
}

fn may_have_replacements(class: Class) -> bool {
    class.is_magic_accessor() || jdk::version::CLASS.is(class)
}

/// Makes `ldc` of a string give `object` instead. The class has not run yet, and is anonymous or has the library's version.
pub fn replace_constant(env: &Env, class: Class, index: PoolIndex, object: Option<Local>) {
    let action = constant_action(env, class, object.into());
    class_data(class).constants.lock().insert(ConstantKey::Constant(index), Ok(action));
}

/// What the `invokedynamic` at `bci` does. Its bootstrap method runs if this is the first time.
pub fn link_call_site(env: &mut Env, caller: Method, bci: Bci, index: PoolIndex) -> JavaResult<Action> {
    let class = caller.edition();
    link_once(env, class, ConstantKey::CallSite(caller.index(), bci), |env| {
        let site = checked(env, class, class.pool().invoke_dynamic(index))?;
        let appendix = new_appendix_box(env)?;
        let method_type = |env: &mut Env| method_type(env, class, site.descriptor);
        let adapter =
            bootstrap(env, &jdk::handle_linker::CALL_SITE, (class, index), site, method_type, Some(appendix))?;
        adapter_target(env, class, adapter, appendix, false).map(Action::Call)
    })
}

fn constant_action(env: &Env, class: Class, value: Value) -> Action {
    match value {
        Value::Object(object) => Action::LoadCell(classes::retain(env, class.arena(), object)),
        primitive => Action::Constant(primitive.to_bits()),
    }
}

fn link_once(
    env: &mut Env,
    class: Class,
    key: ConstantKey,
    link: impl FnOnce(&mut Env) -> JavaResult<Action>,
) -> JavaResult<Action> {
    let outcomes = &class_data(class).constants;
    let known = outcomes.lock().get(&key).cloned();
    let outcome = match known {
        Some(outcome) => outcome,
        // A dynamic constant may be among its own arguments.
        None if env.is_native_stack_low() => return env.fail(Trap::StackOverflow),
        None => match link(env).map_err(|thrown| env.catch(thrown)) {
            Ok(action) => outcomes.lock().entry(key).or_insert(Ok(action)).clone(),
            Err(exception) if exceptions::exception_kind(env, exception) != ExceptionKind::Linkage => {
                return Err(env.throw(exception));
            }
            Err(exception) => {
                let error =
                    exceptions::record_exception_about(env, exception, key.subject(class).map(|name| name.to_string()));
                let standing = outcomes.lock().entry(key).or_insert(Err(error)).clone();
                return standing.map_err(|_| env.throw(exception));
            }
        },
    };
    outcome.map_err(|error| exceptions::throw_linkage_error(env, &error, None))
}

pub(super) fn checked<T>(env: &mut Env, class: Class, read: phin_classfile::Result<T>) -> JavaResult<T> {
    read.or_else(|error| env.fail(Trap::Linkage(bad_constant(class, error))))
}

fn compute_constant(env: &mut Env, class: Class, index: PoolIndex) -> JavaResult<Value> {
    let pool = class.pool();
    if let Ok(descriptor) = pool.method_type(index) {
        return method_type(env, class, descriptor).map(Value::from);
    }
    if let Ok(handle) = pool.method_handle(index) {
        return method_handle(env, class, handle);
    }
    let constant = checked(env, class, pool.dynamic(index))?;
    let declared = FieldType::parse(constant.descriptor);
    let mirror = |env: &mut Env| accessible_type(env, class, declared).map(|it| env.mirror(it).local());
    let value = bootstrap(env, &jdk::handle_linker::DYNAMIC_CONSTANT, (class, index), constant, mirror, None)?;
    let Some(FieldType::Base(_)) = declared else { return Ok(value.into()) };
    match value.and_then(|wrapper| jdk::unboxed(env, wrapper)) {
        Some((_, primitive)) => Ok(primitive),
        None => env.throw_new(INTERNAL_ERROR, "a dynamic constant of a primitive type is not a wrapper"),
    }
}

/// A constant as an argument of a bootstrap method.
fn constant_object(env: &mut Env, class: Class, index: PoolIndex) -> JavaResult<Option<Local>> {
    use phin_classfile::BaseType::{Double, Float, Int, Long};
    let base_type = match checked(env, class, class.pool().get(index))? {
        Constant::String(_) => return classes::literal(env, class, index).map(Value::object),
        Constant::Integer(_) => Some(Int),
        Constant::Long(_) => Some(Long),
        Constant::Float(_) => Some(Float),
        Constant::Double(_) => Some(Double),
        Constant::Dynamic { .. } => class
            .pool()
            .dynamic(index)
            .ok()
            .and_then(|it| phin_classfile::BaseType::from_byte(it.descriptor.as_bytes()[0])),
        _ => None,
    };
    match (link_constant(env, class, index)?, base_type) {
        (Action::Constant(bits), Some(base_type)) => jdk::boxed(env, base_type, Value::Long(bits as i64)).map(Some),
        (Action::LoadCell(cell), _) => Ok(env.local(cell)),
        (other, _) => unreachable!("{other:?} is not a constant"),
    }
}

/// Has the JDK's `linker` method call the bootstrap method of `dynamic`, which is at that index in that class.
fn bootstrap(
    env: &mut Env,
    linker: &jdk::JdkMethod,
    (class, index): (Class, PoolIndex),
    dynamic: DynamicRef<'_>,
    resolve_type: impl FnOnce(&mut Env) -> JavaResult<Local>,
    appendix: Option<Local>,
) -> JavaResult<Option<Local>> {
    let file = class.file().expect("only a class with a file has constants");
    let specifier = checked(env, class, file.bootstrap_method(dynamic.bootstrap_method))?;
    let (handle, name) = (constant_object(env, class, specifier.method)?, env.new_interned(dynamic.name)?);
    let (declared_type, object) = (resolve_type(env)?, env.class(&jdk::object::CLASS)?);
    let statics = match specifier.arguments.len() {
        0 => None,
        _ => Some(env.new_array_from(object, specifier.arguments, |env, it| constant_object(env, class, it))?),
    };
    // A lone argument is passed as it is, unless it could be taken for a list or for none.
    let lone = statics.filter(|_| specifier.arguments.len() == 1).and_then(|it| env.elements(it)[0]);
    let statics = lone.filter(|&argument| !env.class_of(argument).is_array()).or(statics);

    let linker = env.method(linker)?;
    let mut arguments =
        vec![env.mirror(class).local().into(), handle.into(), name.into(), declared_type.into(), statics.into()];
    arguments.extend(appendix.map(Value::from));
    if linker.argument_count() > arguments.len() {
        // JDK 11 to 17 also take the constant's index.
        arguments.insert(1, Value::Int(index.0.into()));
    }
    Ok(env.invoke_method(linker, &arguments, Reason::MethodHandle.into())?.object())
}

fn accessible_type(env: &mut Env, accessor: Class, named: Option<FieldType<'_>>) -> JavaResult<Class> {
    let class = classes::load_type(env, accessor, named, Reason::MethodHandle)?;
    phin_linker::check_class_access(accessor, class).map(|()| class).or_else(|error| env.fail(Trap::Linkage(error)))
}

/// The `MethodType` for a descriptor in `accessor`.
pub(super) fn method_type(env: &mut Env, accessor: Class, descriptor: Mutf8<'_>) -> JavaResult<Local> {
    let Some(parsed) = MethodDescriptor::parse(descriptor) else {
        return env.throw_new("java/lang/ClassFormatError", format_args!("Illegal method descriptor {descriptor}"));
    };
    let parameters =
        parsed.parameters().map(|it| accessible_type(env, accessor, Some(it))).collect::<JavaResult<Vec<_>>>()?;
    let (returned, parameters) =
        (accessible_type(env, accessor, parsed.return_type())?, classes::new_mirror_array(env, &parameters)?);
    let made =
        env.invoke(&jdk::handle_linker::METHOD_TYPE, &[env.mirror(returned).local().into(), parameters.into()])?;
    env.require(made.object())
}

fn method_handle(env: &mut Env, accessor: Class, handle: MethodHandleRef) -> JavaResult<Value> {
    let member = checked(env, accessor, accessor.pool().member_ref(handle.reference))?;
    let holder = classes::resolve_class(env, accessor, member.class_index)?;
    let names_interface = member.kind == phin_classfile::MemberKind::InterfaceMethod;
    if !handle.kind.is_field() && names_interface != holder.is_interface() {
        let (found, expected) =
            if names_interface { ("InterfaceMethodRef", "MethodRef") } else { ("MethodRef", "InterfaceMethodRef") };
        let (class, name, descriptor, index) = (holder.java_name(), member.name, member.descriptor, handle.reference.0);
        let message = format_args!(
            "Inconsistent constant pool data in classfile for class {class}. Method '{name}{descriptor}' at index {index} \
             is CONSTANT_{found} and should be CONSTANT_{expected}"
        );
        return env.throw_new("java/lang/IncompatibleClassChangeError", message);
    }
    resolve_handle_target(env, accessor, holder, Signature::new(member.name, member.descriptor), handle.kind)?;
    let member_type = match handle.kind.is_field() {
        true => accessible_type(env, accessor, FieldType::parse(member.descriptor)).map(|it| env.mirror(it).local())?,
        false => method_type(env, accessor, member.descriptor)?,
    };
    let name = env.new_interned(member.name)?;
    let (caller, holder) = (env.mirror(accessor).local(), env.mirror(holder).local());
    let arguments = [caller.into(), (handle.kind as i32).into(), holder.into(), name.into(), member_type.into()];
    env.invoke(&jdk::handle_linker::HANDLE_CONSTANT, &arguments)
}
