//! Facts about the class library that are not the name of one member.

use phin_classfile::BaseType;
use phin_heap::Strength;
use phin_interpreter::Constancy;
use phin_linker::{InjectedField, LoaderKind};

use super::annotations::{self, Marks};
use super::{JdkField, thread, thread_holder};
use crate::prelude::*;

/// The fields that the VM adds. Some stand in for fields that later releases declare.
pub fn injected_fields(release: u32) -> Vec<InjectedField> {
    let (long, reference) = (Some(BaseType::Long), None);
    let fields = [
        ("java/lang/ClassLoader", "vmLoader", long, u32::MAX),
        ("java/lang/Module", "vmModule", long, u32::MAX),
        ("java/lang/invoke/MemberName", "vmTarget", long, u32::MAX),
        ("java/lang/StackFrameInfo", "vmMethod", long, u32::MAX),
        ("java/lang/StackFrameInfo", "vmKeeper", reference, u32::MAX),
        ("jdk/internal/vm/Continuation", "vmLockId", Some(BaseType::Int), u32::MAX),
        ("jdk/internal/vm/StackChunk", "vmWords", reference, u32::MAX),
        ("jdk/internal/vm/StackChunk", "vmReferences", reference, u32::MAX),
        ("java/lang/Class", "protectionDomain", reference, 24),
        ("java/lang/Class", "signers", reference, 23),
        ("java/lang/Thread", "interrupted", Some(BaseType::Boolean), 13),
    ];
    let needed = fields.into_iter().filter(|&(.., last_release)| release <= last_release);
    needed.map(|(class, name, base_type, _)| InjectedField { class, name, base_type }).collect()
}

/// The role of a loader of this class.
pub(crate) fn loader_kind(class: Class) -> LoaderKind {
    match class.name().as_bytes() {
        _ if !class.loader().is_boot() => LoaderKind::User,
        b"jdk/internal/loader/ClassLoaders$AppClassLoader" | b"sun/misc/Launcher$AppClassLoader" => {
            LoaderKind::Application
        }
        b"jdk/internal/loader/ClassLoaders$PlatformClassLoader" | b"sun/misc/Launcher$ExtClassLoader" => {
            LoaderKind::Platform
        }
        b"jdk/internal/reflect/DelegatingClassLoader" | b"sun/reflect/DelegatingClassLoader" => LoaderKind::Reflection,
        _ => LoaderKind::User,
    }
}

/// The strength of the references that this very class brings in.
pub(crate) fn reference_strength(class: Class) -> Option<Strength> {
    match class.name().as_bytes().strip_prefix(b"java/lang/ref/").filter(|_| class.loader().is_boot())? {
        b"SoftReference" => Some(Strength::Soft),
        b"WeakReference" => Some(Strength::Weak),
        b"FinalReference" => Some(Strength::Final),
        b"PhantomReference" => Some(Strength::Phantom),
        _ => None,
    }
}

/// Whether a frame of `method` is reflection's or a method handle's, which caller checks pass over.
pub fn is_call_plumbing(method: Method) -> bool {
    let is_accessor = |class: Class| {
        let name = class.name();
        class.loader().is_boot()
            && (name == "jdk/internal/reflect/MethodAccessorImpl" || name == "sun/reflect/MethodAccessorImpl")
    };
    let holder = method.holder();
    (super::reflect_method::CLASS.is(holder) && method.name() == "invoke")
        || holder.ancestry().any(is_accessor)
        || method.is_signature_polymorphic()
        || annotations::of_method(method).contains(Marks::LAMBDA_FORM)
}

/// Whether a final instance field cannot be set by reflection either.
pub(crate) fn is_trusted_final(field: Field) -> bool {
    let holder = field.holder();
    field.is_final() && (field.is_static() || holder.is_hidden() || crate::metadata::is_record(holder))
}

/// How the names start of the library's classes whose final fields nothing writes behind their backs.
const UNCHANGING: &[&str] = &[
    "java/lang/invoke/",
    "java/lang/String",
    "java/lang/Integer",
    "java/lang/Long",
    "java/lang/Double",
    "java/lang/Character",
    "java/lang/Boolean",
    "java/util/concurrent/atomic/AtomicIntegerFieldUpdater",
    "java/util/concurrent/atomic/AtomicLongFieldUpdater",
    "java/util/concurrent/atomic/AtomicReferenceFieldUpdater",
    "jdk/internal/foreign/",
];

/// Whether optimized code may assume that `field` keeps its value.
pub fn constancy(field: Field) -> Constancy {
    let holder = field.holder();
    let (is_boot, name) = (holder.loader().is_boot(), holder.name().as_bytes());
    match (name, field.name().as_bytes()) {
        (b"java/lang/invoke/CallSite", b"target") if is_boot => return Constancy::Seldom,
        // Each run has its own, so code that took them as constants could not be kept for the next.
        (b"java/util/ImmutableCollections", b"SALT32L" | b"SALT" | b"REVERSE") if is_boot => return Constancy::Mutable,
        // Closing a shared arena waits for each thread to poll, and counts on its seeing the change from then on.
        (b"jdk/internal/foreign/MemorySessionImpl" | b"jdk/internal/foreign/SharedScope", b"state") if is_boot => {
            return Constancy::Watched;
        }
        _ => {}
    }
    // A final field of a primitive type says more: its zero stays too.
    if annotations::of_field(field).contains(Marks::STABLE) && !(field.is_final() && field.base_type().is_some()) {
        return Constancy::Stable;
    }
    let is_set_by_vm = is_boot && matches!(name, b"java/lang/System" | b"java/lang/invoke/CallSite");
    // Before class file version 53, any method of a class may write its final fields.
    let is_enforced = is_boot || holder.version().major >= 53 || !holder.methods().any(|it| writes_late(it, field));
    let is_library_value =
        is_boot && field.is_final() && UNCHANGING.iter().any(|start| name.starts_with(start.as_bytes()));
    if (is_library_value || is_trusted_final(field)) && !is_set_by_vm && is_enforced {
        Constancy::Final
    } else {
        Constancy::Mutable
    }
}

/// Whether `method` is no initializer, and yet writes a field with the name of `field`.
fn writes_late(method: Method, field: Field) -> bool {
    let is_initializer = method.name() == if field.is_static() { "<clinit>" } else { "<init>" };
    field.is_final() && !is_initializer && writes(method, field)
}

/// Whether `method` writes a field with the name of `field`.
pub fn writes(method: Method, field: Field) -> bool {
    use phin_classfile::Instruction::{PutField, PutStatic};
    let names_field = |index| method.pool().member_ref(index).is_ok_and(|named| named.name == field.name());
    let Some(code) = method.code() else { return false };
    code.instructions()
        .flatten()
        .any(|it| matches!(it.instruction, PutField(index) | PutStatic(index) if names_field(index)))
}

/// A platform thread's attributes. Since JDK 19 they are in an object of their own.
#[derive(Clone, Copy)]
pub enum ThreadAttribute {
    /// An `int` from 1 to 10.
    Priority,
    /// A `boolean`.
    Daemon,
    /// An `int`, with the bits of a [`Status`](crate::threads::Status).
    Status,
    /// A `long`: the bytes that the program asked for, or zero.
    StackSize,
}

impl ThreadAttribute {
    /// The object that holds it, and its field there. A virtual thread has none, nor one that is being constructed.
    pub fn locate(self, thread: Obj<'_>) -> Option<(Obj<'_>, u32)> {
        let (own, held): (&JdkField, &JdkField) = match self {
            Self::Priority => (&thread::PRIORITY, &thread_holder::PRIORITY),
            Self::Daemon => (&thread::DAEMON, &thread_holder::DAEMON),
            Self::Status => (&thread::STATUS, &thread_holder::STATUS),
            Self::StackSize => (&thread::STACK_SIZE, &thread_holder::STACK_SIZE),
        };
        match thread::HOLDER.offset_if_any() {
            Some(holder) => thread.get_ref(holder).map(|holder| (holder, held.offset())),
            None => Some((thread, own.offset())),
        }
    }
}

/// Whether the VM finds frames of `method` on the stack to read their arguments, and so must not inline it.
pub fn has_arguments_read(method: Method) -> bool {
    is_privileged_action_runner(method) || is_scoped_value_runner(method) || is_scoped_vector_access(method)
}

/// Its second argument, if it has one, is the context of the action. It is `doPrivileged` itself where that is native.
pub fn is_privileged_action_runner(method: Method) -> bool {
    (method.name() == "executePrivileged" || method.name() == "doPrivileged" && method.is_native())
        && super::access_controller::CLASS.is(method.holder())
}

/// Its second argument, counting the receiver, is the bindings in effect.
pub fn is_scoped_value_runner(method: Method) -> bool {
    let holders = ["java/lang/ScopedValue$Carrier", "java/lang/Thread", "java/lang/VirtualThread"];
    method.name() == "runWith"
        && method.holder().loader().is_boot()
        && holders.iter().any(|&name| method.holder().name() == name)
}

/// Whether `method` checks that an arena is open and then accesses its memory.
pub fn is_scoped_access(method: Method) -> bool {
    let name = method.name().as_bytes();
    method.holder().name() == "jdk/internal/misc/ScopedMemoryAccess"
        && (name.ends_with(b"Internal") || name.ends_with(b"Scoped"))
}

/// Whether it is such an access for a whole vector, which takes long in Java code. Its first argument is the arena's session.
pub fn is_scoped_vector_access(method: Method) -> bool {
    method.is_static() && is_scoped_access(method)
}
