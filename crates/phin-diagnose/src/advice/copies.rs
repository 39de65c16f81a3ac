//! Copies of a class that lose to an earlier one, though they do not have its fault.

use phin_classfile::{ClassFile, ClassFlags, FormatOptions, MethodFlags, Mutf8Buf};
use phin_linker::error::{ClassSort, MemberInfo, Misuse, SelectionProblem, SupertypeProblem};
use phin_linker::{Attachments, LinkageFault};

use super::subject::is_about_sort;
use super::{Party, Subject, Surroundings};

/// The sources of such copies. Each is judged by its own declarations, without loading it.
pub(super) fn that_would_link<A: Attachments>(
    fault: &LinkageFault,
    subject: &Subject,
    surroundings: &impl Surroundings<A>,
) -> Vec<String> {
    let mut sources = Vec::new();
    for suspect in suspects(fault, subject, surroundings) {
        let name = suspect.internal_name();
        let encoded = Mutf8Buf::from(name.as_str());
        let options = FormatOptions { release: surroundings.release(), preview: false, name: Some(encoded.as_mutf8()) };
        for copy in surroundings.copies(&name) {
            let is_loser = suspect.source.as_deref() != Some(&copy.source) && !sources.contains(&copy.source);
            if is_loser && ClassFile::parse_checked(&copy.bytes, &options).is_ok_and(|file| mends(fault, &file)) {
                sources.push(copy.source);
            }
        }
    }
    sources
}

/// The class that lacks a member or a supertype, and all its supertypes, any of which may have had it.
pub(crate) fn supertypes<A: Attachments>(fault: &LinkageFault, surroundings: &impl Surroundings<A>) -> Vec<Party> {
    let class = match fault {
        LinkageFault::NoSuchField { reference } | LinkageFault::NoSuchMethod { reference } => {
            Some(&reference.class).filter(|_| reference.name.as_mutf8() != "<init>")
        }
        LinkageFault::Verify { misfit: Some((class, _)), .. } => Some(class),
        _ => None,
    };
    let class = class.and_then(|class| surroundings.class(class)).into_iter();
    class.flat_map(|class| class.ancestry().chain(class.all_interfaces().iter().copied())).map(Party::of).collect()
}

/// The classes of which another copy could make the difference.
fn suspects<A: Attachments>(
    fault: &LinkageFault,
    subject: &Subject,
    surroundings: &impl Surroundings<A>,
) -> Vec<Party> {
    match fault {
        LinkageFault::NoSuchField { reference } | LinkageFault::NoSuchMethod { reference }
            if reference.name.as_mutf8() != "<init>" =>
        {
            supertypes(fault, surroundings)
        }
        LinkageFault::Selection { .. } => subject.from.iter().cloned().collect(),
        _ => Some(&subject.target).filter(|target| target.source.is_some()).cloned().into_iter().collect(),
    }
}

/// The member's flags in `file`, if it is declared there.
fn declared(file: &ClassFile<'_>, member: &MemberInfo) -> Option<MethodFlags> {
    let wanted = (member.name.as_mutf8(), member.descriptor.as_mutf8());
    let methods = file.methods().map(|method| ((method.name(), method.descriptor()), method.access_flags().bits()));
    let fields = file.fields().map(|field| ((field.name(), field.descriptor()), field.access_flags().bits()));
    methods.chain(fields).find(|found| found.0 == wanted).map(|found| MethodFlags::from_bits_retain(found.1))
}

fn mends(fault: &LinkageFault, file: &ClassFile<'_>) -> bool {
    let flags = file.access_flags();
    let has = |member, test: &dyn Fn(MethodFlags) -> bool| declared(file, member).is_some_and(test);
    match fault {
        LinkageFault::Format { .. } => true,
        LinkageFault::NoSuchField { reference } | LinkageFault::NoSuchMethod { reference } => has(reference, &|_| true),
        LinkageFault::MemberAccess { member, .. } => has(member, &|it| it.contains(MethodFlags::PUBLIC)),
        LinkageFault::OverridesFinal { method, .. } => !has(method, &|it| it.contains(MethodFlags::FINAL)),
        LinkageFault::Selection { resolved, problem, .. }
            if !matches!(problem, SelectionProblem::NotImplemented(_)) =>
        {
            has(resolved, &|it| it.contains(MethodFlags::PUBLIC) && !it.contains(MethodFlags::ABSTRACT))
        }
        LinkageFault::Misuse { class, .. } if is_about_sort(fault) => {
            flags.contains(ClassFlags::INTERFACE) != (class.sort == ClassSort::Interface)
        }
        LinkageFault::Misuse { member, misuse, .. } => match misuse {
            Misuse::Static | Misuse::NotStatic => has(member, &|it| (it ^ member.flags).contains(MethodFlags::STATIC)),
            Misuse::IndirectSuperinterface(_) => false,
            _ => has(member, &|it| !it.contains(MethodFlags::FINAL)),
        },
        LinkageFault::Supertype { problem, .. } => match problem {
            SupertypeProblem::IsInterface => !flags.contains(ClassFlags::INTERFACE),
            SupertypeProblem::IsClass => flags.contains(ClassFlags::INTERFACE),
            _ => {
                flags.contains(ClassFlags::PUBLIC)
                    && !flags.contains(ClassFlags::FINAL)
                    && file.permitted_subclasses().is_none()
            }
        },
        LinkageFault::ClassAccess { target, .. } => flags.contains(ClassFlags::PUBLIC) && target.module.name.is_none(),
        LinkageFault::Instantiation { .. } => !flags.contains(ClassFlags::ABSTRACT),
        LinkageFault::Verify { misfit: Some((_, expected)), .. } => file.super_name() == Some(expected.as_mutf8()),
        _ => false,
    }
}
