//! What booting costs, and each phase of the lifecycle alone on javac's classes.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

mod host;

use std::collections::BTreeSet;
use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use host::{APPLICATION, ImageHost};
use phin_classfile::{Instruction, Mutf8, Release};
use phin_classpath::{Jdk, Jimage};
use phin_linker::{Attachments, Class, FieldUse, LoaderKind, LoaderSpec, ModuleSpec, Reason};
use phin_loader::{Config, scoped};

/// As many as a small program needs.
const BOOT_CLASSES: usize = 450;
const PHASES: [&str; 5] = ["load through four loaders", "link", "resolve", "initialize", "unload"];

static JDK: LazyLock<Jdk> =
    LazyLock::new(|| Jdk::installed().into_iter().max_by_key(Jdk::feature).expect("the benchmark needs a JDK"));
static IMAGE: LazyLock<Jimage> =
    LazyLock::new(|| Jimage::open(JDK.jimage_path().expect("of release 9 or later")).unwrap());

fn config() -> Config {
    Config::new(Release(JDK.feature() as u16))
}

fn boot(c: &mut Criterion) {
    // The JDK's own list for class data sharing is in the order in which a program loads them.
    let list = std::fs::read_to_string(JDK.home().join("lib/classlist")).unwrap();
    let names = list.lines().filter_map(|line| line.split(' ').next());
    let names: Vec<_> =
        names.filter(|name| IMAGE.find_class_in("java.base", name).is_some()).take(BOOT_CLASSES).collect();
    for (title, with_tables) in [("load and link 450 boot classes", false), ("and build every vtable", true)] {
        let run = || {
            scoped(config(), |registry| {
                let host = &mut ImageHost { image: &IMAGE, registry };
                for name in &names {
                    let class = registry.load_boot(host, name).unwrap();
                    registry.link(host, class).unwrap();
                    black_box(with_tables.then(|| class.vtable()));
                }
            });
        };
        c.bench_function(title, |b| b.iter(run));
    }
}

fn classes_of(module: &str) -> Vec<String> {
    let classes = IMAGE.classes().filter(|class| class.module() == module);
    classes.filter_map(|class| class.class_name()).filter(|name| name != "module-info").collect()
}

fn lifecycle(c: &mut Criterion) {
    let (names, in_base) = (classes_of(APPLICATION), classes_of("java.base"));
    let packages: BTreeSet<_> = in_base.iter().filter_map(|name| Some(name.rsplit_once('/')?.0)).collect();
    let packages: Vec<_> = packages.into_iter().map(Mutf8::from_ascii).collect();
    let mut group = c.benchmark_group("javac");
    group.sample_size(10).throughput(Throughput::Elements(names.len() as u64));
    for (position, title) in PHASES.into_iter().enumerate() {
        // A phase needs those before it, so each turn runs them all and counts one.
        group.bench_function(title, |b| {
            b.iter_custom(|turns| (0..turns).map(|_| time_phases(&packages, &names)[position]).sum())
        });
    }
}

fn time_phases(packages: &[Mutf8<'_>], names: &[String]) -> [Duration; PHASES.len()] {
    scoped(config(), |registry| {
        let host = &mut ImageHost { image: &IMAGE, registry };
        let base = ModuleSpec { name: "java.base".into(), open: true, ..ModuleSpec::default() };
        registry.boot().define_module(base, packages).unwrap();
        let lowest = (0..4).fold(registry.boot(), |parent, depth| {
            let (kind, name) = (LoaderKind::User, format!("level {depth}"));
            registry.new_loader(LoaderSpec { kind, name, parent: Some(parent), parallel_capable: true })
        });
        let mut last = Instant::now();
        let mut lap = || std::mem::replace(&mut last, Instant::now()).elapsed();
        let load = |name: &String| registry.load(host, lowest, Mutf8::from_ascii(name), Reason::Explicit.into());
        let classes: Vec<_> = names.iter().map(load).map(Result::unwrap).collect();
        let loaded = lap();
        classes.iter().for_each(|&class| registry.link(host, class).unwrap());
        let linked = lap();
        classes.iter().for_each(|&class| resolve(host, class));
        let resolved = lap();
        classes.iter().for_each(|&class| _ = registry.initialize(host, class, Reason::New.into()).unwrap());
        let initialized = lap();
        // SAFETY: No class or loader is used again.
        unsafe { registry.unload(|arena| !arena.is_permanent(), |_| ()) };
        [loaded, linked, resolved, initialized, lap()]
    })
}

/// Resolves the fields that the class's code reads, the methods that it calls and the classes that it instantiates.
fn resolve<A: Attachments>(host: &mut ImageHost<'_, A>, class: Class<A>) {
    let registry = host.registry;
    for (method, code) in class.methods().filter_map(|method| Some((method, method.code()?))) {
        for decoded in code.instructions() {
            match decoded.unwrap().instruction {
                Instruction::Invoke(kind, index) => _ = registry.resolve_method(host, class, index, kind).unwrap(),
                Instruction::GetField(index) => {
                    _ = registry.resolve_field(host, method, index, FieldUse::GetField).unwrap()
                }
                Instruction::New(index) => _ = registry.resolve_class(host, class, index).unwrap(),
                _ => {}
            }
        }
    }
}

criterion_group!(benches, boot, lifecycle);
criterion_main!(benches);
