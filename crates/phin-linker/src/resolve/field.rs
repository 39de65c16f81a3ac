//! Field resolution (JVMS 5.4.3.2), and the linking checks of the four field instructions (JVMS 6.5).

use phin_classfile::{MethodFlags, PoolIndex};

use super::{Lookup, lookup_at};
use crate::access::{Reach, check_member_access};
use crate::constraints::impose;
use crate::error::{ClassInfo, ConstraintSite, LinkageFault, MemberInfo, Misuse};
use crate::{Attachments, Class, Environment, Field, LinkageError, Method, Result};

/// What an instruction does with a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is named for its instruction")]
pub enum FieldUse {
    GetField,
    PutField,
    GetStatic,
    PutStatic,
}

impl FieldUse {
    /// Whether the field must be static.
    pub fn is_static(self) -> bool {
        matches!(self, Self::GetStatic | Self::PutStatic)
    }

    /// Whether the field is written.
    pub fn is_write(self) -> bool {
        matches!(self, Self::PutField | Self::PutStatic)
    }
}

/// Looks the field up, checks access and imposes loader constraints. It may be static or not.
pub fn find_field<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    lookup: Lookup<'_, A>,
) -> Result<Field<A>, E::Exception> {
    let absent = || LinkageFault::NoSuchField { reference: lookup.describe() }.under(lookup.class);
    let field = lookup.class.lookup_field(lookup.signature).ok_or_else(absent)?;
    let Some(accessor) = lookup.accessor else { return Ok(field) };
    let flags = MethodFlags::from_bits_retain(field.flags().bits());
    let reach = Reach { class: lookup.class, holder: field.holder(), flags };
    if lookup.checks_field_access {
        check_member_access(environment, accessor, reach, || MemberInfo::of_field(field))?;
    }
    if lookup.constrains {
        let site = || ConstraintSite::Resolution { reference: lookup.describe() };
        impose(environment, field.descriptor(), (accessor, field.holder()), site)?;
    }
    Ok(field)
}

fn misuse<A: Attachments>(field: Field<A>, usage: FieldUse, current: Method<A>) -> Option<Misuse> {
    let initializer: &[u8] = if usage.is_static() { b"<clinit>" } else { b"<init>" };
    if field.is_static() != usage.is_static() {
        Some(if usage.is_static() { Misuse::NotStatic } else { Misuse::Static })
    } else if !usage.is_write() || !field.is_final() {
        None
    } else if field.holder() != current.holder() {
        Some(Misuse::FinalOfOtherClass(ClassInfo::of(current.holder())))
    } else {
        let is_late = field.holder().version().since(9) && current.name().as_bytes() != initializer;
        is_late.then(|| Misuse::FinalOutsideInitializer(current.name().into()))
    }
}

/// Checks that an instruction in `current` may use `field`, which it names through `class`, in that way.
pub fn check_field_use<A: Attachments>(
    class: Class<A>,
    field: Field<A>,
    usage: FieldUse,
    current: Method<A>,
) -> std::result::Result<(), LinkageError> {
    let Some(misuse) = misuse(field, usage, current) else { return Ok(()) };
    Err(LinkageFault::Misuse { class: ClassInfo::of(class), member: MemberInfo::of_field(field), misuse }.under(class))
}

/// Resolves the field constant of an instruction in `current`. The caller initializes a static field's holder.
pub fn resolve_field<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    current: Method<A>,
    index: PoolIndex,
    usage: FieldUse,
) -> Result<Field<A>, E::Exception> {
    if let Some(field) = current.resolved_field(index, usage) {
        return Ok(field);
    }
    let lookup = lookup_at(environment, current.edition(), index)?;
    let field = find_field(environment, lookup)?;
    current.edition().cache_field(index, field);
    check_field_use(lookup.class, field, usage, current)?;
    Ok(field)
}

impl<A: Attachments> Method<A> {
    /// The field that an instruction of this method uses, if the constant is resolved and the use is legal.
    /// Loads nothing.
    #[inline]
    pub fn resolved_field(self, index: PoolIndex, usage: FieldUse) -> Option<Field<A>> {
        self.edition().cached_field(index).filter(|&field| misuse(field, usage, self).is_none())
    }
}
