//! Small kernels in the interpreter.
#![expect(missing_docs, reason = "criterion's macros make public functions")]

#[path = "../tests/interpreter/mock.rs"]
mod mock;

use criterion::{Criterion, criterion_group, criterion_main};
use phin_classpath::Jdk;
use phin_testkit::Fixture;

fn interpret(criterion: &mut Criterion) {
    let classes = Fixture::load("interpreter/Kernels").unwrap().classes(&Jdk::installed().pop().unwrap()).unwrap();
    let kernels =
        [("arithmetic", 100_000), ("sieve", 100_000), ("fibonacci", 22), ("dispatch", 100_000), ("allocate", 100_000)];
    let mut vm = mock::Vm::new(&classes, 0, None);
    for (name, size) in kernels {
        let method = vm.method("Kernels", name);
        criterion
            .bench_function(&format!("interpret/{name}"), |bencher| bencher.iter(|| vm.call(method, size).unwrap()));
    }
}

criterion_group!(benches, interpret);
criterion_main!(benches);
