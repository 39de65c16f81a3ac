//! `MemberName`: the JDK's name for a field or a method, which the VM resolves and gives the member's address.

use phin_classfile::{Mutf8, Mutf8Buf, ReferenceKind};
use phin_linker::{Dispatch, HandleTarget, InvokeKind, Lookup, ResolvedMethod, Signature};

use super::describe_handles;
use crate::exceptions::{ILLEGAL_ARGUMENT, INTERNAL_ERROR};
use crate::jdk::annotations::{self, Marks};
use crate::jdk::member_name::{CLASS_OBJECT, FLAGS, NAME, TYPE, VM_TARGET};
use crate::prelude::*;
use crate::{classes, reflect};

/// The flag of a `MemberName` that stands for a method.
pub const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const KIND_SHIFT: u32 = 24;
/// The lookup mode of the public lookup, which imposes no loader constraints. A trusted lookup has every mode.
const UNCONDITIONAL: i32 = 0x20;

/// The method or constructor that a `MemberName` has been resolved to.
pub fn member_method(env: &Env, member: Local) -> Option<Method> {
    let address = member_target(env, member, IS_METHOD | IS_CONSTRUCTOR)?;
    // SAFETY: The flags say that it is a method's, and the member's class keeps it alive.
    Some(unsafe { Method::from_address(address) })
}

fn member_target(env: &Env, member: Local, sorts: i32) -> Option<usize> {
    let address = env.get::<u64>(member, &VM_TARGET) as usize;
    (address != 0 && env.get::<i32>(member, &FLAGS) & sorts != 0).then_some(address)
}

/// Makes a `MemberName` stand for `method`, called as reflection would call it.
pub fn init_member(env: &Env, member: Local, method: Method) {
    let (class, method) = (method.holder(), method.original());
    let kind = match method {
        _ if method.is_static() => InvokeKind::Static,
        _ if !method.is_virtual() => InvokeKind::Special,
        _ if class.is_interface() => InvokeKind::Interface,
        _ => InvokeKind::Virtual,
    };
    set_method(env, member, ResolvedMethod { class, method, kind });
}

fn set_method(env: &Env, member: Local, resolved: ResolvedMethod<phin_interpreter::Running>) {
    let (method, holder) = (resolved.method, resolved.method.holder());
    let is_direct =
        resolved.kind == InvokeKind::Special || !method.is_overridable() || method.is_signature_polymorphic();
    let (sort, kind, class) = match resolved.dispatch() {
        _ if method.is_static() => (IS_METHOD, ReferenceKind::InvokeStatic, holder),
        _ if method.is_constructor() => (IS_CONSTRUCTOR, ReferenceKind::InvokeSpecial, holder),
        _ if is_direct => (IS_METHOD, ReferenceKind::InvokeSpecial, holder),
        Dispatch::Interface if resolved.class.is_interface() => (IS_METHOD, ReferenceKind::InvokeInterface, holder),
        _ => (IS_METHOD, ReferenceKind::InvokeVirtual, if holder.is_interface() { resolved.class } else { holder }),
    };
    let sensitivity =
        if annotations::of_method(method).contains(Marks::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    let modifiers = method.flags() & phin_classfile::MethodFlags::all();
    set_member(env, member, class, i32::from(modifiers.bits()) | sort | sensitivity, kind, method.address());
}

fn set_field(env: &Env, member: Local, field: Field, is_write: bool) {
    use ReferenceKind::{GetField, GetStatic, PutField, PutStatic};
    let kind = [[GetField, GetStatic], [PutField, PutStatic]][usize::from(is_write)][usize::from(field.is_static())];
    let trust = if jdk::releases::is_trusted_final(field) && jdk::Feature::TrustedFinalFlag.is_present() {
        TRUSTED_FINAL
    } else {
        0
    };
    let modifiers = field.flags() & phin_classfile::FieldFlags::all();
    set_member(env, member, field.holder(), i32::from(modifiers.bits()) | IS_FIELD | trust, kind, field.address());
}

fn set_member(env: &Env, member: Local, class: Class, flags: i32, kind: ReferenceKind, target: usize) {
    env.set_ref(member, &CLASS_OBJECT, env.mirror(class));
    env.set(member, &FLAGS, flags | (kind as i32) << KIND_SHIFT);
    env.set(member, &VM_TARGET, target as u64);
}

/// Resolves the member of a method handle constant, so that a failure is the error that an instruction would get.
pub(super) fn resolve_handle_target(
    env: &mut Env,
    accessor: Class,
    class: Class,
    signature: Signature<'_>,
    kind: ReferenceKind,
) -> JavaResult<()> {
    describe_handles(env)?;
    let (member, class) = (env.allocate(&jdk::member_name::CLASS)?, linked_holder(env, class)?);
    resolve_as(
        env,
        member,
        Lookup { accessor: Some(accessor.original()), constrains: true, ..Lookup::new(class, signature) },
        kind,
    )
}

/// The class in which the members of `class` are looked up.
fn linked_holder(env: &mut Env, class: Class) -> JavaResult<Class> {
    let class = if class.is_array() { env.class(&jdk::object::CLASS)? } else { class };
    classes::link(env, class).map(|()| class)
}

/// The descriptor for a member's type, which is a `MethodType`, a `Class` or a descriptor already.
fn descriptor_of(env: &Env, member_type: Local) -> Mutf8Buf {
    let class = env.class_of(member_type);
    if jdk::string::CLASS.is(class) {
        return env.mutf8(member_type);
    }
    let of_mirror = |mirror: Local| env.mirrored(mirror).descriptor();
    if !jdk::method_type::CLASS.is(class) {
        return of_mirror(member_type);
    }
    let parameters = env.get_ref(member_type, &jdk::method_type::PARAMETER_TYPES).map(|it| env.elements(it));
    let mut text = vec![b'('];
    parameters.into_iter().flatten().flatten().for_each(|it| text.extend(of_mirror(it).as_bytes()));
    text.push(b')');
    if let Some(returned) = env.get_ref(member_type, &jdk::method_type::RETURN_TYPE) {
        text.extend(of_mirror(returned).as_bytes());
    }
    Mutf8Buf::from_bytes(text)
}

/// The field that a `MemberName` has been resolved to.
pub fn member_field(env: &mut Env, member: Local) -> JavaResult<Field> {
    match member_target(env, member, IS_FIELD) {
        // SAFETY: The flags say that it is a field's, and the member's class keeps it alive.
        Some(address) => Ok(unsafe { Field::from_address(address) }),
        None => env.throw_new(INTERNAL_ERROR, "mname not resolved"),
    }
}

/// Makes a `MemberName` stand for a `Method`, a `Constructor` or a `Field`.
pub fn init_member_from(env: &mut Env, member: Local, reflected: Local) -> JavaResult<()> {
    describe_handles(env)?;
    if let Some(field) = reflect::reflected_field(env, reflected) {
        set_field(env, member, field, false);
    } else if let Some(method) =
        reflect::reflected_method(env, reflected).filter(|method| !method.is_signature_polymorphic())
    {
        init_member(env, member, method);
    }
    Ok(())
}

/// Resolves a `MemberName` for `caller`, with the modes of its lookup. If `is_speculative`, failure gives `None`.
pub fn resolve_member(
    env: &mut Env,
    member: Local,
    caller: Option<Class>,
    modes: i32,
    is_speculative: bool,
) -> JavaResult<Option<Local>> {
    describe_handles(env)?;
    if member_method(env, member).is_some() {
        return Ok(Some(member));
    }
    let [Some(class), Some(name), Some(member_type)] = [&CLASS_OBJECT, &NAME, &TYPE].map(|it| env.get_ref(member, it))
    else {
        return env.throw_new(ILLEGAL_ARGUMENT, "nothing to resolve");
    };
    let class = linked_holder(env, env.mirrored(class))?;
    let (name, descriptor) = (env.mutf8(name), descriptor_of(env, member_type));
    let lookup = Lookup {
        accessor: caller,
        constrains: caller.is_some() && modes & UNCONDITIONAL == 0,
        ..Lookup::new(class, Signature::new(name.as_mutf8(), descriptor.as_mutf8()))
    };
    let Some(kind) = member_kind(env, member) else {
        return env.throw_new(INTERNAL_ERROR, "obsolete MemberName format");
    };
    let exists = || if kind.is_field() { class.lookup_field(lookup.signature).is_some() } else { has_method(lookup) };
    if is_speculative && !exists() {
        // Probing for ready-made code is common, and an exception would only be thrown away.
        return Ok(None);
    }
    match resolve_as(env, member, lookup, kind) {
        Ok(()) => Ok(Some(member)),
        Err(thrown) if is_speculative => {
            env.catch(thrown);
            Ok(None)
        }
        Err(thrown) => Err(thrown),
    }
}

/// How a `MemberName` uses its member.
pub fn member_kind(env: &Env, member: Local) -> Option<ReferenceKind> {
    ReferenceKind::from_byte((env.get::<i32>(member, &FLAGS) >> KIND_SHIFT) as u8 & 0xF)
}

type MemberLookup<'a> = Lookup<'a, phin_interpreter::Running>;

fn resolve_as(env: &mut Env, member: Local, lookup: MemberLookup<'_>, kind: ReferenceKind) -> JavaResult<()> {
    if !kind.is_field() && (lookup.signature.name() == Mutf8::from_ascii("<clinit>") || lookup.class.is_primitive()) {
        return env.throw_new("java/lang/NoSuchMethodError", "method resolution failed");
    }
    // The JDK checks access to a field itself.
    let lookup = Lookup { checks_field_access: false, ..lookup };
    match classes::ask(env, |registry, host| registry.find_handle_target(host, lookup, kind))? {
        HandleTarget::Field(field) => {
            set_field(env, member, field, matches!(kind, ReferenceKind::PutField | ReferenceKind::PutStatic))
        }
        HandleTarget::Method(resolved) => set_method(env, member, resolved),
    }
    Ok(())
}

fn has_method(lookup: MemberLookup<'_>) -> bool {
    let is_polymorphic = |method: Method| method.is_signature_polymorphic() && method.name() == lookup.signature.name();
    lookup.class.lookup_method(lookup.signature).is_some() || lookup.class.methods().any(is_polymorphic)
}
