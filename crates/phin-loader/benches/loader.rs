//! What booting costs: loading and linking as many of a real JDK's classes as a small program needs.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::convert::Infallible;
use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use phin_classfile::{Mutf8, Release};
use phin_classpath::{Jdk, Jimage};
use phin_linker::{Attachments, Cause, Class, ExceptionKind, LinkageError, Loader, Module, Result, ThreadId};
use phin_loader::{ClassBytes, Config, Host, scoped};

const CLASSES: usize = 450;

struct Image(&'static Jimage);

impl<A: Attachments> Host<A> for Image {
    type Exception = Infallible;
    type Payload = ();

    fn thread(&self) -> ThreadId {
        ThreadId(1)
    }

    fn boot_class(&mut self, name: Mutf8<'_>, _: Module<A>) -> Result<Option<ClassBytes>, Infallible> {
        Ok(self
            .0
            .find_class_in("java.base", name)
            .map(|class| ClassBytes { bytes: class.read().unwrap(), source: None }))
    }

    fn load_class(&mut self, _: Loader<A>, _: Mutf8<'_>, _: Cause) -> Result<Option<Class<A>>, Infallible> {
        Ok(None)
    }

    fn classify(&mut self, never: &Infallible) -> ExceptionKind {
        match *never {}
    }

    fn record(&mut self, never: &Infallible) -> LinkageError {
        match *never {}
    }
}

fn boot(c: &mut Criterion) {
    let jdk = Jdk::installed().into_iter().max_by_key(Jdk::feature).expect("the benchmark needs a JDK");
    let image: &Jimage = Box::leak(Box::new(Jimage::open(jdk.jimage_path().expect("of release 9 or later")).unwrap()));
    // The JDK's own list for class data sharing is in the order in which a program loads them.
    let list = std::fs::read_to_string(jdk.home().join("lib/classlist")).unwrap();
    let names: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    let names: Vec<_> =
        names.into_iter().filter(|name| image.find_class_in("java.base", name).is_some()).take(CLASSES).collect();
    for (title, with_tables) in [("load and link 450 boot classes", false), ("and build every vtable", true)] {
        let run = || {
            scoped(Config::new(Release(jdk.feature() as u16)), |registry| {
                for name in &names {
                    let class = registry.load_boot(&mut Image(image), name).unwrap();
                    registry.link(&mut Image(image), class).unwrap();
                    black_box(with_tables.then(|| class.vtable()));
                }
            });
        };
        c.bench_function(title, |b| b.iter(run));
    }
}

criterion_group!(benches, boot);
criterion_main!(benches);
