//! What is kept for each thread that agents deal with, and how it comes to act on that.
//!
//! Whoever changes a thread's record asks for that thread's attention. The thread then waits here while it is suspended, and
//! tells the interpreter what is wanted of it. A virtual thread does the same each time that it is mounted.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex, MutexGuard};
use phin_interpreter::Interest;
use phin_linker::ThreadId;
use phin_runtime::prelude::*;
use phin_runtime::threads::Status;
use phin_runtime::{continuations, threads};
use rustc_hash::FxHashMap;

use super::agents::Phase;
use super::environment::{AgentId, Environment};
use super::error::Error;
use super::events::Event;

/// A thread as agents see it: a virtual thread is not its carrier.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Platform(ThreadId),
    /// With its Java id.
    Virtual(i64),
}

/// What one agent has asked about one thread.
#[derive(Default)]
pub(super) struct Wishes {
    pub storage: usize,
    /// A bit for each event that is enabled on this thread.
    pub enabled: u64,
    /// The frames whose ends are to be reported, each by the number of frames up to it.
    pub frame_pops: Vec<usize>,
}

#[derive(Default)]
struct Records {
    wishes: FxHashMap<Subject, FxHashMap<AgentId, Wishes>>,
    /// Whether each is suspended. A virtual thread that is not listed is as `suspends_virtual` says.
    suspensions: FxHashMap<Subject, bool>,
    suspends_virtual: bool,
}

/// The lock is never held across a safepoint.
#[derive(Default)]
struct Subjects {
    records: Mutex<Records>,
    resumed: Condvar,
}

thread_local! {
    /// What [`Subject::current`] has last given, for a library's code, which cannot look at objects.
    static LATEST: Cell<Option<Option<Subject>>> = const { Cell::new(None) };
}

fn records() -> MutexGuard<'static, Records> {
    vm().state::<Subjects>().records.lock()
}

impl Records {
    fn is_suspended(&self, subject: Subject) -> bool {
        let by_default = self.suspends_virtual && matches!(subject, Subject::Virtual(_));
        self.suspensions.get(&subject).copied().unwrap_or(by_default)
    }
}

impl Subject {
    /// That of a `Thread`, if it is alive.
    pub fn of(thread: Obj<'_>) -> Result<Self, Error> {
        let subject = match threads::is_virtual(thread) {
            true if matches!(threads::thread_status(thread), Status::New | Status::Terminated) => None,
            true => Some(Self::Virtual(thread.get(jdk::thread::ID.offset()))),
            false => vm().threads.find(thread).map(|platform| Self::Platform(platform.id)),
        };
        subject.ok_or(Error::THREAD_NOT_ALIVE)
    }

    /// There is none on a thread whose `Thread` is not alive, nor while a virtual thread is half mounted. Such a thread
    /// sends no event and is not suspended.
    pub fn current(env: &Env) -> Option<Self> {
        let is_platform = env.same_object(env.current_thread, env.platform.object);
        let subject = env.load(env.current_thread).and_then(|thread| match continuations::virtual_depths(env) {
            None if is_platform && thread.get::<u64>(jdk::thread::VM_THREAD.offset()) != 0 => {
                Some(Self::Platform(env.platform.id))
            }
            Some(_) if !is_platform => Some(Self::Virtual(thread.get(jdk::thread::ID.offset()))),
            _ => None,
        });
        LATEST.set(Some(subject));
        subject
    }

    /// As [`current`](Self::current), for a thread that is in a library's code.
    pub fn current_in_library() -> Option<Self> {
        // SAFETY: It is this thread's, which is in a library's code and so is not using it.
        let env = unsafe { Env::current().as_ref() }.filter(|env| !env.is_running())?;
        LATEST.get().unwrap_or(Some(Self::Platform(env.platform.id)))
    }

    /// Lets `change` see and change what `agent` has asked about this thread.
    pub fn with_wishes<T>(self, agent: &Environment, change: impl FnOnce(&mut Wishes) -> T) -> T {
        change(records().wishes.entry(self).or_default().entry(agent.id()).or_default())
    }

    /// Something of what `agent` has asked, or the default if it has asked nothing.
    pub fn wish<T: Default>(self, agent: &Environment, read: impl FnOnce(&Wishes) -> T) -> T {
        records().wishes.get(&self).and_then(|wishes| wishes.get(&agent.id())).map(read).unwrap_or_default()
    }

    pub fn has_enabled(self, agent: &Environment, event: Event) -> bool {
        self.wish(agent, |wishes| wishes.enabled & event.bit() != 0)
    }

    /// Whether any agent waits for the end of a frame whose height `is_meant` accepts.
    pub fn awaits_frame_pop(self, is_meant: impl Fn(usize) -> bool) -> bool {
        let records = records();
        let all = records.wishes.get(&self).into_iter().flat_map(FxHashMap::values);
        all.flat_map(|wishes| &wishes.frame_pops).any(|&height| is_meant(height))
    }

    /// Drops all agents' requests for the ends of frames of this height or more.
    pub fn cancel_frame_pops(self, height: usize) {
        let mut records = records();
        let all = records.wishes.get_mut(&self).into_iter().flat_map(FxHashMap::values_mut);
        all.for_each(|wishes| wishes.frame_pops.retain(|&awaited| awaited < height));
    }

    /// The thread has ended.
    pub fn forget(self) {
        let mut records = records();
        records.wishes.remove(&self);
        records.suspensions.remove(&self);
    }

    pub fn is_suspended(self) -> bool {
        records().is_suspended(self)
    }

    /// Returns whether that is a change. A thread must then be [alerted](alert), or [released](release).
    pub fn set_suspended(self, is_suspended: bool) -> bool {
        let mut records = records();
        let changes = records.is_suspended(self) != is_suspended;
        records.suspensions.insert(self, is_suspended);
        changes
    }

    /// Blocks while it is suspended. The caller is not a running mutator.
    pub fn await_resumption(self) {
        vm().state::<Subjects>().resumed.wait_while(&mut records(), |records| records.is_suspended(self));
    }

    fn interest(self) -> Interest {
        let enabled_for = |agent: &Environment| agent.enabled.load(Relaxed) | self.wish(agent, |wishes| wishes.enabled);
        let enabled = Environment::all().into_iter().fold(0, |all, agent| all | enabled_for(agent));
        let mut interest = interest_in(enabled);
        interest.set(Interest::SOME_EXITS, self.awaits_frame_pop(|_| true));
        interest
    }
}

/// What the interpreter must report for the events with these bits.
pub(super) fn interest_in(events: u64) -> Interest {
    let needs = [
        (Event::SingleStep, Interest::STEPS),
        (Event::MethodEntry, Interest::ENTRIES),
        (Event::MethodExit, Interest::EXITS),
        (Event::Exception, Interest::EXCEPTIONS),
        (Event::ExceptionCatch, Interest::EXCEPTIONS),
    ];
    needs.into_iter().filter(|(event, _)| events & event.bit() != 0).map(|(_, interest)| interest).collect()
}

/// Suspends or resumes every virtual thread, present and future, except those that are `exempt`.
pub(super) fn set_virtual_suspended(is_suspended: bool, exempt: &[Subject]) {
    let mut records = records();
    let kept: Vec<(Subject, bool)> = exempt.iter().map(|&subject| (subject, records.is_suspended(subject))).collect();
    records.suspensions.retain(|subject, _| matches!(subject, Subject::Platform(_)));
    records.suspensions.extend(kept);
    records.suspends_virtual = is_suspended;
}

/// Drops all that `agent` has asked about threads.
pub(super) fn forget_agent(agent: &Environment) {
    records().wishes.values_mut().for_each(|wishes| _ = wishes.remove(&agent.id()));
}

/// Lets the threads go on that are suspended no longer.
pub(super) fn release() {
    vm().state::<Subjects>().resumed.notify_all();
}

/// Returns once `thread` is sure to [`attend`] to its record before it runs more bytecode. One that is on no stack, or
/// has yet to begin, does so anyway.
pub(super) fn alert(env: &mut Env, thread: Local) {
    continuations::with_runner_stopped(env, thread, |_, runner, _| runner.request_attention());
}

/// As [`alert`], for every thread.
pub(super) fn alert_all(env: &mut Env) {
    threads::with_threads_stopped(env, |_, all| all.iter().for_each(|thread| thread.request_attention()));
}

/// Waits while the current thread is suspended, and then acts on what agents want of it.
pub(crate) fn attend(env: &mut Env) {
    if !vm().threads.are_watched.load(Relaxed) {
        return;
    }
    let subject = Subject::current(env);
    while let Some(subject) = subject.filter(|subject| subject.is_suspended()) {
        env.blocking(|| subject.await_resumption());
    }
    env.set_interest(subject.filter(|_| Phase::current() == Phase::Live).map(Subject::interest).unwrap_or_default());
}

pub(crate) fn is_suspending(env: &Env) -> bool {
    Subject::current(env).is_some_and(Subject::is_suspended)
}

/// Whether an agent has suspended that platform thread.
pub(crate) fn has_suspended(thread: ThreadId) -> bool {
    Subject::Platform(thread).is_suspended()
}
