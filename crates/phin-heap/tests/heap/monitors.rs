use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use phin_heap::*;

use crate::mock::*;

const A_MOMENT: Duration = Duration::from_millis(1);

/// Runs `work` on several threads, each with its number and a handle on one node, whose last value is returned.
fn on_shared_node(vm: &Vm, threads: i32, work: impl Fn(i32, &mut Thread, Local) + Sync) -> i32 {
    let mut main = vm.thread();
    let node = main.node(0);
    let shared = main.new_global(node);
    let run = |number| {
        let mut thread = vm.thread();
        let node = thread.local(shared).unwrap();
        work(number, &mut thread, node);
    };
    main.blocking(|| thread::scope(|scope| (0..threads).for_each(|number| _ = scope.spawn(move || run(number)))));
    main.collect_minor();
    assert_eq!((vm.heap.statistics().monitors, main.obj(node).lock_owner()), (0, None));
    main.obj(node).get(VALUE)
}

fn increment(thread: &Thread, node: Local) {
    thread.obj(node).set(VALUE, thread.obj(node).get::<i32>(VALUE) + 1);
}

#[test]
fn a_lock_counts_entries_past_the_header_and_across_collections() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let node = thread.node(0);
    (0..1_000).for_each(|_| thread.monitor_enter(node));
    for held in (0..1_000).rev() {
        if held % 100 == 0 {
            if held % 200 == 0 {
                thread.collect_full()
            } else {
                thread.collect_minor()
            }
            assert_eq!(vm.heap.statistics().monitors, usize::from(held > 100));
        }
        assert_eq!(thread.monitor_exit(thread.obj(node)), Ok(()));
        assert_eq!(thread.holds_lock(thread.obj(node)), held > 0);
    }
    assert_eq!(thread.monitor_exit(thread.obj(node)), Err(NotOwner));
}

#[test]
fn locks_belong_to_the_lock_id_and_not_to_the_thread() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let ids: Vec<_> = (0..1_100_000).map(|_| vm.heap.new_lock_id().unwrap()).collect();
    let virtual_thread = ids[1_099_999];
    for inflated in [false, true] {
        let node = thread.node(0);
        let carrier = thread.switch_lock_id(virtual_thread);
        thread.monitor_enter(node);
        if inflated {
            assert_eq!(thread.wait(node, Some(A_MOMENT), |_| false), Ok(Wakeup::TimedOut));
        }
        thread.switch_lock_id(carrier);
        assert_eq!(thread.wait(node, None, |_| false), Err(NotOwner));
        let node = thread.obj(node);
        assert_eq!((node.lock_owner(), thread.monitor_try_enter(node)), (Some(virtual_thread), false));
        assert_eq!([thread.monitor_exit(node), thread.notify(node), thread.notify_all(node)], [Err(NotOwner); 3]);
        thread.switch_lock_id(virtual_thread);
        assert_eq!(thread.monitor_exit(node), Ok(()));
        thread.switch_lock_id(carrier);
        assert!(thread.monitor_try_enter(node));
    }
    vm.heap.free_lock_id(virtual_thread);
    assert_eq!(vm.heap.new_lock_id(), Some(virtual_thread));
}

#[test]
fn a_contended_lock_excludes_while_it_inflates_deflates_and_moves() {
    let vm = Vm::verified(2);
    let total = on_shared_node(&vm, 6, |_, thread, node| {
        for _ in 0..20_000 {
            thread.monitor_enter(node);
            let seen = thread.obj(node).get::<i32>(VALUE);
            thread.new_array_raw(vm.bytes, 2_000).unwrap();
            thread.obj(node).set(VALUE, seen + 1);
            thread.monitor_exit(thread.obj(node)).unwrap();
        }
    });
    assert_eq!(total, 120_000);
}

#[test]
fn threads_take_turns_through_wait_and_notify() {
    for (threads, notify) in [(2, Mutator::notify as fn(&Mutator, Obj<'_>) -> _), (5, Mutator::notify_all)] {
        let total = on_shared_node(&Vm::stressed(5), threads, |number, thread, node| {
            (0..2).for_each(|_| thread.monitor_enter(node));
            for _ in 0..200 {
                while thread.obj(node).get::<i32>(VALUE) % threads != number {
                    assert_eq!(thread.wait(node, None, |_| false), Ok(Wakeup::Notified));
                }
                increment(thread, node);
                notify(thread, thread.obj(node)).unwrap();
                thread.poll();
            }
            (0..2).for_each(|_| thread.monitor_exit(thread.obj(node)).unwrap());
        });
        assert_eq!(total, threads * 200);
    }
}

/// Thread 0 waits; thread 1 then interrupts it, and perhaps notifies it too.
fn interrupted_wait(also_notify: bool, expected: Wakeup) {
    let (flag, waker) = (AtomicBool::new(false), std::sync::OnceLock::<Waker>::new());
    on_shared_node(&Vm::verified(8), 2, |number, thread, node| {
        if number == 0 {
            thread.monitor_enter(node);
            waker.get_or_init(|| thread.waker().clone());
            assert_eq!(thread.wait(node, None, |_| flag.load(SeqCst)), Ok(expected));
        } else {
            let waker = thread.blocking(|| waker.wait());
            thread.monitor_enter(node);
            flag.store(true, SeqCst);
            waker.interrupt();
            if also_notify {
                thread.notify(thread.obj(node)).unwrap();
            }
        }
        thread.monitor_exit(thread.obj(node)).unwrap();
    });
}

#[test]
fn an_interrupt_ends_a_wait() {
    interrupted_wait(false, Wakeup::Interrupted);
}

#[test]
fn an_interrupt_does_not_swallow_a_notification() {
    interrupted_wait(true, Wakeup::Notified);
}

#[test]
fn monitors_of_dead_objects_are_freed() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    for _ in 0..100 {
        let node = thread.node(0);
        thread.monitor_enter(node);
        thread.wait(node, Some(Duration::ZERO), |_| false).unwrap();
        thread.delete_local(node);
    }
    assert_eq!(vm.heap.statistics().monitors, 100);
    thread.collect_minor();
    assert_eq!((vm.heap.statistics().monitors, vm.heap.statistics().used), (0, 0));
}

#[test]
fn the_permit_outlasts_a_sleep_and_is_consumed_by_one_park() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    (0..2).for_each(|_| thread.waker().unpark());
    assert_eq!(thread.sleep(A_MOMENT, |_| false), Wakeup::TimedOut);
    let mut without_permit = 0;
    for _ in 0..2 {
        thread.park(Some(A_MOMENT), |_| {
            without_permit += 1;
            false
        });
    }
    assert_eq!(without_permit, 1);
}

#[test]
fn another_thread_ends_a_park_and_interrupts_a_sleep() {
    let (vm, flag, (sender, wakers)) = (Vm::verified(8), AtomicBool::new(false), mpsc::channel());
    thread::scope(|scope| {
        let sleeper = scope.spawn(|| {
            let mut thread = vm.thread();
            sender.send(thread.waker().clone()).unwrap();
            thread.park(None, |_| false);
            sender.send(thread.waker().clone()).unwrap();
            thread.sleep(Duration::MAX, |_| flag.load(SeqCst))
        });
        wakers.recv().unwrap().unpark();
        let waker = wakers.recv().unwrap();
        vm.thread().collect_full();
        flag.store(true, SeqCst);
        waker.interrupt();
        assert_eq!(sleeper.join().unwrap(), Wakeup::Interrupted);
    });
}
