//! One agent's connection to the VM.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use phin_runtime::prelude::*;

use super::agents::agents;
use super::capabilities::Can;
use super::debugger::Reporter;
use super::error::{Error, Status, ensure};
use super::events::{EVENT_COUNT, Event};
use super::functions::{TABLE, Table};
use super::tags::Tags;

/// What a `jvmtiEnv *` points to. It is never freed, since another thread may be in one of its callbacks.
#[repr(C)]
pub(super) struct Environment {
    table: &'static Table,
    /// The address of the function for each event, or zero.
    callbacks: [AtomicUsize; EVENT_COUNT],
    /// A bit for each event that is enabled on all threads.
    pub enabled: AtomicU64,
    capabilities: AtomicU64,
    pub storage: AtomicUsize,
    pub tags: Mutex<Tags>,
    /// The agent's jar or library.
    pub name: String,
}

/// Tells environments apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct AgentId(usize);

impl Environment {
    /// A new one, if `version` is one of JVMTI's that this release has.
    pub fn open(version: i32) -> Option<&'static Self> {
        (version >> 28 == 3 && version >> 16 <= jdk::jvmti_version() >> 16).then(|| {
            let (enabled, capabilities, storage, tags) = Default::default();
            let (callbacks, name) = ([const { AtomicUsize::new(0) }; EVENT_COUNT], agents().newest.lock().clone());
            let new = Self { table: &TABLE, callbacks, enabled, capabilities, storage, tags, name };
            let new: &'static Self = Box::leak(Box::new(new));
            agents().environments.lock().push(new);
            new
        })
    }

    /// It gets no more events.
    pub fn close(&self) {
        agents().environments.lock().retain(|other| other.id() != self.id());
    }

    /// In the order in which they get events.
    pub fn all() -> Vec<&'static Self> {
        agents().environments.lock().clone()
    }

    pub fn id(&self) -> AgentId {
        AgentId(std::ptr::from_ref(self).addr())
    }

    pub fn capabilities(&self) -> Can {
        Can::from_bits_retain(self.capabilities.load(Relaxed))
    }

    pub fn can(&self, capability: Can) -> bool {
        self.capabilities().contains(capability)
    }

    pub fn require(&self, capability: Can) -> Status {
        ensure(self.can(capability), Error::MUST_POSSESS_CAPABILITY)
    }

    pub fn grant(&self, wanted: Can) -> Status {
        ensure(Can::potential().contains(wanted), Error::NOT_AVAILABLE)?;
        if wanted.intersects(Can::DEBUG) {
            vm().machine.set_debugger(&Reporter);
        }
        if wanted.intersects(Can::DEBUG | Can::SUSPEND | Can::VIRTUAL_THREADS) {
            vm().threads.are_watched.store(true, Relaxed);
        }
        self.capabilities.fetch_or(wanted.bits(), Relaxed);
        Ok(())
    }

    pub fn relinquish(&self, unwanted: Can) {
        self.capabilities.fetch_and(!unwanted.bits(), Relaxed);
    }

    /// The events past the end of `addresses` get no function.
    pub fn set_callbacks(&self, addresses: &[usize]) {
        for (position, callback) in self.callbacks.iter().enumerate() {
            callback.store(addresses.get(position).copied().unwrap_or(0), Release);
        }
    }

    pub fn callback(&self, event: Event) -> Option<usize> {
        Some(self.callbacks[event.position()].load(Acquire)).filter(|&address| address != 0)
    }

    /// Whether `event` is enabled on all threads.
    pub fn has_enabled(&self, event: Event) -> bool {
        self.enabled.load(Relaxed) & event.bit() != 0
    }
}
