//! Parsing, format checking and verifying all of `java.base`, from the newest installed JDK.
#![allow(missing_docs, reason = "criterion's macros make public items")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/verifier/library.rs"]
mod library;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use library::{Image, Library};
use phin_classfile::ClassFile;
use phin_verifier::Verifier;

fn verify(criterion: &mut Criterion) {
    let image = Image::all().next_back().unwrap();
    let library = Library::of(&image);
    let base: Vec<_> =
        image.classes.iter().filter(|(module, _)| module == "java.base").map(|(_, bytes)| bytes).collect();
    let mut group = criterion.benchmark_group("java.base");
    group.sample_size(10).throughput(Throughput::Bytes(base.iter().map(|bytes| bytes.len() as u64).sum()));
    let mut verifier = Verifier::new(image.release());
    group.bench_function("parse and verify", |bencher| {
        bencher.iter(|| {
            for bytes in &base {
                let class = ClassFile::parse(bytes).unwrap();
                verifier.verify(&class, &mut library.around(&class)).unwrap();
            }
        });
    });
}

criterion_group!(benches, verify);
criterion_main!(benches);
