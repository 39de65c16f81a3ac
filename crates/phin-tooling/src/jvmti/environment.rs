//! One agent's connection to the VM, and the events that it gets.

use std::ffi::{CString, c_char};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use phin_jni::{Block, JniEnv, Object, in_library};
use phin_runtime::prelude::*;
use phin_runtime::{Candidate, classes};

use super::agents;
use super::functions::{TABLE, Table};

/// The number of the first event, from which callbacks are counted.
const VM_INIT: usize = 50;
const CLASS_FILE_LOAD_HOOK: usize = 54;
pub(super) const CAN_RETRANSFORM: u64 = 1 << 37;

type StartCallback = unsafe extern "C" fn(&Environment, JniEnv, Object);
type ClassFileCallback = unsafe extern "C" fn(
    &Environment,
    JniEnv,
    Object,
    Object,
    *const c_char,
    Object,
    i32,
    *const u8,
    &mut i32,
    &mut Block<u8>,
);

#[inline]
pub(super) fn any_wants_class_files() -> bool {
    agents().any_wants_class_files.load(Ordering::Relaxed)
}

/// The start of `jvmtiEventCallbacks`, which has both events that are sent.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Callbacks {
    start: Option<StartCallback>,
    unsent: [usize; CLASS_FILE_LOAD_HOOK - VM_INIT - 1],
    class_file: Option<ClassFileCallback>,
}

/// What a `jvmtiEnv *` points to. It is never freed, since another thread may be in one of its callbacks.
#[repr(C)]
pub(crate) struct Environment {
    table: &'static Table,
    pub(super) callbacks: Mutex<Callbacks>,
    pub(super) capabilities: AtomicU64,
    pub(super) storage: AtomicUsize,
    /// The agent's jar.
    pub(super) name: String,
    wants_start: AtomicBool,
    wants_class_files: AtomicBool,
}

impl Environment {
    /// A new one, if `version` is one of JVMTI's.
    pub fn open(version: i32) -> Option<&'static Self> {
        (version >> 28 == 3).then(|| {
            let (callbacks, capabilities, storage, wants_start, wants_class_files) = Default::default();
            let name = agents().newest_jar.lock().clone();
            let new = Self { table: &TABLE, name, callbacks, capabilities, storage, wants_start, wants_class_files };
            let new: &'static Self = Box::leak(Box::new(new));
            agents().environments.lock().push(new);
            new
        })
    }

    pub(super) fn close(&self) {
        agents().environments.lock().retain(|&other| !std::ptr::eq(other, self));
    }

    /// In the order in which they get events: by age, and those that can retransform last.
    pub(super) fn all() -> Vec<&'static Self> {
        let mut all = agents().environments.lock().clone();
        all.sort_by_key(|agent| agent.can_retransform());
        all
    }

    pub(super) fn can_retransform(&self) -> bool {
        self.capabilities.load(Ordering::Relaxed) & CAN_RETRANSFORM != 0
    }

    /// Fails for an event that is never sent.
    pub(super) fn subscribe(&self, event: usize, is_wanted: bool) -> Option<()> {
        match event {
            VM_INIT => self.wants_start.store(is_wanted, Ordering::Relaxed),
            CLASS_FILE_LOAD_HOOK => {
                self.wants_class_files.store(is_wanted, Ordering::Relaxed);
                agents().any_wants_class_files.fetch_or(is_wanted, Ordering::Relaxed);
            }
            _ => return None,
        }
        Some(())
    }

    pub(super) fn announce_start(&self, env: &mut Env) -> JavaResult<()> {
        let callback = self.callbacks.lock().start.filter(|_| self.wants_start.load(Ordering::Relaxed));
        let thread = env.local(env.platform.object).map(Local::handle);
        // SAFETY: The agent has given the function for this event.
        callback.inspect(|callback| in_library(env, |jni| unsafe { callback(self, jni, thread) }));
        env.check_exception()
    }

    /// The agent's version of a class file, if it has one.
    pub(super) fn offer_class_file(
        &self,
        env: &mut Env,
        class: Candidate<'_>,
        redefined: Option<Class>,
        bytes: &[u8],
    ) -> Option<Vec<u8>> {
        let is_wanted = self.wants_class_files.load(Ordering::Relaxed) && agents().is_live.load(Ordering::Acquire);
        let callback = self.callbacks.lock().class_file.filter(|_| is_wanted)?;
        let name = class.name.and_then(|name| CString::new(name.as_bytes()).ok());
        let name = name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr());
        let mirror = redefined.map(|class| env.mirror(class).local());
        let [mirror, loader, domain] = [mirror, classes::loader_object(env, class.loader), class.protection_domain]
            .map(|it| it.map(Local::handle));
        let (length, mut new_length, mut new) = (i32::try_from(bytes.len()).ok()?, 0, Block::default());
        in_library(env, |jni| {
            // SAFETY: The agent has given the function for this event.
            unsafe {
                callback(self, jni, mirror, loader, name, domain, length, bytes.as_ptr(), &mut new_length, &mut new)
            }
        });
        // SAFETY: An agent that gives a new class file gives its length too.
        (!new.buffer().is_null()).then(|| unsafe { new.buffer().to_vec(new_length) })
    }
}
