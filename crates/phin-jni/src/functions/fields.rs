//! Reading and writing fields.

use phin_runtime::prelude::*;

use crate::boundary::{JniEnv, given};
use crate::types::{FieldId, JavaType, Object};

/// The object that holds the field, and its offset there.
#[inline]
fn locate(env: &mut Env, target: Object, field: Field) -> JavaResult<(Local, u32)> {
    if !field.is_static() {
        return given(env, target).map(|object| (object, field.offset()));
    }
    let (mirror, offset) = env.static_field(field);
    Ok((mirror.local(), offset))
}

#[inline(never)]
fn read(env: &mut Env, target: Object, id: FieldId) -> JavaResult<Value> {
    let field = id.get(env)?;
    locate(env, target, field).map(|(holder, offset)| jdk::read_field(env.obj(holder), offset, field.base_type()))
}

#[inline(never)]
fn write(env: &mut Env, target: Object, id: FieldId, value: Value) -> JavaResult<()> {
    let field = id.get(env)?;
    locate(env, target, field)
        .map(|(holder, offset)| jdk::write_field(env.obj(holder), offset, field.base_type(), value))
}

pub(super) extern "C" fn get<T: JavaType>(jni: JniEnv, target: Object, id: FieldId) -> T {
    jni.enter(|env| read(env, target, id).map(T::from_value))
}

pub(super) extern "C" fn set<T: JavaType>(jni: JniEnv, target: Object, id: FieldId, value: T) {
    jni.enter(|env| write(env, target, id, value.into_value(env)));
}
