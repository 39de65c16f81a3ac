use phin_heap::*;

use crate::mock::*;

#[test]
fn a_jobject_tells_its_kind_and_follows_its_object() {
    assert_eq!([size_of::<Option<Local>>(), size_of::<Option<Handle>>()], [size_of::<usize>(); 2]);
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let node = thread.node(4);
    let jobjects =
        [node.handle(), thread.new_global(node).handle(), thread.new_weak(node).handle()].map(Handle::as_ptr);
    thread.collect_minor();
    thread.collect_full();
    // SAFETY: they came from handles.
    let handles = jobjects.map(|jobject| unsafe { Handle::from_ptr(jobject) }.unwrap());
    assert_eq!(handles.map(Handle::kind), [HandleKind::Local, HandleKind::Global, HandleKind::Weak]);
    assert_eq!(handles.map(|handle| thread.value(handle)), [Some(4); 3]);
    assert!(handles[1].as_weak().is_none());
    vm.heap.delete_global(handles[1].as_global().unwrap());
    assert_eq!(handles[1].kind(), HandleKind::Invalid);
}

#[test]
fn releasing_a_scope_lets_its_objects_go_except_the_result() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let mark = thread.mark();
    let nodes: Vec<_> = (0..1000).map(|value| thread.node(value)).collect();
    let weaks: Vec<_> = nodes.iter().map(|&node| thread.new_weak(node)).collect();
    let result = thread.release_keeping(mark, nodes[700]);
    thread.collect_minor();
    assert_eq!(weaks.iter().filter_map(|&weak| thread.value(weak)).collect::<Vec<_>>(), [700]);
    assert_eq!((thread.value(result), thread.local_count()), (Some(700), 1));
}

#[test]
fn a_loop_that_deletes_its_previous_handle_stays_flat() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let mut current = thread.node(0);
    for value in 1..10_000 {
        let mark = thread.mark();
        let inner = thread.node(-1);
        thread.delete_local(inner);
        thread.node(-2);
        thread.release(mark);
        let next = thread.node(value);
        thread.delete_local(current);
        current = next;
    }
    assert_eq!((thread.value(current), thread.local_count()), (Some(9_999), 2));
}

#[test]
fn a_mark_released_twice_never_gives_one_cell_to_two_handles() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let [outermost, inner] = [0, 0].map(|value| thread.node(value));
    thread.delete_local(outermost);
    let outer_mark = thread.mark();
    thread.delete_local(inner);
    for mark in [thread.mark(); 3].into_iter().chain([outer_mark; 3]) {
        let nodes = [1, 2, 3, 4].map(|value| thread.node(value));
        thread.collect_minor();
        assert_eq!(nodes.map(|node| thread.value(node)), [1, 2, 3, 4].map(Some));
        thread.release(mark);
        let released = [thread.node(5), thread.node(6), thread.node(7)];
        released.into_iter().for_each(|node| thread.delete_local(node));
        thread.release(mark);
    }
}

#[test]
fn a_global_keeps_its_object_until_it_is_changed() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let global = thread.new_global(Null);
    let node = thread.node(1);
    let weak = thread.new_weak(node);
    thread.set_global(global, node);
    thread.delete_local(node);
    thread.collect_minor();
    thread.collect_full();
    assert!(thread.same_object(global, weak) && !weak.is_cleared());
    thread.set_global(global, Null);
    thread.collect_full();
    assert!(weak.is_cleared());
}

#[test]
#[should_panic = "only of a running mutator"]
fn a_detached_thread_cannot_reach_objects() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let node = thread.node(1);
    let global = thread.new_global(node);
    thread.detach();
    thread.load(global);
}
