//! The classes and the member that an error is about.

use std::sync::Arc;

use phin_classfile::{FieldType, Mutf8, Mutf8Buf};
use phin_linker::error::{ClassInfo, ConstraintSite, MemberInfo, SelectionProblem, dotted};
use phin_linker::{Attachments, Class, LinkageError, LinkageFault};

/// A class, with where it came from if it exists.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Party {
    /// Its name, with dots.
    pub name: String,
    /// Its jar, folder or module.
    pub source: Option<Arc<str>>,
}

impl Party {
    /// A loaded class.
    pub fn of<A: Attachments>(class: Class<A>) -> Self {
        Self { name: class.java_name(), source: class.provenance().source }
    }

    /// The class of that internal name, or the element of that array type.
    pub fn named(name: Mutf8<'_>, source: Option<Arc<str>>) -> Self {
        let array = FieldType::parse(name).filter(|parsed| parsed.dimensions() > 0);
        Self { name: dotted(array.and_then(|array| array.element().class_name()).unwrap_or(name)), source }
    }

    /// Its name, with slashes.
    pub fn internal_name(&self) -> String {
        self.name.replace('.', "/")
    }

    /// Its package, with dots.
    pub fn package(&self) -> &str {
        self.name.rsplit_once('.').map_or("", |(package, _)| package)
    }

    /// Whether its name is in one of the JDK's namespaces.
    pub fn has_jdk_name(&self) -> bool {
        ["java.", "javax.", "jdk.", "sun.", "com.sun."].iter().any(|prefix| self.name.starts_with(prefix))
    }
}

impl From<&ClassInfo> for Party {
    fn from(class: &ClassInfo) -> Self {
        Self { name: class.java_name.clone(), source: class.source.clone() }
    }
}

/// What an error is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    /// The simple name of the Java error.
    pub error: String,
    /// The class at fault, if the error itself names one. Otherwise it is whichever class made the reference.
    pub from: Option<Party>,
    /// The class concerned.
    pub target: Party,
    /// The field as `name:descriptor`, or the method's name and descriptor.
    pub member: Option<String>,
}

impl Subject {
    /// Reads the error's data.
    pub fn of(error: &LinkageError) -> Self {
        let (from, target, member) = parties(error.fault());
        let member = member.map(|it| format!("{}{}{}", it.name, if it.is_method() { "" } else { ":" }, it.descriptor));
        let simple_name = error.java_class().rsplit('/').next().unwrap_or_default().to_owned();
        Self { error: simple_name, from: from.map(Party::from), target, member }
    }
}

fn parties(fault: &LinkageFault) -> (Option<&ClassInfo>, Party, Option<&MemberInfo>) {
    match fault {
        LinkageFault::NotFound { name, .. } | LinkageFault::Circularity { name } => {
            (None, Party::named(name.as_mutf8(), None), None)
        }
        LinkageFault::Format { name, source, .. } => {
            (None, Party::named(name.as_ref().map(Mutf8Buf::as_mutf8).unwrap_or_default(), source.clone()), None)
        }
        LinkageFault::ProhibitedPackage { class }
        | LinkageFault::Duplicate { class, .. }
        | LinkageFault::ConstrainedLoad { class, .. }
        | LinkageFault::BadConstant { class, .. }
        | LinkageFault::Instantiation { class }
        | LinkageFault::Erroneous { class } => (None, class.into(), None),
        LinkageFault::Verify { class, misfit, .. } => {
            (Some(class), misfit.as_ref().map_or(class, |misfit| &misfit.0).into(), None)
        }
        LinkageFault::Supertype { class: from, supertype: target, .. }
        | LinkageFault::ClassAccess { from, target, .. }
        | LinkageFault::Selection { receiver: from, problem: SelectionProblem::NotImplemented(target), .. }
        | LinkageFault::SpecialReceiver { receiver: from, interface: target } => (Some(from), target.into(), None),
        LinkageFault::Selection { resolved: member, problem: SelectionProblem::AbstractSpecial, .. }
        | LinkageFault::NoSuchField { reference: member }
        | LinkageFault::NoSuchMethod { reference: member } => (None, (&member.class).into(), Some(member)),
        LinkageFault::OverridesFinal { class: from, method: member }
        | LinkageFault::MemberAccess { from, member, .. }
        | LinkageFault::Selection { receiver: from, resolved: member, .. } => {
            (Some(from), (&member.class).into(), Some(member))
        }
        LinkageFault::Misuse { class, member, .. } => {
            (None, class.into(), Some(member).filter(|_| !is_about_sort(fault)))
        }
        LinkageFault::Constraint { name, parties: [first, _], definitions, site } => {
            let target =
                Party::named(name.as_mutf8(), definitions.iter().flatten().find_map(|class| class.source.clone()));
            match site {
                ConstraintSite::Resolution { reference } => (Some(first), target, Some(reference)),
                ConstraintSite::Vtable { class, method } | ConstraintSite::Itable { class, method } => {
                    (Some(class), target, Some(method))
                }
            }
        }
        LinkageFault::NoArrayClass | LinkageFault::Thrown { .. } => (None, Party::default(), None),
    }
}

/// Whether a class is used as an interface or the reverse, which is one fault whatever members are named.
pub(super) fn is_about_sort(fault: &LinkageFault) -> bool {
    use phin_linker::error::Misuse::{FoundClass, FoundInterface, NeedsInterfaceMethodref, NeedsMethodref};
    matches!(
        fault,
        LinkageFault::Misuse { misuse: FoundClass | FoundInterface | NeedsInterfaceMethodref | NeedsMethodref, .. }
    )
}
