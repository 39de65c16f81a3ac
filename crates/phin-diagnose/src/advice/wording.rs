//! The sentences of a cause and a fix.

use phin_classfile::MethodFlags;
use phin_classfile::format::Violation;
use phin_linker::error::{
    ClassInfo, ClassSort, Denial, MemberInfo, Misuse, SelectionProblem, SupertypeProblem, dotted,
};
use phin_linker::{Attachments, LinkageError, LinkageFault};

use super::nearest::Nearest;
use super::{Party, Subject, Surroundings, absent, copies};

pub(super) struct Story<'a, S> {
    pub error: &'a LinkageError,
    pub from: Option<&'a Party>,
    pub subject: &'a Subject,
    pub shadowed: &'a [String],
    pub nearest: Option<&'a Nearest>,
    pub surroundings: &'a S,
}

/// A cause, and a fix unless it is the usual one: to bring the two jars' versions into line.
type Telling = (String, Option<String>);

fn source_of(party: &Party) -> &str {
    party.source.as_deref().unwrap_or("the program")
}

fn placed(party: &Party) -> String {
    party.source.as_ref().map_or_else(|| party.name.clone(), |source| format!("{} in {source}", party.name))
}

fn named(member: &MemberInfo) -> String {
    match (member.is_method(), member.name.as_mutf8() == "<init>") {
        (true, true) => {
            format!("constructor `{}`", member.unqualified().replacen("void <init>", &member.class.java_name, 1))
        }
        (true, false) => format!("method `{}`", member.unqualified()),
        (false, _) => format!("field `{}`", member.unqualified()),
    }
}

impl<S> Story<'_, S> {
    pub(super) fn tell<A: Attachments>(&self) -> (String, String)
    where
        S: Surroundings<A>,
    {
        let (cause, fix) = self.fault();
        let (ours, theirs, release) = (self.ours(), source_of(&self.subject.target), self.surroundings.release());
        let loser = if matches!(self.error.fault(), LinkageFault::Selection { .. }) { ours } else { theirs };
        if let Some(better) = self.shadowed.first().filter(|_| !self.surroundings.is_jdk(loser)) {
            let fix = format!("Put {better} first on the class path, or remove the copy that shadows it.");
            return (format!("{cause} The copy in {better} would link, but an earlier one shadows it."), fix);
        }
        // A jar agrees with itself, so what its class has lost was inherited from another jar.
        let above = copies::supertypes(self.error.fault(), self.surroundings);
        let foreign = above.iter().map(source_of).find(|&source| source != ours && !self.surroundings.is_jdk(source));
        let theirs = foreign.filter(|_| ours == theirs).unwrap_or(theirs);
        let usual = || match self.surroundings.coordinates(theirs) {
            _ if self.surroundings.is_jdk(theirs) => {
                format!("Use a version of {ours} that supports JDK {release}, or the JDK that it was built for.")
            }
            _ if ours == theirs => format!("Rebuild {ours} from clean: its classes come from different versions."),
            coordinates => format!(
                "Replace {} with the version that {ours} was compiled against, or use a version of {ours} that was built for it.",
                coordinates.as_deref().unwrap_or(theirs)
            ),
        };
        (cause, fix.unwrap_or_else(usual))
    }

    fn ours(&self) -> &str {
        self.from.map_or("the program", source_of)
    }

    fn who(&self) -> String {
        self.from.map_or_else(|| "The program".to_owned(), placed)
    }

    fn fault<A: Attachments>(&self) -> Telling
    where
        S: Surroundings<A>,
    {
        let (who, target) = (self.who(), placed(&self.subject.target));
        let usual = |cause| (cause, None);
        match self.error.fault() {
            LinkageFault::MemberAccess { from, member, .. }
                if !member.flags.contains(MethodFlags::PRIVATE) && is_split(from, &member.class) =>
            {
                self.split_package(
                    &format!("the {} {} of {target}", access(member), named(member)),
                    from,
                    &member.class,
                )
            }
            LinkageFault::ClassAccess { from, target: class, denial: Denial::NotPublic }
            | LinkageFault::Supertype {
                class: from,
                supertype: class,
                problem: SupertypeProblem::Inaccessible(Denial::NotPublic),
            } if is_split(from, class) => {
                self.split_package(&format!("the package-private class {target}"), from, class)
            }
            LinkageFault::NotFound { .. } => {
                let (reason, fix) = absent::explain(&self.subject.target, self.ours(), self.surroundings);
                let comma = if reason.starts_with("and ") { "" } else { "," };
                (format!("{who} needs {target}{comma} {reason}"), Some(fix))
            }
            LinkageFault::Format { error, .. } => self.format(error.violation()),
            LinkageFault::Circularity { .. } => {
                usual(format!("{target} is among its own supertypes, which come from different versions."))
            }
            LinkageFault::ProhibitedPackage { .. } => (
                format!("{target} is in a package that only the JDK may define."),
                Some("Remove the class, or move it out of java.*.".into()),
            ),
            LinkageFault::Supertype { problem: SupertypeProblem::Inaccessible(denial), supertype: class, .. }
            | LinkageFault::ClassAccess { denial, target: class, .. } => self.denied(*denial, class),
            LinkageFault::Supertype { problem, .. } => usual(format!("{who} {}.", bad_supertype(*problem, &target))),
            LinkageFault::OverridesFinal { method, .. } => {
                usual(format!("{who} overrides the {}, which is final in {target}.", named(method)))
            }
            LinkageFault::Verify { misfit: Some((_, expected)), .. } => usual(format!(
                "{who} uses {target} as a {}, which is not among its supertypes.",
                dotted(expected.as_mutf8())
            )),
            LinkageFault::Verify { fault, .. } => (
                format!("{who} fails verification in {}: {}.", fault.method(), fault.to_string().trim_end_matches('.')),
                Some(format!("Rebuild {}, with a newer version of any tool that rewrites its bytecode.", self.ours())),
            ),
            LinkageFault::MemberAccess { member, .. } => {
                usual(format!("{who} uses the {} of {target}, which is {}.", named(member), access(member)))
            }
            LinkageFault::NoSuchField { reference } | LinkageFault::NoSuchMethod { reference } => {
                self.absent_member(reference)
            }
            LinkageFault::Misuse { member, misuse, .. } => {
                usual(format!("{who} {}.", misused(misuse, &named(member), &target)))
            }
            LinkageFault::Selection { resolved, problem, .. } => self.unselected(resolved, problem),
            LinkageFault::Instantiation { class } => {
                let sort = if class.sort == ClassSort::Interface { "an interface" } else { "abstract" };
                usual(format!("{who} creates an instance of {target}, which is {sort}."))
            }
            LinkageFault::Constraint { definitions, .. } => self.two_definitions(definitions.iter().flatten()),
            LinkageFault::ConstrainedLoad { class, existing, .. } => self.two_definitions([class, existing]),
            LinkageFault::Duplicate { loader, .. } => (
                format!("The loader {loader} defines {target} a second time."),
                Some("Ask findLoadedClass first, under the class's loading lock.".into()),
            ),
            LinkageFault::Erroneous { .. } => (
                format!("The static initializer of {target} failed earlier."),
                Some("Mend that first failure; this one only follows from it.".into()),
            ),
            LinkageFault::BadConstant { .. }
            | LinkageFault::SpecialReceiver { .. }
            | LinkageFault::NoArrayClass
            | LinkageFault::Thrown { .. } => {
                (format!("{who} fails with {}.", self.error), Some(format!("Rebuild {}.", self.ours())))
            }
        }
    }

    fn format(&self, violation: &Violation) -> Telling {
        let (target, theirs) = (placed(&self.subject.target), source_of(&self.subject.target));
        let (cause, fix) = match violation {
            Violation::VersionTooNew { version, release } => (
                format!(
                    "{target} was compiled for Java {} (class version {}), and the JDK is {release}.",
                    version.release(),
                    version.major
                ),
                format!(
                    "Use a version of {theirs} that supports Java {release}, or run on Java {} or later.",
                    version.release()
                ),
            ),
            Violation::OtherPreview { version, .. } | Violation::PreviewDisabled { version } => (
                format!("{target} uses preview features of Java {}.", version.release()),
                format!("Run on Java {} with --enable-preview, or compile without it.", version.release()),
            ),
            Violation::WrongName { found } => {
                let found = dotted(found.as_mutf8());
                let fix = match found.eq_ignore_ascii_case(&self.subject.target.name) {
                    true => format!("Repack {theirs} on a file system that tells upper case from lower."),
                    false => format!("Repack {theirs} so that each class is in the folder of its package."),
                };
                (format!("The file for {target} holds the class {found}."), fix)
            }
            _ => (
                format!("{target} is malformed: {}.", self.error.message().unwrap_or_default()),
                format!("Fetch or build {theirs} again; a tool that filters or rewrites classes may have damaged it."),
            ),
        };
        (cause, Some(fix))
    }

    fn denied(&self, denial: Denial, class: &ClassInfo) -> Telling {
        let (who, ours, target) = (self.who(), self.ours(), &self.subject.target);
        let (module, package) = (class.module.name.as_deref().unwrap_or("the class path"), target.package());
        match denial {
            Denial::NotPublic => (format!("{who} uses {}, which is not public.", placed(target)), None),
            Denial::NotRead => (
                format!("{who} uses {class}, but its module does not read {module}."),
                Some(format!("Add `requires {module}` to {ours}.")),
            ),
            Denial::NotExported => (
                format!("{who} uses {class}, but the module {module} does not export {package} to it."),
                Some(format!(
                    "Use a version of {ours} that does without it, or run with --add-exports {module}/{package}=ALL-UNNAMED."
                )),
            ),
        }
    }

    fn split_package(&self, what: &str, from: &ClassInfo, class: &ClassInfo) -> Telling {
        let (who, package, theirs) = (self.who(), self.subject.target.package(), source_of(&self.subject.target));
        let cause = format!(
            "{who} uses {what}. Both are in {package}, but a run-time package belongs to one loader, and theirs are {} and {}.",
            from.module.loader, class.module.loader
        );
        (cause, Some(format!("Have one loader load both {} and {theirs}, or make what is shared public.", self.ours())))
    }

    fn absent_member<A: Attachments>(&self, reference: &MemberInfo) -> Telling
    where
        S: Surroundings<A>,
    {
        let (who, target, release) = (self.who(), placed(&self.subject.target), self.surroundings.release());
        let is_covariant_in_jdk =
            self.surroundings.is_jdk(source_of(&self.subject.target)) && self.nearest.is_some_and(|it| it.is_covariant);
        let fix = is_covariant_in_jdk
            .then(|| format!("Compile {} with --release {release}, not with -source and -target.", self.ours()));
        (format!("{who} uses the {}, which {target} does not have.", named(reference)), fix)
    }

    fn unselected(&self, resolved: &MemberInfo, problem: &SelectionProblem) -> Telling {
        let (who, target, method) = (self.who(), placed(&self.subject.target), named(resolved));
        let cause = match problem {
            SelectionProblem::NotImplemented(_) => format!("{who} does not implement {target}."),
            SelectionProblem::AbstractSpecial => {
                format!("{who} calls the {method} through `super`, and it is abstract in {target}.")
            }
            SelectionProblem::Abstract(_) | SelectionProblem::NoDefault => {
                format!("{who} does not implement the {method} of {target}.")
            }
            SelectionProblem::NotPublic(_) => {
                format!("{who} has the {method} that {target} asks for, but not as public.")
            }
            SelectionProblem::Conflict(methods) => {
                let interfaces: Vec<_> = methods.iter().map(|method| placed(&(&method.class).into())).collect();
                format!("{who} inherits conflicting defaults for the {method}, from {}.", interfaces.join(" and "))
            }
        };
        (cause, None)
    }

    fn two_definitions<'a>(&self, classes: impl IntoIterator<Item = &'a ClassInfo>) -> Telling {
        let describe =
            |class: &ClassInfo| format!("from {} in the loader {}", source_of(&class.into()), class.module.loader);
        let places: Vec<_> = classes.into_iter().map(describe).collect();
        let name = &self.subject.target.name;
        let cause = format!(
            "{} shares {name} with another loader, but each has its own: {}.",
            self.who(),
            places.join(" and ")
        );
        (
            cause,
            Some(format!(
                "Leave {name} to the parent loader: take it out of the child, or give it the scope `provided`."
            )),
        )
    }
}

/// Whether two classes have one package name and two loaders.
fn is_split(first: &ClassInfo, second: &ClassInfo) -> bool {
    Party::from(first).package() == Party::from(second).package() && first.module.loader != second.module.loader
}

fn access(member: &MemberInfo) -> &'static str {
    match member.flags {
        flags if flags.contains(MethodFlags::PRIVATE) => "private",
        flags if flags.contains(MethodFlags::PROTECTED) => "protected",
        _ => "package-private",
    }
}

fn bad_supertype(problem: SupertypeProblem, target: &str) -> String {
    match problem {
        SupertypeProblem::IsInterface => format!("extends {target}, which is an interface"),
        SupertypeProblem::IsClass => format!("implements {target}, which is a class"),
        SupertypeProblem::Final => format!("extends {target}, which is final"),
        SupertypeProblem::ReflectionInternal | SupertypeProblem::Inaccessible(_) => format!("may not extend {target}"),
        _ => format!("is a subtype of {target}, which is sealed and does not permit it"),
    }
}

fn misused(misuse: &Misuse, member: &str, target: &str) -> String {
    match misuse {
        Misuse::FoundInterface | Misuse::NeedsInterfaceMethodref => {
            format!("uses {target} as a class, but it is an interface")
        }
        Misuse::FoundClass | Misuse::NeedsMethodref => format!("uses {target} as an interface, but it is a class"),
        Misuse::Static => format!("uses the {member} of {target} on an instance, but it is static"),
        Misuse::NotStatic => format!("uses the {member} of {target} as static, but it is not"),
        Misuse::InheritedConstructor => {
            format!("needs the same arguments as the {member}, which {target} does not take")
        }
        Misuse::IndirectSuperinterface(_) => {
            format!("calls the {member} through `super`, but {target} is not its direct superinterface")
        }
        Misuse::FinalOfOtherClass(_) | Misuse::FinalOutsideInitializer(_) => {
            format!("writes the {member} of {target}, which is final")
        }
    }
}
