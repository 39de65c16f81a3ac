//! Visits every use of a `Utf8` constant, and gives it the text that it should have there.
//!
//! One constant can be a class's name in one place and a string or a field's name in another. Its first use changes it
//! where it stands, so that no old name is left in the pool, and a use that wants another text gets a new constant.

use hashbrown::HashMap;

use super::texts::Role;
use super::{Renamer, simple_name};
use crate::attribute::{AttributeKind, InnerClass};
use crate::mutf8::Mutf8;
use crate::pool::{Constant, PoolIndex, Tag};
use crate::write::{Annotation, Attribute, Class, Contents, ElementValue, Entry, Member, Pool, Standard, WriteError};

type Visited = Result<(), WriteError>;

struct Renaming<'a> {
    renamer: &'a Renamer,
    old: &'a Pool,
    /// By index, the entries that replace old ones.
    replaced: Vec<Option<Entry>>,
    /// By index, whether a use has settled the constant's text.
    is_settled: Vec<bool>,
    /// The texts that follow the old constants, and their indices.
    added: Vec<Vec<u8>>,
    positions: HashMap<Vec<u8>, PoolIndex>,
    known: HashMap<(PoolIndex, Role), PoolIndex>,
}

pub(super) fn renamed(class: &Class, renamer: &Renamer) -> Result<Class, WriteError> {
    let (old, (added, positions, known)) = (&class.pool, Default::default());
    let (replaced, is_settled) = (vec![None; old.count()], vec![false; old.count()]);
    let mut renaming = Renaming { renamer, old, replaced, is_settled, added, positions, known };
    let (mut fields, mut methods, mut attributes) =
        (class.fields.clone(), class.methods.clone(), class.attributes.clone());
    // Attributes that are not understood keep their indices, and mostly name members, so the members come first.
    fields.iter_mut().for_each(|field| renaming.member(field));
    methods.iter_mut().for_each(|method| renaming.member(method));
    renaming.constants()?;
    fields.iter_mut().try_for_each(|field| renaming.attributes(&mut field.attributes, 0))?;
    methods.iter_mut().try_for_each(|method| renaming.attributes(&mut method.attributes, 0))?;
    renaming.attributes(&mut attributes, 0)?;
    let mut pool = old.map(|index| renaming.replaced[usize::from(index)].take());
    renaming.added.into_iter().for_each(|contents| _ = pool.push(Entry { tag: Tag::Utf8, contents }));
    Ok(Class { pool, fields, methods, attributes, interfaces: class.interfaces.clone(), ..*class })
}

impl Renaming<'_> {
    fn text(&mut self, index: &mut PoolIndex, role: Role) {
        let Some(old) = self.old.text(*index) else { return };
        let key = (*index, role);
        *index = self.known.get(&key).copied().unwrap_or_else(|| {
            let new = self.renamer.in_text(old.as_bytes(), role);
            let settled = self.settle(key.0, old, new.as_deref().unwrap_or(old.as_bytes()));
            self.known.insert(key, settled);
            settled
        });
    }

    /// The index that a use of the constant at `index` must have to see the text `new`.
    fn settle(&mut self, index: PoolIndex, old: Mutf8<'_>, new: &[u8]) -> PoolIndex {
        let replaced = &mut self.replaced[usize::from(index)];
        if !std::mem::replace(&mut self.is_settled[usize::from(index)], true) && new != old.as_bytes() {
            *replaced = Some(Entry { tag: Tag::Utf8, contents: new.into() });
        }
        if replaced.as_ref().map_or(old.as_bytes(), |entry| &entry.contents) == new {
            return index;
        }
        *self.positions.entry(new.into()).or_insert_with(|| {
            self.added.push(new.into());
            PoolIndex((self.old.count() + self.added.len() - 1) as u16)
        })
    }

    fn constants(&mut self) -> Visited {
        let count = u16::try_from(self.old.count()).map_err(|_| WriteError::TooMany("constants"))?;
        for index in (1..count).map(PoolIndex) {
            let Some(mut constant) = self.old.constant(index) else { continue };
            match &mut constant {
                Constant::Class(name) => self.text(name, Role::Class),
                Constant::String(text) => self.text(text, Role::String),
                Constant::MethodType(descriptor) => self.text(descriptor, Role::Descriptor),
                Constant::Package(name) => self.text(name, Role::Package),
                Constant::Module(name) => self.text(name, Role::Other),
                Constant::NameAndType { name, descriptor } => self.name_and_descriptor(name, descriptor),
                _ => continue,
            }
            if Some(constant) != self.old.constant(index) {
                self.replaced[usize::from(index)] = Some(constant.into());
            }
        }
        Ok(())
    }

    fn name_and_descriptor(&mut self, name: &mut PoolIndex, descriptor: &mut PoolIndex) {
        self.text(name, Role::Other);
        self.text(descriptor, Role::Descriptor);
    }

    fn member<F>(&mut self, member: &mut Member<F>) {
        self.name_and_descriptor(&mut member.name, &mut member.descriptor);
    }

    /// `depth` counts the attributes around these. Those that hold others are defined only at the top.
    fn attributes(&mut self, attributes: &mut [Attribute], depth: usize) -> Visited {
        use AttributeKind as K;
        for attribute in attributes {
            match (attribute.kind(self.old), &mut attribute.contents) {
                (_, Contents::Code(code) | Contents::Unframed(code)) => {
                    self.attributes(&mut code.attributes, depth + 1)?
                }
                // These are large, and hold no text.
                (None | Some(K::LineNumberTable | K::StackMapTable | K::BootstrapMethods), _) => {}
                (Some(K::Code | K::Record), _) if depth > 0 => {}
                (Some(kind), _) => {
                    let mut value =
                        attribute.to_standard(self.old).ok().flatten().ok_or(WriteError::Malformed(kind))?;
                    self.standard(&mut value, depth)?;
                    attribute.contents = value.into_contents()?;
                }
            }
            self.text(&mut attribute.name, Role::Other);
        }
        Ok(())
    }

    fn standard(&mut self, value: &mut Standard, depth: usize) -> Visited {
        use Standard as S;
        match value {
            S::Code(code) => self.attributes(&mut code.attributes, depth + 1)?,
            S::Signature(signature) => self.text(signature, Role::Signature),
            S::SourceFile(name) => self.text(name, Role::Other),
            S::LocalVariableTable(rows) => {
                rows.iter_mut().for_each(|row| self.name_and_descriptor(&mut row.name, &mut row.descriptor))
            }
            S::LocalVariableTypeTable(rows) => {
                for row in rows {
                    self.text(&mut row.name, Role::Other);
                    self.text(&mut row.descriptor, Role::Signature);
                }
            }
            S::InnerClasses(rows) => rows.iter_mut().for_each(|row| self.inner_class(row)),
            S::RuntimeVisibleAnnotations(list) | S::RuntimeInvisibleAnnotations(list) => {
                list.iter_mut().for_each(|annotation| self.annotation(annotation))
            }
            S::RuntimeVisibleParameterAnnotations(lists) | S::RuntimeInvisibleParameterAnnotations(lists) => {
                lists.iter_mut().flatten().for_each(|annotation| self.annotation(annotation))
            }
            S::RuntimeVisibleTypeAnnotations(list) | S::RuntimeInvisibleTypeAnnotations(list) => {
                list.iter_mut().for_each(|typed| self.annotation(&mut typed.annotation))
            }
            S::AnnotationDefault(value) => self.element_value(value),
            S::MethodParameters(rows) => {
                rows.iter_mut().filter_map(|row| row.name.as_mut()).for_each(|name| self.text(name, Role::Other))
            }
            S::Module(module) => {
                let versions = module.requires.iter_mut().map(|row| &mut row.version).chain([&mut module.version]);
                versions.flatten().for_each(|version| self.text(version, Role::Other));
            }
            S::Record(components) => {
                for component in components {
                    self.name_and_descriptor(&mut component.name, &mut component.descriptor);
                    self.attributes(&mut component.attributes, depth + 1)?;
                }
            }
            // These reach texts only through other constants.
            S::LineNumberTable(_)
            | S::StackMapTable(_)
            | S::Exceptions(_)
            | S::ConstantValue(_)
            | S::EnclosingMethod(_)
            | S::Synthetic
            | S::Deprecated
            | S::SourceDebugExtension(_)
            | S::BootstrapMethods(_)
            | S::ModulePackages(_)
            | S::ModuleMainClass(_)
            | S::NestHost(_)
            | S::NestMembers(_)
            | S::PermittedSubclasses(_) => {}
        }
        Ok(())
    }

    /// The simple name changes only if the last part of the class's name does.
    fn inner_class(&mut self, row: &mut InnerClass) {
        let Some((index, old)) = row.name.and_then(|index| Some((index, self.old.text(index)?))) else { return };
        let class = self.old.class_name(row.inner).unwrap_or_default().as_bytes();
        let renamed = self.renamer.in_class_name(class).filter(|new| simple_name(new) != simple_name(class));
        row.name = Some(self.settle(index, old, renamed.as_deref().map_or(old.as_bytes(), simple_name)));
    }

    fn annotation(&mut self, annotation: &mut Annotation) {
        self.text(&mut annotation.descriptor, Role::Descriptor);
        for (name, value) in &mut annotation.elements {
            self.text(name, Role::Other);
            self.element_value(value);
        }
    }

    fn element_value(&mut self, value: &mut ElementValue) {
        match value {
            ElementValue::Primitive(..) => {}
            ElementValue::String(text) => self.text(text, Role::String),
            ElementValue::Enum { descriptor, name } => self.name_and_descriptor(name, descriptor),
            ElementValue::Class(descriptor) => self.text(descriptor, Role::Descriptor),
            ElementValue::Annotation(annotation) => self.annotation(annotation),
            ElementValue::Array(values) => values.iter_mut().for_each(|value| self.element_value(value)),
        }
    }
}
