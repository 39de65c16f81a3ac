use phin_classfile::{BaseType, FieldType, MethodDescriptor, Mutf8, Mutf8Buf};
use proptest::prelude::*;

use crate::bad_input::seeded;

#[test]
fn nul_takes_two_bytes_and_a_supplementary_character_six() {
    let text = Mutf8Buf::from("\0😀");
    assert_eq!(text.as_bytes(), b"\xc0\x80\xed\xa0\xbd\xed\xb8\x80");
    assert_eq!(text.as_mutf8(), "\0😀");
    assert_ne!(Mutf8::from_bytes("😀".as_bytes()), "😀");
}

#[test]
fn an_unpaired_surrogate_prints_as_the_replacement_character() {
    assert_eq!(Mutf8Buf::from_utf16([0x61, 0xd800]).to_string(), "a\u{fffd}");
}

#[test]
fn a_method_descriptor_gives_its_parameters_and_their_slots() {
    let descriptor = MethodDescriptor::parse(Mutf8::from_ascii("(J[[DLp/A);)[Lp/B;")).unwrap();
    let parameters: Vec<_> = descriptor.parameters().map(|parameter| parameter.to_string()).collect();
    assert_eq!(parameters, ["long", "double[][]", "p.A)"]);
    assert_eq!((descriptor.parameters().len(), descriptor.parameter_slots()), (3, 4));
    assert_eq!(descriptor.return_type().unwrap().component(), Some(FieldType::Object(Mutf8::from_ascii("p/B"))));
    assert_eq!(descriptor.parameters().nth(1).unwrap().element(), FieldType::Base(BaseType::Double));
}

#[test]
fn malformed_descriptors_do_not_parse() {
    for text in ["", "()", "(V)V", "(I", "()VV", "()[V", "(Lp/A)V", "I"] {
        assert_eq!(MethodDescriptor::parse(Mutf8::from_ascii(text)), None, "{text}");
    }
    for text in ["", "V", "[", "II", "Lp/A", "Lp/A;;", "()V"] {
        assert_eq!(FieldType::parse(Mutf8::from_ascii(text)), None, "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn any_utf16_survives_encoding(units: Vec<u16>) {
        let text = Mutf8Buf::from_utf16(units.iter().copied());
        prop_assert!(!text.as_bytes().contains(&0));
        prop_assert_eq!(text.as_mutf8().utf16().collect::<Vec<_>>(), units);
    }

    #[test]
    fn any_string_survives_encoding(text: String) {
        prop_assert_eq!(Mutf8Buf::from(text.as_str()).to_string(), text);
    }
}
