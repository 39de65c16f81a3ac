use phin_classfile::attribute::{InnerClass, LocalVariable};
use phin_classfile::rename::Renamer;
use phin_classfile::write::{Annotation, Attribute, Class, ElementValue, RecordComponent, Standard, WriteError};
use phin_classfile::{AttributeKind, Bci, ClassFlags, Constant, FieldFlags, Local, MemberKind, MethodFlags, PoolIndex};

use crate::sample;

fn renamer() -> Renamer {
    let mut renamer = Renamer::new();
    renamer.package("org.lib", "x.y").package("org/lib/api/", "api").class("org.lib.Map", "z.Table");
    renamer.class("org/lib/Map$Entry", "z/Table$Row");
    renamer
}

fn texts(class: &Class) -> Vec<String> {
    (0..class.pool.count() as u16).filter_map(|index| Some(class.pool.text(PoolIndex(index))?.to_string())).collect()
}

#[test]
fn the_longest_rule_applies_and_only_to_whole_names() {
    for (old, new) in [
        ("org/lib/A", "x/y/A"),
        ("org/lib/sub/A$1", "x/y/sub/A$1"),
        ("org/lib/api/A", "api/A"),
        ("org/lib/Map$Keys", "z/Table$Keys"),
        ("org/lib/Mapper", "x/y/Mapper"),
        ("org/library/A", "org/library/A"),
        ("org/lib", "org/lib"),
        ("[[Lorg/lib/Map;", "[[Lz/Table;"),
    ] {
        let mut class = sample::empty();
        let index = class.pool.class(old);
        renamer().apply(&mut class).unwrap();
        assert_eq!(class.pool.class_name(index).unwrap(), new);
    }
}

#[test]
fn a_string_is_renamed_if_it_starts_with_a_name_or_is_a_descriptor() {
    for (old, new) in [
        ("org.lib.A", "x.y.A"),
        ("org.lib", "x.y"),
        ("org.lib.Map$Keys", "z.Table$Keys"),
        ("org.lib.\u{1} at a/b.c", "x.y.\u{1} at a/b.c"),
        ("/org/lib/res/data.v1.zip", "/x/y/res/data.v1.zip"),
        ("[Lorg.lib.A;", "[Lx.y.A;"),
        ("(ILorg/lib/A;)V", "(ILx/y/A;)V"),
        ("org.library.A", "org.library.A"),
        ("see org.lib.A", "see org.lib.A"),
    ] {
        assert_eq!(renamer().name(old), new);
        for keeps in [false, true] {
            let (mut class, mut renamer) = (sample::empty(), renamer());
            class.pool.string(old);
            if keeps { renamer.keep_strings() } else { &mut renamer }.apply(&mut class).unwrap();
            assert_eq!(texts(&class).last().unwrap(), if keeps { old } else { new });
        }
    }
}

#[test]
fn a_jars_files_follow_their_classes() {
    for (old, new) in [
        ("org/lib/Map.class", "z/Table.class"),
        ("org/lib/Map.properties", "z/Table.properties"),
        ("META-INF/versions/11/org/lib/A.class", "META-INF/versions/11/x/y/A.class"),
        ("META-INF/services/org.lib.api.Plugin", "META-INF/services/api.Plugin"),
        ("META-INF/MANIFEST.MF", "META-INF/MANIFEST.MF"),
    ] {
        assert_eq!(renamer().path(old), new);
    }
}

#[test]
fn classes_move_out_of_the_unnamed_package_and_into_it() {
    let mut renamer = Renamer::new();
    renamer.package("", "app").package("old", "");
    let paths = ["Main.class", "module-info.class", "old/A.class", "p/A.class"].map(|path| renamer.path(path));
    assert_eq!(paths, ["app/Main.class", "module-info.class", "A.class", "p/A.class"]);
    assert_eq!(renamer.class("Plugin", "p.Plugin").name("Plugin"), "p.Plugin");
}

#[test]
fn a_text_that_names_both_a_class_and_a_field_is_split() {
    let mut class = sample::empty();
    let named = class.pool.class("Count");
    class.add_field(FieldFlags::empty(), "Count", "LCount;");
    Renamer::new().class("Count", "p/Total").apply(&mut class).unwrap();
    let (pool, field) = (&class.pool, &class.fields[0]);
    let found = [pool.class_name(named), pool.text(field.name), pool.text(field.descriptor)].map(Option::unwrap);
    assert_eq!(found, ["p/Total", "Count", "Lp/Total;"]);
}

/// A class that names `package`, and its classes `map` and `map$entry`, once in each kind of place.
fn mentioning(package: &str, map: &str, entry: &str) -> Class {
    let mut class = sample::empty();
    let pool = &mut class.pool;
    let [constant, note, shade, literal, part, local, generic] =
        ["Constant", "Note", "Shade", "Literal", "Part", "Local", "Generic"]
            .map(|name| pool.utf8(&format!("L{package}/{name};")));
    let name = pool.utf8("name");
    pool.member(MemberKind::Method, &format!("{package}/Owner"), "call", &format!("(J[L{package}/A;)L{map};"));
    pool.add(Constant::MethodType(constant));
    pool.package(package);
    let values = vec![ElementValue::Enum { descriptor: shade, name }, ElementValue::Class(literal)];
    let annotation = Annotation { descriptor: note, elements: vec![(name, ElementValue::Array(values))] };
    let row = InnerClass {
        inner: pool.class(&format!("{map}${entry}")),
        outer: Some(pool.class(map)),
        name: Some(pool.utf8(entry)),
        access_flags: ClassFlags::empty(),
    };
    let signature = pool.utf8(&format!("<Lorg:L{package}/Bound;>L{map}<TLorg;>.{entry}<*>;"));
    let variable = |descriptor| vec![LocalVariable { start: Bci(0), length: 1, name, descriptor, local: Local(0) }];
    let mut standard = |value| Attribute::standard(pool, value).unwrap();
    let mut code = sample::returning();
    code.attributes = vec![
        standard(Standard::LocalVariableTable(variable(local))),
        standard(Standard::LocalVariableTypeTable(variable(generic))),
    ];
    let attributes = vec![standard(Standard::RuntimeInvisibleAnnotations(vec![annotation]))];
    class.attributes = vec![
        standard(Standard::Signature(signature)),
        standard(Standard::InnerClasses(vec![row])),
        standard(Standard::Record(vec![RecordComponent { name, descriptor: part, attributes }])),
    ];
    class.add_method(MethodFlags::STATIC, "run", &format!("(L{package}/Parameter;)V"), Some(code));
    class
}

#[test]
fn a_renamed_class_is_the_one_that_would_have_been_written_with_the_new_names() {
    let (mut class, expected) = (mentioning("org/lib", "org/lib/Map", "Entry"), mentioning("x/y", "z/Table", "Row"));
    renamer().apply(&mut class).unwrap();
    assert_eq!(texts(&class), texts(&expected));
    assert_eq!(class.to_bytes(), expected.to_bytes());
}

#[test]
fn a_malformed_attribute_is_named_and_the_class_is_left_alone() {
    let mut class = mentioning("org/lib", "org/lib/Map", "Entry");
    class.attributes.push(Attribute::new(&mut class.pool, "RuntimeVisibleAnnotations", [0, 1]));
    let before = class.clone();
    assert_eq!(renamer().apply(&mut class), Err(WriteError::Malformed(AttributeKind::RuntimeVisibleAnnotations)));
    assert_eq!(class, before);
}
