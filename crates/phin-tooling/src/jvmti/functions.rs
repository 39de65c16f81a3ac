//! The functions behind a `jvmtiEnv`. Each returns an error number.

use std::cell::RefCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use phin_jni::{Block, Buffer, Entry, JniEnv, Object, Out, Text};
use phin_runtime::classes;
use phin_runtime::prelude::*;

use super::environment::{CAN_RETRANSFORM, Callbacks, Environment};
use super::{agents, extend_class_path, redefine};

#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
pub(super) enum Error {
    None = 0,
    InvalidClass = 21,
    InvalidClassFormat = 60,
    FailsVerification = 62,
    MethodAdded = 63,
    SchemaChanged = 64,
    HierarchyChanged = 66,
    MethodDeleted = 67,
    UnsupportedVersion = 68,
    NamesDontMatch = 69,
    ClassModifiersChanged = 70,
    MethodModifiersChanged = 71,
    ClassAttributeChanged = 72,
    UnmodifiableClass = 79,
    NotAvailable = 98,
    MustPossessCapability = 99,
    IllegalArgument = 103,
    LoaderUnsupported = 106,
    OutOfMemory = 110,
    Internal = 113,
    UnattachedThread = 115,
}

const CAN_REDEFINE: u64 = 1 << 9;
const KEEPS_METHOD_ORDER: u64 = 1 << 15;
const AVAILABLE: u64 = CAN_REDEFINE | KEEPS_METHOD_ORDER | CAN_RETRANSFORM;

/// `jvmtiCapabilities`.
type Capabilities = [u64; 2];

pub(super) type Table = [Entry; 156];

/// The specification numbers its functions from one.
macro_rules! table {
    ($($number:literal => $function:ident,)*) => {{
        let mut table = [Entry(unavailable as *const ()); 156];
        $(table[$number - 1] = Entry($function as *const ());)*
        table
    }};
}

pub(super) static TABLE: Table = table! {
    2 => set_event_mode,
    40 => named_module,
    45 => is_modifiable,
    46 => allocate,
    47 => deallocate,
    78 => loaded_classes,
    79 => loader_classes,
    87 => redefine_classes,
    89 => capabilities,
    102 => thread_storage,
    103 => set_thread_storage,
    122 => set_callbacks,
    127 => dispose,
    133 => phase,
    140 => potential_capabilities,
    142 => add_capabilities,
    147 => storage,
    148 => set_storage,
    149 => add_to_boot_path,
    151 => add_to_class_path,
    152 => retransform_classes,
    154 => object_size,
};

thread_local! {
    /// By the address of the environment.
    static THREAD_STORAGE: RefCell<rustc_hash::FxHashMap<usize, usize>> = RefCell::default();
}

fn answer<T>(out: Out<T>, value: T) -> Error {
    out.set(value);
    Error::None
}

/// Runs `body` in the caller's handle scope.
fn in_vm(body: impl FnOnce(&mut Env) -> Error) -> Error {
    JniEnv::current().map_or(Error::UnattachedThread, |jni| jni.enter_bare(body))
}

extern "C" fn unavailable() -> Error {
    Error::NotAvailable
}

extern "C" fn dispose(agent: &Environment) -> Error {
    agent.close();
    Error::None
}

extern "C" fn phase(_: &Environment, out: Out<i32>) -> Error {
    let (loading, live) = (1, 4);
    answer(out, if agents().is_live.load(Acquire) { live } else { loading })
}

extern "C" fn allocate(_: &Environment, bytes: usize, out: Out<usize>) -> Error {
    // SAFETY: Allocating has no precondition.
    let block = unsafe { libc::malloc(bytes.max(1)) };
    if block.is_null() { Error::OutOfMemory } else { answer(out, block as usize) }
}

extern "C" fn deallocate(_: &Environment, block: Block<u8>) -> Error {
    drop(block);
    Error::None
}

extern "C" fn storage(agent: &Environment, out: Out<usize>) -> Error {
    answer(out, agent.storage.load(Relaxed))
}

extern "C" fn set_storage(agent: &Environment, value: usize) -> Error {
    agent.storage.store(value, Relaxed);
    Error::None
}

/// Only the current thread's, which is passed as null.
extern "C" fn thread_storage(agent: *const Environment, thread: Object, out: Out<usize>) -> Error {
    let value = THREAD_STORAGE.with_borrow(|values| values.get(&agent.addr()).copied());
    if thread.is_some() { Error::NotAvailable } else { answer(out, value.unwrap_or(0)) }
}

extern "C" fn set_thread_storage(agent: *const Environment, thread: Object, value: usize) -> Error {
    if thread.is_some() {
        return Error::NotAvailable;
    }
    THREAD_STORAGE.with_borrow_mut(|values| values.insert(agent.addr(), value));
    Error::None
}

extern "C" fn potential_capabilities(_: &Environment, out: Out<Capabilities>) -> Error {
    answer(out, [AVAILABLE, 0])
}

extern "C" fn capabilities(agent: &Environment, out: Out<Capabilities>) -> Error {
    answer(out, [agent.capabilities.load(Relaxed), 0])
}

unsafe extern "C" fn add_capabilities(agent: &Environment, wanted: Buffer<u64>) -> Error {
    // SAFETY: The agent passes a whole `jvmtiCapabilities`.
    let wanted = unsafe { wanted.to_vec(1) }[0];
    if wanted & !AVAILABLE != 0 {
        return Error::NotAvailable;
    }
    agent.capabilities.fetch_or(wanted, Relaxed);
    Error::None
}

extern "C" fn set_callbacks(agent: &Environment, callbacks: Option<&Callbacks>) -> Error {
    *agent.callbacks.lock() = callbacks.copied().unwrap_or_default();
    Error::None
}

extern "C" fn set_event_mode(agent: &Environment, is_enabled: i32, event: u32, thread: Object) -> Error {
    let subscribed = thread.is_none().then(|| agent.subscribe(event as usize, is_enabled != 0)).flatten();
    subscribed.map_or(Error::NotAvailable, |()| Error::None)
}

extern "C" fn add_to_boot_path(_: &Environment, path: Text) -> Error {
    let path = path.or_empty().to_str_lossy();
    if agents().is_live.load(Acquire) && phin_classpath::Source::probe(&*path).is_err() {
        return Error::IllegalArgument;
    }
    vm().boot_path.append(&*path);
    Error::None
}

extern "C" fn add_to_class_path(_: &Environment, jar: Text) -> Error {
    let jar = jar.or_empty().to_str_lossy();
    if !agents().is_live.load(Acquire) {
        agents().early_jars.lock().push(jar.into_owned());
        return Error::None;
    }
    let extend = |env: &mut Env| extend_class_path(env, &jar).map_err(|thrown| env.catch(thrown)).is_ok();
    in_vm(|env| if env.scope(extend) { Error::None } else { Error::LoaderUnsupported })
}

extern "C" fn named_module(_: &Environment, loader: Object, package: Text, out: Out<Object>) -> Error {
    in_vm(|env| {
        let module = classes::loader_of(env, env.local(loader)).module_of_package(package.or_empty());
        answer(out, classes::module_object(env, module).filter(|_| module.is_named()).map(Local::handle))
    })
}

fn class_in(env: &Env, mirror: Object) -> Result<Class, Error> {
    env.load(mirror).and_then(phin_interpreter::mirrored_class).ok_or(Error::InvalidClass)
}

extern "C" fn is_modifiable(_: &Environment, class: Object, out: Out<bool>) -> Error {
    in_vm(|env| class_in(env, class).map_or_else(|error| error, |class| answer(out, redefine::is_modifiable(class))))
}

/// `jvmtiClassDefinition`.
#[derive(Clone, Copy)]
#[repr(C)]
struct ClassDefinition {
    class: Object,
    length: i32,
    bytes: Buffer<u8>,
}

unsafe extern "C" fn redefine_classes(agent: &Environment, count: i32, definitions: Buffer<ClassDefinition>) -> Error {
    // SAFETY: The agent passes that many definitions, each with as many bytes as it says.
    let requests =
        unsafe { definitions.to_vec(count).into_iter().map(|it| (it.class, Some(it.bytes.to_vec(it.length)))) };
    change_classes(agent, CAN_REDEFINE, requests.collect())
}

unsafe extern "C" fn retransform_classes(agent: &Environment, count: i32, classes: Buffer<Object>) -> Error {
    // SAFETY: The agent passes that many classes.
    let classes = unsafe { classes.to_vec(count) };
    change_classes(agent, CAN_RETRANSFORM, classes.into_iter().map(|class| (class, None)).collect())
}

fn change_classes(agent: &Environment, capability: u64, requests: Vec<(Object, Option<Vec<u8>>)>) -> Error {
    if agent.capabilities.load(Relaxed) & capability == 0 {
        return Error::MustPossessCapability;
    }
    in_vm(|env| {
        let requests = requests.into_iter().map(|(mirror, bytes)| Ok((class_in(env, mirror)?, bytes)));
        let requests = requests.collect::<Result<_, _>>();
        requests.and_then(|all| redefine::redefine(env, &agent.name, all)).err().unwrap_or(Error::None)
    })
}

extern "C" fn object_size(_: &Environment, object: Object, out: Out<usize>) -> Error {
    in_vm(|env| env.load(object).map_or(Error::IllegalArgument, |object| answer(out, object.size())))
}

fn list(env: &Env, classes: Vec<Class>, count: Out<i32>, out: Out<Block<Object>>) -> Error {
    let loaded =
        classes.into_iter().filter(|class| !class.is_primitive() && class.phase() >= phin_linker::Phase::Loaded);
    let mirrors: Vec<Object> = loaded.map(|class| Some(env.mirror(class).local().handle())).collect();
    count.set(mirrors.len() as i32);
    Block::copy_of(&mirrors).map_or(Error::OutOfMemory, |copy| answer(out, copy))
}

extern "C" fn loaded_classes(_: &Environment, count: Out<i32>, out: Out<Block<Object>>) -> Error {
    in_vm(|env| list(env, vm().registry.classes(), count, out))
}

extern "C" fn loader_classes(_: &Environment, loader: Object, count: Out<i32>, out: Out<Block<Object>>) -> Error {
    in_vm(|env| list(env, classes::loader_of(env, env.local(loader)).initiated(), count, out))
}
