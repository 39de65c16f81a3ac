//! The requests that wait for a compiler thread. The method that is heating fastest goes first.

use std::time::Instant;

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
    /// The mirror of the method's class. Waiting does not keep that loaded.
    holder: Weak,
    since: Instant,
    heat: u64,
    number: u64,
}

#[derive(Default)]
struct Lists {
    waiting: Vec<Waiting>,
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
            (thread.new_weak(request.method.holder().attachment().mirror()), request.method.attachment().heat());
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

    /// Makes the calling thread a compiler thread for good.
    pub fn work(&self, thread: &mut Thread) -> ! {
        let mut context = cranelift_codegen::Context::new();
        loop {
            thread.blocking(|| {
                self.queue.has_request.wait_while(&mut self.queue.lists.lock(), |it| it.waiting.is_empty())
            });
            let Some(next) = self.queue.take_hottest(thread) else { continue };
            let mark = thread.mark();
            if thread.local(next.holder).is_some() {
                // A refusal is in the log, and the method stays interpreted.
                _ = self.compile_in(&mut context, thread, next.request);
            }
            thread.release(mark);
            thread.heap().delete_weak(next.holder);
            self.queue.lists.lock().awaited.retain(|&number| number != next.number);
            self.queue.has_finished.notify_all();
        }
    }
}

impl Queue {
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
