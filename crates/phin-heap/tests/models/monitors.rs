use std::sync::atomic::Ordering::Acquire;
use std::sync::{Arc, OnceLock};

use loom::thread;

use crate::sync::monitor::{Monitor, Waiter, Wake};
use crate::sync::primitives::{AtomicU32, Condvar, Mutex};
use crate::sync::thin::{self, INFLATED, OWNER_SHIFT, UNLOCKED};
use crate::{Counter, check};

#[derive(Default)]
struct Sleeper {
    is_task: bool,
    is_woken: Mutex<bool>,
    changed: Condvar,
}

impl Sleeper {
    fn sleep(&self) {
        let mut is_woken = self.is_woken.lock();
        self.changed.wait_while(&mut is_woken, |is_woken| !*is_woken);
        *is_woken = false;
    }
}

impl Wake for Arc<Sleeper> {
    fn is_task(&self) -> bool {
        self.is_task
    }

    fn wake(&self) {
        *self.is_woken.lock() = true;
        self.changed.notify_one();
    }
}

/// An object with one field. A monitor's "address" is twice its index here.
#[derive(Default)]
struct Object {
    word: AtomicU32,
    monitors: [OnceLock<Monitor<Arc<Sleeper>>>; 8],
    field: Counter,
}

impl Object {
    fn inflate(&self) -> &Monitor<Arc<Sleeper>> {
        loop {
            let word = self.word.load(Acquire);
            if word & INFLATED != 0 {
                return self.monitors[word as usize / 2].get().unwrap();
            }
            let monitor = Monitor::standing_for(word);
            let index = self.monitors.iter().position(|place| place.get().is_none()).unwrap();
            self.monitors[index].get_or_init(|| monitor);
            thin::try_inflate(&self.word, word, 2 * index as u32);
        }
    }

    fn enter(&self, id: u32) {
        if !thin::try_lock(&self.word, id << OWNER_SHIFT) && !self.inflate().try_enter(id) {
            self.inflate().enter(id, |block| block());
        }
    }

    fn enter_as_task(&self, id: u32, task: &Arc<Sleeper>) {
        loop {
            let place = Waiter::new(Arc::clone(task));
            let has_entered = self.inflate().enter_or_queue(id, &place);
            if !has_entered {
                task.sleep();
            }
            place.leave();
            if has_entered {
                return;
            }
        }
    }

    fn exit(&self, id: u32) {
        if !thin::try_unlock(&self.word, id << OWNER_SHIFT) {
            assert_eq!(self.inflate().owner(), id);
            // SAFETY: this thread is the owner.
            unsafe { self.inflate().exit() };
        }
    }
}

/// Runs each body on a thread of its own, with its id, and then checks the field and that the lock is free.
fn run(expected: u32, bodies: &[fn(&Object, u32)]) {
    let object = Arc::new(Object::default());
    let spawn = |(id, &body): (u32, &fn(&Object, u32))| {
        let object = Arc::clone(&object);
        thread::spawn(move || body(&object, id))
    };
    let threads: Vec<_> = (1..).zip(bodies).map(spawn).collect();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    assert_eq!((object.field.add(0), object.inflate().deflated()), (expected, Some(UNLOCKED)));
}

fn increment_with_nested_entries(object: &Object, id: u32) {
    object.enter(id);
    object.enter(id);
    object.exit(id);
    object.field.add(1);
    object.exit(id);
}

fn increment_as_task(object: &Object, id: u32) {
    object.enter_as_task(id, &Arc::new(Sleeper { is_task: true, ..Sleeper::default() }));
    object.field.add(1);
    object.exit(id);
}

fn increment_and_notify(object: &Object, id: u32) {
    object.enter(id);
    object.field.add(1);
    object.inflate().notify(1, |_| ());
    object.exit(id);
}

/// Waits until the field is set, or else only once, as if the time had run out.
fn await_and_increment<const IS_TASK: bool, const TIMES_OUT: bool>(object: &Object, id: u32) {
    let sleeper = Arc::new(Sleeper { is_task: IS_TASK, ..Sleeper::default() });
    object.enter(id);
    object.enter(id);
    if object.field.add(0) == 0 {
        let (monitor, waiter) = (object.inflate(), Waiter::new(Arc::clone(&sleeper)));
        // SAFETY: this thread is the owner.
        let reentries = unsafe { monitor.begin_wait(&waiter) };
        if !TIMES_OUT {
            sleeper.sleep();
        }
        if IS_TASK {
            object.enter_as_task(id, &sleeper)
        } else {
            monitor.enter(id, |block| block())
        }
        // The notifier sets the field, so the one has happened exactly if the other has.
        assert_eq!(monitor.end_wait(&waiter, reentries), object.field.add(0) == 1);
        assert!(TIMES_OUT || object.field.add(0) == 1);
    }
    object.exit(id);
    object.field.add(1);
    object.exit(id);
}

#[test]
fn a_thin_lock_may_be_inflated_under_its_owner_at_any_moment() {
    check(5, || run(2, &[increment_with_nested_entries, increment_with_nested_entries]));
}

#[test]
fn a_release_never_misses_a_task_that_is_queueing() {
    check(4, || run(2, &[increment_with_nested_entries, increment_as_task]));
    check(2, || run(3, &[increment_as_task, increment_as_task, increment_as_task]));
}

#[test]
fn a_notification_is_never_lost() {
    check(4, || run(2, &[await_and_increment::<false, false>, increment_and_notify]));
    check(4, || run(2, &[await_and_increment::<true, false>, increment_and_notify]));
}

#[test]
fn a_wait_that_times_out_knows_whether_it_was_chosen() {
    check(4, || run(2, &[await_and_increment::<false, true>, increment_and_notify]));
}
