//! `MemberName`: the JDK's name for a field or a method, which the VM resolves and gives the member's address.

use phin_classfile::{Mutf8, Mutf8Buf, ReferenceKind};
use phin_linker::{Dispatch, InvokeKind, Lookup, ResolvedMethod, Signature};

use crate::exceptions::{ILLEGAL_ARGUMENT, INTERNAL_ERROR};
use crate::jdk::annotations::{self, Marks};
use crate::jdk::member_name::{CLASS_OBJECT, FLAGS, NAME, TYPE, VM_TARGET};
use crate::natives::{Native, native};
use crate::prelude::*;

const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const KIND_SHIFT: u32 = 24;
/// The lookup mode of the public lookup, which imposes no loader constraints. A trusted lookup has every mode.
const UNCONDITIONAL: i32 = 0x20;

/// Of `MethodHandleNatives`.
pub(crate) static NATIVES: &[Native] = &[
    native!("init", init),
    native!("expand", expand),
    native!("getMembers", list_methods),
    native!("resolve", resolve).descriptor("(Ljava/lang/invoke/MemberName;Ljava/lang/Class;IZ)"),
    native!("resolve", |env: &mut Env, member: Local, caller: Option<Class>, is_speculative: bool| {
        resolve(env, member, caller, 0, is_speculative)
    }),
    native!("resolve", |env: &mut Env, member: Local, caller: Option<Class>| resolve(env, member, caller, 0, false)),
    native!("objectFieldOffset", field_offset),
    native!("staticFieldOffset", field_offset),
    native!("staticFieldBase", |env: &mut Env, member: Local| member_field(env, member).map(Field::holder)),
    native!("setCallSiteTargetNormal", set_target),
    native!("setCallSiteTargetVolatile", set_target),
    native!("getMemberVMInfo", vm_info),
    // The VM has no constants of its own to check against the JDK's, and keeps no code that depends on a call site.
    native!("getNamedCon", |_: &mut Env| 0),
    native!("clearCallSiteContext", |_: &mut Env| ()),
];

impl Env {
    /// The method or constructor that a `MemberName` has been resolved to.
    pub fn member_method(&self, member: Local) -> Option<Method> {
        let address = self.member_target(member, IS_METHOD | IS_CONSTRUCTOR)?;
        // SAFETY: The flags say that it is a method's, and the member's class keeps it alive.
        Some(unsafe { Method::from_address(address) })
    }

    fn member_target(&self, member: Local, sorts: i32) -> Option<usize> {
        let address = self.get::<u64>(member, &VM_TARGET) as usize;
        (address != 0 && self.get::<i32>(member, &FLAGS) & sorts != 0).then_some(address)
    }

    /// Makes a `MemberName` stand for `method`, called as reflection would call it.
    pub fn init_member(&self, member: Local, method: Method) {
        let class = method.holder();
        let kind = match method {
            _ if method.is_static() => InvokeKind::Static,
            _ if !method.is_virtual() => InvokeKind::Special,
            _ if class.is_interface() => InvokeKind::Interface,
            _ => InvokeKind::Virtual,
        };
        self.set_method(member, ResolvedMethod { class, method, kind });
    }

    fn set_method(&self, member: Local, resolved: ResolvedMethod<phin_interpreter::Running>) {
        let (method, holder) = (resolved.method, resolved.method.holder());
        let is_direct =
            resolved.kind == InvokeKind::Special || !method.is_overridable() || method.is_signature_polymorphic();
        let (sort, kind, class) = match resolved.dispatch() {
            _ if method.is_static() => (IS_METHOD, ReferenceKind::InvokeStatic, holder),
            _ if method.is_constructor() => (IS_CONSTRUCTOR, ReferenceKind::InvokeSpecial, holder),
            _ if is_direct => (IS_METHOD, ReferenceKind::InvokeSpecial, holder),
            Dispatch::Interface(..) if resolved.class.is_interface() => {
                (IS_METHOD, ReferenceKind::InvokeInterface, holder)
            }
            _ => (IS_METHOD, ReferenceKind::InvokeVirtual, if holder.is_interface() { resolved.class } else { holder }),
        };
        let sensitivity =
            if annotations::of_method(method).contains(Marks::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
        let modifiers = method.flags() & phin_classfile::MethodFlags::all();
        self.set_member(member, class, i32::from(modifiers.bits()) | sort | sensitivity, kind, method.address());
    }

    fn set_field(&self, member: Local, field: Field, is_write: bool) {
        use ReferenceKind::{GetField, GetStatic, PutField, PutStatic};
        let kind =
            [[GetField, GetStatic], [PutField, PutStatic]][usize::from(is_write)][usize::from(field.is_static())];
        let trust = if jdk::releases::is_trusted_final(field) && vm().release() >= 15 { TRUSTED_FINAL } else { 0 };
        let modifiers = field.flags() & phin_classfile::FieldFlags::all();
        self.set_member(member, field.holder(), i32::from(modifiers.bits()) | IS_FIELD | trust, kind, field.address());
    }

    fn set_member(&self, member: Local, class: Class, flags: i32, kind: ReferenceKind, target: usize) {
        self.set_ref(member, &CLASS_OBJECT, self.mirror(class));
        self.set(member, &FLAGS, flags | (kind as i32) << KIND_SHIFT);
        self.set(member, &VM_TARGET, target as u64);
    }

    /// Resolves the member of a method handle constant, so that a failure is the error that an instruction would get.
    pub(super) fn resolve_handle_target(
        &mut self,
        accessor: Class,
        class: Class,
        signature: Signature<'_>,
        kind: ReferenceKind,
    ) -> JavaResult<()> {
        self.describe_handles()?;
        let (member, class) = (self.allocate(&jdk::member_name::CLASS)?, self.linked_holder(class)?);
        resolve_as(
            self,
            member,
            Lookup { accessor: Some(accessor), constrains: true, ..Lookup::new(class, signature) },
            kind,
        )
    }

    /// The class in which the members of `class` are looked up.
    fn linked_holder(&mut self, class: Class) -> JavaResult<Class> {
        let class = if class.is_array() { self.class(&jdk::object::CLASS)? } else { class };
        self.link(class).map(|()| class)
    }

    /// The descriptor for a member's type, which is a `MethodType`, a `Class` or a descriptor already.
    fn descriptor_of(&self, member_type: Local) -> Mutf8Buf {
        let class = self.class_of(member_type);
        if jdk::string::CLASS.is(class) {
            return self.mutf8(member_type);
        }
        let of_mirror = |mirror: Local| self.mirrored(mirror).descriptor();
        if !jdk::method_type::CLASS.is(class) {
            return of_mirror(member_type);
        }
        let parameters = self.get_ref(member_type, &jdk::method_type::PARAMETER_TYPES).map(|it| self.elements(it));
        let mut text = vec![b'('];
        parameters.into_iter().flatten().flatten().for_each(|it| text.extend(of_mirror(it).as_bytes()));
        text.push(b')');
        self.get_ref(member_type, &jdk::method_type::RETURN_TYPE).inspect(|&it| text.extend(of_mirror(it).as_bytes()));
        Mutf8Buf::from_bytes(text)
    }
}

fn member_field(env: &mut Env, member: Local) -> JavaResult<Field> {
    match env.member_target(member, IS_FIELD) {
        // SAFETY: The flags say that it is a field's, and the member's class keeps it alive.
        Some(address) => Ok(unsafe { Field::from_address(address) }),
        None => env.throw_new(INTERNAL_ERROR, "mname not resolved"),
    }
}

fn field_offset(env: &mut Env, member: Local) -> JavaResult<i64> {
    member_field(env, member).map(crate::natives::field_offset)
}

/// From a `Method`, a `Constructor` or a `Field`.
fn init(env: &mut Env, member: Local, reflected: Local) -> JavaResult<()> {
    env.describe_handles()?;
    if let Some(field) = env.reflected_field(reflected) {
        env.set_field(member, field, false);
    } else if let Some(method) = env.reflected_method(reflected).filter(|method| !method.is_signature_polymorphic()) {
        env.init_member(member, method);
    }
    Ok(())
}

/// JDK 8 lists a class's own methods this way. Returns how many there are after `skipped`, even beyond `members`.
#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn list_methods(
    env: &mut Env,
    class: Class,
    name: Option<Local>,
    descriptor: Option<Local>,
    sorts: i32,
    _caller: Option<Class>,
    skipped: i32,
    members: Local,
) -> JavaResult<i32> {
    if sorts != IS_METHOD || name.is_some() || descriptor.is_some() {
        return env.not_implemented("searches with MethodHandleNatives.getMembers");
    }
    env.link(class)?;
    let methods = class.methods().filter(|method| !method.name().as_bytes().starts_with(b"<")).skip(skipped as usize);
    methods
        .clone()
        .zip(env.elements(members).into_iter().flatten())
        .for_each(|(it, member)| env.init_member(member, it));
    Ok(methods.count() as i32)
}

/// Fills in the name and the type of a member that has only its target.
fn expand(env: &mut Env, member: Local) -> JavaResult<()> {
    let signature = match env.member_method(member) {
        Some(method) => method.signature(),
        None => member_field(env, member)?.signature(),
    };
    for (field, text) in [(&NAME, signature.name()), (&TYPE, signature.descriptor())] {
        if env.get_ref(member, field).is_none() {
            let text = env.new_interned(text)?;
            env.set_ref(member, field, text);
        }
    }
    Ok(())
}

fn resolve(
    env: &mut Env,
    member: Local,
    caller: Option<Class>,
    modes: i32,
    is_speculative: bool,
) -> JavaResult<Option<Local>> {
    env.describe_handles()?;
    if env.member_method(member).is_some() {
        return Ok(Some(member));
    }
    let [Some(class), Some(name), Some(member_type)] = [&CLASS_OBJECT, &NAME, &TYPE].map(|it| env.get_ref(member, it))
    else {
        return env.throw_new(ILLEGAL_ARGUMENT, "nothing to resolve");
    };
    let class = env.linked_holder(env.mirrored(class))?;
    let (name, descriptor) = (env.mutf8(name), env.descriptor_of(member_type));
    let lookup = Lookup {
        accessor: caller,
        constrains: caller.is_some() && modes & UNCONDITIONAL == 0,
        ..Lookup::new(class, Signature::new(name.as_mutf8(), descriptor.as_mutf8()))
    };
    let flags: i32 = env.get(member, &FLAGS);
    let Some(kind) = ReferenceKind::from_byte((flags >> KIND_SHIFT) as u8 & 0xF) else {
        return env.throw_new(INTERNAL_ERROR, "obsolete MemberName format");
    };
    let exists = || if kind.is_field() { class.lookup_field(lookup.signature).is_some() } else { has_method(lookup) };
    if is_speculative && !exists() {
        // Probing for ready-made code is common, and an exception would only be thrown away.
        return Ok(None);
    }
    match resolve_as(env, member, lookup, kind) {
        Ok(()) => Ok(Some(member)),
        Err(thrown) if is_speculative => Ok(Some(env.catch(thrown)).and(None)),
        Err(thrown) => Err(thrown),
    }
}

type MemberLookup<'a> = Lookup<'a, phin_interpreter::Running>;

fn resolve_as(env: &mut Env, member: Local, lookup: MemberLookup<'_>, kind: ReferenceKind) -> JavaResult<()> {
    if kind.is_field() { resolve_field(env, member, lookup, kind) } else { resolve_method(env, member, lookup, kind) }
}

fn has_method(lookup: MemberLookup<'_>) -> bool {
    let is_polymorphic = |method: Method| method.is_signature_polymorphic() && method.name() == lookup.signature.name();
    lookup.class.lookup_method(lookup.signature).is_some() || lookup.class.methods().any(is_polymorphic)
}

/// The JDK checks access to a field itself.
fn resolve_field(env: &mut Env, member: Local, lookup: MemberLookup<'_>, kind: ReferenceKind) -> JavaResult<()> {
    let field = env.ask(|registry, host| registry.find_field(host, Lookup { checks_field_access: false, ..lookup }))?;
    env.set_field(member, field, matches!(kind, ReferenceKind::PutField | ReferenceKind::PutStatic));
    Ok(())
}

fn resolve_method(env: &mut Env, member: Local, lookup: MemberLookup<'_>, kind: ReferenceKind) -> JavaResult<()> {
    if lookup.signature.name() == Mutf8::from_ascii("<clinit>") || lookup.class.is_primitive() {
        return env.throw_new("java/lang/NoSuchMethodError", "method resolution failed");
    }
    let kind = match kind {
        ReferenceKind::InvokeStatic => InvokeKind::Static,
        ReferenceKind::InvokeVirtual => InvokeKind::Virtual,
        ReferenceKind::InvokeInterface => InvokeKind::Interface,
        _ => InvokeKind::Special,
    };
    let resolved = env.ask(|registry, host| registry.find_method(host, lookup, kind))?;
    env.set_method(member, resolved);
    Ok(())
}

fn set_target(env: &mut Env, site: Local, target: Option<Local>) {
    env.obj(site).set_ref_volatile(jdk::call_site::TARGET.offset(), target);
}

/// What the JDK's assertions check: an index that is negative for a direct call, and the target.
fn vm_info(env: &mut Env, member: Local) -> JavaResult<Local> {
    let kind = ReferenceKind::from_byte((env.get::<i32>(member, &FLAGS) >> KIND_SHIFT) as u8 & 0xF);
    let (index, target) = match (env.member_method(member), kind) {
        (Some(method), Some(ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface)) => {
            (method.index().into(), Some(member))
        }
        (Some(_), _) => (-2, Some(member)),
        (None, _) => (field_offset(env, member)?, env.get_ref(member, &CLASS_OBJECT)),
    };
    let index = env.boxed(phin_classfile::BaseType::Long, Value::Long(index))?;
    env.new_array_with(&jdk::object::CLASS, &[Some(index), target])
}
