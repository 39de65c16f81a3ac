//! Searching a class and its supertypes for a member (JVMS 5.4.3.2 to 5.4.3.4). Nothing here loads or checks.

use smallvec::SmallVec;

use crate::{Attachments, Class, Field, Method, Signature};

pub(crate) type Methods<A> = SmallVec<[Method<A>; 4]>;

impl<A: Attachments> Class<A> {
    /// Field lookup: in the class, then its superinterfaces, then its superclass.
    pub fn lookup_field(self, signature: Signature<'_>) -> Option<Field<A>> {
        let declared = |class: &Self| class.declared_field(signature);
        self.ancestry().find_map(|class| {
            let above = |interface: &Self| interface.all_interfaces().iter().find_map(declared);
            declared(&class).or_else(|| class.interfaces().iter().find_map(|it| declared(it).or_else(|| above(it))))
        })
    }

    /// Method lookup: in the class and its superclasses, then its superinterfaces. An interface inherits only the
    /// public instance methods of `Object`.
    pub fn lookup_method(self, signature: Signature<'_>) -> Option<Method<A>> {
        let is_inherited = |method: &Method<A>| {
            !self.is_interface() || method.holder() == self || (method.is_public() && !method.is_static())
        };
        let in_classes = self.ancestry().find_map(|class| class.declared_method(signature));
        in_classes.filter(is_inherited).or_else(|| preferred(&self.maximally_specific(signature)))
    }

    /// The signature-polymorphic method of that name (JVMS 2.9.3), whatever its descriptor.
    pub(crate) fn lookup_polymorphic(self, signature: Signature<'_>) -> Option<Method<A>> {
        if !self.has_polymorphic_methods() {
            return None;
        }
        self.methods().find(|method| method.is_signature_polymorphic() && method.name() == signature.name())
    }

    /// The maximally-specific superinterface methods (JVMS 5.4.3.3): those that no subinterface among them redeclares.
    pub(crate) fn maximally_specific(self, signature: Signature<'_>) -> Methods<A> {
        let mut found = Methods::new();
        for interface in self.all_interfaces() {
            let Some(method) = interface.declared_method(signature).filter(|method| method.is_virtual()) else {
                continue;
            };
            if !found.iter().any(|other| other.holder().is_subtype_of(*interface)) {
                found.retain(|other| !interface.is_subtype_of(other.holder()));
                found.push(method);
            }
        }
        found
    }
}

/// The only one of the `candidates` that has a body.
pub(crate) fn sole_default<A: Attachments>(candidates: &[Method<A>]) -> Option<Method<A>> {
    let mut defaults = candidates.iter().copied().filter(|method| !method.is_abstract());
    defaults.next().filter(|_| defaults.next().is_none())
}

/// The one that resolution chooses among maximally-specific methods.
pub(crate) fn preferred<A: Attachments>(candidates: &[Method<A>]) -> Option<Method<A>> {
    sole_default(candidates).or(candidates.first().copied())
}
