//! Making `Field`, `Method`, `Constructor` and `RecordComponent` objects.
//!
//! A class's members are listed in file order. So are HotSpot's fields; its methods are in the order of their names'
//! addresses, which differs from run to run.

use phin_classfile::attribute::{Attributes, RecordComponent};
use phin_classfile::{FieldFlags, FieldType, MethodFlags, Mutf8};
use phin_linker::{Reason, Signature};

use super::attributes::{self, ANNOTATIONS, TYPE_ANNOTATIONS};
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
    holder: Class,
    index: u16,
    flags: u16,
    attributes: Attributes<'a>,
}

impl Env {
    /// A new `Field`.
    pub fn reflect_field(&mut self, field: Field) -> JavaResult<Local> {
        let (holder, flags) = (field.holder(), (field.flags() & FieldFlags::all()).bits());
        let field_type = self.type_in(holder, FieldType::parse(field.descriptor()))?;
        let declaration = Declaration { holder, index: field.index(), flags, attributes: attributes::of_field(field) };
        let object = self.new_member(&member_fields!(field), declaration)?;
        self.set_name(object, &jdk::field::NAME, field.name())?;
        self.set_ref(object, &jdk::field::TYPE, self.mirror(field_type));
        if jdk::field::TRUSTED_FINAL.exists() {
            self.set(object, &jdk::field::TRUSTED_FINAL, u8::from(jdk::releases::is_trusted_final(field)));
        }
        Ok(object)
    }

    /// A new `Constructor` or `Method`.
    pub fn reflect_method(&mut self, method: Method) -> JavaResult<Local> {
        use jdk::{constructor, reflect_method};
        let (holder, attributes) = (method.holder(), attributes::of_method(method));
        let parameters = method.parsed_descriptor().parameters().map(|parameter| self.type_in(holder, Some(parameter)));
        let parameters: Vec<Class> = parameters.collect::<JavaResult<_>>()?;
        let return_type = self.type_in(holder, method.return_type())?;
        let thrown = method.info().map(|info| info.exceptions()).unwrap_or_default();
        let thrown: Vec<Class> =
            thrown.iter().map(|index| self.resolve_class(holder, index)).collect::<JavaResult<_>>()?;

        let (common, parameter_types, exception_types, parameter_annotations) = if method.is_constructor() {
            use constructor::{EXCEPTION_TYPES, PARAMETER_ANNOTATIONS, PARAMETER_TYPES};
            (member_fields!(constructor), &PARAMETER_TYPES, &EXCEPTION_TYPES, &PARAMETER_ANNOTATIONS)
        } else {
            use reflect_method::{EXCEPTION_TYPES, PARAMETER_ANNOTATIONS, PARAMETER_TYPES};
            (member_fields!(reflect_method), &PARAMETER_TYPES, &EXCEPTION_TYPES, &PARAMETER_ANNOTATIONS)
        };
        let flags = (method.flags() & MethodFlags::all()).bits();
        let object = self.new_member(&common, Declaration { holder, index: method.index(), flags, attributes })?;
        for (field, classes) in [(parameter_types, parameters), (exception_types, thrown)] {
            self.new_mirror_array(&classes).map(|array| self.set_ref(object, field, array))?;
        }
        let annotations = attributes::bytes(self, holder, attributes, "RuntimeVisibleParameterAnnotations")?;
        self.set_ref(object, parameter_annotations, annotations);
        if !method.is_constructor() {
            self.set_name(object, &reflect_method::NAME, method.name())?;
            self.set_ref(object, &reflect_method::RETURN_TYPE, self.mirror(return_type));
            let default = attributes::bytes(self, holder, attributes, "AnnotationDefault")?;
            self.set_ref(object, &reflect_method::DEFAULT, default);
        }
        Ok(object)
    }

    fn new_member(&mut self, fields: &MemberFields, declaration: Declaration<'_>) -> JavaResult<Local> {
        let Declaration { holder, index, flags, attributes } = declaration;
        let signature = attributes::signature(self, holder, attributes)?;
        let annotations = attributes::bytes(self, holder, attributes, ANNOTATIONS)?;
        let is_marked_synthetic = attributes.named(holder.pool(), "Synthetic").next().is_some();
        let flags = if is_marked_synthetic { flags | FieldFlags::SYNTHETIC.bits() } else { flags };
        let object = self.allocate(fields.class)?;
        self.set_ref(object, fields.holder, self.mirror(holder));
        self.set(object, fields.slot, i32::from(index));
        self.set(object, fields.modifiers, i32::from(flags));
        self.set_ref(object, fields.signature, signature);
        self.set_ref(object, fields.annotations, annotations);
        Ok(object)
    }

    fn new_record_component(&mut self, record: Class, component: RecordComponent<'_>) -> JavaResult<Local> {
        use jdk::record_component as fields;
        let text = |index| record.pool().utf8(index).unwrap_or_default();
        let (name, descriptor) = (text(component.name), text(component.descriptor));
        let object = self.allocate(&fields::CLASS)?;
        self.set_ref(object, &fields::HOLDER, self.mirror(record));
        self.set_name(object, &fields::NAME, name)?;
        let component_type = self.type_in(record, FieldType::parse(descriptor))?;
        self.set_ref(object, &fields::TYPE, self.mirror(component_type));

        let getter = [b"()", descriptor.as_bytes()].concat();
        let getter = Signature::new(name, Mutf8::from_bytes(&getter));
        let accessor = record.declared_method(getter).filter(|method| !method.is_static());
        let parts = [
            (&fields::ACCESSOR, accessor.map(|accessor| self.reflect_method(accessor)).transpose()?),
            (&fields::SIGNATURE, attributes::signature(self, record, component.attributes)?.map(|it| self.intern(it))),
            (&fields::ANNOTATIONS, attributes::bytes(self, record, component.attributes, ANNOTATIONS)?),
            (&fields::TYPE_ANNOTATIONS, attributes::bytes(self, record, component.attributes, TYPE_ANNOTATIONS)?),
        ];
        parts.into_iter().for_each(|(field, value)| self.set_ref(object, field, value));
        Ok(object)
    }

    /// The library compares members' names by identity.
    fn set_name(&mut self, object: Local, field: &JdkField, name: Mutf8<'_>) -> JavaResult<()> {
        self.new_interned(name).map(|name| self.set_ref(object, field, name))
    }

    /// The class that a descriptor in `holder` names.
    fn type_in(&mut self, holder: Class, named: Option<FieldType<'_>>) -> JavaResult<Class> {
        self.load_type(holder, named, Reason::Reflection)
    }
}

/// An array of the objects for some of the members of `holder`, which is linked first.
fn declared<M>(
    env: &mut Env,
    holder: Class,
    kind: &JdkClass,
    members: impl Iterator<Item = M>,
    reflect: fn(&mut Env, M) -> JavaResult<Local>,
) -> JavaResult<Local> {
    if holder.file().is_some() {
        env.link(holder)?;
    }
    let kind = env.class(kind)?;
    env.new_array_from(kind, members.collect::<Vec<_>>(), reflect)
}

pub(super) fn declared_fields(env: &mut Env, class: Class, only_public: bool) -> JavaResult<Local> {
    let fields = class.fields().filter(|field| field.is_public() || !only_public);
    declared(env, class, &jdk::field::CLASS, fields, Env::reflect_field)
}

pub(super) fn declared_methods(env: &mut Env, class: Class, only_public: bool) -> JavaResult<Local> {
    let is_listed = |it: &Method| (it.is_public() || !only_public) && !it.is_constructor() && it.name() != "<clinit>";
    declared(env, class, &jdk::reflect_method::CLASS, class.methods().filter(is_listed), Env::reflect_method)
}

pub(super) fn declared_constructors(env: &mut Env, class: Class, only_public: bool) -> JavaResult<Local> {
    let constructors = class.methods().filter(|method| method.is_constructor() && (method.is_public() || !only_public));
    declared(env, class, &jdk::constructor::CLASS, constructors, Env::reflect_method)
}

pub(super) fn record_components(env: &mut Env, class: Class) -> JavaResult<Option<Local>> {
    let Some(components) = class.file().and_then(|file| file.record_components()) else { return Ok(None) };
    let kind = env.class(&jdk::record_component::CLASS)?;
    env.new_array_from(kind, components, |env, component| env.new_record_component(class, component)).map(Some)
}
