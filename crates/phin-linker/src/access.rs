//! Access control (JVMS 5.4.4).

use phin_classfile::MethodFlags;

use crate::error::{ClassInfo, Denial, LinkageFault, MemberInfo};
use crate::nest::are_nestmates;
use crate::{Attachments, Class, Environment, LinkageError, Method, Result};

/// Why `from` may not use `target`, which is a class or interface.
pub(crate) fn class_denial<A: Attachments>(from: Class<A>, target: Class<A>) -> Option<Denial> {
    if from.package() == target.package() || from.is_magic_accessor() {
        None
    } else if !target.is_public() {
        Some(Denial::NotPublic)
    } else if !from.module().reads(target.module()) {
        Some(Denial::NotRead)
    } else {
        (!target.package().is_exported_to(from.module())).then_some(Denial::NotExported)
    }
}

/// Checks that code in `from` may name `target`. An array is as accessible as its element.
pub fn check_class_access<A: Attachments>(from: Class<A>, target: Class<A>) -> std::result::Result<(), LinkageError> {
    let target = target.element();
    match class_denial(from, target).filter(|_| !target.is_primitive()) {
        None => Ok(()),
        Some(denial) => {
            Err(LinkageFault::ClassAccess { from: ClassInfo::of(from), target: ClassInfo::of(target), denial }
                .under(from))
        }
    }
}

impl<A: Attachments> Method<A> {
    /// Whether it is neither public, protected nor private.
    pub fn is_package_private(self) -> bool {
        !self.flags().intersects(MethodFlags::PUBLIC | MethodFlags::PROTECTED | MethodFlags::PRIVATE)
    }
}

/// Whether a method of `subclass` with the same signature overrides the virtual `method` directly (JVMS 5.4.5).
pub(crate) fn is_in_reach<A: Attachments>(method: Method<A>, subclass: Class<A>) -> bool {
    !method.is_package_private() || method.holder().package() == subclass.package()
}

/// A field or method, reached through the class that a reference names.
pub(crate) struct Reach<A: Attachments> {
    pub class: Class<A>,
    pub holder: Class<A>,
    /// The bits that matter here are the same for fields and methods.
    pub flags: MethodFlags,
}

/// Checks that code in `from` may use a member. Only a private one makes it load anything: the nest hosts.
pub(crate) fn check_member_access<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    from: Class<A>,
    Reach { class, holder, flags }: Reach<A>,
    describe: impl FnOnce() -> MemberInfo,
) -> Result<(), E::Exception> {
    if flags.contains(MethodFlags::PUBLIC) || from == holder || from.is_magic_accessor() {
        return Ok(());
    }
    let is_private = flags.contains(MethodFlags::PRIVATE);
    let is_allowed = if is_private {
        are_nestmates(environment, from, holder)?
    } else {
        let is_related =
            || flags.contains(MethodFlags::STATIC) || from.is_subclass_of(class) || class.is_subclass_of(from);
        from.package() == holder.package()
            || (flags.contains(MethodFlags::PROTECTED)
                && !from.is_interface()
                && from.is_subclass_of(holder)
                && is_related())
    };
    if is_allowed {
        return Ok(());
    }
    let nest_errors = [from, holder].into_iter().filter(|_| is_private).filter_map(Class::nest_error).collect();
    Err(LinkageFault::MemberAccess { from: ClassInfo::of(from), member: describe(), nest_errors }.under(from).into())
}
