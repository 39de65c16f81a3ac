//! The member behind a method handle (JVMS 5.4.3.5).

use phin_classfile::ReferenceKind;
use phin_classfile::instruction::InvokeKind;

use super::{Lookup, find_field, find_method};
use crate::{Attachments, Environment, Field, ResolvedMethod, Result};

/// What a method handle refers to.
pub enum HandleTarget<A: Attachments> {
    /// A field, which may be static or not whatever the handle's kind. The class library tells them apart.
    Field(Field<A>),
    /// A method or constructor, resolved for the instruction that the handle behaves as.
    Method(ResolvedMethod<A>),
}

/// Resolves the member of a method handle of that kind.
pub fn find_handle_target<A: Attachments, E: Environment<A>>(
    environment: &mut E,
    lookup: Lookup<'_, A>,
    kind: ReferenceKind,
) -> Result<HandleTarget<A>, E::Exception> {
    let call = match kind {
        ReferenceKind::GetField | ReferenceKind::GetStatic | ReferenceKind::PutField | ReferenceKind::PutStatic => {
            return find_field(environment, lookup).map(HandleTarget::Field);
        }
        ReferenceKind::InvokeVirtual => InvokeKind::Virtual,
        ReferenceKind::InvokeStatic => InvokeKind::Static,
        ReferenceKind::InvokeSpecial | ReferenceKind::NewInvokeSpecial => InvokeKind::Special,
        ReferenceKind::InvokeInterface => InvokeKind::Interface,
    };
    find_method(environment, lookup, call).map(HandleTarget::Method)
}
