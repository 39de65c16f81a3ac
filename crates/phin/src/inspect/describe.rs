//! Builds the report.

use anyhow::Result;
use bitflags::Flags;
use phin_classfile::{ClassFile, FieldType, FormatOptions, MethodDescriptor};

use super::arguments::Arguments;
use super::constants::{Texts, flags};
use super::input::Input;
use super::report::{Constant, Member, Report};
use super::{attributes, code, linked};

pub fn class(class: &ClassFile<'_>, input: &Input, arguments: &Arguments) -> Result<Report> {
    let texts = &Texts::new(class.pool());
    let constant = |(index, constant): (_, phin_classfile::Constant<'_>)| Constant {
        value: texts.show(index),
        index: usize::from(index) as u16,
        kind: constant.tag().name(),
    };
    let methods = class.methods().map(|method| {
        let body = method.code().ok().flatten().filter(|_| arguments.code || arguments.frames);
        Member { code: body.map(|body| code::describe(body, texts)), ..member(method, texts) }
    });
    let mut report = Report {
        name: class.name().to_string(),
        source: input.source.clone(),
        size: class.bytes().len(),
        version: class.version().to_string(),
        java: class.version().release().0,
        flags: flags(class.access_flags()),
        superclass: texts.maybe(class.super_class()),
        interfaces: texts.all(class.interfaces()),
        attributes: attributes::all(class.attributes(), texts),
        pool: arguments.pool.then(|| class.pool().iter().map(constant).collect()),
        fields: class.fields().map(|field| member(field, texts)).collect(),
        methods: methods.collect(),
        layout: None,
        errors: Vec::new(),
    };
    texts.check_size()?;
    // A module's declaration is no class, and nothing defines or links it.
    if class.module().is_none() {
        let options = FormatOptions { release: input.release(), preview: true, name: Some(class.name()) };
        if let Err(error) = ClassFile::parse_checked(class.bytes(), &options) {
            report.errors.push(format!("{}: {error} (near byte {})", simple_name(error.java_class()), error.offset()));
        } else if let Some(jdk) = input.jdk.as_ref().filter(|_| arguments.needs_loading()) {
            linked::add(&mut report, jdk, &input.surroundings(class, arguments), class, arguments, texts)?;
        }
    }
    texts.check_size().map(|()| report)
}

pub fn simple_name(java_class: &str) -> &str {
    java_class.trim_start_matches("java/lang/")
}

fn member<'data, F: Flags<Bits = u16>>(
    member: phin_classfile::Member<'_, 'data, F>,
    texts: &Texts<'_, 'data>,
) -> Member {
    let (name, descriptor) = (member.name(), member.descriptor());
    let declaration = || match (FieldType::parse(descriptor), MethodDescriptor::parse(descriptor)) {
        (Some(field), _) => format!("{field} {name}"),
        (_, Some(method)) => method.declaration(name),
        _ => name.to_string(),
    };
    Member {
        name: texts.show(member.name_index()),
        descriptor: texts.show(member.descriptor_index()),
        flags: flags(member.access_flags()),
        declaration: texts.counted(declaration),
        attributes: attributes::all(member.attributes(), texts),
        code: None,
    }
}
