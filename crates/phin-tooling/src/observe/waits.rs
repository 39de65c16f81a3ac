//! Deadlocks and stalls around initializers. The threads that wait for one keep the watch, so it costs nothing until
//! a wait has lasted.

use std::time::{Duration, Instant};

use phin_diagnose::story::{self, Awaited, Note, Site, Waiter};
use phin_heap::Mutator;
use phin_interpreter::{Running, mirrored_class};
use phin_linker::{ClassId, Phase, ThreadId};
use phin_loader::Wait;
use phin_runtime::prelude::*;
use phin_runtime::threads;
use phin_runtime::threads::Status;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{observer, sites, tell};
use crate::thread_dump::{Sample, cycles, lock_owners};

/// The least time between two looks, however many threads wait.
const PAUSE: Duration = Duration::from_millis(150);
/// How long a thread must be parked in one place for its initializer to count as stalled.
const STALL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Watch {
    last_look: Option<Instant>,
    /// The classes whose waiters can never go on.
    deadlocked: FxHashSet<ClassId>,
    stalled: FxHashSet<ClassId>,
    /// The threads at the ends of chains of waits: where each was parked at the last look, and since when.
    parked: FxHashMap<ThreadId, (Option<Site>, Instant)>,
}

/// This thread has been waiting for another's initializer for a while.
pub(crate) fn still_waiting(env: &mut Env) {
    let Some(mut watch) = observer().watch.try_lock() else { return };
    let is_known = |wait: &Wait<Running>| watch.deadlocked.contains(&wait.class.id());
    if watch.last_look.is_some_and(|last| last.elapsed() < PAUSE)
        || vm().registry.initialization_waits().iter().all(is_known)
    {
        return;
    }
    let notes = threads::with_threads_stopped(env, |observer, threads| {
        let graph = Graph::of(observer, threads);
        let mut notes = watch.deadlocks(&graph);
        notes.extend(watch.stalls(&graph));
        notes
    });
    watch.last_look = Some(Instant::now());
    drop(watch);
    observer().alerts.lock().extend_from_slice(&notes);
    tell(env, &notes);
}

/// Who waits for whom. Threads are known by their positions.
struct Graph<'a> {
    threads: Vec<Sample<'a>>,
    /// The initialization that each waits for.
    waits: Vec<Option<Wait<Running>>>,
    /// The thread that each waits for.
    next: Vec<Option<usize>>,
}

impl<'a> Graph<'a> {
    fn of(observer: &'a Mutator, threads: &[&'a Env]) -> Self {
        let threads: Vec<Sample<'a>> = threads.iter().filter_map(|env| Sample::of(observer, env)).collect();
        let by_id: FxHashMap<_, usize> = threads.iter().map(|thread| thread.env.platform.id).zip(0..).collect();
        let by_object: FxHashMap<_, usize> = threads.iter().map(|thread| thread.running().raw().0).zip(0..).collect();
        let mut waits: Vec<_> = threads.iter().map(|_| None).collect();
        for wait in vm().registry.initialization_waits() {
            if let Some(&position) = by_id.get(&wait.thread).filter(|_| wait.class.phase() == Phase::Initializing) {
                waits[position] = Some(wait);
            }
        }
        let next = |(position, lock_owner): (usize, Option<usize>)| {
            let awaited =
                || joined(&threads[position]).or_else(|| jdk::inspect::runner_of_task(threads[position].awaited()?));
            match &waits[position] {
                Some(wait) => by_id.get(&wait.class.initializer()?).copied(),
                // One that has just been given its monitor has not said so yet.
                None => lock_owner.or_else(|| by_object.get(&awaited()?.raw().0).copied()).filter(|&it| it != position),
            }
        };
        let next = lock_owners(&threads).into_iter().enumerate().map(next).collect();
        Self { threads, waits, next }
    }

    /// The thread and those that it waits for, each once.
    fn chain(&self, start: usize) -> Vec<usize> {
        let mut seen = FxHashSet::default();
        std::iter::successors(Some(start), |&thread| self.next[thread]).take_while(|&it| seen.insert(it)).collect()
    }

    /// The threads that wait for an initialization, each with the class.
    fn waiting(&self) -> impl Iterator<Item = (usize, ClassId)> {
        self.waits.iter().enumerate().filter_map(|(thread, wait)| Some((thread, wait.as_ref()?.class.id())))
    }

    /// Of those, the ones whose waiting leads to `thread`.
    fn behind(&self, thread: usize) -> impl Iterator<Item = (usize, ClassId)> {
        self.waiting().filter(move |&(waiter, _)| self.chain(waiter).contains(&thread))
    }

    fn site(&self, thread: usize) -> Option<Site> {
        let Sample { env, observer, .. } = self.threads[thread];
        sites::program_frame(env.frames()).or_else(|| env.frames().next()).map(|it| sites::frame_site(observer, it))
    }

    fn waiters(&self, threads: impl IntoIterator<Item = usize>) -> Vec<Waiter> {
        let waiter = |position: usize| {
            let Sample { env, observer, .. } = self.threads[position];
            Waiter {
                thread: sites::thread_name(observer, env),
                site: self.site(position),
                awaited: self.awaited(position),
            }
        };
        threads.into_iter().map(waiter).collect()
    }

    fn awaited(&self, position: usize) -> Awaited {
        let thread @ Sample { env, observer, .. } = &self.threads[position];
        if let Some(Wait { class, cause, .. }) = self.waits[position] {
            let need = sites::need_of_cause(observer, env, cause).into();
            return Awaited::Initialization {
                class: sites::class_site(observer, class),
                is_interface: class.is_interface(),
                need,
            };
        }
        match (thread.awaited(), self.next[position]) {
            (Some(object), _) if thread.status == Status::Blocked => Awaited::Monitor(match mirrored_class(object) {
                Some(class) => format!("the class {}", class.java_name()),
                None => format!("a {}", class_of(object).java_name()),
            }),
            _ if joined(thread).is_some() => Awaited::Join,
            (Some(object), Some(_)) if jdk::inspect::runner_of_task(object).is_some() => Awaited::Task,
            // The blocker is a class within the lock's.
            (Some(object), Some(_)) => {
                Awaited::Lock(format!("a {}", class_of(object).java_name().split('$').next().unwrap_or_default()))
            }
            _ => {
                let called = env.frames().take_while(|frame| jdk::inspect::is_jdk(frame.method.holder())).last();
                let name = |method: Method| format!("{}.{}", method.holder().java_name(), method.name());
                Awaited::Other(called.map_or("native code".to_owned(), |frame| name(frame.method)))
            }
        }
    }
}

/// The `Thread` whose end it waits for.
fn joined<'a>(thread: &Sample<'a>) -> Option<Obj<'a>> {
    let is_join = |method: Method| method.name() == "join" && jdk::thread::CLASS.is(method.holder());
    let is_waiting = matches!(thread.status, Status::Waiting | Status::WaitingWithTimeout);
    thread.awaited().filter(|_| is_waiting && thread.env.frames().take(3).any(|frame| is_join(frame.method)))
}

impl Watch {
    /// A wait with a time limit ends by itself, and so closes no cycle.
    fn deadlocks(&mut self, graph: &Graph<'_>) -> Vec<Note> {
        let is_timed = |it: &Sample<'_>| matches!(it.status, Status::WaitingWithTimeout | Status::ParkedWithTimeout);
        let next: Vec<_> =
            graph.next.iter().zip(&graph.threads).map(|(next, it)| next.filter(|_| !is_timed(it))).collect();
        let mut notes = Vec::new();
        for cycle in cycles(&next) {
            let behind: Vec<_> = graph.behind(cycle[0]).collect();
            if !behind.is_empty() && behind.iter().all(|(_, class)| !self.deadlocked.contains(class)) {
                let bystanders = behind.iter().map(|&(thread, _)| thread).filter(|thread| !cycle.contains(thread));
                notes.push(story::deadlock(&graph.waiters(cycle.iter().copied()), &graph.waiters(bystanders)));
            }
            self.deadlocked.extend(behind.iter().map(|&(_, class)| class));
        }
        notes
    }

    fn stalls(&mut self, graph: &Graph<'_>) -> Vec<Note> {
        let (before, mut notes) = (std::mem::take(&mut self.parked), Vec::new());
        for (waiter, class) in graph.waiting() {
            let chain = graph.chain(waiter);
            let last = chain[chain.len() - 1];
            let is_busy = graph.threads[last].status == Status::Runnable && graph.waits[last].is_none();
            if is_busy || chain.len() < 2 || self.deadlocked.contains(&class) || self.stalled.contains(&class) {
                continue;
            }
            let (id, site) = (graph.threads[last].env.platform.id, graph.site(last));
            let since =
                before.get(&id).filter(|(known, _)| *known == site).map_or_else(Instant::now, |&(_, since)| since);
            self.parked.insert(id, (site, since));
            if since.elapsed() >= STALL {
                let behind: Vec<_> = graph.behind(last).collect();
                self.stalled.extend(behind.iter().map(|&(_, class)| class));
                let bystanders = graph.waiters(behind.iter().map(|it| it.0).filter(|thread| !chain.contains(thread)));
                let closing = chain.iter().position(|&thread| Some(thread) == graph.next[last]);
                notes.push(story::stall(&graph.waiters(chain), closing, &bystanders, since.elapsed()));
            }
        }
        notes
    }
}
