//! Resolution of symbolic references (JVMS 5.4.3).
//!
//! `find_*` works from names, for JNI, method handles and static checking. `resolve_*` adds a class's constant pool
//! and remembers the outcome there. The `resolved_*` methods of [`Class`] only look at what is remembered.

mod class;
mod field;
mod handle;
mod method;

pub use class::{check_instantiable, find_class, resolve_class};
pub use field::{FieldUse, check_field_use, find_field, resolve_field};
pub use handle::{HandleTarget, find_handle_target};
pub use method::{find_method, resolve_method};
use phin_classfile::{MemberKind, MemberRef, PoolIndex};

use crate::error::{ClassInfo, LinkageFault, MemberInfo};
use crate::{Attachments, Class, Environment, LinkageError, Result, Signature};

/// A reference to a field or method, with its class already resolved.
pub struct Lookup<'a, A: Attachments> {
    /// The class or interface that it names.
    pub class: Class<A>,
    /// The member's name and descriptor.
    pub signature: Signature<'a>,
    /// The class whose code makes it. Without one, access and loader constraints are not checked.
    pub accessor: Option<Class<A>>,
    /// The kind of constant that it came from, which must agree with the class.
    pub constant: Option<MemberKind>,
    /// Whether to check that the accessor may use a field. A method handle's lookup makes that check itself.
    pub checks_field_access: bool,
    /// Whether to impose loader constraints between the accessor and the member's holder.
    pub constrains: bool,
}

impl<A: Attachments> Clone for Lookup<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Attachments> Copy for Lookup<'_, A> {}

impl<'a, A: Attachments> Lookup<'a, A> {
    /// A lookup with all privileges, as JNI makes.
    pub fn new(class: Class<A>, signature: Signature<'a>) -> Self {
        Self { class, signature, accessor: None, constant: None, checks_field_access: true, constrains: true }
    }

    /// The lookup that a constant of `accessor` stands for, given the class that it names.
    pub fn of_constant(accessor: Class<A>, class: Class<A>, reference: &MemberRef<'a>) -> Self {
        let signature = Signature::new(reference.name, reference.descriptor);
        Self { accessor: Some(accessor.original()), constant: Some(reference.kind), ..Self::new(class, signature) }
    }

    /// The member as the reference names it.
    fn describe(&self) -> MemberInfo {
        MemberInfo::new(ClassInfo::of(self.class), self.signature, 0)
    }
}

/// Reads a member constant of `accessor` and resolves its class.
fn lookup_at<'a, A: Attachments + 'a, E: Environment<A>>(
    environment: &mut E,
    accessor: Class<A>,
    index: PoolIndex,
) -> Result<Lookup<'a, A>, E::Exception> {
    let reference = accessor.pool().member_ref(index).map_err(|error| bad_constant(accessor, error))?;
    Ok(Lookup::of_constant(accessor, resolve_class(environment, accessor, reference.class_index)?, &reference))
}

/// Only code that skipped verification gets here.
#[cold]
fn bad_constant<A: Attachments>(class: Class<A>, error: phin_classfile::Error) -> LinkageError {
    LinkageFault::BadConstant { class: ClassInfo::of(class), error }.under(class)
}
