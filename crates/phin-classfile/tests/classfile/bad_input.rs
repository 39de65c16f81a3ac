use phin_classfile::write::Class;
use phin_classfile::{ClassFile, ErrorKind, FormatOptions};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::sample;

#[path = "../../benches/walk.rs"]
mod walk;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(0xcafe_babe),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[test]
fn every_truncation_is_reported_as_one() {
    let bytes = sample::rich().to_bytes().unwrap();
    for cut in (0..bytes.len()).map(|length| &bytes[..length]) {
        assert_eq!(*ClassFile::parse(cut).unwrap_err().kind(), ErrorKind::Truncated);
        assert_eq!(
            ClassFile::parse_checked(cut, &FormatOptions::default()).unwrap_err().to_string(),
            "Truncated class file"
        );
    }
}

#[test]
fn a_file_of_another_kind_is_named_as_such() {
    let error = ClassFile::parse(b"PK\x03\x04 and so on").unwrap_err();
    assert_eq!(error.to_string(), "not a class file: it starts with 0x504b0304 (at byte 0)");
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn a_mutated_class_is_refused_with_an_offset_or_is_written_back_unchanged(
        changes in prop::collection::vec((any::<Index>(), prop_oneof![0..20_u8, any::<u8>()]), 1..4),
    ) {
        let mut bytes = sample::rich().to_bytes().unwrap();
        changes.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        let checked = ClassFile::parse_checked(&bytes, &FormatOptions::default());
        prop_assert!(checked.as_ref().err().is_none_or(|error| error.offset() <= bytes.len()));
        match ClassFile::parse(&bytes) {
            Ok(class) => {
                prop_assert!(walk::walk(&class).err().is_none_or(|error| error.offset() <= bytes.len()));
                prop_assert!(class.inner_classes().len() <= bytes.len() / 8);
                prop_assert_eq!(&Class::from(&class).to_bytes().unwrap(), &bytes);
            }
            Err(error) => prop_assert!(error.offset() <= bytes.len() && checked.is_err()),
        }
    }
}
