//! A line of a service file that `java.util.ServiceLoader` cannot use.

use phin_linker::Attachments;

use super::absent::relocated;
use super::{Advice, Party, Surroundings};

/// The names in a service file.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split(['\n', '\r']);
    lines.map(|line| line.split('#').next().unwrap_or_default().trim_matches(|c| c <= ' ')).filter(|it| !it.is_empty())
}

/// `file`, in the jar `source`, names a provider that has this `flaw`.
pub(crate) fn flawed(file: &str, source: &str, provider: &Party, flaw: &str, fix: &str) -> Advice {
    let cause = format!("{file} in {source} names {}, {flaw}.", provider.name);
    Advice { cause, fix: fix.to_owned(), ..Advice::default() }
}

/// As [`flawed`], for a provider that no loader finds.
pub(crate) fn absent<A: Attachments>(
    file: &str,
    source: &str,
    provider: &Party,
    surroundings: &impl Surroundings<A>,
) -> Advice {
    let fix = match relocated(provider, surroundings) {
        Some((other, source)) => format!("Name {other}, which {source} has, in its place."),
        None => "Add its jar or correct the line. A shading plugin must be told to rewrite service files.".into(),
    };
    flawed(file, source, provider, "which is not on the class path", &fix)
}
