//! `Class`, but for its members and attributes, which are [reflection's](crate::reflect).

use phin_classfile::{BaseType, FieldType, Mutf8};
use phin_interpreter::{Intrinsic, is_instance};
use phin_linker::{Cause, Reason};
use phin_runtime::classes::{is_record, modifiers, package_access};
use phin_runtime::prelude::*;
use phin_runtime::{backtrace, classes};

use crate::{Native, Raw, native};

const NOT_FOUND: &str = "java/lang/ClassNotFoundException";

pub(super) static NATIVES: &[Native] = &[
    native!("forName0", for_name),
    native!("getPrimitiveClass", primitive_class),
    native!("initClassName", |env: &mut Env, this: Class| backtrace::class_name(env, this)),
    native!("getName0", |env: &mut Env, this: Class| backtrace::class_name(env, this)),
    native!("isInstance", leaf: |env: &Env, this: Class, object: Raw| Some(object.obj(env).is_some_and(|it| is_instance(it, this))))
        .intrinsic(Intrinsic::IsInstance),
    native!("isAssignableFrom", |_: &mut Env, this: Class, other: Class| other.is_subtype_of(this),
        leaf: |_: &Env, this: Class, other: Class| Some(other.is_subtype_of(this))).intrinsic(Intrinsic::Pure),
    native!("isInterface", leaf: |_: &Env, this: Class| Some(this.is_interface())).intrinsic(Intrinsic::Pure),
    native!("isArray", leaf: |_: &Env, this: Class| Some(this.is_array())).intrinsic(Intrinsic::Pure),
    native!("isPrimitive", leaf: |_: &Env, this: Class| Some(this.is_primitive())).intrinsic(Intrinsic::Pure),
    native!("isHidden", leaf: |_: &Env, this: Class| Some(this.is_hidden() && !this.is_array())).intrinsic(Intrinsic::Pure),
    native!("isRecord0", |_: &mut Env, this: Class| is_record(this)),
    native!("getModifiers", leaf: |_: &Env, this: Class| Some(modifiers(this))).intrinsic(Intrinsic::Pure),
    native!("getClassAccessFlagsRaw0", |_: &mut Env, this: Class| super::reflection::access_flags(this)),
    native!("getClassFileVersion0", file_version),
    native!("getSuperclass", leaf: |_: &Env, this: Class| Some(this.superclass().filter(|_| !this.is_interface()))).intrinsic(Intrinsic::Pure),
    native!("getComponentType", leaf: |_: &Env, this: Class| Some(this.component())).intrinsic(Intrinsic::Pure),
    native!("getInterfaces0", |env: &mut Env, this: Class| classes::new_mirror_array(env, this.interfaces())),
    native!("getProtectionDomain0", |env: &mut Env, this: Class| classes::protection_domain(env, this)),
    native!("getSigners", signers),
    native!("setSigners", |env: &mut Env, this: Local, signers: Option<Local>| {
        if env.mirrored(this).file().is_some() {
            env.set_ref(this, &jdk::class::SIGNERS, signers);
        }
    }),
    native!("desiredAssertionStatus0", |_: &mut Env, class: Class| {
        let assertions = &vm().options.assertions;
        let may_be_on = assertions.user || assertions.system || !assertions.classes.is_empty() || !assertions.packages.is_empty();
        may_be_on && class.file().is_some() && assertions.enabled_for(&class.java_name(), class.loader().is_boot())
    }),
];

/// Names the method that called the library, as the cause of what the library now asks for.
pub(crate) fn cause_by_caller(env: &Env, reason: Reason) -> Cause {
    let caller = env.frames().take(16).find(|frame| !frame.method.holder().loader().is_boot());
    caller.map_or(reason.into(), |frame| Cause::by_method(reason, frame.method))
}

/// Whether a name, with slashes, can be that of a class or an array class (JVMS 4.2.1).
fn is_class_name(name: Mutf8<'_>) -> bool {
    let is_plain = |name: Mutf8<'_>| {
        name.as_bytes()
            .split(|&byte| byte == b'/')
            .all(|part| !part.is_empty() && !part.contains(&b';') && !part.contains(&b'['))
    };
    match FieldType::parse(name).filter(|_| name.as_bytes().starts_with(b"[")) {
        Some(array) => array.dimensions() <= 255 && array.element().class_name().is_none_or(is_plain),
        None => is_plain(name),
    }
}

fn for_name(
    env: &mut Env,
    binary_name: Local,
    initialize: bool,
    loader: Option<Local>,
    caller: Option<Class>,
) -> JavaResult<Class> {
    if env.mutf8(binary_name).as_bytes().contains(&b'/') {
        return env.throw_new(NOT_FOUND, env.text(binary_name));
    }
    let (name, loader, cause) =
        (env.internal_name(binary_name), classes::loader_of(env, loader), cause_by_caller(env, Reason::Reflection));
    let found = match is_class_name(name.as_mutf8()) {
        true => classes::ask(env, |registry, host| registry.try_load(host, loader, name.as_mutf8(), cause))?,
        false => None,
    };
    let Some(class) = found else { return env.throw_new(NOT_FOUND, name) };
    if let Some(caller) = caller {
        package_access::check_through(env, loader, caller, class)?;
    }
    if initialize {
        classes::initialize(env, class, cause)?;
    }
    Ok(class)
}

fn primitive_class(env: &mut Env, name: Local) -> JavaResult<Class> {
    let name = env.text(name);
    let found =
        vm().registry.primitives().iter().find(|class| class.base_type().map_or("void", BaseType::name) == name);
    found.copied().map_or_else(|| env.throw_new(NOT_FOUND, name), Ok)
}

fn file_version(_: &mut Env, class: Class) -> i32 {
    let latest = phin_classfile::Release(vm().release() as u16).class_version();
    let version = class.element().file().map_or(latest, |file| file.version());
    i32::from(version.minor) << 16 | i32::from(version.major)
}

fn signers(env: &mut Env, this: Local) -> JavaResult<Option<Local>> {
    let copy = env.get_ref(this, &jdk::class::SIGNERS).map(|signers| env.clone_object(signers));
    copy.transpose().or_else(|_| env.fail(phin_interpreter::Trap::OutOfMemory))
}
