//! The classes that a loader refuses with a `SecurityException`.

use super::{Advice, Party};

fn advice(cause: String, fix: String) -> Advice {
    Advice { cause, fix, ..Advice::default() }
}

/// `class` is in a package of which `rival` has classes too, and one of the two jars seals it.
pub(crate) fn sealed(class: &Party, rival: &str) -> Advice {
    let (name, package, source) = (&class.name, class.package(), class.source.as_deref().unwrap_or("the program"));
    advice(
        format!(
            "The package {package} is sealed, so all of it must come from one jar. {name} is in {source}, and other classes are in {rival}."
        ),
        format!("Keep one of {source} and {rival}, or use versions of them that are meant to be used together."),
    )
}

/// `class` is in a package whose classes in `rival` have other signers, or none.
pub(crate) fn other_signers(class: &Party, rival: &str) -> Advice {
    let (name, package, source) = (&class.name, class.package(), class.source.as_deref().unwrap_or("the program"));
    let fix = match source == rival {
        true => format!("Sign {source} again: a class was added to it after it was signed."),
        false => format!("Keep one of {source} and {rival}, or use releases of both that have the same signer."),
    };
    advice(
        format!("{name} in {source} does not have the signers that other classes of {package} have in {rival}."),
        fix,
    )
}

/// The jar `source` no longer matches its signature, as Java's `message` says.
pub(crate) fn stale_signature(source: &str, message: &str) -> Advice {
    advice(
        format!("{source} has changed since it was signed: {message}."),
        "Sign it again. If it was merged from other jars, leave their META-INF/*.SF, *.RSA, *.DSA and *.EC files out."
            .into(),
    )
}
