//! `java.lang.reflect.Array`.

use phin_classfile::BaseType;
use phin_interpreter::Intrinsic;
use phin_interpreter::Trap;
use phin_linker::{MAX_DIMENSIONS, size_of_value};
use phin_runtime::classes;
use phin_runtime::exceptions::{ILLEGAL_ARGUMENT, INDEX_OUT_OF_BOUNDS};
use phin_runtime::prelude::*;

use super::conversion::{Typed, to_object, unbox, widen};
use crate::binding::Raw;
use crate::{Native, native};

macro_rules! getter {
    ($name:literal, $base_type:ident, $rust:ty, $from_bits:expr) => {
        native!($name, |env: &mut Env, array: Local, index: i32| -> JavaResult<$rust> {
            get_primitive(env, array, index, BaseType::$base_type).map(Value::to_bits).map($from_bits)
        })
    };
}

macro_rules! setter {
    ($name:literal, $base_type:ident, $rust:ty) => {
        native!($name, |env: &mut Env, array: Local, index: i32, value: $rust| {
            let base_type = primitive_type(env, array)?;
            store_primitive(env, array, index, base_type, Some((BaseType::$base_type, value.into())))
        })
    };
}

pub(super) static NATIVES: &[Native] = &[
    native!("newArray", new_array).intrinsic(Intrinsic::NewArray),
    native!("multiNewArray", new_multi_array),
    native!("getLength", length, leaf: |env: &Env, array: Raw| {
        array.obj(env).filter(|array| array.shape().is_array()).map(|array| array.length() as i32)
    }),
    native!("get", get),
    native!("set", set),
    getter!("getBoolean", Boolean, bool, |bits| bits != 0),
    getter!("getByte", Byte, i8, |bits| bits as i8),
    getter!("getChar", Char, u16, |bits| bits as u16),
    getter!("getShort", Short, i16, |bits| bits as i16),
    getter!("getInt", Int, i32, |bits| bits as i32),
    getter!("getLong", Long, i64, |bits| bits as i64),
    getter!("getFloat", Float, f32, |bits| f32::from_bits(bits as u32)),
    getter!("getDouble", Double, f64, f64::from_bits),
    setter!("setBoolean", Boolean, bool),
    setter!("setByte", Byte, i8),
    setter!("setChar", Char, u16),
    setter!("setShort", Short, i16),
    setter!("setInt", Int, i32),
    setter!("setLong", Long, i64),
    setter!("setFloat", Float, f32),
    setter!("setDouble", Double, f64),
];

fn new_array(env: &mut Env, component: Class, length: i32) -> JavaResult<Local> {
    array_class(env, component, &[length]).and_then(|class| env.new_array_of(class, length))
}

fn new_multi_array(env: &mut Env, element: Class, lengths: Local) -> JavaResult<Local> {
    let lengths = env.obj(lengths).to_vec::<i32>();
    if lengths.is_empty() || lengths.len() > MAX_DIMENSIONS.into() {
        return env.throw_new(ILLEGAL_ARGUMENT, "Wrong number of dimensions");
    }
    array_class(env, element, &lengths).and_then(|class| env.new_multi_array(class, &lengths))
}

/// The class that has one more dimension than `element` for each of `lengths`.
fn array_class(env: &mut Env, element: Class, lengths: &[i32]) -> JavaResult<Class> {
    if let Some(&negative) = lengths.iter().find(|&&length| length < 0) {
        return env.fail(Trap::NegativeArraySize(negative));
    }
    let is_void = element.is_primitive() && element.base_type().is_none();
    if is_void || usize::from(element.dimensions()) + lengths.len() > MAX_DIMENSIONS.into() {
        return env.throw_without_message(ILLEGAL_ARGUMENT);
    }
    lengths.iter().try_fold(element, |component, _| classes::array_class(env, component))
}

fn component(env: &mut Env, array: Local) -> JavaResult<Class> {
    env.class_of(array).component().map_or_else(|| env.throw_new(ILLEGAL_ARGUMENT, "Argument is not an array"), Ok)
}

fn primitive_type(env: &mut Env, array: Local) -> JavaResult<BaseType> {
    let base_type = component(env, array)?.base_type();
    base_type.map_or_else(|| env.throw_new(ILLEGAL_ARGUMENT, "Argument is not an array of primitive type"), Ok)
}

fn length(env: &mut Env, array: Local) -> JavaResult<i32> {
    component(env, array).map(|_| env.obj(array).length() as i32)
}

fn checked(env: &mut Env, array: Local, index: i32) -> JavaResult<u32> {
    let index = u32::try_from(index).ok().filter(|&index| index < env.obj(array).length());
    index.map_or_else(|| env.throw_without_message(INDEX_OUT_OF_BOUNDS), Ok)
}

fn load(env: &mut Env, array: Local, index: i32, base_type: Option<BaseType>) -> JavaResult<Value> {
    let (index, array) = (checked(env, array, index)?, env.obj(array));
    Ok(match base_type {
        None => array.element_ref(index).map(Obj::local).into(),
        Some(BaseType::Boolean | BaseType::Byte) => array.element::<i8>(index).into(),
        Some(BaseType::Char) => array.element::<u16>(index).into(),
        Some(BaseType::Short) => array.element::<i16>(index).into(),
        Some(BaseType::Int) => array.element::<i32>(index).into(),
        Some(BaseType::Long) => array.element::<i64>(index).into(),
        Some(BaseType::Float) => array.element::<f32>(index).into(),
        Some(BaseType::Double) => array.element::<f64>(index).into(),
    })
}

fn get(env: &mut Env, array: Local, index: i32) -> JavaResult<Option<Local>> {
    let base_type = component(env, array)?.base_type();
    load(env, array, index, base_type).and_then(|value| to_object(env, base_type, value))
}

fn get_primitive(env: &mut Env, array: Local, index: i32, wanted: BaseType) -> JavaResult<Value> {
    let base_type = primitive_type(env, array)?;
    load(env, array, index, Some(base_type)).and_then(|value| widen(env, Some((base_type, value)), wanted))
}

fn set(env: &mut Env, array: Local, index: i32, value: Option<Local>) -> JavaResult<()> {
    let component = component(env, array)?;
    if let Some(base_type) = component.base_type() {
        return unbox(env, value).and_then(|value| store_primitive(env, array, index, base_type, value));
    }
    let index = checked(env, array, index)?;
    if value.is_some_and(|value| !env.class_of(value).is_subtype_of(component)) {
        return env.throw_new(ILLEGAL_ARGUMENT, "array element type mismatch");
    }
    env.obj(array).set_element_ref(index, value);
    Ok(())
}

fn store_primitive(
    env: &mut Env,
    array: Local,
    index: i32,
    base_type: BaseType,
    value: Option<Typed>,
) -> JavaResult<()> {
    let (index, bits) = (checked(env, array, index)?, widen(env, value, base_type)?.to_bits());
    let array = env.obj(array);
    match size_of_value(Some(base_type)) {
        1 => array.set_element(index, bits as u8),
        2 => array.set_element(index, bits as u16),
        4 => array.set_element(index, bits as u32),
        _ => array.set_element(index, bits),
    }
    Ok(())
}
