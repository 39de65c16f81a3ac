//! The messages that HotSpot gives, which programs and people match on.

use phin_classfile::{MethodFlags, Mutf8, Release};

use super::{
    ClassInfo, ClassSort, ConstraintSite, Denial, LinkageFault, MemberInfo, Misuse, SelectionProblem, SupertypeProblem,
    dotted,
};
use crate::package_of;

pub(super) fn message(fault: &LinkageFault, release: Release) -> Option<String> {
    Some(match fault {
        LinkageFault::NotFound { name, .. } | LinkageFault::Circularity { name, .. } => name.to_string(),
        LinkageFault::Format { error, .. } => error.to_string(),
        LinkageFault::Verify { fault, .. } => format!("{fault:#}"),
        LinkageFault::ProhibitedPackage { class } => format!(
            "Class loader (instance of): {} tried to load prohibited package name: {}",
            class.module.loader,
            package(class)
        ),
        LinkageFault::Duplicate { loader, class, .. } => {
            format!("loader {loader} attempted duplicate {} definition for {class}. ({})", class.sort, class.lineage())
        }
        LinkageFault::ConstrainedLoad { loader, class, existing } => constrained_load(loader, class, existing),
        LinkageFault::NoArrayClass => return None,
        LinkageFault::Supertype { class, supertype, problem } => bad_supertype(class, supertype, *problem, release),
        LinkageFault::OverridesFinal { class, method } => {
            format!("class {class} overrides final method {}.{}{}", method.class, method.name, method.descriptor)
        }
        LinkageFault::BadConstant { class, error } => format!("{error} in class file {}", class.name),
        LinkageFault::ClassAccess { from, target, denial: Denial::NotPublic } => {
            format!("failed to access class {target} from class {from} ({})", target.location_with(from))
        }
        LinkageFault::ClassAccess { from, target, denial } => module_denial(from, target, *denial),
        LinkageFault::MemberAccess { from, member, nest_errors } => member_access(from, member, nest_errors),
        LinkageFault::NoSuchField { reference } if release < Release(21) => reference.name.to_string(),
        LinkageFault::NoSuchField { reference } => {
            format!("Class {} does not have member field '{}'", reference.class, reference.unqualified())
        }
        LinkageFault::NoSuchMethod { reference } => format!("'{}'", reference.qualified()),
        LinkageFault::Misuse { class, member, misuse } => misused(class, member, misuse, release),
        LinkageFault::Selection { receiver, resolved, problem } => selection(receiver, resolved, problem),
        LinkageFault::SpecialReceiver { interface, receiver } => {
            format!("Receiver class {receiver} must be the current class or a subtype of interface {interface}")
        }
        LinkageFault::Instantiation { class } => class.to_string(),
        LinkageFault::Constraint { name, parties, site, .. } => constraint(name.as_mutf8(), parties, site),
        LinkageFault::Erroneous { class } => format!("Could not initialize class {class}"),
        LinkageFault::Thrown { message, .. } => return message.clone(),
    })
}

fn package(class: &ClassInfo) -> String {
    dotted(package_of(class.name.as_mutf8()))
}

/// The keywords, each with a space after it, of those `shown` flags that the member has.
fn modifiers(member: &MemberInfo, shown: MethodFlags) -> String {
    let all = [
        (MethodFlags::ABSTRACT, "abstract "),
        (MethodFlags::PROTECTED, "protected "),
        (MethodFlags::PRIVATE, "private "),
    ];
    all.into_iter().filter(|(flag, _)| (member.flags & shown).contains(*flag)).map(|(_, word)| word).collect()
}

fn constrained_load(loader: &str, class: &ClassInfo, existing: &ClassInfo) -> String {
    let detail = match existing.module.loader == loader {
        true => format!("({})", class.lineage()),
        false => format!(
            "A different {} with the same name was previously loaded by {}. ({})",
            existing.sort,
            existing.module.loader,
            existing.lineage()
        ),
    };
    format!("loader constraint violation: loader {loader} wants to load {} {class}. {detail}", class.sort)
}

fn bad_supertype(class: &ClassInfo, supertype: &ClassInfo, problem: SupertypeProblem, release: Release) -> String {
    let role = if supertype.sort == ClassSort::Interface { "superinterface" } else { "superclass" };
    match problem {
        SupertypeProblem::IsInterface => format!("class {class} has interface {supertype} as super class"),
        SupertypeProblem::IsClass => {
            format!(
                "class {class} can not implement {supertype}, because it is not an interface ({})",
                supertype.location()
            )
        }
        SupertypeProblem::Final if release < Release(16) => "Cannot inherit from final class".to_owned(),
        SupertypeProblem::Final => format!("class {class} cannot inherit from final class {supertype}"),
        SupertypeProblem::SealedInOtherModule
        | SupertypeProblem::SealedInOtherPackage
        | SupertypeProblem::NotPermitted => sealed(class, supertype, problem, release),
        SupertypeProblem::ReflectionInternal => format!(
            "class {class} loaded by {} cannot access jdk/internal/reflect superclass {supertype}",
            class.module.loader
        ),
        SupertypeProblem::Inaccessible(Denial::NotPublic) => {
            let sort = if supertype.sort == ClassSort::AbstractClass { "abstract " } else { "" };
            format!("class {class} cannot access its {sort}{role} {supertype} ({})", class.location_with(supertype))
        }
        SupertypeProblem::Inaccessible(denial) => {
            let check = if supertype.sort == ClassSort::Interface { "check" } else { "access check" };
            format!("{role} {check} failed: {}", module_denial(class, supertype, denial))
        }
    }
}

fn sealed(class: &ClassInfo, supertype: &ClassInfo, problem: SupertypeProblem, release: Release) -> String {
    if release < Release(25) {
        let relation = match (class.sort, supertype.sort) {
            (ClassSort::Interface, _) => "extend sealed interface",
            (_, ClassSort::Interface) => "implement sealed interface",
            _ => "inherit from sealed class",
        };
        return format!("class {class} cannot {relation} {supertype}");
    }
    let in_module = |class: &ClassInfo| {
        let module = class.module.name.as_deref().unwrap_or("unnamed module");
        format!("{class} is in module '{module}' with loader {}", class.module.loader)
    };
    let in_package = |class: &ClassInfo| {
        let package = package_of(class.name.as_mutf8());
        let package = if package.is_empty() { "unnamed".into() } else { package.to_str_lossy() };
        format!("{class} is in package '{package}' with classloader {}", class.module.loader)
    };
    match problem {
        SupertypeProblem::SealedInOtherModule => {
            format!(
                "Failed same module check: subclass {}, and sealed class {}",
                in_module(class),
                in_module(supertype)
            )
        }
        SupertypeProblem::SealedInOtherPackage => format!(
            "Failed same package check: non-public subclass {}, and sealed class {}",
            in_package(class),
            in_package(supertype)
        ),
        _ => {
            format!("Failed listed permitted subclass check: class {class} is not a permitted subclass of {supertype}")
        }
    }
}

fn module_denial(from: &ClassInfo, target: &ClassInfo, denial: Denial) -> String {
    let [ours, theirs] = [from, target].map(|class| match &class.module.name {
        Some(name) => format!("module {name}"),
        None => format!("unnamed module @{:#x}", class.module.identity_hash),
    });
    let reason = match denial {
        Denial::NotRead => format!("{ours} does not read {theirs}"),
        _ => format!("{theirs} does not export {} to {ours}", package(target)),
    };
    format!("class {from} (in {ours}) cannot access class {target} (in {theirs}) because {reason}")
}

fn member_access(from: &ClassInfo, member: &MemberInfo, nest_errors: &[String]) -> String {
    let what = match member.is_method() {
        true => format!("method '{}'", member.qualified()),
        false => format!("field {}.{}", member.class, member.name),
    };
    let nest = if nest_errors.is_empty() { String::new() } else { format!(", ({})", nest_errors.join(", ")) };
    let modifiers = modifiers(member, MethodFlags::all());
    format!("class {from} tried to access {modifiers}{what} ({}){nest}", from.location_with(&member.class))
}

fn misused(class: &ClassInfo, member: &MemberInfo, misuse: &Misuse, release: Release) -> String {
    let is_static = member.flags.contains(MethodFlags::STATIC);
    let field = format!("{class}.{}", member.name);
    let update = || {
        format!(
            "Update to {} final field {field} attempted from a different",
            if is_static { "static" } else { "non-static" }
        )
    };
    match misuse {
        Misuse::FoundInterface => format!("Found interface {class}, but class was expected"),
        Misuse::FoundClass => format!("Found class {class}, but interface was expected"),
        Misuse::NeedsInterfaceMethodref => {
            format!("Method '{}' must be InterfaceMethodref constant", member.qualified())
        }
        Misuse::NeedsMethodref => format!("Method '{}' must be Methodref constant", member.qualified()),
        Misuse::Static if !member.is_method() => format!("Expected non-static field {field}"),
        Misuse::NotStatic if !member.is_method() => format!("Expected static field {field}"),
        Misuse::Static if class.sort == ClassSort::Interface => {
            format!("Expected instance not static method '{}'", member.in_class(class))
        }
        Misuse::Static => format!("Expecting non-static method '{}'", member.qualified()),
        Misuse::NotStatic => format!("Expected static method '{}'", member.qualified()),
        Misuse::InheritedConstructor => format!("{class}: method '{}' not found", member.unqualified()),
        Misuse::IndirectSuperinterface(from) => {
            let place = if release < Release(25) { "is in an indirect" } else { "is not in a direct" };
            format!("Interface method reference: '{}', {place} superinterface of {from}", member.qualified())
        }
        Misuse::FinalOfOtherClass(from) => format!("{} class ({from}) than the field's declaring class", update()),
        Misuse::FinalOutsideInitializer(method) => {
            let initializer = if is_static { "<clinit>" } else { "<init>" };
            format!("{} method ({method}) than the initializer method {initializer} ", update())
        }
    }
}

fn selection(receiver: &ClassInfo, resolved: &MemberInfo, problem: &SelectionProblem) -> String {
    let shown = MethodFlags::ABSTRACT | MethodFlags::PRIVATE;
    match problem {
        SelectionProblem::NotImplemented(interface) => {
            format!("Class {receiver} does not implement the requested interface {interface}")
        }
        SelectionProblem::Abstract(selected) => {
            let selected =
                selected.iter().map(|it| format!(" Selected method is '{}{}'.", modifiers(it, shown), it.qualified()));
            format!(
                "Receiver class {receiver} does not define or inherit an implementation of the resolved method \
                 '{}{}' of {} {}.{}",
                modifiers(resolved, shown),
                resolved.unqualified(),
                resolved.class.sort,
                resolved.class,
                selected.collect::<String>()
            )
        }
        SelectionProblem::AbstractSpecial | SelectionProblem::NotPublic(_) => {
            format!("'{}'", resolved.in_class(receiver))
        }
        SelectionProblem::NoDefault => {
            format!("Method {}.{}{} is abstract", receiver.name, resolved.name, resolved.descriptor)
        }
        SelectionProblem::Conflict(methods) => {
            let names: String =
                methods.iter().map(|method| format!(" {}.{}", method.class.name, method.name)).collect();
            format!("Conflicting default methods:{names}")
        }
    }
}

fn constraint(name: Mutf8<'_>, [first, second]: &[ClassInfo; 2], site: &ConstraintSite) -> String {
    let (ours, theirs, dotted) = (&first.module.loader, &second.module.loader, dotted(name));
    let story = match site {
        ConstraintSite::Resolution { reference } if reference.is_method() => format!(
            ": when resolving {}method '{}' the class loader {ours} of the current class, {}, and the class loader \
             {theirs} for the method's defining class, {}, have different Class objects for the type {name} used in \
             the signature",
            if reference.class.sort == ClassSort::Interface { "interface " } else { "" },
            reference.qualified(),
            first.name,
            second.name
        ),
        ConstraintSite::Resolution { reference } => format!(
            ": when resolving field \"{}\" of type {dotted}, the class loader {ours} of the current class, {first}, and \
             the class loader {theirs} for the field's defining {}, {second}, have different Class objects for type {dotted}",
            reference.name, second.sort
        ),
        ConstraintSite::Vtable { class, method } => format!(
            " for class {class}: when selecting overriding method '{}' the class loader {ours} of the selected method's \
             type {first}, and the class loader {theirs} for its super type {second} have different Class objects for \
             the type {dotted} used in the signature",
            method.qualified()
        ),
        ConstraintSite::Itable { class, method } => format!(
            " in interface itable initialization for class {class}: when selecting method '{}' the class loader {ours} \
             for super interface {first}, and the class loader {theirs} of the selected method's {}, {second} have \
             different Class objects for the type {dotted} used in the signature",
            method.qualified(),
            second.sort
        ),
    };
    format!("loader constraint violation{story} ({}; {})", first.lineage(), second.lineage())
}
