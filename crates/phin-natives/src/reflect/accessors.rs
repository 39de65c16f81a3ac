//! `Method.invoke` and `Constructor.newInstance`, until the library has made an accessor of its own.

use phin_linker::Reason;
use phin_runtime::exceptions::{ILLEGAL_ARGUMENT, INTERNAL_ERROR};
use phin_runtime::jdk::JdkField;
use phin_runtime::prelude::*;
use phin_runtime::{classes, reflect};
use smallvec::SmallVec;

use super::conversion::{mismatch, to_object, unbox, widen};
use crate::{Native, native};

pub(super) static NATIVES: &[Native] = &[native!("invoke0", invoke), native!("newInstance0", new_instance)];

type Arguments = SmallVec<[Value; 8]>;

fn invoke(env: &mut Env, object: Local, receiver: Option<Local>, given: Option<Local>) -> JavaResult<Option<Local>> {
    let method = initialized_target(env, object)?;
    let mut arguments = Arguments::new();
    if !method.is_static() {
        let receiver = env.require(receiver)?;
        if !env.class_of(receiver).is_subtype_of(method.holder()) {
            return env.throw_new(ILLEGAL_ARGUMENT, "object is not an instance of declaring class");
        }
        arguments.push(receiver.into());
    }
    convert(env, object, &jdk::reflect_method::PARAMETER_TYPES, given, &mut arguments)?;
    let target = env.target_of(method, &arguments, Reason::Reflection.into());
    // SAFETY: The receiver and the arguments have been checked against the classes that the method's loader sees.
    let result = target.and_then(|target| unsafe { env.call_unchecked(target, &arguments) });
    let result = result.or_else(|thrown| wrap(env, thrown))?;
    let return_type = env.get_ref(object, &jdk::reflect_method::RETURN_TYPE);
    to_object(env, return_type.and_then(|mirror| env.mirrored(mirror).base_type()), result)
}

fn new_instance(env: &mut Env, object: Local, given: Option<Local>) -> JavaResult<Local> {
    let constructor = initialized_target(env, object)?;
    let class = constructor.holder();
    if class.is_abstract() || class.is_interface() {
        return env.throw_new("java/lang/InstantiationException", class.java_name());
    }
    if jdk::class::CLASS.is(class) {
        return env.throw_new("java/lang/IllegalAccessException", class.java_name());
    }
    let instance = env.new_object(class)?;
    let mut arguments = Arguments::from_iter([instance.into()]);
    convert(env, object, &jdk::constructor::PARAMETER_TYPES, given, &mut arguments)?;
    // SAFETY: The arguments have been checked against the classes that the constructor's loader sees.
    unsafe { env.call_unchecked(constructor, &arguments) }.map_or_else(|thrown| wrap(env, thrown), |_| Ok(instance))
}

fn initialized_target(env: &mut Env, object: Local) -> JavaResult<Method> {
    let Some(method) = reflect::reflected_method(env, object) else { return env.throw_new(INTERNAL_ERROR, "invoke") };
    classes::initialize(env, method.holder(), Reason::Reflection.into()).map(|()| method)
}

/// Adds the `given` objects to `arguments`, as the types that the field `types` of `executable` lists.
fn convert(
    env: &mut Env,
    executable: Local,
    types: &JdkField,
    given: Option<Local>,
    arguments: &mut Arguments,
) -> JavaResult<()> {
    let elements = |array: Option<Local>| array.map(|array| env.elements(array)).unwrap_or_default();
    let (types, given) = (elements(env.get_ref(executable, types)), elements(given));
    if types.len() != given.len() {
        return env.throw_new(ILLEGAL_ARGUMENT, "wrong number of arguments");
    }
    for (wanted, argument) in types.into_iter().zip(given) {
        let wanted = env.require(wanted).map(|mirror| env.mirrored(mirror))?;
        arguments.push(match wanted.base_type() {
            Some(base_type) => unbox(env, argument).and_then(|value| widen(env, value, base_type))?,
            None if argument.is_none_or(|argument| env.class_of(argument).is_subtype_of(wanted)) => argument.into(),
            None => return mismatch(env),
        });
    }
    Ok(())
}

/// Throws what the target threw, inside an `InvocationTargetException`.
fn wrap<T>(env: &mut Env, thrown: Thrown) -> JavaResult<T> {
    let cause = env.catch(thrown);
    let wrapper = env.construct(&jdk::invocation_target::NEW, &[cause.into()])?;
    Err(env.throw(wrapper))
}
