//! Small kernels as baseline code and as optimized code.
#![expect(missing_docs, reason = "criterion's macros make public functions")]

#[path = "../tests/interpreter/mock.rs"]
mod mock;

use criterion::{Criterion, criterion_group, criterion_main};
use phin_classpath::Jdk;
use phin_interpreter::Machine;
use phin_testkit::Fixture;

fn interpret(criterion: &mut Criterion) {
    let classes = Fixture::load("interpreter/Kernels").unwrap().classes(&Jdk::installed().pop().unwrap()).unwrap();
    let kernels =
        [("arithmetic", 100_000), ("sieve", 100_000), ("fibonacci", 22), ("dispatch", 100_000), ("allocate", 100_000)];
    for (tier, threshold) in [("baseline", u32::MAX), ("optimized", Machine::DEFAULT_HOT_THRESHOLD)] {
        let mut vm = mock::Vm::new(&classes, threshold, 0);
        for (name, size) in kernels {
            let method = vm.method("Kernels", name);
            criterion.bench_function(&format!("interpret/{name}/{tier}"), |bencher| {
                bencher.iter(|| vm.call(method, size).unwrap())
            });
        }
    }
}

criterion_group!(benches, interpret);
criterion_main!(benches);
