//! The values that an agent takes from a frame or gives to it: local variables, and an early result.

use phin_classfile::instruction::Kind;
use phin_classfile::{BaseType, FieldType, Local as Slot};
use phin_interpreter::{Frame, Unary, VariableError};
use phin_jni::{Object, Out};
use phin_runtime::prelude::*;

use super::answer;
use super::frames::{on_stack, on_still_stack};
use super::members::declared_variables;
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};

/// The C type for one kind of value.
pub(super) trait Passed: Copy {
    const KIND: Kind;

    fn from_value(value: Value) -> Self;

    fn into_value(self, env: &Env) -> Value;
}

impl Passed for Object {
    const KIND: Kind = Kind::Reference;

    fn from_value(value: Value) -> Self {
        value.object().map(Local::handle)
    }

    fn into_value(self, env: &Env) -> Value {
        env.local(self).into()
    }
}

macro_rules! primitives {
    ($($rust:ty: $kind:ident, $from_bits:expr;)*) => {$(
        impl Passed for $rust {
            const KIND: Kind = Kind::$kind;

            fn from_value(value: Value) -> Self {
                $from_bits(value.to_bits())
            }

            fn into_value(self, _: &Env) -> Value {
                self.into()
            }
        }
    )*};
}

primitives! {
    i32: Int, |bits| bits as i32;
    i64: Long, |bits| bits as i64;
    f32: Float, |bits| f32::from_bits(bits as u32);
    f64: Double, f64::from_bits;
}

impl From<VariableError> for Error {
    fn from(error: VariableError) -> Self {
        if error == VariableError::Absent { Self::INVALID_SLOT } else { Self::TYPE_MISMATCH }
    }
}

/// Goes by names, as a descriptor has nothing else.
fn is_assignable(class: Class, declared: FieldType<'_>) -> bool {
    if let Some((own, component)) = class.component().zip(declared.component()) {
        return is_assignable(own, component);
    }
    match declared {
        FieldType::Base(base_type) => class.base_type() == Some(base_type),
        _ => {
            let mut supertypes = class.ancestry().chain(class.all_interfaces().iter().copied());
            let is_named = |name| name == "java/lang/Object" || supertypes.any(|supertype| supertype.name() == name);
            !class.is_primitive() && declared.class_name().is_some_and(is_named)
        }
    }
}

fn check_type(env: &Env, value: Value, declared: FieldType<'_>) -> Status {
    let fits = value.object().is_none_or(|object| is_assignable(env.class_of(object), declared));
    ensure(value.kind() == Some(declared.kind()) && fits, Error::TYPE_MISMATCH)
}

/// The variable with an agent's number, and its type if the method has a table of those.
fn declaration(Frame { method, bci }: Frame, slot: i32) -> Result<(Slot, Option<FieldType<'static>>), Error> {
    ensure(!method.is_native(), Error::OPAQUE_FRAME)?;
    let (slot, rows) = (Slot(u16::try_from(slot).map_err(|_| Error::INVALID_SLOT)?), declared_variables(method));
    if rows.is_empty() {
        return Ok((slot, None));
    }
    // A range that starts here comes before one that ends here.
    let covering = rows
        .iter()
        .filter(|row| row.local == slot && (row.start.0..=row.start.0 + u32::from(row.length)).contains(&bci.0));
    let row = covering.max_by_key(|row| row.start).ok_or(Error::INVALID_SLOT)?;
    Ok((slot, method.pool().utf8(row.descriptor).ok().and_then(FieldType::parse)))
}

pub(super) extern "C" fn get<T: Passed>(
    agent: &Environment,
    thread: Object,
    depth: i32,
    slot: i32,
    out: Out<T>,
) -> Status {
    agent.require(Can::VARIABLES)?;
    on_stack(thread, |stack| {
        let (position, frame) = stack.at(depth)?;
        let (slot, declared) = declaration(frame, slot)?;
        ensure(declared.is_none_or(|declared| declared.kind() == T::KIND), Error::TYPE_MISMATCH)?;
        answer(out, T::from_value(stack.variable(position, slot, T::KIND)?))
    })
}

pub(super) extern "C" fn receiver(agent: &Environment, thread: Object, depth: i32, out: Out<Object>) -> Status {
    agent.require(Can::VARIABLES)?;
    on_stack(thread, |stack| {
        let (position, frame) = stack.at(depth)?;
        ensure(!frame.method.is_static(), Error::INVALID_SLOT)?;
        answer(out, Object::from_value(stack.variable(position, Slot(0), Kind::Reference)?))
    })
}

pub(super) extern "C" fn set<T: Passed>(
    agent: &Environment,
    thread: Object,
    depth: i32,
    slot: i32,
    value: T,
) -> Status {
    agent.require(Can::VARIABLES)?;
    on_stack(thread, |stack| {
        let ((position, frame), value) = (stack.at(depth)?, value.into_value(stack.observer));
        let (slot, declared) = declaration(frame, slot)?;
        declared.map_or(Ok(()), |declared| check_type(stack.observer, value, declared))?;
        // SAFETY: The thread is stopped. If the method does not declare the type, the agent answers for it.
        Ok(unsafe { stack.runner()?.set_variable(position, slot, value) }?)
    })
}

fn order_return(agent: &Environment, thread: Object, result: impl Fn(&Env) -> Value) -> Status {
    agent.require(Can::EARLY_RETURN)?;
    on_still_stack(thread, |stack, _| {
        let (method, result) = (stack.at(0)?.1.method, result(stack.observer));
        ensure(!method.is_native(), Error::OPAQUE_FRAME)?;
        match method.return_type() {
            Some(declared) => check_type(stack.observer, result, declared)?,
            None => ensure(result.kind().is_none(), Error::TYPE_MISMATCH)?,
        }
        let result = match method.return_type() {
            Some(FieldType::Base(narrow)) if narrow.kind() == Kind::Int && narrow != BaseType::Int => {
                Value::Int(Unary::conversion(Kind::Int, narrow).apply(result.to_bits()) as i32)
            }
            _ => result,
        };
        // SAFETY: The thread is stopped, and the type has been checked.
        ensure(unsafe { stack.runner_at_top()?.order_return(result) }, Error::OPAQUE_FRAME)
    })
}

pub(super) extern "C" fn return_early<T: Passed>(agent: &Environment, thread: Object, result: T) -> Status {
    order_return(agent, thread, |env| result.into_value(env))
}

pub(super) extern "C" fn return_nothing_early(agent: &Environment, thread: Object) -> Status {
    order_return(agent, thread, |_| Value::Void)
}
