//! The conversions that reflection applies to a value: unboxing, then widening (JLS 5.1.2).

use phin_classfile::BaseType;
use phin_runtime::exceptions::ILLEGAL_ARGUMENT;
use phin_runtime::prelude::*;

/// A primitive value and its type.
pub(super) type Typed = (BaseType, Value);

fn widened((from, value): Typed, to: BaseType) -> Option<Value> {
    use BaseType::{Byte, Char, Double, Float, Int, Long, Short};
    let integer = if let Value::Long(long) = value { long } else { value.int().into() };
    match (from, to, value) {
        _ if from == to => Some(value),
        (Byte, Short, _) | (Byte | Short | Char, Int, _) => Some(value),
        (Byte | Short | Char | Int, Long, _) => Some(Value::Long(integer)),
        (Byte | Short | Char | Int | Long, Float, _) => Some(Value::Float(integer as f32)),
        (Byte | Short | Char | Int | Long, Double, _) => Some(Value::Double(integer as f64)),
        (Float, Double, Value::Float(float)) => Some(Value::Double(float.into())),
        _ => None,
    }
}

pub(super) fn mismatch<T>(env: &mut Env) -> JavaResult<T> {
    env.throw_new(ILLEGAL_ARGUMENT, "argument type mismatch")
}

/// `None` stands for an object that is no wrapper.
pub(super) fn widen(env: &mut Env, value: Option<Typed>, to: BaseType) -> JavaResult<Value> {
    value.and_then(|value| widened(value, to)).map_or_else(|| mismatch(env), Ok)
}

/// What a wrapper holds. Null is refused.
pub(super) fn unbox(env: &mut Env, object: Option<Local>) -> JavaResult<Option<Typed>> {
    match object {
        Some(object) => Ok(jdk::unboxed(env, object)),
        None => env.throw_without_message(ILLEGAL_ARGUMENT),
    }
}

/// A value as an object, where a type of `None` is a reference or `void`.
pub(super) fn to_object(env: &mut Env, base_type: Option<BaseType>, value: Value) -> JavaResult<Option<Local>> {
    base_type.map_or(Ok(value.object()), |base_type| jdk::boxed(env, base_type, value).map(Some))
}

#[cfg(test)]
mod tests {
    use BaseType::*;

    use super::*;

    #[test]
    fn only_the_widening_conversions_of_the_language_are_made() {
        let targets = |from, value| -> String {
            let all = [Boolean, Byte, Char, Short, Int, Long, Float, Double].into_iter();
            all.filter(|&to| widened((from, value), to).is_some()).map(|to| char::from(to as u8)).collect()
        };
        assert_eq!(targets(Boolean, Value::Int(1)), "Z");
        assert_eq!(targets(Byte, Value::Int(1)), "BSIJFD");
        assert_eq!(targets(Char, Value::Int(1)), "CIJFD");
        assert_eq!(targets(Short, Value::Int(1)), "SIJFD");
        assert_eq!(targets(Long, Value::Long(1)), "JFD");
        assert_eq!(targets(Float, Value::Float(1.0)), "FD");
        assert_eq!(targets(Double, Value::Double(1.0)), "D");
    }

    #[test]
    fn widening_keeps_the_sign() {
        assert!(matches!(widened((Byte, Value::Int(-3)), Long), Some(Value::Long(-3))));
        assert!(matches!(widened((Long, Value::Long(-1 << 40)), Double), Some(Value::Double(-1_099_511_627_776.0))));
    }
}
