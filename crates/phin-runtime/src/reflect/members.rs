//! Making `Field`, `Method`, `Constructor` and `RecordComponent` objects.

use phin_classfile::attribute::{Attributes, RecordComponent};
use phin_classfile::{FieldFlags, FieldType, MethodFlags, Mutf8};
use phin_linker::{Reason, Signature};

use super::attributes::{self, ANNOTATIONS, TYPE_ANNOTATIONS};
use crate::classes;
use crate::jdk::{JdkClass, JdkField};
use crate::prelude::*;

/// The fields that `Field`, `Method` and `Constructor` each declare for themselves.
struct MemberFields {
    class: &'static JdkClass,
    holder: &'static JdkField,
    slot: &'static JdkField,
    modifiers: &'static JdkField,
    signature: &'static JdkField,
    annotations: &'static JdkField,
}

macro_rules! member_fields {
    ($class:ident) => {
        MemberFields {
            class: &jdk::$class::CLASS,
            holder: &jdk::$class::HOLDER,
            slot: &jdk::$class::SLOT,
            modifiers: &jdk::$class::MODIFIERS,
            signature: &jdk::$class::SIGNATURE,
            annotations: &jdk::$class::ANNOTATIONS,
        }
    };
}

/// What fields and methods have in common in a class file.
struct Declaration<'a> {
    /// The edition that has the attributes.
    holder: Class,
    index: u16,
    flags: u16,
    attributes: Attributes<'a>,
}

/// A new `Field`.
pub fn reflect_field(env: &mut Env, field: Field) -> JavaResult<Local> {
    classes::hold_newest_edition(env, field.holder());
    let field = field.current();
    let (holder, flags) = (field.edition(), (field.flags() & FieldFlags::all()).bits());
    let field_type = type_in(env, holder, FieldType::parse(field.descriptor()))?;
    let declaration = Declaration { holder, index: field.index(), flags, attributes: attributes::of_field(field) };
    let object = new_member(env, &member_fields!(field), declaration)?;
    set_name(env, object, &jdk::field::NAME, field.name())?;
    env.set_ref(object, &jdk::field::TYPE, env.mirror(field_type));
    if jdk::field::TRUSTED_FINAL.exists() {
        env.set(object, &jdk::field::TRUSTED_FINAL, u8::from(jdk::releases::is_trusted_final(field)));
    }
    Ok(object)
}

/// A new `Constructor` or `Method`.
pub fn reflect_method(env: &mut Env, method: Method) -> JavaResult<Local> {
    use jdk::{constructor, reflect_method};
    classes::hold_newest_edition(env, method.holder());
    let (index, method) = (method.original().index(), method.current());
    let (holder, attributes) = (method.edition(), attributes::of_method(method));
    let parameters = method.parsed_descriptor().parameters().map(|parameter| type_in(env, holder, Some(parameter)));
    let parameters: Vec<Class> = parameters.collect::<JavaResult<_>>()?;
    let return_type = type_in(env, holder, method.return_type())?;
    let thrown = method.info().map(|info| info.exceptions()).unwrap_or_default();
    let thrown: Vec<Class> =
        thrown.iter().map(|index| classes::resolve_class(env, holder, index)).collect::<JavaResult<_>>()?;

    let (common, parameter_types, exception_types, parameter_annotations) = if method.is_constructor() {
        use constructor::{EXCEPTION_TYPES, PARAMETER_ANNOTATIONS, PARAMETER_TYPES};
        (member_fields!(constructor), &PARAMETER_TYPES, &EXCEPTION_TYPES, &PARAMETER_ANNOTATIONS)
    } else {
        use reflect_method::{EXCEPTION_TYPES, PARAMETER_ANNOTATIONS, PARAMETER_TYPES};
        (member_fields!(reflect_method), &PARAMETER_TYPES, &EXCEPTION_TYPES, &PARAMETER_ANNOTATIONS)
    };
    let flags = (method.flags() & MethodFlags::all()).bits();
    let object = new_member(env, &common, Declaration { holder, index, flags, attributes })?;
    for (field, classes) in [(parameter_types, parameters), (exception_types, thrown)] {
        classes::new_mirror_array(env, &classes).map(|array| env.set_ref(object, field, array))?;
    }
    let annotations = attributes::bytes(env, holder, attributes, "RuntimeVisibleParameterAnnotations")?;
    env.set_ref(object, parameter_annotations, annotations);
    if !method.is_constructor() {
        set_name(env, object, &reflect_method::NAME, method.name())?;
        env.set_ref(object, &reflect_method::RETURN_TYPE, env.mirror(return_type));
        let default = attributes::bytes(env, holder, attributes, "AnnotationDefault")?;
        env.set_ref(object, &reflect_method::DEFAULT, default);
    }
    Ok(object)
}

fn new_member(env: &mut Env, fields: &MemberFields, declaration: Declaration<'_>) -> JavaResult<Local> {
    let Declaration { holder, index, flags, attributes } = declaration;
    let signature = attributes::signature(env, holder, attributes)?;
    let annotations = attributes::bytes(env, holder, attributes, ANNOTATIONS)?;
    let is_marked_synthetic = attributes.named(holder.pool(), "Synthetic").next().is_some();
    let flags = if is_marked_synthetic { flags | FieldFlags::SYNTHETIC.bits() } else { flags };
    let object = env.allocate(fields.class)?;
    env.set_ref(object, fields.holder, env.mirror(holder));
    env.set(object, fields.slot, i32::from(index));
    env.set(object, fields.modifiers, i32::from(flags));
    env.set_ref(object, fields.signature, signature);
    env.set_ref(object, fields.annotations, annotations);
    Ok(object)
}

/// A new `RecordComponent`.
pub fn new_record_component(env: &mut Env, record: Class, component: RecordComponent<'_>) -> JavaResult<Local> {
    use jdk::record_component as fields;
    let text = |index| record.pool().utf8(index).unwrap_or_default();
    let (name, descriptor) = (text(component.name), text(component.descriptor));
    let object = env.allocate(&fields::CLASS)?;
    env.set_ref(object, &fields::HOLDER, env.mirror(record));
    set_name(env, object, &fields::NAME, name)?;
    let component_type = type_in(env, record, FieldType::parse(descriptor))?;
    env.set_ref(object, &fields::TYPE, env.mirror(component_type));

    let getter = [b"()", descriptor.as_bytes()].concat();
    let getter = Signature::new(name, Mutf8::from_bytes(&getter));
    let accessor = record.declared_method(getter).filter(|method| !method.is_static());
    let parts = [
        (&fields::ACCESSOR, accessor.map(|accessor| reflect_method(env, accessor)).transpose()?),
        (&fields::SIGNATURE, attributes::signature(env, record, component.attributes)?.map(|it| env.intern(it))),
        (&fields::ANNOTATIONS, attributes::bytes(env, record, component.attributes, ANNOTATIONS)?),
        (&fields::TYPE_ANNOTATIONS, attributes::bytes(env, record, component.attributes, TYPE_ANNOTATIONS)?),
    ];
    parts.into_iter().for_each(|(field, value)| env.set_ref(object, field, value));
    Ok(object)
}

/// The library compares members' names by identity.
fn set_name(env: &mut Env, object: Local, field: &JdkField, name: Mutf8<'_>) -> JavaResult<()> {
    env.new_interned(name).map(|name| env.set_ref(object, field, name))
}

/// The class that a descriptor in `holder` names.
fn type_in(env: &mut Env, holder: Class, named: Option<FieldType<'_>>) -> JavaResult<Class> {
    classes::load_type(env, holder.original(), named, Reason::Reflection)
}
