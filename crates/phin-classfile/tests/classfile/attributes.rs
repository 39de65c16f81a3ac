use phin_classfile::attribute::{ElementValue, FrameChange, MAX_NESTING, Target, TypePathStep, VerificationType};
use phin_classfile::{Attribute, Bci, ClassFile, ErrorKind, PoolIndex, Result, Version, write};

use crate::sample::{self, words};

fn decode<T>(name: &str, contents: &[u8], check: impl FnOnce(Result<Attribute<'_>>) -> T) -> T {
    let mut class = sample::empty();
    class.attributes.push(write::Attribute::new(&mut class.pool, name, contents));
    let bytes = class.to_bytes().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    check(class.attribute(name).unwrap().decode(class.pool()))
}

fn failure(name: &str, contents: &[u8]) -> ErrorKind {
    decode(name, contents, |attribute| *attribute.unwrap_err().kind())
}

#[test]
fn an_attribute_must_be_as_long_as_its_contents() {
    assert_eq!(failure("SourceFile", &[0]), ErrorKind::Truncated);
    assert_eq!(failure("SourceFile", &[0, 1, 0]), ErrorKind::TrailingBytes);
}

#[test]
fn an_unknown_attribute_keeps_its_bytes() {
    decode("Scala", &[1, 2], |attribute| {
        assert!(matches!(attribute, Ok(Attribute::Unknown(raw)) if raw.bytes() == [1, 2]))
    });
}

#[test]
fn frames_apply_one_past_the_previous_frame_plus_their_delta() {
    decode("StackMapTable", &[0, 3, 5, 64, 1, 253, 0, 2, 4, 8, 0, 9], |attribute| {
        let Ok(Attribute::StackMapTable(frames)) = attribute else { panic!("{attribute:?}") };
        let frames: Vec<_> = frames.map(Result::unwrap).collect();
        assert_eq!(frames.iter().map(|frame| frame.bci.0).collect::<Vec<_>>(), [5, 6, 9]);
        assert_eq!(frames[1].change, FrameChange::OneOnStack(VerificationType::Integer));
        let FrameChange::Append(added) = frames[2].change else { panic!("{frames:?}") };
        assert!(added.eq([VerificationType::Long, VerificationType::Uninitialized(Bci(9))]));
    });
}

#[test]
fn a_type_annotation_has_its_target_path_and_elements() {
    decode(
        "RuntimeVisibleTypeAnnotations",
        b"\0\x01\x47\0\x09\x02\x02\x03\x01\0\0\0\x05\0\x01\0\x06e\0\x07\0\x08",
        |attribute| {
            let Ok(Attribute::RuntimeVisibleTypeAnnotations(mut list)) = attribute else { panic!("{attribute:?}") };
            let mut only = list.next().unwrap();
            assert_eq!(only.target, Target::TypeArgument(Bci(9), 2));
            assert!(only.path.iter().eq([TypePathStep::TypeArgument(1), TypePathStep::Array]));
            let value = only.annotation.elements.next().unwrap().value;
            assert_eq!(value, ElementValue::Enum { descriptor: PoolIndex(7), name: PoolIndex(8) });
        },
    );
}

#[test]
fn annotation_values_nest_up_to_the_limit_and_no_further() {
    let nested = |depth| [b"[\0\x01".repeat(depth), b"I\0\x01".into()].concat();
    assert!(decode("AnnotationDefault", &nested(MAX_NESTING), |attribute| attribute.is_ok()));
    assert_eq!(failure("AnnotationDefault", &nested(1_000_000)), ErrorKind::NestedTooDeeply);
}

#[test]
fn a_module_lists_its_directives() {
    decode("Module", &words(&[1, 0x20, 0, 1, 2, 0x8000, 3, 1, 4, 0, 2, 5, 6, 0, 1, 7, 1, 8, 1, 9]), |attribute| {
        let Ok(Attribute::Module(mut module)) = attribute else { panic!("{attribute:?}") };
        assert_eq!(module.requires.get(0).unwrap().version, Some(PoolIndex(3)));
        assert!(module.exports.next().unwrap().to.iter().eq([5, 6].map(PoolIndex)));
        assert_eq!((module.opens.len(), module.uses.get(0)), (0, Some(PoolIndex(7))));
        assert_eq!(module.provides.next().unwrap().with.get(0), Some(PoolIndex(9)));
    });
}

#[test]
fn an_attribute_newer_than_the_class_counts_as_absent() {
    let mut class = sample::rich();
    let members = [54, 55].map(|major| {
        class.version = Version::new(major, 0);
        ClassFile::parse(&class.to_bytes().unwrap()).unwrap().nest_members().len()
    });
    assert_eq!(members, [0, 1]);
}

#[test]
fn inner_classes_that_enclose_each_other_count_as_absent() {
    let listed = |outer_of_b: &str| {
        let mut class = sample::empty();
        let [a, b, outer] = ["p/A", "p/B", outer_of_b].map(|name| class.pool.class(name).0);
        let rows = words(&[2, a, b, 0, 0, b, outer, 0, 0]);
        class.attributes.push(write::Attribute::new(&mut class.pool, "InnerClasses", rows));
        ClassFile::parse(&class.to_bytes().unwrap()).unwrap().inner_classes().len()
    };
    assert_eq!((listed("p/C"), listed("p/A")), (2, 0));
}
