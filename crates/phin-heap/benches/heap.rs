//! The `collect` group times only the collections of each workload. `Workloads.java` has the same ones for HotSpot.

#[path = "../tests/heap/mock.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod mock;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use mock::*;
use phin_heap::*;

struct Random(u32);

impl Random {
    fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (self.0 >> 4) % bound
    }
}

fn tree(thread: &mut Thread, depth: u32) -> Local {
    let node = thread.node(0);
    if depth > 0 {
        let mark = thread.mark();
        for field in [LEFT, RIGHT] {
            let child = tree(thread, depth - 1);
            thread.obj(node).set_ref(field, child);
        }
        thread.release(mark);
    }
    node
}

/// Trees of many sizes die young beside one that lives on.
fn trees(_: &Vm, thread: &mut Thread) {
    tree(thread, 19);
    for depth in [6, 10, 14, 18] {
        for _ in 0..1 << (23 - depth) {
            let root = tree(thread, depth);
            thread.delete_local(root);
        }
    }
}

/// An old table's entries are replaced at random, so every card is dirty.
fn table(vm: &Vm, thread: &mut Thread) {
    let (table, mut random) = (thread.new_array(vm.objects, 1_000_000).unwrap(), Random(1));
    for _ in 0..10_000_000 {
        let entry = tree(thread, 1);
        thread.obj(table).set_element_ref(random.below(1_000_000), entry);
        thread.delete_local(entry);
    }
}

/// 2.4 GB pass through a small heap with 20 MB live.
fn tight(vm: &Vm, thread: &mut Thread) {
    let live = thread.new_array(vm.objects, 160_000).unwrap();
    for turn in 0..20_000_000 {
        let array = thread.new_array(vm.bytes, 104).unwrap();
        if turn < 160_000 || turn % 21 == 0 {
            thread.obj(live).set_element_ref(turn % 160_000, array);
        }
        thread.delete_local(array);
    }
}

/// Everything survives, in a graph with no locality.
fn growth(vm: &Vm, thread: &mut Thread) {
    let (nodes, mut random) = (thread.new_array(vm.objects, 10_000_000).unwrap(), Random(1));
    for index in 0..10_000_000 {
        let node = thread.node(0);
        thread.obj(node).set_ref(LEFT, thread.obj(nodes).element_ref(random.below(index + 1)));
        thread.obj(nodes).set_element_ref(index, node);
        thread.delete_local(node);
    }
}

/// Full collections of two million nodes, each of which moves most of them.
fn compaction(vm: &Vm, thread: &mut Thread) {
    let forest = thread.new_array(vm.objects, 16).unwrap();
    for turn in 0..24 {
        let root = tree(thread, 16);
        thread.obj(forest).set_element_ref(turn % 16, root);
        thread.delete_local(root);
        if turn >= 16 {
            thread.collect_full();
        }
    }
}

/// Ten thousand owners come and go.
fn unloading(vm: &Vm, thread: &mut Thread) {
    for client in 0..10_000 {
        let owner = vm.heap.new_owner(client);
        let mirror = thread.new_instance(vm.heap.new_shape(owner, NODE).unwrap()).unwrap();
        thread.set_keeper(owner, mirror);
        thread.delete_local(mirror);
        vm.heap.charge(owner, 4096);
        // SAFETY: the owner is not used once it may have died.
        unsafe { owner.unpin() };
    }
    thread.collect_full();
}

fn collect(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("collect");
    group.sampling_mode(SamplingMode::Flat).sample_size(10).warm_up_time(Duration::from_millis(1));
    let mut bench = |name, mebibytes, workload: fn(&Vm, &mut Thread)| {
        let collection_time = |_| {
            let vm = Vm::plain(mebibytes);
            workload(&vm, &mut vm.thread());
            let statistics = vm.heap.statistics();
            statistics.minor.time + statistics.full.time
        };
        group.bench_function(name, |bencher| bencher.iter_custom(|runs| (0..runs).map(collection_time).sum()));
    };
    bench("trees", 512, trees);
    bench("table", 512, table);
    bench("tight", 64, tight);
    bench("growth", 1024, growth);
    bench("compaction", 512, compaction);
    bench("unloading", 512, unloading);
}

fn mutate(criterion: &mut Criterion) {
    struct NoFrames;
    impl Host for NoFrames {}
    criterion.bench_function("reserve", |bencher| {
        // SAFETY: nothing is done with the heap.
        bencher.iter(|| unsafe { Heap::new(Config::default(), NoFrames) }.unwrap())
    });
    let vm = Vm::plain(256);
    let mut thread = vm.thread();
    let node = thread.node(0);
    criterion.bench_function("allocate", |bencher| bencher.iter(|| thread.new_instance_raw(black_box(vm.node))));
    criterion.bench_function("lock_and_unlock", |bencher| {
        // SAFETY: the reference comes from a handle, and there is no safepoint.
        bencher.iter(|| unsafe { thread.try_lock_thin(node.raw()) && thread.try_unlock_thin(node.raw()) })
    });
    criterion.bench_function("native_transition", |bencher| bencher.iter(|| thread.blocking(|| ())));
    criterion.bench_function("empty_minor_collection", |bencher| bencher.iter(|| thread.collect_minor()));
}

fn main() {
    let brief = Criterion::default().warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    let mut criterion = brief.configure_from_args();
    collect(&mut criterion);
    mutate(&mut criterion);
    criterion.final_summary();
}
