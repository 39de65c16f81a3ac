use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use phin_heap::*;

use crate::mock::*;

#[test]
fn a_pinned_array_stays_alive_and_in_place_through_every_collection_and_moves_afterwards() {
    for is_old in [false, true] {
        let vm = Vm::verified(8);
        let mut thread = vm.thread();
        let (below, holder) = (thread.node(0), thread.node(1));
        let array = thread.new_array(vm.bytes, 1_000).unwrap();
        if is_old {
            thread.collect_full();
        }
        let (elements, weak) = (thread.pin(thread.obj(array)).unwrap(), thread.new_weak(array));
        thread.delete_local(array);
        thread.delete_local(below);
        for round in 0..200 {
            // SAFETY: the array is pinned.
            unsafe { *(elements as *mut u8).add(round) = 7 };
            thread.new_array_raw(vm.bytes, 100_000).unwrap();
            if round % 50 == 0 {
                thread.collect_full();
            }
        }
        assert!(vm.heap.statistics().minor.count > 3);
        let address = weak.raw();
        assert_eq!(address.address() + ELEMENTS_OFFSET as usize, elements);
        thread.obj(holder).set_ref(LEFT, weak);
        thread.unpin(weak);
        thread.collect_full();
        let moved = thread.obj(holder).get_ref(LEFT).unwrap();
        assert_ne!(moved.raw(), address);
        assert_eq!((0..1_000).filter(|&index| moved.element::<u8>(index) == 7).count(), 200);
    }
}

#[test]
fn an_array_pinned_at_the_top_of_the_old_space_leaves_the_memory_below_it_usable() {
    let vm = Vm::verified(32);
    let mut thread = vm.thread();
    let fill = |thread: &mut Thread| (0..280).for_each(|_| _ = thread.new_array(vm.bytes, 100_000).unwrap());
    let mark = thread.mark();
    fill(&mut thread);
    let array = thread.new_array(vm.bytes, 100).unwrap();
    thread.collect_full();
    thread.pin(thread.obj(array)).unwrap();
    thread.release(mark);
    thread.collect_full();
    assert_eq!(vm.heap.statistics().used, 120);
    fill(&mut thread);
}

#[test]
fn only_primitive_arrays_can_be_pinned() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let objects = [thread.node(0), thread.new_array(vm.objects, 1).unwrap()];
    assert_eq!(objects.map(|object| thread.pin(thread.obj(object))), [None, None]);
}

#[test]
fn threads_that_always_have_arrays_pinned_never_hold_up_the_collector() {
    let (vm, done) = (Vm::parallel(4), AtomicBool::new(false));
    let pin_in_turn = || {
        let mut thread = vm.thread();
        let mut previous = None;
        for value in (1..=u8::MAX).cycle().take_while(|_| !done.load(SeqCst)) {
            let array = thread.new_array(vm.bytes, 500).unwrap();
            let elements = thread.pin(thread.obj(array)).unwrap();
            thread.unpin(previous);
            previous.replace(array).into_iter().for_each(|array| thread.delete_local(array));
            thread.blocking(|| {
                thread::yield_now();
                // SAFETY: the array is pinned.
                unsafe { (elements as *mut u8).write_bytes(value, 500) };
            });
            assert!((0..500).all(|index| thread.obj(array).element::<u8>(index) == value));
        }
    };
    thread::scope(|scope| {
        (0..3).for_each(|_| _ = scope.spawn(pin_in_turn));
        let mut thread = vm.thread();
        let all_fitted = (0..1_000).all(|turn| {
            if turn % 100 == 0 {
                thread.collect_full();
            }
            thread.new_array_raw(vm.bytes, 50_000).is_ok()
        });
        done.store(true, SeqCst);
        assert!(all_fitted && vm.heap.statistics().full.count >= 10);
    });
}
