//! Classes and their members.

use phin_classfile::Mutf8;
use phin_linker::{Cause, Reason, Signature};
use phin_loader::Definition;
use phin_runtime::prelude::*;
use phin_runtime::{classes, reflect};

use crate::binding;
use crate::boundary::{JniEnv, given, given_class};
use crate::types::{Buffer, FieldId, MethodId, Object, Text};

const NO_SUCH_METHOD: &str = "java/lang/NoSuchMethodError";

/// `JNINativeMethod`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Registration {
    name: Text,
    descriptor: Text,
    function: usize,
}

/// The native method that is running, as the reason for a step of a class's life.
fn cause(env: &Env) -> Cause {
    env.frames().next().map_or(Reason::Native.into(), |frame| Cause::by_method(Reason::Native, frame.method))
}

pub(super) unsafe extern "C" fn define(
    jni: JniEnv,
    name: Text,
    loader: Object,
    bytes: Buffer<u8>,
    length: i32,
) -> Object {
    jni.object(|env| {
        let definition =
            Definition { cause: cause(env), ..Definition::new(classes::loader_of(env, env.local(loader)), name.get()) };
        // SAFETY: The library passes that many bytes.
        let class = classes::define_from(env, unsafe { bytes.to_vec(length) }, definition)?;
        Ok(class.attachment().mirror())
    })
}

/// The loader of the class whose native method is running, or else the application's.
fn context_loader(env: &mut Env) -> JavaResult<Loader> {
    let running = env.frames().next().map(|frame| frame.method.holder());
    if let Some(class) = running.map(|class| jdk::principal_of_native(env, class)).transpose()?.flatten() {
        return Ok(class.loader());
    }
    env.invoke(&jdk::class_loader::SYSTEM, &[]).map(|loader| classes::loader_of(env, loader.object()))
}

pub(super) extern "C" fn find(jni: JniEnv, name: Text) -> Object {
    jni.object(|env| {
        let Some(name) = name.get() else {
            return env.throw_new("java/lang/NoClassDefFoundError", "No class name given");
        };
        // HotSpot also takes a class's descriptor, and libraries have come to rely on that.
        let described = name.as_bytes().strip_prefix(b"L").and_then(|rest| rest.strip_suffix(b";"));
        let (loader, cause) = (context_loader(env)?, cause(env));
        let class = classes::load_class(env, loader, described.map_or(name, Mutf8::from_bytes), cause)?;
        classes::initialize(env, class, cause).map(|()| class.attachment().mirror())
    })
}

pub(super) extern "C" fn superclass(jni: JniEnv, class: Object) -> Object {
    jni.object(|env| {
        let class = given_class(env, class)?;
        Ok(class.superclass().filter(|_| !class.is_interface()).map(|parent| parent.attachment().mirror()))
    })
}

pub(super) extern "C" fn is_assignable(jni: JniEnv, from: Object, to: Object) -> bool {
    jni.enter(|env| Ok(given_class(env, from)?.is_subtype_of(given_class(env, to)?)))
}

pub(super) extern "C" fn module(jni: JniEnv, class: Object) -> Object {
    jni.object(|env| given_class(env, class).map(|class| classes::module_object(env, class.module())))
}

fn initialized(env: &mut Env, class: Object) -> JavaResult<Class> {
    let class = given_class(env, class)?;
    classes::initialize(env, class, cause(env)).map(|()| class)
}

pub(super) extern "C" fn method_id<const STATIC: bool>(
    jni: JniEnv,
    class: Object,
    name: Text,
    descriptor: Text,
) -> MethodId {
    jni.enter(|env| {
        let (class, name) = (initialized(env, class)?, name.get().unwrap_or(Mutf8::from_ascii("<init>")));
        let signature = Signature::new(name, descriptor.or_empty());
        let is_inherited = !name.as_bytes().starts_with(b"<");
        let found = if is_inherited { class.lookup_method(signature) } else { class.declared_method(signature) };
        if let Some(method) = found.filter(|method| method.is_static() == STATIC) {
            return Ok(method.into());
        }
        let modifier = if STATIC { "static " } else { "" };
        env.throw_new(NO_SUCH_METHOD, format_args!("{modifier}{}.{name}{}", class.descriptor(), signature.descriptor()))
    })
}

pub(super) extern "C" fn field_id<const STATIC: bool>(
    jni: JniEnv,
    class: Object,
    name: Text,
    descriptor: Text,
) -> FieldId {
    jni.enter(|env| {
        let (class, name, descriptor) = (initialized(env, class)?, name.or_empty(), descriptor.or_empty());
        // A field of the other kind does not hide one that is inherited.
        let holders = class.ancestry().flat_map(|it| std::iter::once(it).chain(it.all_interfaces().iter().copied()));
        let mut fields = holders.filter_map(|holder| holder.declared_field(Signature::new(name, descriptor)));
        if let Some(field) = fields.find(|field| field.is_static() == STATIC) {
            return Ok(field.into());
        }
        let message = if STATIC { name.to_string() } else { format!("{}.{name} {descriptor}", class.java_name()) };
        env.throw_new("java/lang/NoSuchFieldError", message)
    })
}

pub(super) extern "C" fn from_reflected_method(jni: JniEnv, reflected: Object) -> MethodId {
    jni.enter(|env| {
        let method = given(env, reflected).and_then(|object| env.require(reflect::reflected_method(env, object)))?;
        classes::initialize(env, method.holder(), cause(env)).map(|()| method.into())
    })
}

pub(super) extern "C" fn from_reflected_field(jni: JniEnv, reflected: Object) -> FieldId {
    jni.enter(|env| {
        let field = given(env, reflected).and_then(|object| env.require(reflect::reflected_field(env, object)))?;
        classes::initialize(env, field.holder(), cause(env)).map(|()| field.into())
    })
}

pub(super) extern "C" fn to_reflected_method(jni: JniEnv, _class: Object, id: MethodId) -> Object {
    jni.object(|env| id.get(env).and_then(|method| reflect::reflect_method(env, method)))
}

pub(super) extern "C" fn to_reflected_field(jni: JniEnv, _class: Object, id: FieldId) -> Object {
    jni.object(|env| id.get(env).and_then(|field| reflect::reflect_field(env, field)))
}

fn register(env: &mut Env, class: Class, entry: Registration) -> JavaResult<()> {
    let signature = Signature::new(entry.name.or_empty(), entry.descriptor.or_empty());
    let problem = match class.ancestry().find_map(|holder| holder.declared_method(signature)) {
        Some(method) if method.is_native() => {
            binding::register(method, entry.function);
            return Ok(());
        }
        Some(_) => "is not declared as native",
        None => "name or signature does not match",
    };
    env.throw_new(NO_SUCH_METHOD, format_args!("Method {} {problem}", binding::describe(class, signature)))
}

pub(super) unsafe extern "C" fn register_natives(
    jni: JniEnv,
    class: Object,
    entries: Buffer<Registration>,
    count: i32,
) -> i32 {
    jni.status(|env| {
        let class = given_class(env, class)?;
        // SAFETY: The library passes that many entries.
        unsafe { entries.to_vec(count) }.into_iter().try_for_each(|entry| register(env, class, entry))
    })
}

pub(super) extern "C" fn unregister_natives(jni: JniEnv, class: Object) -> i32 {
    jni.status(|env| {
        let natives = given_class(env, class)?.methods().filter(|method| method.is_native());
        natives.for_each(|method| binding::register(method, 0));
        Ok(())
    })
}
