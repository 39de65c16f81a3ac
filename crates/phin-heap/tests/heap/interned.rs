use phin_heap::*;

use crate::mock::*;

/// Few hashes, so that unequal objects share them.
fn intern(thread: &mut Thread, value: i32) -> Local {
    let node = thread.node(value);
    let hash = (value as u64 / 2).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let interned = thread.intern_object(hash, thread.obj(node), |other| other.get::<i32>(VALUE) == value).local();
    thread.delete_local(node);
    interned
}

#[test]
fn an_interned_object_is_found_wherever_it_moves_until_it_dies() {
    let vm = Vm::parallel(16);
    let mut thread = vm.thread();
    let kept: Vec<_> = (0..2_000).map(|value| intern(&mut thread, value)).collect();
    let weaks: Vec<_> = kept.iter().map(|&node| thread.new_weak(node)).collect();
    for round in 0..6 {
        kept[round * 100..][..100].iter().for_each(|&node| thread.delete_local(node));
        if round == 5 {
            thread.collect_full()
        } else {
            thread.collect_minor()
        }
        let mark = thread.mark();
        for (value, &node) in (0..).zip(&kept).skip(600) {
            let found = intern(&mut thread, value);
            assert!(thread.same_object(found, node));
        }
        thread.release(mark);
    }
    assert_eq!(weaks.iter().filter(|weak| weak.is_cleared()).count(), 600);
    assert!(thread.find_interned(0, |_| true).is_none());
}
