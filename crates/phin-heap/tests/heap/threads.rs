use std::sync::Barrier;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use phin_heap::*;

use crate::mock::*;

/// Each thread builds lists and swaps them through a shared array, checking those that it gets back.
fn exchange_lists(vm: &Vm, rounds: u32) {
    let shared = {
        let mut thread = vm.thread();
        let array = thread.new_array(vm.objects, 64).unwrap();
        thread.new_global(array)
    };
    let work = || {
        let mut thread = vm.thread();
        for round in 0..rounds {
            let (mark, mut head) = (thread.mark(), None);
            for value in 0..20 {
                let node = thread.node(value);
                thread.obj(node).set_ref(LEFT, head);
                head = Some(node);
            }
            let array = thread.load(shared).unwrap();
            let other = array.element_ref(round % 64);
            let values = std::iter::successors(other, |node| node.get_ref(LEFT)).map(|node| node.get::<i32>(VALUE));
            assert!(other.is_none() || values.eq((0..20).rev()));
            array.set_element_ref(round % 64, head);
            thread.release(mark);
            thread.poll();
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    assert!(vm.heap.statistics().minor.count > 10);
}

#[test]
fn threads_share_objects_across_collections() {
    exchange_lists(&Vm::verified(4), 30_000);
}

#[test]
fn threads_share_objects_under_stress() {
    exchange_lists(&Vm::stressed(17), 150);
}

#[test]
fn threads_share_objects_with_more_workers_than_processors() {
    exchange_lists(&Vm::with(Config { workers: many_workers(), ..verified(4) }), 10_000);
    exchange_lists(&Vm::with(Config { workers: many_workers(), ..stressed(17) }), 40);
}

#[test]
fn one_comparison_serves_the_stack_limit_and_the_safepoint() {
    let (vm, started) = (Vm::verified(8), Barrier::new(2));
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut thread = vm.thread();
            thread.set_poll_value(1000);
            let node = thread.node(5).raw();
            thread.frames.slots.push(node.0);
            started.wait();
            while 999 < thread.poll_word() {
                thread::yield_now();
            }
            thread.poll();
            assert_eq!(thread.poll_word(), 1000);
            assert_ne!(thread.frames.slots[0], node.0);
        });
        started.wait();
        vm.thread().collect_minor();
    });
}

#[test]
fn no_thread_runs_while_the_world_is_stopped() {
    let (vm, steps, done) = (Vm::verified(8), AtomicUsize::new(0), AtomicBool::new(false));
    let work = |native: bool| {
        let mut thread = vm.thread();
        while !done.load(SeqCst) {
            steps.fetch_add(1, SeqCst);
            if native {
                // SAFETY: nothing comes between the two.
                unsafe {
                    thread.enter_native();
                    thread.leave_native();
                }
            } else {
                thread.poll();
            }
        }
    };
    thread::scope(|scope| {
        [true, false].into_iter().for_each(|native| _ = scope.spawn(move || work(native)));
        let mut thread = vm.thread();
        while thread.stop_the_world(|world| world.clients().count()) < 3 {}
        let moved = (0..200).any(|_| {
            thread.stop_the_world(|_| {
                let before = steps.load(SeqCst);
                thread::yield_now();
                steps.load(SeqCst) != before
            })
        });
        done.store(true, SeqCst);
        assert!(!moved);
    });
}

#[test]
fn two_thousand_threads_keep_their_objects() {
    const THREADS: usize = 2_000;
    let (vm, barrier) = (Vm::plain(64), Barrier::new(THREADS + 1));
    let work = |value| {
        let mut thread = vm.thread();
        let node = thread.node(value);
        thread.blocking(|| (barrier.wait(), barrier.wait()));
        (0..2_000).for_each(|_| _ = thread.new_instance_raw(vm.node).unwrap());
        assert_eq!(thread.value(node), Some(value));
    };
    thread::scope(|scope| {
        for value in 0..THREADS as i32 {
            thread::Builder::new().stack_size(128 << 10).spawn_scoped(scope, move || work(value)).unwrap();
        }
        barrier.wait();
        let mut thread = vm.thread();
        thread.collect_full();
        assert_eq!(vm.heap.statistics().used, THREADS * 24);
        thread.blocking(|| barrier.wait());
    });
}
