//! The VM's half of `java.lang.invoke`. The JDK's Java code builds every handle; the VM asks it to, and resolves the
//! members that it names.

mod constants;
mod downcall;
mod members;
mod polymorphic;

use self::constants::{checked, method_type};
pub use self::constants::{link_call_site, link_constant, replace_constant};
use self::downcall::downcall_method;
pub use self::downcall::is_downcall;
use self::members::resolve_handle_target;
pub use self::members::{
    IS_METHOD, init_member, init_member_from, member_field, member_kind, member_method, resolve_member,
};
pub use self::polymorphic::link_polymorphic_call;
use self::polymorphic::{adapter_target, describe_handles, new_appendix_box};
