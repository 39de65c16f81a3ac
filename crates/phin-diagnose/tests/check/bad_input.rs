//! Damaged and extreme input.

use std::fs;

use phin_classfile::write::Class;
use phin_classfile::{ClassFlags, Version};
use phin_diagnose::{MAX_HIERARCHY_DEPTH, Options, Stage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{Scratch, check, errors, files_of, inputs, jar_of, options, refusal};

const CASE: &str = "method-only-in-newer-version";

fn class(name: &str, superclass: &str) -> (String, Vec<u8>) {
    (format!("{name}.class"), Class::new(Version::new(52, 0), ClassFlags::PUBLIC, name, superclass).to_bytes().unwrap())
}

#[test]
fn each_unreadable_file_is_named_and_the_rest_is_checked() {
    let (scratch, whole) = (Scratch::new(), fs::read(jar_of("scenarios", "extra")).unwrap());
    let mut flipped = whole.clone();
    flipped[2] ^= 1;
    let damaged = [
        ("empty.jar", &[][..]),
        ("cut.jar", &whole[..whole.len() / 2]),
        ("text.jar", b"<html>"),
        ("flipped.jar", &flipped),
        ("Cut.class", b"\xCA\xFE"),
    ];
    let files =
        damaged.iter().map(|(name, bytes)| scratch.file(name, bytes)).chain([scratch.0.path().join("absent.jar")]);
    let report = check(&Options { inputs: files.collect(), ..options(CASE) });
    assert_eq!(errors(&report).len(), 1);
    for name in damaged.iter().map(|it| it.0).chain(["absent.jar"]) {
        assert_eq!(
            report.unreadable.iter().filter(|message| message.contains(name)).count(),
            1,
            "{name}: {:?}",
            report.unreadable
        );
    }
}

#[test]
fn with_nothing_to_check_the_reason_is_given() {
    let scratch = Scratch::new();
    assert!(
        refusal(&inputs([scratch.file("empty.jar", "")])).ends_with("empty.jar: not a readable jar: the file is empty")
    );
}

#[test]
fn a_service_file_with_a_byte_order_mark_is_refused_as_java_refuses_it() {
    let (scratch, case) = (Scratch::new(), "service-names-absent-class");
    let file = ("META-INF/services/vetch.api.Codec".into(), "\u{feff}vetch.Marked\r\n".into());
    let report = check(&Options { inputs: vec![scratch.jar("marked.jar", [file])], ..options(case) });
    assert!(report.findings.iter().any(|it| it.cause.contains("names vetch.Marked, after a byte order mark")));
}

#[test]
fn a_cycle_of_supertypes_fails_each_of_its_classes() {
    let scratch = Scratch::new();
    let report = check(&inputs([
        scratch.jar("cycle.jar", [class("A", "B"), class("B", "A"), class("java/Mine", "java/lang/Object")])
    ]));
    let unlinkable: Vec<_> = report.unlinkable.iter().map(|it| format!("{} {}", it.class, it.error)).collect();
    assert_eq!(unlinkable, ["A ClassCircularityError", "B ClassCircularityError", "java.Mine SecurityException"]);
}

#[test]
fn a_deep_hierarchy_is_checked_up_to_the_limit() {
    let scratch = Scratch::new();
    for (depth, is_refused) in [(MAX_HIERARCHY_DEPTH - 1, false), (MAX_HIERARCHY_DEPTH + 1, true)] {
        let chain = (0..depth)
            .map(|n| class(&format!("C{n}"), &format!("C{}", n + 1)))
            .chain([class(&format!("C{depth}"), "java/lang/Object")]);
        let report = check(&Options { threads: 1, ..inputs([scratch.jar("deep.jar", chain)]) });
        assert_eq!(report.unreadable.iter().any(|message| message.contains("nested more than")), is_refused);
        assert_eq!(report.unlinkable.is_empty(), !is_refused);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::with_cases(100) })]

    /// Through `Load`, the analyses also meet code that would not verify.
    #[test]
    fn mutated_classes_are_reported_and_never_a_panic(flips in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 60), verifies: bool) {
        let (scratch, mut files) = (Scratch::new(), files_of("scenarios", "app", ""));
        for (bytes, (at, value)) in files.values_mut().rev().zip(flips) {
            let half = bytes.len() / 2;
            *at.get_mut(&mut bytes[half..]) = value;
        }
        let classes = files.keys().filter(|name| name.ends_with(".class")).count();
        let through = if verifies { Stage::Resolve } else { Stage::Load };
        let report = check(&Options { through, ..inputs([scratch.jar("mutants.jar", files)]) });
        prop_assert_eq!(report.classes, classes);
        prop_assert!(report.findings.iter().all(|finding| !finding.cause.is_empty() && !finding.fix.is_empty()));
    }
}
