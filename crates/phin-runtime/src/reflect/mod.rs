//! `java.lang.reflect`: the objects that stand for members, and using members through them.

use crate::prelude::*;

/// The native methods of a class of the bootstrap loader that have to do with reflection.
pub(crate) fn natives_of(_class: &[u8]) -> &'static [crate::natives::Native] {
    &[]
}

impl Env {
    /// The method or constructor that a `Method` or a `Constructor` stands for.
    pub fn reflected_method(&self, object: Local) -> Option<Method> {
        let (holder, slot) = match self.class_of(object) {
            class if jdk::reflect_method::CLASS.is(class) => (&jdk::reflect_method::HOLDER, &jdk::reflect_method::SLOT),
            class if jdk::constructor::CLASS.is(class) => (&jdk::constructor::HOLDER, &jdk::constructor::SLOT),
            _ => return None,
        };
        self.mirrored(self.get_ref(object, holder)?).method_at(self.get::<i32>(object, slot).try_into().ok()?)
    }

    /// The field that a `Field` stands for.
    pub fn reflected_field(&self, object: Local) -> Option<Field> {
        let holder =
            jdk::field::CLASS.is(self.class_of(object)).then(|| self.get_ref(object, &jdk::field::HOLDER))??;
        self.mirrored(holder).field_at(self.get::<i32>(object, &jdk::field::SLOT).try_into().ok()?)
    }
}
