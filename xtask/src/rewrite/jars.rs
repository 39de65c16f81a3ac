//! Every class in a folder of jars gets probes. HotSpot must link each one that it linked before.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use phin_classfile::{ClassFile, Mutf8};
use phin_classpath::{Jdk, Jimage, Source};
use phin_testkit::{Entries, entries_of};
use phin_verifier::{ClassTree, FrameError, FrameWriter, Superclasses};

use super::{faithful, hotspot, jars_in, probes, refusals, report, write_jar};

const COUNTER: &str = "phin/Probes";

/// Takes a class that nobody has for a direct subclass of `Object`.
struct Guessing<S>(S);

impl<S: Superclasses> Superclasses for Guessing<S> {
    fn superclass(&mut self, class: Mutf8<'_>) -> Option<Mutf8<'_>> {
        self.0.superclass(class).or(Some(Mutf8::from_ascii("java/lang/Object")))
    }
}

pub fn instrument(jdk: &Jdk, folder: &Path, work: &Path) -> Result<bool> {
    let (originals, image) =
        (jars_in(folder)?, Jimage::open(jdk.jimage_path().context("the JDK has no runtime image")?)?);
    let sources = originals.iter().map(|jar| Source::open(jar, jdk.feature())).collect::<Result<Vec<_>, _>>()?;
    let mut frames = FrameWriter::new(ClassTree::reading(|name| {
        let in_jars = || sources.iter().find_map(|source| source.read_class(name).ok()?);
        image.find_class(name).and_then(|class| class.read().ok()).or_else(in_jars).map(Vec::from)
    }));
    let counter = Entries::from([(format!("{COUNTER}.class"), probes::counter(COUNTER))]);
    let mut jars = vec![write_jar(work.join("counter.jar"), &counter)?];
    let (mut count, mut guessed, mut is_faithful) = (0, BTreeMap::new(), true);
    for (number, original) in originals.iter().enumerate() {
        let mut entries = entries_of(original)?;
        // A signature would no longer hold.
        entries.retain(|name, _| name.ends_with(".class") || name == "META-INF/MANIFEST.MF");
        for (name, bytes) in entries.iter_mut().filter(|(name, _)| name.ends_with(".class")) {
            count += 1;
            if let Err(difference) = faithful::check(&ClassFile::parse(bytes).with_context(|| name.clone())?) {
                println!("{name}: {difference}");
                is_faithful = false;
            }
            *bytes = match probes::instrument(bytes, COUNTER, &mut frames) {
                Err(FrameError::UnknownClass { class, .. }) => {
                    guessed.insert(name.trim_end_matches(".class").replace('/', "."), class);
                    probes::instrument(bytes, COUNTER, &mut FrameWriter::new(Guessing(frames.superclasses())))?
                }
                probed => probed?,
            };
        }
        jars.push(write_jar(work.join(format!("{number}.jar")), &entries)?);
    }

    let (before, after) = (refusals(hotspot(jdk), &originals)?, refusals(hotspot(jdk), &jars)?);
    for (class, missing) in &guessed {
        let note = if before.contains_key(class) { ", and HotSpot refuses the original" } else { "" };
        println!("{class} needs {missing}, which the jars lack{note}");
    }
    let is_new = |&(class, error): &(&String, &String)| match before.get(class) {
        Some(old) => old != error && error == "VerifyError" && !guessed.contains_key(class),
        None => true,
    };
    let broken = after.iter().filter(is_new).inspect(|(class, error)| println!("{class}: {error}")).count();
    println!("{count} classes have probes. For {}, a missing class was taken to extend Object.", guessed.len());
    Ok(report("Their attributes and signatures are written back alike", is_faithful)
        & report(&format!("HotSpot refuses {} originals, and {broken} more with probes", before.len()), broken == 0))
}
