//! The largest heap needs all the low addresses, and so a process of its own.

#[path = "heap/mock.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod mock;

use mock::*;
use phin_heap::*;

#[test]
fn an_oversized_heap_is_clamped_and_uses_all_32_bits_of_a_reference() {
    let vm = Vm::with(Config { max_bytes: Some(usize::MAX), verify: true, ..Config::default() });
    assert_eq!(vm.heap.max_bytes(), MAX_HEAP_BYTES);
    let mut thread = vm.thread();
    let (head, tail) = (thread.node(1), thread.node(2));
    thread.obj(head).set_ref(LEFT, tail);
    thread.collect_minor();
    assert!(head.raw().0 > i32::MAX as u32);
    thread.collect_full();
    assert_eq!(thread.value(thread.obj(head).get_ref(LEFT)), Some(2));

    struct NoFrames;
    impl Host for NoFrames {}
    // SAFETY: nothing is done with the heap.
    let error =
        unsafe { Heap::new(Config { max_bytes: Some(MAX_HEAP_BYTES), ..Config::default() }, NoFrames) }.err().unwrap();
    assert_eq!(error.to_string(), "could not reserve addresses for a heap of 28672 MiB: the low addresses are taken");
}
