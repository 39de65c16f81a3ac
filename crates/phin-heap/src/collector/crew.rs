//! The threads that collect, and how they share work.
//!
//! A worker traces from a private stack, which costs no synchronization. Every so often it looks whether another has
//! run out, and if so it makes half of its stack a job, for rayon's threads to steal.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rayon_core::{Scope, ThreadPool, ThreadPoolBuilder};

use crate::Config;

/// A collection has a worker for so much of the heap in use. Below twice this, no thread is even started.
const BYTES_PER_WORKER: usize = 12 << 20;
/// The steps that a worker takes between looks at the others.
const STEPS: usize = 512;
/// A stack this deep holds like items, such as an array's elements, and neighbours should stay together.
const DEEP_STACK: usize = 128;

/// The threads, which start when a collection first needs them.
#[derive(Default)]
pub(crate) struct Workforce(OnceLock<Option<ThreadPool>>);

impl Workforce {
    /// The crew for collecting a heap with so many bytes in use. If no thread can be had, the caller works alone.
    pub fn crew(&self, config: &Config, used_bytes: usize) -> Crew<'_> {
        // Those who look for faults and name a number of workers want to see them race, however small the heap is.
        let is_eager = config.workers.is_some() && (config.verify || config.stress.is_some());
        let wanted = if is_eager { usize::MAX } else { used_bytes / BYTES_PER_WORKER };
        let start = || {
            let threads = Some(config.resolved_workers()).filter(|&threads| threads > 1)?;
            ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("collector {index}")).build().ok()
        };
        let pool = if wanted > 1 { self.0.get_or_init(start).as_ref() } else { None };
        let size = pool.map_or(1, |pool| pool.current_num_threads().min(wanted));
        Crew { pool, size, steps: if is_eager { 2 } else { STEPS } }
    }
}

/// One worker's part in a trace of the object graph.
pub(crate) trait Tracer: Send {
    type Work: Copy;

    fn stack(&mut self) -> &mut Vec<Self::Work>;

    /// Works off the stack for about so many steps, and leaves on it all that remains to be done.
    ///
    /// # Safety
    /// The world is stopped, and what is on the stack was put there by a tracer of this collection.
    unsafe fn work(&mut self, steps: usize);
}

/// The workers of one collection.
#[derive(Clone, Copy)]
pub(crate) struct Crew<'a> {
    /// Without one, the collecting thread does the work.
    pool: Option<&'a ThreadPool>,
    pub size: usize,
    steps: usize,
}

impl Crew<'_> {
    /// This crew, or none if the work is too little to wake it for.
    pub fn only_if(self, is_worthwhile: bool) -> Self {
        if is_worthwhile || self.steps < STEPS { self } else { Self { pool: None, size: 1, ..self } }
    }

    /// Calls `job` with each item and its index. They are begun in order, so a job may wait for an earlier one.
    pub fn each<T: Sync>(self, items: &[T], job: impl Fn(usize, &T) + Sync) {
        let queue = Queue { items, next: AtomicUsize::new(0) };
        let run = || std::iter::from_fn(|| queue.take()).for_each(|(index, item)| job(index, item));
        match self.pool {
            Some(pool) if items.len() > 1 => {
                pool.in_place_scope(|scope| (0..self.size.min(items.len())).for_each(|_| scope.spawn(|_| run())));
            }
            _ => run(),
        }
    }

    /// Has some tracer `sow` each seed, and traces until every stack is empty. There is a tracer for each worker.
    ///
    /// # Safety
    /// That of [`Tracer::work`].
    pub unsafe fn trace<T: Tracer, S: Sync>(self, tracers: &mut [T], seeds: &[S], sow: impl Fn(&mut T, &S) + Sync) {
        if seeds.is_empty() {
            return;
        }
        let seeds = Queue { items: seeds, next: AtomicUsize::new(0) };
        let trace = Trace { seeds, sow, steps: self.steps, idle: Mutex::default(), idle_count: AtomicUsize::new(0) };
        // SAFETY: the caller's contract.
        unsafe {
            match self.pool {
                Some(pool) => pool.in_place_scope(|scope| tracers.iter_mut().for_each(|it| trace.start(scope, it))),
                None => trace.run(&mut tracers[0], |_| ()),
            }
        }
    }
}

struct Queue<'a, T> {
    items: &'a [T],
    next: AtomicUsize,
}

impl<'a, T> Queue<'a, T> {
    fn take(&self) -> Option<(usize, &'a T)> {
        let index = self.next.fetch_add(1, Relaxed);
        self.items.get(index).map(|item| (index, item))
    }
}

struct Trace<'t, T, S, F> {
    seeds: Queue<'t, S>,
    sow: F,
    steps: usize,
    /// The tracers that have run out of work, and their number, for a look without the lock.
    idle: Mutex<Vec<&'t mut T>>,
    idle_count: AtomicUsize,
}

impl<'t, T: Tracer, S: Sync, F: Fn(&mut T, &S) + Sync> Trace<'t, T, S, F> {
    unsafe fn run(&self, tracer: &mut T, mut offer: impl FnMut(&mut Vec<T::Work>)) {
        loop {
            // SAFETY: the caller's contract.
            unsafe { tracer.work(self.steps) };
            match tracer.stack().len() {
                0 => match self.seeds.take() {
                    Some((_, seed)) => (self.sow)(tracer, seed),
                    None => return,
                },
                1 => {}
                _ => offer(tracer.stack()),
            }
        }
    }

    unsafe fn start<'s>(&'s self, scope: &Scope<'s>, tracer: &'t mut T) {
        // SAFETY: the caller's contract, which also holds for work that is handed on.
        scope.spawn(move |scope| unsafe {
            self.run(tracer, |stack| {
                if let Some(helper) = self.take_idle() {
                    split(stack, helper.stack());
                    self.start(scope, helper);
                }
            });
            let mut idle = self.idle.lock();
            idle.push(tracer);
            self.idle_count.store(idle.len(), Relaxed);
        });
    }

    fn take_idle(&self) -> Option<&'t mut T> {
        let mut idle = (self.idle_count.load(Relaxed) > 0).then(|| self.idle.lock())?;
        self.idle_count.store(idle.len().saturating_sub(1), Relaxed);
        idle.pop()
    }
}

/// Moves half of `stack` to `other`. A shallow stack is a path through a tree, whose lower entries stand for far more
/// work than its upper ones, so there each side takes every second entry.
fn split<W: Copy>(stack: &mut Vec<W>, other: &mut Vec<W>) {
    if stack.len() >= DEEP_STACK {
        other.extend(stack.drain(stack.len() / 2..));
    } else {
        let mut gives = [true, false].into_iter().cycle();
        other.extend(stack.extract_if(.., |_| gives.next() == Some(true)));
    }
}
