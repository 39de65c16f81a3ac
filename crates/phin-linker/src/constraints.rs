//! The loader constraints that descriptors impose (JVMS 5.3.4), in resolution and in preparation (JVMS 5.4.2).

use phin_classfile::{FieldType, MethodDescriptor, Mutf8};

use crate::error::{ClassInfo, ConstraintSite, LinkageFault, MemberInfo};
use crate::vtable::overridden_at;
use crate::{Attachments, Class, Environment, LinkageError, Method};

/// The classes in a field or method descriptor on which two loaders could disagree.
///
/// Only the JDK's two loaders define `java.*`, from disjoint packages, so every loader agrees on those names.
fn contestable(descriptor: Mutf8<'_>) -> impl Iterator<Item = Mutf8<'_>> {
    let method = MethodDescriptor::parse(descriptor);
    let last = method.map_or_else(|| FieldType::parse(descriptor), |method| method.return_type());
    let types = method.into_iter().flat_map(|method| method.parameters()).chain(last);
    types.filter_map(|named| named.element().class_name()).filter(|name| !name.as_bytes().starts_with(b"java/"))
}

/// Makes the loaders of `first` and `second` agree on the classes in `descriptor`.
pub(crate) fn impose<A: Attachments>(
    environment: &mut impl Environment<A>,
    descriptor: Mutf8<'_>,
    (first, second): (Class<A>, Class<A>),
    site: impl FnOnce() -> ConstraintSite,
) -> Result<(), LinkageError> {
    let loaders = (first.loader(), second.loader());
    if loaders.0 == loaders.1 {
        return Ok(());
    }
    let Some(name) = contestable(descriptor).find(|&name| !environment.constrain(name, loaders.0, loaders.1)) else {
        return Ok(());
    };
    let fault = LinkageFault::Constraint {
        name: name.into(),
        parties: [first, second].map(ClassInfo::of),
        definitions: [loaders.0, loaders.1].map(|loader| loader.find_loaded(name).map(ClassInfo::of)),
        site: site(),
    };
    Err(fault.under(first))
}

/// Imposes the constraints between each method that `class` selects and the methods that it overrides.
pub fn impose_overriding_constraints<A: Attachments>(
    environment: &mut impl Environment<A>,
    class: Class<A>,
) -> Result<(), LinkageError> {
    // `Object` names only `java.*` classes.
    let is_foreign = |other: &Class<A>| other.loader() != class.loader() && other.superclass().is_some();
    if class.loader().is_boot() || class.is_interface() {
        return Ok(());
    }
    let has_foreign_superclass = class.ancestry().any(|above| is_foreign(&above));
    let has_foreign_defaults = class.all_interfaces().iter().any(|it| it.declares_default_methods() && is_foreign(it));
    if has_foreign_superclass {
        impose_on_vtable(environment, class)?;
    }
    let inherits_foreign_code = has_foreign_superclass || has_foreign_defaults;
    let adds_interfaces = !class.added_interfaces().is_empty();
    // With an interface of the class's own loader, only foreign code that the superclass did not select matters.
    let at_stake = |interface: &&Class<A>| is_foreign(interface) || (inherits_foreign_code && adds_interfaces);
    for method in class.all_interfaces().iter().filter(at_stake).flat_map(|interface| interface.methods()) {
        if contestable(method.descriptor()).next().is_none() {
            continue;
        }
        if let Some(selected) = class.implementation(method) {
            let site = || ConstraintSite::Itable { class: ClassInfo::of(class), method: MemberInfo::of(method) };
            impose(environment, method.descriptor(), (method.holder(), selected.holder()), site)?;
        }
    }
    Ok(())
}

fn impose_on_vtable<A: Attachments>(
    environment: &mut impl Environment<A>,
    class: Class<A>,
) -> Result<(), LinkageError> {
    let inherited = class.superclass().map_or(0, |superclass| superclass.vtable().len());
    let own = (0..inherited).map(|at| (at, class.tables().occupant(at))).filter(|(_, method)| method.holder() == class);
    for (at, method) in own {
        if let Some(overridden) = overridden_at(class, at).map(Method::holder) {
            let site = || ConstraintSite::Vtable { class: ClassInfo::of(class), method: MemberInfo::of(method) };
            impose(environment, method.descriptor(), (class, overridden), site)?;
        }
    }
    Ok(())
}
