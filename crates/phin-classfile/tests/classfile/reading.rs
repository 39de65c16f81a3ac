use phin_classfile::{Bci, ClassFile, Constant, ErrorKind, MemberKind, PoolIndex, Tag, Version};

use crate::sample;

#[test]
fn gives_the_names_of_the_class_and_its_members() {
    let bytes = sample::rich().to_bytes().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    assert_eq!((class.name().to_string(), class.version()), ("p/A".into(), Version::new(61, 0)));
    assert_eq!(class.super_name().unwrap(), "java/lang/Object");
    assert_eq!(class.interface_names().collect::<Vec<_>>(), ["java/io/Serializable"]);
    let (field, method) = (class.field(0).unwrap(), class.method(0).unwrap());
    assert_eq!([field.name(), field.descriptor(), method.name(), method.descriptor()], ["größe", "J", "run", "(I)V"]);
    assert!(class.field(1).is_none() && class.method(1).is_none());
}

#[test]
fn a_long_takes_two_entries_and_the_second_is_unusable() {
    let bytes = sample::rich().to_bytes().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    let index = class.field(0).unwrap().constant_value().unwrap().unwrap();
    assert_eq!(class.pool().get(index), Ok(Constant::Long(-2)));
    assert_eq!([0, index.0 + 1, u16::MAX].map(|index| class.pool().tag(PoolIndex(index))), [None; 3]);
}

#[test]
fn a_constant_of_the_wrong_kind_is_an_error_at_that_constant() {
    let bytes = sample::rich().to_bytes().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    let index = class.this_class();
    let error = class.pool().utf8(index).unwrap_err();
    assert_eq!(*error.kind(), ErrorKind::WrongConstant { index, expected: "Utf8", found: Some(Tag::Class) });
    assert_eq!(bytes[error.offset()], Tag::Class as u8);
}

#[test]
fn a_call_site_leads_to_its_bootstrap_method() {
    let bytes = sample::rich().to_bytes().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    let pool = class.pool();
    let site = pool.iter().find_map(|(index, _)| pool.invoke_dynamic(index).ok()).unwrap();
    let bootstrap = class.bootstrap_method(site.bootstrap_method).unwrap();
    let callee = pool.member_ref(pool.method_handle(bootstrap.method).unwrap().reference).unwrap();
    assert_eq!((callee.kind, callee.name.to_string()), (MemberKind::InterfaceMethod, "take".into()));
    assert_eq!(pool.string(bootstrap.arguments.get(0).unwrap()).unwrap(), "\0");
    assert_eq!(*class.bootstrap_method(2).unwrap_err().kind(), ErrorKind::NoBootstrapMethod(2));
}

#[test]
fn a_line_is_that_of_the_nearest_row_before_the_instruction_in_any_order() {
    let bytes = sample::rich().to_bytes().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    let code = class.method(0).unwrap().code().unwrap().unwrap();
    assert_eq!([0, 1, 24, 29].map(|bci| code.line_at(class.pool(), Bci(bci)).unwrap()), [10, 10, 11, 11]);
}

#[test]
fn a_class_can_be_read_from_another_thread_under_a_shorter_lifetime() {
    fn shorten<'short>(class: &'short ClassFile<'_>) -> &'short ClassFile<'short> {
        class
    }
    let bytes = sample::rich().to_bytes().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| shorten(&class).name()).join().unwrap()), "p/A");
}
