use phin_heap::*;

use crate::mock::*;

#[test]
fn the_verifier_finds_a_store_without_its_barrier() {
    let vm = Vm::plain(8);
    let mut thread = vm.thread();
    let old = thread.node(0);
    thread.collect_full();
    let young = thread.node(1);
    // SAFETY: the offset is a field's; the heap is mended before it is collected.
    unsafe { old.raw().set(LEFT as usize, young.raw().0) };
    let fault = thread.verify_heap().unwrap_err();
    assert_eq!((fault.problem, fault.address), (Problem::NotRemembered, young.raw().address()));
    thread.obj(old).set_ref(LEFT, young);
    assert_eq!(thread.verify_heap(), Ok(()));
}

#[test]
fn stress_mode_exposes_a_raw_reference_kept_across_an_allocation() {
    let vm = Vm::stressed(1);
    let mut thread = vm.thread();
    let stale = thread.node(1).raw();
    // SAFETY: the shape is this heap's.
    assert_eq!(unsafe { thread.try_new_instance(vm.node) }, None);
    thread.node(2);
    // SAFETY: the address is still mapped.
    assert_eq!(unsafe { stale.get::<u32>(VALUE as usize) }, 0xfdfd_fdfd);
    thread.frames.slots.push(stale.0);
    assert_eq!(thread.verify_heap().unwrap_err().problem, Problem::NotAnObject);
}

#[test]
fn stress_mode_collects_at_its_interval_and_mostly_the_young() {
    let vm = Vm::stressed(3);
    let mut thread = vm.thread();
    for value in 0..100 {
        thread.node(value);
        thread.poll();
        thread.blocking(|| ());
    }
    let statistics = vm.heap.statistics();
    assert_eq!((statistics.minor.count, statistics.full.count), (97, 3));
}

#[test]
fn the_graph_shows_roots_slots_and_owners() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let owner = vm.heap.new_owner(1);
    let instance = thread.new_instance(vm.heap.new_shape(owner, NODE).unwrap()).unwrap();
    let (keeper, weak) = (thread.node(0), thread.new_instance(vm.reference_shape(Strength::Weak)).unwrap());
    thread.obj(instance).set_ref(RIGHT, weak);
    thread.obj(weak).set_ref(REFERENCE.referent, keeper);
    thread.set_keeper(owner, keeper);
    thread.set_cell(owner.new_cell(), weak);
    thread.new_global(instance);
    thread.frames.owners.push(owner);

    thread.stop_the_world(|world| {
        let (graph, client) = (world.graph(), world.mutator().client());
        let [instance, keeper, weak] = [instance, keeper, weak].map(|local| Node::Object(world.mutator().obj(local)));
        let (owner, permanent) = (Node::Owner(owner), Node::Owner(vm.heap.permanent_owner()));
        let (local, frame) = (Root::Local(client), Root::Frame(client));
        let held = [(frame, owner), (local, instance), (local, keeper), (local, weak), (Root::Global, instance)];
        assert_eq!(graph.roots(), [&held[..], &[(Root::Pinned, permanent), (Root::Pinned, owner)]].concat());
        assert_eq!(graph.edges(instance), [(Edge::Slot(RIGHT), weak), (Edge::Shape, owner)]);
        assert_eq!(graph.edges(weak), [(Edge::Referent(Strength::Weak), keeper), (Edge::Shape, permanent)]);
        assert_eq!(graph.edges(keeper), [(Edge::Shape, permanent), (Edge::Keeper, owner)]);
        assert_eq!(graph.edges(owner), [(Edge::Keeper, keeper), (Edge::Cell, weak)]);
    });
}
