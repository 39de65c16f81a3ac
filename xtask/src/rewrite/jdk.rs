//! Every class of a JDK gets probes. HotSpot boots on those classes, links them all, and runs their javac.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use phin_classfile::instruction::{Instruction, Kind};
use phin_classfile::{ClassFile, ClassFlags, MethodFlags, Version, write};
use phin_classpath::{Jdk, Jimage};
use phin_testkit::{Entries, Fixture, Vm, entries_of, fixtures, run};
use phin_verifier::{ClassTree, FrameWriter};

use super::{TIME_LIMIT, hotspot, probes, refusals, report, write_jar};

/// In this package every module can reach it.
const COUNTER: &str = "java/lang/Probes";

/// A class that must be refused, which shows that HotSpot does verify what the boot loader defines.
const UNSOUND: &str = "java/lang/Unsound";

fn unsound() -> Result<Vec<u8>> {
    let mut class = write::Class::new(Version::new(61, 0), ClassFlags::PUBLIC, UNSOUND, "java/lang/Object");
    class.build_method(MethodFlags::STATIC, "get", "()I", |body, _| {
        body.push(Instruction::Null).push(Instruction::Return(Some(Kind::Int)));
    })?;
    Ok(class.to_bytes()?)
}

/// HotSpot takes every object for finalizable if `Object.finalize` is not empty, and then cannot start.
fn with_plain_finalizer(probed: &[u8], original: &[u8]) -> Result<Vec<u8>> {
    let (mut probed, original) = (write::Class::from(&ClassFile::parse(probed)?), ClassFile::parse(original)?);
    let position =
        original.methods().position(|method| method.name() == "finalize").context("Object has no finalizer")?;
    probed.methods[position] = write::Class::from(&original).methods.remove(position);
    Ok(probed.to_bytes()?)
}

pub fn instrument(jdk: &Jdk, work: &Path) -> Result<bool> {
    let image = Jimage::open(jdk.jimage_path().context("the JDK has no runtime image")?)?;
    let mut frames = FrameWriter::new(ClassTree::reading(|name| Some(image.find_class(name)?.read().ok()?.into())));
    let mut modules = BTreeMap::<_, Entries>::new();
    for class in image.classes().filter(|class| class.name() != "module-info.class") {
        let mut probed = probes::instrument(&class.read()?, COUNTER, &mut frames)?;
        if class.name() == "java/lang/Object.class" {
            probed = with_plain_finalizer(&probed, &class.read()?)?;
        }
        modules.entry(class.module()).or_default().insert(class.name(), probed);
    }
    let count: usize = modules.values().map(Entries::len).sum();
    let added = [(COUNTER, probes::counter(COUNTER)), (UNSOUND, unsound()?)];
    modules.entry("java.base").or_default().extend(added.map(|(name, bytes)| (format!("{name}.class"), bytes)));
    let jars = modules.iter().map(|(module, classes)| write_jar(work.join(format!("{module}.jar")), classes));
    let jars = jars.collect::<Result<Vec<_>>>()?;
    let patched = || {
        let mut java = hotspot(jdk);
        java.arg("--add-modules").arg(modules.keys().copied().collect::<Vec<_>>().join(","));
        java.args(modules.keys().zip(&jars).map(|(module, jar)| format!("--patch-module={module}={}", jar.display())));
        java
    };

    let mut refused = refusals(patched(), &jars)?;
    let is_verifying = refused.remove(&UNSOUND.replace('/', ".")).is_some_and(|error| error == "VerifyError");
    refused.iter().for_each(|(class, error)| println!("{class}: {error}"));
    let links = format!("HotSpot links all {count} classes of JDK {} with their probes", jdk.version());
    let links = report(&links, is_verifying && refused.is_empty());

    let (expected, _) = compile(Vm::HotSpot.command(jdk), jdk, &work.join("plain"))?;
    let (compiled, hits) = compile(patched(), jdk, &work.join("probed"))?;
    let same = format!("Their javac passes {hits} probes, and writes the same {} class files", expected.len());
    Ok(links & report(&same, hits > 0 && !expected.is_empty() && compiled == expected))
}

/// What javac makes of the sample programs, and how many probes the VM passed.
fn compile(mut java: Command, jdk: &Jdk, out: &Path) -> Result<(Entries, u64)> {
    java.arg("-cp").arg(Fixture::load("rewrite/CountedJavac")?.classes(jdk)?).arg("CountedJavac");
    java.args(["-g", "-nowarn", "-encoding", "UTF-8", "-sourcepath"]).arg(fixtures("support")).arg("-d").arg(out);
    let programs = Fixture::all("programs")?.into_iter().filter(|program| program.runs_on(jdk));
    let hits = run(java.args(programs.map(|program| program.path())), TIME_LIMIT)?.succeeded()?.stdout;
    Ok((entries_of(out)?, hits.trim().parse()?))
}
