//! Checking a small program, which is mostly fixed cost, and the JDK's compiler under another package name.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion, criterion_group, criterion_main};
use phin_classpath::{Jdk, Jimage};
use phin_diagnose::{Options, check};
use phin_testkit::{Case, jar};

/// Moves `com/sun` to `org/sun`, since the JDK's copy of a class would hide one on the class path.
fn relocated(mut bytes: Vec<u8>) -> Vec<u8> {
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(b"com/sun/") {
            bytes[at..at + 3].copy_from_slice(b"org");
        }
    }
    bytes
}

fn checking(c: &mut Criterion) {
    let jdk = Jdk::installed().into_iter().max_by_key(Jdk::feature).expect("the benchmark needs a JDK");
    let case = Case::load("method-only-in-newer-version").unwrap();
    let small = Options { class_path: case.class_path().ok(), mains: vec![case.main], ..Options::default() };
    c.bench_function("check three classes", |b| b.iter(|| check(&jdk, &small, &|_, _| {}).unwrap()));

    let image = Jimage::open(jdk.jimage_path().expect("of release 9 or later")).unwrap();
    let classes =
        image.classes().filter(|class| class.module() == "jdk.compiler" && class.name().starts_with("com/sun/"));
    let entries =
        classes.map(|class| (class.name().replacen("com", "org", 1), relocated(class.read().unwrap().into_owned())));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, jar(entries).unwrap()).unwrap();
    let javac = Options {
        inputs: vec![file.path().into()],
        mains: vec!["org.sun.tools.javac.Main".into()],
        ..Options::default()
    };
    c.bench_function("check javac", |b| b.iter(|| check(&jdk, &javac, &|_, _| {}).unwrap()));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = checking
}
criterion_main!(benches);
