//! Deriving a class, building its tables, looking a method up and testing subtypes.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

#[path = "../tests/linker/spec.rs"]
mod spec;
#[path = "../tests/linker/world.rs"]
mod world;

use std::hint::black_box;

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use phin_classfile::ClassFile;
use phin_linker::Content;
use spec::{Spec, class};
use world::{World, signature};

fn with_methods(header: &str, count: usize) -> Spec {
    (0..count).fold(class(header), |spec, n| spec.method(&format!("public method{n}(Ljava/lang/String;)V")))
}

fn linker(c: &mut Criterion) {
    let mut world =
        World::new([with_methods("interface I", 10), with_methods("A", 60), class("B extends A implements I")]);
    let bytes = with_methods("C extends B", 30).field("x:I").bytes();
    let file = ClassFile::parse(&bytes).unwrap();
    let mut derive = || world.derive(Content::Outline(&file)).unwrap();
    c.bench_function("derive a class of 30 methods", |b| b.iter(&mut derive));
    c.bench_function("build its vtable", |b| {
        b.iter_batched(&mut derive, |class| class.vtable().len(), BatchSize::SmallInput)
    });

    let (leaf, a, i) = (derive(), world.get("A"), world.get("I"));
    let inherited = "method59(Ljava/lang/String;)V";
    c.bench_function("look up an inherited method", |b| b.iter(|| leaf.lookup_method(signature(black_box(inherited)))));
    c.bench_function("subtype of a class", |b| b.iter(|| black_box(leaf).is_subtype_of(black_box(a))));
    c.bench_function("subtype of an interface", |b| b.iter(|| black_box(leaf).is_subtype_of(black_box(i))));
    let declared = i.method_at(3).unwrap();
    c.bench_function("select for an interface", |b| b.iter(|| black_box(leaf).implementation(black_box(declared))));
}

criterion_group! {
    name = benches;
    // Classes are not freed here, so the runs are short.
    config = Criterion::default().warm_up_time(std::time::Duration::from_millis(100)).measurement_time(std::time::Duration::from_millis(300));
    targets = linker
}
criterion_main!(benches);
