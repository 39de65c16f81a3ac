//! Why a class is nowhere to be found.

use phin_linker::Attachments;

use super::{Party, Surroundings};

/// Packages that the JDK once had: the release that dropped each, and the artifact that has it now.
const REMOVED: [(&str, u16, &str); 9] = [
    ("javax.activation", 11, "com.sun.activation:jakarta.activation:1.2.2"),
    ("javax.annotation", 11, "jakarta.annotation:jakarta.annotation-api:1.3.5"),
    ("javax.jws", 11, "jakarta.jws:jakarta.jws-api:2.1.0"),
    ("javax.transaction", 11, "jakarta.transaction:jakarta.transaction-api:1.3.3"),
    ("javax.xml.bind", 11, "jakarta.xml.bind:jakarta.xml.bind-api:2.3.3"),
    ("javax.xml.soap", 11, "jakarta.xml.soap:jakarta.xml.soap-api:1.4.2"),
    ("javax.xml.ws", 11, "jakarta.xml.ws:jakarta.xml.ws-api:2.3.3"),
    ("org.omg", 11, "org.glassfish.corba:glassfish-corba-omgapi"),
    ("jdk.nashorn", 15, "org.openjdk.nashorn:nashorn-core, where it is org.openjdk.nashorn"),
];

fn is_under(package: &str, prefix: &str) -> bool {
    package.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Whether this JDK or another has `package`, so that a library may use it without declaring a dependency.
pub(crate) fn was_in_jdk<A: Attachments>(package: &str, surroundings: &impl Surroundings<A>) -> bool {
    REMOVED.iter().map(|removed| removed.0).chain(["java", "sun", "jdk"]).any(|prefix| is_under(package, prefix))
        || surroundings.jdk_module_of_package(&package.replace('.', "/")).is_some()
}

/// The end of the sentence "A needs B, …", and the fix. `ours` is the referring jar.
pub(super) fn explain<A: Attachments>(
    target: &Party,
    ours: &str,
    surroundings: &impl Surroundings<A>,
) -> (String, String) {
    let (name, package, release) = (&target.name, target.package(), surroundings.release());
    let slashed = package.replace('.', "/");
    match surroundings.jdk_module_of_package(&slashed) {
        Some((module, false)) => {
            return (
                format!("whose module {module} is not resolved by default."),
                format!("Run with --add-modules {module}."),
            );
        }
        Some((module, true)) => {
            let hidden = surroundings.copies(&target.internal_name()).into_iter().next();
            let hidden = hidden.map(|copy| {
                format!(" The copy in {} is ignored, as the JDK's {module} owns its package.", copy.source)
            });
            let fix = format!("Use a version of {ours} that supports JDK {release}, or a JDK that has the class.");
            return (format!("which JDK {release} does not have.{}", hidden.unwrap_or_default()), fix);
        }
        None => {}
    }
    let is_under = |prefix: &str| is_under(package, prefix);
    if let Some(source) = surroundings.source_of_package(&slashed) {
        let fix = match source == ours {
            true => format!("Rebuild {ours} from clean, or add the jar that has the class."),
            false => format!(
                "Use the version of {source} that {ours} was compiled against, or add the jar that has the class."
            ),
        };
        return (format!("which is not on the class path, though {source} has other classes of its package."), fix);
    }
    let twin = name.strip_prefix("javax.").map(|rest| format!("jakarta.{rest}"));
    let copy_of = |twin: &String| surroundings.copies(&twin.replace('.', "/")).into_iter().next();
    if let Some((twin, copy)) = twin.and_then(|twin| copy_of(&twin).map(|copy| (twin, copy))) {
        return (
            format!("which is not on the class path. {} has its successor, {twin}.", copy.source),
            format!(
                "Use a version of {ours} that was built for the jakarta packages, or add a release of the API that has {name}."
            ),
        );
    }
    if let Some((_, since, artifact)) =
        REMOVED.iter().find(|(prefix, since, _)| is_under(prefix) && release.0 >= *since)
    {
        return (format!("and JDK {since} removed its package."), format!("Add {artifact} to the class path."));
    }
    match relocated(target, surroundings) {
        Some((other, source)) => (
            format!("which is not on the class path. {source} has {other}."),
            format!("Use a version of {ours} that was built for {other}, or add the jar that has {name}."),
        ),
        None if is_under("java") || is_under("sun") || is_under("jdk") => (
            format!("which JDK {release} does not have."),
            format!("Use a version of {ours} that supports JDK {release}."),
        ),
        None => (
            "which is not on the class path.".to_owned(),
            format!(
                "Add the dependency of {ours} that has the package {package}; it may have been excluded, or be optional or provided."
            ),
        ),
    }
}

/// As [`explain`], for a class that the jar `ours` asks for by a name that may come from anywhere.
pub(crate) fn of_name<A: Attachments>(
    target: &Party,
    ours: &str,
    surroundings: &impl Surroundings<A>,
) -> (String, String) {
    let usual = || format!("Add the jar that has {}, or correct the name where it is configured.", target.name);
    match explain(target, ours, surroundings) {
        (reason, fix) if target.has_jdk_name() => (reason.replacen("and JDK", "but JDK", 1), fix),
        (reason, _) => (reason, usual()),
    }
}

/// A class, with its jar, that has the same simple name in a package that ends alike: shaded, or moved to `jakarta`.
pub(super) fn relocated<A: Attachments>(
    target: &Party,
    surroundings: &impl Surroundings<A>,
) -> Option<(String, String)> {
    let segments: Vec<_> = target.name.rsplit('.').collect();
    let shared = |other: &str| other.rsplit('/').zip(&segments).take_while(|(theirs, ours)| theirs == *ours).count();
    let namesakes = surroundings.namesakes(segments.first()?).into_iter().rev();
    let (other, source) = namesakes.filter(|(other, _)| shared(other) >= 2).max_by_key(|(other, _)| shared(other))?;
    Some((other.replace('/', "."), source))
}
