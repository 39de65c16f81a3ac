//! A slice of what `cargo xtask mutants` does.

use phin_mutants::{Subjects, Tally, verdicts};
use phin_testkit::Vm;

use crate::harness::{jdks, phin};

#[test]
fn mutated_classes_are_defined_and_linked_as_on_hotspot() {
    for jdk in jdks(17) {
        let (mutants, mut tally) = (Subjects::of(jdk).unwrap().mutants(0..2000), Tally::default());
        tally.add(
            &mutants,
            &verdicts(&Vm::HotSpot, jdk, &mutants).unwrap(),
            &verdicts(&phin(), jdk, &mutants).unwrap(),
        );
        assert!(tally.passes(), "on JDK {}:\n{tally}", jdk.version());
    }
}
