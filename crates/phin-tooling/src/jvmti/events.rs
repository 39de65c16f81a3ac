//! The events, who gets each, and calling an agent's function for one.

use std::sync::atomic::Ordering::Relaxed;

use phin_jni::in_library;
use phin_runtime::prelude::*;
use phin_runtime::system::abi::Call;

use super::agents::{Phase, agents};
use super::capabilities::Can;
use super::environment::Environment;
use super::error::Error;
use super::subjects::{self, Subject};

const FIRST_EVENT: u32 = 50;
pub(super) const EVENT_COUNT: usize = 39;
/// The numbers of the events whose capabilities are never granted.
const UNSENT_EVENTS: [u32; 6] = [67, 68, 69, 80, 84, 86];

macro_rules! events {
    ($($name:ident = $number:literal $(if $capability:ident)?,)*) => {
        /// `jvmtiEvent`.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Event {
            $($name = $number,)*
        }

        impl Event {
            /// The event with that number, and what an agent needs to enable it.
            pub fn numbered(number: u32) -> Result<(Self, Can), Error> {
                match number {
                    $($number => Ok((Self::$name, Can::empty() $(| Can::$capability)?)),)*
                    _ if UNSENT_EVENTS.contains(&number) => Err(Error::MUST_POSSESS_CAPABILITY),
                    _ => Err(Error::INVALID_EVENT_TYPE),
                }
            }
        }
    };
}

events! {
    VmInit = 50,
    VmDeath = 51,
    ThreadStart = 52,
    ThreadEnd = 53,
    ClassFileLoadHook = 54,
    ClassLoad = 55,
    ClassPrepare = 56,
    VmStart = 57,
    Exception = 58 if EXCEPTIONS,
    ExceptionCatch = 59 if EXCEPTIONS,
    SingleStep = 60 if STEPS,
    FramePop = 61 if FRAME_POPS,
    Breakpoint = 62 if BREAKPOINTS,
    FieldAccess = 63 if FIELD_READS,
    FieldModification = 64 if FIELD_WRITES,
    MethodEntry = 65 if METHOD_ENTRIES,
    MethodExit = 66 if METHOD_EXITS,
    DynamicCodeGenerated = 70,
    DataDumpRequest = 71,
    MonitorWait = 73 if MONITOR_EVENTS,
    MonitorWaited = 74 if MONITOR_EVENTS,
    MonitorContendedEnter = 75 if MONITOR_EVENTS,
    MonitorContendedEntered = 76 if MONITOR_EVENTS,
    CollectionStart = 81 if COLLECTIONS,
    CollectionFinish = 82 if COLLECTIONS,
    ObjectFree = 83 if OBJECT_FREE,
    VirtualThreadStart = 87 if VIRTUAL_THREADS,
    VirtualThreadEnd = 88 if VIRTUAL_THREADS,
}

impl Event {
    /// Its place in `jvmtiEventCallbacks`.
    pub fn position(self) -> usize {
        (self as u32 - FIRST_EVENT) as usize
    }

    pub fn bit(self) -> u64 {
        1 << self.position()
    }

    /// Whether it can be enabled only for all threads.
    pub fn is_global(self) -> bool {
        use Event::*;
        matches!(
            self,
            VmInit | VmStart | VmDeath | ThreadStart | VirtualThreadStart | DynamicCodeGenerated | DataDumpRequest
        )
    }

    /// False if no agent has ever enabled it. That is all that an event costs a VM without agents.
    #[inline]
    pub fn may_be_wanted(self) -> bool {
        agents().enabled.load(Relaxed) & self.bit() != 0
    }
}

/// What a callback gets after its `jvmtiEnv` and its `JNIEnv`.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    /// The current thread.
    Thread,
    Object(Option<Local>),
    Class(Class),
    /// A primitive, a `jvalue` of one, an id or an address.
    Word(u64),
}

impl From<Value> for Argument {
    fn from(value: Value) -> Self {
        if let Value::Object(object) = value { Self::Object(object) } else { Self::Word(value.to_bits()) }
    }
}

/// The agents that want `event` from the current thread.
pub(super) fn audience(env: &Env, event: Event) -> Vec<&'static Environment> {
    if !event.may_be_wanted() || !matches!(Phase::current(), Phase::Start | Phase::Live) {
        return Vec::new();
    }
    let subject = Subject::current(env);
    let is_enabled = |agent: &Environment| match subject {
        Some(subject) => agent.has_enabled(event) || subject.has_enabled(agent, event),
        None => agent.has_enabled(event) && (event.is_global() || event == Event::ClassFileLoadHook),
    };
    Environment::all().into_iter().filter(|agent| agent.callback(event).is_some() && is_enabled(agent)).collect()
}

/// Sends `event` to all who want it from the current thread.
#[inline]
pub(super) fn post(env: &mut Env, event: Event, arguments: &[Argument]) {
    if event.may_be_wanted() {
        audience(env, event).into_iter().for_each(|agent| send(env, agent, event, arguments));
    }
}

/// Calls the agent's function for an event that takes a `JNIEnv` and then `arguments`. What it throws is dropped, and the
/// thread goes on only once it is not suspended.
pub(super) fn send(env: &mut Env, agent: &Environment, event: Event, arguments: &[Argument]) {
    env.scope(|env| {
        let earlier = env.take_exception();
        // Each agent gets handles of its own, since it may delete them.
        let handle = |object: Option<Obj<'_>>| object.map_or(0, |object| object.local().handle().as_ptr() as u64);
        let words = arguments.iter().map(|argument| match *argument {
            Argument::Thread => handle(env.load(env.current_thread)),
            Argument::Object(object) => handle(env.load(object)),
            Argument::Class(class) => handle(Some(env.mirror(class))),
            Argument::Word(word) => word,
        });
        let words: Vec<u64> = words.collect();
        in_library(env, |jni| call(agent, event, &[&[jni.address() as u64], &words[..]].concat()));
        env.take_exception();
        if let Some(exception) = earlier {
            env.throw(exception);
        }
    });
    if env.wants_attention() {
        subjects::attend(env);
    }
}

/// Calls the agent's function for `event` with its `jvmtiEnv` and then `words`, which are what the event's type says. The
/// thread stays as it is, so a running one makes the agent keep to the few functions that collections allow.
pub(super) fn call(agent: &Environment, event: Event, words: &[u64]) {
    let Some(function) = agent.callback(event) else { return };
    let mut call = Call::default();
    call.push_integer(std::ptr::from_ref(agent).expose_provenance() as u64);
    words.iter().for_each(|&word| call.push_integer(word));
    // SAFETY: The agent has given the function for this event, and no event takes a floating-point argument.
    unsafe { call.run(function) };
}
