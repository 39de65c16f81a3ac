//! The format checks and the verifier against HotSpot, on mutants of real classes.
//! `cargo xtask mutants` compares the whole VM, on many more.

use phin_classfile::{ClassFile, FormatOptions, Mutf8};
use phin_mutants::{Mutant, Subjects, Tally, Verdict, verdicts};
use phin_testkit::Vm;
use phin_verifier::{Failure, Verifier};

use crate::library::{Image, Library};

fn judge(mutant: &Mutant, image: &Image, library: &Library<'_>) -> Verdict {
    let name = Some(Mutf8::from_bytes(mutant.name.as_bytes()));
    let class = match ClassFile::parse_checked(
        &mutant.bytes,
        &FormatOptions { release: image.release(), preview: false, name },
    ) {
        Ok(class) => class,
        Err(error) => return Verdict::refused(error.java_class(), &error.to_string()),
    };
    match Verifier::new(image.release()).verify(&class, &mut library.around(&class).foreign()) {
        Ok(()) => Verdict::Accepted,
        Err(Failure::Fault(fault)) => Verdict::refused(fault.java_class(), &fault.to_string()),
        Err(Failure::Hierarchy(name)) => Verdict::refused("java/lang/NoClassDefFoundError", &name),
    }
}

/// Whether the refusal comes from loading supertypes or field types, which these two crates leave to others.
fn is_the_linkers(hotspot: &Verdict, ours: &Verdict) -> bool {
    match hotspot.class().trim_start_matches("java.lang.") {
        "IncompatibleClassChangeError" | "IllegalAccessError" | "ClassCircularityError" => true,
        "NoClassDefFoundError" => hotspot.class() != ours.class(),
        _ => hotspot.to_string().contains("final"),
    }
}

#[test]
fn mutants_get_hotspots_verdict_and_message() {
    for image in Image::all().filter(|image| image.jdk.feature() >= 17) {
        let (library, subjects, mut tally) = (Library::of(&image), Subjects::of(&image.jdk).unwrap(), Tally::default());
        let mutants = subjects.mutants(0..4000);
        for (mutant, hotspot) in mutants.iter().zip(verdicts(&Vm::HotSpot, &image.jdk, &mutants).unwrap()) {
            let ours = judge(mutant, &image, &library);
            if !is_the_linkers(&hotspot, &ours) {
                tally.add(std::slice::from_ref(mutant), &[hotspot], &[ours]);
            }
        }
        println!("{tally}");
        assert!(tally.passes() && tally.same_message() > 0.99);
    }
}
