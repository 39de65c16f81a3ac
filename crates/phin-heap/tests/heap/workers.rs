//! Collections large enough for workers to share, and to race for objects.

use std::num::NonZeroUsize;

use phin_heap::*;

use crate::mock::*;

#[test]
fn a_small_heap_is_collected_without_workers_and_a_larger_one_by_no_more_than_allowed() {
    let vm = Vm::with(Config { max_bytes: Some(256 * MIB), workers: NonZeroUsize::new(3), ..Config::default() });
    let mut thread = vm.thread();
    let mut workers_with = |arrays| {
        (0..arrays).for_each(|_| _ = thread.new_array(vm.bytes, 100_000).unwrap());
        thread.collect_full();
        vm.take_pauses().last().map(|pause| pause.workers)
    };
    assert_eq!([workers_with(100), workers_with(900)], [Some(1), Some(3)]);
}

#[test]
fn objects_that_many_slots_share_are_copied_once() {
    const NODES: u32 = 20_000;
    let vm = Vm::parallel(64);
    let mut thread = vm.thread();
    let tables = [(); 4].map(|()| thread.new_array(vm.objects, 4 * NODES).unwrap());
    for round in 0..6 {
        for index in 0..NODES {
            let node = thread.node(index as i32);
            thread.obj(node).set_ref(LEFT, thread.obj(tables[0]).element_ref(index / 2 * 4));
            tables.iter().for_each(|&table| thread.obj(table).set_element_ref(4 * index, node));
            thread.delete_local(node);
        }
        if round % 3 == 2 {
            thread.collect_full()
        } else {
            thread.collect_minor()
        }
        for index in 1..NODES {
            let [first, others @ ..] = tables.map(|table| thread.obj(table).element_ref(4 * index));
            assert_eq!((thread.value(first), others), (Some(index as i32), [first; 3]));
            assert_eq!(first.unwrap().get_ref(LEFT), thread.obj(tables[0]).element_ref(index / 2 * 4));
        }
    }
}

#[test]
fn a_compaction_that_moves_everything_a_little_keeps_every_object() {
    let vm = Vm::parallel(64);
    let mut thread = vm.thread();
    let arrays: Vec<_> = (0..2_000).map(|index| thread.new_array(vm.bytes, index * 7 % 20_000).unwrap()).collect();
    (0..).zip(&arrays).for_each(|(index, &array): (usize, _)| fill_bytes(thread.obj(array), index as u8));
    for &dead in &arrays[..5] {
        thread.collect_full();
        thread.delete_local(dead);
    }
    for (index, &array) in arrays.iter().enumerate().skip(5) {
        assert!(thread.obj(array).to_vec::<u8>().iter().all(|&byte| byte == index as u8));
    }
}

#[test]
fn every_reference_of_thousands_is_settled_once() {
    for (strength, is_full) in
        [Strength::Weak, Strength::Final, Strength::Phantom].into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let vm = Vm::parallel(32);
        let (mut thread, shape) = (vm.thread(), vm.reference_shape(strength));
        let references = thread.new_array(vm.objects, 9_000).unwrap();
        for index in 0..9_000 {
            let (reference, referent) = (thread.new_instance(shape).unwrap(), thread.node(index as i32));
            thread.obj(reference).set(VALUE, index);
            thread.obj(reference).set_ref(REFERENCE.referent, referent);
            thread.obj(reference).set_ref(LEFT, (index % 3 == 0).then_some(referent));
            thread.obj(references).set_element_ref(index, reference);
            [reference, referent].into_iter().for_each(|local| thread.delete_local(local));
        }
        if is_full {
            thread.collect_full()
        } else {
            thread.collect_minor()
        }
        let head = thread.load(thread.take_pending_references());
        let mut pending: Vec<u32> =
            std::iter::successors(head, |it| it.get_ref(REFERENCE.discovered)).map(|it| it.get(VALUE)).collect();
        pending.sort_unstable();
        assert!(pending.into_iter().eq((0..9_000).filter(|index| index % 3 != 0)));
        for index in 0..9_000 {
            let referent = thread.obj(references).element_ref(index).unwrap().get_ref(REFERENCE.referent);
            assert_eq!(thread.value(referent), (index % 3 == 0 || strength == Strength::Final).then_some(index as i32));
        }
    }
}

#[test]
fn a_little_garbage_among_lasting_objects_is_left_until_a_collection_is_requested() {
    let vm = Vm::parallel(64);
    let mut thread = vm.thread();
    let lists = thread.new_array(vm.objects, 200).unwrap();
    for index in 0..200_000 {
        let node = thread.node(index);
        thread.obj(node).set_ref(LEFT, thread.obj(lists).element_ref(index as u32 / 1_000));
        thread.obj(lists).set_element_ref(index as u32 / 1_000, node);
        thread.delete_local(node);
    }
    thread.collect_full();
    let packed = vm.heap.statistics().used;
    let (young, pinned) = (thread.node(-1), thread.new_array(vm.bytes, 8).unwrap());
    thread.pin(thread.obj(pinned)).unwrap();
    [10, 100].into_iter().for_each(|index| thread.obj(lists).set_element_ref(index, Null));
    thread.obj(lists).element_ref(101).unwrap().set_ref(RIGHT, young);
    thread.obj(lists).element_ref(102).unwrap().set_ref(RIGHT, pinned);

    thread.collect_full_for(Cause::Allocation);
    assert_eq!(vm.heap.statistics().used, packed + 2 * 24);
    thread.unpin(pinned);
    thread.collect_minor();
    let right_of = |index| thread.obj(lists).element_ref(index).unwrap().get_ref(RIGHT);
    assert_eq!([right_of(101), right_of(102)], [young, pinned].map(|local| thread.load(local)));
    thread.collect_full();
    assert_eq!(vm.heap.statistics().used, packed + 2 * 24 - 2_000 * 24);
}
