//! What start-up and `phin check` wait for: opening, looking up and inflating.
#![allow(missing_docs)]

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use phin_classpath::{Jdk, Jimage, Source};

fn newest_jdk() -> Jdk {
    Jdk::installed().pop().filter(|jdk| jdk.feature() >= 9).expect("a JDK 9 or later is installed")
}

fn image(c: &mut Criterion) {
    let jdk = newest_jdk();
    let path = jdk.jimage_path().unwrap();
    let image = Jimage::open(&path).unwrap();
    c.bench_function("jdk/open", |b| b.iter(|| Jdk::open(jdk.root()).unwrap()));
    c.bench_function("jimage/open", |b| b.iter(|| Jimage::open(&path).unwrap()));
    c.bench_function("jimage/find in module", |b| {
        b.iter(|| image.find_class_in("java.base", black_box("java/util/HashMap")).unwrap().read().unwrap());
    });
    c.bench_function("jimage/find by package", |b| {
        b.iter(|| image.find_class(black_box("java/util/HashMap")).unwrap().read().unwrap());
    });
}

fn jar(c: &mut Criterion) {
    let path = newest_jdk().home().join("lib/jrt-fs.jar");
    let jar = Source::open(&path, 17).unwrap();
    let names = jar.class_names().unwrap();
    let read_all = || names.iter().map(|name| jar.read_class(name).unwrap().unwrap().len() as u64).sum::<u64>();
    let mut group = c.benchmark_group("jar");
    group.bench_function("open", |b| b.iter(|| Source::open(&path, 17).unwrap()));
    group.throughput(Throughput::Bytes(read_all())).bench_function("read every class", |b| b.iter(read_all));
}

criterion_group!(benches, image, jar);
criterion_main!(benches);
