use phin_heap::*;

use crate::mock::*;

/// Adds nodes to the list in `head` until memory runs out, and counts them.
fn fill(vm: &Vm, thread: &mut Thread, head: Global) -> usize {
    let mut count = 0;
    while let Ok(node) = thread.new_instance(vm.node) {
        thread.obj(node).set_ref(LEFT, head);
        thread.set_global(head, node);
        thread.delete_local(node);
        count += 1;
    }
    count
}

#[test]
fn ten_gigabytes_pass_through_64_megabytes_with_20_live() {
    let vm = Vm::plain(64);
    let mut thread = vm.thread();
    let live = thread.new_array(vm.objects, 5_120).unwrap();
    for turn in 0..2_621_440_u32 {
        let array = thread.new_array(vm.bytes, 4_080).unwrap();
        if turn < 5_120 || turn % 11 == 0 {
            thread.obj(live).set_element_ref(turn % 5_120, array);
        }
        thread.delete_local(array);
    }
    let statistics = vm.heap.statistics();
    assert!(statistics.allocated >= 10 << 30 && statistics.full.count < 100, "{statistics:?}");
    thread.collect_full();
    assert_eq!(vm.heap.statistics().used / MIB, 20);
}

#[test]
fn a_leak_fills_the_whole_heap_in_few_collections_and_the_heap_recovers() {
    let vm = Vm::plain(32);
    let mut thread = vm.thread();
    let head = thread.new_global(Null);
    for round in 1..=2 {
        assert!(fill(&vm, &mut thread, head) * 24 > 32 * MIB / 100 * 98);
        assert!(vm.heap.statistics().full.count < 12 * round);
        thread.set_global(head, Null);
    }
}

#[test]
fn a_heap_that_is_all_but_full_fails_rather_than_thrashes() {
    let vm = Vm::plain(32);
    let mut thread = vm.thread();
    thread.new_array(vm.bytes, (32 * MIB - 20_000) as u32).unwrap();
    let allocated = (0..1_000_000).take_while(|_| thread.new_instance_raw(vm.node).is_ok()).count();
    assert!(allocated < 10_000, "{allocated} allocations");
    assert!(thread.new_instance(vm.node).is_ok(), "the error's handler has what room there is");
}

#[test]
fn one_array_may_take_the_whole_heap_but_no_more() {
    let vm = Vm::verified(16);
    let mut thread = vm.thread();
    assert_eq!(thread.new_array_raw(vm.objects, u32::MAX), Err(OutOfMemory));
    assert_eq!(thread.new_array_raw(vm.bytes, (16 * MIB) as u32), Err(OutOfMemory));
    for _ in 0..10 {
        assert!(thread.new_array_raw(vm.bytes, (16 * MIB) as u32 - ELEMENTS_OFFSET).is_ok());
    }
}

#[test]
fn the_heap_starts_small_grows_and_gives_memory_back() {
    let vm = Vm::plain(1024);
    let mut thread = vm.thread();
    assert!(vm.heap.statistics().committed <= 4 * MIB);
    let array = thread.new_array(vm.bytes, 200 << 20).unwrap();
    fill_bytes(thread.obj(array), 1);
    let middle = (array.raw().address() + 100 * MIB).next_multiple_of(4096);
    let is_resident = || {
        let mut pages = [0];
        // SAFETY: the page is in the heap's reservation, and the vector has its one entry.
        assert_eq!(unsafe { libc::mincore(middle as *mut _, 1, pages.as_mut_ptr()) }, 0);
        pages[0] & 1 == 1
    };
    assert!(is_resident() && vm.heap.statistics().committed > 200 * MIB);
    thread.delete_local(array);
    thread.collect_full();
    assert!(!is_resident() && vm.heap.statistics().committed <= 8 * MIB);
}

#[test]
fn the_maximum_is_clamped_from_below() {
    assert_eq!(Vm::with(Config { max_bytes: Some(1), ..Config::default() }).heap.max_bytes(), MIN_HEAP_BYTES);
}
