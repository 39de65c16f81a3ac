//! The annotations with which the class library instructs the VM. Only the library's own classes may use them.

use phin_classfile::ConstantPool;
use phin_classfile::attribute::{Attribute, RawAttribute};
use phin_linker::LoaderKind;

use crate::prelude::*;

bitflags::bitflags! {
    /// The annotations that a member has.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u16 {
        /// Left out of stack traces.
        const HIDDEN = 1;
        /// The code of a method handle, which is never anyone's caller.
        const LAMBDA_FORM = 1 << 1;
        /// It asks who its caller is.
        const CALLER_SENSITIVE = 1 << 2;
        /// To be inlined whatever its size.
        const FORCE_INLINE = 1 << 3;
        /// It keeps a frame of its own.
        const DONT_INLINE = 1 << 4;
        /// It may go a little past the stack's limit.
        const RESERVED_STACK = 1 << 5;
        /// A field that changes at most once from zero or null.
        const STABLE = 1 << 6;
    }
}

const PACKAGES: [&str; 4] =
    ["Ljdk/internal/vm/annotation/", "Ljdk/internal/reflect/", "Ljava/lang/invoke/", "Lsun/reflect/"];

fn mark(descriptor: &[u8]) -> Marks {
    match PACKAGES.iter().find_map(|package| descriptor.strip_prefix(package.as_bytes())).unwrap_or_default() {
        b"Hidden;" | b"LambdaForm$Hidden;" => Marks::HIDDEN,
        b"LambdaForm$Compiled;" => Marks::LAMBDA_FORM,
        b"CallerSensitive;" => Marks::CALLER_SENSITIVE,
        b"ForceInline;" => Marks::FORCE_INLINE,
        b"DontInline;" | b"ChangesCurrentThread;" => Marks::DONT_INLINE,
        b"ReservedStackAccess;" => Marks::RESERVED_STACK,
        b"Stable;" => Marks::STABLE,
        _ => Marks::empty(),
    }
}

fn marks_in(pool: &ConstantPool<'_>, attribute: Option<RawAttribute<'_>>) -> Marks {
    let Some(Ok(Attribute::RuntimeVisibleAnnotations(annotations))) = attribute.map(|raw| raw.decode(pool)) else {
        return Marks::empty();
    };
    annotations.into_iter().filter_map(|it| pool.utf8(it.descriptor).ok()).map(|name| mark(name.as_bytes())).collect()
}

fn is_privileged(class: Class) -> bool {
    matches!(class.loader().kind(), LoaderKind::Boot | LoaderKind::Platform)
}

/// A method's marks. Every method of a hidden class is hidden.
pub fn of_method(method: Method) -> Marks {
    let holder = method.holder();
    let of_class = if holder.is_hidden() { Marks::HIDDEN } else { Marks::empty() };
    if !is_privileged(holder) {
        return of_class;
    }
    let read = || marks_in(method.pool(), method.info().and_then(|info| info.attribute("RuntimeVisibleAnnotations")));
    of_class | Marks::from_bits_retain(*crate::metadata::method_data(method).marks.get_or_init(|| read().bits()))
}

/// A field's marks.
pub fn of_field(field: Field) -> Marks {
    let attribute =
        field.info().filter(|_| is_privileged(field.holder())).and_then(|it| it.attribute("RuntimeVisibleAnnotations"));
    marks_in(field.holder().pool(), attribute)
}
