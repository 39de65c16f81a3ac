//! The numbers that an agent puts on objects, and telling it when such an object has died.

use std::sync::Once;

use parking_lot::{Condvar, Mutex};
use phin_heap::{Mutator, Weak};
use phin_jni::in_library;
use phin_runtime::prelude::*;
use phin_runtime::threads;
use rustc_hash::FxHashMap;

use super::agents::Phase;
use super::environment::Environment;
use super::events::{self, Event};

/// One agent's tags. Their lock is never held across a safepoint.
#[derive(Default)]
pub(super) struct Tags {
    /// By identity hash, since objects move.
    entries: FxHashMap<i32, Vec<(Weak, i64)>>,
    /// The number of hashes at which the entries of dead objects are next dropped, if nobody wants to hear of them.
    sweep_at: usize,
}

impl Tags {
    /// Zero if it has none.
    pub fn get(&self, observer: &Mutator, object: Obj<'_>) -> i64 {
        let mut entries = self.entries.get(&object.identity_hash()).into_iter().flatten();
        entries.find(|(weak, _)| observer.same_object(*weak, object)).map_or(0, |&(_, tag)| tag)
    }

    /// Zero takes its tag away.
    pub fn set(&mut self, observer: &Mutator, object: Obj<'_>, tag: i64) {
        let entries = self.entries.entry(object.identity_hash()).or_default();
        match (entries.iter().position(|(weak, _)| observer.same_object(*weak, object)), tag) {
            (Some(position), 0) => vm().heap.delete_weak(entries.swap_remove(position).0),
            (Some(position), _) => entries[position].1 = tag,
            (None, 0) => {}
            (None, _) => entries.push((observer.new_weak(object), tag)),
        }
        if entries.is_empty() {
            self.entries.remove(&object.identity_hash());
        }
    }

    /// The objects that have a tag and are alive.
    pub fn objects<'a>(&self, observer: &'a Mutator) -> impl Iterator<Item = (Obj<'a>, i64)> {
        self.entries.values().flatten().filter_map(|&(weak, tag)| Some((observer.load(weak)?, tag)))
    }

    /// Drops the entries that `is_unwanted` chooses, and returns their tags.
    fn take(&mut self, is_unwanted: impl Fn(Weak) -> bool) -> Vec<i64> {
        let mut taken = Vec::new();
        self.entries.retain(|_, entries| {
            for (weak, tag) in entries.extract_if(.., |&mut (weak, _)| is_unwanted(weak)) {
                vm().heap.delete_weak(weak);
                taken.push(tag);
            }
            !entries.is_empty()
        });
        self.sweep_at = self.entries.len() * 2 + 256;
        taken
    }

    /// Drops the entries of dead objects, if there may be many.
    pub fn tidy(&mut self) {
        if self.entries.len() >= self.sweep_at {
            self.take(Weak::is_cleared);
        }
    }

    pub fn clear(&mut self) {
        self.take(|_| true);
    }
}

/// The thread that reports dead objects. It has no `Thread`, so that no debugger suspends it.
struct Undertaker {
    start: Once,
    has_work: Mutex<bool>,
    wake: Condvar,
}

impl Default for Undertaker {
    fn default() -> Self {
        Self { start: Once::new(), has_work: Mutex::new(false), wake: Condvar::new() }
    }
}

/// Some agent wants to hear of dead objects from now on.
pub(super) fn start_reporting() {
    let undertaker = vm().state::<Undertaker>();
    let work = move |env: &mut Env| loop {
        env.blocking(|| undertaker.wake.wait_while(&mut undertaker.has_work.lock(), |it| !std::mem::take(it)));
        report_freed(env);
    };
    // Without a thread, they are reported when the VM ends.
    undertaker.start.call_once(|| _ = threads::spawn("object free", work));
}

pub(super) fn collected() {
    if Event::ObjectFree.may_be_wanted() {
        let undertaker = vm().state::<Undertaker>();
        *undertaker.has_work.lock() = true;
        undertaker.wake.notify_one();
    }
}

/// Sends an event for each tagged object that has died since the last time.
pub(super) fn report_freed(env: &mut Env) {
    let is_listening = |agent: &&Environment| agent.has_enabled(Event::ObjectFree) && Phase::current() == Phase::Live;
    for agent in Environment::all().into_iter().filter(is_listening) {
        let freed = agent.tags.lock().take(Weak::is_cleared);
        for tag in freed {
            env.scope(|env| in_library(env, |_| events::call(agent, Event::ObjectFree, &[tag as u64])));
        }
    }
}
