//! Times each contender on `java.base`, in turn, and prints its best round: work, name and MB/s, separated by tabs.

mod instrument;
#[allow(dead_code, reason = "the verifier's tests use the rest")]
#[path = "../../../crates/phin-verifier/tests/verifier/library.rs"]
mod library;
mod noak_walk;
#[path = "../../../crates/phin-classfile/benches/walk.rs"]
mod walk;

use std::hint::black_box;

use cpu_time::ThreadTime;
use library::{Image, Library};
use phin_classfile::{ClassFile, FormatOptions};
use phin_verifier::{ClassTree, FrameWriter, Verifier};

const ROUNDS: usize = 15;

type Contender<'a> = (&'static str, &'static str, &'a mut dyn FnMut(&[u8]) -> bool);

fn main() {
    let filter = std::env::args().nth(1).unwrap_or_default();
    let image = Image::all().next_back().unwrap();
    let (library, mut verifier) = (Library::of(&image), Verifier::new(image.release()));
    let options = FormatOptions { release: image.release(), preview: true, name: None };
    let classes = image.java_base();
    let mut frames = FrameWriter::new(ClassTree::new());
    classes.iter().for_each(|bytes| _ = frames.superclasses().add(&ClassFile::parse(bytes).unwrap()));
    let mut probes = 0;
    for bytes in &classes {
        let (probed, count) = instrument::instrument(bytes, &mut frames).unwrap();
        let class = ClassFile::parse(&probed).unwrap();
        verifier.verify(&class, &mut library.around(&class)).unwrap();
        probes += count;
    }
    println!("probes\t{probes}");
    let contenders: [Contender<'_>; 7] = [
        ("parse", "phin", &mut |bytes| ClassFile::parse(bytes).and_then(|class| walk::walk(&class)).is_ok()),
        ("parse", "noak", &mut |bytes| noak_walk::walk(bytes).is_ok()),
        ("parse", "ristretto_classfile", &mut |bytes| {
            black_box(ristretto_classfile::ClassFile::from_slice(bytes)).is_ok()
        }),
        ("check", "phin", &mut |bytes| {
            ClassFile::parse_checked(bytes, &options).is_ok_and(|class| walk::walk(&class).is_ok())
        }),
        ("check", "cafebabe", &mut |bytes| black_box(cafebabe::parse_class(bytes)).is_ok()),
        ("verify", "phin", &mut |bytes| {
            ClassFile::parse(bytes).is_ok_and(|class| verifier.verify(&class, &mut library.around(&class)).is_ok())
        }),
        ("instrument", "phin", &mut |bytes| black_box(instrument::instrument(bytes, &mut frames)).is_ok()),
    ];
    let chosen = contenders.into_iter().filter(|(work, name, _)| format!("{work} {name}").contains(&filter));
    let mut timed: Vec<_> = chosen.map(|contender| (contender, f64::INFINITY)).collect();
    for round in 0..ROUNDS {
        for ((work, name, run), best) in &mut timed {
            let start = ThreadTime::now();
            let refused = classes.iter().filter(|bytes| !run(bytes)).count();
            *best = best.min(start.elapsed().as_secs_f64());
            if refused > 0 && round == 0 {
                eprintln!("{work}: {name} refuses {refused} of {} classes", classes.len());
            }
        }
    }
    let megabytes = classes.iter().map(|bytes| bytes.len()).sum::<usize>() as f64 / 1e6;
    timed.iter().for_each(|((work, name, _), best)| println!("{work}\t{name}\t{:.1}", megabytes / best));
}
