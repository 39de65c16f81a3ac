//! What an agent may do, and what it wants to hear of.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use phin_jni::{Buffer, Object, Out};
use phin_runtime::prelude::*;

use super::{answer, class_in, in_scope, listed, on_thread};
use crate::jvmti::agents::{Phase, agents};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::events::Event;
use crate::jvmti::ids::{FieldId, MethodId};
use crate::jvmti::marks::{self, Mark};
use crate::jvmti::subjects::{self, Subject};
use crate::jvmti::tags;

/// `jvmtiCapabilities`.
type Capabilities = [u64; 2];

pub(super) extern "C" fn potential_capabilities(_: &Environment, out: Out<Capabilities>) -> Status {
    answer(out, [Can::potential().bits(), 0])
}

pub(super) extern "C" fn capabilities(agent: &Environment, out: Out<Capabilities>) -> Status {
    answer(out, [agent.capabilities().bits(), 0])
}

pub(super) unsafe extern "C" fn add_capabilities(agent: &Environment, wanted: Buffer<u64>) -> Status {
    // SAFETY: The agent passes a whole `jvmtiCapabilities`.
    agent.grant(Can::from_bits_retain(unsafe { listed(1, wanted) }?[0]))
}

pub(super) unsafe extern "C" fn relinquish_capabilities(agent: &Environment, unwanted: Buffer<u64>) -> Status {
    // SAFETY: The agent passes a whole `jvmtiCapabilities`.
    agent.relinquish(Can::from_bits_retain(unsafe { listed(1, unwanted) }?[0]));
    Ok(())
}

pub(super) unsafe extern "C" fn set_callbacks(agent: &Environment, callbacks: Buffer<usize>, bytes: i32) -> Status {
    ensure(bytes >= 0, Error::ILLEGAL_ARGUMENT)?;
    let count = if callbacks.is_null() { 0 } else { bytes / size_of::<usize>() as i32 };
    // SAFETY: The agent has said how large its table is.
    agent.set_callbacks(&unsafe { listed(count, callbacks) }?);
    Ok(())
}

fn switch(bits: &AtomicU64, event: Event, is_enabled: bool) -> bool {
    let before = if is_enabled { bits.fetch_or(event.bit(), Relaxed) } else { bits.fetch_and(!event.bit(), Relaxed) };
    (before & event.bit() != 0) != is_enabled
}

pub(super) extern "C" fn set_event_mode(agent: &Environment, mode: i32, event: u32, thread: Object) -> Status {
    let (is_enabled, (event, capability)) = (mode != 0, Event::numbered(event)?);
    if is_enabled {
        agent.require(capability)?;
        switch(&agents().enabled, event, true);
    }
    let concerns_interpreter = !subjects::interest_in(event.bit()).is_empty();
    if thread.is_some() {
        ensure(!event.is_global(), Error::ILLEGAL_ARGUMENT)?;
        return on_thread(thread, |env, thread| {
            Subject::of(env.obj(thread))?.with_wishes(agent, |wishes| {
                wishes.enabled = if is_enabled { wishes.enabled | event.bit() } else { wishes.enabled & !event.bit() };
            });
            if concerns_interpreter {
                subjects::alert(env, thread);
            }
            Ok(())
        });
    }
    if event == Event::ObjectFree && is_enabled {
        tags::start_reporting();
    }
    if switch(&agent.enabled, event, is_enabled) && concerns_interpreter && Phase::has_started() {
        return in_scope(|env| {
            subjects::alert_all(env);
            Ok(())
        });
    }
    Ok(())
}

pub(super) extern "C" fn dispose(agent: &Environment) -> Status {
    agent.close();
    subjects::forget_agent(agent);
    // Before the class library is up, the agent can have set no tag and no mark.
    _ = in_scope(|env| {
        agent.tags.lock().clear();
        if vm().machine.is_debuggable() {
            marks::forget_agent(env, agent);
            subjects::alert_all(env);
        }
        Ok(())
    });
    Ok(())
}

pub(super) extern "C" fn breakpoint<const SET: bool>(agent: &Environment, method: MethodId, location: i64) -> Status {
    agent.require(Can::BREAKPOINTS)?;
    in_scope(|env| {
        let current = method.get()?;
        let mut instructions = current.code().into_iter().flat_map(|code| code.instructions().flatten());
        let found = instructions.find(|it| i64::from(it.bci.0) == location).ok_or(Error::INVALID_LOCATION)?;
        ensure(!method.is_obsolete(), if SET { Error::INVALID_METHODID } else { Error::NOT_FOUND })?;
        // The handle keeps the class loaded.
        env.mirror(current.holder()).local();
        Mark::Breakpoint(current.original(), found.bci).set(env, agent, SET)
    })
}

fn watch(agent: &Environment, class: Object, field: FieldId, event: Event, is_wanted: bool) -> Status {
    in_scope(|env| {
        class_in(env, class)?;
        Mark::Watch(field.get()?, event).set(env, agent, is_wanted)
    })
}

pub(super) extern "C" fn watch_reads<const SET: bool>(agent: &Environment, class: Object, field: FieldId) -> Status {
    agent.require(Can::FIELD_READS).and_then(|()| watch(agent, class, field, Event::FieldAccess, SET))
}

pub(super) extern "C" fn watch_writes<const SET: bool>(agent: &Environment, class: Object, field: FieldId) -> Status {
    agent.require(Can::FIELD_WRITES).and_then(|()| watch(agent, class, field, Event::FieldModification, SET))
}
