//! Every class of the newest JDK, lifted and written back. `cargo xtask rewrite` has HotSpot judge the same classes.

use phin_classfile::write::Class;
use phin_classfile::{ClassFile, FormatOptions};
use phin_verifier::{ClassTree, FrameWriter, Verifier};

use crate::library::{Image, Library};
use crate::{faithful, probes, soundness};

const MUTANTS: u64 = 10_000;

#[test]
fn every_attribute_and_signature_is_written_back_from_its_value() {
    for (_, bytes) in Image::all().next_back().unwrap().classes {
        let class = ClassFile::parse(&bytes).unwrap();
        faithful::check(&class).unwrap_or_else(|difference| panic!("{}: {difference}", class.name()));
    }
}

#[test]
fn nearly_every_method_is_put_back_with_its_own_bytes_and_javacs_limits() {
    let (mut methods, mut same) = (0, 0);
    for bytes in Image::all().next_back().unwrap().java_base() {
        let mut class = Class::from(&ClassFile::parse(bytes).unwrap());
        for method in 0..class.methods.len() {
            let Some(body) = class.lift(method).unwrap() else { continue };
            let before = class.methods[method].clone();
            class.set_body_keeping_frames(method, &body).unwrap();
            let (old, new) = (before.code().unwrap(), class.methods[method].code().unwrap());
            assert!(
                new.max_stack <= old.max_stack && new.max_locals <= old.max_locals,
                "{}",
                class.describe_method(method)
            );
            (methods, same) = (methods + 1, same + usize::from(old == new));
        }
    }
    // The rest come from generators that reserve more, or use the long form of an instruction.
    assert!(same * 100 > methods * 98, "{same} of {methods}");
}

#[test]
fn every_class_verifies_with_probes_whether_its_frames_are_fresh_or_kept() {
    let image = Image::all().next_back().unwrap();
    let (library, mut verifier) = (Library::of(&image), Verifier::new(image.release()));
    let options = FormatOptions { release: image.release(), preview: true, name: None };
    let mut frames = FrameWriter::new(ClassTree::new());
    image.classes.iter().for_each(|(_, bytes)| _ = frames.superclasses().add(&ClassFile::parse(bytes).unwrap()));
    let counter = probes::counter("acme/Probes");
    for bytes in image.classes.iter().map(|(_, bytes)| bytes).chain([&counter]) {
        let original = ClassFile::parse(bytes).unwrap();
        if original.module().is_some() {
            continue;
        }
        let mut kept = Class::from(&original);
        for method in 0..kept.methods.len() {
            if let Some(body) = probes::probed(&mut kept, method, "acme/Probes").unwrap() {
                kept.set_body_keeping_frames(method, &body).unwrap();
            }
        }
        let fresh = probes::instrument(bytes, "acme/Probes", &mut frames).unwrap();
        let [kept, fresh] = [kept.to_bytes().unwrap(), fresh];
        let [kept, fresh] = [&kept, &fresh].map(|probed| ClassFile::parse_checked(probed, &options).unwrap());
        for class in [&kept, &fresh] {
            verifier.verify(class, &mut library.around(class)).unwrap_or_else(|failure| panic!("{failure:#}"));
        }
        let depths =
            |class: &ClassFile<'_>| -> Vec<_> { class.methods().map(|it| Some(it.code().ok()??.max_stack)).collect() };
        assert_eq!(depths(&kept), depths(&fresh), "{}", original.name());
    }
}

#[test]
fn a_mutant_that_verifies_still_does_with_probes() {
    let image = Image::all().next_back().unwrap();
    let (library, subjects) = (Library::new(image.java_base()), phin_mutants::Subjects::of(&image.jdk).unwrap());
    let tested =
        (0..MUTANTS).filter(|&number| soundness::survives_probes(&subjects.mutant(number).bytes, &library)).count();
    assert!(tested as u64 > MUTANTS / 10, "{tested}");
}
