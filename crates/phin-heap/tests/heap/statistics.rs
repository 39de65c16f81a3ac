use phin_heap::*;

use crate::mock::*;

#[test]
fn each_collection_tells_its_cause_and_both_generations() {
    let vm = Vm::plain(64);
    let mut thread = vm.thread();
    thread.new_array(vm.bytes, 1_000 - ELEMENTS_OFFSET).unwrap();
    while vm.heap.statistics().minor.count == 0 {
        thread.new_instance_raw(vm.node).unwrap();
    }
    thread.collect_full();
    let [minor, full] = vm.take_pauses()[..] else { panic!("two collections ran") };
    assert_eq!((minor.number, minor.is_full, minor.cause), (0, false, Cause::Allocation));
    assert!(minor.before.young >= 4 * MIB - 24 && minor.after == Usage { young: 1_000, old: 0 });
    assert_eq!((full.number, full.is_full, full.cause), (1, true, Cause::Requested));
    assert!(full.start >= minor.start + minor.time && full.after == Usage { young: 0, old: 1_000 });
}

#[test]
fn each_thread_counts_exactly_what_it_allocates() {
    let vm = Vm::plain(16);
    let mut thread = vm.thread();
    for length in (0..300_000).step_by(1_000) {
        thread.new_array_raw(vm.bytes, length).unwrap();
        (0..100).for_each(|_| _ = thread.new_instance_raw(vm.node).unwrap());
    }
    let expected = (0..300_000).step_by(1_000).map(|length| 16 + length + 100 * 24).sum::<u64>();
    assert_eq!(thread.allocated_bytes(), expected);
    let client = thread.client();
    assert_eq!(thread.stop_the_world(|world| world.allocated_bytes().collect::<Vec<_>>()), [(client, expected)]);
}
