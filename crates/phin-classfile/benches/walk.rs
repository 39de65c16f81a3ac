//! The work that "parsing" means in the benchmarks: every constant, attribute and instruction is decoded.

use std::hint::black_box;

use phin_classfile::attribute::{Attributes, FrameChange};
use phin_classfile::{Attribute, ClassFile, ConstantPool, Result};

fn consume<T>(item: T) {
    black_box(item);
}

pub fn walk(class: &ClassFile<'_>) -> Result<()> {
    let pool = class.pool();
    pool.iter().for_each(consume);
    class.interfaces().iter().for_each(consume);
    class.fields().try_for_each(|field| attributes(field.attributes(), pool))?;
    class.methods().try_for_each(|method| attributes(method.attributes(), pool))?;
    attributes(class.attributes(), pool)
}

fn attributes<'data>(all: Attributes<'data>, pool: &ConstantPool<'data>) -> Result<()> {
    for attribute in all {
        match attribute.decode(pool)? {
            Attribute::Code(code) => {
                for decoded in code.instructions() {
                    consume(decoded?);
                }
                code.handlers.iter().for_each(consume);
                attributes(code.attributes, pool)?;
            }
            Attribute::StackMapTable(frames) => {
                for frame in frames {
                    match frame?.change {
                        FrameChange::Append(locals) => locals.for_each(consume),
                        FrameChange::Full { locals, stack } => locals.chain(stack).for_each(consume),
                        other => consume(other),
                    }
                }
            }
            Attribute::LineNumberTable(rows) => rows.iter().for_each(consume),
            Attribute::LocalVariableTable(rows) | Attribute::LocalVariableTypeTable(rows) => {
                rows.iter().for_each(consume)
            }
            Attribute::Exceptions(rows) | Attribute::NestMembers(rows) | Attribute::PermittedSubclasses(rows) => {
                rows.iter().for_each(consume);
            }
            Attribute::InnerClasses(rows) => rows.iter().for_each(consume),
            Attribute::MethodParameters(rows) => rows.iter().for_each(consume),
            Attribute::BootstrapMethods(methods) => methods.flat_map(|method| method.arguments).for_each(consume),
            Attribute::RuntimeVisibleAnnotations(annotations) => {
                annotations.flat_map(|it| it.elements).for_each(consume)
            }
            Attribute::Record(mut components) => components.try_for_each(|it| attributes(it.attributes, pool))?,
            other => consume(other),
        }
    }
    Ok(())
}
