//! The same work for noak as `walk` is for phin. noak decodes the whole pool when it opens a class.
//! It is spared line number tables, whose rows version 0.7.0 reads with the wrong width.

use std::hint::black_box;

use noak::error::DecodeError;
use noak::reader::attributes::StackMapFrame;
use noak::reader::cpool::ConstantPool;
use noak::reader::{Attribute, AttributeContent as Content, Class};

type Result<T = ()> = std::result::Result<T, DecodeError>;

fn consume<T>(items: impl IntoIterator<Item = Result<T>>) -> Result {
    items.into_iter().try_for_each(|item| item.map(|item| drop(black_box(item))))
}

pub fn walk(bytes: &[u8]) -> Result {
    let class = Class::new(bytes)?;
    let pool = class.pool();
    consume(class.interfaces())?;
    class.fields().into_iter().try_for_each(|field| attributes(field?.attributes(), pool))?;
    class.methods().into_iter().try_for_each(|method| attributes(method?.attributes(), pool))?;
    attributes(class.attributes(), pool)
}

fn attributes<'data>(all: impl IntoIterator<Item = Result<Attribute<'data>>>, pool: &ConstantPool<'data>) -> Result {
    for attribute in all {
        let attribute = attribute?;
        if pool.get(attribute.name())?.content.as_bytes() == b"LineNumberTable" {
            continue;
        }
        match attribute.read_content(pool)? {
            Content::Code(code) => {
                consume(code.raw_instructions())?;
                consume(code.exception_handlers().map(Ok))?;
                attributes(code.attributes(), pool)?;
            }
            Content::StackMapTable(table) => {
                for frame in table.iter() {
                    match frame?.1 {
                        StackMapFrame::Append { locals } => consume(locals)?,
                        StackMapFrame::Full { locals, stack } => consume(locals.chain(stack))?,
                        other => drop(black_box(other)),
                    }
                }
            }
            Content::LocalVariableTable(table) => consume(table.locals())?,
            Content::LocalVariableTypeTable(table) => consume(table.locals())?,
            Content::Exceptions(table) => consume(table.exceptions())?,
            Content::NestMembers(table) => consume(table.classes())?,
            Content::PermittedSubclasses(table) => consume(table.classes())?,
            Content::InnerClasses(table) => consume(table.classes())?,
            Content::MethodParameters(table) => consume(table.parameters())?,
            Content::BootstrapMethods(table) => {
                table.methods().into_iter().try_for_each(|it| consume(it?.arguments()))?
            }
            Content::RuntimeVisibleAnnotations(table) => {
                table.annotations().into_iter().try_for_each(|it| consume(it?.pairs()))?;
            }
            Content::Record(table) => {
                table.components().into_iter().try_for_each(|it| attributes(it?.attributes(), pool))?
            }
            other => drop(black_box(other)),
        }
    }
    Ok(())
}
