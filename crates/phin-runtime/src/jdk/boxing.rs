//! The wrapper classes of the primitive types.

use phin_classfile::BaseType;

use super::{JdkClass, JdkField};
use crate::prelude::*;

super::library! {
    boolean = "java/lang/Boolean" { fields { VALUE = "value" } }
    byte = "java/lang/Byte" { fields { VALUE = "value" } }
    character = "java/lang/Character" { fields { VALUE = "value" } }
    short = "java/lang/Short" { fields { VALUE = "value" } }
    integer = "java/lang/Integer" { fields { VALUE = "value" } }
    long = "java/lang/Long" { fields { VALUE = "value" } }
    float = "java/lang/Float" { fields { VALUE = "value" } }
    double = "java/lang/Double" { fields { VALUE = "value" } }
}

static WRAPPERS: [(BaseType, &JdkClass, &JdkField); 8] = [
    (BaseType::Int, &integer::CLASS, &integer::VALUE),
    (BaseType::Long, &long::CLASS, &long::VALUE),
    (BaseType::Boolean, &boolean::CLASS, &boolean::VALUE),
    (BaseType::Double, &double::CLASS, &double::VALUE),
    (BaseType::Float, &float::CLASS, &float::VALUE),
    (BaseType::Char, &character::CLASS, &character::VALUE),
    (BaseType::Byte, &byte::CLASS, &byte::VALUE),
    (BaseType::Short, &short::CLASS, &short::VALUE),
];

/// A new wrapper that holds `value`, which is of that type.
pub fn boxed(env: &mut Env, base_type: BaseType, value: Value) -> JavaResult<Local> {
    let &(_, class, field) = WRAPPERS.iter().find(|wrapper| wrapper.0 == base_type).expect("every type has one");
    let wrapper = env.allocate(class)?;
    write_field(env.obj(wrapper), field.offset(), Some(base_type), value);
    Ok(wrapper)
}

/// What `object` holds, if it is a wrapper.
pub fn unboxed(env: &Env, object: Local) -> Option<(BaseType, Value)> {
    let class = env.class_of(object);
    let &(base_type, _, field) = WRAPPERS.iter().find(|wrapper| wrapper.1.is(class))?;
    Some((base_type, read_field(env.obj(object), field.offset(), Some(base_type))))
}

/// A field or an element of that type, where `None` stands for a reference.
pub fn read_field(object: Obj<'_>, offset: u32, base_type: Option<BaseType>) -> Value {
    match base_type {
        None => object.get_ref_volatile(offset).map(Obj::local).into(),
        Some(BaseType::Boolean | BaseType::Byte) => object.get_volatile::<i8>(offset).into(),
        Some(BaseType::Char) => object.get_volatile::<u16>(offset).into(),
        Some(BaseType::Short) => object.get_volatile::<i16>(offset).into(),
        Some(BaseType::Int) => object.get_volatile::<i32>(offset).into(),
        Some(BaseType::Long) => object.get_volatile::<i64>(offset).into(),
        Some(BaseType::Float) => object.get_volatile::<f32>(offset).into(),
        Some(BaseType::Double) => object.get_volatile::<f64>(offset).into(),
    }
}

/// The counterpart of [`read_field`].
pub fn write_field(object: Obj<'_>, offset: u32, base_type: Option<BaseType>, value: Value) {
    let bits = value.to_bits();
    match base_type {
        None => object.set_ref(offset, value.object()),
        Some(BaseType::Boolean) => object.set(offset, bits as u8 & 1),
        Some(BaseType::Byte) => object.set(offset, bits as u8),
        Some(BaseType::Char | BaseType::Short) => object.set(offset, bits as u16),
        Some(BaseType::Int | BaseType::Float) => object.set(offset, bits as u32),
        Some(BaseType::Long | BaseType::Double) => object.set(offset, bits),
    }
}
