use phin_heap::*;

use crate::mock::*;

/// An unpinned owner with a shape, and a cell that holds a node of that shape, as a mirror would be.
fn loader(vm: &Vm, thread: &mut Thread, client: usize) -> (Owner, Shape, OwnerCell) {
    let owner = vm.heap.new_owner(client);
    let (shape, cell) = (vm.heap.new_shape(owner, NODE).unwrap(), owner.new_cell());
    thread.scope(|mutator| {
        let mirror = mutator.new_instance(shape).unwrap();
        mutator.obj(mirror).set(VALUE, client as i32);
        mutator.set_cell(cell, mirror);
    });
    // SAFETY: the owner is not used once it may have died.
    unsafe { owner.unpin() };
    (owner, shape, cell)
}

#[test]
fn an_owner_lives_exactly_while_something_holds_it() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let loaders = [0, 1, 2, 3, 4].map(|client| loader(&vm, &mut thread, client));
    let (instance, keeper) = (thread.new_instance(loaders[1].1).unwrap(), thread.node(-1));
    thread.set_keeper(loaders[2].0, keeper);
    thread.frames.owners.push(loaders[3].0);
    loaders[4].0.pin();

    thread.collect_minor();
    assert_eq!(vm.take_died(), []);
    thread.collect_full();
    assert_eq!(vm.take_died(), [0]);
    assert_eq!(loaders[1..].iter().filter_map(|loader| thread.value(loader.2)).collect::<Vec<_>>(), [1, 2, 3, 4]);

    thread.delete_local(instance);
    thread.delete_local(keeper);
    thread.frames.owners.clear();
    // SAFETY: the owner is not used once it may have died.
    unsafe { loaders[4].0.unpin() };
    thread.collect_full();
    assert_eq!(vm.take_died(), [1, 2, 3, 4]);
    assert_eq!((vm.heap.statistics().used, vm.heap.statistics().charged), (0, 0));
}

#[test]
fn a_live_owner_keeps_its_keeper_and_a_long_chain_of_others() {
    let vm = Vm::verified(16);
    let mut thread = vm.thread();
    let mut head = thread.node(-1);
    for client in 0..10_000 {
        let (owner, keeper) = (vm.heap.new_owner(client), thread.node(0));
        thread.set_keeper(owner, keeper);
        thread.set_cell(owner.new_cell(), head);
        // SAFETY: the owner is not used once it may have died.
        unsafe { owner.unpin() };
        thread.delete_local(std::mem::replace(&mut head, keeper));
        thread.frames.owners = vec![owner];
    }
    let keeper = thread.new_weak(head);
    thread.delete_local(head);
    thread.collect_full();
    assert!(vm.take_died().is_empty() && !keeper.is_cleared());
    thread.frames.owners.clear();
    thread.collect_full();
    assert!(vm.take_died().len() == 10_000 && keeper.is_cleared());
}

#[test]
fn an_owner_survives_the_allocation_of_its_first_object() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let owner = vm.heap.new_owner(1);
    let shape = vm.heap.new_shape(owner, NODE).unwrap();
    vm.heap.charge(owner, 100 * MIB);
    // SAFETY: the owner is not used once it may have died.
    unsafe { owner.unpin() };
    thread.new_instance(shape).unwrap();
    assert_eq!((vm.heap.statistics().full.count, vm.take_died()), (1, vec![]));
}

#[test]
fn racing_resolutions_agree_on_the_first_value() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let (cell, first, second) = (vm.heap.permanent_owner().new_cell(), thread.node(1), thread.node(2));
    assert_eq!([first, second].map(|node| thread.value(thread.initialize_cell(cell, node))), [Some(1); 2]);
    thread.collect_minor();
    // SAFETY: the owner is permanent.
    assert_eq!(unsafe { *cell.as_ptr() }, first.raw().0);
}

#[test]
fn a_hundred_thousand_throw_away_owners_run_in_flat_memory() {
    let vm = Vm::plain(512);
    let mut thread = vm.thread();
    let (mut most_alive, mut shape_ids) = (0, std::collections::HashSet::new());
    for client in 0..100_000 {
        let (owner, shape, _) = loader(&vm, &mut thread, client);
        vm.heap.charge(owner, 4096);
        shape_ids.insert(shape.id());
        most_alive = most_alive.max(vm.heap.statistics().owners);
    }
    thread.collect_full();
    assert_eq!(vm.take_died(), (0..100_000).collect::<Vec<_>>());
    assert!(most_alive < 5_000 && shape_ids.len() < 5_000, "{most_alive} owners, {} shapes", shape_ids.len());
    assert!(vm.heap.statistics().full.count < 100);
}
