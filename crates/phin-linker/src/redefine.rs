//! What a new edition of a class may change: its code, its constants and most attributes, but not its shape.

use phin_classfile::{ClassFile, FieldFlags, MethodFlags, Mutf8, PoolIndex};

use crate::derive::{class_flags, method_flags};
use crate::{Attachments, Class, Signature};

/// A difference that a redefinition may not make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForbiddenChange {
    /// In the superclass, or in the interfaces or their order.
    Supertypes,
    /// In the class's access flags.
    ClassFlags,
    /// In the nest, the record's components or the permitted subclasses.
    Attribute,
    /// In the fields, their order or their flags.
    Fields,
    /// In the flags of a method, other than `native`.
    MethodFlags,
    /// A method that the class does not have.
    AddedMethod,
    /// A method that the file does not have.
    DeletedMethod,
}

/// The first reason, in HotSpot's order, why `new` cannot be an edition of `class`.
///
/// # Panics
/// If the class has no file.
pub fn forbidden_change<A: Attachments>(class: Class<A>, new: &ClassFile<'_>) -> Option<ForbiddenChange> {
    let old = class.file().expect("only a class that keeps its file is redefined");
    if old.super_name() != new.super_name() || !old.interface_names().eq(new.interface_names()) {
        Some(ForbiddenChange::Supertypes)
    } else if class.flags() != class_flags(new) {
        Some(ForbiddenChange::ClassFlags)
    } else if class_lists(old) != class_lists(new) || components(old) != components(new) {
        Some(ForbiddenChange::Attribute)
    } else if fields(old) != fields(new) {
        Some(ForbiddenChange::Fields)
    } else {
        let change_of = |method: phin_classfile::Method<'_, '_>| {
            let Some(known) = class.declared_method(Signature::new(method.name(), method.descriptor())) else {
                return Some(ForbiddenChange::AddedMethod);
            };
            let difference = known.flags() ^ method_flags(method.name(), method.access_flags());
            (!(difference - MethodFlags::NATIVE).is_empty()).then_some(ForbiddenChange::MethodFlags)
        };
        let is_shorter = new.methods().count() < class.methods().len();
        new.methods().find_map(change_of).or(is_shorter.then_some(ForbiddenChange::DeletedMethod))
    }
}

/// The nest's host, its members and the permitted subclasses, each in order of name.
fn class_lists<'a>(file: &ClassFile<'a>) -> [Option<Vec<Mutf8<'a>>>; 3] {
    let names = |all: Vec<PoolIndex>| {
        let mut names: Vec<_> = all.into_iter().map(|it| file.pool().class_name(it).unwrap_or_default()).collect();
        names.sort_unstable();
        names
    };
    let members = Some(file.nest_members().into_iter().collect());
    let permitted = file.permitted_subclasses().map(|all| all.into_iter().collect());
    [file.nest_host().map(|host| vec![host]), members, permitted].map(|list| list.map(names))
}

fn components<'a>(file: &ClassFile<'a>) -> Option<Vec<[Mutf8<'a>; 2]>> {
    let text = |index| file.pool().utf8(index).unwrap_or_default();
    Some(file.record_components()?.into_iter().map(|it| [text(it.name), text(it.descriptor)]).collect())
}

fn fields<'a>(file: &ClassFile<'a>) -> Vec<(FieldFlags, Mutf8<'a>, Mutf8<'a>)> {
    file.fields().map(|it| (it.access_flags() & FieldFlags::all(), it.name(), it.descriptor())).collect()
}
