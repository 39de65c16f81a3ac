//! The requests that wait for a compiler thread. Kept code is restored first, and then the method that
//! is heating fastest is compiled.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use phin_heap::Weak;
use phin_interpreter::{Request, Thread};

use crate::Compiler;

/// A request that has waited for no time at all is taken to have waited this long, in seconds.
const MIN_WAIT: f32 = 0.002;
/// What a request counts as having gained from the start, so that a new one does not come last.
const FIRST_GAIN: f32 = 256.0;

struct Waiting {
    request: Request,
    /// The keeper of the method's class or edition. Waiting does not keep that loaded.
    holder: Weak,
    since: Instant,
    heat: u64,
    number: u64,
}

#[derive(Default)]
struct Lists {
    waiting: Vec<Waiting>,
    /// The requests for which only kept code is wanted, each with such a keeper.
    warming: VecDeque<(Request, Weak)>,
    /// The numbers of the requests that wait or are being compiled, and for which a thread waits.
    awaited: Vec<u64>,
    count: u64,
}

#[derive(Default)]
pub(crate) struct Queue {
    lists: Mutex<Lists>,
    has_request: Condvar,
    has_finished: Condvar,
}

impl Compiler {
    /// Adds a request for the threads that [`work`](Self::work), and returns how many now wait. With `waits`, it returns
    /// only once the request has been dealt with.
    pub fn submit(&self, thread: &mut Thread, request: Request, waits: bool) -> usize {
        let (holder, heat) =
            (thread.new_weak(request.method.edition().attachment().keeper()), request.method.attachment().heat());
        let mut lists = self.queue.lists.lock();
        lists.count += 1;
        let (number, length) = (lists.count, lists.waiting.len() + 1);
        lists.waiting.push(Waiting { request, holder, since: Instant::now(), heat, number });
        lists.awaited.extend(waits.then_some(number));
        drop(lists);
        self.queue.has_request.notify_one();
        if waits {
            thread.blocking(|| {
                self.queue.has_finished.wait_while(&mut self.queue.lists.lock(), |it| it.awaited.contains(&number))
            });
        }
        length
    }

    /// Whether an earlier process has kept code that might do for `request`.
    pub fn has_kept_code(&self, request: Request) -> bool {
        self.options.store.is_some_and(|store| crate::kept::has_code(store, request))
    }

    /// Has the threads that [`work`](Self::work) install such code, if it is right for this process by then.
    pub fn submit_warming(&self, thread: &Thread, request: Request) {
        let holder = thread.new_weak(request.method.edition().attachment().keeper());
        self.queue.lists.lock().warming.push_back((request, holder));
        self.queue.has_request.notify_one();
    }

    /// Whether a request waits to be compiled.
    pub fn has_work(&self) -> bool {
        !self.queue.lists.lock().waiting.is_empty()
    }

    /// Waits until there is something for [`work`](Self::work) to do.
    pub fn await_work(&self, thread: &mut Thread) {
        thread.blocking(|| self.queue.await_request(None));
    }

    /// Makes the calling thread a compiler thread, until it has had nothing to do for `patience`.
    pub fn work(&self, thread: &mut Thread, patience: Duration) {
        let mut context = cranelift_codegen::Context::new();
        while thread.blocking(|| self.queue.await_request(Some(patience))) {
            let warming = self.queue.lists.lock().warming.pop_front();
            // A refusal is in the log, and the method stays interpreted.
            if let Some((request, holder)) = warming {
                serve(thread, request, holder, |thread| _ = self.restore(thread, request));
            } else if let Some(next) = self.queue.take_hottest(thread) {
                serve(thread, next.request, next.holder, |thread| {
                    _ = self.compile_in(&mut context, thread, next.request)
                });
                self.queue.lists.lock().awaited.retain(|&number| number != next.number);
                self.queue.has_finished.notify_all();
            }
        }
    }
}

/// Runs `answer` with the method's class kept loaded, unless that is too late or the request has been answered.
fn serve(thread: &mut Thread, request: Request, holder: Weak, answer: impl FnOnce(&mut Thread)) {
    let mark = thread.mark();
    if thread.local(holder).is_some() && !request.is_answered() {
        answer(thread);
    }
    thread.release(mark);
    thread.heap().delete_weak(holder);
}

impl Queue {
    /// Returns whether there is a request.
    fn await_request(&self, patience: Option<Duration>) -> bool {
        let is_idle = |lists: &mut Lists| lists.waiting.is_empty() && lists.warming.is_empty();
        let mut lists = self.lists.lock();
        match patience {
            Some(patience) => _ = self.has_request.wait_while_for(&mut lists, is_idle, patience),
            None => self.has_request.wait_while(&mut lists, is_idle),
        }
        !is_idle(&mut lists)
    }

    /// The thread is running, so a class that is loaded stays so.
    fn take_hottest(&self, _running: &Thread) -> Option<Waiting> {
        let (mut lists, now) = (self.lists.lock(), Instant::now());
        let rate = |waiting: &Waiting| match waiting.holder.is_cleared() {
            true => f32::INFINITY,
            false => {
                let gain = (waiting.request.method.attachment().heat() - waiting.heat) as f32 + FIRST_GAIN;
                gain / (now - waiting.since).as_secs_f32().max(MIN_WAIT)
            }
        };
        let (position, _) = lists.waiting.iter().map(rate).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(lists.waiting.swap_remove(position))
    }
}
