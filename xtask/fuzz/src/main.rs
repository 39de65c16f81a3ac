//! What each target does with an input, and what must then hold. `PHIN_FUZZ_TARGET` names the target to run.
#![no_main]

#[allow(dead_code, reason = "the verifier's tests use the rest")]
#[path = "../../../crates/phin-verifier/tests/verifier/library.rs"]
mod library;
#[allow(dead_code, reason = "the verifier's tests use the rest")]
#[path = "../../../crates/phin-verifier/tests/verifier/probes.rs"]
mod probes;
#[path = "../../../crates/phin-verifier/tests/verifier/soundness.rs"]
mod soundness;
#[path = "../../../crates/phin-classfile/benches/walk.rs"]
mod walk;

use std::hint::black_box;
use std::sync::LazyLock;
use std::{env, fs};

use library::{Image, Library};
use phin_classfile::rename::Renamer;
use phin_classfile::signature::{ClassSignature, MethodSignature, TypeSignature};
use phin_classfile::write::Class;
use phin_classfile::{ClassFile, FormatOptions, Mutf8, Release};
use phin_classpath::Jimage;
use phin_verifier::Verifier;

/// libFuzzer looks at resident memory once a second. This stops an allocation that would be too quick for it.
const ADDRESS_SPACE: u64 = 4 << 30;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    rlimit::Resource::AS.set(ADDRESS_SPACE, ADDRESS_SPACE).unwrap();
    match env::var("PHIN_FUZZ_TARGET").unwrap_or_default().as_str() {
        "reader" => reader,
        "signature" => signature,
        "verifier" => verifier,
        "editor" => editor,
        "jimage" => jimage,
        other => panic!("there is no target `{other}`"),
    }
});

static IMAGE: LazyLock<Image> = LazyLock::new(|| Image::all().next_back().unwrap());
static LIBRARY: LazyLock<Library<'_>> = LazyLock::new(|| Library::new(IMAGE.java_base()));

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));

/// A class that parses is written back unchanged, and one that passes the format checks still does once it is renamed.
fn reader(input: &[u8]) {
    let checked = ClassFile::parse_checked(input, &FormatOptions::default()).map_err(|error| error.to_string());
    let Ok(class) = ClassFile::parse(input) else { return assert!(checked.is_err()) };
    _ = walk::walk(&class);
    let mut copy = Class::from(&class);
    assert_eq!(copy.to_bytes().unwrap(), input);
    if Renamer::new().package("java/util", "moved/by/the/fuzzer").apply(&mut copy).is_ok() && checked.is_ok() {
        ClassFile::parse_checked(&copy.to_bytes().unwrap(), &FormatOptions::default()).unwrap();
    }
}

/// A signature that parses prints, and encodes to its text.
fn signature(input: &[u8]) {
    let text = Mutf8::from_bytes(input);
    let outcomes = [
        TypeSignature::parse(text).map(|parsed| (parsed.encode(), parsed.to_string())),
        ClassSignature::parse(text).map(|parsed| (parsed.encode(), parsed.to_string())),
        MethodSignature::parse(text).map(|parsed| (parsed.encode(), parsed.to_string())),
    ];
    outcomes.into_iter().flatten().for_each(|(encoded, _)| assert_eq!(encoded.as_mutf8(), text));
}

/// The verifier gives a verdict even on a class that has skipped the format checks.
fn verifier(input: &[u8]) {
    if let Ok(class) = ClassFile::parse(input) {
        let verdict = Verifier::new(Release::LATEST).verify(&class, &mut LIBRARY.around(&class).foreign());
        black_box(verdict.map_err(|failure| format!("{failure:#}"))).ok();
    }
}

/// Any class can be given to the editor, and one that verifies still does with probes and fresh frames.
fn editor(input: &[u8]) {
    soundness::survives_probes(input, &LIBRARY);
}

/// Everything in an image that opens can be listed, looked up and read.
fn jimage(input: &[u8]) {
    static FILE: LazyLock<std::path::PathBuf> = LazyLock::new(|| env::var_os("PHIN_FUZZ_FILE").unwrap().into());
    // Some file systems wait for the disk when a file is overwritten.
    _ = fs::remove_file(&*FILE);
    fs::write(&*FILE, input).unwrap();
    let Ok(image) = Jimage::open(&*FILE) else { return };
    black_box((image.modules(), image.find_class("p/A").is_some()));
    for resource in image.resources() {
        let found = image.find(resource.module(), resource.name());
        black_box((found.is_some(), resource.class_name(), resource.read().map_err(|error| error.to_string()).ok()));
    }
}
