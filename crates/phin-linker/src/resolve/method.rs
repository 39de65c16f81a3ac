//! Method and interface method resolution (JVMS 5.4.3.3, 5.4.3.4), and the linking checks of the calls (JVMS 6.5).

use phin_classfile::instruction::InvokeKind;
use phin_classfile::{MemberKind, MethodFlags, PoolIndex};

use super::{Lookup, lookup_at};
use crate::access::{Reach, check_member_access};
use crate::constraints::impose;
use crate::error::{ClassInfo, ConstraintSite, LinkageFault, MemberInfo, Misuse};
use crate::select::select_special;
use crate::{Attachments, Class, Environment, LinkageError, Method, ResolvedMethod, Result};

/// Resolves a method for one kind of call, with every check that does not need the receiver.
pub fn find_method<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    lookup: Lookup<'_, A>,
    kind: InvokeKind,
) -> Result<ResolvedMethod<A>, E::Exception> {
    let method = resolve(environment, lookup, kind)?;
    bind(environment, lookup, method, kind)
}

/// Resolves the method constant of a call in `accessor`. The caller initializes a static method's holder.
pub fn resolve_method<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    accessor: Class<A>,
    index: PoolIndex,
    kind: InvokeKind,
) -> Result<ResolvedMethod<A>, E::Exception> {
    if let Some(resolved) = accessor.resolved_method(index, kind) {
        return Ok(resolved);
    }
    let lookup = lookup_at(environment, accessor, index)?;
    let method = resolve(environment, lookup, kind)?;
    accessor.cache_method(index, method);
    bind(environment, lookup, method, kind)
}

impl<A: Attachments> Class<A> {
    /// The method that a call in this class uses, if the constant is resolved and the call is legal. Loads nothing.
    #[inline]
    pub fn resolved_method(self, index: PoolIndex, kind: InvokeKind) -> Option<ResolvedMethod<A>> {
        let resolved = self.cached_method(index)?;
        let class = self.resolved_class(self.pool().member_ref(index).ok()?.class_index)?;
        if misnamed(class, None, kind).is_some() {
            return None;
        }
        let method = target(Some(self.original()), class, resolved, kind).ok()?;
        // Another method from another loader would bring constraints of its own.
        (method == resolved || method.holder().loader() == self.loader()).then_some(ResolvedMethod {
            class,
            method,
            kind,
        })
    }
}

/// Whether the class is of the wrong sort for the instruction or for the constant.
fn misnamed<A: Attachments>(class: Class<A>, constant: Option<MemberKind>, kind: InvokeKind) -> Option<Misuse> {
    match (class.is_interface(), kind, constant) {
        (true, InvokeKind::Virtual, _) => Some(Misuse::FoundInterface),
        (false, InvokeKind::Interface, _) => Some(Misuse::FoundClass),
        (true, _, Some(MemberKind::Method)) => Some(Misuse::NeedsInterfaceMethodref),
        (false, _, Some(MemberKind::InterfaceMethod)) => Some(Misuse::NeedsMethodref),
        _ => None,
    }
}

fn resolve<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    lookup: Lookup<'_, A>,
    kind: InvokeKind,
) -> Result<Method<A>, E::Exception> {
    let Lookup { class, signature, .. } = lookup;
    if let Some(misuse) = misnamed(class, lookup.constant, kind) {
        return Err(LinkageFault::Misuse { class: ClassInfo::of(class), member: lookup.describe(), misuse }
            .under(class)
            .into());
    }
    // HotSpot finds a public polymorphic method only through an adapter, which it makes for no static call.
    let is_found = |method: &Method<A>| kind != InvokeKind::Static || !method.is_public();
    let found = class.lookup_polymorphic(signature).filter(is_found).or_else(|| class.lookup_method(signature));
    let method = found.ok_or_else(|| LinkageFault::NoSuchMethod { reference: lookup.describe() }.under(class))?;
    if let Some(accessor) = lookup.accessor {
        // Arrays make `Object.clone` public (JLS 10.7).
        let is_array_clone = class.is_array() && method.name() == "clone";
        let flags = if is_array_clone { MethodFlags::PUBLIC } else { method.flags() };
        let reach = Reach { class, holder: method.holder(), flags };
        // A polymorphic method has the descriptor of the call.
        let describe = || MemberInfo { descriptor: signature.descriptor().into(), ..MemberInfo::of(method) };
        check_member_access(environment, accessor, reach, describe)?;
    }
    constrain(environment, lookup, method)?;
    Ok(method)
}

fn constrain<A: Attachments>(
    environment: &mut impl Environment<A>,
    lookup: Lookup<'_, A>,
    method: Method<A>,
) -> std::result::Result<(), LinkageError> {
    let Some(accessor) = lookup.accessor.filter(|_| lookup.constrains) else { return Ok(()) };
    let site = || ConstraintSite::Resolution { reference: lookup.describe() };
    impose(environment, method.descriptor(), (accessor, method.holder()), site)
}

fn bind<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    lookup: Lookup<'_, A>,
    resolved: Method<A>,
    kind: InvokeKind,
) -> Result<ResolvedMethod<A>, E::Exception> {
    let method = target(lookup.accessor, lookup.class, resolved, kind)?;
    if method != resolved {
        constrain(environment, lookup, method)?;
    }
    Ok(ResolvedMethod { class: lookup.class, method, kind })
}

/// The checks that depend on the instruction, and for `invokespecial` the selection.
fn target<A: Attachments>(
    accessor: Option<Class<A>>,
    class: Class<A>,
    method: Method<A>,
    kind: InvokeKind,
) -> std::result::Result<Method<A>, LinkageError> {
    let is_special = kind == InvokeKind::Special;
    let is_stranger = |accessor: &Class<A>| {
        class.is_interface()
            && *accessor != class
            && !accessor.interfaces().contains(&class)
            && !accessor.is_magic_accessor()
    };
    let misuse = if method.is_static() != (kind == InvokeKind::Static) {
        if method.is_static() { Misuse::Static } else { Misuse::NotStatic }
    } else if !is_special {
        return Ok(method);
    } else if method.is_constructor() && method.holder() != class {
        Misuse::InheritedConstructor
    } else if let Some(accessor) = accessor.filter(is_stranger) {
        Misuse::IndirectSuperinterface(ClassInfo::of(accessor))
    } else {
        return select_special(accessor, class, method);
    };
    Err(LinkageFault::Misuse { class: ClassInfo::of(class), member: MemberInfo::of(method), misuse }.under(class))
}
