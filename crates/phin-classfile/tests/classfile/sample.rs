//! The classes that tests start from.

use phin_classfile::attribute::VerificationType;
use phin_classfile::instruction::{Instruction, InvokeKind, Kind};
use phin_classfile::write::{Assembler, Attribute, Class, Code};
use phin_classfile::{ClassFlags, Constant, FieldFlags, Local, MemberKind, MethodFlags, ReferenceKind, Version};

pub fn empty() -> Class {
    Class::new(Version::new(61, 0), ClassFlags::PUBLIC, "p/A", "java/lang/Object")
}

pub fn returning() -> Code {
    Code { max_locals: 1, bytes: vec![0xb1], ..Code::default() }
}

pub fn words(numbers: &[u16]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

/// A legal class with a little of everything.
pub fn rich() -> Class {
    let mut class = empty();
    class.add_interface("java/io/Serializable");
    let value = class.pool.add(Constant::Long(-2));
    let value = Attribute::index(&mut class.pool, "ConstantValue", value);
    class.add_field(FieldFlags::STATIC, "größe", "J").attributes.push(value);

    let mut code = Assembler::new(&mut class.pool);
    let [start, end] = [code.label(), code.label()];
    let callee = code.pool.member(MemberKind::InterfaceMethod, "p/B", "take", "(J[Lp/A;)V");
    code.bind(start).push(Instruction::Load(Kind::Int, Local(0))).table_switch(end, 5, &[start, end]);
    code.push(Instruction::Invoke(InvokeKind::Interface, callee));
    code.bind(end)
        .frame(&[VerificationType::Integer], &[])
        .push(Instruction::Return(None))
        .handler(start, end, end, None);
    let mut code = code.finish(4, 1).unwrap();
    code.attributes.push(Attribute::new(&mut class.pool, "LineNumberTable", words(&[2, 24, 11, 0, 10])));
    class.add_method(MethodFlags::STATIC, "run", "(I)V", Some(code));

    let pool = &mut class.pool;
    let handle = pool.method_handle(ReferenceKind::InvokeInterface, callee);
    let (name_and_type, text) = (pool.name_and_type("site", "()V"), pool.string("\0"));
    pool.add(Constant::InvokeDynamic { bootstrap_method: 1, name_and_type });
    class.attributes.push(Attribute::bootstrap_methods(pool, &[(handle, &[]), (handle, &[text])]).unwrap());
    let (annotation, name) = (pool.utf8("Lp/Note;"), pool.utf8("value"));
    let nested = [words(&[1, annotation.0, 1, name.0]), b"[\0\x01s".into(), words(&[name.0])].concat();
    class.attributes.push(Attribute::new(pool, "RuntimeVisibleAnnotations", nested));
    let member = pool.class("p/A$B");
    class.attributes.push(Attribute::indices(pool, "NestMembers", &[member]).unwrap());
    class.attributes.push(Attribute::new(pool, "InnerClasses", words(&[1, member.0, class.this_class.0, name.0, 8])));
    class
}
