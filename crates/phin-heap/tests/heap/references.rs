use phin_heap::Strength::{Final, Phantom, Soft};
use phin_heap::*;

use crate::mock::*;

fn reference(vm: &Vm, thread: &mut Thread, strength: Strength, name: i32, referent: Local) -> Local {
    let reference = thread.new_instance(vm.reference_shape(strength)).unwrap();
    thread.obj(reference).set(VALUE, name);
    thread.obj(reference).set_ref(REFERENCE.referent, referent);
    reference
}

fn referent(thread: &Thread, reference: Local) -> Option<i32> {
    thread.value(thread.obj(reference).get_ref(REFERENCE.referent))
}

/// Empties the pending list as the JDK's handler does, and gives the references' names in order.
fn take_pending(thread: &Thread) -> Vec<i32> {
    let (mark, mut names) = (thread.mark(), Vec::new());
    let mut next = thread.load(thread.take_pending_references());
    while let Some(reference) = next {
        names.push(reference.get(VALUE));
        next = reference.get_ref(REFERENCE.discovered);
        reference.set_ref(REFERENCE.discovered, Null);
    }
    thread.release(mark);
    names.sort_unstable();
    names
}

fn under_both_collections(scenario: impl Fn(&Vm, &mut Thread, fn(&mut Mutator))) {
    for collect in [Mutator::collect_minor, Mutator::collect_full] {
        let vm = Vm::verified(8);
        scenario(&vm, &mut vm.thread(), collect);
    }
}

#[test]
fn an_object_goes_through_weak_final_and_phantom_in_that_order() {
    under_both_collections(|vm, thread, collect| {
        let object = thread.node(50);
        let [weak, finalizer, phantom] = [(Strength::Weak, 1), (Final, 2), (Phantom, 3)]
            .map(|(kind, name)| reference(vm, thread, kind, name, object));
        let handle = thread.new_weak(object);
        collect(thread);
        assert_eq!((take_pending(thread), referent(thread, weak)), (vec![], Some(50)));

        thread.delete_local(object);
        collect(thread);
        assert_eq!(take_pending(thread), [1, 2]);
        assert_eq!([weak, finalizer, phantom].map(|it| referent(thread, it)), [None, Some(50), Some(50)]);
        assert_eq!(thread.obj(finalizer).get_ref(REFERENCE.next), Some(thread.obj(finalizer)));
        assert!(!handle.is_cleared());

        thread.obj(finalizer).set_ref(REFERENCE.referent, Null);
        collect(thread);
        assert_eq!((take_pending(thread), referent(thread, phantom)), (vec![3], None));
        assert!(handle.is_cleared() && !vm.heap.has_pending_references());
    });
}

#[test]
fn a_cycle_is_finalized_together_and_only_once() {
    under_both_collections(|vm, thread, collect| {
        let objects = [thread.node(1), thread.node(2)];
        thread.obj(objects[0]).set_ref(LEFT, objects[1]);
        thread.obj(objects[1]).set_ref(LEFT, objects[0]);
        let finalizers = [0, 1].map(|name| reference(vm, thread, Final, name, objects[name as usize]));
        objects.into_iter().for_each(|object| thread.delete_local(object));
        collect(thread);
        collect(thread);
        assert_eq!(take_pending(thread), [0, 1]);
        collect(thread);
        assert_eq!((take_pending(thread), referent(thread, finalizers[1])), (vec![], Some(2)));
    });
}

#[test]
fn an_unreachable_reference_is_not_made_pending() {
    under_both_collections(|vm, thread, collect| {
        let mark = thread.mark();
        let object = thread.node(0);
        reference(vm, thread, Strength::Weak, 1, object);
        thread.release(mark);
        collect(thread);
        assert_eq!(take_pending(thread), []);
    });
}

#[test]
fn a_softly_reachable_object_keeps_its_weak_references() {
    under_both_collections(|vm, thread, collect| {
        let object = thread.node(50);
        let references = [Soft, Strength::Weak].map(|strength| reference(vm, thread, strength, 0, object));
        thread.delete_local(object);
        collect(thread);
        assert_eq!(references.map(|it| referent(thread, it)), [Some(50); 2]);
    });
}

#[test]
fn an_old_reference_follows_and_then_loses_a_young_referent() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let first = thread.node(0);
    let weak = reference(&vm, &mut thread, Strength::Weak, 1, first);
    thread.collect_full();
    let object = thread.node(50);
    thread.obj(weak).set_ref(REFERENCE.referent, object);
    thread.collect_minor();
    assert_eq!(referent(&thread, weak), Some(50));
    thread.delete_local(object);
    thread.collect_minor();
    assert_eq!((referent(&thread, weak), take_pending(&thread)), (None, vec![1]));
}

#[test]
fn soft_references_are_all_cleared_before_memory_runs_out() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let mut cached = |name| {
        let array = thread.new_array(vm.bytes, 100_000).expect("softly held arrays make way");
        let soft = reference(&vm, &mut thread, Soft, name, array);
        thread.delete_local(array);
        soft
    };
    let softs: Vec<_> = (0..300).map(&mut cached).collect();
    let held = |thread: &Thread| softs.iter().filter_map(|&it| thread.obj(it).get_ref(REFERENCE.referent)).count();
    assert!(held(&thread) > 0);
    assert!(thread.new_array(vm.bytes, 9 << 20).is_err());
    assert_eq!((held(&thread), take_pending(&thread).len()), (0, 300));
}

#[test]
fn a_collection_wakes_the_reference_handler() {
    let vm = Vm::verified(8);
    std::thread::scope(|scope| {
        let handler = scope.spawn(|| {
            let mut thread = vm.thread();
            thread.await_pending_references();
            take_pending(&thread)
        });
        let mut thread = vm.thread();
        let object = thread.node(0);
        reference(&vm, &mut thread, Phantom, 6, object);
        thread.delete_local(object);
        thread.collect_minor();
        assert_eq!(thread.blocking(|| handler.join()).unwrap(), [6]);
    });
}
