//! The methods that only JDK 8 or JDK 11 leaves to the VM. Those that were merely [renamed](jdk::current_name) are with
//! their successors.

use parking_lot::Mutex;
use phin_classfile::{ClassFile, Mutf8Buf, PoolIndex, Tag};
use phin_heap::{Null, Primitive};
use phin_linker::{Hidden, package_of};
use phin_loader::Definition;
use phin_runtime::classes::MirrorData;
use phin_runtime::exceptions::{ILLEGAL_ARGUMENT, OUT_OF_MEMORY};
use phin_runtime::prelude::*;
use phin_runtime::{classes, invoke, threads};

use crate::binding::Vouched;
use crate::class_loader::{boot_package_location, boot_package_names};
use crate::{Native, Raw, Unused, define_class, memory, native};

type Reference = Option<Local>;

macro_rules! accessors {
    ($($name:literal: $rust:ty),*; $($rest:expr),* $(,)?) => {
        &[$(
            native!(concat!("get", $name), leaf: get::<$rust>),
            native!(concat!("put", $name), leaf: put::<$rust>),
        )* $($rest),*]
    };
}

pub(super) static UNSAFE: &[Native] = accessors! {
    "Byte": i8, "Short": i16, "Char": u16, "Int": i32, "Long": i64, "Float": f32, "Double": f64, "Address": i64;
    native!("defineAnonymousClass0", define_anonymous),
    native!("allocateMemory", |env: &mut Env, _: Unused, bytes: i64| reallocate(env, None, bytes)),
    native!("reallocateMemory", |env: &mut Env, _: Unused, old: Vouched, bytes: i64| reallocate(env, Some(old), bytes)),
    native!("monitorEnter", |env: &mut Env, _: Unused, object: Local| threads::enter_monitor(env, object)),
    native!("tryMonitorEnter", |env: &mut Env, _: Unused, object: Local| env.monitor_try_enter(env.obj(object))),
    native!("monitorExit", |env: &mut Env, _: Unused, object: Local| {
        env.monitor_exit(env.obj(object)).or_else(|_| threads::not_the_owner(env))
    }),
};

pub(super) static BITS: &[Native] = &[native!("copySwapMemory0", leaf:
    |env: &Env, source: Raw, from: Vouched, target: Raw, to: Vouched, bytes: Vouched, width: i64| {
        memory::copy_swapping(env, Unused, source, from, target, to, bytes, width)
    }
)];

pub(super) static CLASS_LOADER: &[Native] = &[
    native!("defineClass0", |env: &mut Env,
                             this: Reference,
                             name: Reference,
                             bytes: Local,
                             offset: i32,
                             length: i32,
                             domain: Reference| {
        define_class(env, this, name, bytes, offset, length, domain, None)
    }),
    // HotSpot does not link the class either.
    native!("resolveClass0", |_: &mut Env, _: Unused, _: Class| ()),
];

/// Here a package's name ends in a slash.
pub(super) static PACKAGE: &[Native] = &[
    native!("getSystemPackage0", |env: &mut Env, name: Local| {
        let name = Mutf8Buf::from(env.text(name).trim_end_matches('/'));
        boot_package_location(env, name.as_mutf8())
    }),
    native!("getSystemPackages0", |env: &mut Env| boot_package_names(env, "/")),
];

/// `Compiler` and these switches of `Runtime` are hints, which a VM may ignore.
pub(super) static HINTS: &[Native] = &[
    native!("traceInstructions", |_: &mut Env| ()),
    native!("traceMethodCalls", |_: &mut Env| ()),
    native!("enable", |_: &mut Env| ()),
    native!("disable", |_: &mut Env| ()),
    native!("compileClass", |_: &mut Env| false),
    native!("compileClasses", |_: &mut Env| false),
    native!("command", |_: &mut Env| Reference::None),
];

/// The only constant that is asked for says whether to profile `guardWithTest`.
pub(super) static HANDLE_LINKER: &[Native] = &[native!("getConstant", |_: &mut Env| 0)];

/// Only a class-data archive could have a cache of lookups.
pub(super) static URL_CLASS_PATH: &[Native] = &[native!("getLookupCacheURLs", |_: &mut Env| Reference::None)];

pub(super) static REFERENCE: &[Native] = &[native!("tryHandlePending", handle_pending).replacing_bytecode()];

fn get<T: Primitive>(env: &Env, this: Unused, address: Vouched) -> Option<T> {
    memory::get::<T, T>(env, this, Raw::of(Null), address)
}

fn put<T: Primitive>(env: &Env, this: Unused, address: Vouched, value: T) -> Option<()> {
    memory::put::<T, T, false>(env, this, Raw::of(Null), address, value)
}

fn reallocate(env: &mut Env, old: Option<Vouched>, bytes: i64) -> JavaResult<i64> {
    let address = old.map_or(0, Vouched::get);
    let Ok(bytes) = usize::try_from(bytes) else { return env.throw_without_message(ILLEGAL_ARGUMENT) };
    if address == 0 && bytes == 0 {
        return Ok(0);
    }
    // SAFETY: The Java caller vouches for the address.
    let block = unsafe { libc::realloc(address as _, bytes) };
    if block.is_null() && bytes != 0 { env.throw_without_message(OUT_OF_MEMORY) } else { Ok(block as i64) }
}

/// The forerunner of a hidden class. It has its host's loader and protection domain, and may use what its host may.
fn define_anonymous(env: &mut Env, _: Unused, host: Class, bytes: Local, patches: Reference) -> JavaResult<Class> {
    let bytes = env.obj(bytes).to_vec::<u8>();
    // A class that names no package is in its host's.
    let (own, package) = (ClassFile::parse(&bytes).ok().map(|file| file.name()), host.package().name());
    let moved = own.filter(|&name| package_of(name).is_empty() && !package.is_empty());
    let name = moved.map(|name| Mutf8Buf::from_bytes([package.as_bytes(), name.as_bytes()].join(&b'/')));
    let definition = Definition {
        source: Some(host.java_name().into()),
        hidden: Some(Hidden { nest_host: None, strong: false, is_unchecked: true }),
        payload: Some(MirrorData { protection_domain: classes::protection_domain(env, host), class_data: None }),
        ..Definition::new(host.loader(), name.as_ref().map(Mutf8Buf::as_mutf8))
    };
    let class = classes::define_from(env, bytes, definition)?;
    let patches = patches.map(|patches| env.elements(patches)).unwrap_or_default();
    for (index, patch) in (0..=u16::MAX).map(PoolIndex).zip(patches).filter(|(_, patch)| patch.is_some()) {
        match class.pool().tag(index) {
            Some(Tag::String) => invoke::replace_constant(env, class, index, patch),
            _ => return env.not_implemented("patches to an anonymous class's constants other than strings"),
        }
    }
    classes::link(env, class).map(|()| class)
}

/// JDK 8's version waits on a monitor that the collector is to hold and notify. Ours never runs Java's locks.
fn handle_pending(env: &mut Env, may_wait: bool) -> JavaResult<bool> {
    let Some(reference) = next_pending(env)? else {
        if may_wait {
            env.await_pending_references();
        }
        return Ok(may_wait);
    };
    if jdk::cleaner::CLASS.is_supertype_of(env.class_of(reference)) {
        env.invoke(&jdk::cleaner::CLEAN, &[reference.into()])?;
    } else {
        // A reference without a queue has one that ignores it.
        let queue = env.get_ref(reference, &jdk::reference_handling::QUEUE);
        env.invoke(&jdk::reference_queue::ENQUEUE, &[queue.into(), reference.into()])?;
    }
    Ok(true)
}

#[derive(Default)]
struct PendingListLock(Mutex<()>);

fn next_pending(env: &mut Env) -> JavaResult<Reference> {
    use jdk::reference_handling::{CLASS, PENDING};
    let statics = env.class(&CLASS).map(|class| env.mirror(class).local())?;
    let _no_safepoint_follows = vm().state::<PendingListLock>().0.lock();
    let first = env.get_ref(statics, &PENDING).or_else(|| env.take_pending_references());
    if let Some(first) = first {
        env.set_ref(statics, &PENDING, env.get_ref(first, &jdk::reference::DISCOVERED));
        env.set_ref(first, &jdk::reference::DISCOVERED, Null);
    }
    Ok(first)
}
