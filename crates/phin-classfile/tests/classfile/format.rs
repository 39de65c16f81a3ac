use phin_classfile::write::{Attribute, Class};
use phin_classfile::{
    ClassFile, ClassFlags, Constant, FieldFlags, FormatOptions, MethodFlags, Mutf8, Release, Version,
};

use crate::sample::{self, words};

/// The simple name of the Java error and its message, or "ok".
fn verdict_with(options: FormatOptions<'_>, change: impl FnOnce(&mut Class)) -> String {
    let mut class = sample::empty();
    change(&mut class);
    match ClassFile::parse_checked(&class.to_bytes().unwrap(), &options) {
        Ok(_) => "ok".into(),
        Err(error) => format!("{}: {error}", error.java_class().trim_start_matches("java/lang/")),
    }
}

fn named() -> FormatOptions<'static> {
    FormatOptions { name: Some(Mutf8::from_ascii("p/A")), ..FormatOptions::default() }
}

fn verdict<T>(major: u16, change: impl FnOnce(&mut Class) -> T) -> String {
    verdict_with(named(), |class| {
        class.version = Version::new(major, 0);
        change(class);
    })
}

#[test]
fn a_class_with_a_little_of_everything_passes() {
    assert_eq!(verdict_with(named(), |class| *class = sample::rich()), "ok");
}

#[test]
fn preview_classes_need_their_own_release_and_the_flag() {
    let try_on = |release, preview| {
        let options = FormatOptions { release: Release(release), preview, ..named() };
        verdict_with(options, |class| class.version = Version::new(61, Version::PREVIEW_MINOR))
    };
    assert_eq!(try_on(17, true), "ok");
    assert!(try_on(17, false).starts_with("UnsupportedClassVersionError: Preview features are not enabled for p/A"));
    assert!(try_on(21, true).ends_with("only recognizes preview features for class file version 65.65535"));
    assert!(try_on(11, true).ends_with("only recognizes class file versions up to 55.0"));
}

#[test]
fn the_wrong_name_is_reported_before_later_faults() {
    let options = FormatOptions { name: Some(Mutf8::from_ascii("B")), ..named() };
    assert_eq!(verdict_with(options, |class| class.super_class = None), "NoClassDefFoundError: B (wrong name: p/A)");
}

#[test]
fn a_module_is_no_class_and_a_class_may_not_mention_modules() {
    let mention = |class: &mut Class| class.pool.add(Constant::Module(class.this_class));
    assert_eq!(verdict(53, mention), "ClassFormatError: Unknown constant tag 19 in class file p/A");
    let module = verdict(53, |class| (class.access_flags = ClassFlags::MODULE, mention(class)));
    assert_eq!(module, "NoClassDefFoundError: p/A is not a class because access_flag ACC_MODULE is set");
}

#[test]
fn names_had_to_be_java_identifiers_before_version_49() {
    let accepts = |major, name| verdict(major, |class| _ = class.add_field(FieldFlags::empty(), name, "I")) == "ok";
    assert_eq!(["größe", "€1", "1a", "a-b", "a×"].map(|name| accepts(48, name)), [true, true, false, false, false]);
    assert_eq!(["a-b", "<a>", "a.b", "a/b", ""].map(|name| accepts(49, name)), [true, true, false, false, false]);
}

#[test]
fn an_old_class_name_may_end_in_a_slash_only_up_to_release_17() {
    let try_on = |release| {
        verdict_with(FormatOptions { release: Release(release), ..named() }, |class| {
            class.version = Version::new(48, 0);
            class.pool.class("p/");
        })
    };
    assert_eq!([try_on(17), try_on(21)], ["ok", "ClassFormatError: Illegal class name \"p/\" in class file p/A"]);
}

#[test]
fn overlong_encodings_pass_only_up_to_version_47() {
    let accepts =
        |major, bytes| verdict(major, |class| class.pool.add(Constant::Utf8(Mutf8::from_bytes(bytes)))) == "ok";
    assert_eq!([accepts(47, b"\xc1\x81"), accepts(48, b"\xc1\x81"), accepts(47, b"\0")], [true, false, false]);
}

#[test]
fn a_bad_byte_is_found_wherever_it_stands_in_a_text() {
    for length in 1..70 {
        for (position, bad) in (0..length).flat_map(|position| [0, 0x80, b'.', b'['].map(|bad| (position, bad))) {
            let mut name = vec![b'a'; length];
            name[position] = bad;
            let outcome = verdict(61, |class| {
                let name = class.pool.add(Constant::Utf8(Mutf8::from_bytes(&name)));
                class.pool.add(Constant::Class(name))
            });
            assert!(outcome.starts_with("ClassFormatError: Illegal"), "{name:?}: {outcome}");
        }
    }
}

#[test]
fn members_are_duplicates_by_their_text_and_not_by_their_indices() {
    let outcome = verdict(61, |class| {
        let name = class.pool.push(Constant::Utf8(Mutf8::from_ascii("x")));
        class.add_field(FieldFlags::empty(), "x", "Lp/B;");
        let again = class.pool.push(Constant::Utf8(Mutf8::from_ascii("x")));
        assert_ne!(name, again);
        class.add_field(FieldFlags::empty(), "y", "Lp/B;").name = again;
    });
    assert_eq!(outcome, "ClassFormatError: Duplicate field name \"x\" with signature \"Lp.B;\" in class file p/A");
}

#[test]
fn parameters_may_take_255_slots_including_the_receiver() {
    let descriptor = format!("({}I)V", "J".repeat(127));
    let try_as = |flags| verdict(61, |class| _ = class.add_method(MethodFlags::NATIVE | flags, "m", &descriptor, None));
    assert_eq!(try_as(MethodFlags::STATIC), "ok");
    assert!(try_as(MethodFlags::PUBLIC).contains("Too many arguments"));
}

#[test]
fn a_generic_variable_needs_its_plain_entry() {
    let with_slots = |plain, generic| {
        verdict(61, |class| {
            let (name, descriptor, mut code) = (class.pool.utf8("v").0, class.pool.utf8("I").0, sample::returning());
            code.max_locals = 2;
            for (table, slot) in [("LocalVariableTable", plain), ("LocalVariableTypeTable", generic)] {
                code.attributes.push(Attribute::new(&mut class.pool, table, words(&[1, 0, 1, name, descriptor, slot])));
            }
            class.add_method(MethodFlags::empty(), "m", "()V", Some(code));
        })
    };
    assert_eq!(with_slots(1, 1), "ok");
    assert_eq!(with_slots(0, 1), "ClassFormatError: LVTT entry for 'v' in class file p/A does not match any LVT entry");
}

#[test]
fn a_class_at_the_limits_of_the_format_passes() {
    let outcome = verdict(61, |class| {
        let descriptors: Vec<_> = (0..255).map(|depth| class.pool.utf8(&format!("{}I", "[".repeat(depth)))).collect();
        for number in 0..usize::from(u16::MAX) {
            class.add_field(FieldFlags::empty(), &format!("f{}", number / 255), "I").descriptor =
                descriptors[number % 255];
        }
    });
    assert_eq!(outcome, "ok");
}
