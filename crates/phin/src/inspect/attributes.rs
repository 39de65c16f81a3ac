//! Attributes as JSON values: a text, a list of texts, or rows with named columns.

use phin_classfile::attribute::{
    Annotation, Attributes, ElementValue, FrameChange, LocalVariable, Module, PackageAccess, StackMapFrame,
    TypeAnnotation, VerificationType,
};
use phin_classfile::{Attribute as A, BaseType, Constant, List, PoolIndex};
use serde_json::{Value, json};

use super::constants::{Texts, flags};
use super::report::Attribute;

/// Every attribute but `Code`, which has a place of its own if it is well formed.
pub fn all<'data>(attributes: Attributes<'data>, texts: &Texts<'_, 'data>) -> Vec<Attribute> {
    describe(attributes, texts, true)
}

/// A record's components are shown only at the top, since a faulty class could nest them without end.
fn describe<'data>(attributes: Attributes<'data>, texts: &Texts<'_, 'data>, is_top: bool) -> Vec<Attribute> {
    let described = attributes.filter_map(|raw| {
        let value = match raw.decode(texts.pool) {
            Ok(A::Code(_)) => return None,
            Ok(A::Record(components)) if is_top => rows(components, |component| {
                let attributes = describe(component.attributes, texts, false);
                let named = [("name".into(), component.name), ("descriptor".into(), component.descriptor)];
                let columns = named.into_iter().map(|(column, index)| (column, texts.show(index).into()));
                Value::Object(columns.chain(attributes.into_iter().map(|it| (it.name, it.value))).collect())
            }),
            Ok(attribute) => value(attribute, texts).unwrap_or_else(|| json!({ "length": raw.bytes().len() })),
            Err(error) => json!({ "malformed": error.to_string() }),
        };
        Some(Attribute { name: texts.show(raw.name_index()), value })
    });
    described.collect()
}

fn rows<T>(items: impl IntoIterator<Item = T>, row: impl FnMut(T) -> Value) -> Value {
    items.into_iter().map(row).collect()
}

fn value(attribute: A<'_>, texts: &Texts<'_, '_>) -> Option<Value> {
    let annotations = |list: List<'_, Annotation<'_>>| rows(list, |it| annotation(it, texts).into());
    Some(match attribute {
        A::Synthetic | A::Deprecated => Value::Null,
        A::ConstantValue(index)
        | A::Signature(index)
        | A::SourceFile(index)
        | A::ModuleMainClass(index)
        | A::NestHost(index) => texts.show(index).into(),
        A::Exceptions(list) | A::ModulePackages(list) | A::NestMembers(list) | A::PermittedSubclasses(list) => {
            texts.all(list).into()
        }
        A::SourceDebugExtension(text) => text.to_str_lossy().lines().collect(),
        A::LineNumberTable(table) => rows(table, |row| json!({ "line": row.line, "start": row.start.0 })),
        A::LocalVariableTable(table) | A::LocalVariableTypeTable(table) => rows(table, |row| variable(row, texts)),
        A::StackMapTable(frames) => rows(frames, |frame| match frame {
            Ok(frame) => stack_map_frame(frame, texts),
            Err(error) => json!({ "malformed": error.to_string() }),
        }),
        A::InnerClasses(table) => rows(table, |row| {
            let (outer, name) = (texts.maybe(row.outer), texts.maybe(row.name));
            json!({ "class": texts.show(row.inner), "outer": outer, "name": name, "flags": flags(row.access_flags) })
        }),
        A::EnclosingMethod(place) => json!({ "class": texts.show(place.class), "method": texts.maybe(place.method) }),
        A::MethodParameters(table) => {
            rows(table, |row| json!({ "name": texts.maybe(row.name), "flags": flags(row.access_flags) }))
        }
        A::BootstrapMethods(methods) => rows(
            methods.enumerate(),
            |(index, it)| json!({ "index": index, "method": texts.show(it.method), "arguments": texts.all(it.arguments) }),
        ),
        A::RuntimeVisibleAnnotations(list) | A::RuntimeInvisibleAnnotations(list) => annotations(list),
        A::RuntimeVisibleParameterAnnotations(lists) | A::RuntimeInvisibleParameterAnnotations(lists) => rows(
            lists.enumerate(),
            |(position, list)| json!({ "parameter": position, "annotations": annotations(list) }),
        ),
        A::RuntimeVisibleTypeAnnotations(list) | A::RuntimeInvisibleTypeAnnotations(list) => {
            rows(list, |it| type_annotation(it, texts))
        }
        A::AnnotationDefault(default) => element(default, texts).into(),
        A::Module(declaration) => module(declaration, texts),
        _ => return None,
    })
}

fn variable(LocalVariable { start, length, name, descriptor, local }: LocalVariable, texts: &Texts<'_, '_>) -> Value {
    let end = start.offset(length.into());
    json!({ "slot": local.0, "name": texts.show(name), "type": texts.show(descriptor), "start": start.0, "end": end.0 })
}

fn stack_map_frame(StackMapFrame { bci, change }: StackMapFrame<'_>, texts: &Texts<'_, '_>) -> Value {
    let entry = |entry| -> Value {
        match entry {
            VerificationType::Object(class) => texts.show(class).into(),
            VerificationType::Uninitialized(bci) => format!("uninitialized {bci}").into(),
            VerificationType::UninitializedThis => "uninitializedThis".into(),
            simple => format!("{simple:?}").to_lowercase().into(),
        }
    };
    match change {
        FrameChange::Same => json!({ "at": bci.0, "kind": "same" }),
        FrameChange::OneOnStack(only) => json!({ "at": bci.0, "kind": "same", "stack": [entry(only)] }),
        FrameChange::Chop(count) => json!({ "at": bci.0, "kind": "chop", "count": count }),
        FrameChange::Append(locals) => json!({ "at": bci.0, "kind": "append", "locals": rows(locals, entry) }),
        FrameChange::Full { locals, stack } => {
            json!({ "at": bci.0, "kind": "full", "locals": rows(locals, entry), "stack": rows(stack, entry) })
        }
    }
}

fn type_name(descriptor: PoolIndex, texts: &Texts<'_, '_>) -> String {
    texts
        .pool
        .field_type(descriptor)
        .map_or_else(|_| texts.show(descriptor), |parsed| texts.counted(|| parsed.to_string()))
}

/// As Java source would have it.
fn annotation(Annotation { descriptor, elements }: Annotation<'_>, texts: &Texts<'_, '_>) -> String {
    let pairs: Vec<_> = elements.map(|it| format!("{} = {}", texts.show(it.name), element(it.value, texts))).collect();
    let name = type_name(descriptor, texts);
    if pairs.is_empty() { format!("@{name}") } else { format!("@{name}({})", pairs.join(", ")) }
}

fn element(value: ElementValue<'_>, texts: &Texts<'_, '_>) -> String {
    match value {
        ElementValue::Primitive(base, index) => match (base, texts.pool.get(index)) {
            (BaseType::Boolean, Ok(Constant::Integer(value))) => (value != 0).to_string(),
            (BaseType::Char, Ok(Constant::Integer(unit))) => char::from_u32(unit as u32)
                .map_or_else(|| format!("'\\u{unit:04x}'"), |character| format!("{character:?}")),
            _ => texts.show(index),
        },
        ElementValue::String(text) => format!("{:?}", texts.show(text)),
        ElementValue::Enum { descriptor, name } => format!("{}.{}", type_name(descriptor, texts), texts.show(name)),
        ElementValue::Class(descriptor) if texts.pool.utf8(descriptor).is_ok_and(|text| text == "V") => {
            "void.class".into()
        }
        ElementValue::Class(descriptor) => format!("{}.class", type_name(descriptor, texts)),
        ElementValue::Annotation(nested) => annotation(nested, texts),
        ElementValue::Array(values) => {
            format!("{{{}}}", values.map(|it| element(it, texts)).collect::<Vec<_>>().join(", "))
        }
    }
}

fn type_annotation(it: TypeAnnotation<'_>, texts: &Texts<'_, '_>) -> Value {
    let (target, path) =
        (format!("{:#04x} {:?}", it.target_type, it.target), rows(it.path, |step| format!("{step:?}").into()));
    json!({ "annotation": annotation(it.annotation, texts), "target": target, "path": path })
}

fn module(module: Module<'_>, texts: &Texts<'_, '_>) -> Value {
    let access = |it: PackageAccess<'_>| json!({ "package": texts.show(it.package), "flags": flags(it.flags), "to": texts.all(it.to) });
    json!({
        "name": texts.show(module.name),
        "version": texts.maybe(module.version),
        "flags": flags(module.flags),
        "requires": rows(module.requires, |it| {
            json!({ "module": texts.show(it.module), "flags": flags(it.flags), "version": texts.maybe(it.version) })
        }),
        "exports": rows(module.exports, access),
        "opens": rows(module.opens, access),
        "uses": texts.all(module.uses),
        "provides": rows(module.provides, |it| json!({ "service": texts.show(it.service), "with": texts.all(it.with) })),
    })
}
