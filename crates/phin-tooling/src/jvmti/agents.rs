//! Loading agents, and taking them through the phases of the VM.

use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};

use parking_lot::Mutex;
use phin_classfile::Mutf8;
use phin_jni::{JAVA_VM, JavaVm, Library, in_library};
use phin_linker::Reason;
use phin_runtime::classes;
use phin_runtime::options::Agent;
use phin_runtime::prelude::*;
use phin_runtime::system::bytes_of;

use super::environment::Environment;
use super::events::{self, Argument, Event};
use super::{news, subjects, tags};
use crate::{commands, flags};

const DYNAMIC_LOADING: &str = "EnableDynamicAgentLoading";
/// The library that runs agents written in Java.
pub(crate) const INSTRUMENT: &str = "instrument";

/// `jvmtiPhase`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// The command line's agents are being loaded, and no Java code has run.
    Loading = 1,
    /// The class library is starting.
    Primordial = 2,
    Start = 6,
    Live = 4,
    Dead = 8,
}

#[derive(Default)]
pub(super) struct Agents {
    phase: AtomicI32,
    is_ending: AtomicBool,
    /// The jars that agents added to the class path before there was an application loader.
    pub early_jars: Mutex<Vec<String>>,
    pub environments: Mutex<Vec<&'static Environment>>,
    /// A bit for each event that any agent has ever enabled.
    pub enabled: AtomicU64,
    /// The jar or the library of the agent that was loaded last, for which any new environment is.
    pub newest: Mutex<String>,
    libraries: Mutex<Vec<Library>>,
}

pub(super) fn agents() -> &'static Agents {
    vm().state()
}

impl Phase {
    pub fn current() -> Self {
        let number = agents().phase.load(Ordering::Acquire);
        let later = [Self::Primordial, Self::Start, Self::Live, Self::Dead];
        later.into_iter().find(|&phase| phase as i32 == number).unwrap_or(Self::Loading)
    }

    /// Whether the class library is up.
    pub fn has_started() -> bool {
        !matches!(Self::current(), Self::Loading | Self::Primordial)
    }

    fn begin(self) {
        agents().phase.store(self as i32, Ordering::Release);
    }
}

/// Loads the command line's agents, before any Java code runs.
pub fn load_agents(env: &mut Env) -> Result<(), String> {
    phin_jni::serve_other_interfaces(|version| {
        Environment::open(version).map(|it| std::ptr::from_ref(it).expose_provenance())
    });
    for agent in &vm().options.agents {
        let (library, is_path, options) = match agent {
            Agent::Java(options) => (INSTRUMENT, false, Some(options.as_str())),
            Agent::Native { library, is_path, options } => (library.as_str(), *is_path, options.as_deref()),
        };
        if enter(env, library, is_path, "Agent_OnLoad", options)? != 0 {
            return Err(format!("agent library failed to init: {library}"));
        }
    }
    Phase::Primordial.begin();
    Ok(())
}

/// Loads an agent into the running VM, and returns the status that its library gives.
pub(crate) fn attach_agent(env: &mut Env, library: &str, is_path: bool, options: &str) -> Result<i32, String> {
    if !flags::is_on(DYNAMIC_LOADING) {
        return Err(format!("Dynamic agent loading is not enabled. Use -XX:+{DYNAMIC_LOADING} to launch target VM."));
    }
    if library == INSTRUMENT {
        jdk::load_module(env, "java.instrument").map_err(|thrown| commands::describe_exception(env, thrown))?;
    }
    let status = enter(env, library, is_path, "Agent_OnAttach", Some(options));
    // The library has printed whatever the agent threw.
    env.take_exception();
    status
}

/// `libinstrument` warns of an agent that a tool loads, unless the command line has allowed that in so many words.
#[unsafe(no_mangle)]
extern "C" fn JVM_PrintWarningAtDynamicAgentLoad() -> bool {
    !vm().options.flags.contains_key(DYNAMIC_LOADING)
}

fn c_string(text: &str) -> Result<CString, String> {
    CString::new(bytes_of(text).into_vec()).map_err(|_| format!("an agent's name or options have a zero byte: {text}"))
}

/// A name is sought among the JDK's libraries, and then where the dynamic linker looks.
fn open(library: &str, is_path: bool) -> Result<Library, String> {
    let (opened, place) = match is_path {
        true => (Library::open(&c_string(library)?), "in absolute path"),
        false => {
            let elsewhere = |_| Library::open(&c_string(&format!("lib{library}.so"))?);
            (Library::open_bundled(library).or_else(elsewhere), "on the library path")
        }
    };
    opened.map_err(|error| format!("Could not find agent library {library} {place}, with error: {error}"))
}

fn enter(env: &mut Env, name: &str, is_path: bool, entry: &str, options: Option<&str>) -> Result<i32, String> {
    type Entry = unsafe extern "C" fn(&JavaVm, *mut c_char, usize) -> i32;
    let library = env.blocking(|| open(name, is_path))?;
    let address = library.find(entry.as_bytes());
    let address = address.ok_or_else(|| format!("Could not find {entry} function in the agent library {name}"))?;
    let jar = options.filter(|_| name == INSTRUMENT).and_then(|options| options.split('=').next());
    *agents().newest.lock() = jar.unwrap_or(name).into();
    // An agent may write to its options, and keep them.
    let options = options.map(c_string).transpose()?.map_or(std::ptr::null_mut(), CString::into_raw);
    // SAFETY: JVMTI gives both entries this type.
    let status = in_library(env, |_| unsafe { std::mem::transmute::<usize, Entry>(address)(&JAVA_VM, options, 0) });
    agents().libraries.lock().extend((status == 0).then_some(library));
    Ok(status)
}

/// Tells agents that the VM is up, which is when `premain` runs and a debugger connects.
pub(crate) fn start_agents(env: &mut Env) -> JavaResult<()> {
    Phase::Start.begin();
    events::post(env, Event::VmStart, &[]);
    Phase::Live.begin();
    if agents().environments.lock().is_empty() {
        return Ok(());
    }
    if vm().machine.is_debuggable() {
        prepare_common_exceptions(env)?;
    }
    subjects::alert_all(env);
    let jars = std::mem::take(&mut *agents().early_jars.lock());
    jars.iter().try_for_each(|jar| extend_class_path(env, jar))?;
    events::post(env, Event::VmInit, &[Argument::Thread]);
    news::thread_started(env);
    Ok(())
}

/// A debugger can name only a prepared class in a request, and on HotSpot these are prepared from the start.
fn prepare_common_exceptions(env: &mut Env) -> JavaResult<()> {
    let names = ["NullPointer", "ClassCast", "ArrayStore", "Arithmetic", "IllegalMonitorState", "IllegalArgument"];
    names.into_iter().map(|name| format!("java/lang/{name}Exception")).try_for_each(|name| {
        let class = classes::load_class(env, vm().registry.boot(), Mutf8::from_ascii(&name), Reason::Vm.into())?;
        classes::initialize(env, class, Reason::Vm.into())
    })
}

/// Tells agents that the VM ends, and lets their libraries clean up.
pub(crate) fn ending(env: &mut Env) {
    if Phase::current() != Phase::Live || agents().is_ending.swap(true, Ordering::AcqRel) {
        return;
    }
    news::thread_ending(env);
    tags::report_freed(env);
    events::post(env, Event::VmDeath, &[]);
    Phase::Dead.begin();
    let libraries = agents().libraries.lock().clone();
    for address in libraries.into_iter().filter_map(|library| library.find(b"Agent_OnUnload")) {
        // SAFETY: JVMTI gives the function this type.
        in_library(env, |_| unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(&JavaVm)>(address)(&JAVA_VM) });
    }
}

pub(super) fn extend_class_path(env: &mut Env, jar: &str) -> JavaResult<()> {
    let loader = env.invoke(&jdk::class_loader::SYSTEM, &[])?.object();
    let loader = env.require(loader)?;
    let Some(append) = env.class_of(loader).lookup_method(jdk::class_path_extension()) else {
        return env.throw_new(
            phin_runtime::exceptions::UNSUPPORTED,
            "the system class loader cannot be given an agent's jar",
        );
    };
    let jar = env.new_string(jar)?;
    env.invoke_method(append, &[loader.into(), jar.into()], Reason::Vm.into()).map(drop)
}
