//! The objects of `java.lang.reflect` that stand for members.
//!
//! Such an object names its member by the holder's mirror and a `slot`, which is the member's position in the class file.
//! Its attributes are those of the class's newest edition.

pub mod attributes;
mod members;
mod renumber;

pub use self::members::{new_record_component, reflect_field, reflect_method};
pub use self::renumber::constant_source;
use crate::prelude::*;

/// The method or constructor that a `Method` or a `Constructor` stands for.
pub fn reflected_method(env: &Env, object: Local) -> Option<Method> {
    let (holder, slot) = match env.class_of(object) {
        class if jdk::reflect_method::CLASS.is(class) => (&jdk::reflect_method::HOLDER, &jdk::reflect_method::SLOT),
        class if jdk::constructor::CLASS.is(class) => (&jdk::constructor::HOLDER, &jdk::constructor::SLOT),
        _ => return None,
    };
    env.mirrored(env.get_ref(object, holder)?).method_at(env.get::<i32>(object, slot).try_into().ok()?)
}

/// The field that a `Field` stands for.
pub fn reflected_field(env: &Env, object: Local) -> Option<Field> {
    let holder = jdk::field::CLASS.is(env.class_of(object)).then(|| env.get_ref(object, &jdk::field::HOLDER))??;
    env.mirrored(holder).field_at(env.get::<i32>(object, &jdk::field::SLOT).try_into().ok()?)
}
