//! What must come back unchanged from the typed values. `cargo xtask rewrite` uses it too.

use phin_classfile::attribute::Attributes;
use phin_classfile::signature::{ClassSignature, MethodSignature, TypeSignature};
use phin_classfile::write::{self, Pool, Standard};
use phin_classfile::{Attribute, ClassFile, ConstantPool, Mutf8};

/// Describes the first attribute or signature that is not encoded as the class has it.
pub fn check(class: &ClassFile<'_>) -> Result<(), String> {
    let mut copy = Pool::from(class.pool());
    let members =
        class.fields().map(|field| field.attributes()).chain(class.methods().map(|method| method.attributes()));
    members.chain([class.attributes()]).try_for_each(|all| check_attributes(all, class.pool(), &mut copy))
}

fn check_attributes(all: Attributes<'_>, pool: &ConstantPool<'_>, copy: &mut Pool) -> Result<(), String> {
    for raw in all {
        let decoded = raw.decode(pool).map_err(|error| error.to_string())?;
        let text = |index| pool.utf8(index).unwrap_or_default();
        match decoded {
            Attribute::Code(code) => {
                check_attributes(code.attributes, pool, copy)?;
                continue;
            }
            Attribute::Record(mut parts) => parts.try_for_each(|part| check_attributes(part.attributes, pool, copy))?,
            Attribute::Signature(index) => check_signature(text(index))?,
            Attribute::LocalVariableTypeTable(rows) => {
                rows.iter().try_for_each(|row| check_signature(text(row.descriptor)))?
            }
            _ => {}
        }
        let Some(value) = Standard::copy_of(decoded).map_err(|error| error.to_string())? else { continue };
        let written = write::Attribute::standard(copy, value.clone()).map_err(|error| error.to_string())?;
        // A frame has a long form, which a compiler may use where the short one would do.
        let is_equivalent =
            || matches!(value, Standard::StackMapTable(_)) && written.to_standard(copy) == Ok(Some(value.clone()));
        if written.contents != write::Contents::Bytes(raw.bytes().into()) && !is_equivalent() {
            return Err(format!("{:?} is written differently", value.kind()));
        }
    }
    Ok(())
}

fn check_signature(text: Mutf8<'_>) -> Result<(), String> {
    let encoded = (MethodSignature::parse(text).map(|parsed| parsed.encode()))
        .or_else(|_| ClassSignature::parse(text).map(|parsed| parsed.encode()))
        .or_else(|_| TypeSignature::parse(text).map(|parsed| parsed.encode()));
    match encoded {
        Ok(encoded) if encoded.as_mutf8() == text => Ok(()),
        other => Err(format!("the signature {text} becomes {other:?}")),
    }
}
