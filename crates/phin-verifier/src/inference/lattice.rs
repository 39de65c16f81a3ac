//! Assignment and merging of types for inference (JVMS 4.10.2.2). Interfaces count as `Object`.

use super::{Goal, Inference};
use crate::context::Context;
use crate::fault::{Halt, Step};
use crate::names::Name;
use crate::problem::Problem;
use crate::types::Type;

/// An array of primitives is, to its supertypes, an `Object` with one dimension less.
fn as_references(array: Type) -> (Name, u8) {
    match array.element() {
        element if element.is_primitive() => (Name::OBJECT, array.dimensions() - 1),
        element => (element, array.dimensions()),
    }
}

/// Why two types are joined. For an assignment it matters only whether the result is the target.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Assignment,
    Merge,
}

impl Context<'_, '_> {
    #[inline]
    pub(super) fn fits(&mut self, value: Type, target: Type) -> Step<bool> {
        Ok(value == target || target == Type::TOP || self.join(value, target, Purpose::Assignment)? == target)
    }

    /// The most specific type that both have; `TOP` if there is none.
    pub(super) fn merge(&mut self, value: Type, target: Type) -> Step<Type> {
        self.join(value, target, Purpose::Merge)
    }

    fn join(&mut self, value: Type, target: Type, purpose: Purpose) -> Step<Type> {
        let is_unknown = |slot: Type| slot.unknown_class().is_some();
        let joined = match (value, target) {
            _ if value == target => Ok(value),
            _ if is_unknown(target) && (value.is_reference() || is_unknown(value)) => Ok(target),
            _ if is_unknown(value) && target.is_reference() => Ok(value),
            _ if !value.is_reference() || !target.is_reference() => Ok(Type::TOP),
            (Type::NULL, other) | (other, Type::NULL) => Ok(other),
            _ if value.is_array() || target.is_array() => self.join_arrays(value, target, purpose),
            _ => self.join_classes(value.element(), target.element(), purpose).map(Type::class),
        };
        // Most locals that meet with different classes are never read again, so an unknown class is no error yet.
        joined.or_else(|halt| if let Halt::UnknownClass(class) = *halt { Ok(Type::unknown(class)) } else { Err(halt) })
    }

    fn join_arrays(&mut self, value: Type, target: Type, purpose: Purpose) -> Step<Type> {
        let holds_arrays =
            |class: &Type| !class.is_array() && (*class == Type::OBJECT || class.element().is_array_interface());
        if let Some(supertype) = [target, value].into_iter().find(holds_arrays) {
            return Ok(supertype);
        }
        let (value, target) = (as_references(value), as_references(target));
        if value.1 == target.1 {
            return Ok(Type::array(self.join_classes(value.0, target.0, purpose)?, value.1));
        }
        let (element, dimensions) = if value.1 < target.1 { value } else { target };
        Ok(Type::array(if element.is_array_interface() { element } else { Name::OBJECT }, dimensions))
    }

    fn join_classes(&mut self, value: Name, target: Name, purpose: Purpose) -> Step<Name> {
        if value == target || target == Name::OBJECT {
            return Ok(target);
        }
        if self.superclasses.is_some() {
            return self.nearest_superclass(value, target);
        }
        if value == Name::OBJECT && purpose == Purpose::Merge {
            return Ok(value);
        }
        let target_class = self.load(target)?;
        if self.classes.is_interface(target_class) {
            return Ok(if purpose == Purpose::Assignment { target } else { Name::OBJECT });
        }
        if value == Name::OBJECT {
            return Ok(value);
        }
        let value_class = self.load(value)?;
        if self.classes.is_subclass(value_class, target_class) {
            return Ok(target);
        }
        match purpose {
            Purpose::Assignment => Ok(Name::OBJECT),
            Purpose::Merge => {
                let common = self.classes.common_superclass(value_class, target_class);
                common.map_or(Ok(Name::OBJECT), |class| self.name_of(class))
            }
        }
    }
}

impl<G: Goal> Inference<'_, '_, '_, G> {
    #[inline(always)]
    pub(super) fn require_fit(&mut self, value: Type, target: Type, problem: Problem) -> Step {
        if !G::VERIFIES || self.context.fits(value, target)? {
            Ok(())
        } else {
            Err(self.context.mismatch(problem, value, target))
        }
    }
}
