//! Parsing, format checking and verifying all of `java.base`, from the newest installed JDK.
#![allow(missing_docs, reason = "criterion's macros make public items")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/verifier/library.rs"]
mod library;
#[path = "../../phin-classfile/benches/walk.rs"]
mod walk;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use library::{Image, Library};
use phin_classfile::{ClassFile, FormatOptions};
use phin_verifier::Verifier;

fn java_base(criterion: &mut Criterion) {
    let image = Image::all().next_back().unwrap();
    let library = Library::of(&image);
    let base = image.java_base();
    let mut group = criterion.benchmark_group("java.base");
    group.sample_size(10).throughput(Throughput::Bytes(base.iter().map(|bytes| bytes.len() as u64).sum()));
    let options = FormatOptions { release: image.release(), preview: true, name: None };
    group.bench_function("parse", |bencher| {
        bencher.iter(|| base.iter().for_each(|bytes| walk::walk(&ClassFile::parse(bytes).unwrap()).unwrap()));
    });
    group.bench_function("format check", |bencher| {
        bencher.iter(|| base.iter().for_each(|bytes| drop(ClassFile::parse_checked(bytes, &options).unwrap())));
    });
    let mut verifier = Verifier::new(image.release());
    group.bench_function("verify", |bencher| {
        bencher.iter(|| {
            for bytes in &base {
                let class = ClassFile::parse(bytes).unwrap();
                verifier.verify(&class, &mut library.around(&class)).unwrap();
            }
        });
    });
}

criterion_group!(benches, java_base);
criterion_main!(benches);
