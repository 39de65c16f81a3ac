//! `-javaagent`: the part of the JVM Tool Interface on which the JDK's `libinstrument` builds `java.lang.instrument`.

mod environment;
mod functions;
mod redefine;
mod transform;

use std::ffi::{CString, c_char};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use phin_jni::{JAVA_VM, JavaVm, Library, in_library};
use phin_runtime::options::Agent;
use phin_runtime::prelude::*;

use self::environment::Environment;
pub(crate) use self::transform::{transform, unloaded};
use crate::{commands, flags};

const DYNAMIC_LOADING: &str = "EnableDynamicAgentLoading";

#[derive(Default)]
struct Agents {
    /// Whether the class library is up. Until then agents can only say what they want.
    is_live: AtomicBool,
    /// The jars that agents added to the class path before there was an application loader.
    early_jars: Mutex<Vec<String>>,
    environments: Mutex<Vec<&'static Environment>>,
    any_wants_class_files: AtomicBool,
    /// The jar of the agent that was loaded last, for which any new environment is.
    newest_jar: Mutex<String>,
}

fn agents() -> &'static Agents {
    vm().state()
}

/// The library that runs agents written in Java.
pub(crate) const INSTRUMENT: &str = "instrument";

/// Loads the command line's agents, before any Java code runs.
pub fn load_agents(env: &mut Env) -> Result<(), String> {
    phin_jni::serve_other_interfaces(|version| {
        Environment::open(version).map(|it| std::ptr::from_ref(it).expose_provenance())
    });
    vm().options.agents.iter().try_for_each(|agent| match agent {
        Agent::Java(options) => match enter_instrument(env, b"Agent_OnLoad", options)? {
            0 => Ok(()),
            _ => Err(format!("agent library failed to init: {INSTRUMENT}")),
        },
        Agent::Native { library, .. } => Err(refusal(library)),
    })
}

fn refusal(library: &str) -> String {
    format!("phin does not implement debuggers and other native agents: {library}")
}

/// Loads an agent into the running VM, and returns the status that its library gives.
pub(crate) fn attach_agent(env: &mut Env, library: &str, options: &str) -> Result<i32, String> {
    if !flags::is_on(DYNAMIC_LOADING) {
        return Err(format!("Dynamic agent loading is not enabled. Use -XX:+{DYNAMIC_LOADING} to launch target VM."));
    }
    if library != INSTRUMENT {
        return Err(refusal(library));
    }
    jdk::load_module(env, "java.instrument").map_err(|thrown| commands::describe_exception(env, thrown))?;
    let status = enter_instrument(env, b"Agent_OnAttach", options);
    // The library has printed whatever the agent threw.
    env.take_exception();
    status
}

/// `libinstrument` warns of an agent that a tool loads, unless the command line has allowed that in so many words.
#[unsafe(no_mangle)]
extern "C" fn JVM_PrintWarningAtDynamicAgentLoad() -> bool {
    !vm().options.flags.contains_key(DYNAMIC_LOADING)
}

fn enter_instrument(env: &mut Env, entry: &[u8], options: &str) -> Result<i32, String> {
    type Entry = unsafe extern "C" fn(&JavaVm, *const c_char, usize) -> i32;
    let failure = || format!("agent library failed to init: {INSTRUMENT}");
    let address = env.blocking(|| Library::open_bundled(INSTRUMENT))?.find(entry).ok_or_else(failure)?;
    *agents().newest_jar.lock() = options.split('=').next().unwrap_or_default().into();
    let options = CString::new(options).map_err(|_| failure())?;
    // SAFETY: JVMTI gives both entries this type.
    Ok(in_library(env, |_| unsafe { std::mem::transmute::<usize, Entry>(address)(&JAVA_VM, options.as_ptr(), 0) }))
}

/// Tells agents that the VM is up, which is when `premain` runs.
pub(crate) fn start_agents(env: &mut Env) -> JavaResult<()> {
    agents().is_live.store(true, Ordering::Release);
    let jars = std::mem::take(&mut *agents().early_jars.lock());
    jars.iter().try_for_each(|jar| extend_class_path(env, jar))?;
    Environment::all().into_iter().try_for_each(|agent| agent.announce_start(env))
}

fn extend_class_path(env: &mut Env, jar: &str) -> JavaResult<()> {
    let loader = env.invoke(&jdk::class_loader::SYSTEM, &[])?.object();
    let loader = env.require(loader)?;
    let Some(append) = env.class_of(loader).lookup_method(jdk::class_path_extension()) else {
        return env.throw_new(
            phin_runtime::exceptions::UNSUPPORTED,
            "the system class loader cannot be given an agent's jar",
        );
    };
    let jar = env.new_string(jar)?;
    env.invoke_method(append, &[loader.into(), jar.into()], phin_linker::Reason::Vm.into()).map(drop)
}
