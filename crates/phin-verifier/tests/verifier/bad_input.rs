use phin_classfile::attribute::VerificationType;
use phin_classfile::instruction::Kind;
use phin_classfile::{ClassFile, Instruction as I, Local, Opcode, Release};
use phin_verifier::Verifier;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::library::{Image, Library};
use crate::small::{RETURN, class, verify_bytes};

#[test]
fn a_class_that_skipped_the_format_checks_causes_no_panic_and_leaves_nothing_in_the_buffers() {
    let image = Image::all().next_back().unwrap();
    let (library, mut subjects) = (Library::of(&image), image.java_base());
    subjects.retain(|bytes| (1000..5000).contains(&bytes.len()));
    subjects.sort();
    let reused = std::cell::RefCell::new(Verifier::new(image.release()));
    let config =
        ProptestConfig { cases: 30_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let changes = prop::collection::vec((any::<Index>(), prop_oneof![0..20_u8, any::<u8>()]), 1..5);
    let outcome = TestRunner::new(config).run(&(any::<Index>(), 49..53_u8, changes), |(subject, major, changes)| {
        let mut bytes = subject.get(&subjects).to_vec();
        bytes[7] = major;
        changes.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        if let Ok(class) = ClassFile::parse(&bytes) {
            let around = || library.around(&class).foreign();
            let fresh = Verifier::new(image.release()).verify(&class, &mut around());
            prop_assert!(fresh.as_ref().err().is_none_or(|failure| !failure.to_string().is_empty()));
            prop_assert_eq!(reused.borrow_mut().verify(&class, &mut around()), fresh);
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_longest_method_with_the_most_locals_verifies() {
    for major in [49, 61] {
        let bytes = class(major, "m()V", u16::MAX, |code| {
            for local in (0..13_000).map(|number| Local(u16::MAX - 1 - number)) {
                code.push(I::Null).push(I::Store(Kind::Reference, local));
            }
            code.push(RETURN);
        });
        assert_eq!(verify_bytes(&bytes, Release::LATEST, false).brief(), "ok");
    }
}

#[test]
fn a_method_built_to_take_cubic_time_is_refused() {
    for major in [49, 61] {
        let bytes = class(major, "m()V", u16::MAX, |code| {
            let [start, end] = [code.label(), code.label()];
            code.push(I::Null).push(I::Store(Kind::Reference, Local(60_000))).bind(start);
            for (value, kind) in [(I::Null, Kind::Reference), (I::Int(0), Kind::Int)].repeat(4000) {
                let next = code.label();
                code.push(value).push(I::Store(kind, Local(0)));
                if major < 50 {
                    code.branch(Opcode::GOTO, next).bind(next);
                }
            }
            let caught = VerificationType::Object(code.pool.class("java/lang/Throwable"));
            code.push(RETURN).bind(end).frame(&[VerificationType::Top; 60_000], &[caught]).push(I::Throw);
            (0..if major < 50 { 1 } else { 60_000 }).for_each(|_| _ = code.handler(start, end, end, None));
        });
        assert_eq!(verify_bytes(&bytes, Release::LATEST, false).brief(), "Method is too complex to verify");
    }
}
