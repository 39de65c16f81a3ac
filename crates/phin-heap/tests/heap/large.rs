use phin_heap::*;

use crate::mock::*;

#[test]
fn a_large_array_never_moves() {
    let vm = Vm::verified(64);
    let mut thread = vm.thread();
    let (dead, array) = (thread.new_array(vm.bytes, 1 << 20).unwrap(), thread.new_array(vm.bytes, 8 << 20).unwrap());
    let address = array.raw();
    thread.delete_local(dead);
    thread.collect_minor();
    thread.collect_full();
    assert_eq!(array.raw(), address);
}

#[test]
fn short_lived_large_arrays_need_no_full_collection_and_come_zeroed() {
    let vm = Vm::verified(256);
    let mut thread = vm.thread();
    let holder = thread.node(0);
    thread.collect_full();
    for turn in 0..100 {
        let length = (3 << 20) + turn * 40_000;
        let array = thread.new_array(vm.bytes, length).unwrap();
        for index in (0..length).step_by(1_000) {
            assert_eq!(thread.obj(array).element::<u8>(index), 0);
            thread.obj(array).set_element(index, 1_u8);
        }
        thread.obj(holder).set_ref(LEFT, array);
        thread.delete_local(array);
    }
    let statistics = vm.heap.statistics();
    assert!(statistics.full.count == 1 && statistics.allocated > 450 << 20, "{statistics:?}");
}

#[test]
fn a_young_large_array_keeps_its_elements_only_while_it_lives() {
    let vm = Vm::parallel(64);
    let mut thread = vm.thread();
    let (array, node) = (thread.new_array(vm.objects, 1 << 20).unwrap(), thread.node(5));
    thread.obj(array).set_element_ref(900_000, node);
    let weaks = [array, node].map(|object| thread.new_weak(object));
    thread.delete_local(node);
    thread.collect_minor();
    assert_eq!(thread.value(thread.obj(array).element_ref(900_000)), Some(5));
    thread.delete_local(array);
    thread.collect_minor();
    assert_eq!(weaks.map(Weak::is_cleared), [true, true]);
}

#[test]
fn a_large_array_that_lasts_is_tenured() {
    let vm = Vm::verified(64);
    let mut thread = vm.thread();
    let array = thread.new_array(vm.objects, 1 << 17).unwrap();
    for value in 0..20 {
        let node = thread.node(value);
        thread.obj(array).set_element_ref(value as u32 * 1_000, node);
        thread.delete_local(node);
        thread.collect_minor();
    }
    assert!((0..20).all(|value| thread.value(thread.obj(array).element_ref(value as u32 * 1_000)) == Some(value)));
    let weak = thread.new_weak(array);
    thread.delete_local(array);
    thread.collect_minor();
    assert!(!weak.is_cleared());
    thread.collect_full();
    assert!(weak.is_cleared());
}

#[test]
fn holes_between_large_arrays_never_cause_an_allocation_to_fail() {
    let vm = Vm::verified(32);
    let mut thread = vm.thread();
    // Each array is too long for the hole of the one before, since a short one that lives on has closed that.
    for kibibytes in (8_000..20_000).step_by(500) {
        let array = thread.new_array(vm.bytes, kibibytes << 10).unwrap();
        let lasting: Vec<_> = (0..20).map(|_| thread.new_array(vm.bytes, 256 << 10).unwrap()).collect();
        lasting[..19].iter().for_each(|&short| thread.delete_local(short));
        thread.delete_local(array);
    }
    thread.collect_full();
    assert!(thread.new_array(vm.bytes, 25 << 20).is_ok());
}
