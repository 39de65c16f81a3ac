//! Every class of every installed JDK, through every stage.

use phin_classfile::attribute::Attributes;
use phin_classfile::write::{self, Assembler, Pool};
use phin_classfile::{Attribute, ClassFile, Code, ConstantPool, FormatOptions, Instruction, Version};
use phin_verifier::Verifier;

use crate::library::{Image, Library};

fn decode_all(attributes: Attributes<'_>, pool: &ConstantPool<'_>, copy: &mut Pool) -> phin_classfile::Result<()> {
    for attribute in attributes {
        match attribute.decode(pool)? {
            Attribute::Code(code) => {
                reassemble(code, copy)?;
                decode_all(code.attributes, pool, copy)?;
            }
            Attribute::StackMapTable(mut frames) => frames.try_for_each(|frame| frame.map(drop))?,
            Attribute::Record(mut components) => {
                components.try_for_each(|part| decode_all(part.attributes, pool, copy))?
            }
            _ => {}
        }
    }
    Ok(())
}

/// Each instruction has its opcode's length, and encodes to bytes that mean the same.
fn reassemble(code: Code<'_>, pool: &mut Pool) -> phin_classfile::Result<()> {
    let mut assembler = Assembler::new(pool);
    for decoded in code.instructions() {
        let decoded = decoded?;
        assert!(decoded.opcode.length().is_none_or(|length| decoded.bci.offset(length as i32) == decoded.next));
        assembler.push(decoded.instruction);
        while assembler.position() < decoded.next {
            assembler.push(Instruction::Nop);
        }
    }
    let bytes = assembler.finish(0, 0).unwrap().bytes;
    if bytes != code.bytes {
        for decoded in code.instructions() {
            let decoded = decoded?;
            assert_eq!(phin_classfile::instruction::decode(&bytes, decoded.bci)?.instruction, decoded.instruction);
        }
    }
    Ok(())
}

#[test]
fn every_class_passes_the_format_checks_decodes_and_is_written_back_unchanged() {
    for image in Image::all() {
        let options = FormatOptions { release: image.release(), preview: true, name: None };
        for (_, bytes) in &image.classes {
            let class = ClassFile::parse(bytes).unwrap();
            let name = class.name();
            match ClassFile::parse_checked(bytes, &options) {
                Ok(_) => assert!(class.module().is_none(), "{name}"),
                Err(error) => {
                    assert_eq!(error.to_string(), "<Unknown> is not a class because access_flag ACC_MODULE is set")
                }
            }
            let mut copy = write::Class::from(&class);
            assert!(copy.to_bytes().unwrap() == *bytes, "{name} is not written back as it was");
            let fields = class.fields().map(|field| field.attributes());
            for attributes in
                fields.chain(class.methods().map(|method| method.attributes())).chain([class.attributes()])
            {
                decode_all(attributes, class.pool(), &mut copy.pool).unwrap_or_else(|error| panic!("{name}: {error}"));
            }
        }
    }
}

#[test]
fn every_class_passes_type_checking() {
    for image in Image::all() {
        let (library, mut verifier) = (Library::of(&image), Verifier::new(image.release()));
        for (_, bytes) in &image.classes {
            let class = ClassFile::parse(bytes).unwrap();
            let outcome = verifier.verify(&class, &mut library.around(&class));
            outcome.unwrap_or_else(|failure| panic!("{}: {failure:#}", class.name()));
        }
    }
}

#[test]
fn every_class_that_java_5_could_hold_passes_type_inference() {
    for image in Image::all() {
        let (library, mut verifier) = (Library::of(&image), Verifier::new(image.release()));
        let mut inferred = 0;
        for (_, bytes) in &image.classes {
            let mut bytes = bytes.clone();
            bytes[4..8].copy_from_slice(&[0, 0, 0, 49]);
            let class = ClassFile::parse(&bytes).unwrap();
            assert_eq!(class.version(), Version::new(49, 0));
            if phin_mutants::fits_old_versions(&class) {
                let outcome = verifier.verify(&class, &mut library.around(&class));
                outcome.unwrap_or_else(|failure| panic!("{}: {failure:#}", class.name()));
                inferred += 1;
            }
        }
        assert!(inferred > image.classes.len() / 2);
    }
}
