//! Subtyping for the type checker (JVMS 4.10.1.2). It loads a class only when names alone cannot decide.

use crate::context::Context;
use crate::fault::Step;
use crate::types::Type;

impl Context<'_, '_> {
    #[inline(always)]
    pub(super) fn is_assignable(&mut self, from: Type, to: Type) -> Step<bool> {
        if from == to || to == Type::TOP { Ok(true) } else { self.is_subtype(from, to, false) }
    }

    /// Whether a protected member may be used through a `from`: the current class must be its supertype.
    pub(super) fn reaches_protected(&mut self, from: Type) -> Step<bool> {
        self.is_subtype(from, self.this, true)
    }

    fn is_subtype(&mut self, from: Type, to: Type, for_protected: bool) -> Step<bool> {
        if !to.is_named() || !from.is_reference() {
            return Ok(false);
        }
        if from == to || from == Type::NULL || to == Type::OBJECT {
            return Ok(true);
        }
        if to.is_array() {
            return match (from.reference_component(), to.reference_component()) {
                (Some(from), Some(to)) => self.is_subtype(from, to, for_protected),
                _ => Ok(false),
            };
        }
        let target = self.load(to.element())?;
        // Interfaces are checked when they are called, so any class will do. But an interface that could pass
        // `Object` off as itself would reach `Object`'s protected members.
        if self.classes.is_interface(target) && !(for_protected && from == Type::OBJECT) {
            return Ok(!from.is_array() || to.element().is_array_interface());
        }
        if from.is_array() {
            return Ok(false);
        }
        let class = self.load(from.element())?;
        Ok(self.classes.is_subclass(class, target))
    }
}
