use phin_heap::*;

use crate::mock::*;

#[test]
fn a_reference_is_its_address_shifted_and_the_header_names_the_shape() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let array = thread.new_array(vm.bytes, 5).unwrap();
    thread.obj(array).write_elements(0, b"hello");
    // SAFETY: the array is current and 24 bytes long.
    let words = unsafe { *(((array.raw().0 as usize) << REFERENCE_SHIFT) as *const [u32; 5]) };
    assert_eq!(words, [0, 0, vm.bytes.id(), 5, u32::from_le_bytes(*b"hell")]);
    assert_eq!(thread.obj(array).size(), 24);
}

#[test]
fn the_inline_paths_allocate_until_the_buffer_is_spent() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    // SAFETY: the shapes are this heap's, and nothing is kept across a safepoint.
    unsafe {
        assert_eq!(thread.try_new_instance(vm.node), None);
        thread.node(0);
        assert_eq!(thread.try_new_array(vm.objects, -1_i32 as u32), None);
        let array = thread.try_new_array(vm.objects, 3).unwrap();
        let node = thread.try_new_instance(vm.node).unwrap();
        node.set(VALUE as usize, 9);
        array.set_element_ref(2, node, &thread);
        thread.frames.slots.push(array.0);
        thread.collect_minor();
        let array = Ref(thread.frames.slots[0]);
        assert_eq!((array.length(), array.shape()), (3, vm.objects));
        assert_eq!(array.element_ref(2).get::<i32>(VALUE as usize), 9);
    }
}

#[test]
fn reused_memory_is_zeroed() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    for length in [10, 40_000, 2_000_000].into_iter().cycle().take(30) {
        thread.scope(|mutator| {
            let array = mutator.new_array(vm.bytes, length).unwrap();
            assert!(mutator.obj(array).to_vec::<u8>().iter().all(|&byte| byte == 0));
            fill_bytes(mutator.obj(array), 0xff);
        });
    }
    assert!(vm.heap.statistics().minor.count > 0);
}

#[test]
fn an_identity_hash_survives_moves_and_is_not_cloned() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let node = thread.node(7);
    let (hash, address) = (thread.obj(node).identity_hash(), node.raw());
    (0..10).for_each(|_| thread.collect_minor());
    thread.collect_full();
    assert_ne!(node.raw(), address);
    assert!(hash > 0 && thread.obj(node).identity_hash() == hash);

    thread.monitor_enter(node);
    let copy = thread.clone_object(node).unwrap();
    assert_eq!((thread.value(copy), thread.obj(copy).lock_owner()), (Some(7), None));
    assert_ne!(thread.obj(copy).identity_hash(), hash);
}

#[test]
fn overlapping_copies_match_copy_within_at_every_width() {
    fn check<T: Primitive + From<u8> + PartialEq + std::fmt::Debug>(width: Width) {
        let vm = Vm::verified(8);
        let mut thread = vm.thread();
        let array = thread.new_array(vm.shape(ShapeSpec::PrimitiveArray(width)), 60).unwrap();
        for (from, to, count) in (0..12).flat_map(|f| (0..12).flat_map(move |t| [0, 1, 7, 33, 48].map(|n| (f, t, n)))) {
            let mut expected: Vec<T> = (0..60).map(T::from).collect();
            thread.obj(array).write_elements(0, &expected);
            expected.copy_within(from as usize..(from + count) as usize, to as usize);
            thread.obj(array).copy_to(from, thread.obj(array), to, count);
            assert_eq!(thread.obj(array).to_vec::<T>(), expected);
        }
    }
    check::<u8>(Width::One);
    check::<u16>(Width::Two);
    check::<f32>(Width::Four);
    check::<i64>(Width::Eight);
}

#[test]
fn cloning_a_large_array_remembers_its_young_elements() {
    let vm = Vm::verified(16);
    let mut thread = vm.thread();
    let (array, node) = (thread.new_array(vm.objects, 400_000).unwrap(), thread.node(3));
    thread.obj(array).set_element_ref(399_999, node);
    let copy = thread.clone_object(array).unwrap();
    thread.collect_minor();
    assert_eq!(thread.obj(copy).element_ref(399_999), Some(thread.obj(node)));
}

#[test]
fn compare_exchange_returns_what_it_found() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let (holder, other) = (thread.node(1), thread.node(2));
    let holder = thread.obj(holder);
    assert_eq!([holder.compare_exchange(VALUE, 5, 6), holder.compare_exchange(VALUE, 1, 8)], [1, 1]);
    assert_eq!(holder.get_volatile::<i32>(VALUE), 8);
    assert_eq!(holder.compare_exchange_ref(LEFT, Null, other), None);
    assert_eq!(thread.value(holder.compare_exchange_ref(LEFT, Null, holder)), Some(2));
    assert_eq!(thread.value(holder.get_ref_volatile(LEFT)), Some(2));
}

#[test]
fn checked_access_refuses_what_the_shape_does_not_allow() {
    let vm = Vm::verified(8);
    let mut thread = vm.thread();
    let (node, bytes, objects) = (thread.node(0), thread.new_array(vm.bytes, 4), thread.new_array(vm.objects, 1));
    let [node, bytes, objects] = [node, bytes.unwrap(), objects.unwrap()].map(|local| thread.obj(local));
    let misuses: [&dyn Fn(); 11] = [
        &|| node.set(LEFT, 1),
        &|| node.set(SHAPE_OFFSET, 1),
        &|| node.set(24, 1),
        &|| node.set_ref(VALUE, node),
        &|| _ = node.length(),
        &|| bytes.set_element(4, 0_u8),
        &|| _ = bytes.to_vec::<u16>(),
        &|| _ = bytes.read_elements::<u8>(1..bytes.length() as usize + 1),
        &|| bytes.write_elements(bytes.length() as usize, &[0_u8]),
        &|| objects.set_element_ref(1, node),
        &|| bytes.copy_to(0, objects, 0, 1),
    ];
    for (index, misuse) in misuses.into_iter().enumerate() {
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(misuse)).is_err(), "misuse {index}");
    }
}

#[test]
fn each_shape_has_a_zeroed_payload_of_its_own() {
    let vm = Vm::verified(8);
    // SAFETY: the shapes are live, and only this thread uses them.
    unsafe {
        *vm.node.payload() = [u64::MAX; PAYLOAD_BYTES / 8];
        assert_eq!(*vm.bytes.payload::<[u8; PAYLOAD_BYTES]>(), [0; PAYLOAD_BYTES]);
    }
    assert_eq!((vm.node.kind(), vm.bytes.kind()), (Kind::Instance, Kind::PrimitiveArray(Width::One)));
}
