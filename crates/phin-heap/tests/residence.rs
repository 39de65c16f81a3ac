//! The memory behind the heap's addresses, as the kernel counts it. An idle heap needs an idle process, and so
//! these tests have one of their own.

#[path = "heap/mock.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod mock;

use std::time::{Duration, Instant};

use mock::*;
use phin_heap::*;

/// The resident bytes from the old space's first object to the end of the highest space.
fn resident(first: Ref, highest: Ref) -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let mut pages = vec![0_u8; (highest.address() - first.address()) / page];
    // SAFETY: the pages are in the heap's reservation, and the vector has an entry for each.
    assert_eq!(unsafe { libc::mincore(first.address() as *mut _, pages.len() * page, pages.as_mut_ptr()) }, 0);
    pages.iter().filter(|&&entry| entry & 1 == 1).count() * page
}

/// Where the old space starts, and where the nursery of a heap of 96 MiB ends.
fn bounds(thread: &mut Thread) -> (Ref, Ref) {
    let node = thread.node(0);
    let eden = node.raw();
    thread.collect_full();
    (node.raw(), Ref(eden.0 + ((40 * MIB) >> REFERENCE_SHIFT) as u32))
}

#[test]
fn all_spaces_together_stay_within_the_maximum() {
    let vm = Vm::plain(96);
    let mut thread = vm.thread();
    let (first, highest) = bounds(&mut thread);
    let table = thread.new_array(vm.objects, 3_000).unwrap();
    let mut peak = 0;
    // Small and large arrays take turns, so that each space in its turn wants what another has used.
    for (length, slots, turns) in
        [(20_000, 1_500, 20_000), (4 << 20, 18, 100), (25_000, 3_000, 20_000), (100, 1, 99_000)]
    {
        (0..3_000).for_each(|slot| thread.obj(table).set_element_ref(slot, Null));
        for turn in 0..turns {
            let array = thread.new_array(vm.bytes, length).unwrap();
            thread.obj(table).set_element_ref(turn * 7 % slots, array);
            thread.delete_local(array);
            if turn % (turns / 100) == 0 {
                peak = peak.max(resident(first, highest));
            }
        }
    }
    assert!((80 * MIB..=96 * MIB).contains(&peak), "{peak} bytes were resident");
}

#[test]
fn an_idle_heap_gives_its_memory_back() {
    let idle_period = Some(Duration::from_millis(50));
    let vm = Vm::with(Config { max_bytes: Some(96 * MIB), idle_period, ..Config::default() });
    let mut thread = vm.thread();
    let (first, highest) = bounds(&mut thread);
    thread.scope(|mutator| (0..600).for_each(|_| _ = mutator.new_array(vm.bytes, 100_000).unwrap()));
    assert!(resident(first, highest) > 50 * MIB);
    // The other test keeps the process busy until it ends.
    let deadline = Instant::now() + Duration::from_secs(20);
    while resident(first, highest) > MIB && Instant::now() < deadline {
        thread.blocking(|| std::thread::sleep(Duration::from_millis(100)));
    }
    assert!(resident(first, highest) <= MIB);
    assert_eq!(vm.take_pauses().last().map(|pause| pause.cause), Some(Cause::Idle));
}
