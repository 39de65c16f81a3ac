use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use loom::thread::{self, JoinHandle};

use crate::handshake::{AWAY, Handshake, Status};
use crate::sync::primitives::AtomicUsize;
use crate::{Counter, check};

const USUAL: usize = 1;

#[derive(Default)]
struct Thread {
    status: Status,
    poll_word: AtomicUsize,
    /// The thread writes this while it runs, and the collector while it is stopped.
    objects: Counter,
}

struct World {
    handshake: Handshake,
    threads: Vec<Thread>,
}

impl World {
    fn with_running(threads: usize) -> Arc<Self> {
        let threads: Vec<_> = (0..threads).map(|_| Thread::default()).collect();
        for thread in &threads {
            thread.status.begin_running();
            thread.status.restore_poll_word(&thread.poll_word, USUAL);
        }
        Arc::new(Self { handshake: Handshake::default(), threads })
    }

    /// Runs `body` as one of the threads, which is safe for good afterwards.
    fn spawn(self: &Arc<Self>, index: usize, body: fn(&Handshake, &Thread)) -> JoinHandle<()> {
        let world = Arc::clone(self);
        thread::spawn(move || {
            body(&world.handshake, &world.threads[index]);
            world.handshake.turn_safe(&world.threads[index].status);
        })
    }

    fn collect(&self) {
        self.handshake.stop(self.threads.iter().map(|thread| (&thread.status, &thread.poll_word)));
        self.threads.iter().for_each(|thread| _ = thread.objects.add(100));
        self.handshake.resume(self.threads.iter().map(|thread| &thread.status));
    }
}

fn call_native_code(handshake: &Handshake, thread: &Thread) {
    thread.objects.add(1);
    handshake.turn_safe(&thread.status);
    handshake.turn_running(&thread.status);
    thread.objects.add(1);
}

#[test]
fn no_thread_runs_during_a_stop() {
    check(3, || {
        let world = World::with_running(2);
        let threads = [0, 1].map(|index| world.spawn(index, call_native_code));
        world.collect();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert!(world.threads.iter().all(|thread| thread.objects.add(0) == 102));
    });
}

#[test]
fn a_thread_that_was_away_does_not_return_during_a_stop() {
    check(4, || {
        let world = World::with_running(1);
        let thread = world.spawn(0, |handshake, thread| {
            for is_upcall in [false, true] {
                thread.objects.add(1);
                thread.status.0.fetch_or(AWAY, Release);
                if !is_upcall {
                    thread.status.0.fetch_and(!AWAY, SeqCst);
                }
                if !thread.status.is_running() {
                    handshake.turn_running(&thread.status);
                }
            }
            thread.objects.add(1);
        });
        world.collect();
        thread.join().unwrap();
        assert_eq!(world.threads[0].objects.add(0), 103);
    });
}

#[test]
fn a_stop_does_not_wait_for_a_thread_that_stays_away() {
    check(4, || {
        let world = World::with_running(1);
        let away = Arc::clone(&world);
        let thread = thread::spawn(move || {
            away.threads[0].objects.add(1);
            away.threads[0].status.0.fetch_or(AWAY, Release);
        });
        world.collect();
        thread.join().unwrap();
        assert_eq!(world.threads[0].objects.add(0), 101);
    });
}

#[test]
fn one_stop_may_follow_another_at_once() {
    check(6, || {
        let world = World::with_running(1);
        let thread = world.spawn(0, call_native_code);
        world.collect();
        world.collect();
        thread.join().unwrap();
        assert_eq!(world.threads[0].objects.add(0), 202);
    });
}

#[test]
fn restoring_the_poll_word_never_loses_a_request_to_stop() {
    check(4, || {
        let world = World::with_running(1);
        // It turns safe only when it is asked to, so a lost request would leave it polling for ever.
        let thread = world.spawn(0, |handshake, thread| {
            while thread.objects.add(0) < 200 {
                while thread.poll_word.load(Relaxed) == USUAL {
                    thread::yield_now();
                }
                handshake.turn_safe(&thread.status);
                handshake.turn_running(&thread.status);
                thread.status.restore_poll_word(&thread.poll_word, USUAL);
            }
        });
        world.collect();
        world.collect();
        thread.join().unwrap();
    });
}
