//! A class as its source declared it, which its access flags alone do not tell.

use phin_classfile::ClassFlags;

use crate::prelude::*;

/// What `Class.getModifiers` returns. A nested class has its flags in the `InnerClasses` attribute.
pub fn modifiers(class: Class) -> u16 {
    let closed = ClassFlags::ABSTRACT | ClassFlags::FINAL;
    let Some(file) = class.file() else {
        let access = ClassFlags::PUBLIC | ClassFlags::PRIVATE | ClassFlags::PROTECTED;
        let element = class.component().map_or(ClassFlags::PUBLIC.bits(), |_| modifiers(class.element()));
        return element & access.bits() | closed.bits();
    };
    let is_itself =
        |inner| inner == file.this_class() || file.pool().class_name(inner).is_ok_and(|name| name == class.name());
    let declared = file.inner_classes().iter().find(|entry| is_itself(entry.inner)).map(|entry| entry.access_flags);
    (declared.unwrap_or(class.flags()) & (ClassFlags::all() - ClassFlags::SUPER - ClassFlags::MODULE)).bits()
}

/// What `Class.isRecord` returns.
pub fn is_record(class: Class) -> bool {
    class.is_final()
        && class.superclass().is_some_and(|parent| parent.name() == "java/lang/Record")
        && class.file().is_some_and(|file| file.record_components().is_some())
}
